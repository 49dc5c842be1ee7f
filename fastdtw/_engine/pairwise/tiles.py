"""Split the matrix of all pairs into tiles, and order pairs so that the SIMD lanes stay full."""

from collections.abc import Iterator
from functools import lru_cache
from math import isqrt

import numpy as np

from fastdtw._inputs.collection import Collection
from fastdtw._kernels.pairs import LANES
from fastdtw._typing import IndexArray


def split_batches(count: int, size: int) -> list[slice]:
    """Split `count` pairs into consecutive batches of about `size` pairs."""
    size = _round_to_lanes(size)
    return [slice(start, start + size) for start in range(0, count, size)]


def split_tiles(
    row_count: int, column_count: int, size: int, is_triangular: bool = False, min_height: int | None = None
) -> Iterator[tuple[slice, slice]]:
    """Yield the rows and columns of tiles of about `size` pairs, in row-major order.

    Tiles are nearly square by default, and as wide as `min_height` allows if it is given. With `is_triangular` they are
    square, and those below the diagonal are omitted.
    """
    width = isqrt(size)
    if not is_triangular:
        width = min(column_count, max(width, size // min(row_count, min_height or row_count)))
    if width < column_count:
        width = _round_to_lanes(width)
    height = width if is_triangular else max(1, size // width)
    if min_height and min_height < height < row_count:
        height = height // min_height * min_height
    for top in range(0, row_count, height):
        for left in range(top if is_triangular else 0, column_count, width):
            yield slice(top, top + height), slice(left, left + width)


@lru_cache(maxsize=16)
def compute_lane_order(
    row_count: int, column_count: int, is_triangular: bool
) -> tuple[IndexArray, IndexArray, IndexArray]:
    """Return the row, the column and the flat index of each pair of a tile, or of its upper triangle.

    All rows visit one group of LANES columns before the next group, since the lanes keep their columns loaded.
    Partial groups come last, where they cannot misalign the others.
    """
    rows, columns = np.divmod(np.arange(row_count * column_count, dtype=np.intp), column_count)
    group_starts = columns // LANES * LANES
    is_partial = (group_starts + LANES > column_count) | (is_triangular & (rows > group_starts))
    order = np.lexsort((group_starts, is_partial))
    if is_triangular:
        order = order[rows[order] <= columns[order]]
    return rows[order], columns[order], order


def argsort_by_shape(x_lengths: IndexArray, y_lengths: IndexArray) -> IndexArray:
    """Order pairs by descending lengths, so that pairs of similar shape share the lanes."""
    return np.lexsort((-y_lengths, -x_lengths // LANES))


def argsort_by_length(series: Collection) -> IndexArray:
    """Order series by descending length, so that similar lengths share the lanes and the last tiles are fast."""
    return np.argsort(-series.lengths, kind="stable")


def _round_to_lanes(count: int) -> int:
    """Round to a positive multiple of LANES, unless that would multiply `count` by more than 4."""
    return max(1, round(count / LANES)) * LANES if count >= LANES / 4 else count
