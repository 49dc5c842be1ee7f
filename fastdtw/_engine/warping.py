"""Map values and positions along a warping path.

`sources` and `targets` are the two columns of the path, each of shape (path_length,).
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastdtw._inputs.adapters import unwrap_input
from fastdtw._inputs.metrics.parsing import Metric
from fastdtw._inputs.missing import interpolate_gaps, strip_padding
from fastdtw._typing import FloatArray, IndexArray

if TYPE_CHECKING:  # `import fastdtw` loads this module, and does not need the collection readers
    from fastdtw._inputs.collection import Collection

_VALUES_PER_BATCH = 1 << 16  # Interpolation needs temporary arrays of several times the size of its input.


def make_linear_path(n: int, m: int) -> IndexArray:
    """Create the path that is nearest to the straight line between the corners of an (n, m) matrix."""
    return np.linspace((0, 0), (n - 1, m - 1), max(n, m)).round().astype(np.intp)


def has_length(values: np.ndarray, length: int) -> bool:
    """Return whether the first axis has `length` entries, apart from NaN padding after them."""
    if values.ndim == 0 or len(values) <= length:
        return values.shape[:1] == (length,)
    return values.dtype.kind in "biuf" and len(strip_padding(values)) <= length


def warp_values(
    values: np.ndarray, sources: IndexArray, targets: IndexArray, first_target: int, reduce: str, metric: Metric | None
) -> np.ndarray:
    """Return one entry per target index from `first_target` on, reduced from the aligned entries of `values`.

    The mean respects the periods of `metric` if `values` can be frames under that metric.
    """
    run_starts = _find_run_starts(targets)
    if reduce == "first":
        warped = values[sources[run_starts]]
    elif metric is not None and _are_periodic_frames(values, metric):
        frames = np.ma.filled(values[sources].astype(np.float64), np.nan).reshape(len(sources), -1)
        warped = average_frames(frames, run_starts, metric).reshape(-1, *values.shape[1:])
        if np.ma.isMaskedArray(values):
            warped = np.ma.masked_invalid(warped)
    else:
        warped = _average_runs(values[sources], run_starts)
    visited = targets[run_starts]
    indices = np.arange(first_target, visited[-1] + 1)
    if len(indices) == len(visited):
        return warped
    midpoints = (visited[:-1] + visited[1:]) / 2
    return warped[np.searchsorted(midpoints, indices)]


def read_positions(positions: Any, name: str, length: int) -> FloatArray:
    """Validate real indices into the series `name`, and convert them to float64 with NaN where they are masked."""
    masked = np.ma.asarray(unwrap_input(positions))
    if masked.dtype.kind not in "iuf":
        raise TypeError(f"positions must be real indices into {name}, got dtype {masked.dtype}")
    values = np.ma.filled(masked.astype(np.float64), np.nan)
    # The first point's cell begins at -0.5, and the stop of a span may equal the length.
    invalid_mask = (values < -0.5) | (values > length)
    if invalid_mask.any():
        raise ValueError(
            f"positions must lie from 0 to {length}, the length of {name}, got {values[invalid_mask][0]:g}; "
            f"convert times to indices into {name}, and clip any that exceed its length"
        )
    return values


def map_positions(positions: FloatArray, sources: IndexArray, targets: IndexArray) -> Any:
    """Interpolate real source indices between the mean target index of each source point."""
    run_starts = _find_run_starts(sources)
    mapped = np.interp(positions, sources[run_starts], _average_runs(targets, run_starts))
    return np.where(np.isnan(positions), np.nan, mapped)[()]  # With one sample point, np.interp drops NaN.


def fill_gaps(frames: FloatArray, lengths: IndexArray | None, metric: Metric) -> FloatArray:
    """Interpolate the gaps of concatenated series, and keep each periodic channel in the range that it uses."""
    if lengths is None or frames.size <= _VALUES_PER_BATCH:
        filled = interpolate_gaps(frames, lengths, metric.get_periods)
    else:
        filled = np.empty(frames.shape)
        batch_size = max(1, _VALUES_PER_BATCH * len(lengths) // frames.size)
        stop = 0
        for batch_lengths in np.split(lengths, range(batch_size, len(lengths), batch_size)):
            start, stop = stop, stop + batch_lengths.sum()
            filled[start:stop] = interpolate_gaps(frames[start:stop], batch_lengths, metric.get_periods)
    channels = filled.reshape(len(frames), -1)
    return metric.wrap_values(channels, frames.reshape(channels.shape)).reshape(frames.shape)


def sample_frames(frames: FloatArray, positions: FloatArray, metric: Metric) -> FloatArray:
    """Interpolate (n, channel_count) frames linearly at real indices, along the shorter arc of a periodic channel.

    Next to a gap, a position gets the value of the nearest frame, which may be NaN.
    """
    return metric.wrap_values(_interpolate_frames(frames, 0, positions, metric), frames)


def sample_collection(series: "Collection", positions: FloatArray, metric: Metric) -> FloatArray:
    """Sample each series at its row of `positions`, as `sample_frames` does. Channels are the last axis."""
    samples = np.empty((*positions.shape, series.channel_count))
    batch_size = max(1, _VALUES_PER_BATCH // samples[0].size)
    for start in range(0, len(series), batch_size):
        batch = slice(start, start + batch_size)
        clipped = np.minimum(positions[batch], series.lengths[batch, None] - 1)  # Rounding must not leave a series.
        samples[batch] = _interpolate_frames(series.frames, series.offsets[batch, None], clipped, metric)
    return metric.wrap_values(samples, series.frames)


def _interpolate_frames(frames: FloatArray, first_rows: Any, positions: FloatArray, metric: Metric) -> FloatArray:
    """Interpolate at `positions`, which count from `first_rows`. Periodic results are not wrapped."""
    rounded = positions.round()
    offsets = positions - rounded
    rows = first_rows + rounded.astype(np.intp)
    nearest = frames.take(rows, axis=0)
    neighbors = frames.take(rows + np.sign(offsets).astype(np.intp), axis=0, mode="clip")
    return nearest + np.abs(offsets)[..., None] * metric.wrap_differences(np.nan_to_num(neighbors - nearest))


def _find_run_starts(indices: IndexArray) -> IndexArray:
    """Return where each run of equal indices begins."""
    return np.flatnonzero(np.diff(indices, prepend=-1))


def _are_periodic_frames(values: np.ndarray, metric: Metric) -> bool:
    """Return whether `values` have the metric's channels, and each periodic channel spans at most one period."""
    channel_count = values.size // len(values)
    if metric.periods is None or values.dtype.kind not in "iuf" or len(metric.periods) not in (1, channel_count):
        return False
    frames = np.ma.masked_invalid(values.astype(np.float64)).reshape(len(values), channel_count)
    return bool((np.ma.filled(frames.max(axis=0) - frames.min(axis=0), 0) <= metric.periods).all())


def average_frames(frames: FloatArray, run_starts: IndexArray, metric: Metric) -> FloatArray:
    """Average each run of frames, whose last axis is the channels, ignoring NaN and respecting the metric's periods.

    A periodic value is first moved to within half a period of its run's mean direction.
    """
    missing_mask = np.isnan(frames)
    values = np.where(missing_mask, 0, frames)
    if metric.periods is not None:
        radians_per_unit = 2 * np.pi / np.array(metric.periods)  # 0 for a linear channel
        directions = np.angle(np.add.reduceat(np.exp(1j * radians_per_unit * values) * ~missing_mask, run_starts))
        centers = directions / np.where(radians_per_unit > 0, radians_per_unit, 1)
        differences = values - np.repeat(centers, np.diff(run_starts, append=len(frames)), axis=0)
        values += (metric.wrap_differences(differences) - differences) * ~missing_mask
    counts = np.add.reduceat(~missing_mask, run_starts, dtype=np.intp)
    return metric.wrap_values(np.add.reduceat(values, run_starts) / np.where(counts > 0, counts, np.nan), frames)


def _average_runs(values: np.ndarray, run_starts: IndexArray) -> np.ndarray:
    """Average each run along the first axis, ignoring masked entries."""
    if values.dtype.kind not in "biufc":
        raise TypeError(f'values of dtype {values.dtype} have no mean; pass reduce="first"')
    if np.ma.isMaskedArray(values):
        observed_fractions = _average_runs(~np.ma.getmaskarray(values), run_starts)
        return np.ma.divide(_average_runs(np.ma.filled(values, 0), run_starts), observed_fractions)
    sums = np.add.reduceat(np.asarray(values), run_starts, axis=0, dtype=np.result_type(values, np.float64))
    return (sums.T / np.diff(run_starts, append=len(values))).T
