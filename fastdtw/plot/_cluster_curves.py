"""Computation of the curves that `plot_clusters` draws for each cluster."""

from typing import Any, NamedTuple

import numpy as np

from fastdtw._align import align
from fastdtw._align_collection import align_collection
from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.medoid import find_medoid
from fastdtw._inputs.collection import Collection, read_collection
from fastdtw._inputs.dataframes.groups import is_group_by
from fastdtw._inputs.labels import encode_labels
from fastdtw._runtime import cost_model
from fastdtw._typing import CollectionLike, FloatArray, IndexArray
from fastdtw.plot._labels import TimeAxis, read_time_axes
from fastdtw.plot._validation import extract_channel

# Bounds on the number of members that are aligned per panel; the cost model selects fewer for long series.
_MIN_SAMPLE_SIZE = 20
_MAX_SAMPLE_SIZE = 1000
# Series that typically cover less than this fraction of the time range, such as trips on different days, would be
# scattered on a common time axis, so they are drawn against their indices.
_MIN_TIME_COVERAGE = 0.25


class Clustering(NamedTuple):
    """Series with their clusters, and the options of the distance between them."""

    source: CollectionLike  # the input that has the time labels of `collection`
    collection: Collection
    labels: np.ndarray  # one per cluster
    cluster_indices: IndexArray  # for each series, its index in `labels`, or -1 if it has no observed frame
    centers: Collection | None
    options: dict[str, Any]  # dist, window, steps and missing


class Curve(NamedTuple):
    """One channel of a series, with its horizontal coordinates."""

    times: FloatArray
    values: FloatArray


class ClusterCurves(NamedTuple):
    """The contents of one panel."""

    summary: Curve
    summary_label: str
    members: list[Curve]  # a random sample, in random order


def read_labeled_clusters(
    X: CollectionLike, labels: Any, centers: CollectionLike, options: dict[str, Any]
) -> Clustering:
    """Read a clustering that is given by one label per series."""
    config = DistanceConfig.from_options(**options)
    _, (collection, *other_collections) = config.read_collections(
        {"X": X} if centers is None else {"X": X, "centers": centers}
    )
    unique_labels, cluster_indices = encode_labels(labels, "clusters", collection)
    if options["missing"] is not None:
        is_observed = ~collection.unobserved_mask
        is_nonempty = np.bincount(cluster_indices, is_observed) > 0
        unique_labels = unique_labels[is_nonempty]
        cluster_indices = np.where(is_observed, is_nonempty.cumsum()[cluster_indices] - 1, -1)
    if centers is not None:
        (centers,) = other_collections
        if len(centers) != len(unique_labels):
            raise ValueError(
                f"centers must have a series for each of the {len(unique_labels)} labels, got {len(centers)}"
            )
    return Clustering(X, collection, unique_labels, cluster_indices, centers, options)


def predict_clusters(X: CollectionLike, model: Any) -> Clustering:
    """Assign X to the clusters of a fitted clusterer, or of a pipeline that ends in one."""
    source = X
    while hasattr(model, "named_steps"):  # the centers are in the input space of a pipeline's last step
        if len(model) > 1:
            X = model[:-1].transform(X)
        model = model[-1]
    if not (is_group_by(source) and isinstance(X, dict)):  # that transformation discards the labels
        source = X
    parameters = model.get_params(deep=False)
    option_names = ("dist", "window", "steps", "missing")
    if not {"n_clusters", *option_names} <= parameters.keys():
        raise TypeError(f"clusters must be labels, a DTWKMeans or a DTWKMedoids; for {model!r:.80}, pass its labels_")
    options = {name: parameters[name] for name in option_names}
    config = DistanceConfig.from_options(**options)
    _, (collection,) = config.read_collections({"X": X})
    collection = collection.convert_unit(getattr(model, "time_unit_", None))
    cluster_indices = model.predict(collection)
    centers = read_collection(model.cluster_centers_, "cluster_centers_", missing=config.missing_policy)
    return Clustering(source, collection, np.arange(len(centers)), cluster_indices, centers, options)


def sample_members(clustering: Clustering, min_size: int) -> list[IndexArray]:
    """Select the indices of a random sample of each cluster, of at least `min_size` if the cluster is that large."""
    collection = clustering.collection
    config = DistanceConfig.from_options(**clustering.options).compile_metric(collection)
    target_size = cost_model.compute_panel_sample_size(config.estimate_pair_ns(collection, collection))
    sample_size = max(int(np.clip(target_size, _MIN_SAMPLE_SIZE, _MAX_SAMPLE_SIZE)), min_size)
    return [
        np.random.default_rng(0).permutation(np.flatnonzero(clustering.cluster_indices == index))[:sample_size]
        for index in range(len(clustering.labels))
    ]


def compute_warped_curves(
    clustering: Clustering, cluster_index: int, sample: IndexArray, channel: int
) -> ClusterCurves:
    """Warp the members at the indices `sample` onto the center of their cluster."""
    members = clustering.collection.take(sample)
    options = clustering.options
    config = DistanceConfig.from_options(**options).compile_metric(clustering.collection)
    if not config.steps.has_path:
        options = options | {"steps": None}
    if clustering.centers is None:
        center = members[find_medoid(config, members, np.ones(len(members)), None, False)]
    else:
        center = clustering.centers[cluster_index]
    indices = np.arange(len(center), dtype=float)
    summary = Curve(indices, extract_channel(center, channel, "X"))
    warped_members = (align(center, member, **options).warp(member) for member in members)
    return ClusterCurves(summary, "center", [Curve(indices, extract_channel(m, channel, "X")) for m in warped_members])


def compute_unwarped_curves(
    clustering: Clustering,
    cluster_index: int,
    sample: IndexArray,
    channel: int,
    time_axes: dict[int, TimeAxis],
    draws_center: bool,
) -> ClusterCurves:
    """Collect the members at the indices `sample`, with their aligned mean or, if `draws_center`, their center."""
    members = clustering.collection.take(sample)
    curves = []
    for index, member in zip(sample.tolist(), members, strict=True):
        times = time_axes[index].values[: len(member)] if time_axes else np.arange(len(member), dtype=float)
        curves.append(Curve(times, extract_channel(member, channel, "X")))
    if clustering.centers is not None and (draws_center or not curves):
        label = "center"
        values = extract_channel(clustering.centers[cluster_index], channel, "X")
    else:
        label = "aligned mean"
        options = {name: value for name, value in clustering.options.items() if value is not None}
        values = extract_channel(align_collection(members, **options, progress=False).mean, channel, "X")
    # An empty cluster has no times of its own.
    member_times = [curve.times for curve in curves] or [axis.values for axis in time_axes.values()]
    return ClusterCurves(Curve(_average_times(member_times, len(values)), values), label, curves)


def read_comparable_time_axes(clustering: Clustering, indices: IndexArray) -> dict[int, TimeAxis]:
    """Map each of `indices` to that series' times. The result is empty unless they can share one axis."""
    axes = [axis for axis in read_time_axes(clustering.source, indices) if axis is not None]
    if len(axes) < max(len(indices), 1) or len({axis.is_date for axis in axes}) > 1:
        return {}
    starts, stops = np.array([axis.values[[0, -1]] for axis in axes]).T
    if np.median(stops - starts) < _MIN_TIME_COVERAGE * (stops.max() - starts.min()):
        return {}
    return dict(zip(indices.tolist(), axes, strict=True))


def _average_times(member_times: list[FloatArray], length: int) -> FloatArray:
    """Resample each member's times to `length`, and average them. With no members, return the indices."""
    if not member_times:
        return np.arange(length, dtype=float)
    resampled = [np.interp(np.linspace(0, len(t) - 1, length), np.arange(len(t)), t) for t in member_times]
    return np.mean(resampled, axis=0)
