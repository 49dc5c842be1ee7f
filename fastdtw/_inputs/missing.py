"""The missing-value policy, and the operations on one array that implement it.

Padding is the run of frames at the end of a series in which every channel is NaN or masked.
"""

from collections.abc import Callable
from enum import Enum, auto
from math import isnan
from typing import TypeAlias

import numpy as np

from fastdtw._inputs.messages import format_element
from fastdtw._typing import FloatArray, IndexArray

# Maps a channel count to each channel's period, which is inf for a linear channel, or to None if all are linear.
PeriodGetter: TypeAlias = Callable[[int], FloatArray | None]

GAP_HINT = "pass missing='ignore' to skip the gaps, or missing='interpolate' to fill them"
_MAX_SCAN_LENGTH = 1 << 16  # frames per step of the backward scan for the start of the padding


class MissingPolicy(Enum):
    """How `read_pair` and `read_collection` treat padding and other non-finite or masked values."""

    REJECT = auto()
    """Strip the padding and reject any other missing value. This is the policy of the built-in metrics."""

    PASS_THROUGH = auto()
    """Keep every frame, for a custom metric. A collection rejects masked values, which the metric could not detect."""

    ALLOW = auto()
    """Keep every frame and convert masked values to NaN, for a model that marginalizes them."""

    ALLOW_UNPADDED = auto()
    """Strip the padding, then proceed as `ALLOW` does."""

    IGNORE = auto()
    """Keep every frame, convert masked values to NaN and reject infinity. The `missing` parameter selects this."""

    LEGACY = auto()
    """Read a pair as fastdtw 0.3.4 does: keep every frame, and convert DataFrames with NumPy alone."""

    @property
    def strips_padding(self) -> bool:
        return self in _STRIPPING_POLICIES

    @property
    def allows_masked(self) -> bool:
        return self in (MissingPolicy.ALLOW, MissingPolicy.ALLOW_UNPADDED, MissingPolicy.IGNORE)

    @property
    def accepts_gaps(self) -> bool:
        """Whether the policy was selected with the `missing` parameter."""
        return self is MissingPolicy.IGNORE


_STRIPPING_POLICIES = (MissingPolicy.REJECT, MissingPolicy.ALLOW_UNPADDED)


def interpolate_gaps(
    frames: FloatArray, lengths: IndexArray | None, get_periods: PeriodGetter | None = None
) -> FloatArray:
    """Replace NaN in concatenated series: linearly per channel, and with the nearest observed value at the ends.

    A periodic channel follows the shorter arc. A series with a channel that is never observed becomes entirely NaN.
    `frames` is not modified, and is returned as is if it has no NaN.
    """
    frame_count = len(frames)
    missing_mask = np.isnan(frames).reshape(frame_count, -1).T.ravel()
    gaps = np.flatnonzero(missing_mask)
    if len(gaps) in (0, frames.size):
        return frames
    if lengths is None:
        lengths = np.array([frame_count], np.intp)

    # In channel-major order, each channel of each series is one contiguous segment.
    values = frames.reshape(frame_count, -1).T.flatten()
    channels, rows = np.divmod(gaps, frame_count)
    series_indices = np.repeat(np.arange(len(lengths)), lengths)[rows]
    segment_stops = channels * frame_count + lengths.cumsum()[series_indices]
    observed = np.concatenate([[-1], np.flatnonzero(~missing_mask), [frames.size]])
    preceding_counts = gaps - np.arange(len(gaps))
    left = observed[preceding_counts]
    right = observed[preceding_counts + 1]
    has_left = left >= segment_stops - lengths[series_indices]
    has_right = right < segment_stops
    left = np.where(has_left, left, np.where(has_right, right, gaps))
    right = np.where(has_right, right, left)

    differences = values[right] - values[left]
    periods = None if get_periods is None else get_periods(frames.size // frame_count)
    if periods is not None:
        is_periodic = np.isfinite(periods)[channels]
        gap_periods = periods[channels[is_periodic]]
        differences[is_periodic] -= gap_periods * np.round(differences[is_periodic] / gap_periods)
    values[gaps] = values[left] + differences / np.maximum(right - left, 1) * (gaps - left)

    result = np.ascontiguousarray(values.reshape(-1, frame_count).T)
    is_unobserved = np.zeros(len(lengths), bool)
    is_unobserved[series_indices[~(has_left | has_right)]] = True
    result[np.repeat(is_unobserved, lengths)] = np.nan
    return result.reshape(frames.shape)


def fill_masked(values: FloatArray) -> FloatArray:
    """Convert to an ndarray, with NaN for masked values. An ndarray is returned as is."""
    return values if type(values) is np.ndarray else np.asarray(np.ma.filled(values, np.nan))


def strip_padding(series: np.ndarray) -> np.ndarray:
    """Return a view of `series` without its padding.

    The scan runs backward in growing chunks, so it reads little more than the padding of a memory-mapped series.
    """
    if series.size == 0 or (type(series) is np.ndarray and not isnan(series.item(-1))):
        return series
    stop = len(series)
    chunk_length = 1
    while stop > 0:
        start = max(stop - chunk_length, 0)
        chunk = series[start:stop]
        missing_mask = np.isnan(np.asarray(chunk)) | getattr(chunk, "mask", False)
        observed_indices = np.flatnonzero(~missing_mask.reshape(len(chunk), -1).all(axis=1))
        if len(observed_indices):
            return series[: start + observed_indices[-1] + 1]
        stop = start
        chunk_length = min(chunk_length * 8, _MAX_SCAN_LENGTH)
    return series  # without an observed frame, the frames count as missing values and not as padding


def check_no_gaps(array: FloatArray, name: str) -> None:
    """Raise ValueError for a masked or non-finite value, in a call that has the `missing` parameter."""
    check_no_infinity(array, name)
    check_finite(array, name, GAP_HINT)


def check_no_infinity(array: FloatArray, name: str, hint: str = "remove or replace it first", offset: int = 0) -> None:
    """Raise ValueError for the first infinite value that is not masked. `offset` is added to its frame index."""
    infinite_mask = np.isinf(np.asarray(array)) & np.logical_not(getattr(array, "mask", False))
    if infinite_mask.any():
        check_finite(np.where(infinite_mask, np.asarray(array), 0.0), name, hint, offset)


def check_finite(array: FloatArray, name: str, hint: str = "remove or impute it first", offset: int = 0) -> None:
    """Raise ValueError for the first masked or non-finite value. `offset` is added to the reported frame index."""
    mask = np.ma.getmaskarray(array)
    invalid_mask = mask | ~np.isfinite(np.asarray(array))
    if not invalid_mask.any():
        return
    index = np.unravel_index(invalid_mask.argmax(), array.shape)
    if mask[index]:
        description = "masked"
    elif np.isnan(array[index]):
        description = "NaN (or None)"
    else:
        description = str(array[index])
    frame_index = index[0] + offset
    element = format_element(name, (frame_index, *index[1:]))
    raise ValueError(f"{name} must be finite, but {element} is {description}, at index {frame_index}; {hint}")
