"""The container for a model's input, and its division into blocks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastdtw._public import public
from fastdtw._typing import FloatArray, IndexArray

# Blocks do not depend on n_jobs, so sums are bitwise identical for any worker count.
_SCORES_PER_BLOCK = 1 << 16
_MIN_BLOCK_LENGTH = 2048  # frames


@public("fastdtw.hmm")
@dataclass(eq=False)
class Sequences:
    """Validated sequences, concatenated: the form in which models and `Emissions` receive any input.

    The arrays may share memory with the caller's data, so they must not be modified.

    Attributes
    ----------
    frames : ndarray of shape (frames, n_features), or (frames,) for symbols
        A missing value is NaN, and a missing symbol is 0.
    lengths : ndarray of shape (sequences,)
        The frame count of each sequence.
    missing_mask : ndarray of shape (frames, n_features), or None
        True where a value is missing. None if no value is.
    known_states : ndarray of shape (frames,), or None
        The `states` that were passed to `fit`, with -1 where the state is unknown.
    ids : sequence, or None
        The id of each sequence, or its index in X.
    columns : list, or None
        The channel names, if X was a DataFrame.
    unit : str, or None
        The time unit, if X contained dates or durations.
    has_ids : bool
        Whether `ids` came from X, and are not indices.
    is_split_by_lengths : bool
        Whether X was concatenated and `lengths` divided it, so that its times may restart.
    transition_covariates : ndarray of shape (frames, n_covariates), or None
        Row t determines the transition into frame t.
    regressor_count : int
        The number of trailing columns of `frames` that hold lagged frames and then covariates, and not observations.

    See Also
    --------
    HiddenMarkovModel.read_sequences : Creates this from X.

    Examples
    --------
    >>> from fastdtw.hmm import GaussianHMM
    >>> sequences = GaussianHMM().read_sequences({"a": [1, 2], "b": [3, 4, 5]})
    >>> sequences.frames.shape, sequences.format_location(3)
    ((5, 1), "frame 1 of sequence 'b'")
    """

    frames: np.ndarray
    lengths: IndexArray
    missing_mask: np.ndarray | None = None
    known_states: IndexArray | None = None
    ids: Sequence[Any] | None = None
    columns: list[Any] | None = None
    unit: str | None = None
    has_ids: bool = False
    is_split_by_lengths: bool = False
    transition_covariates: FloatArray | None = None
    regressor_count: int = 0
    _origin: "_Origin | None" = None

    @property
    def observations(self) -> np.ndarray:
        """The columns of `frames` that are not regressors."""
        return self.frames[:, : -self.regressor_count] if self.regressor_count else self.frames

    @cached_property
    def offsets(self) -> IndexArray:
        """The row of `frames` at which each sequence starts."""
        return self.lengths.cumsum() - self.lengths

    def get_ids(self) -> Sequence[Any]:
        """Return the id of each sequence, or its index if there are no ids."""
        return range(len(self.lengths)) if self.ids is None else self.ids

    def format_location(self, row: int) -> str:
        """Name the frame and the sequence of a row of `frames`, for an error message."""
        if self._origin is not None:
            return self._origin.sequences.format_location(int(self._origin.rows[row]))
        if self.ids is None and len(self.lengths) == 1:
            return f"frame {row}"
        index = int(self.offsets.searchsorted(row, side="right")) - 1
        return f"frame {row - self.offsets[index]} of sequence {self.get_ids()[index]!r}"


class _Origin(NamedTuple):
    """The sequences that some frames were selected from, and their rows there, for error messages."""

    sequences: Sequences
    rows: IndexArray | range


def compute_block_length(state_count: int) -> int:
    """Compute the frame count whose (frames, state_count) log-densities fit in the CPU cache."""
    return max(_MIN_BLOCK_LENGTH, _SCORES_PER_BLOCK // state_count)


def split_blocks(sequences: Sequences, state_count: int, min_block_length: int = 0) -> list[Sequences]:
    """Split into blocks of consecutive whole sequences. A sequence that is longer than a block forms its own."""
    lengths = sequences.lengths
    if len(lengths) == 1:
        return [sequences]
    block_length = max(compute_block_length(state_count), min_block_length)
    frame_count = len(sequences.frames)
    if frame_count <= block_length:
        return [sequences]
    edges = np.append(0, lengths.cumsum())
    regular_cuts = edges.searchsorted([*range(0, frame_count, block_length), frame_count])
    long_indices = np.flatnonzero(lengths > block_length)
    cuts = np.unique(np.r_[regular_cuts, long_indices, long_indices + 1]).tolist()
    return [slice_sequences(sequences, start, stop) for start, stop in pairwise(cuts)]


def slice_sequences(sequences: Sequences, start: int, stop: int) -> Sequences:
    """Return a view of the sequences with indices from `start` to `stop`, exclusive."""
    rows = slice(sequences.offsets[start], sequences.offsets[stop - 1] + sequences.lengths[stop - 1])
    return _slice_rows(sequences, rows, sequences.lengths[start:stop], sequences.get_ids()[start:stop])


def slice_frames(sequence: Sequences, start: int, stop: int) -> Sequences:
    """Return a view of the frames from `start` to `stop`, exclusive, of a single sequence."""
    lengths = np.array([min(stop, len(sequence.frames)) - start])
    return _slice_rows(sequence, slice(start, stop), lengths, sequence.get_ids())


def select_frames(sequences: Sequences, rows: IndexArray) -> Sequences:
    """Copy the frames at `rows`, which must have no missing values, into a single sequence."""
    return Sequences(
        sequences.frames.take(rows, axis=0),
        np.array([len(rows)]),
        regressor_count=sequences.regressor_count,
        _origin=_Origin(sequences, rows),
    )


def count_observed_frames(sequences: Sequences) -> int:
    """Count the frames that have at least one observed channel."""
    if sequences.missing_mask is None:
        return len(sequences.frames)
    return len(sequences.frames) - int(sequences.missing_mask.all(axis=1).sum())


def impute_missing(sequences: Sequences) -> Sequences:
    """Fill each gap by reflecting the values before it, which preserves the local mean and variance."""
    if sequences.missing_mask is None:
        return sequences
    frames = sequences.frames.copy()
    for channel, values in enumerate(frames.reshape(len(frames), -1).T):
        missing_rows = np.flatnonzero(sequences.missing_mask[:, channel])
        observed_rows = np.flatnonzero(~sequences.missing_mask[:, channel])
        if len(observed_rows) == 0:
            raise ValueError(f"channel {channel} of X has only missing values, so it cannot be fitted; remove it")
        previous_indices = np.maximum(observed_rows.searchsorted(missing_rows) - 1, 0)
        distances = abs(missing_rows - observed_rows[previous_indices])
        reflected_indices = abs(previous_indices + 1 - distances) % len(observed_rows)
        values[missing_rows] = values[observed_rows[reflected_indices]]
    return replace(sequences, frames=frames, missing_mask=None)


def append_regressors(sequences: Sequences, lag_count: int, covariates: FloatArray | None) -> Sequences:
    """Append the `lag_count` previous frames, latest first, and the `covariates` to each frame.

    A frame with an unavailable regressor becomes missing, so the likelihood is conditional on it.
    """
    frame_count, channel_count = sequences.frames.shape
    lag_width = lag_count * channel_count
    regressor_count = lag_width + (0 if covariates is None else covariates.shape[1])
    frames = np.empty((frame_count, channel_count + regressor_count))
    for lag in range(lag_count + 1):
        frames[lag:, lag * channel_count : (lag + 1) * channel_count] = sequences.frames[: max(frame_count - lag, 0)]
    if covariates is not None:
        frames[:, channel_count + lag_width :] = covariates
    times = np.arange(frame_count) - np.repeat(sequences.offsets, sequences.lengths)
    is_unobserved = np.isnan(sequences.frames).all(axis=1)
    frames[(times < lag_count) | is_unobserved | np.isnan(frames[:, channel_count:]).any(axis=1)] = np.nan
    missing_mask = np.isnan(frames)
    return replace(
        sequences,
        frames=frames,
        missing_mask=missing_mask if missing_mask.any() else None,
        regressor_count=regressor_count,
    )


def _slice_rows(sequences: Sequences, rows: slice, lengths: IndexArray, ids: Sequence[Any]) -> Sequences:
    origin = _Origin(sequences, range(len(sequences.frames))[rows])
    view = Sequences(
        sequences.frames[rows], lengths, ids=ids, regressor_count=sequences.regressor_count, _origin=origin
    )
    if sequences.transition_covariates is not None:
        view.transition_covariates = sequences.transition_covariates[rows]
    if sequences.missing_mask is not None and sequences.missing_mask[rows].any():
        view.missing_mask = sequences.missing_mask[rows]
    if sequences.known_states is not None:
        view.known_states = sequences.known_states[rows]
    return view
