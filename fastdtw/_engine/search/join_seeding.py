"""Give every row of a join a near neighbor in linear time, so that exact searches start with tight cutoffs.

If column j is a neighbor of row i, then j + s is a near neighbor of i + s. So a few rows are seeded, and their
neighbors are propagated along the diagonals. This affects the run time and never the result.
"""

from functools import partial

import numpy as np

from fastdtw._engine.search.join import SubsequenceJoin
from fastdtw._engine.search.seeding import find_seeds
from fastdtw._engine.search.subsequences import extract_subsequences
from fastdtw._runtime.scheduling import Callback
from fastdtw._typing import IndexArray

_MIN_SEEDED_ROW_STRIDE = 16
_SEEDED_ROWS_PER_LENGTH = 4
_SEEDS_PER_ROW = 16
_MAX_SEARCHED_COLUMN_COUNT = 1 << 15  # per seeded row
_SEEDED_ROWS_PER_TASK = 64
_PROPAGATED_ROWS_PER_TASK = 1 << 13


def seed_join(join: SubsequenceJoin) -> None:
    """Record a near neighbor for most rows."""
    if not (join.x.is_ordinary and join.y.is_ordinary):
        return
    stride = max(join.length // _SEEDED_ROWS_PER_LENGTH, _MIN_SEEDED_ROW_STRIDE)
    (rows,) = join.row_mask.nonzero()
    join.run_row_blocks(partial(_seed_rows, join), rows[::stride].copy(), _SEEDED_ROWS_PER_TASK)
    join.run_row_blocks(partial(_propagate_to_rows, join, stride), rows, _PROPAGATED_ROWS_PER_TASK)


def propagate_from_rows(join: SubsequenceJoin, rows: IndexArray) -> None:
    """Try the shifted neighbor of each of these rows on the rows that overlap it by at least half."""
    rows = rows[join.indices[rows] >= 0]
    shifts = np.arange(-(join.length // 2), join.length // 2 + 1)[:, None]
    join.evaluate_pairs((rows + shifts).ravel(), (join.indices[rows] + shifts).ravel())


def _seed_rows(join: SubsequenceJoin, rows: IndexArray, callback: Callback) -> None:
    """Try the columns that are near each row in downsampled Euclidean distance."""
    y = join.y
    max_first_column = max(len(join.column_mask) - _MAX_SEARCHED_COLUMN_COUNT, 0)
    first_column = min(max(int(rows[0]) - _MAX_SEARCHED_COLUMN_COUNT // 2, 0), max_first_column)
    span = slice(first_column, first_column + _MAX_SEARCHED_COLUMN_COUNT + join.length - 1)
    frames = y._replace(values=y.values[span], missing_mask=None if y.missing_mask is None else y.missing_mask[span])
    queries = extract_subsequences(join.x, rows, join.length, join.znormalize)
    seeds = [
        find_seeds(queries.frames[offset : offset + join.length], frames, join.znormalize, _SEEDS_PER_ROW)
        for offset in queries.offsets
    ]
    join.evaluate_pairs(rows.repeat(list(map(len, seeds))), np.concatenate(seeds) + first_column, callback)


def _propagate_to_rows(join: SubsequenceJoin, stride: int, rows: IndexArray, callback: Callback) -> None:
    """Try the shifted neighbors of the rows at halving distances, and then the columns next to each neighbor."""
    shifts = [(sign << level, sign << level) for level in reversed(range(stride.bit_length())) for sign in (1, -1)]
    for row_shift, column_shift in (*shifts, (0, 2), (0, -2), (0, 1), (0, -1), (1, 1), (-1, -1)):
        columns = join.indices.take(rows - row_shift, mode="clip")
        has_neighbor = columns >= 0
        join.evaluate_pairs(rows[has_neighbor], columns[has_neighbor] + column_shift, callback)
