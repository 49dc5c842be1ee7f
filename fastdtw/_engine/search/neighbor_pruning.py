"""Skip the distances in a tile that cannot be among a query's k nearest.

Each query visits its candidates in ascending order of a score. If the score is Keogh's lower bound, it eliminates
candidates outright; otherwise it only sets the order, and early abandoning saves the work. No result changes.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.pairwise.blocks import compute_distances, make_block
from fastdtw._engine.pairwise.tiles import argsort_by_shape
from fastdtw._inputs.collection import Collection, create_collection
from fastdtw._inputs.metrics.parsing import Metric
from fastdtw._inputs.missing import interpolate_gaps
from fastdtw._kernels import warp
from fastdtw._kernels.pairs import LANES, MetricType
from fastdtw._runtime import cost_model
from fastdtw._runtime.scheduling import Callback
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.steps import SYMMETRIC1
from fastdtw.windows import Band, WindowLike, parse_window

_MAX_ENVELOPE_SIZE = 1 << 14  # values per series; the envelopes of all lanes then take 10 MB
_MIN_CANDIDATES_PER_NEIGHBOR = 4
_DOWNSAMPLED_LENGTH = 32
_ROUND_GROWTH_FACTOR = 6
_DIAGONAL_BAND = Band(0)


def should_try_pruning(config: DistanceConfig, queries: Collection, candidates: Collection, k: int) -> bool:
    """Return whether the distance supports pruning, and the job is slow enough to justify an attempt."""
    pair_ns = config.estimate_pair_ns(queries, candidates)
    pair_count = len(queries) * len(candidates)
    has_equal_lengths = bool(queries.common_length and candidates.common_length)
    return (
        cost_model.should_try_pruning(pair_ns, pair_count, has_equal_lengths, config.window is not None)
        and not parse_window(config.window).is_multiresolution  # A cutoff saves no work on the coarse levels.
        and config.supports_early_abandoning
        and _MIN_CANDIDATES_PER_NEIGHBOR * k <= len(candidates)
    )


class TilePruner(NamedTuple):
    """The pruned search of one tile. All matrices have shape (len(queries), len(candidates))."""

    config: DistanceConfig
    queries: Collection
    candidates: Collection
    k: int
    callback: Callback

    def compute_distances(self) -> FloatArray | None:
        """Compute the matrix with inf for pruned pairs, or return None if computing every pair is faster."""
        if _MIN_CANDIDATES_PER_NEIGHBOR * self.k > len(self.candidates):  # The last tile of a row may be narrow.
            return None
        if self._supports_lower_bounds():
            return self._prune_by_lower_bounds()
        if self.config.window is None or (self.queries.common_length and self.candidates.common_length):
            return self._prune_by_early_abandoning()
        return None  # Windowed pairs of unequal lengths fill the lanes only in order of length.

    def _prune_by_lower_bounds(self) -> FloatArray | None:
        """Search in order of Keogh's bound, if the initial distances eliminate enough candidates."""
        metric, window, steps, normalize, _ = self.config
        bounds = _compute_keogh_bounds(self.queries, self.candidates, metric, window, self.callback)
        if normalize:
            bounds /= steps.normalizer(self.queries.lengths[0], self.candidates.lengths[0])
        distances = self._compute_initial_distances(bounds)
        remaining_fraction = np.count_nonzero(bounds <= self._compute_cutoffs(distances)[:, None]) / bounds.size
        if not self._is_profitable(remaining_fraction**1.5):
            return None
        return self._search_in_rounds(distances, bounds, is_lower_bound=True)

    def _prune_by_early_abandoning(self) -> FloatArray | None:
        """Search in order of the lockstep distance, if it predicts that most pairs are abandoned early."""
        scores = self._compute_lockstep_distances()
        work_fraction = 1.0
        if self.config.channel_steps.compiled.adds_every_cost or self.config.steps.allows_nan:
            cutoffs = self._compute_cutoffs(scores)[:, None]
            closeness = np.divide(cutoffs, scores, out=np.ones(scores.shape), where=scores > cutoffs).mean()
            work_fraction = cost_model.estimate_abandoning_fraction(closeness, self.queries.lengths[0])
        padding_factor = self.candidates.lengths.max() / self.candidates.lengths.mean()  # Lanes wait for the longest.
        if not self._is_profitable(work_fraction * padding_factor):
            return None
        return self._search_in_rounds(self._compute_initial_distances(scores), scores, is_lower_bound=False)

    def _is_profitable(self, work_fraction: float) -> bool:
        """Return whether that fraction of the work, in score order, is faster than all of it in lane order."""
        pair_ns = self.config.estimate_pair_ns(self.queries, self.candidates)
        value_count = int(self.candidates.lengths[0]) * self.candidates.channel_count
        return cost_model.is_pruning_profitable(work_fraction, pair_ns, value_count)

    def _compute_initial_distances(self, scores: FloatArray) -> FloatArray:
        """Compute the distances of each query's lowest-scored candidates, with inf elsewhere.

        The scores of those candidates are set to -inf in place.
        """
        count = min(max(self.k, LANES // len(scores)), scores.shape[1])
        columns = scores.argmin(axis=1) if count == 1 else np.argpartition(scores, count - 1, axis=1)[:, :count].ravel()
        rows = np.arange(len(columns)) // count
        if not self.candidates.common_length:
            order = argsort_by_shape(self.queries.lengths[rows], self.candidates.lengths[columns])
            rows = rows[order]
            columns = columns[order]
        distances = np.full(scores.shape, inf)
        distances[rows, columns] = self._compute_pairs(rows, columns, None)
        scores[rows, columns] = -inf
        return distances

    def _search_in_rounds(self, distances: FloatArray, scores: FloatArray, *, is_lower_bound: bool) -> FloatArray:
        """Complete `distances` in rounds of growing size, each under the cutoffs from the earlier rounds."""
        order = np.argsort(scores, axis=1)
        start = int(np.count_nonzero(scores[0] == -inf))
        if is_lower_bound:
            scores.sort(axis=1)
        while start < scores.shape[1]:
            stop = min(start + max(LANES, start * _ROUND_GROWTH_FACTOR // LANES * LANES), scores.shape[1])
            cutoffs = self._compute_cutoffs(distances)
            if is_lower_bound:
                flat_indices = np.flatnonzero(scores[:, start:stop] <= cutoffs[:, None])
            else:
                flat_indices = np.arange(len(order) * (stop - start))
            if len(flat_indices) == 0:
                break
            rows, ranks = np.divmod(flat_indices, stop - start)
            columns = order[rows, ranks + start]
            distances[rows, columns] = self._compute_pairs(rows, columns, cutoffs[rows])
            start = stop
        return distances

    def _compute_cutoffs(self, distances: FloatArray) -> FloatArray:
        """Return the kth smallest entry of each row."""
        return distances.min(axis=1) if self.k == 1 else np.partition(distances, self.k - 1, axis=1)[:, self.k - 1]

    def _compute_pairs(self, rows: IndexArray, columns: IndexArray, cutoffs: FloatArray | None) -> FloatArray:
        distances = compute_distances(self.config, self.queries, self.candidates, rows, columns, self.callback, cutoffs)
        return distances if self.config.missing is None else np.fmin(distances, inf)

    def _supports_lower_bounds(self) -> bool:
        """Return whether Keogh's bound is valid and useful. Without a window it is too loose."""
        config = self.config
        return (
            config.window is not None
            and config.has_symmetric_window
            and config.supports_envelopes
            and _supports_envelopes(self.queries)
            and _supports_envelopes(self.candidates)
        )

    def _compute_lockstep_distances(self) -> FloatArray:
        """Compute the distances without warping, after downsampling if the series are long or unequal in length."""
        queries = self.queries
        candidates = self.candidates
        has_same_length = queries.common_length == candidates.common_length
        supports_envelopes = has_same_length and _supports_envelopes(queries) and _supports_envelopes(candidates)
        if self.config.steps.allows_nan or not supports_envelopes:
            queries = _downsample_collection(queries)
            candidates = _downsample_collection(candidates)
        is_squared = self.config.metric.metric_type == MetricType.SQEUCLIDEAN
        metric = Metric(
            MetricType.SQEUCLIDEAN if is_squared else MetricType.CITYBLOCK, weights=self.config.metric.weights
        )
        return _compute_keogh_bounds(queries, candidates, metric, _DIAGONAL_BAND, self.callback)


def _supports_envelopes(series: Collection) -> bool:
    """Return whether the series have one moderate length, and all are MagnitudeClass.ORDINARY, which is 0."""
    value_count = (series.common_length or inf) * series.channel_count
    return value_count <= _MAX_ENVELOPE_SIZE and not series.magnitudes.any()


def _downsample_collection(series: Collection) -> Collection:
    """Select evenly spaced frames of each series, without gaps, and clipped so that no sum of costs overflows."""
    indices = (series.lengths[:, None] - 1) * np.arange(_DOWNSAMPLED_LENGTH) // (_DOWNSAMPLED_LENGTH - 1)
    frames = series.frames[(series.offsets[:, None] + indices).ravel()].clip(-1e100, 1e100)
    lengths = np.full(len(series), _DOWNSAMPLED_LENGTH, np.intp)
    return create_collection(np.nan_to_num(interpolate_gaps(frames, lengths)), lengths, series.name)


def _compute_keogh_bounds(
    queries: Collection, candidates: Collection, metric: Metric, window: WindowLike, callback: Callback
) -> FloatArray:
    """Compute the cost from each candidate to each query's envelope. Each collection has one length."""
    first_index = np.zeros(1, np.intp)
    prototype = make_block(metric, candidates, queries, first_index, first_index)  # holds the shared window
    prototype.callback = callback
    parse_window(window).constrain_pairs(prototype, SYMMETRIC1)
    bounds = np.empty((len(queries), len(candidates)))
    warp.compute_keogh_bounds(prototype, candidates.frames, candidates.offsets, queries.frames, queries.offsets, bounds)
    return bounds
