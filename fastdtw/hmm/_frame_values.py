"""Values that have one entry per frame of X: known states and covariates as input, and per-frame results as output."""

from collections.abc import ValuesView
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastdtw._inputs.adapters import unwrap_input
from fastdtw._inputs.collection import read_collection
from fastdtw._inputs.dataframes.groups import find_groups, is_group_by, is_long_table
from fastdtw._inputs.dataframes.ids import match_ids
from fastdtw._inputs.dataframes.time_order import check_time_sorted, is_time_index
from fastdtw._inputs.integers import find_invalid_integer
from fastdtw._inputs.missing import MissingPolicy, fill_masked
from fastdtw._inputs.series import read_series
from fastdtw._inputs.stacking import is_keyed_or_nested
from fastdtw._models.input_layout import contains_strings
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._sequences import Sequences


class FrameValues(NamedTuple):
    """A row of values for each frame, in the order of `Sequences.frames`."""

    values: FloatArray  # (frames, columns); NaN if missing
    columns: list[Any] | None
    unit: str | None


def read_known_states(states: Any, X: Any, sequences: Sequences, state_count: int) -> IndexArray | None:
    """Return the state of each frame of `sequences`, with -1 where it is unknown, or None if all are unknown."""
    if contains_strings(states):
        raise ValueError(
            "states must contain integers, but it contains strings; encode them from 0, for a flat list with "
            "names, states = np.unique(states, return_inverse=True)"
        )
    values = _read_frame_values(states, "states", X, sequences, "pass -1 for each frame whose state is unknown").values
    if values.shape[1] != 1:
        raise ValueError(f"states must have one entry for each frame of X, but it has {values.shape[1]}")
    values = np.where(np.isnan(values), -1, values).ravel()
    if (index := find_invalid_integer(values, minimum=-1, maximum=state_count - 1)) is not None:
        raise ValueError(
            f"states must contain integers from 0 to {state_count - 1} for n_components={state_count}, or -1 where "
            f"unknown, but {sequences.format_location(index[0])} has {values[index]:g}"
        )
    return values.astype(np.intp) if values.max() >= 0 else None


def read_covariates(covariates: Any, name: str, X: Any, sequences: Sequences, future_count: int = 0) -> FrameValues:
    """Read a row of covariates for each frame of `sequences`, and for `future_count` frames after a single sequence."""
    if future_count:
        sequences = replace(sequences, lengths=sequences.lengths + future_count)
    result = _read_frame_values(covariates, name, X, sequences, future_count=future_count)
    if np.isinf(result.values).any():
        row, column = np.argwhere(np.isinf(result.values))[0]
        raise ValueError(
            f"{name} must be finite, but {sequences.format_location(row)} has {result.values[row, column]} in column "
            f"{column}"
        )
    return result


def check_row_order(X: Any, sequences: Sequences) -> None:
    """Raise ValueError if X was sorted by its time index, since per-frame values could then be in either order."""
    if type(X) is not np.ndarray and not sequences.is_split_by_lengths:
        check_time_sorted(X, "X")


def restore_row_order(values: np.ndarray, X: Any, sequences: Sequences, skipped_count: int = 0) -> np.ndarray:
    """Reorder per-frame `values` to match the rows of X, if X is a long table that was grouped by id.

    `values` has no rows for the first `skipped_count` frames.
    """
    if sequences.has_ids and is_long_table(X):
        return values[np.argsort(find_groups(X, "X").rows[skipped_count:])]
    return values


def _read_frame_values(
    values: Any, name: str, X: Any, sequences: Sequences, id_hint: str = "", future_count: int = 0
) -> FrameValues:
    """Read `values` that are grouped by sequence, or that have a row for each row of X."""
    check_row_order(X, sequences)
    if _is_grouped_by_sequence(values, sequences):
        check_time_sorted(values, name)
        return _concatenate_groups(values, name, X, sequences, id_hint)
    series = read_series(values, name, sort=False)
    array = fill_masked(series.values)
    rows = None
    row_count = int(sequences.lengths.sum())
    if sequences.has_ids and is_long_table(X):
        groups = find_groups(X, "X")
        if future_count or not hasattr(groups.table, "iloc"):
            raise ValueError(
                f"the rows of X are grouped by id, which may reorder them, so group {name} in the same way"
            )
        X = groups.table
        rows = groups.rows
        row_count = len(X)
    if array.ndim > 2 or len(array) != row_count or array.size == 0:
        counts = {"frames of X": row_count - future_count, "future frames": future_count}
        frames = " and ".join(f"the {count} {noun}" for noun, count in counts.items() if count)
        raise ValueError(f"{name} must have an entry for each of {frames}, got shape {array.shape}")
    _check_same_index(values, name, X)
    if future_count:
        check_time_sorted(values, name)
    array = array.reshape(row_count, -1)
    return FrameValues(array if rows is None else array[rows], series.columns, series.unit)


def _check_same_index(values: Any, name: str, X: Any) -> None:
    """Raise ValueError if pairing the rows of two pandas objects by position would contradict their labels."""
    if not hasattr(values, "iloc") or not hasattr(X, "iloc"):
        return
    index = values.index[: len(X)]
    if index.equals(X.index):
        return
    if (is_time_index(index) and is_time_index(X.index)) or set(index) == set(X.index):
        raise ValueError(
            f"{name} must have the index of X, but its labels or their order differ; align it with "
            f"{name}.reindex(X.index), or pass {name}.to_numpy() to pair the rows by position"
        )


def _is_grouped_by_sequence(values: Any, sequences: Sequences) -> bool:
    if isinstance(values, ValuesView):
        return True
    if is_keyed_or_nested(values):
        return sequences.has_ids or is_group_by(values) or not is_long_table(values)
    if hasattr(values, "columns"):
        return False
    rows = values if isinstance(values, (list, tuple)) else np.atleast_1d(unwrap_input(values))
    if len(rows) != len(sequences.lengths):
        return False
    has_single_frames = len(rows) == sequences.lengths.sum()  # a vector is then one frame's row, not a sequence
    return np.ndim(rows[0]) > int(has_single_frames)


def _concatenate_groups(values: Any, name: str, X: Any, sequences: Sequences, id_hint: str) -> FrameValues:
    """Concatenate per-sequence `values` in the order of `sequences.frames`, matching ids if both have them."""
    collection = read_collection(values, name, missing=MissingPolicy.ALLOW)
    ids = sequences.get_ids()
    if sequences.has_ids and collection.ids is not None:
        collection = collection.take(np.array(match_ids(ids, collection.ids, "X", name, hint=id_hint), np.intp))
    if len(collection) != len(ids):
        raise ValueError(f"{name} must have the {len(ids)} sequences of X, got {len(collection)}")
    is_padded = getattr(X, "ndim", 0) >= 3 and collection.common_length == X.shape[1] >= sequences.lengths.max()
    if not is_padded and not np.array_equal(collection.lengths, sequences.lengths):
        index = int((collection.lengths != sequences.lengths).argmax())
        raise ValueError(
            f"{name} must have an entry for each frame of X, but sequence {ids[index]!r} has length "
            f"{sequences.lengths[index]} in X and {collection.lengths[index]} in {name}"
        )
    frames = replace(collection, lengths=sequences.lengths).pack_frames().frames
    return FrameValues(frames, collection.columns, collection.unit)
