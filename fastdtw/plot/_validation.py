"""Validation of the series, paths and axes that the plot functions receive."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from fastdtw._alignment import Alignment
from fastdtw._inputs.dataframes.time_order import check_time_sorted
from fastdtw._inputs.metrics.parsing import parse_metric
from fastdtw._inputs.missing import MissingPolicy, strip_padding
from fastdtw._inputs.pair import read_pair
from fastdtw._typing import Dist, FloatArray, IndexArray, SeriesLike


def apply_recorded_options(alignment: Any, **options: Any) -> list[Any]:
    """Return the values of `options`, with each None replaced by the value that `alignment` records, if any."""
    if not isinstance(alignment, Alignment):
        return list(options.values())
    return [getattr(alignment, name) if value is None else value for name, value in options.items()]


def read_aligned_pair(
    x: SeriesLike,
    y: SeriesLike,
    dist: Dist,
    alignment: Any,
    names: tuple[str, str] = ("x", "y"),
    convert_y: bool = True,
    missing: str | None = None,
) -> tuple[FloatArray, FloatArray]:
    """Read two series as `align` does, but keep gaps, and trailing NaN if the options or `alignment` include it."""
    check_time_sorted(x, names[0])
    check_time_sorted(y, names[1])
    x, y = read_pair(x, y, names, missing=MissingPolicy.PASS_THROUGH, convert_y=convert_y)
    if missing is not None or parse_metric(dist).is_custom:
        return x, y
    if isinstance(alignment, Alignment) and alignment.shape == (len(x), len(y)):
        return x, y
    return strip_padding(x), strip_padding(y)


def replace_invalid_with_nan(series: FloatArray) -> FloatArray:
    """Replace masked and infinite values with NaN, which matplotlib does not draw."""
    return np.ma.masked_invalid(series).filled(np.nan)


def extract_channel(series: FloatArray, channel: int, name: str) -> FloatArray:
    """Extract one channel, with NaN for masked and infinite values."""
    return replace_invalid_with_nan(get_channel_view(series, channel, name))


def get_channel_view(series: np.ndarray, channel: int, name: str) -> np.ndarray:
    """Return a view of one channel without reading its values."""
    frames = series.reshape(len(series), -1)
    if channel >= frames.shape[1]:
        raise ValueError(f"channel must be less than {frames.shape[1]}, the channel count of {name}; got {channel}")
    return frames[:, channel]


def validate_path(alignment: Any, shape: tuple[int, int]) -> IndexArray:
    """Convert an Alignment, a sequence of index pairs or a ``(distance, path)`` tuple to a (path length, 2) array."""
    if isinstance(alignment, Alignment):
        if alignment.shape != shape:
            raise ValueError(f"alignment is for series of lengths {alignment.shape}, but x and y have lengths {shape}")
        return alignment.path
    if isinstance(alignment, tuple) and len(alignment) == 2 and np.isscalar(alignment[0]):
        alignment = alignment[1]
    requirement = "alignment must be an Alignment or a path, which is a sequence of (i, j) index pairs"
    try:
        path = np.asarray(alignment)
    except ValueError as error:
        raise ValueError(f"{requirement}; got {alignment!r:.80}") from error
    if path.dtype.kind not in "iu" or path.shape[1:] != (2,) or path.size == 0:
        raise ValueError(f"{requirement}; got {alignment!r:.80}")
    is_out_of_bounds = ((path < 0) | (path >= shape)).any(axis=1)
    if is_out_of_bounds.any():
        cell = tuple(path[is_out_of_bounds.argmax()].tolist())
        raise ValueError(
            f"alignment visits {cell}, but x and y have lengths {shape}; pass them in the order used for the alignment"
        )
    return path.astype(np.intp)


def validate_axes(axes: Any, expected_count: int | None = None) -> np.ndarray:
    """Convert `axes` to a nonempty 1-D array of Axes, of length `expected_count` if that is given."""
    flat_axes = np.ravel(axes)
    has_valid_count = flat_axes.size == expected_count if expected_count else flat_axes.size > 0
    if not has_valid_count or not all(isinstance(ax, Axes) for ax in flat_axes):
        raise TypeError(
            f"axes must be {expected_count or 'one or more'} matplotlib axes, got {flat_axes.tolist()!r:.80}"
        )
    return flat_axes
