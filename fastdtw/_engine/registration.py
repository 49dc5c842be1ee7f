"""Map the series of a collection onto their mean time axis."""

from contextlib import closing
from math import inf

import numpy as np

from fastdtw._engine.averaging import Members, compute_average, make_seeding_config
from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.errors import make_no_path_error
from fastdtw._engine.medoid import find_medoid
from fastdtw._engine.pairwise.blocks import visit_blocks
from fastdtw._engine.pairwise.tiles import split_batches
from fastdtw._engine.warping import map_positions
from fastdtw._inputs.collection import Collection
from fastdtw._kernels import warp
from fastdtw._kernels.pairs import PairBlock
from fastdtw._runtime import cost_model
from fastdtw._runtime.scheduling import Callback, run_blocks, select_worker_count
from fastdtw._typing import FloatArray, IndexArray

_MAX_ITER = 30
_SERIES_PER_BATCH = 16


def compute_mean_positions(
    config: DistanceConfig, series: Collection, length: int, n_jobs: int | None, progress: bool | None
) -> FloatArray:
    """Compute the (len(series), length) real indices of each series at evenly spaced points of the mean time axis.

    A reference series supplies the correspondence. The time of each of its points is the mean index aligned with it.
    """
    reference = _find_reference(config, series, n_jobs, progress)
    config = make_seeding_config(config)  # Soft-DTW has no path.
    estimated_ns = cost_model.estimate_alignment_ns(len(series), config.estimate_pair_ns(reference, series))
    worker_count = select_worker_count(n_jobs, estimated_ns, config.metric.is_custom)
    tasks = ((config, reference, series.take(batch)) for batch in split_batches(len(series), _SERIES_PER_BATCH))
    with closing(run_blocks(_locate_reference, tasks, worker_count)) as results:
        # The added end points extend the axis over every series, even if many frames match one end of the reference.
        positions = np.column_stack([np.zeros(len(series)), np.concatenate(list(results)), series.lengths - 1])
    mean_times = positions.mean(axis=0)
    times = np.linspace(0, mean_times[-1], length)
    return np.array([np.interp(times, mean_times, row) for row in positions])


def _find_reference(
    config: DistanceConfig, series: Collection, n_jobs: int | None, progress: bool | None
) -> Collection:
    """Return the barycenter, or the medoid if the steps define no average."""
    weights = np.ones(len(series))
    if config.steps.averaging_method is not None:
        members = Members(series, np.zeros(len(series), np.intp), weights)
        return compute_average(config, members, None, _MAX_ITER, n_jobs, progress)
    config.check_collections(series, series)
    return series.take(np.array([find_medoid(config, series, weights, n_jobs, progress)]))


def _locate_reference(
    config: DistanceConfig, reference: Collection, series: Collection, callback: Callback
) -> FloatArray:
    """Compute the mean index of each series that is aligned with each point of `reference`."""
    length = reference.lengths[0]
    paths: list[IndexArray] = []

    def locate_pair(pair: PairBlock, _selection: IndexArray | slice) -> None:
        warp.compute_paths(pair, config.steps.compiled)
        if pair.distance == inf:
            endpoints = f"from the average to {series.format_label(len(paths))}"
            raise make_no_path_error(config.window, config.steps, endpoints, config.metric.is_custom)
        paths.append(pair.get_path())

    for index in range(len(series)):  # A block exposes only its first path.
        visit_blocks(config, locate_pair, reference, series, np.zeros(1, np.intp), np.array([index], np.intp), callback)
    # Each path spans the reference, so with shifted rows the paths concatenate into one, which is mapped in one call.
    rows, columns = np.concatenate(paths).T
    rows += np.repeat(np.arange(len(paths)) * length, [len(path) for path in paths])
    return map_positions(np.arange(len(paths) * length, dtype=np.float64), rows, columns).reshape(len(paths), length)
