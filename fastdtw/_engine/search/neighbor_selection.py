"""Select the k smallest distances of each row. Ties go to the left."""

import numpy as np

from fastdtw._kernels.pairs import select_smallest
from fastdtw._typing import FloatArray, IndexArray

_MAX_INSERTION_K = 16
_MAX_INSERTION_SIZE = 1000  # For so few distances, NumPy's call overhead dominates.
_MIN_COLUMNS_PER_PARTITION = 2  # With fewer columns per neighbor, sorting all of them is faster.


def select_nearest(distances: FloatArray, k: int) -> tuple[FloatArray, IndexArray]:
    """Return the k smallest distances of each row in ascending order, and their columns."""
    row_count, column_count = distances.shape
    k = min(k, column_count)
    # Insertion is fast only if one comparison rejects most columns.
    if k <= _MAX_INSERTION_K and (4 * k * k <= column_count or distances.size < _MAX_INSERTION_SIZE):
        nearest = np.empty((row_count, k))
        columns = np.empty((row_count, k), np.intp)
        select_smallest(distances, nearest, columns)
        return nearest, columns
    if _MIN_COLUMNS_PER_PARTITION * k > column_count:
        nearest, columns = _sort_rows(distances)
        return np.ascontiguousarray(nearest[:, :k]), np.ascontiguousarray(columns[:, :k])
    nearest, columns = partition_nearest(distances, k)
    nearest, order = _sort_rows(nearest)
    return nearest, gather_columns(columns, order)


def partition_nearest(distances: FloatArray, k: int) -> tuple[FloatArray, IndexArray]:
    """Return the k smallest distances of each row in the order of their columns, and those columns."""
    row_count, column_count = distances.shape
    k = min(k, column_count)
    limits = distances.min(axis=1) if k == 1 else np.partition(distances, k - 1, axis=1)[:, k - 1]
    is_selected = distances <= limits[:, None]
    flat_indices = np.flatnonzero(is_selected)
    if len(flat_indices) > row_count * k:  # Some row has a tie at its limit, so only the first ones are kept.
        is_tied = distances == limits[:, None]
        tie_counts = k - np.count_nonzero(is_selected ^ is_tied, axis=1)
        flat_indices = np.flatnonzero(is_selected & ~(is_tied & (is_tied.cumsum(axis=1) > tie_counts[:, None])))
    selected = flat_indices.reshape(row_count, k)
    return distances.take(selected), selected - np.arange(row_count)[:, None] * column_count


def gather_columns(matrix: np.ndarray, columns: IndexArray) -> np.ndarray:
    """Compute ``np.take_along_axis(matrix, columns, axis=1)`` by flat indices, which is several times faster."""
    return matrix.take(columns + np.arange(len(matrix))[:, None] * matrix.shape[1])


def _sort_rows(distances: FloatArray) -> tuple[FloatArray, IndexArray]:
    """Sort each row stably, and return it with its order.

    NumPy sorts values several times faster than indices, so each column number replaces the low bits of its distance.
    That misorders only negative or nearly equal distances, whose rows are then sorted again.
    """
    column_count = distances.shape[1]
    column_mask = (1 << column_count.bit_length()) - 1
    keys = distances.view(np.int64) & ~column_mask
    keys |= np.arange(column_count)
    keys.sort(axis=1)
    keys &= column_mask
    order = keys.astype(np.intp, copy=False)
    nearest = gather_columns(distances, order)
    rows = np.flatnonzero((nearest[:, 1:] < nearest[:, :-1]).any(axis=1) | np.signbit(nearest[:, 0]))
    if len(rows):
        order[rows] = np.argsort(distances[rows], axis=1, kind="stable")
        nearest[rows] = gather_columns(distances[rows], order[rows])
    return nearest, order
