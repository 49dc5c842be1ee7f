"""The nearest neighbor of every subsequence of a series: upper bounds that exact searches tighten.

A row is the start of a query in x, and a column is the start of a candidate in y. Each row holds the best column found
so far. Its distance is the cutoff for the lower bounds, so a row that has been compared with every column is exact.
"""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from math import inf
from threading import Lock

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.pairwise.blocks import compute_distances
from fastdtw._engine.search.subsequences import (
    FIRST_INDEX,
    Frames,
    LowerBounds,
    add_bound_tolerance,
    extract_subsequences,
    find_gap_free_starts,
)
from fastdtw._kernels.pairs import LANES
from fastdtw._runtime.scheduling import Callback, run_blocks
from fastdtw._typing import FloatArray, IndexArray

_ROWS_PER_TILE = 128
_MIN_COLUMNS_PER_TILE = 2048
_MAX_VALUES_PER_BATCH = 1 << 17


class SubsequenceJoin:
    """The best neighbor found so far for each row. Ties go to the earlier column. Threads share one instance.

    If `y` is None, x is joined with itself, and a neighbor starts at least `exclusion` from its row.
    """

    def __init__(
        self,
        config: DistanceConfig,
        x: Frames,
        y: Frames | None,
        length: int,
        znormalize: bool,
        exclusion: int,
        worker_count: int,
    ):
        self.x = x
        self.y = x if y is None else y
        self.length = length
        self.znormalize = znormalize
        self.exclusion = exclusion
        self.min_separation = exclusion if y is None else 0
        self.worker_count = worker_count
        self.row_mask = find_gap_free_starts(x, length)  # the rows that take part
        self.column_mask = self.row_mask if y is None else find_gap_free_starts(y, length)
        self.distances = np.full(len(self.row_mask), inf)
        self.indices = np.full(len(self.row_mask), -1, np.intp)
        self.max_distance = inf  # Searches may miss neighbors beyond it.
        series = (extract_subsequences(frames, FIRST_INDEX, len(frames.values), False) for frames in (x, self.y))
        self._config = config.compile_metric(*series)
        self._is_symmetric = y is None and self._config.is_symmetric  # A distance then serves its row and its column.
        self._lock = Lock()  # keeps `distances` and `indices` consistent

    def search_all(self) -> Generator[float, None, None]:
        """Make every row exact, up to `max_distance`. Yield the fraction of the pairs that each step covers."""
        (rows,) = self.row_mask.nonzero()
        column_count = len(self.column_mask)
        tasks = [
            (block, min(int(block[0]) + self.min_separation, column_count) if self._is_symmetric else 0)
            for block in _split_rows(rows, _ROWS_PER_TILE)
        ]
        pair_counts = [len(block) * (column_count - first_column) for block, first_column in tasks]
        total_pair_count = max(sum(pair_counts), 1)
        blocks = ((block, first_column, self._is_symmetric, -inf) for block, first_column in tasks)
        with closing(run_blocks(self._search_block, blocks, self.worker_count, require_threads=True)) as results:
            for _, pair_count in zip(results, pair_counts, strict=True):
                yield pair_count / total_pair_count

    def search_rows(self, rows: IndexArray, min_distance: float = -inf) -> None:
        """Make these rows exact, up to `max_distance`. A row is abandoned once its distance is below `min_distance`."""
        block_size = min(-(-len(rows) // self.worker_count), _ROWS_PER_TILE)
        self.run_row_blocks(
            lambda block, callback: self._search_block(block, 0, False, min_distance, callback), rows, block_size
        )

    def run_row_blocks(self, function: Callable[[IndexArray, Callback], None], rows: IndexArray, size: int) -> None:
        """Call `function` on each block of `size` rows, on the threads of this join."""
        blocks = ((block,) for block in _split_rows(rows, size))
        list(run_blocks(function, blocks, self.worker_count, require_threads=True))

    def evaluate_pairs(self, rows: IndexArray, columns: IndexArray, callback: Callback = None) -> None:
        """Record each pair that improves its row. Pairs that are out of range or excluded are ignored."""
        is_in_range = (rows >= 0) & (rows < len(self.row_mask)) & (columns >= 0) & (columns < len(self.column_mask))
        rows = rows[is_in_range]
        columns = columns[is_in_range]
        is_new = self._is_allowed(rows, columns) & (self.indices[rows] != columns)
        self._align_pairs(rows[is_new], columns[is_new], np.zeros(np.count_nonzero(is_new)), False, callback)

    def reset_rows(self, rows: IndexArray) -> None:
        """Discard the neighbors of these rows."""
        self.distances[rows] = inf
        self.indices[rows] = -1

    def _search_block(
        self, rows: IndexArray, first_column: int, updates_columns: bool, min_distance: float, callback: Callback
    ) -> None:
        """Compare rows with every column from `first_column`. With `updates_columns`, also search for the columns."""
        length = self.length
        column_count = len(self.column_mask)
        tile_width = max(_MIN_COLUMNS_PER_TILE, 4 * length)
        queries = extract_subsequences(self.x, rows, length, self.znormalize)
        lower_bounds = LowerBounds(self._config, queries, self.znormalize)
        for start in range(first_column, column_count, tile_width):
            if callback is not None:
                callback(0)
            is_abandoned = self.distances[rows] < min_distance
            if is_abandoned.all():
                return
            columns = np.arange(start, min(start + tile_width, column_count))
            row_cutoffs = np.where(is_abandoned, -inf, self._get_cutoffs(rows, start))
            column_cutoffs = self._get_cutoffs(columns, rows[0]) if updates_columns else np.full(len(columns), -inf)
            frames = self.y._replace(values=self.y.values[start : start + len(columns) + length - 1])
            bounds = lower_bounds.compute_pairs(frames, row_cutoffs, column_cutoffs).ravel()
            (candidates,) = (bounds < inf).nonzero()
            if len(candidates) == 0:
                continue
            is_allowed = self._is_allowed(rows[candidates // len(columns)], columns[candidates % len(columns)])
            candidates = candidates[is_allowed]
            candidates = candidates[np.argsort(bounds[candidates], kind="stable")]
            row_ranks, column_ranks = np.divmod(candidates, len(columns))
            self._align_pairs(rows[row_ranks], columns[column_ranks], bounds[candidates], updates_columns, callback)

    def _is_allowed(self, rows: IndexArray, columns: IndexArray) -> np.ndarray:
        return self.row_mask[rows] & self.column_mask[columns] & (abs(rows - columns) >= self.min_separation)

    def _get_cutoffs(self, rows: IndexArray, min_columns: IndexArray | int) -> FloatArray:
        """Return the largest distance with which a column from `min_columns` can improve each row, or -inf."""
        with self._lock:
            distances = self.distances[rows]
            indices = self.indices[rows]
        is_final = ~self.row_mask[rows]
        if self._config.supports_early_abandoning:  # Nothing is below 0, so ties between constant regions end here.
            is_final |= (distances == 0) & (indices <= min_columns)
        return np.where(is_final, -inf, np.minimum(distances, self.max_distance))

    def _align_pairs(
        self, rows: IndexArray, columns: IndexArray, bounds: FloatArray, updates_columns: bool, callback: Callback
    ) -> None:
        """Align the pairs in batches, skipping each whose lower bound exceeds its cutoff by then."""
        batch_size = max(_MAX_VALUES_PER_BATCH // (self.length * self.x.values.shape[1]) // LANES, 1) * LANES
        for start in range(0, len(rows), batch_size):
            batch = slice(start, start + batch_size)
            cutoffs = self._get_cutoffs(rows[batch], columns[batch])
            if updates_columns:
                cutoffs = np.maximum(cutoffs, self._get_cutoffs(columns[batch], rows[batch]))
            if self._config.metric.is_custom:  # Its distances may be negative, so 0 is no lower bound.
                is_required = cutoffs > -inf
            else:
                is_required = bounds[batch] <= add_bound_tolerance(cutoffs, self.length)
            if is_required.any():
                self._align_batch(rows[batch][is_required], columns[batch][is_required], cutoffs[is_required], callback)

    def _align_batch(self, rows: IndexArray, columns: IndexArray, cutoffs: FloatArray, callback: Callback) -> None:
        queries = extract_subsequences(self.x, rows, self.length, self.znormalize)
        candidates = extract_subsequences(self.y, columns, self.length, self.znormalize)
        ranks = np.arange(len(rows), dtype=np.intp)
        distances = compute_distances(self._config, queries, candidates, ranks, ranks, callback, cutoffs)
        if self._is_symmetric:
            self._record_neighbors(np.append(rows, columns), np.append(columns, rows), np.tile(distances, 2))
        else:
            self._record_neighbors(rows, columns, distances)

    def _record_neighbors(self, rows: IndexArray, columns: IndexArray, distances: FloatArray) -> None:
        """Keep the minimum (distance, column) of each row. A row may occur several times."""
        with self._lock:
            previous = self.distances[rows]
            np.minimum.at(self.distances, rows, distances)
            is_best = distances == self.distances[rows]
            self.indices[rows[is_best & (distances < previous)]] = len(self.column_mask)
            np.minimum.at(self.indices, rows[is_best], columns[is_best])


def _split_rows(rows: IndexArray, block_size: int) -> Iterator[IndexArray]:
    return (rows[start : start + block_size] for start in range(0, len(rows), block_size))
