"""Matching of labels, weights and paired series to a collection by id."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from fastdtw._inputs.adapters import get_library
from fastdtw._inputs.collection import Collection
from fastdtw._inputs.dataframes.sort_keys import IdContext
from fastdtw._inputs.messages import format_item


def match_ids(
    ids: Iterable[Any], available_ids: Iterable[Any], name: str, other_name: str, hint: str = ""
) -> list[int]:
    """Return the index in `available_ids` of each of `ids`. `name` and `other_name` identify their two sources."""
    ids = list(ids)
    available_ids = _normalize_ids(available_ids)
    index_by_id = {series_id: index for index, series_id in enumerate(available_ids)}
    indices = []
    for series_id, normalized_id in zip(ids, _normalize_ids(ids), strict=True):
        if normalized_id not in index_by_id:
            label = format_item(name, series_id)
            message = f"{other_name} has no entry for {label}; its ids begin with {available_ids[:3]}"
            raise ValueError(f"{message}; {hint}" if hint else message)
        indices.append(index_by_id[normalized_id])
    return indices


def reorder_by_id(collection: Collection, values: Any, name: str, *, allows_positional_match: bool = False) -> Any:
    """Reorder per-series `values` to match `collection` if both have ids, and otherwise return them unchanged.

    Values without ids are rejected if the order of the series is ambiguous, unless `allows_positional_match` is true.
    """
    if values is None:
        return values
    if collection.ids is None:
        return values if collection.row_index is None else _reorder_by_row_index(collection, values, name)
    context = collection.id_context or IdContext()
    values = _convert_data_array(values)
    if isinstance(values, Mapping):
        entries = list(values.values())
        return [entries[index] for index in match_ids(collection.ids, values, collection.name, name)]
    if hasattr(values, "iloc"):
        ids = _normalize_ids(collection.ids)
        if ids == values.index.tolist():
            return values
        if _is_indexed_by_id(collection, ids, values.index, name):
            if context.is_split and len(values) == len(ids):
                raise _create_order_error(collection, name, "scikit-learn splits and scores them by position")
            hint = f"to match by position, pass {name}.to_numpy()"
            return values.iloc[match_ids(collection.ids, values.index.tolist(), collection.name, name, hint)]
    if context.is_order_ambiguous and not allows_positional_match:
        raise ValueError(
            f"{name} has no ids, and the order of the series in {collection.name} is ambiguous: the table's rows are "
            f"interleaved, and its ids do not first appear in sorted order, but as {collection.ids[:3].tolist()}; pass "
            f"{name} as a dict or a pandas Series indexed by id, or sort the table by id"
        )
    return values


def check_label_order(collection: Collection, labels: Any, name: str) -> None:
    """Check that `labels` can be paired with `collection` by position, as the later steps of a pipeline do."""
    labels = _convert_data_array(labels)
    if reorder_by_id(collection, labels, name) is not labels:
        raise _create_order_error(collection, name, "the next step of a pipeline pairs them by position")


def pair_series_by_id(xs: Collection, ys: Collection) -> Collection:
    """Reorder `ys` to match `xs` if they share any id, and otherwise return it unchanged."""
    if xs.ids is None or ys.ids is None or not _have_common_id(_normalize_ids(xs.ids), _normalize_ids(ys.ids)):
        return ys
    hint = "they share other ids, so keep the ids that both have, or pass lists of series to pair by position"
    return ys.take(np.array(match_ids(xs.ids, ys.ids, xs.name, ys.name, hint), np.intp))


def _reorder_by_row_index(collection: Collection, values: Any, name: str) -> Any:
    """Reorder pandas `values` to match a table with one series per row, if both are indexed by the same ids."""
    index = collection.row_index
    if not hasattr(values, "iloc") or values.index.equals(index):
        return values
    indexes = (index, values.index)
    if any(_may_be_row_numbers(candidate) or not candidate.is_unique for candidate in indexes):
        return values
    if len({candidate.name for candidate in indexes} - {None}) > 1 or set(index).isdisjoint(values.index):
        return values
    hint = (
        f"scikit-learn splits them by position, so pass {name}.loc[{collection.name}.index], or {name}.to_numpy() to "
        "match by position"
    )
    return values.iloc[match_ids(index, values.index, collection.name, name, hint)]


def _may_be_row_numbers(index: Any) -> bool:
    return index.name is None and index.dtype.kind in "iu"


def _convert_data_array(values: Any) -> Any:
    """Convert a DataArray to a pandas Series that is indexed by its coordinates, unless it is a plain vector."""
    is_labeled = (
        get_library(values) == "xarray" and hasattr(values, "to_series") and (values.indexes or values.ndim > 1)
    )
    return values.to_series() if is_labeled else values


def _create_order_error(collection: Collection, name: str, reason: str) -> ValueError:
    ids = "index]" if collection.ids is None else "ids] for a SeriesCollection"
    return ValueError(
        f"{name} is indexed by id in another order than {collection.name}, but {reason}; reorder it first, with "
        f"{name}.loc[{collection.name}.{ids}"
    )


def _is_indexed_by_id(collection: Collection, ids: list[Any], index: Any, name: str) -> bool:
    """Return whether the pandas `index` contains ids, and not row numbers. Raise if it is ambiguous."""
    index_values = index.tolist()
    has_all_ids = set(ids) <= set(index_values)
    may_be_row_numbers = _may_be_row_numbers(index)
    has_entry_per_frame = len(index_values) >= len(collection.frames) > len(ids)
    if has_entry_per_frame and (may_be_row_numbers or not index.is_unique or not has_all_ids):
        raise ValueError(
            f"{name} has {len(index_values)} entries, as if for each frame, but needs one for each of the {len(ids)} "
            "series; from a long table, take one per id, as in table.groupby('id')['label'].first()"
        )
    is_default_index = may_be_row_numbers and index_values == list(range(len(index_values)))
    context = collection.id_context
    if context is not None and context.parent_ids is not None:  # the labels may have been selected with the series
        ids = _normalize_ids(context.parent_ids)
        if may_be_row_numbers and np.array_equal(index_values, np.asarray(context.parent_indices)):
            is_default_index = True
            has_all_ids = set(ids) <= set(range(len(ids)))
    if not is_default_index:
        has_ids = _have_common_id(ids, index_values)
        if has_ids and not index.is_unique and not may_be_row_numbers:
            raise ValueError(
                f"{name} must have one entry per id, but repeats {index[index.duplicated()].tolist()[0]!r}"
            )
        return has_ids and index.is_unique
    if has_all_ids:
        raise ValueError(
            f"the ids of {collection.name} begin with {ids[:3]}, and the index of {name} could contain those ids or "
            f"positions; pass {name}.rename_axis('id') to match by id, or {name}.to_numpy() to match by position"
        )
    return False


def _have_common_id(ids: list[Any], other_ids: list[Any]) -> bool:
    """Return whether two lists share an id, also as text, so that 7 and "7" raise instead of matching by position."""
    return not (set(ids).isdisjoint(other_ids) and set(map(str, ids)).isdisjoint(map(str, other_ids)))


def _normalize_ids(ids: Iterable[Any]) -> list[Any]:
    """Unwrap the 1-tuples, such as ``(7,)``, that result from partitioning a table by one column."""
    return [key[0] if isinstance(key, tuple) and len(key) == 1 else key for key in ids]
