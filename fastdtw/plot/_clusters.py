"""The plot of each cluster's members, with their aligned mean or warped onto their center."""

from collections.abc import Mapping
from math import ceil
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from fastdtw._inputs.dataframes.groups import find_groups, is_long_table, is_series_iterator
from fastdtw._inputs.scalars import check_integer
from fastdtw._inputs.stacking import sort_collection_by_time
from fastdtw._public import public
from fastdtw._typing import CollectionLike, Dist, FloatArray
from fastdtw.plot._cluster_curves import (
    ClusterCurves,
    Clustering,
    Curve,
    compute_unwarped_curves,
    compute_warped_curves,
    predict_clusters,
    read_comparable_time_axes,
    read_labeled_clusters,
    sample_members,
)
from fastdtw.plot._downsampling import MAX_VERTEX_COUNT, select_minmax_indices, select_uniform_indices
from fastdtw.plot._drawing import X_COLOR, Y_COLOR, make_index_locator, select_line_width
from fastdtw.plot._labels import get_channel_names, label_time_axis, resolve_channel
from fastdtw.plot._validation import validate_axes
from fastdtw.steps import StepsLike
from fastdtw.windows import WindowLike

_BASE_COLUMN_LIMIT = 4  # a grid has more columns only to stay square
_MAX_PANEL_COUNT = 100
_MIN_MEMBERS_FOR_BANDS = 20
_MIN_OBSERVED_FRACTION_FOR_BANDS = 0.25
_PERCENTILE_BANDS = ((90, 0.18), (50, 0.3))  # (central coverage in percent, opacity)


@public("fastdtw.plot")
def plot_clusters(
    X: CollectionLike,
    clusters: Any,
    centers: CollectionLike = None,
    *,
    dist: Dist = None,
    window: WindowLike = None,
    steps: StepsLike = None,
    missing: str | None = None,
    warp: bool = False,
    channel: int | str = 0,
    lines: int = 20,
    axes: Any = None,
) -> np.ndarray:
    """Plot each cluster's members on their own time axis, with their mean from `fastdtw.align_collection`.

    Up to `lines` members are drawn as lines. For larger clusters, bands show the central 50% and 90% of the members at
    each point. The bands and the mean are estimated from a random sample of at most 1,000 members. The axes show the
    time labels and the channel names of X; series whose times hardly overlap are drawn against their indices.

    Parameters
    ----------
    X : collection of series
        The series to plot.
    clusters : fitted model, or array-like of shape (count,)
        A `DTWKMeans`, a `DTWKMedoids` or a pipeline that ends in one, which supplies the labels, the centers and the
        distance. Alternatively, a label for each series.
    centers : collection of series, optional
        With labels, a center for each distinct label, in sorted order, to draw instead of the mean.
    dist, window, steps, missing
        With labels, the options of `align_collection`, or with `warp` those of `align`, in which standard DTW replaces
        steps that have no single path. Series with no observed frame are not drawn.
    warp : bool, default=False
        Whether to draw the members warped onto the center: that of the model, that in `centers`, or else the medoid.
        This shows the residuals that the clustering minimizes, and hides all differences in timing.
    channel : int or str, default=0
        The index or the name of the channel to draw. The alignment uses all channels.
    lines : int, default=20
        The maximum number of members per cluster to draw as lines.
    axes : array-like of matplotlib.axes.Axes, optional
        One Axes per cluster. By default, a new figure is created.

    Returns
    -------
    ndarray of matplotlib.axes.Axes, of shape (n_clusters,)

    See Also
    --------
    fastdtw.estimators.DTWKMeans : Cluster series around barycenters.
    fastdtw.estimators.DTWKMedoids : Cluster series around medoids.
    fastdtw.align_collection : Compute a mean that has the timing of the members.

    Examples
    --------
    >>> from fastdtw.plot import plot_clusters
    >>> axes = plot_clusters([[0, 4, 0], [0, 0, 5, 0], [0, -4, 0]], ["peak", "peak", "dip"])
    >>> [ax.get_title() for ax in axes]
    ['dip: 1 series', 'peak: 2 series']
    """
    max_line_count = check_integer(lines, "lines")
    if hasattr(X, "get_params"):
        raise TypeError(f"X must be the series, and the model comes second: plot_clusters(X, model); got {X!r:.80}")
    X = sort_collection_by_time(list(X) if is_series_iterator(X) else X, "X")
    options = {"dist": dist, "window": window, "steps": steps, "missing": missing}
    if not hasattr(clusters, "get_params"):
        clustering = read_labeled_clusters(X, clusters, centers, options)
    elif any(value is not None for value in (centers, *options.values())):
        raise ValueError(
            "a model supplies centers, dist, window, steps and missing; to set them explicitly, pass its labels_"
        )
    else:
        clustering = predict_clusters(X, clusters)
    channel, channel_label = resolve_channel(channel, _find_channel_names(clustering))
    cluster_count = len(clustering.labels)
    if axes is None and cluster_count > _MAX_PANEL_COUNT:
        raise ValueError(
            f"{cluster_count} clusters exceed the limit of {_MAX_PANEL_COUNT} per figure; "
            "pass the series and labels of a subset"
        )

    samples = sample_members(clustering, max_line_count)
    if warp:
        time_axes = {}
        curves = [compute_warped_curves(clustering, index, sample, channel) for index, sample in enumerate(samples)]
    else:
        time_axes = read_comparable_time_axes(clustering, np.concatenate(samples))
        curves = [
            compute_unwarped_curves(clustering, index, sample, channel, time_axes, draws_center=centers is not None)
            for index, sample in enumerate(samples)
        ]

    panels = _create_panels(cluster_count) if axes is None else validate_axes(axes, cluster_count)
    sizes = np.bincount(clustering.cluster_indices[clustering.cluster_indices >= 0], minlength=cluster_count)
    for ax, label, size, cluster in zip(panels, clustering.labels, sizes, curves, strict=True):
        _draw_cluster(ax, cluster, max_line_count, "members, warped" if warp else "members")
        name = label if isinstance(label, str) else f"cluster {label}"
        ax.set_title(f"{name}: {size:,} series", fontsize="medium")
        if time_axes:
            label_time_axis(ax.xaxis, next(iter(time_axes.values())))
        else:
            ax.xaxis.set_major_locator(make_index_locator())
            ax.set_xlabel("index in center" if warp else "index")
        if axes is not None or ax.get_subplotspec().is_first_col():
            ax.set_ylabel(channel_label)
    if axes is None:
        handles, texts = panels[sizes.argmax()].get_legend_handles_labels()
        column_count = 2 * min(cluster_count, 2)
        panels[0].figure.legend(handles, texts, loc="outside lower center", ncols=column_count, frameon=False)
    return panels


def _find_channel_names(clustering: Clustering) -> list[Any] | None:
    """Return the column names of the series, or else the name that all one-dimensional series have."""
    source = clustering.source
    if clustering.collection.columns is not None:
        return clustering.collection.columns
    if is_long_table(source):
        return get_channel_names(find_groups(source, "X").table)
    items = source.values() if isinstance(source, Mapping) else source if isinstance(source, list) else []
    names = {tuple(get_channel_names(item) or ()) for item in items}
    return list(names.pop()) if len(names) == 1 else None


def _create_panels(panel_count: int) -> np.ndarray:
    row_count = ceil(panel_count / max(_BASE_COLUMN_LIMIT, ceil(panel_count**0.5)))
    column_count = ceil(panel_count / row_count)
    figsize = (3 * column_count + 0.5, 2.3 * row_count + 0.7)
    _, grid = plt.subplots(row_count, column_count, figsize=figsize, sharey=True, squeeze=False, layout="constrained")
    panels = grid.ravel()
    for unused_ax in panels[panel_count:]:
        unused_ax.remove()
    return panels[:panel_count]


def _draw_cluster(ax: Axes, cluster: ClusterCurves, max_line_count: int, member_label: str) -> None:
    summary, summary_label, members = cluster
    has_bands = len(members) > max_line_count and len(members) >= _MIN_MEMBERS_FOR_BANDS
    if has_bands:
        _draw_bands(ax, members)
    if lines := [_compute_curve_vertices(member) for member in members[:max_line_count]]:
        alpha = 0.3 if has_bands else max(0.3, len(lines) ** -0.35)
        ax.add_collection(LineCollection(lines, colors="0.25", linewidths=0.5, alpha=alpha, label=member_label))
    line_width = select_line_width(summary.values)
    ax.plot(*_compute_curve_vertices(summary).T, color=Y_COLOR, linewidth=line_width, label=summary_label, zorder=3)
    ax.spines[["right", "top"]].set_visible(False)


def _draw_bands(ax: Axes, members: list[Curve]) -> None:
    """Shade the percentiles of the members, at the times at which enough of them are observed."""
    max_time_count = MAX_VERTEX_COUNT // 4
    times = np.unique(np.concatenate([t[select_uniform_indices(len(t), max_time_count)] for t, _ in members]))
    times = times[select_uniform_indices(len(times), max_time_count)]
    values = np.array([np.interp(times, *member, left=np.nan, right=np.nan) for member in members])
    is_covered = np.isfinite(values).mean(axis=0) >= _MIN_OBSERVED_FRACTION_FOR_BANDS
    if not is_covered.any():
        return
    for percent, alpha in _PERCENTILE_BANDS:
        bounds = np.full((2, len(times)), np.nan)
        bounds[:, is_covered] = np.nanpercentile(values[:, is_covered], [50 - percent / 2, 50 + percent / 2], axis=0)
        ax.fill_between(times, *bounds, color=X_COLOR, alpha=alpha, linewidth=0, label=f"middle {percent}%")


def _compute_curve_vertices(curve: Curve) -> FloatArray:
    return np.column_stack(curve)[select_minmax_indices(curve.values)]
