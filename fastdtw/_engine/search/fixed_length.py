"""Find the best matches among the subsequences as long as the query, by the exact search of the UCR Suite.

A few likely matches give the first cutoff. Chunks are then searched in order, each under the cutoff from the matches so
far. Within a chunk, lower bounds eliminate most subsequences. The others are aligned with one in each SIMD lane; for a
small k, in ascending order of their bounds.
"""

from collections.abc import Iterator
from contextlib import closing
from math import inf

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.constraints import apply_constraints
from fastdtw._engine.errors import make_no_path_error
from fastdtw._engine.pairing import make_pair_from_arrays
from fastdtw._engine.pairwise.blocks import compute_distances
from fastdtw._engine.search.request import ARGUMENT_NAMES, Match, SearchRequest
from fastdtw._engine.search.seeding import find_seeds
from fastdtw._engine.search.selection import MatchSelector, compute_match_cutoff
from fastdtw._engine.search.subsequences import (
    BOUND_TOLERANCE,
    FIRST_INDEX,
    Frames,
    LowerBounds,
    add_bound_tolerance,
    extract_subsequences,
    read_frames,
)
from fastdtw._inputs.scalars import UNLIMITED
from fastdtw._kernels import warp
from fastdtw._kernels.pairs import LANES
from fastdtw._runtime.progress import ProgressBar
from fastdtw._runtime.scheduling import Callback, run_blocks
from fastdtw._typing import FloatArray, IndexArray

_FIRST_CHUNK_SIZE = 256  # subsequences; without seeds, chunks then double, so that few have a loose cutoff
_MAX_VALUES_PER_CHUNK = 1 << 17
_MAX_VALUES_PER_BATCH = 1 << 16
_MAX_SEEDED_K = 32
_MIN_SEEDED_CANDIDATE_COUNT = 512
_SEEDS_PER_MATCH = 2 * LANES
_PRUNING_SAMPLE_SIZE = 4096  # subsequences
_MAX_UNPRUNED_FRACTION = 0.25  # Above it, seeding the whole series costs little compared with the search.
_NO_STARTS = np.empty(0, np.intp)
_NO_DISTANCES = np.empty(0)


def find_fixed_length_matches(
    request: SearchRequest, znormalize: bool, worker_count: int, bar: ProgressBar
) -> Iterator[Match]:
    """Yield up to k matches, best first."""
    series = request.series
    config = request.config
    length = len(request.query)
    if len(series) < length:
        raise ValueError(
            f"the series must be at least as long as the query, {length} points, to have a subsequence of that "
            f"length; got {len(series)}"
        )
    exclusion = length - request.max_shared_count
    searcher = FixedLengthSearcher(request.query, config, znormalize, request.max_distance, request.k, exclusion)
    searcher.seed_cutoff(series)
    selector = MatchSelector(request.k, exclusion, searcher.cutoff)
    candidate_count = len(series) - length + 1
    searched_count = 0
    chunks = searcher.split_chunks(0, candidate_count, worker_count)
    tasks = ((series[start : stop + length - 1], start) for start, stop in chunks)
    with closing(run_blocks(searcher.search_chunk, tasks, worker_count)) as results:
        for starts, distances, next_start in results:
            selector.add_candidates(starts, distances, next_start if next_start < candidate_count else None)
            searcher.cutoff = selector.cutoff
            bar.advance(next_start - searched_count)
            searched_count = next_start
    if not selector.matches and request.max_distance == inf and searcher.has_gap_free_subsequence(series):
        endpoints = f"between lengths {length} and {length}"
        raise make_no_path_error(config.window, config.steps, endpoints, config.metric.is_custom)
    for distance, start in selector.matches:
        yield searcher.align_match(series[start : start + length], start, distance)


class FixedLengthSearcher:
    """The state of a worker. Threads share one instance, so each chunk starts from the latest `cutoff`.

    It looks for `k` matches whose starts are at least `exclusion` apart. In every method, `offset` is the index of a
    chunk's first point in the whole series.
    """

    def __init__(
        self, query: FloatArray, config: DistanceConfig, znormalize: bool, cutoff: float, k: int, exclusion: int
    ):
        config.check_shape(len(query), len(query))
        self.cutoff = cutoff
        self.skips_gaps = znormalize or not config.metric.allows_nan
        self._config = config
        self._znormalize = znormalize
        self._k = k
        self._exclusion = exclusion
        self._length = len(query)
        query_frames = read_frames(query, ARGUMENT_NAMES[0], 0, self.skips_gaps)
        self._query = extract_subsequences(query_frames, FIRST_INDEX, len(query), znormalize)
        self._lower_bounds = LowerBounds(config, self._query, znormalize)
        self._is_custom = config.compile_metric(self._query).metric.is_custom
        self._max_chunk_size = max(_MAX_VALUES_PER_CHUNK // self._query.channel_count, 8 * len(query))
        if self._is_custom:
            self._max_chunk_size = _FIRST_CHUNK_SIZE
        self._is_cutoff_tight = k == UNLIMITED  # No match lowers it then.

    def split_chunks(self, start: int, stop: int, worker_count: int = 1) -> Iterator[tuple[int, int]]:
        """Split a half-open range of subsequence starts into those of the chunks."""
        min_size = _FIRST_CHUNK_SIZE
        if self._is_cutoff_tight:
            min_size = max((stop - start) // (4 * worker_count - 3), min_size)
        while start < stop:
            size = min(max(start // worker_count, min_size), self._max_chunk_size)
            yield start, min(start + size, stop)
            start += size

    def seed_cutoff(self, series: np.ndarray) -> None:
        """Lower `cutoff` by aligning likely matches: in the first chunk, and in all others if pruning is then weak."""
        candidate_count = len(series) - self._length + 1
        if (
            self._is_custom
            or self._k > _MAX_SEEDED_K
            or candidate_count < _MIN_SEEDED_CANDIDATE_COUNT
            or self._query.magnitudes.any()
        ):
            return
        for start in range(0, candidate_count, self._max_chunk_size):
            frames = self._read_chunk(series[start : start + self._max_chunk_size + self._length - 1], start)
            if frames.is_ordinary:
                self._align_seeds(frames)
            if start == 0 and candidate_count > self._max_chunk_size and self._is_pruning_effective(frames):
                return

    def search_chunk(self, values: np.ndarray, offset: int, callback: Callback) -> tuple[IndexArray, FloatArray, int]:
        """Return the starts and distances of the subsequences within the cutoff, and the next chunk's first start."""
        frames = self._read_chunk(values, offset)
        cutoff = self.cutoff
        bounds = self._lower_bounds.compute(frames, cutoff)
        (starts,) = (bounds < inf).nonzero()
        if len(starts) == 0:
            return _NO_STARTS, _NO_DISTANCES, offset + len(bounds)
        lowers_cutoff = self._k <= _MAX_SEEDED_K
        max_batch_size = max(_MAX_VALUES_PER_BATCH // self._query.frames.size // LANES, 4) * LANES
        batch_size = max_batch_size
        if lowers_cutoff:
            starts = starts[np.argsort(bounds[starts])]
            batch_size = 4 * LANES
        start_bounds = bounds[starts]
        distances = np.full(len(starts), inf)
        aligned_count = 0
        required_count = len(starts)
        while aligned_count < required_count:
            batch = slice(aligned_count, min(aligned_count + batch_size, required_count))
            distances[batch] = self._compute_distances(frames, starts[batch], cutoff, callback)
            aligned_count = batch.stop
            batch_size = min(2 * batch_size, max_batch_size)
            if lowers_cutoff and distances[batch].min() < cutoff:
                cutoff = compute_match_cutoff(starts, distances, self._k, self._exclusion, cutoff)
                required_count = int(start_bounds.searchsorted(add_bound_tolerance(max(cutoff, 0), self._length)))
        is_candidate = (distances <= cutoff) & (distances < inf)
        return starts[is_candidate] + offset, distances[is_candidate], offset + len(bounds)

    def align_match(self, values: np.ndarray, offset: int, distance: float) -> Match:
        """Compute the warping path between the query and one subsequence."""
        config = self._config
        if config.steps.is_independent:  # The channels have different paths, and share only the span.
            indices = np.arange(self._length, dtype=np.intp)
            return Match(distance, np.column_stack([indices, indices + offset]), (offset, offset + self._length))
        subsequence = extract_subsequences(
            self._read_chunk(values, offset), FIRST_INDEX, self._length, self._znormalize
        )
        pair = make_pair_from_arrays(self._query[0], subsequence[0], config.metric, ARGUMENT_NAMES)
        apply_constraints(pair, config.window, config.steps)
        warp.compute_paths(pair, config.steps.compiled)
        path = pair.get_path()
        path[:, 1] += offset
        starts, stops = pair.get_window() or (0, self._length)
        return Match(distance, path, (starts + offset, stops + offset))

    def has_gap_free_subsequence(self, series: np.ndarray) -> bool:
        """Return whether the series has any candidate."""
        for start, stop in self.split_chunks(0, len(series) - self._length + 1):
            frames = self._read_chunk(series[start : stop + self._length - 1], start)
            if self._lower_bounds.compute(frames, inf).min() < inf:
                return True
        return False

    def _align_seeds(self, frames: Frames) -> None:
        """Lower `cutoff` to the distance of the kth best match among the seeds in one chunk."""
        starts = find_seeds(self._query.frames, frames, self._znormalize, _SEEDS_PER_MATCH * self._k)
        if len(starts) == 0:
            return
        distances = self._compute_distances(frames, starts, self.cutoff, None)
        cutoff = compute_match_cutoff(starts, distances, self._k, self._exclusion, inf)
        # Extreme values in a seed's chunk can change how its distance is rounded in the search.
        self.cutoff = min(self.cutoff, cutoff + BOUND_TOLERANCE * abs(cutoff))
        self._is_cutoff_tight = self.cutoff < inf

    def _is_pruning_effective(self, frames: Frames) -> bool:
        """Return whether the envelope bounds eliminate most of the first subsequences under `cutoff`."""
        sample = frames._replace(values=frames.values[: _PRUNING_SAMPLE_SIZE + self._length], missing_mask=None)
        bounds = self._lower_bounds.compute(sample, self.cutoff, use_warping=False)
        return bool(np.mean(bounds < inf) <= _MAX_UNPRUNED_FRACTION)

    def _read_chunk(self, values: np.ndarray, offset: int) -> Frames:
        frames = read_frames(values, ARGUMENT_NAMES[1], offset, self.skips_gaps)
        if self._config.metric.has_channel_options:
            self._config.metric.check_frames(frames.values, frames.name)
        return frames

    def _compute_distances(self, frames: Frames, starts: IndexArray, cutoff: float, callback: Callback) -> FloatArray:
        """Compute the distance from the query to each subsequence. One above `cutoff` may be returned as inf."""
        subsequences = extract_subsequences(frames, starts, self._length, self._znormalize)
        config = self._config.compile_metric(self._query, subsequences)
        indices = np.arange(len(starts), dtype=np.intp)
        cutoffs = np.full(len(starts), cutoff)
        return compute_distances(
            config, self._query, subsequences, np.zeros(len(starts), np.intp), indices, callback, cutoffs
        )
