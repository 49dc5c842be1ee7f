"""Reduce the tiles of a distance matrix to silhouette coefficients, in linear memory."""

from contextlib import closing
from math import inf

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.errors import make_no_path_error
from fastdtw._engine.pairwise.matrix import iterate_tiles
from fastdtw._inputs.collection import Collection
from fastdtw._runtime.progress import ProgressBar
from fastdtw._typing import FloatArray, IndexArray


def compute_silhouettes(
    config: DistanceConfig, series: Collection, labels: IndexArray, n_jobs: int | None, bar: ProgressBar
) -> FloatArray:
    """Compute the coefficient of each series. `labels` holds cluster indices, and no cluster is empty."""
    order = np.lexsort((-series.lengths, labels))
    series = series.take(order)
    means = _ClusterMeans(labels[order])
    with closing(iterate_tiles(config, series, series, config.is_symmetric, n_jobs, bar, fixed_tiles=True)) as tiles:
        for rows, columns, tile in tiles:
            diagonal = np.arange(max(rows.start, columns.start), min(rows.stop, columns.stop, len(series)))
            tile[diagonal - rows.start, diagonal - columns.start] = 0  # Some measures have nonzero self-distances.
            if not 0 <= tile.min() <= tile.max() < inf:
                raise _make_invalid_distance_error(config, tile, series.take(rows), series.take(columns))
            means.add_tile(rows, columns, tile)
    scores = np.empty(len(series))
    scores[order] = means.compute_scores()
    return scores


class _ClusterMeans:
    """Each series' mean distance to its own cluster and to the nearest other cluster.

    The series are sorted by cluster and each row gets its columns from left to right, so a row has at most one partial
    sum at a time.
    """

    def __init__(self, labels: IndexArray):
        self._labels = labels
        self._cluster_sizes = np.bincount(labels)
        self._cluster_stops = self._cluster_sizes.cumsum()
        self._intra_means = np.zeros(len(labels))
        self._nearest_means = np.full(len(labels), inf)
        self._partial_sums = np.zeros(len(labels))

    def add_tile(self, rows: slice, columns: slice, tile: FloatArray) -> None:
        """Update the means of these rows with the distances to these columns."""
        column_labels = self._labels[columns]
        clusters, starts = np.unique(column_labels, return_index=True)
        # Dividing before summing avoids overflow.
        sums = np.add.reduceat(tile / self._cluster_sizes[column_labels], starts, axis=1)
        sums[:, 0] += self._partial_sums[rows]
        is_complete = self._cluster_stops[clusters] <= columns.stop
        self._partial_sums[rows] = 0 if is_complete[-1] else sums[:, -1]
        is_intra = self._labels[rows, None] == clusters
        self._intra_means[rows] += sums.sum(axis=1, where=is_complete & is_intra)
        nearest_means = sums.min(axis=1, where=is_complete & ~is_intra, initial=inf)
        self._nearest_means[rows] = np.minimum(self._nearest_means[rows], nearest_means)

    def compute_scores(self) -> FloatArray:
        """Compute the silhouette coefficients, after all tiles have been added."""
        sizes = self._cluster_sizes[self._labels]
        intra_means = self._intra_means * (sizes / np.maximum(sizes - 1, 1))  # Exclude the series itself.
        divisors = np.maximum(intra_means, self._nearest_means)
        is_defined = (sizes > 1) & (divisors > 0)
        return np.divide(self._nearest_means - intra_means, divisors, out=np.zeros(len(sizes)), where=is_defined)


def _make_invalid_distance_error(
    config: DistanceConfig, tile: FloatArray, xs: Collection, ys: Collection
) -> ValueError:
    """Create the error for the first negative, infinite or NaN distance in a tile."""
    row, column = np.argwhere(~((tile >= 0) & (tile < inf)))[0]
    endpoints = f"from {xs.format_label(row)} to {ys.format_label(column)}"
    if tile[row, column] == inf:
        return make_no_path_error(config.window, config.steps, endpoints, config.metric.is_custom)
    if tile[row, column] < 0:
        hint = "for soft-DTW, use SoftDivergence with dist='sqeuclidean'"
    else:
        hint = "the two series observe no common channel"
    return ValueError(f"a silhouette needs distances >= 0, but the distance {endpoints} is {tile[row, column]}; {hint}")
