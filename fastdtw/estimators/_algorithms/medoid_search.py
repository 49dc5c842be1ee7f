"""Multi-start k-medoids search: FasterPAM on the full distance matrix, or on importance samples."""

from functools import reduce
from math import inf
from typing import NamedTuple

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.pairwise.matrix import compute_matrix
from fastdtw._inputs.collection import Collection
from fastdtw._models.sampling import draw_priority_sample, select_kmeans_plusplus_seeds
from fastdtw._runtime.memory import allocate_matrix
from fastdtw._runtime.progress import ProgressBar
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.estimators._algorithms.pam import RELATIVE_TOLERANCE, run_faster_pam


class MedoidSolution(NamedTuple):
    """A set of medoids, with their distances to all series."""

    medoids: IndexArray
    distances: FloatArray  # Shape (len(medoids), series_count).
    iteration_count: int


class MedoidSearch(NamedTuple):
    """A k-medoids problem, with the settings of its solver."""

    config: DistanceConfig
    series: Collection
    weights: FloatArray
    penalties: FloatArray  # The factor of the distances from each series as a medoid.
    cluster_count: int
    max_iter: int
    n_jobs: int | None
    rng: np.random.Generator

    def search_full_matrix(
        self, initial_medoids: IndexArray | None, run_count: int, progress: bool | None = False
    ) -> MedoidSolution:
        """Return the best of `run_count` runs on all pairwise distances, from `initial_medoids` or from k-means++."""
        series_count = len(self.series)
        matrix = allocate_matrix((series_count, series_count), "pass a smaller sample_size")
        with ProgressBar(progress, matrix.size, "pair") as bar:
            compute_matrix(self.config, self.series, None, self.n_jobs, bar, matrix)
        matrix *= self.penalties[:, None]
        no_path_penalty = _replace_infinite_distances(matrix, self.weights)
        offset = min(matrix.min(), 0)  # k-means++ requires nonnegative costs.

        def run_pam() -> MedoidSolution:
            medoids = initial_medoids
            if medoids is None:
                medoids = select_kmeans_plusplus_seeds(
                    lambda rows: matrix[rows] - offset, series_count, self.cluster_count, self.rng, self.weights
                )
            medoids, iteration_count = run_faster_pam(matrix, self.weights, medoids, self.max_iter)
            distances = matrix[medoids]
            return MedoidSolution(medoids, np.where(distances < no_path_penalty, distances, inf), iteration_count)

        return reduce(self._select_better, (run_pam() for _ in range(run_count)))

    def search_samples(
        self, initial_medoids: IndexArray | None, run_count: int, sample_size: int, progress: bool | None
    ) -> MedoidSolution:
        """Return the best of `run_count` runs, each on a new sample and evaluated on all series."""
        best = self._select_seeds() if initial_medoids is None else self._evaluate_medoids(initial_medoids, 0)
        with ProgressBar(progress, run_count, "sample") as bar:
            for _ in range(run_count):
                solution = self._search_sample(sample_size, best, warm_start=initial_medoids is not None)
                best = self._select_better(best, solution)
                bar.advance(1)
        return best

    def _select_seeds(self) -> MedoidSolution:
        """Select medoids among all series by k-means++, which provides the costs for the first sample."""
        distances = np.empty((self.cluster_count, len(self.series)))
        medoids = select_kmeans_plusplus_seeds(
            self._compute_medoid_distances, len(self.series), self.cluster_count, self.rng, self.weights, distances
        )
        return MedoidSolution(medoids, distances, 0)

    def _search_sample(self, sample_size: int, best: MedoidSolution, warm_start: bool) -> MedoidSolution:
        """Search one importance sample, to which the `best` medoids are added as candidates of weight zero."""
        sensitivities = _estimate_sensitivities(best.distances, self.weights)
        drawn_indices, adjusted_importances = draw_priority_sample(self.weights * sensitivities, sample_size, self.rng)
        sample_indices = np.union1d(drawn_indices, best.medoids)
        sample_weights = np.zeros(len(sample_indices))
        sample_weights[sample_indices.searchsorted(drawn_indices)] = adjusted_importances / sensitivities[drawn_indices]
        initial_medoids = sample_indices.searchsorted(best.medoids) if warm_start else None
        sample_search = self._replace(
            series=self.series.take(sample_indices), weights=sample_weights, penalties=self.penalties[sample_indices]
        )
        solution = sample_search.search_full_matrix(initial_medoids, run_count=1)
        return self._evaluate_medoids(sample_indices[solution.medoids], solution.iteration_count)

    def _compute_medoid_distances(self, medoids: IndexArray) -> FloatArray:
        distances = compute_matrix(self.config, self.series.take(medoids), self.series, self.n_jobs)
        return distances * self.penalties[medoids, None]

    def _evaluate_medoids(self, medoids: IndexArray, iteration_count: int) -> MedoidSolution:
        return MedoidSolution(medoids, self._compute_medoid_distances(medoids), iteration_count)

    def _select_better(self, best: MedoidSolution, candidate: MedoidSolution) -> MedoidSolution:
        """Return `best`, unless `candidate` improves on it by more than rounding error."""
        unreachable_count, inertia = self._compute_objective(best)
        threshold = unreachable_count, inertia - RELATIVE_TOLERANCE * abs(inertia)
        return candidate if self._compute_objective(candidate) < threshold else best

    def _compute_objective(self, solution: MedoidSolution) -> tuple[int, float]:
        """Return the number of series with no path from any medoid, and the inertia of the others."""
        min_distances = solution.distances.min(axis=0)
        is_reachable = min_distances < inf
        inertia = (min_distances[is_reachable] * self.weights[is_reachable]).sum()
        return int((~is_reachable).sum()), float(inertia)


def compute_canonical_order(series: Collection, weights: FloatArray) -> IndexArray:
    """Return the indices of the series with nonzero weight, sorted by length and by four of their values.

    Random draws then select the same series for any order of X, and whether a series is repeated or weighted.
    """
    sort_keys = (series.frames[series.offsets + (series.lengths - 1) * third // 3, 0] for third in range(4))
    order = np.lexsort((*sort_keys, -series.lengths))
    return order[weights[order] > 0]


def _estimate_sensitivities(distances: FloatArray, weights: FloatArray) -> FloatArray:
    """Estimate each series' influence on the inertia per unit weight (Bachem, Lucic and Krause, 2017).

    `distances`, of shape (medoid_count, len(weights)), is from an approximate solution. A uniform sample would miss
    both the series that are far from every medoid and the members of small clusters, so each has its own term. The
    series with no path from any medoid count as one more cluster.
    """
    costs = distances.min(axis=0)
    is_reachable = costs < inf
    labels = np.where(is_reachable, distances.argmin(axis=0), len(distances))
    costs = np.where(is_reachable, costs - min(costs.min(), 0), 0)
    cluster_weights = np.bincount(labels, weights)
    cost_terms = costs / ((costs * weights).sum() or 1)
    cluster_terms = 1 / (np.count_nonzero(cluster_weights) * cluster_weights[labels])
    return cost_terms + cluster_terms + 1 / weights.sum()


def _replace_infinite_distances(matrix: FloatArray, weights: FloatArray) -> float:
    """Replace inf in place by a penalty that exceeds any weighted sum of finite entries, and return the penalty."""
    if matrix.max() < inf:
        return inf
    max_magnitude = max(-matrix.min(), matrix.max(where=matrix < inf, initial=0)) or 1
    penalty = 3 * max_magnitude * weights.sum() / weights[weights > 0].min()
    np.minimum(matrix, penalty, out=matrix)
    return penalty
