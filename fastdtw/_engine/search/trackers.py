"""Follow one query through a stream, and report each match of the batch search once later frames cannot change it.

A tracker's state is a function of the frames from its `origin` on, so `origin` alone restores it. Its owner keeps those
frames and `margin` earlier ones, and calls `advance` once the stream has `deadline` frames, or a missing one.
"""

from dataclasses import replace
from math import ceil, floor, inf, nan, nextafter
from typing import NamedTuple

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.search.fixed_length import FixedLengthSearcher
from fastdtw._engine.search.request import SearchRequest
from fastdtw._engine.search.scanner import NO_MATCH, Scanner, check_variable_length_steps, compute_slope_range
from fastdtw._engine.search.selection import MatchSelector
from fastdtw._engine.search.variable_length import find_variable_length_matches
from fastdtw._inputs.scalars import UNLIMITED
from fastdtw._runtime.progress import ProgressBar
from fastdtw._typing import FloatArray

_TIE_TOLERANCE = 1e-9  # relative; far above the rounding error of an accumulated cost
_MIN_TRIM_QUERY_LENGTHS = 16
_MIN_BACKLOG_QUERY_LENGTHS = 8


class SpanMatch(NamedTuple):
    """A match without its path. Indices count from the start of the stream."""

    start: int
    stop: int
    distance: float


class FixedLengthTracker:
    """Tracks matches as long as the query.

    A candidate is not final before the last one that overlaps it is complete, so candidates are evaluated in batches.
    """

    margin = 0

    def __init__(self, query: FloatArray, config: DistanceConfig, znormalize: bool, max_distance: float):
        self._length = len(query)
        self._searcher = FixedLengthSearcher(query, config, znormalize, max_distance, UNLIMITED, len(query))
        self.restart(0)

    def restart(self, origin: int) -> None:
        """Discard the state, so that the next `advance` searches from `origin`."""
        self.origin = origin
        self.deadline = origin + 2 * self._length - 1
        self._next_start = origin
        self._selector = MatchSelector(UNLIMITED, self._length, self._searcher.cutoff)

    def advance(self, frames: FloatArray, offset: int, is_final: bool) -> list[SpanMatch]:
        """Return the new final matches. `frames` is the stream from index `offset` to its current end."""
        length = self._length
        selector = self._selector
        stop = offset + len(frames)
        for first, last in self._searcher.split_chunks(self._next_start, stop - length + 1):
            values = frames[first - offset : last - offset + length - 1]
            starts, distances, self._next_start = self._searcher.search_chunk(values, first, None)
            if len(starts):
                selector.add_candidates(starts, distances, self._next_start)
        if selector.next_decision_start < inf:
            self._skip_last_gap(frames[self._next_start - offset :])
            if is_final or selector.next_decision_start <= self._next_start:
                selector.add_candidates(np.empty(0, np.intp), np.empty(0), None if is_final else self._next_start)
        first_pending_start = selector.first_pending_start
        self.origin = self._next_start if first_pending_start is None else first_pending_start
        self.deadline = int(min(selector.next_decision_start, self._next_start + length)) + length - 1
        matches = [SpanMatch(start, start + length, distance) for distance, start in selector.matches]
        selector.matches.clear()
        return matches

    def _skip_last_gap(self, incomplete_frames: FloatArray) -> None:
        """Skip the incomplete candidates that already contain a missing frame."""
        missing_indices = np.isnan(incomplete_frames).nonzero()[0]
        if self._searcher.skips_gaps and len(missing_indices):
            self._next_start += int(missing_indices[-1]) + 1


class VariableLengthTracker:
    """Tracks matches of any length.

    One scan determines whether a path ends within `max_distance`. If so, the batch search of the retained frames gives
    the provisional matches. One of them is final when no incomplete path that overlaps it can still be better.
    """

    def __init__(self, query: FloatArray, config: DistanceConfig, max_distance: float):
        check_variable_length_steps(config.steps)
        self._config = config
        self._max_distance = max_distance
        self._scanner = Scanner(query, query, 0, config.metric, config.steps)
        self._min_slope, self._max_slope = compute_slope_range(config.steps)
        self._is_nondecreasing = config.supports_early_abandoning
        self._has_recent_match = False  # whether the last `advance` returned a match
        self.margin = self._scanner.boundary_width
        self.restart(0)

    def restart(self, origin: int) -> None:
        """Discard the state, so that the next `advance` searches from `origin`."""
        self.origin = origin
        self.deadline = origin + 1
        self._stop = origin  # of the scanned range
        self._boundary: bytes | None = None
        self._cached_boundary: tuple[int, bytes | None] = origin, None  # an index, and the boundary before it
        self._best_match = NO_MATCH  # within `max_distance`
        self._min_match_stop = origin  # of any path within `max_distance`
        self._backlog_length = 0  # the retained frame count at the last batch search that found no final match
        self._trim_length = _MIN_TRIM_QUERY_LENGTHS * len(self._scanner.query)

    def advance(self, frames: FloatArray, offset: int, is_final: bool) -> list[SpanMatch]:
        """Return the new final matches. `frames` is the stream from index `offset` to its current end."""
        self._scanner.series = frames
        self._scanner.offset = offset
        stop = offset + len(frames)
        matches = self._search_without_scan(stop) if self._has_recent_match and not is_final else []
        if not matches:
            self._scan_frames(stop)
            if is_final and self._best_match != NO_MATCH:
                matches = self._find_provisional_matches()
            elif self._best_match != NO_MATCH and not self._is_backlog_growing() and not self._is_only_match_pending():
                matches = self._find_final_matches()
                self._backlog_length = stop - self.origin
        self._has_recent_match = bool(matches)
        if matches:
            self.restart(matches[-1].stop)
            self._scan_frames(stop)
        self.deadline = stop + 1
        if self._best_match == NO_MATCH:
            self._trim_origin()
            self.deadline = max(self._compute_min_future_stop(), stop + 1)
        return matches

    def _scan_frames(self, stop: int) -> None:
        """Extend the scanned range to `stop`."""
        if self._best_match == NO_MATCH:
            self._min_match_stop = self.deadline
        match, self._boundary = self._scanner.scan_range(self._stop, stop, self._boundary)
        self._stop = stop
        if match[0] <= self._max_distance and match[0] < self._best_match[0]:
            self._best_match = match

    def _search_without_scan(self, stop: int) -> list[SpanMatch]:
        """Return the final matches, scanning only the end of a long chunk. If there are none, nothing changes.

        Where matches are dense, a full scan would only confirm that the batch search is necessary.
        """
        start = self._find_min_start(stop)
        if start - self._stop < stop - start:
            return []
        match, boundary = self._scanner.scan_range(start, stop, None)
        if match == NO_MATCH:  # the batch search may then raise for lack of a path
            return []
        previous_scan = self._stop, self._boundary
        self._stop, self._boundary = stop, boundary
        matches = self._find_final_matches()
        self._stop, self._boundary = previous_scan
        return matches

    def _find_provisional_matches(self) -> list[SpanMatch]:
        """Return the matches if the stream ended now, in order of position."""
        scanner = self._scanner
        series = scanner.series[self.origin - scanner.offset :]
        request = SearchRequest(scanner.query, series, UNLIMITED, self._max_distance, self._config)
        matches = find_variable_length_matches(request, 1, ProgressBar(False, len(series), "point"))
        return sorted(
            SpanMatch(self.origin + path.item(1), self.origin + path.item(-1) + 1, distance)
            for distance, path, _ in matches
        )

    def _is_backlog_growing(self) -> bool:
        """Return whether to postpone the batch search of many retained frames, whose best match is still improving.

        Steadily improving matches all stay pending. Searching them only when they have doubled keeps the time linear.
        """
        query_length = len(self._scanner.query)
        return (
            self._backlog_length > _MIN_BACKLOG_QUERY_LENGTHS * query_length
            and self._stop - self.origin < 2 * self._backlog_length
            and self._stop - self._best_match[1] <= query_length
            and self._boundary is not None
        )

    def _is_only_match_pending(self) -> bool:
        """Return whether the best match is not final and no other fits beside it, which needs no batch search."""
        distance, end = self._best_match
        is_only_match = max(end + 1 - self._min_match_stop, self._stop - end - 1) < self._scanner.min_match_length
        return is_only_match and self._has_crossing_path(end + 1, self._stop, distance)

    def _find_final_matches(self) -> list[SpanMatch]:
        """Return the provisional matches up to the last one that nothing can displace."""
        matches = self._find_provisional_matches()
        pending: list[SpanMatch] = []
        while matches:
            match = matches[-1]
            # If a better pending match is displaced, the paths that end in it become candidates again.
            horizon = min((other.start for other in pending if other.distance < match.distance), default=self._stop)
            if not self._has_crossing_path(match.stop, horizon, match.distance):
                break
            pending.append(matches.pop())
        return matches

    def _has_crossing_path(self, split_index: int, horizon: int, limit: float) -> bool:
        """Return whether a path that starts before `split_index` may pass `horizon` and end below `limit`.

        Only optimal paths count: any other is displaced by one that starts later.
        """
        scanner = self._scanner
        boundary = self._compute_boundary(horizon)
        if boundary is None:
            return False
        costs = np.frombuffer(boundary)
        is_feasible = costs < (limit if self._is_nondecreasing else inf)
        if horizon - split_index < scanner.boundary_width or not is_feasible.any():
            return bool(is_feasible.any())
        if scanner.steps.compiled.has_unit_moves:
            # Paths of unit moves merge instead of crossing, so that of the last feasible row starts first. No distance
            # equals NaN, so the traceback covers all retained frames, and breaks ties as that of any later match.
            prefix_scanner = replace(scanner, query=scanner.query[: is_feasible.nonzero()[0][-1] + 1])
            return prefix_scanner.trace_path(nan, horizon - 1, self.origin).item(1) < split_index
        # Lowering the costs at `split_index` slightly lowers those of all cells that have an optimal path through it.
        split_boundary = self._compute_boundary(split_index)
        if split_boundary is None:
            return False
        decrement = _TIE_TOLERANCE * abs(costs[is_feasible]).max() + np.finfo(float).tiny
        _, lowered_boundary = scanner.scan_range(
            split_index, horizon, (np.frombuffer(split_boundary) - decrement).tobytes()
        )
        return lowered_boundary is not None and bool((np.frombuffer(lowered_boundary) < costs)[is_feasible].any())

    def _compute_boundary(self, index: int) -> bytes | None:
        """Compute the accumulated costs before `index`. A pending match needs the same index for each frame."""
        if index == self._stop:
            return self._boundary
        if index != self._cached_boundary[0]:
            self._cached_boundary = index, self._scanner.scan_range(self._find_min_start(index), index, None)[1]
        return self._cached_boundary[1]

    def _find_min_start(self, index: int) -> int:
        """Find the first frame at which a path through the boundary before `index` can start."""
        if self._max_slope == inf:
            return self.origin
        return max(index - ceil(self._max_slope * len(self._scanner.query)) - self.margin, self.origin)

    def _trim_origin(self) -> None:
        """Advance `origin` past frames at which no future match can start."""
        length = self._stop - self.origin
        if self._boundary is None:
            self.origin = self._stop
        elif self._max_slope < inf:
            self.origin = self._find_min_start(self._stop)
        elif length >= self._trim_length:
            split_index = self._stop - length // 4
            if self._has_crossing_path(split_index, self._stop, nextafter(self._max_distance, inf)):
                self._trim_length = 2 * length
            else:
                self.origin = split_index

    def _compute_min_future_stop(self) -> int:
        """Bound the stop of the next path within `max_distance`, from the rows that the slope leaves it to cross."""
        remaining_row_count = len(self._scanner.query) - 1
        if self._boundary is not None and self._min_slope > 0:
            max_cost = self._max_distance if self._is_nondecreasing else inf
            (feasible_indices,) = (np.frombuffer(self._boundary) <= max_cost).nonzero()
            if len(feasible_indices):
                remaining_row_count -= feasible_indices.item(-1) // self.margin
        return self._stop - self.margin + 1 + floor(self._min_slope * remaining_row_count)
