"""Run the kernels on a list of pairs from two collections, one block of compatible pairs at a time.

In every function, pair k is ``xs[x_indices[k]]`` and ``ys[y_indices[k]]``.
"""

from collections.abc import Callable, Iterator

import numpy as np

from fastdtw._engine.channels import split_channels, sum_channel_distances
from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.constraints import denormalize_cutoff
from fastdtw._engine.cosine import is_product_shape, make_product_pair, supports_product, widen_cutoff
from fastdtw._engine.divergence import Batch, compute_batch_divergences
from fastdtw._engine.errors import add_pair_context
from fastdtw._engine.pairwise.tiles import split_batches
from fastdtw._inputs.collection import Collection, check_compatible
from fastdtw._inputs.metrics.parsing import Metric
from fastdtw._kernels import warp
from fastdtw._kernels.pairs import LANES, CallablePair, MetricType, PairBlock, create_block
from fastdtw._runtime.scheduling import Callback
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.windows import parse_window

# For pairs with individual windows: this needs a few MB, and amortizes the acquisition of the GIL.
_POINTS_PER_BLOCK = 1 << 17
_PAIRS_PER_BLOCK = 1 << 14  # The kernels' records of these pairs take about 2 MB, and stay in the cache.


def compute_distances(
    config: DistanceConfig,
    xs: Collection,
    ys: Collection,
    x_indices: IndexArray,
    y_indices: IndexArray,
    callback: Callback,
    cutoffs: FloatArray | None = None,
) -> FloatArray:
    """Compute the distance of each pair. A distance above its entry in `cutoffs` may be returned as inf.

    Under `config.missing`, the distance of a series with no observed frame is NaN.
    """
    if config.missing is None or not (xs.unobserved_mask.any() or ys.unobserved_mask.any()):
        return _compute_observed_distances(config, xs, ys, x_indices, y_indices, callback, cutoffs)
    observed = np.flatnonzero(~(xs.unobserved_mask[x_indices] | ys.unobserved_mask[y_indices]))
    distances = np.full(len(x_indices), np.nan)
    distances[observed] = _compute_observed_distances(
        config,
        xs,
        ys,
        x_indices[observed],
        y_indices[observed],
        callback,
        None if cutoffs is None else cutoffs[observed],
    )
    return distances


def _compute_observed_distances(
    config: DistanceConfig,
    xs: Collection,
    ys: Collection,
    x_indices: IndexArray,
    y_indices: IndexArray,
    callback: Callback,
    cutoffs: FloatArray | None,
) -> FloatArray:
    """Compute the distances of pairs in which both series have an observed frame."""
    steps = config.steps
    if steps.is_independent:
        channel_cutoffs = cutoffs if config.supports_early_abandoning else None  # A sum is then at least each term.
        return sum_channel_distances(
            compute_channel_distances(config, xs, ys, x_indices, y_indices, callback, channel_cutoffs)
        )
    divisors = steps.normalizer(xs.lengths[x_indices], ys.lengths[y_indices]) if config.normalize else 1
    if steps.is_divergence:
        distances = _compute_divergences(config, Batch(xs, x_indices), Batch(ys, y_indices), callback)
    else:
        raw_cutoffs = None if cutoffs is None else denormalize_cutoff(cutoffs, divisors)
        distances = compute_raw_distances(config, xs, ys, x_indices, y_indices, callback, raw_cutoffs)
    return distances / divisors if config.normalize else distances


def compute_channel_distances(
    config: DistanceConfig,
    xs: Collection,
    ys: Collection,
    x_indices: IndexArray,
    y_indices: IndexArray,
    callback: Callback,
    cutoffs: FloatArray | None = None,
) -> FloatArray:
    """Compute the (channel_count, pair_count) distances of each channel alone. Few pairs share a block of channels."""
    max_group_size = max(1, _PAIRS_PER_BLOCK // max(1, len(x_indices)))
    distances = []
    for group_config, x_group, y_group in split_channels(config, xs, ys, max_group_size):
        channels = np.arange(len(x_group) // len(xs))[:, None]
        indices = (channels * len(xs) + x_indices).ravel(), (channels * len(ys) + y_indices).ravel()
        group_cutoffs = None if cutoffs is None else np.tile(cutoffs, len(channels))
        distances.append(compute_distances(group_config, x_group, y_group, *indices, callback, group_cutoffs))
    return np.concatenate(distances).reshape(xs.channel_count, len(x_indices))


def compute_raw_distances(
    config: DistanceConfig,
    xs: Collection,
    ys: Collection,
    x_indices: IndexArray,
    y_indices: IndexArray,
    callback: Callback,
    cutoffs: FloatArray | None = None,
) -> FloatArray:
    """Compute the accumulated cost of each pair, without normalization or the self terms of a divergence."""
    if not supports_product(config.metric, config.window, config.steps, xs.channel_count):
        return _compute_block_distances(config, xs, ys, x_indices, y_indices, callback, cutoffs)
    distances = np.full(len(x_indices), np.nan)
    shapes = xs.lengths[x_indices], ys.lengths[y_indices]
    is_product = is_product_shape(*shapes, xs.channel_count)
    if cutoffs is not None:
        limits = widen_cutoff(cutoffs, *shapes, config.steps)
        limited = np.flatnonzero(is_product & (limits < np.inf))
        indices = x_indices[limited], y_indices[limited]
        estimates = _compute_block_distances(config, xs, ys, *indices, callback, limits[limited])
        abandoned = limited[estimates > limits[limited]]
        distances[abandoned] = np.inf
        is_product[abandoned] = False
    for index in np.flatnonzero(is_product):
        if pair := make_product_pair(xs[x_indices[index]], ys[y_indices[index]], config.metric):
            pair.callback = callback
            distances[index] = warp.compute_distances(pair, config.steps.compiled)
        if callback is not None:
            callback(0)
    rest = np.flatnonzero(np.isnan(distances))
    rest_cutoffs = None if cutoffs is None else cutoffs[rest]
    distances[rest] = _compute_block_distances(config, xs, ys, x_indices[rest], y_indices[rest], callback, rest_cutoffs)
    return distances


def _compute_block_distances(
    config: DistanceConfig,
    xs: Collection,
    ys: Collection,
    x_indices: IndexArray,
    y_indices: IndexArray,
    callback: Callback,
    cutoffs: FloatArray | None,
) -> FloatArray:
    """Compute the accumulated cost of each pair, with the point costs of the kernels."""
    distances = np.empty(len(x_indices))

    def compute_block(pairs: PairBlock, selection: IndexArray | slice) -> None:
        if cutoffs is not None:
            pairs.set_cutoffs(cutoffs[selection])
        warp.compute_distances(pairs, config.steps.compiled)
        distances[selection] = pairs.get_distances()

    visit_blocks(config, compute_block, xs, ys, x_indices, y_indices, callback)
    return distances


def visit_blocks(
    config: DistanceConfig,
    action: Callable[[PairBlock, IndexArray | slice], None],
    xs: Collection,
    ys: Collection,
    x_indices: IndexArray,
    y_indices: IndexArray,
    callback: Callback,
) -> None:
    """Call ``action(pairs, selection)`` on each block, with its window applied. `selection` indexes the pairs."""
    window = parse_window(config.window)
    for selection in _split_blocks(config, xs, ys, x_indices, y_indices):
        block_x_indices = x_indices[selection]
        block_y_indices = y_indices[selection]
        if callback is not None:
            callback(0)
        pairs = make_block(config.metric, xs, ys, block_x_indices, block_y_indices)
        pairs.callback = callback
        try:
            window.constrain_pairs(pairs, config.steps)
            action(pairs, selection)
        except Exception as error:
            if config.metric.is_custom or isinstance(error, (OverflowError, MemoryError)):
                x_label = xs.format_label(block_x_indices[pairs.current_index])
                y_label = ys.format_label(block_y_indices[pairs.current_index])
                add_pair_context(error, x_label, y_label)
            raise


def make_block(
    metric: Metric, xs: Collection, ys: Collection, x_indices: IndexArray, y_indices: IndexArray
) -> PairBlock:
    """Create the kernels' input for these pairs. Under a Python callable there must be exactly one."""
    if metric.metric_type == MetricType.PYTHON_CALLABLE:
        return CallablePair(xs[x_indices[0]].copy(), ys[y_indices[0]].copy(), metric.function)
    pairs = create_block(xs, ys, x_indices, y_indices, metric.metric_type, metric.power)
    if metric.metric_type == MetricType.LOW_LEVEL:
        check_compatible(xs, ys)  # With unequal channel counts, the C function would read out of bounds.
    metric.configure_block(pairs, xs.channel_count)
    return pairs


def _split_blocks(
    config: DistanceConfig, xs: Collection, ys: Collection, x_indices: IndexArray, y_indices: IndexArray
) -> Iterator[IndexArray | slice]:
    """Yield selections of the pairs that one kernel call can process together."""
    window = parse_window(config.window)
    if config.metric.metric_type == MetricType.PYTHON_CALLABLE:
        yield from (slice(index, index + 1) for index in range(len(x_indices)))
    elif config.window is None or (window.is_symmetric and xs.common_length and ys.common_length):
        yield from split_batches(len(x_indices), _PAIRS_PER_BLOCK)  # All pairs have the same window.
    else:
        block_size = max(1, _POINTS_PER_BLOCK // int(xs.lengths.max() + ys.lengths.max()))
        if window.is_symmetric:
            block_size = -(-block_size // LANES) * LANES
        keys = window.compute_block_keys(xs.lengths[x_indices], ys.lengths[y_indices])
        for key in np.unique(keys):
            group = np.flatnonzero(keys == key)
            yield from (group[start : start + block_size] for start in range(0, len(group), block_size))


def _compute_divergences(config: DistanceConfig, x: Batch, y: Batch, callback: Callback) -> FloatArray:
    """Compute the divergence of each pair, without normalization."""

    def evaluate_pairs(first: Batch, second: Batch, _weights: None) -> FloatArray:
        return compute_raw_distances(config, first.series, second.series, first.indices, second.indices, callback)

    return compute_batch_divergences(config.steps, evaluate_pairs, x, y)
