"""Windows (global constraints), which restrict the cells of the cost matrix in which a move may end."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from fastdtw.windows._abstraction import Abstraction
from fastdtw.windows._band import Band
from fastdtw.windows._base import BaseWindow, Unlimited
from fastdtw.windows._itakura import Itakura
from fastdtw.windows._multiscale import Multiscale
from fastdtw.windows._window import Window

__all__ = ["Abstraction", "Band", "Itakura", "Multiscale", "Window"]

WindowLike: TypeAlias = BaseWindow | None

_UNLIMITED = Unlimited()


def parse_window(window: WindowLike) -> BaseWindow:
    """Convert the `window` parameter to a window object."""
    if window is None:
        return _UNLIMITED
    if not isinstance(window, BaseWindow):
        raise make_window_type_error(window)
    return window


def replace_window_parameters(window: WindowLike, changes: Mapping[str, Any]) -> BaseWindow:
    """Apply grid keys such as ``window__radius`` to the `window` parameter. None is the band that allows every cell."""
    return (Band(fraction=1) if window is None else parse_window(window)).replace(**changes)


def make_window_type_error(value: object) -> TypeError:
    """Create the error for a `window` parameter of an invalid type."""
    return TypeError(
        f"window must be None or one of {', '.join(__all__)} from fastdtw.windows, "
        f"such as Band(10) or Band(fraction=0.1); got {value!r}"
    )
