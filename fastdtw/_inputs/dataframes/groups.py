"""Partitioning of a long table, which has one row per frame, into series by a group-by or an (id, time) index."""

from collections.abc import Iterator
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from fastdtw._inputs.dataframes.sort_keys import IdContext, combine_keys, create_id_context, sort_rows
from fastdtw._inputs.dataframes.time_order import compute_index_keys, is_date_index, is_time_index, order_rows_by_time
from fastdtw._typing import IndexArray

_ROW_COLUMN = "__fastdtw_row__"


class Groups(NamedTuple):
    """The rows of a long table, partitioned into series."""

    table: Any  # the value column, or a table with one column per channel, in the input's row order
    rows: IndexArray  # row indices, ordered by series and then by time
    lengths: IndexArray
    ids: list[Any]
    id_context: IdContext


def is_long_table(values: Any) -> bool:
    """Return whether `values` is a group-by, or a pandas object with a MultiIndex."""
    return is_group_by(values) or getattr(getattr(values, "index", None), "nlevels", 1) > 1


def is_group_by(values: Any) -> bool:
    """Return whether `values` is a pandas or polars group-by."""
    is_polars = hasattr(type(values), "map_groups") and hasattr(values, "maintain_order")
    return is_polars or hasattr(type(values), "ngroup")


def is_series_iterator(values: Any) -> bool:
    """Return whether `values` is an iterator other than a group-by, which in polars 1 is an iterator too."""
    return isinstance(values, Iterator) and not is_group_by(values)


def find_groups(values: Any, name: str) -> Groups:
    """Find the rows and the id of each series of a long table."""
    if not is_group_by(values):
        return _find_index_groups(values, name)
    if hasattr(values, "ngroup"):
        return _find_pandas_groups(values, name)
    return _find_polars_groups(values)


def _create_empty_groups(table: Any) -> Groups:
    return Groups(table, np.empty(0, np.intp), np.empty(0, np.intp), [], IdContext())


def _find_pandas_groups(group_by: Any, name: str) -> Groups:
    """Take the groups from `ngroup`, since `size` lists them in another order on pandas 2."""
    table = group_by.shift(0)  # drops the key columns
    group_numbers = group_by.ngroup().to_numpy(np.float64, na_value=np.nan)
    keyed_rows = np.flatnonzero(group_numbers >= 0)  # a row with a null key has no group
    if not len(keyed_rows):
        return _create_empty_groups(table)
    keyed_numbers = group_numbers[keyed_rows].astype(np.intp)
    sizes = np.bincount(keyed_numbers)
    numbers = np.flatnonzero(sizes)  # a group may be empty
    lengths = sizes[numbers]
    id_codes = ((sizes > 0).cumsum() - 1)[keyed_numbers]

    grouper = group_by._grouper if hasattr(group_by, "_grouper") else group_by.grouper  # renamed in pandas 2.2
    if len(grouper.result_index) == len(numbers):
        ids = grouper.result_index.tolist()
    else:  # pandas versions number empty groups differently, so each key is looked up, which is slower
        key_by_number = {group_numbers[rows[0]]: key for key, rows in group_by.indices.items() if len(rows)}
        keys = (key_by_number.get(number, np.nan) for number in numbers)
        ids = [key.item() if isinstance(key, (np.number, np.bool_)) else key for key in keys]
    index = _find_binned_times(group_by, grouper, table.index)
    rows = keyed_rows[order_rows_by_time(index[keyed_rows], id_codes, name)]
    if (input_rows := getattr(grouper, "indexer", None)) is not None:  # a pd.Grouper has sorted the table
        table = table.iloc[input_rows.argsort()]
        rows = input_rows[rows]
    return Groups(table, rows, lengths, ids, IdContext() if group_by.sort else create_id_context(id_codes, ids))


def _find_binned_times(group_by: Any, grouper: Any, default: Any) -> Any:
    """Return the date column of ``groupby([id, pd.Grouper(key=..., freq=...)])`` as an index, or else `default`."""
    keys = group_by.keys if isinstance(group_by.keys, list) else []
    columns = [key.key for key in keys if getattr(key, "freq", None) is not None and getattr(key, "key", None)]
    tables = [grouping.obj for key, grouping in zip(keys, grouper.groupings, strict=False) if isinstance(key, str)]
    return tables[0].set_index(columns[0]).index if columns and tables else default


def _find_polars_groups(group_by: Any) -> Groups:
    group_by = copy(group_by)
    group_by.maintain_order = True  # the default order is nondeterministic
    table = group_by.df
    group_by.df = table.with_row_index(_ROW_COLUMN)
    key_names = group_by.agg([]).columns
    *key_columns, row_lists = group_by.agg(_ROW_COLUMN).get_columns()
    if not len(row_lists):
        return _create_empty_groups(table)
    ids = list(zip(*key_columns, strict=True)) if len(key_columns) > 1 else key_columns[0].to_list()
    rows = row_lists.explode().to_numpy().astype(np.intp)
    lengths = row_lists.list.len().to_numpy().astype(np.intp)
    id_codes = np.empty_like(rows)
    id_codes[rows] = np.repeat(np.arange(len(ids)), lengths)
    value_table = table.select([column for column in table.columns if column not in key_names])
    return Groups(value_table, rows, lengths, ids, create_id_context(id_codes, ids))


def _find_index_groups(table: Any, name: str) -> Groups:
    """Group by a MultiIndex whose last level is the time and whose other levels form the id."""
    index = table.index
    if not len(index):
        return _create_empty_groups(table)
    for level, codes in enumerate(index.codes):
        if codes.min() < 0:
            raise ValueError(f"level {level} of the index of {name} is missing in row {codes.argmin()}")
    time_keys = _compute_time_keys(index, name)[index.codes[-1]]
    id_codes = table.groupby(level=list(range(index.nlevels - 1)), sort=False, observed=True).ngroup().to_numpy()
    rows, repeated_rows = sort_rows(combine_keys(id_codes, time_keys))
    if len(repeated_rows):
        raise ValueError(
            f"{name} is indexed by (id, time), but has several rows for {index[repeated_rows[:1]].tolist()[0]}; "
            f"to average them, pass {name}.groupby(level={list(range(index.nlevels))}, sort=False).mean()"
        )
    lengths = np.bincount(id_codes)
    ids = index[rows[lengths.cumsum() - lengths]].droplevel(-1).tolist()
    return Groups(table, rows, lengths, ids, create_id_context(id_codes, ids))


def _compute_time_keys(index: Any, name: str) -> np.ndarray:
    """Return a sort key for each unique value of the last level of `index`."""
    times = index.levels[-1]
    keys = compute_index_keys(times)
    if keys is None or (is_date_index(index.levels[0]) and not is_time_index(times)):
        raise ValueError(
            f"the index of {name} should be (id, time), but begins with {index[:1].tolist()}; if it is (time, id), "
            f"pass {name}.swaplevel(); if the rows of each id are in time order, pass {name}.groupby(level=0); "
            f"if each row is a series, pass {name}.to_numpy()"
        )
    return keys
