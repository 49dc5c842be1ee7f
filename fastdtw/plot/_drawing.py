"""Colors and drawing primitives shared by the plots."""

from math import ceil
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fastdtw._typing import FloatArray, IndexArray
from fastdtw.plot._downsampling import (
    MAX_IMAGE_SIZE,
    MAX_VERTEX_COUNT,
    downsample_window,
    select_minmax_indices,
    select_uniform_indices,
)
from fastdtw.windows import Window

X_COLOR = "tab:blue"
Y_COLOR = "tab:orange"
PATH_COLOR = "tab:red"
WINDOW_COLOR = "tab:blue"
_MAX_LENGTH_WITH_MARKERS = 30


def get_or_create_axes(ax: Any, width: float, height: float) -> Axes:
    """Return `ax` or, if it is None, the axes of a new figure of the given size in inches."""
    if ax is None:
        return plt.subplots(figsize=(width, height), layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be a single matplotlib Axes, got {ax!r:.80}")
    return ax


def make_index_locator(max_interval_count: int = 5) -> MaxNLocator:
    """Create a tick locator for an axis of integer indices."""
    return MaxNLocator(max_interval_count, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)


def select_line_width(values: FloatArray) -> float:
    """Select a line width in points, which is smaller for long series."""
    return 1.4 if len(values) <= MAX_IMAGE_SIZE else 0.6


def draw_series(ax: Axes, values: FloatArray, start: int = 0, **style: Any) -> None:
    """Draw one channel, with its first point at index `start`."""
    indices = select_minmax_indices(values)
    ax.plot(indices + start, values[indices], linewidth=select_line_width(values), **style)


def draw_window(ax: Axes, window: Window, **style: Any) -> None:
    """Draw the cells of `window` as a filled polygon."""
    row_count = len(window.starts)
    rows_per_bin = ceil(row_count / MAX_VERTEX_COUNT)
    starts, stops = downsample_window(window, rows_per_bin)
    bin_edges = np.r_[0:row_count:rows_per_bin, row_count] - 0.5
    lower = np.repeat(starts, 2) - 0.5
    upper = np.repeat(stops, 2) - 0.5
    # The edge line keeps a window that is narrower than a pixel visible.
    ax.fill_between(np.repeat(bin_edges, 2)[1:-1], lower, upper, edgecolor=WINDOW_COLOR, linewidth=0.6, **style)


def draw_path(ax: Axes, path: IndexArray, shape: tuple[int, int]) -> None:
    """Draw `path`, and set the axis limits to a cost matrix of the given shape."""
    marker = "o" if max(shape) <= _MAX_LENGTH_WITH_MARKERS or len(path) == 1 else ""
    vertices = path[select_uniform_indices(len(path), MAX_VERTEX_COUNT)]
    ax.plot(*vertices.T, color=PATH_COLOR, marker=marker, markersize=3, label="path")
    ax.set(xlim=(-0.5, shape[0] - 0.5), ylim=(-0.5, shape[1] - 0.5))
    ax.xaxis.set_major_locator(make_index_locator())
    ax.yaxis.set_major_locator(make_index_locator())
