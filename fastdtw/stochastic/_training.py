"""The steps of Viterbi training: initialization, alignment and re-estimation."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from fastdtw._models.cancellation import iterate_with_cancellation
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.stochastic._template import DIAGONAL_MOVE, REPEAT_MOVE, SKIP_MOVE, Template, resample_nearest

# With p per frame, all paths are equally likely. This p makes the move probabilities (p**2, p, p) sum to 1.
_FRAME_PROBABILITY = sqrt(2) - 1
_INITIAL_MOVE_PROBABILITIES = (_FRAME_PROBABILITY**2, _FRAME_PROBABILITY, _FRAME_PROBABILITY)
_MIN_MOVE_PROBABILITY = 0.01  # a move that is absent from the training paths must remain possible


class PathStatistics(NamedTuple):
    """The statistics of the optimal paths of all training sequences."""

    score: float
    frame_indices: IndexArray  # for each scored cell, its index in the concatenated frames
    state_indices: IndexArray  # for each scored cell, its state
    move_counts: IndexArray  # (state_count, 3)


def initialize_template(sequences: list[FloatArray], state_count: int, variances: FloatArray, scoring: str) -> Template:
    """Create the template equivalent to standard DTW: the mean sequence, equal variances and equally likely paths."""
    resampled = np.array([resample_nearest(frames, state_count) for frames in sequences])
    means = resampled[0] + (resampled - resampled[0]).mean(axis=0)
    move_probabilities = np.tile(_INITIAL_MOVE_PROBABILITIES, (state_count, 1))
    return Template(means, np.tile(variances, (state_count, 1)), move_probabilities, scoring)


def compute_path_statistics(template: Template, sequences: list[FloatArray]) -> PathStatistics:
    """Align each sequence with `template`, and collect the statistics of the paths."""
    alignments = [template.align_frames(frames) for frames in iterate_with_cancellation(sequences)]
    paths = [alignment.path for alignment in alignments]
    frame_indices, state_indices = np.concatenate(paths).T
    offsets = np.cumsum([0, *map(len, sequences[:-1])])
    frame_indices = frame_indices + np.repeat(offsets, list(map(len, paths)))

    # A two-cell move is a diagonal stride followed by a stride along one axis.
    frame_strides = np.diff(frame_indices, prepend=-1)
    state_strides = np.diff(state_indices, prepend=-1)
    is_intermediate = np.append((frame_strides * state_strides == 0)[1:], False)
    is_move_end = (state_indices > 0) & ~is_intermediate
    moves = np.select(
        [frame_strides > state_strides, frame_strides < state_strides], [REPEAT_MOVE, SKIP_MOVE], DIAGONAL_MOVE
    )
    move_counts = np.bincount((3 * state_indices + moves)[is_move_end], minlength=3 * template.state_count)

    scored_cells = frame_strides > 0 if template.scoring == "frames" else slice(None)
    score = -sum(alignment.distance for alignment in alignments)
    return PathStatistics(score, frame_indices[scored_cells], state_indices[scored_cells], move_counts.reshape(-1, 3))


def reestimate_template(
    template: Template,
    frames: FloatArray,
    statistics: PathStatistics,
    min_variances: FloatArray,
    shared_variances: bool,
) -> Template:
    """Compute the maximum-likelihood template for the paths, subject to the variance and probability floors.

    `frames` is the concatenation of the aligned sequences. A state with no frames keeps its distribution.
    """
    state_count, channel_count = template.means.shape
    state_indices = statistics.state_indices
    occupancy = np.bincount(state_indices, minlength=state_count)[:, None]
    flat_indices = (state_indices[:, None] * channel_count + np.arange(channel_count)).ravel()

    def average_by_state(values: FloatArray) -> FloatArray:
        sums = np.bincount(flat_indices, values.ravel(), state_count * channel_count)
        return sums.reshape(state_count, channel_count) / np.maximum(occupancy, 1)

    # Summing residuals from the previous means preserves precision when the data has a large offset.
    aligned_frames = frames[statistics.frame_indices]
    means = template.means + average_by_state(aligned_frames - template.means[state_indices])
    squared_residuals = (aligned_frames - means[state_indices]) ** 2
    if shared_variances:
        variances = np.tile(squared_residuals.mean(axis=0), (state_count, 1))
    else:
        variances = np.where(occupancy > 0, average_by_state(squared_residuals), template.variances)

    move_probabilities = template.move_probabilities.copy()
    has_moves = statistics.move_counts.any(axis=1)
    move_probabilities[has_moves] = _estimate_move_probabilities(statistics.move_counts[has_moves])
    return Template(means, np.maximum(variances, min_variances), move_probabilities, template.scoring)


def _estimate_move_probabilities(counts: IndexArray) -> FloatArray:
    """Compute the maximum-likelihood probabilities for each row of `counts`, subject to the probability floor."""
    is_clamped = np.zeros(counts.shape, bool)
    for _ in range(counts.shape[1]):  # clamping one probability can push another below the floor
        free_counts = np.where(is_clamped, 0, counts)
        free_mass = 1 - _MIN_MOVE_PROBABILITY * is_clamped.sum(axis=1, keepdims=True)
        free_probabilities = free_mass * free_counts / free_counts.sum(axis=1, keepdims=True)
        probabilities = np.where(is_clamped, _MIN_MOVE_PROBABILITY, free_probabilities)
        is_clamped |= probabilities < _MIN_MOVE_PROBABILITY
    return probabilities
