"""Parsing of `X` and `lengths` into `Sequences`, the only container that the rest of the package uses."""

from dataclasses import replace
from math import isfinite
from typing import Any

import numpy as np

from fastdtw._inputs.adapters import get_library
from fastdtw._inputs.collection import read_collection, read_collections
from fastdtw._inputs.dataframes.groups import is_series_iterator
from fastdtw._inputs.dataframes.time_order import find_time_dimension, order_rows_by_time
from fastdtw._inputs.integers import check_integer_array, find_invalid_integer
from fastdtw._inputs.missing import fill_masked
from fastdtw._inputs.series import LAYOUT_HINT, check_not_empty, read_series, to_finite_array
from fastdtw._models.input_layout import contains_strings, get_row_lengths, is_sequence_collection, select_nan_policy
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._sequences import Sequences


def read_frames(X: Any, lengths: Any, channel_count: int | None) -> Sequences:
    """Read X as (frames, channels) floats. A known `channel_count` disambiguates a list of vectors."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype == float and X.flags.carray:
        sequences = Sequences(X, _validate_lengths(lengths, len(X)))
    else:
        if is_series_iterator(X) or (type(X) is np.ndarray and X.ndim == 1 and X.dtype == object):
            X = list(X)
        if is_sequence_collection(X, channel_count, lengths):
            sequences = _read_separate_sequences(X, lengths, channel_count)
        else:
            sequences = _read_concatenated_sequences(X, lengths, channel_count)
    if not isfinite(np.vdot(sequences.frames, sequences.frames)):  # faster than a mask, and allocates nothing
        sequences.missing_mask = _find_missing_values(sequences)
    return sequences


def read_symbols(X: Any, lengths: Any) -> Sequences:
    """Read X as (frames,) integer values, of integer or float dtype. A missing symbol is 0."""
    if type(X) is np.ndarray and X.dtype.kind in "iu" and X.size > 0 and X.shape in ((X.size,), (X.size, 1)):
        return Sequences(X.ravel(), _validate_lengths(lengths, len(X)))  # avoids converting to float and back
    if is_series_iterator(X):
        X = list(X)
    if contains_strings(X):
        raise ValueError(
            "X must contain integer symbols, but it contains strings; encode them from 0, for a list with "
            "alphabet = sorted(set().union(*X)); X = [[alphabet.index(symbol) for symbol in x] for x in X]"
        )
    if get_row_lengths(X) - {1}:  # a frame has one symbol, so longer rows must be sequences
        X = [np.array(row, float)[:, None] if np.ndim(row) == 1 else row for row in X]
    sequences = read_frames(X, lengths, 1)
    if sequences.frames.shape[1] != 1:
        raise ValueError(
            f"X must have one symbol per frame, got frames of shape {sequences.frames.shape}; "
            "pass one column with lengths, or a list with an array for each sequence"
        )
    symbols = sequences.frames[:, 0]
    if sequences.missing_mask is not None:
        symbols = np.where(sequences.missing_mask[:, 0], 0, symbols)
    if (index := find_invalid_integer(symbols)) is not None:
        location = sequences.format_location(index[0])
        raise ValueError(f"X must contain integer symbols, but {location} is {symbols[index]}")
    return replace(sequences, frames=symbols, columns=None, unit=None)


def check_no_partial_frames(sequences: Sequences) -> None:
    """Raise ValueError if a frame has both missing and observed channels."""
    if sequences.missing_mask is None:
        return
    partial_mask = sequences.missing_mask.any(axis=1) & ~sequences.missing_mask.all(axis=1)
    if partial_mask.any():
        raise ValueError(
            f"{sequences.format_location(int(partial_mask.argmax()))} of X is partially missing, but this model's "
            "channels are dependent, so a frame must be fully observed or fully missing; mask such frames with "
            "X[np.isnan(X).any(axis=1)] = np.nan, or use independent channels, as in IndependentHMM or "
            "GaussianHMM(covariance_type='diag')"
        )


def _validate_lengths(lengths: Any, frame_count: int) -> IndexArray:
    if lengths is None or (type(lengths) is list and lengths == [frame_count]):
        return np.array([frame_count], np.intp)
    values = to_finite_array(lengths, "lengths")
    if values.ndim != 1:
        raise ValueError(f"lengths must have one entry per sequence, got shape {values.shape}")
    hint = "if these are the frames' states, pass them as states=" if len(values) == frame_count > 1 else ""
    check_integer_array(values, "lengths", minimum=1, hint=hint)
    if values.sum() != frame_count:
        message = f"lengths must sum to the {frame_count} frames of X, but they sum to {values.sum():.0f}"
        raise ValueError(f"{message}; {hint}" if hint else message)
    return values.astype(np.intp)


def _read_separate_sequences(X: Any, lengths: Any, channel_count: int | None) -> Sequences:
    policy = select_nan_policy(X)
    if channel_count:  # the channel check detects a transposed array, so the layout heuristics are not needed
        collection = read_collection(X, "X", missing=policy)
    else:
        (collection,) = read_collections({"X": X}, missing=policy)
    if lengths is not None and not np.array_equal(lengths, collection.lengths):
        raise ValueError("X is already a collection of sequences, and lengths differs from their lengths; omit lengths")
    sequences = Sequences(
        collection.frames,
        collection.lengths,
        ids=(collection.source_indices if collection.ids is None else collection.ids).tolist(),
        columns=collection.columns,
        unit=collection.unit,
        has_ids=collection.ids is not None,
    )
    if len(collection.frames) != collection.lengths.sum() or not np.array_equal(sequences.offsets, collection.offsets):
        sequences.frames = collection.pack_frames().frames
    return sequences


def _read_concatenated_sequences(X: Any, lengths: Any, channel_count: int | None) -> Sequences:
    is_list_of_arrays = isinstance(X, (list, tuple)) and X and not isinstance(X[0], (list, tuple))
    if channel_count is None and lengths is None and is_list_of_arrays and np.size(X[0]) > 1:
        raise ValueError(
            f"X is a list of {len(X)} arrays of shape {np.shape(X[0])}, which could be frames or sequences; "
            "pass np.array(X) for frames, or [x[:, None] for x in X] for sequences of one channel"
        )
    try:
        series = read_series(X, "X", sort=lengths is None)
    except ValueError:
        if len(get_row_lengths(X)) > 1:
            raise ValueError(
                "X is a nested list, which is read as concatenated frames, but its rows differ in length; "
                "if they are sequences of one channel, pass [np.array(x)[:, None] for x in X]"
            ) from None
        raise
    values: FloatArray = fill_masked(series.values)
    check_not_empty(values, "X")
    if values.ndim > 2:
        raise ValueError(f"X has shape {values.shape}, but {LAYOUT_HINT}")
    frames = values.reshape(len(values), -1)
    sequences = Sequences(frames, _validate_lengths(lengths, len(values)), columns=series.columns, unit=series.unit)
    if lengths is not None:
        sequences.is_split_by_lengths = True
        _check_times_increase(X, sequences)
    return sequences


def _check_times_increase(X: Any, sequences: Sequences) -> None:
    """Raise ValueError if the time index of concatenated X decreases other than at the start of a sequence."""
    if hasattr(X, "iloc"):
        index = X.index
    elif get_library(X) == "xarray" and (dimension := find_time_dimension(X)) is not None:
        index = X.get_index(dimension)
    else:
        return
    sequence_indices = np.repeat(np.arange(len(sequences.lengths)), sequences.lengths)
    is_misplaced = order_rows_by_time(index, sequence_indices, "X") != np.arange(len(index))
    if is_misplaced.any():
        raise ValueError(
            f"X is not sorted by its time index at {sequences.format_location(int(is_misplaced.argmax()))}; sort each "
            "sequence by time, or pass np.asarray(X) to keep the order of the rows"
        )


def _find_missing_values(sequences: Sequences) -> np.ndarray | None:
    """Return the NaN mask, or None if there is no NaN. Raise ValueError for an infinite value."""
    frames = sequences.frames
    if np.isinf(frames).any():
        row, channel = np.argwhere(np.isinf(frames))[0]
        raise ValueError(
            f"X must be finite, but {sequences.format_location(row)} has {frames[row, channel]} in channel {channel}; "
            "replace it, or mark it as missing with NaN"
        )
    missing_mask = np.isnan(frames)
    return missing_mask if missing_mask.any() else None
