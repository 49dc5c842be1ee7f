"""Find the best matches of any length greedily, in memory that does not grow with the series.

The series is split into a linked list of chunks. Each stores its best match and the accumulated costs at its two
boundaries. Removing a match invalidates the chunks that it overlaps, and the following ones until the costs at a
boundary are unchanged.
"""

import heapq
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from math import inf

import numpy as np

from fastdtw._engine.errors import make_no_path_error
from fastdtw._engine.search.request import Match, SearchRequest
from fastdtw._engine.search.scanner import NO_MATCH, Scanner, check_variable_length_steps
from fastdtw._runtime.progress import ProgressBar
from fastdtw._runtime.scheduling import Callback, run_blocks

_LONG_CHUNK_LENGTH = 1 << 16  # points
_EFFICIENT_CHUNK_LENGTH = 1 << 12  # points; the fixed cost of a chunk is then negligible
_MIN_CHUNK_LENGTH = 128  # points
_CHUNKS_PER_MATCH = 8  # so that the repeated search around each match adds little to the first pass
_LONG_SERIES_CHUNK_COUNT = 256  # enough for load balancing and for the progress bar
_MAX_CHUNK_COUNT = 1 << 14
_MAX_STORED_BOUNDARY_COSTS = 1 << 21
_WARMUP_QUERY_LENGTHS = 4  # After this many query lengths, accumulated costs rarely depend on earlier points.
_QUERY_LENGTHS_PER_BATCH = 64


@dataclass(eq=False, slots=True)
class _Chunk:
    """The points ``series[start:stop]``, and the result of searching them."""

    start: int
    stop: int
    entry_costs: bytes | None = None  # None if no match may begin before the chunk
    exit_costs: bytes | None = None  # None if no match may continue after it
    is_searched: bool = False
    best_match: tuple[float, int] = NO_MATCH  # the distance and the last index of the best match that ends here
    segment: list[int] = field(default_factory=list)  # [start, stop] between removed matches; shared by its chunks
    previous: "_Chunk | None" = None
    next: "_Chunk | None" = None


def find_variable_length_matches(request: SearchRequest, worker_count: int, bar: ProgressBar) -> Iterator[Match]:
    """Yield up to k matches, best first."""
    config = request.config
    check_variable_length_steps(config.steps)
    scanner = Scanner(request.query, request.series, 0, config.metric, config.steps)
    chunks = _search_all_chunks(scanner, request.k, worker_count, bar)
    heap = [(chunk.best_match, id(chunk), chunk) for chunk in chunks]
    heapq.heapify(heap)
    if heap[0][0] == NO_MATCH and not _is_excluded_by_gaps(scanner):
        scanner.check_overflow()
        endpoints = f"between lengths {len(request.query)} and {len(request.series)}"
        raise make_no_path_error(None, config.steps, endpoints, config.metric.is_custom)
    match_count = 0
    while heap:
        (distance, end), _, chunk = heapq.heappop(heap)
        if distance > request.max_distance or distance == inf:
            return
        if (distance, end) != chunk.best_match:  # The heap entry is stale.
            continue
        segment_start, segment_stop = chunk.segment
        path = scanner.trace_path(distance, end, segment_start)
        yield Match(distance, path, (segment_start, segment_stop))
        match_count += 1
        if match_count == request.k:
            return
        for updated_chunk in _remove_match(scanner, chunk, path.item(1), end + 1, request.max_shared_count):
            heapq.heappush(heap, (updated_chunk.best_match, id(updated_chunk), updated_chunk))


def _is_excluded_by_gaps(scanner: Scanner) -> bool:
    """Return whether a series that has no match is long enough for one, but has missing frames."""
    series = scanner.series
    if scanner.metric.allows_nan or len(series) < scanner.min_match_length:
        return False
    starts = range(0, len(series), _LONG_CHUNK_LENGTH)
    return any(np.isnan(np.ma.filled(series[start : start + _LONG_CHUNK_LENGTH], np.nan)).any() for start in starts)


def _search_chunk(scanner: Scanner, chunk: _Chunk, callback: Callback = None) -> None:
    """Set the chunk's `best_match` and `exit_costs` from its `entry_costs`."""
    chunk.best_match, chunk.exit_costs = scanner.scan_range(chunk.start, chunk.stop, chunk.entry_costs, callback)
    chunk.is_searched = True


def _search_all_chunks(scanner: Scanner, k: int, worker_count: int, bar: ProgressBar) -> Iterator[_Chunk]:
    """Yield the chunks in order, linked and searched. One with mispredicted entry costs is searched again."""
    length = len(scanner.series)
    chunk_length = _choose_chunk_length(length, scanner.boundary_size, k, worker_count)
    if worker_count > 1 and length > max(chunk_length, _QUERY_LENGTHS_PER_BATCH * scanner.boundary_size):
        chunks = _search_speculatively(scanner, chunk_length, worker_count)
    else:
        chunks = _split_chunks(0, length, chunk_length)
    previous = None
    segment = [0, length]
    with closing(chunks):
        for chunk in chunks:
            entry_costs = None
            if previous is not None:
                chunk.previous = previous
                previous.next = chunk
                entry_costs = previous.exit_costs
            is_valid = chunk.is_searched and chunk.entry_costs == entry_costs
            chunk.entry_costs = entry_costs
            chunk.segment = segment
            if not is_valid:
                _search_chunk(scanner, chunk)
            bar.advance(chunk.stop - chunk.start)
            yield chunk
            previous = chunk


def _choose_chunk_length(series_length: int, boundary_size: int, k: int, worker_count: int) -> int:
    """Choose the points per chunk: more matches and workers need more chunks, and memory limits their count."""
    chunk_count = max(
        _CHUNKS_PER_MATCH * (k - 1),
        min(series_length // _EFFICIENT_CHUNK_LENGTH, 4 * _CHUNKS_PER_MATCH * (k - 1)),
        min(series_length // _LONG_CHUNK_LENGTH, _LONG_SERIES_CHUNK_COUNT),
        4 * (worker_count - 1),
    )
    chunk_count = max(1, min(chunk_count, _MAX_CHUNK_COUNT, _MAX_STORED_BOUNDARY_COSTS // boundary_size))
    return max(-(-series_length // chunk_count), 2 * boundary_size, _MIN_CHUNK_LENGTH)


def _split_chunks(start: int, stop: int, chunk_length: int) -> Generator[_Chunk, None, None]:
    return (_Chunk(index, min(index + chunk_length, stop)) for index in range(start, stop, chunk_length))


def _search_speculatively(scanner: Scanner, chunk_length: int, worker_count: int) -> Generator[_Chunk, None, None]:
    """Search batches of chunks on workers. Each predicts its entry costs from a warm-up range before the batch."""
    series = scanner.series
    min_batch_length = max(
        _QUERY_LENGTHS_PER_BATCH * scanner.boundary_size, min(len(series) // (4 * worker_count), _LONG_CHUNK_LENGTH)
    )
    batch_length = -(-min_batch_length // chunk_length) * chunk_length

    def make_task(start: int) -> tuple[Scanner, int, int]:
        offset = max(start - _WARMUP_QUERY_LENGTHS * scanner.boundary_size, 0)
        return replace(scanner, series=series[offset : start + batch_length], offset=offset), start, chunk_length

    tasks = map(make_task, range(0, len(series), batch_length))
    with closing(run_blocks(_search_batch, tasks, worker_count)) as batches:
        yield from chain.from_iterable(batches)


def _search_batch(scanner: Scanner, start: int, chunk_length: int, callback: Callback) -> list[_Chunk]:
    """Search the warm-up range before `start`, then search and return the chunks after it."""
    warmup = _Chunk(scanner.offset, start)
    _search_chunk(scanner, warmup, callback)
    chunks = list(_split_chunks(start, scanner.offset + len(scanner.series), chunk_length))
    for previous, chunk in pairwise([warmup, *chunks]):
        chunk.entry_costs = previous.exit_costs
        _search_chunk(scanner, chunk, callback)
    return chunks


def _remove_match(scanner: Scanner, chunk: _Chunk, start: int, stop: int, max_shared_count: int) -> Iterator[_Chunk]:
    """Unlink the points of a match that ends in `chunk`, and yield each chunk that is searched again.

    A later match may end in this one's first `max_shared_count` points, or begin in its last ones and end after it.
    """
    shared_count = min(max_shared_count, stop - start - 1)
    left_stop = start + shared_count
    right_start = stop - shared_count
    right = chunk.next
    if stop < chunk.stop:
        right = _Chunk(stop, chunk.stop, segment=chunk.segment, next=chunk.next)
        if right.next is not None:
            right.next.previous = right
    left: _Chunk | None = chunk
    while left is not None and left.start >= left_stop:
        left.best_match = NO_MATCH
        left = left.previous
    _split_segment(chunk.segment, left_stop, right_start, left, right)
    if left is not None:
        left.next = None
        if left.stop > left_stop:
            left.stop = left_stop
            _search_chunk(scanner, left)
            yield left
    if right is not None:
        right.previous = None
        _, right.entry_costs = scanner.scan_range(right_start, stop, None)
    while right is not None:
        _search_chunk(scanner, right)
        yield right
        exit_costs = right.exit_costs
        right = right.next
        if right is None or right.entry_costs == exit_costs:
            return
        right.entry_costs = exit_costs


def _split_segment(segment: list[int], start: int, stop: int, left: _Chunk | None, right: _Chunk | None) -> None:
    """Split a segment around a match. The longer part keeps the shared list, so that few chunks need updating."""
    if start - segment[0] < segment[1] - stop:
        left_segment = [segment[0], start]
        segment[0] = stop
        while left is not None:
            left.segment = left_segment
            left = left.previous
    else:
        right_segment = [stop, segment[1]]
        segment[1] = start
        while right is not None:
            right.segment = right_segment
            right = right.next
