"""The plot of subsequence matches, in the series and warped onto the query."""

from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from fastdtw._alignment import Alignment
from fastdtw._public import public
from fastdtw._typing import FloatArray, SeriesLike
from fastdtw.plot._downsampling import compute_vertices
from fastdtw.plot._drawing import X_COLOR, Y_COLOR, draw_series, make_index_locator
from fastdtw.plot._labels import get_channel_names, label_index_axis, read_time_axis, resolve_channel
from fastdtw.plot._validation import extract_channel, get_channel_view, read_aligned_pair, validate_axes

_MAX_OVERLAY_COUNT = 200


@public("fastdtw.plot")
def plot_matches(
    query: SeriesLike,
    series: SeriesLike,
    matches: Alignment | Iterable[Alignment],
    *,
    channel: int | str = 0,
    znormalize: bool = True,
    axes: Any = None,
) -> np.ndarray:
    """Highlight the matches in the series, and overlay them on the query in a second panel.

    Every match is highlighted. The first 200 are warped onto the time axis of the query and overlaid.

    Parameters
    ----------
    query, series : array-like of shape (n,) or (n, channels)
        The inputs of the search. `series` may be memory-mapped.
    matches : Alignment or list of Alignment
        The result of `fastdtw.find_subsequences`.
    channel : int or str, default=0
        The index or the name of the channel to draw.
    znormalize : bool, default=True
        Whether to scale the query and each match to mean 0 and standard deviation 1 in the overlay.
    axes : two matplotlib.axes.Axes, optional
        The axes for the series and for the overlay. By default, a new figure is created.

    Returns
    -------
    ndarray of two matplotlib.axes.Axes

    See Also
    --------
    fastdtw.find_subsequences : Find the matches of a query.
    plot_warping : Plot the point correspondences of one match.

    Examples
    --------
    >>> from fastdtw import find_subsequences
    >>> from fastdtw.plot import plot_matches
    >>> query, series = [1, 5, 1], [0, 1, 4, 1, 0, 0, 1, 5, 5, 1, 0]
    >>> series_ax, overlay_ax = plot_matches(query, series, find_subsequences(query, series, k=2))
    >>> series_ax.get_title()
    '2 matches'
    """
    channel, channel_label = resolve_channel(channel, get_channel_names(series) or get_channel_names(query))
    time_axes = read_time_axis(series), read_time_axis(query)
    matches = list(matches) if isinstance(matches, Iterable) else [matches]
    first_match = matches[0] if matches else None
    query, series = read_aligned_pair(query, series, None, first_match, ("query", "series"), convert_y=False)
    _check_matches(matches, (len(query), len(series)))
    query = extract_channel(query, channel, "query")
    values = np.ma.filled(get_channel_view(series, channel, "series"), np.nan)
    # All channels are warped, since an Alignment applies its periods only to whole frames.
    overlaid_matches = [
        (extract_channel(match.warp(series), channel, "series"), values[slice(*match.span)])
        for match in matches[:_MAX_OVERLAY_COUNT]
    ]

    if axes is None:
        _, axes = plt.subplots(1, 2, figsize=(11, 3.2), width_ratios=[3, 1], layout="constrained")
    axes = validate_axes(axes, expected_count=2)
    _draw_match_spans(axes[0], values, matches)
    _draw_overlay(axes[1], query, overlaid_matches, znormalize)
    axes[0].set_ylabel(channel_label)
    for ax, times in zip(axes, time_axes, strict=True):
        ax.xaxis.set_major_locator(make_index_locator())
        label_index_axis(ax.xaxis, times)
        ax.spines[["right", "top"]].set_visible(False)
    return axes


def _check_matches(matches: list[Any], shape: tuple[int, int]) -> None:
    for index, match in enumerate(matches):
        if not isinstance(match, Alignment):
            raise TypeError(f"matches must be the Alignments that find_subsequences returns, got {match!r:.80}")
        if match.shape != shape:
            raise ValueError(
                f"matches[{index}] is for series of lengths {match.shape}, but query and series have lengths {shape}"
            )


def _draw_match_spans(ax: Axes, series: FloatArray, matches: list[Alignment]) -> None:
    draw_series(ax, series, color="0.3", label="series")
    edges = np.reshape([match.span for match in matches], (-1, 2)) - 0.5
    rectangles = [[(left, 0), (left, 1), (right, 1), (right, 0)] for left, right in edges]
    highlights = PolyCollection(rectangles, transform=ax.get_xaxis_transform(), label="matches")
    # The edge line separates adjacent matches, and keeps a match that is narrower than a pixel visible.
    highlights.set(facecolor=(Y_COLOR, 0.25), edgecolor=Y_COLOR, linewidth=0.6)
    ax.add_collection(highlights, autolim=False)
    title = "1 match" if len(matches) == 1 else f"{len(matches):,} matches"
    ax.set(xlabel="index in series", xlim=(-0.5, len(series) - 0.5), title=title)


def _draw_overlay(ax: Axes, query: FloatArray, matches: list[tuple[FloatArray, FloatArray]], znormalize: bool) -> None:
    """Draw the query and the matches, each of which is given by its warped and its original values."""
    curves = [
        compute_vertices(_znormalize_values(warped, original) if znormalize else warped) for warped, original in matches
    ]
    alpha = max(len(matches), 1) ** -0.5
    ax.add_collection(LineCollection(curves, colors=Y_COLOR, linewidths=1, alpha=alpha, label="matches"))
    if znormalize:
        query = _znormalize_values(query, query)
    draw_series(ax, query, color=X_COLOR, label="query", zorder=3)
    ax.set(xlabel="index in query", ylabel="z-normalized" if znormalize else "", title="warped onto the query")


def _znormalize_values(values: FloatArray, reference: FloatArray) -> FloatArray:
    """Standardize `values` by the mean and standard deviation of `reference`.

    A reference that is constant up to rounding error gives zeros, which is consistent with the search.
    """
    finite_values = reference[np.isfinite(reference)].astype(np.float64)
    if finite_values.size == 0 or np.ptp(finite_values) <= 4 * np.spacing(np.abs(finite_values).max()):
        return values * 0
    return (values - finite_values.mean()) / finite_values.std()
