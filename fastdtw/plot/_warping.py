"""The plot of two series with lines between their aligned points."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from fastdtw._align import align
from fastdtw._inputs.scalars import check_integer
from fastdtw._public import public
from fastdtw._typing import Dist, FloatArray, SeriesLike
from fastdtw.plot._downsampling import compute_visible_span, select_uniform_indices
from fastdtw.plot._drawing import X_COLOR, Y_COLOR, draw_series, get_or_create_axes, make_index_locator
from fastdtw.plot._labels import get_channel_names, get_series_name, label_index_axis, read_time_axis, resolve_channel
from fastdtw.plot._validation import apply_recorded_options, extract_channel, read_aligned_pair, validate_path


@public("fastdtw.plot")
def plot_warping(
    x: SeriesLike,
    y: SeriesLike,
    alignment: Any = None,
    *,
    dist: Dist = None,
    missing: str | None = None,
    channel: int | str = 0,
    links: int = 60,
    ax: Axes | None = None,
) -> Axes:
    """Plot x above y on a common scale, with lines between aligned points.

    If the path covers only a subsequence of y, as with open ends, the plot is cropped to that subsequence and its
    context, and x is centered above it. The horizontal coordinates are the indices of y. The ticks show the time labels
    of y, and a second axis at the top shows those of x if they differ.

    Parameters
    ----------
    x, y : array-like of shape (n,) or (n, channels)
        The aligned series.
    alignment : Alignment or path, optional
        An Alignment, a sequence of ``(i, j)`` pairs, or the result of `fastdtw` or `dtw`. By default,
        ``align(x, y, dist=dist, missing=missing)``.
    dist, missing
        The point cost and the treatment of gaps to pass to `align` if `alignment` is None.
    channel : int or str, default=0
        The index or the name of the channel to draw.
    links : int, default=60
        The maximum number of lines, which are evenly spaced along the path.
    ax : matplotlib.axes.Axes, optional
        The axes to draw in. By default, a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes

    See Also
    --------
    plot_path : Plot the path over the cost matrix.
    fastdtw.align : Compute an alignment.

    Examples
    --------
    >>> from fastdtw.plot import plot_warping
    >>> ax = plot_warping([0, 1, 3, 1, 0], [0, 0, 1, 3, 0])
    >>> [line.get_label() for line in ax.lines]
    ['x', 'y']
    """
    x_times = read_time_axis(x)
    y_times = read_time_axis(y)
    series_names, channel_names = _find_names(x, y)
    channel, channel_label = resolve_channel(channel, channel_names)
    dist, missing = apply_recorded_options(alignment, dist=dist, missing=missing)
    x, y = read_aligned_pair(x, y, dist, alignment, missing=missing)
    max_link_count = check_integer(links, "links")
    x_values = extract_channel(x, channel, "x")
    y_values = extract_channel(y, channel, "y")
    if alignment is None:
        alignment = align(x, y, dist=dist, missing=missing)
    shape = (len(x), len(y))
    path = validate_path(alignment, shape)

    first_column = path[:, 1].min()
    last_column = path[:, 1].max()
    is_full_span = first_column == 0 and last_column == len(y) - 1
    index_offset = 0 if is_full_span else (first_column + last_column + 1 - len(x)) // 2
    start, stop = compute_visible_span(path, shape)
    x_min, x_max = _compute_value_range(x_values)
    y_min, y_max = _compute_value_range(y_values[start:stop])
    gap = 0.4 * max(x_max - x_min, y_max - y_min) or 1
    value_offset = y_max - x_min + gap

    ax = get_or_create_axes(ax, 8, 3.5)
    i, j = path[select_uniform_indices(len(path), max_link_count)].T
    segments = np.column_stack([i + index_offset, x_values[i] + value_offset, j, y_values[j]]).reshape(-1, 2, 2)
    ax.add_collection(LineCollection(list(segments), colors="0.6", linewidths=0.6, zorder=1, label="_links"))
    draw_series(ax, x_values + value_offset, index_offset, color=X_COLOR, label="x")
    draw_series(ax, y_values[start:stop], start, color=Y_COLOR, label="y")
    ax.set_yticks([(x_min + x_max) / 2 + value_offset, (y_min + y_max) / 2], series_names)
    ax.tick_params(axis="y", length=0)
    ax.set(xlabel="index in y" if index_offset else "index", ylabel=channel_label)
    ax.xaxis.set_major_locator(make_index_locator())
    label_index_axis(ax.xaxis, y_times)
    if x_times is not None and (y_times is None or not np.array_equal(x_times.values, y_times.values)):
        label_index_axis(ax.secondary_xaxis("top").xaxis, x_times, index_offset)
    ax.spines[["left", "right", "top"]].set_visible(False)
    return ax


def _find_names(x: SeriesLike, y: SeriesLike) -> tuple[list[str], list[Any] | None]:
    """Return the names of the two series and of their channels. A name that both series have is that of a channel."""
    x_name = get_series_name(x)
    y_name = get_series_name(y)
    if x_name and y_name and x_name != y_name:
        return [x_name, y_name], None
    return ["x", "y"], get_channel_names(x) or get_channel_names(y)


def _compute_value_range(values: FloatArray) -> tuple[float, float]:
    """Compute the minimum and maximum of the values other than NaN, or (0, 0) if there are none."""
    observed_values = values[~np.isnan(values)]
    if observed_values.size == 0:
        return 0, 0
    return observed_values.min(), observed_values.max()
