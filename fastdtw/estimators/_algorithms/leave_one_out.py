"""Leave-one-out nearest neighbors for a sequence of distance configurations (Tan et al., 2018).

A distance is nondecreasing as the band narrows or the penalty increases, so its previous value is a lower bound on
the next. It is unchanged while its path fits in the band. A query is therefore searched again only when a neighbor's
path leaves the band, and only against the series whose lower bounds do not exceed its neighbors' new distances.
"""

from contextlib import closing
from math import inf
from typing import NamedTuple

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.pairwise.blocks import compute_distances, visit_blocks
from fastdtw._engine.pairwise.matrix import compute_matrix
from fastdtw._engine.pairwise.tiles import argsort_by_shape, split_batches
from fastdtw._engine.search.neighbor_selection import select_nearest
from fastdtw._inputs.collection import Collection
from fastdtw._kernels import warp
from fastdtw._kernels.pairs import PairBlock
from fastdtw._runtime.progress import ProgressBar
from fastdtw._runtime.scheduling import Callback, run_blocks, select_worker_count
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.estimators._algorithms.penalized_neighbors import compute_neighbor_penalties

_MAX_STORED_DISTANCE_COUNT = 1 << 24
_MAX_PAIRS_PER_BATCH = 1 << 16
_QUERIES_PER_BLOCK = 512  # Large enough that a block's stale queries fill the SIMD lanes.


class ParameterGrid(NamedTuple):
    """The configurations to evaluate, from the least to the most constrained."""

    configs: list[DistanceConfig]
    is_monotonic: bool  # Whether distances are nondecreasing along `configs`. If not, all are recomputed.
    band_fractions: FloatArray | None = None  # Set if the configurations differ only in their bands.


def find_leave_one_out_neighbors(
    grid: ParameterGrid, series: Collection, k: int, n_jobs: int | None, progress: bool | None
) -> tuple[FloatArray, IndexArray]:
    """Find the `k` nearest other series of each series, under each configuration.

    The distances and indices have shape (len(grid.configs), len(series), k), and are inf and -1 where there is no path.
    """
    series_count = len(series)
    first_config = grid.configs[0]
    distances = np.empty((len(grid.configs), series_count, k))
    indices = np.empty(distances.shape, np.intp)
    penalties = compute_neighbor_penalties(first_config, series)
    series_indices = np.arange(series_count, dtype=np.intp)
    with ProgressBar(progress, 2 * series_count**2, "pair") as bar:
        for chunk in split_batches(series_count, max(1, _MAX_STORED_DISTANCE_COUNT // series_count)):
            queries = series_indices[chunk]
            references = None if len(queries) == series_count else series  # None exploits symmetry.
            bounds = compute_matrix(first_config, series.take(chunk), references, n_jobs, bar)
            bounds *= penalties
            estimated_ns = bounds.size * first_config.estimate_pair_ns(series, series)
            worker_count = select_worker_count(n_jobs, estimated_ns, first_config.metric.is_custom)
            batches = split_batches(len(queries), min(_QUERIES_PER_BLOCK, -(-len(queries) // worker_count)))
            blocks = ((grid, series, penalties, queries[batch], bounds[batch], k) for batch in batches)
            with closing(run_blocks(_track_neighbors, blocks, worker_count)) as results:
                for batch, result in zip(batches, results, strict=True):
                    distances[:, queries[batch]], indices[:, queries[batch]] = result
                    bar.advance(len(queries[batch]) * series_count)
    indices[distances == inf] = -1
    return distances, indices


def _track_neighbors(
    grid: ParameterGrid,
    series: Collection,
    penalties: FloatArray,
    queries: IndexArray,
    bounds: FloatArray,
    k: int,
    callback: Callback,
) -> tuple[FloatArray, IndexArray]:
    """Return the distances and indices of the neighbors of `queries`, of shape (len(grid.configs), len(queries), k).

    `bounds`, of shape (len(queries), len(series)), holds the distances under the first configuration.
    """
    bounds = bounds.copy()  # A worker process may receive a read-only array.
    bounds[np.arange(len(queries)), queries] = inf
    distances, neighbors = select_nearest(bounds, k)
    distance_history = [distances.copy()]
    neighbor_history = [neighbors.copy()]
    # For each query, the largest band fraction that may exclude the path to one of its neighbors.
    critical_fractions = np.full(len(queries), inf)
    for config_index, config in enumerate(grid.configs[1:], 1):
        fraction = 0 if grid.band_fractions is None else grid.band_fractions[config_index]
        stale = np.flatnonzero(critical_fractions >= fraction)
        if len(stale):
            updater = _BoundUpdater(config, series, penalties, queries[stale], bounds[stale], callback)
            if not grid.is_monotonic:
                updater.reset_bounds()
            if grid.band_fractions is None:
                updater.update_neighbor_distances(neighbors[stale])
            else:
                critical_fractions[stale] = updater.update_neighbor_paths(neighbors[stale])
            updater.update_candidate_distances(neighbors[stale])
            distances[stale], new_neighbors = select_nearest(updater.bounds, k)
            critical_fractions[stale[(new_neighbors != neighbors[stale]).any(axis=1)]] = inf
            neighbors[stale] = new_neighbors
            bounds[stale] = updater.bounds
        distance_history.append(distances.copy())
        neighbor_history.append(neighbors.copy())
    return np.stack(distance_history), np.stack(neighbor_history)


class _BoundUpdater(NamedTuple):
    """Replaces lower bounds by exact distances, in place, wherever that may change a query's neighbors."""

    config: DistanceConfig
    series: Collection
    penalties: FloatArray  # The factor of the distances to each series.
    queries: IndexArray
    bounds: FloatArray  # Shape (len(queries), len(series)). An inf is final; it marks each query's own column too.
    callback: Callback

    def reset_bounds(self) -> None:
        """Discard the finite bounds, so that their distances are recomputed."""
        self.bounds[self.bounds < inf] = -inf

    def update_neighbor_distances(self, neighbors: IndexArray) -> None:
        """Recompute the distances to `neighbors`, of shape (len(queries), k)."""
        self._update_distances(*self._get_reachable_pairs(neighbors))

    def update_neighbor_paths(self, neighbors: IndexArray) -> FloatArray:
        """Recompute the distances to `neighbors`; return each query's largest band fraction that may exclude a path."""
        rows, columns = self._sort_pairs(*self._get_reachable_pairs(neighbors))
        distances = np.empty(len(rows))
        radii = np.empty(len(rows))

        def compute_block_paths(pairs: PairBlock, selection: IndexArray | slice) -> None:
            warp.compute_paths(pairs, self.config.steps.compiled)
            distances[selection] = pairs.get_distances()
            radii[selection] = pairs.compute_path_radii()

        query_indices = self.queries[rows]
        visit_blocks(self.config, compute_block_paths, self.series, self.series, query_indices, columns, self.callback)
        x_lengths = self.series.lengths[query_indices]
        y_lengths = self.series.lengths[columns]
        divisors = self.config.steps.normalizer(x_lengths, y_lengths) if self.config.normalize else 1
        self.bounds[rows, columns] = distances / divisors * self.penalties[columns]
        critical_fractions = np.full(len(neighbors), -inf)
        # A band's radius is rounded up, so any fraction above (radius - 1) / length contains the path.
        np.maximum.at(critical_fractions, rows, (radii - 1 + 1e-6) / np.maximum(x_lengths, y_lengths))
        return critical_fractions

    def update_candidate_distances(self, neighbors: IndexArray) -> None:
        """Recompute the distances to the other series whose bounds do not exceed the farthest neighbor's distance."""
        max_distances = np.take_along_axis(self.bounds, neighbors, axis=1).max(axis=1, keepdims=True)
        is_candidate = (self.bounds <= max_distances) & (self.bounds < inf)
        np.put_along_axis(is_candidate, neighbors, False, axis=1)
        self._update_distances(*np.nonzero(is_candidate))

    def _update_distances(self, rows: IndexArray, columns: IndexArray) -> None:
        # No cutoff is used, since an exact distance remains a useful lower bound for more configurations.
        rows, columns = self._sort_pairs(rows, columns)
        for batch in split_batches(len(rows), _MAX_PAIRS_PER_BATCH):
            self.bounds[rows[batch], columns[batch]] = self.penalties[columns[batch]] * compute_distances(
                self.config, self.series, self.series, self.queries[rows[batch]], columns[batch], self.callback
            )

    def _get_reachable_pairs(self, neighbors: IndexArray) -> tuple[IndexArray, IndexArray]:
        """Return the rows and columns of the finite entries of `bounds` among `neighbors`."""
        rows, ranks = np.nonzero(np.take_along_axis(self.bounds, neighbors, axis=1) < inf)
        return rows, neighbors[rows, ranks]

    def _sort_pairs(self, rows: IndexArray, columns: IndexArray) -> tuple[IndexArray, IndexArray]:
        """Sort pairs by shape, so that pairs in the same SIMD block need little padding."""
        order = argsort_by_shape(self.series.lengths[self.queries[rows]], self.series.lengths[columns])
        return rows[order], columns[order]
