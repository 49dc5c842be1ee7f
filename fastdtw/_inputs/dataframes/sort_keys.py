"""Sorting of the rows of a long table by (id, time), on integer codes and independently of the table library."""

from typing import Any, NamedTuple

import numpy as np

from fastdtw._typing import IndexArray

_MAX_SLOTS_PER_ROW = 4  # up to this size, indexing an array by key is faster than sorting the keys
_MAX_KEY = np.iinfo(np.int64).max


class IdContext(NamedTuple):
    """What is known about the order of a collection's ids, which determines how labels can be matched to them."""

    is_order_ambiguous: bool = False  # whether labels without ids are rejected
    parent_ids: np.ndarray | None = None  # the ids of the collection from which this one was selected
    parent_indices: IndexArray | None = None  # the index of each series in that collection
    is_split: bool = False  # whether scikit-learn made the selection, and thus selected the labels by position


def encode_ranks(values: np.ndarray, max_code: int) -> IndexArray:
    """Map numbers or times to nonnegative integers of the same order. They are consecutive or at most `max_code`."""
    if values.dtype.kind in "mM":
        values = values.view(np.int64)
    if values.dtype.kind == "i" and len(values):
        minimum = int(values.min())
        span = int(values.max()) - minimum
        if span <= _MAX_KEY:
            codes = np.subtract(values, minimum, dtype=np.int64)
            if span > _MAX_SLOTS_PER_ROW * len(values):  # timestamps are usually multiples of a sampling interval
                interval = int(np.gcd.reduce(codes))
                codes //= interval
                span //= interval
            if span <= max_code:
                return codes
    return np.unique(values, return_inverse=True)[1]


def encode_by_appearance(values: np.ndarray) -> IndexArray:
    """Number the distinct `values` consecutively, in the order of their first appearance."""
    is_run_start = np.append(True, values[1:] != values[:-1])
    if np.count_nonzero(is_run_start) <= len(values) // 2:  # in a table that is grouped by id, each run is coded once
        run_starts = np.flatnonzero(is_run_start)
        return np.repeat(encode_by_appearance(values[run_starts]), np.diff(run_starts, append=len(values)))
    row_count = len(values)
    codes = encode_ranks(values, _MAX_SLOTS_PER_ROW * row_count)
    first_rows = np.full(codes.max() + 1, row_count)
    np.minimum.at(first_rows, codes, np.arange(row_count))
    used_codes = np.flatnonzero(first_rows < row_count)
    numbers = np.empty(len(first_rows), np.intp)
    numbers[used_codes[first_rows[used_codes].argsort()]] = np.arange(len(used_codes))
    return numbers[codes]


def combine_keys(major_codes: IndexArray, minor_values: np.ndarray) -> IndexArray:
    """Compute integer keys that sort by the nonnegative `major_codes`, and then by `minor_values`."""
    minor_codes = encode_ranks(minor_values, _MAX_KEY // (int(major_codes.max()) + 1) - 1)
    keys = major_codes * (int(minor_codes.max()) + 1)
    keys += minor_codes
    return keys


def sort_rows(keys: IndexArray) -> tuple[IndexArray, IndexArray]:
    """Return the rows in the order of their nonnegative `keys`, and the rows whose key equals the preceding one.

    The order of rows with equal keys is unspecified, unless the keys are already sorted.
    """
    row_count = len(keys)
    if is_sorted(keys):
        return np.arange(row_count), np.flatnonzero(keys[1:] == keys[:-1]) + 1
    slot_count = int(keys.max()) + 1
    if slot_count <= _MAX_SLOTS_PER_ROW * row_count:
        slots = np.full(slot_count, -1)
        slots[keys] = np.arange(row_count)
        rows = slots[slots >= 0]
        if len(rows) == row_count:
            return rows, rows[:0]
    rows = keys.argsort()
    sorted_keys = keys[rows]
    return rows, rows[1:][sorted_keys[1:] == sorted_keys[:-1]]


def is_sorted(values: np.ndarray) -> bool:
    """Return whether `values` never decrease."""
    return not (values[1:] < values[:-1]).any()


def are_ids_sorted(ids: list[Any]) -> bool:
    """Return whether `ids` are comparable and in ascending order."""
    try:
        return ids == sorted(ids)
    except TypeError:
        return False


def create_id_context(id_codes: IndexArray, ids: list[Any]) -> IdContext:
    """Create the context of `ids` that are ordered by first appearance. `id_codes` has the index of each row's id.

    If the rows are interleaved, that order can depend on a single row, and labels are more likely in sorted order.
    """
    return IdContext(is_order_ambiguous=not are_ids_sorted(ids) and not is_sorted(id_codes))
