"""Detection of input whose channel axis probably precedes its time axis."""

import sys
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastdtw._inputs.dataframes.time_order import find_time_dimension

_MAX_PLAUSIBLE_CHANNEL_COUNT = 32  # data sets rarely have more channels, or fewer frames, than this
_LIBRARY_PREFIXES = ("fastdtw.", "sklearn.", "joblib.", "contextlib")  # stack frames that a warning skips


def create_single_frame_error(values: Any, name: str, channel_count: int) -> ValueError:
    """Create the error for a job in which every series has one frame, so that no warping is possible."""
    return ValueError(
        f"every series in {name} has a single frame of {channel_count} channels, but time comes first: "
        f"(count, n, channels). {_format_transpose_hint({name: values})}"
    )


def format_channels_first_hint(values: Any, name: str, channel_count: int) -> str:
    """Format a suffix for a channel-count error if transposing `values` would give `channel_count` channels."""
    shape = _get_shape(values)
    if len(shape) != 3 or shape[1] != channel_count:
        return ""
    return f". {_format_transpose_hint({name: values})}"


def warn_if_channels_first(named_values: Mapping[str, Any]) -> None:
    """Warn once if any of the collections is a 3-D array with few frames and more channels than frames."""
    named_arrays = {name: values for name, values in named_values.items() if _is_probably_channels_first(values)}
    if not named_arrays:
        return
    name, array = next(iter(named_arrays.items()))
    _warn_at_call_site(
        f"{name} has shape {tuple(array.shape)}, which is read as {array.shape[1]} frame(s) of {array.shape[2]} "
        f"channels. {_format_transpose_hint(named_arrays)}; if not, pass list({name})"
    )


def warn_row_vectors(names: tuple[str, str], channel_count: int) -> None:
    """Warn that both series of a pair have shape (1, `channel_count`)."""
    x_name, y_name = names
    _warn_at_call_site(
        f"{x_name} and {y_name} have shape (1, {channel_count}), which is read as one frame of {channel_count} "
        f"channels, so no warping is possible. If each is a series of {channel_count} points, "
        f"pass np.ravel({x_name}) and np.ravel({y_name})"
    )


def _get_shape(values: Any) -> tuple[int, ...]:
    return getattr(values, "shape", ())


def _is_probably_channels_first(values: Any) -> bool:
    shape = _get_shape(values)
    if len(shape) != 3 or shape[1] >= shape[2] or shape[1] > _MAX_PLAUSIBLE_CHANNEL_COUNT:
        return False
    return not hasattr(values, "indexes") or find_time_dimension(values) is None  # xarray may name the time axis


def _format_transpose_hint(named_values: Mapping[str, Any]) -> str:
    expressions = " and ".join(_format_transpose_expression(values, name) for name, values in named_values.items())
    return f"If its channels come first, as in aeon and sktime, pass {expressions}"


def _format_transpose_expression(values: Any, name: str) -> str:
    """Format the code that swaps the time and channel axes of the collection `values`."""
    if len(_get_shape(values)) == 3:
        array = name if isinstance(values, np.ndarray) else f"np.asarray({name})"
        return f"{array}.transpose(0, 2, 1)"
    iterable = f"{name}.values()" if isinstance(values, Mapping) else name
    return f"[np.transpose(s) for s in {iterable}]"


def _warn_at_call_site(message: str) -> None:
    """Issue a UserWarning that is attributed to the first stack frame outside the libraries."""
    frame = sys._getframe()
    stacklevel = 1
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith(_LIBRARY_PREFIXES):
        frame = frame.f_back
        stacklevel += 1
    warnings.warn(message, UserWarning, stacklevel=stacklevel)
