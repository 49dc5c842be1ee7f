"""Downsampling and cropping of series and windows to screen resolution."""

from math import ceil

import numpy as np

from fastdtw._typing import FloatArray, IndexArray
from fastdtw.windows import Window

MAX_IMAGE_SIZE = 500  # in cells per side
MAX_VERTEX_COUNT = 4000  # per line, approximately
_VALUES_PER_CHUNK = 1 << 16  # a memory-mapped series may not fit in memory


def select_uniform_indices(length: int, max_count: int) -> IndexArray:
    """Select up to `max_count` evenly spaced indices in ``range(length)``, ending with the last."""
    return np.linspace(length - 1, 0, min(length, max_count)).round().astype(np.intp)[::-1]


def select_minmax_indices(values: FloatArray) -> IndexArray:
    """Select the indices of both endpoints and of each bin's minimum and maximum, which preserves spikes."""
    bin_size = ceil(2 * len(values) / MAX_VERTEX_COUNT)
    if bin_size <= 2:
        return np.arange(len(values))
    indices = [np.array([0, len(values) - 1])]
    chunk_size = ceil(_VALUES_PER_CHUNK / bin_size) * bin_size
    for start in range(0, len(values), chunk_size):
        chunk = values[start : start + chunk_size]
        bins = np.pad(chunk, (0, -len(chunk) % bin_size), mode="edge").reshape(-1, bin_size)
        bin_starts = np.arange(start, start + len(chunk), bin_size)
        # argmin and argmax both select NaN, so scattered missing values would otherwise erase the line.
        is_finite = np.isfinite(bins)
        indices.append(bin_starts + np.where(is_finite, bins, np.inf).argmin(axis=1))
        indices.append(bin_starts + np.where(is_finite, bins, -np.inf).argmax(axis=1))
    return np.unique(np.concatenate(indices))


def compute_vertices(values: FloatArray) -> FloatArray:
    """Compute the (index, value) rows of a downsampled line through `values`."""
    indices = select_minmax_indices(values)
    return np.column_stack([indices, values[indices]])


def downsample_window(window: Window, rows_per_bin: int) -> tuple[IndexArray, IndexArray]:
    """Compute the minimum start and the maximum stop of each bin of consecutive rows."""
    bin_starts = np.arange(0, len(window.starts), rows_per_bin)
    return np.minimum.reduceat(window.starts, bin_starts), np.maximum.reduceat(window.stops, bin_starts)


def compute_visible_span(path: IndexArray, shape: tuple[int, int]) -> tuple[int, int]:
    """Compute the (start, stop) range of y to display: the span of `path`, with context on each side."""
    start = int(path[:, 1].min())
    stop = int(path[:, 1].max()) + 1
    context_length = max(shape[0], stop - start)
    return max(start - context_length, 0), min(stop + context_length, shape[1])
