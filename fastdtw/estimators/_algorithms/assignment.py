"""Assignment of series to their nearest cluster centers."""

from math import inf

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.errors import make_no_path_error
from fastdtw._inputs.collection import Collection
from fastdtw._typing import FloatArray, IndexArray


def find_nearest_centers(
    config: DistanceConfig, series: Collection, distances: FloatArray
) -> tuple[IndexArray, FloatArray]:
    """Return the index of each series' nearest center, and the distance from that center.

    `distances` has shape (center_count, len(series)). A series with no path from any center raises ValueError. One
    with no observed frame, whose distances are NaN, gets the index -1.
    """
    min_distances = distances.min(axis=0)
    is_unreachable = min_distances == inf
    if is_unreachable.any():
        endpoints = f"from a center to {series.format_label(int(is_unreachable.argmax()))}"
        raise make_no_path_error(config.window, config.steps, endpoints, config.metric.is_custom)
    return np.where(np.isnan(min_distances), -1, distances.argmin(axis=0)), min_distances
