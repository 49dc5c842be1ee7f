"""Lloyd's algorithm for series: alternate between nearest-center assignment and barycenter averaging."""

from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from fastdtw._engine.averaging import CenterOptimizer, Members, make_centers, make_seeding_config, resample_center
from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.pairwise.blocks import compute_distances
from fastdtw._engine.pairwise.matrix import compute_matrix
from fastdtw._engine.pairwise.tiles import split_batches
from fastdtw._inputs.collection import Collection
from fastdtw._models.sampling import select_kmeans_plusplus_seeds
from fastdtw._runtime import cost_model
from fastdtw._runtime.progress import ProgressBar
from fastdtw._runtime.scheduling import Callback, run_blocks, select_worker_count
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.estimators._algorithms.assignment import find_nearest_centers

_MAX_SERIES_PER_BLOCK = 4096
_MINIBATCH_COUNT = 200
_MINIBATCH_SIZE_PER_CLUSTER = 64
# Resampling discards part of a center's optimization, so it is repeated only outside the interquartile range.
_LENGTH_QUANTILE_TOLERANCE = 0.25
_MIN_CLUSTER_SIZE_FOR_WARM_UP = 500  # Below this mean size, the mini-batches would dominate the run time.


class Clustering(NamedTuple):
    """The state of Lloyd's algorithm after an assignment step."""

    centers: Collection
    lower_bounds: FloatArray  # Shape (len(centers), series_count); exact for each series' nearest center.
    labels: IndexArray
    inertia: float


@dataclass
class LloydSolver:
    """A k-means problem, with the settings of its solver. All `weights` are positive."""

    optimizer: CenterOptimizer
    series: Collection
    weights: FloatArray
    max_iter: int
    resizes_centers: bool  # Whether the length of each center follows the lengths of its members.

    def initialize_from_centers(self, centers: Collection) -> Clustering:
        """Assign the series to `centers`."""
        return self._assign_series(centers, self._compute_center_distances(centers))

    def initialize_randomly(self, cluster_count: int, rng: np.random.RandomState, bar: ProgressBar) -> Clustering:
        """Assign the series to centers that are selected by k-means++."""
        config = make_seeding_config(self.optimizer.config)
        config.check_collections(self.series, self.series)

        def compute_seed_costs(indices: IndexArray) -> FloatArray:
            return compute_matrix(config, self._make_seeds(indices), self.series, self.optimizer.n_jobs)

        distances = np.empty((cluster_count, len(self.series)))
        seed_indices = select_kmeans_plusplus_seeds(
            compute_seed_costs, len(self.series), cluster_count, rng, self.weights, distances
        )
        centers = self._make_seeds(seed_indices)
        if config is not self.optimizer.config:
            distances = self._compute_center_distances(centers)
        # Under a slope constraint or missing="ignore", a series may have no path from seeds of their own lengths.
        (median_length,) = _compute_weighted_quantiles(self.series.lengths, self.weights, [0.5])
        for length in median_length, int(self.series.lengths.max()):
            if distances.min(axis=0).max() == inf:
                centers = self._make_seeds(seed_indices, length)
                distances = self._compute_center_distances(centers)
        seeded = self._resize_centers(self._assign_series(centers, distances), tolerance=0)
        if self.count_minibatches(cluster_count) == 0:
            return seeded
        refined = self.initialize_from_centers(self._run_minibatches(seeded.centers, rng, bar))
        return min(seeded, refined, key=lambda clustering: clustering.inertia)

    def count_minibatches(self, cluster_count: int) -> int:
        """Return the number of mini-batches that refine a random initialization."""
        is_large = len(self.series) >= _MIN_CLUSTER_SIZE_FOR_WARM_UP * cluster_count
        return _MINIBATCH_COUNT if is_large and self.optimizer.is_mean_update_monotonic else 0

    def run_iterations(self, clustering: Clustering, bar: ProgressBar) -> tuple[Clustering, int]:
        """Iterate until convergence or `max_iter`, and return the final clustering and the iteration count."""
        is_active = np.ones(len(clustering.centers), bool)
        visited_lengths = {clustering.centers.lengths.tobytes()}
        for iteration in range(1, self.max_iter + 1):
            previous_inertia = clustering.inertia
            clustering, is_active = self._run_iteration(clustering, is_active)
            if iteration < self.max_iter:
                resized = self._resize_centers(clustering, _LENGTH_QUANTILE_TOLERANCE)
                # Resizing may raise the inertia, so returning to earlier lengths could cycle.
                if resized is not clustering and resized.centers.lengths.tobytes() not in visited_lengths:
                    visited_lengths.add(resized.centers.lengths.tobytes())
                    clustering = resized
                    is_active[:] = True
                    bar.advance(1)
                    continue
            has_converged = previous_inertia - clustering.inertia <= self.optimizer.tol * abs(previous_inertia)
            if has_converged or not is_active[clustering.labels].any():
                bar.advance(self.max_iter - iteration + 1)
                break
            bar.advance(1)
        return clustering, iteration

    def make_center(self, series: FloatArray, length: int | None) -> FloatArray:
        """Convert a series to a complete center of `length` frames. None keeps its length.

        A channel that the series never observes gets its median, since 0 could repel every series that observes it.
        """
        frames = series.reshape(len(series), -1)
        is_unobserved = np.isnan(frames).all(axis=0)
        if is_unobserved.any():
            frames = np.where(is_unobserved, self._channel_medians, frames)
        return resample_center(self.optimizer.config, frames, length)

    def _make_seeds(self, indices: IndexArray, length: int | None = None) -> Collection:
        seeds = [self.make_center(self.series[index], length) for index in indices]
        return stack_centers(seeds, self.series.frame_shape)

    @cached_property
    def _channel_medians(self) -> FloatArray:
        """The median of each channel over all series, or 0 if it is never observed."""
        frames = self.series.pack_frames().frames
        return np.nanmedian(np.where(np.isnan(frames).all(axis=0), 0, frames), axis=0)

    def _resize_centers(self, clustering: Clustering, tolerance: float) -> Clustering:
        """Resample centers to the weighted median length of their members, and reassign the series.

        A center is kept if its length is between the quantiles ``0.5 - tolerance`` and ``0.5 + tolerance``, or if the
        median length has no path to some member. In that case, a center that is longer than all members gets their
        maximum length. If all are kept, the result is `clustering` itself.
        """
        if not self.resizes_centers or self.series.common_length:
            return clustering
        config = self.optimizer.config
        centers = list(clustering.centers)
        is_resized = False
        for label in np.unique(clustering.labels):
            is_member = clustering.labels == label
            min_length, median_length, max_length = _compute_weighted_quantiles(
                self.series.lengths[is_member], self.weights[is_member], [0.5 - tolerance, 0.5, 0.5 + tolerance]
            )
            if min_length <= len(centers[label]) <= max_length:
                continue
            members = self.series.take(np.flatnonzero(is_member))
            for length in median_length, min(len(centers[label]), int(members.lengths.max())):
                if length == len(centers[label]):
                    break
                center = stack_centers([resample_center(config, centers[label], length)], self.series.frame_shape)
                if compute_matrix(config, center, members, self.optimizer.n_jobs).max() < inf:
                    centers[label] = center[0]
                    is_resized = True
                    break
        if not is_resized:
            return clustering
        return self.initialize_from_centers(stack_centers(centers, self.series.frame_shape))

    def _run_minibatches(self, centers: Collection, rng: np.random.RandomState, bar: ProgressBar) -> Collection:
        """Refine `centers` by stochastic descent with a decreasing step size (Schultz and Jain, 2018).

        On large collections, full iterations converge slowly and stop in shallow minima, which noisy steps escape.
        """
        batch_size = _MINIBATCH_SIZE_PER_CLUSTER * len(centers)
        cdf = self.weights.cumsum()
        cdf /= cdf[-1]
        for step_size in np.linspace(2, 0.1, _MINIBATCH_COUNT):
            batch = self.series.take(cdf.searchsorted(rng.random(batch_size), side="right"))
            labels = compute_matrix(self.optimizer.config, centers, batch, self.optimizer.n_jobs).argmin(axis=0)
            members = Members(batch, labels, np.ones(batch_size)).sort_for_lanes()
            _, updates, _ = self.optimizer.compute_mean_updates(centers, members)
            centers = make_centers(centers.frames + step_size * updates, centers.lengths)
            bar.advance(1)
        return centers

    def _run_iteration(self, previous: Clustering, is_active: np.ndarray) -> tuple[Clustering, np.ndarray]:
        """Update the active centers and reassign the series; return the clustering and the next `is_active` mask.

        A center that has converged is inactive until its membership changes.
        """
        members = Members(self.series, previous.labels, self.weights).take(np.flatnonzero(is_active[previous.labels]))
        centers, is_converged = self.optimizer.optimize_centers(
            previous.centers, members, ProgressBar(False, 0, "step")
        )
        clustering = self._assign_series(centers, self._update_bounds(centers, previous, is_active))
        is_reassigned = clustering.labels != previous.labels
        is_active = ~is_converged
        is_active[previous.labels[is_reassigned]] = True
        is_active[clustering.labels[is_reassigned]] = True
        return clustering, is_active

    def _update_bounds(self, centers: Collection, previous: Clustering, has_moved: np.ndarray) -> FloatArray:
        """Compute `Clustering.lower_bounds` for `centers`, reusing the rows of those that have not moved."""
        config = self.optimizer.config
        series_count = len(self.series)
        bounds = np.where(has_moved[:, None], -inf, previous.lower_bounds)
        series_ns = len(centers) * config.estimate_pair_ns(centers, self.series)
        worker_count = select_worker_count(self.optimizer.n_jobs, series_count * series_ns, config.metric.is_custom)
        block_size = cost_model.compute_tile_size(series_count, series_ns, worker_count, _MAX_SERIES_PER_BLOCK)
        # Sorting by cluster lets all SIMD lanes abandon a distant center at about the same row.
        order = np.lexsort((-self.series.lengths, previous.labels))
        block_indices = [order[batch] for batch in split_batches(series_count, block_size)]
        blocks = (
            (config, centers, self.series.take(indices), previous.labels[indices], bounds[:, indices])
            for indices in block_indices
        )
        with closing(run_blocks(_tighten_bounds, blocks, worker_count)) as results:
            for indices, block_bounds in zip(block_indices, results, strict=True):
                bounds[:, indices] = block_bounds
        return bounds

    def _assign_series(self, centers: Collection, distances: FloatArray) -> Clustering:
        """Assign each series to its nearest center, after relocating the centers of empty clusters."""
        for _ in range(len(centers)):  # A relocation may empty another cluster.
            cluster_sizes = np.bincount(distances.argmin(axis=0), minlength=len(centers))
            if cluster_sizes.all():
                break
            empty_label = cluster_sizes.argmin()
            replacement = self._find_replacement_center(distances, int(centers.lengths[empty_label]))
            if replacement is None:
                break
            center_list = list(centers)
            center_list[empty_label], distances[empty_label] = replacement
            centers = stack_centers(center_list, self.series.frame_shape)
        labels, min_distances = find_nearest_centers(self.optimizer.config, self.series, distances)
        return Clustering(centers, distances, labels, float((min_distances * self.weights).sum()))

    def _find_replacement_center(self, distances: FloatArray, length: int) -> tuple[FloatArray, FloatArray] | None:
        """Return a center that is nearer to the farthest series than all others are, and its row of `distances`.

        The candidates are that series resampled to `length`, unless centers are resized, and then that series itself.
        Return None if all fail.
        """
        min_distances = distances.min(axis=0)
        farthest_index = int(min_distances.argmax())
        for center_length in [None] if self.resizes_centers else [length, None]:
            center = self.make_center(self.series[farthest_index], center_length)
            row = self._compute_center_distances(stack_centers([center], self.series.frame_shape))[0]
            if row[farthest_index] < min_distances[farthest_index]:
                return center, row
        return None

    def _compute_center_distances(self, centers: Collection) -> FloatArray:
        return compute_matrix(self.optimizer.config, centers, self.series, self.optimizer.n_jobs)


def _tighten_bounds(
    config: DistanceConfig,
    centers: Collection,
    series: Collection,
    labels: IndexArray,
    bounds: FloatArray,
    callback: Callback,
) -> FloatArray:
    """Return lower bounds that are exact for each series' nearest center.

    `bounds` has shape (len(centers), len(series)), and is -inf where a center has moved. A series' distance from its
    previous center, given by `labels`, is the early-abandoning cutoff for the other centers.
    """
    bounds = bounds.copy()  # A worker process may receive a read-only array.
    series_indices = np.arange(len(series), dtype=np.intp)
    stale = np.flatnonzero(bounds[labels, series_indices] == -inf)
    bounds[labels[stale], stale] = compute_distances(config, centers, series, labels[stale], stale, callback)
    cutoffs = bounds[labels, series_indices]
    is_candidate = bounds <= cutoffs
    is_candidate[labels, series_indices] = False
    rows, columns = np.divmod(np.flatnonzero(is_candidate), len(series))
    distances = compute_distances(config, centers, series, rows, columns, callback, cutoffs[columns])
    bounds[rows, columns] = np.where(distances < inf, distances, np.nextafter(cutoffs, inf)[columns])
    return bounds


def _compute_weighted_quantiles(values: IndexArray, weights: FloatArray, quantiles: list[float]) -> list[int]:
    """Compute quantiles, all below 1, without interpolation. A tie selects the larger value."""
    order = np.argsort(values, kind="stable")
    cumulative_weights = weights[order].cumsum()
    ranks = cumulative_weights.searchsorted(cumulative_weights[-1] * np.array(quantiles), side="right")
    return values[order[ranks]].tolist()


def stack_centers(centers: list[FloatArray], frame_shape: tuple[int, ...]) -> Collection:
    """Concatenate complete series into a collection of centers."""
    lengths = np.array([len(center) for center in centers], np.intp)
    return make_centers(np.concatenate([center.reshape(len(center), -1) for center in centers]), lengths, frame_shape)
