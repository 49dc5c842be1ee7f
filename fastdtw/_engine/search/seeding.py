"""Estimate the starts of the best matches of one length, so that the exact search starts with a tight cutoff.

The estimates use the Euclidean distance between downsampled series. They affect the run time and never the result.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fastdtw._engine.search.subsequences import Frames, find_gap_free_starts
from fastdtw._typing import FloatArray, IndexArray

_MIN_DOWNSAMPLED_LENGTH = 10
_MAX_SHIFT_ERROR = 0.5  # the squared error of shifting the query by one downsampled point, relative to its variance
_MAX_DIRECT_CORRELATION_LENGTH = 11  # NumPy unrolls these; for longer queries the FFT is faster
_MAX_CHANNEL_COUNT = 8
_REGIONS_PER_QUERY_LENGTH = 2


def find_seeds(query: FloatArray, frames: Frames, znormalize: bool, count: int) -> IndexArray:
    """Return up to `count` starts in `frames`, each the best of its region. `query` has shape (length, channels)."""
    length = len(query)
    variances = query.var(axis=0)
    factor = _choose_downsampling_factor(query, variances.sum())
    start_count = (len(frames.values) - length) // factor + 1
    scores = np.zeros(start_count)
    for channel in np.argsort(-variances)[:_MAX_CHANNEL_COUNT]:
        channel_query = _downsample_values(query[:, channel], factor)
        channel_values = _downsample_values(frames.values[:, channel], factor)
        scores += _compute_scores(channel_query, channel_values, znormalize)[:start_count]
    if frames.missing_mask is not None:
        scores[~find_gap_free_starts(frames, length)[::factor]] = np.inf
    region_size = min(max(length // factor // _REGIONS_PER_QUERY_LENGTH, 1), start_count)
    regions = scores[: start_count // region_size * region_size].reshape(-1, region_size)
    starts = regions.argmin(axis=1) + np.arange(0, regions.size, region_size)
    if count < len(starts):
        starts = starts[np.argpartition(scores[starts], count)[:count]]
    return starts[scores[starts] < np.inf] * factor


def _choose_downsampling_factor(query: FloatArray, variance: float) -> int:
    """Choose the largest factor at which the query is still smooth."""
    factor = max(len(query) // _MIN_DOWNSAMPLED_LENGTH, 1)
    while factor > 1:
        differences = query[factor // 2 :] - query[: -(factor // 2)]
        if np.vdot(differences, differences) <= _MAX_SHIFT_ERROR * variance * len(differences):
            break
        factor //= 2
    return factor


def _downsample_values(values: FloatArray, factor: int) -> FloatArray:
    """Sum each complete group of `factor` values."""
    return np.einsum("ij->i", values[: len(values) // factor * factor].reshape(-1, factor))


def _compute_scores(query: FloatArray, values: FloatArray, znormalize: bool) -> FloatArray:
    """Compute a score for each start that increases with the Euclidean distance to `query`."""
    length = len(query)
    pivot = query.mean()
    query = query - pivot
    values = values - (values.mean() if znormalize else pivot)
    products = _correlate_values(values, query)
    squares = _compute_sliding_sums(values * values, length)
    if not znormalize:
        return squares - 2 * products
    squares -= _compute_sliding_sums(values, length) ** 2 / length
    return -products / np.sqrt(np.where(squares > 0, squares, np.inf))


def _correlate_values(values: FloatArray, query: FloatArray) -> FloatArray:
    """Compute the dot product of `query` with each subsequence; for a long query, by the overlap-save method."""
    if len(query) <= _MAX_DIRECT_CORRELATION_LENGTH:
        return np.correlate(values, query)
    block_size = 4 << len(query).bit_length()
    step = block_size - len(query) + 1
    blocks = sliding_window_view(np.append(values, np.zeros(step - 1)), block_size)[::step]
    products = np.fft.irfft(np.fft.rfft(blocks) * np.fft.rfft(query, block_size).conj())
    return products[:, :step].ravel()[: len(values) - len(query) + 1]


def _compute_sliding_sums(values: FloatArray, length: int) -> FloatArray:
    cumulative_sums = values.cumsum()
    sums = cumulative_sums[length - 1 :].copy()
    sums[1:] -= cumulative_sums[:-length]
    return sums
