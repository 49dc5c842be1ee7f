"""The distance of a single pair of series."""

from math import inf, isnan, nan

import numpy as np

from fastdtw._engine.channels import sum_channel_distances
from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.constraints import apply_constraints, denormalize_cutoff
from fastdtw._engine.cosine import is_product_pair, make_product_pair, widen_cutoff
from fastdtw._engine.divergence import compute_divergence
from fastdtw._engine.pairing import make_pair_from_arrays
from fastdtw._inputs.missing import check_no_gaps
from fastdtw._inputs.series import create_channel_mismatch_error
from fastdtw._kernels import warp
from fastdtw._kernels.pairs import PairBlock
from fastdtw._runtime.scheduling import get_thread_count
from fastdtw._typing import FloatArray
from fastdtw.steps import BaseSteps
from fastdtw.windows import WindowLike


def compute_pair_distance(
    pair: PairBlock, window: WindowLike, steps: BaseSteps, normalize: bool, cutoff: float, n_jobs: int | None
) -> float:
    """Constrain the pair and compute its distance. A distance above `cutoff` may be returned as inf."""
    divisor = steps.normalizer(*pair.shape) if normalize else 1
    if cutoff < inf:
        pair.set_cutoff(denormalize_cutoff(cutoff, divisor))
    if n_jobs is not None:
        pair.thread_count = get_thread_count(n_jobs)
    apply_constraints(pair, window, steps)
    return warp.compute_distances(pair, steps.compiled) / divisor


def compute_fastest_distance(
    config: DistanceConfig, pair: PairBlock, x: FloatArray, y: FloatArray, cutoff: float, n_jobs: int | None
) -> float:
    """Compute the distance of the unconstrained `pair` of x and y, through a matrix product if one applies."""
    metric, window, steps, normalize, _ = config
    if is_product_pair(pair, x, metric, window, steps):
        limit = widen_cutoff(cutoff, len(x), len(y), steps)
        if limit < inf and compute_pair_distance(pair, window, steps, normalize, limit, n_jobs) > limit:
            return inf
        pair = make_product_pair(x, y, metric) or pair
    return compute_pair_distance(pair, window, steps, normalize, cutoff, n_jobs)


def compute_series_distance(
    config: DistanceConfig, x: FloatArray, y: FloatArray, cutoff: float, n_jobs: int | None
) -> float:
    """Compute the distance of two series from `read_series_pair`, under any steps."""
    steps = config.steps
    if config.missing is not None and has_unobserved_series(x, y):
        return nan
    if steps.is_independent:
        return _compute_independent_distance(config, x, y, n_jobs)
    if not steps.is_divergence:
        return compute_fastest_distance(config, make_series_pair(config, x, y), x, y, cutoff, n_jobs)

    def evaluate_term(first: FloatArray, second: FloatArray, _coefficient: float) -> float:
        return compute_pair_distance(make_series_pair(config, first, second), config.window, steps, False, inf, n_jobs)

    divisor = steps.normalizer(len(x), len(y)) if config.normalize else 1
    return float(compute_divergence(steps, evaluate_term, x, y)) / divisor


def make_series_pair(config: DistanceConfig, x: FloatArray, y: FloatArray) -> PairBlock:
    """Create the pair of two series from `read_series_pair`."""
    return make_pair_from_arrays(x, y, config.metric, allows_nan=config.steps.allows_nan, check_values=check_no_gaps)


def has_unobserved_series(x: FloatArray, y: FloatArray) -> bool:
    """Return whether either series consists entirely of NaN."""
    return bool((isnan(x.item(0)) and np.isnan(x).all()) or (isnan(y.item(0)) and np.isnan(y).all()))


def _compute_independent_distance(config: DistanceConfig, x: FloatArray, y: FloatArray, n_jobs: int | None) -> float:
    """Sum the distances of the channels."""
    x_channels, y_channels = (series.reshape(len(series), -1).T.copy() for series in (x, y))
    if len(x_channels) != len(y_channels):
        raise create_channel_mismatch_error(x, y, ("x", "y"))
    if config.missing is None and not config.metric.is_custom:  # An error must index the series, not one channel.
        check_no_gaps(x, "x")
        check_no_gaps(y, "y")
    distances = [
        compute_series_distance(config.select_channel(channel, len(x_channels)), *series, inf, n_jobs)
        for channel, series in enumerate(zip(x_channels, y_channels, strict=True))
    ]
    return float(sum_channel_distances(distances))
