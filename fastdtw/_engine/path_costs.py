"""The point costs along a warping path."""

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.pairwise.blocks import compute_channel_distances, compute_distances
from fastdtw._inputs.collection import Collection, create_collection
from fastdtw._inputs.missing import MissingPolicy, check_no_gaps
from fastdtw._kernels.pairs import MetricType
from fastdtw._typing import FloatArray, IndexArray


def compute_path_costs(
    config: DistanceConfig, x: FloatArray, y: FloatArray, path: IndexArray, per_channel: bool
) -> FloatArray:
    """Compute the cost of each cell, as the distance between two series of one frame. A missing value costs 0."""
    xs = _split_frames(config, x, "x")
    ys = _split_frames(config, y, "y")
    config = config.compile_metric(xs, ys)
    rows, columns = np.ascontiguousarray(path.T)
    if not per_channel:
        costs = compute_distances(config, xs, ys, rows, columns, None)
    elif config.metric.is_custom or config.metric.metric_type in (MetricType.COSINE, MetricType.HAVERSINE):
        raise ValueError(
            "per_channel=True needs a cost that is defined for one channel, "
            "but 'cosine', 'haversine' and a custom dist compare whole frames"
        )
    else:
        channel_costs = compute_channel_distances(config, xs, ys, rows, columns, None)
        costs = np.ascontiguousarray(channel_costs.T).reshape(len(path), *x.shape[1:])
    return np.where(np.isnan(costs), 0.0, costs)


def _split_frames(config: DistanceConfig, series: FloatArray, name: str) -> Collection:
    """Validate a series from `read_series_pair`, and wrap each of its frames as a series."""
    if config.missing is None and not config.metric.is_custom:
        check_no_gaps(series, name)
    frames = np.ma.filled(series, np.nan).reshape(len(series), -1)
    config.metric.check_frames(frames, name)
    lengths = np.ones(len(frames), np.intp)
    return create_collection(frames, lengths, name, frame_shape=series.shape[1:], missing=MissingPolicy.IGNORE)
