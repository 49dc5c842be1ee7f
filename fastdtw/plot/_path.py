"""The plot of a warping path over its cost matrix."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.transforms import Bbox

from fastdtw._align import align
from fastdtw._alignment import Alignment
from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.pairing import read_series_pair
from fastdtw._inputs.scalars import check_choice
from fastdtw._public import public
from fastdtw._typing import Dist, FloatArray, SeriesLike
from fastdtw.plot._costs import compute_accumulated_cost_image, compute_point_cost_image, make_image_pair
from fastdtw.plot._downsampling import (
    MAX_IMAGE_SIZE,
    compute_visible_span,
    select_minmax_indices,
    select_uniform_indices,
)
from fastdtw.plot._drawing import (
    WINDOW_COLOR,
    X_COLOR,
    Y_COLOR,
    draw_path,
    draw_window,
    get_or_create_axes,
    select_line_width,
)
from fastdtw.plot._labels import get_channel_names, get_series_name, label_index_axis, read_time_axis
from fastdtw.plot._validation import apply_recorded_options, read_aligned_pair, replace_invalid_with_nan, validate_path
from fastdtw.steps import StepsLike

# The colormap excludes white, which is reserved for forbidden cells.
_COST_COLORMAP = LinearSegmentedColormap.from_list("costs", ["0.15", "0.93"])
_MAX_MARGIN_LINE_COUNT = 6  # a series with more channels is drawn as an image


@public("fastdtw.plot")
def plot_path(
    x: SeriesLike,
    y: SeriesLike,
    alignment: Any = None,
    *,
    background: str | None = "costs",
    dist: Dist = None,
    steps: StepsLike = None,
    missing: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot the path over the cost matrix, with the window shaded and the series in the margins.

    Dark cells have low cost. The image shows at most 500 evenly spaced points of each series. If the path covers only
    a subsequence of y, as with open ends, the plot is cropped to that subsequence and its context.

    Parameters
    ----------
    x, y : array-like of shape (n,) or (n, channels)
        The aligned series.
    alignment : Alignment or path, optional
        An Alignment, a sequence of ``(i, j)`` pairs, or the result of `fastdtw` or `dtw`. Only an Alignment has a
        window to shade. By default, ``align(x, y, dist=dist, steps=steps, missing=missing)``.
    background : {"costs", "accumulated", None}, default="costs"
        Whether to show the point costs, the accumulated costs inside the window, or no image. Above 4 million cells
        (250,000 for a callable), the accumulated costs are estimated from downsampled series, as the colorbar label
        indicates; an elastic measure raises ValueError instead. They have an open beginning if the path starts after
        the first point of y. Both images use the series as passed, even for a z-normalized match.
    dist, steps, missing
        The options of `align`. By default, those that `alignment` records. With ``missing="ignore"``, the point costs
        of missing frames are blank.
    ax : matplotlib.axes.Axes, optional
        The axes to draw in, including the margins and the colorbar. By default, a new figure is created.

    Returns
    -------
    matplotlib.axes.Axes
        The axes of the matrix, in which cell ``(i, j)`` is at the point ``(i, j)``. The ticks show the time labels of
        the series, if they have any.

    See Also
    --------
    plot_warping : Plot the point correspondences between the series.
    fastdtw.accumulated_costs : Compute the accumulated cost matrix.

    Examples
    --------
    >>> from fastdtw import align
    >>> from fastdtw.plot import plot_path
    >>> from fastdtw.windows import Band
    >>> x, y = [0, 3, 1, 0], [0, 0, 3, 0]
    >>> ax = plot_path(x, y, align(x, y, window=Band(1)))
    >>> ax.lines[0].get_xydata().tolist()
    [[0.0, 0.0], [0.0, 1.0], [1.0, 2.0], [2.0, 3.0], [3.0, 3.0]]
    """
    check_choice(background, "background", ("costs", "accumulated", None))
    inputs = x, y
    dist, steps, missing = apply_recorded_options(alignment, dist=dist, steps=steps, missing=missing)
    x, y = read_aligned_pair(x, y, dist, alignment, missing=missing)
    config = DistanceConfig.from_options(dist, None, steps, missing=missing)
    compared_x, compared_y = (x, y) if missing is None else read_series_pair(x, y, config.metric, missing)
    # This validates every point, whereas the image reads only a sample.
    n, m = make_image_pair(config, compared_x, compared_y).shape
    if alignment is None:
        alignment = align(x, y, dist=dist, steps=steps, missing=missing)
    path = validate_path(alignment, (n, m))
    start, stop = compute_visible_span(path, (n, m))
    window = alignment.window if isinstance(alignment, Alignment) else None
    if window is not None and window.starts.max() <= start and window.stops.min() >= stop:
        window = None  # it excludes no visible cell
    if background == "accumulated":
        open_begin = path[0, 1] > 0
        image, stride = compute_accumulated_cost_image(
            config, compared_x, compared_y, window, (start, stop), open_begin
        )
        colorbar_label = "accumulated cost (estimated)" if stride > 1 else "accumulated cost"
    elif background == "costs":
        image = compute_point_cost_image(config, compared_x, compared_y[start:stop])
        colorbar_label = "point cost"

    ax = get_or_create_axes(ax, 6.5, 5.5)
    ax.set_axes_locator(_MarginLocator(ax))
    x_margin = ax.inset_axes((0, -0.17, 1, 0.16), sharex=ax)
    y_margin = ax.inset_axes((-0.17, 0, 0.16, 1), sharey=ax)
    _draw_margin(x_margin, x, 0, is_horizontal=True)
    _draw_margin(y_margin, y[start:stop], start, is_horizontal=False)
    if background is not None:
        mappable = _draw_image(ax, image.T, (0, n, start, stop), cmap=_COST_COLORMAP)
        ax.figure.colorbar(mappable, cax=ax.inset_axes((1.02, 0, 0.04, 1)), label=colorbar_label)
    if window is not None:
        alpha = 0 if background == "accumulated" else 0.3
        draw_window(ax, window, facecolor=(WINDOW_COLOR, alpha), label="window")
    draw_path(ax, path, (n, m))
    ax.set_ylim(start - 0.5, stop - 0.5)
    ax.tick_params(bottom=False, left=False, labelbottom=False, labelleft=False)
    ax.xaxis.get_offset_text().set_visible(False)
    ax.yaxis.get_offset_text().set_visible(False)
    _label_margins(x_margin, y_margin, *inputs)
    return ax


class _MarginLocator:
    """An axes locator that shrinks the matrix so that its inset axes fit in the allocated layout area."""

    def __init__(self, ax: Axes):
        self.get_subplotspec = ax.get_subplotspec  # tight_layout requires this method of a locator

    def __call__(self, ax: Any, renderer: Any) -> Bbox:
        left, bottom, width, height = ax.get_position(original=True).bounds
        return Bbox.from_bounds(left + 0.14 * width, bottom + 0.15 * height, 0.79 * width, 0.85 * height)


def _label_margins(x_margin: Axes, y_margin: Axes, x: SeriesLike, y: SeriesLike) -> None:
    """Show the time labels, the names and the channel names of the inputs x and y."""
    for axis, series, default_name in (x_margin.xaxis, x, "x"), (y_margin.yaxis, y, "y"):
        times = read_time_axis(series)
        label_index_axis(axis, times)
        axis.set_label_text(f"{times.name if times else 'index'} in {get_series_name(series) or default_name}")
    names = get_channel_names(x) or get_channel_names(y) or []
    if len(names) == len(x_margin.lines) > 1:
        style: dict[str, Any] = {"fontsize": "x-small", "frameon": False, "handlelength": 1, "labelspacing": 0.2}
        x_margin.legend(x_margin.lines, list(map(str, names)), loc="upper right", bbox_to_anchor=(-0.01, 1), **style)


def _draw_image(ax: Axes, image: FloatArray, bounds: tuple[int, ...], cmap: Any) -> Any:
    """Draw `image` over the index ranges `bounds`: the horizontal start and stop, then the vertical ones."""
    extent: Any = tuple(bound - 0.5 for bound in bounds)
    return ax.imshow(image, origin="lower", extent=extent, aspect="auto", interpolation="nearest", cmap=cmap)


def _draw_margin(ax: Axes, series: FloatArray, start: int, is_horizontal: bool) -> None:
    """Draw x in the horizontal margin or y in the vertical margin, with its first point at index `start`."""
    frames = replace_invalid_with_nan(series).reshape(len(series), -1)
    channel_count = frames.shape[1]
    if channel_count > _MAX_MARGIN_LINE_COUNT:
        image = frames[select_uniform_indices(len(frames), MAX_IMAGE_SIZE)]
        time_range = (start, start + len(frames))
        channel_range = (0, channel_count)
        if is_horizontal:
            _draw_image(ax, image.T, time_range + channel_range, "Blues")
        else:
            _draw_image(ax, image, channel_range + time_range, "Oranges")
    else:
        series_color = X_COLOR if is_horizontal else Y_COLOR
        color = series_color if channel_count == 1 else None
        for values in frames.T:
            indices = select_minmax_indices(values)
            coordinates = (indices + start, values[indices]) if is_horizontal else (values[indices], indices + start)
            ax.plot(*coordinates, color=color, linewidth=select_line_width(values))
    if is_horizontal:
        ax.set(xlabel="index in x", yticks=[])
    else:
        ax.set(ylabel="index in y", xticks=[])
        ax.invert_xaxis()  # a counterclockwise rotation by 90 degrees, rather than a reflection
    ax.spines[:].set_visible(False)
