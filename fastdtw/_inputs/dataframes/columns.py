"""Validation of column names. Columns are matched by position, so reordered columns would give wrong results."""

from collections.abc import Sequence
from typing import Any


def get_columns(values: Any) -> list[Any] | None:
    """Return the column names of a table or a `Collection`, or None."""
    values_type = type(values)  # a failed attribute lookup on a pandas instance is slow
    if not hasattr(values_type, "columns") or values.columns is None:
        return None
    if hasattr(values_type, "column_names"):  # Arrow, whose `columns` are the data
        return list(values.column_names)
    return list(values.columns)


def check_columns(columns: Sequence[Any] | None, expected: Sequence[Any] | None, names: tuple[str, str]) -> None:
    """Check that two lists of channel names are equal, if they share any name.

    Disjoint names, such as those of a left and a right hand, carry no information about the order. `names` identifies
    the sources of `columns` and `expected`.
    """
    if columns is None or expected is None:
        return
    columns = list(columns)
    expected = list(expected)
    if columns != expected and not set(columns).isdisjoint(expected):
        hint = f"select the columns {expected}" if set(columns) >= set(expected) else "rename them if they match"
        raise ValueError(
            f"tables must have the same columns in the same order, but {names[1]} has {expected} and {names[0]} has "
            f"{columns}; {hint}"
        )


def check_time_order(columns: Sequence[Any] | None, expected: Sequence[Any] | None, names: tuple[str, str]) -> None:
    """Check that two tables with one series per row have their shared columns in the same order."""
    if columns is None or expected is None:
        return
    shared_columns = set(columns) & set(expected)
    actual_order = dict.fromkeys(column for column in columns if column in shared_columns)
    expected_order = dict.fromkeys(column for column in expected if column in shared_columns)
    for actual_column, expected_column in zip(actual_order, expected_order, strict=True):
        if actual_column != expected_column:
            raise ValueError(
                f"the columns of {names[0]} are times, so they must be in the same order as in {names[1]}, "
                f"but {actual_column!r} comes before {expected_column!r}"
            )
