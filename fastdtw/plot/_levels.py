"""The plot of the resolution levels of FastDTW."""

from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from fastdtw._engine.errors import make_pair_no_path_error
from fastdtw._engine.pairing import make_pair
from fastdtw._inputs.scalars import check_integer
from fastdtw._kernels import warp
from fastdtw._kernels.pairs import PairBlock
from fastdtw._public import public
from fastdtw._recursion import LEGACY_STEPS, count_levels, restrict_by_recursion
from fastdtw._typing import Dist, IndexArray, SeriesLike
from fastdtw.plot._downsampling import select_uniform_indices
from fastdtw.plot._drawing import WINDOW_COLOR, draw_path, draw_window, make_index_locator
from fastdtw.plot._validation import validate_axes
from fastdtw.steps import SYMMETRIC1
from fastdtw.windows import Multiscale, Window

_DEFAULT_PANEL_COUNT = 5


class _Level(NamedTuple):
    """One resolution level of FastDTW."""

    shape: tuple[int, int]
    path: IndexArray
    window: Window
    projection: Window | None  # the cells covered by the path of the next coarser level, if there is one


@public("fastdtw.plot")
def plot_levels(x: SeriesLike, y: SeriesLike, radius: float = 1, *, dist: Dist = None, axes: Any = None) -> np.ndarray:
    """Plot the resolution levels of ``fastdtw(x, y, radius, dist)`` side by side, coarsest first.

    Each panel shows the path, the projection of the coarser path (dark), and the cells that the radius adds (light).
    Its title gives the shape of the cost matrix and the number of cells evaluated.

    Parameters
    ----------
    x, y : array-like of shape (n,) or (n, channels)
        The series to align.
    radius : int, default=1
        The number of coarse cells to add on each side of the path.
    dist : None, float, str or callable, default=None
        The point cost, in any form that `fastdtw` accepts.
    axes : sequence of matplotlib.axes.Axes, optional
        By default, a new figure with up to five panels is created. If there are more levels than axes, evenly spaced
        levels are drawn, ending with the finest. Unused axes are hidden.

    Returns
    -------
    ndarray of matplotlib.axes.Axes
        One Axes per level drawn.

    See Also
    --------
    plot_path : Plot one path over its cost matrix.
    fastdtw.windows.Multiscale : The window at the finest level.

    References
    ----------
    S. Salvador and P. Chan, "Toward accurate dynamic time warping in linear time and space", Intelligent Data Analysis
    11(5), 2007, Figure 6.

    Examples
    --------
    >>> from fastdtw.plot import plot_levels
    >>> [ax.get_title().splitlines() for ax in plot_levels(range(8), range(8), radius=1)]
    [['2 x 2', '4 cells'], ['4 x 4', '16 cells'], ['8 x 8', '56 cells']]
    """
    if axes is not None:
        axes = validate_axes(axes)
    levels = _compute_levels(x, y, check_integer(radius, "radius"), dist)
    max_panel_count = _DEFAULT_PANEL_COUNT if axes is None else len(axes)
    if len(levels) > max_panel_count and min(levels[0].shape) == 1:
        del levels[0]  # a level with a single possible path is the least informative
    level_indices = select_uniform_indices(len(levels), max_panel_count)
    panel_count = len(level_indices)
    if axes is None:
        _, (axes,) = plt.subplots(1, panel_count, figsize=(2.6 * panel_count, 2.9), layout="constrained", squeeze=False)
    for ax, index in zip(axes, level_indices, strict=False):
        _draw_level(ax, levels[index])
    for ax in axes[panel_count:]:
        ax.set_visible(False)
    return axes[:panel_count]


def _compute_levels(x: SeriesLike, y: SeriesLike, radius: int, dist: Dist) -> list[_Level]:
    """Compute every level of ``fastdtw(x, y, radius, dist)``, coarsest first."""
    pairs = [make_pair(x, y, dist)]
    for _ in range(count_levels(pairs[0].min_length, radius)):
        pairs.insert(0, pairs[0].coarsen(2, 2))
    levels = []
    for coarse_pair, pair in zip([None, *pairs], pairs, strict=False):
        projection = None
        if coarse_pair is not None:
            pair.limit_to_projection(coarse_pair, 0)
            projection = _extract_window(pair)
        restrict_by_recursion(pair, radius, LEGACY_STEPS)
        warp.compute_paths(pair, LEGACY_STEPS)
        if pair is pairs[-1] and pair.distance == np.inf:
            raise make_pair_no_path_error(pair, Multiscale(radius), SYMMETRIC1)
        levels.append(_Level(pair.shape, pair.get_path(), _extract_window(pair), projection))
    return levels


def _extract_window(pair: PairBlock) -> Window:
    """Return the current window of `pair`, which is the full matrix if it is unconstrained."""
    n, m = pair.shape
    starts, stops = pair.get_window() or ([0] * n, [m] * n)
    return Window(starts, stops)


def _draw_level(ax: Axes, level: _Level) -> None:
    draw_window(ax, level.window, facecolor=(WINDOW_COLOR, 0.2), label="window")
    if level.projection is not None:
        draw_window(ax, level.projection, facecolor=(WINDOW_COLOR, 0.45), label="projection")
    draw_path(ax, level.path, level.shape)
    ax.xaxis.set_major_locator(make_index_locator(3))
    n, m = level.shape
    cell_count = level.window.cells
    noun = "cell" if cell_count == 1 else "cells"
    ax.set_title(f"{n:,} x {m:,}\n{cell_count:,} {noun}", fontsize="medium")
