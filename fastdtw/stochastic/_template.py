"""Scoring and alignment with a template, expressed as point costs and a step pattern for the DTW engine."""

from math import inf, log, tau

import numpy as np

from fastdtw._align import align_costs
from fastdtw._alignment import Alignment
from fastdtw._kernels import pairs, warp
from fastdtw._models.gaussians import Gaussians
from fastdtw._models.probabilities import compute_log_probabilities
from fastdtw._runtime.memory import allocate_matrix
from fastdtw._typing import FloatArray
from fastdtw.steps import Move, StepPattern

# The columns of `move_probabilities`: the moves into (i, j) from (i-2, j-1), (i-1, j-1) and (i-1, j-2).
REPEAT_MOVE, DIAGONAL_MOVE, SKIP_MOVE = range(3)
_TIE_BREAKING_ORDER = (DIAGONAL_MOVE, REPEAT_MOVE, SKIP_MOVE)

# For each value of `scoring`, the moves in column order and the normalization.
_PATTERNS = {
    "frames": ((Move(2, 1, via=[(1, 0, 1)]), Move(1, 1), Move(1, 2, weight=0, via=[(0, 1, 1)])), "n"),
    "states": ((Move(2, 1), Move(1, 1), Move(1, 2, via=[(0, 1, 1)])), "m"),
}
SCORING_MODES = tuple(_PATTERNS)

# `compute_score` streams the cost matrix in chunks of this size.
_CELLS_PER_CHUNK = 1 << 17
_MIN_ROWS_PER_CHUNK = 64


class Template:
    """The validated parameters of a StochasticDTW.

    All arrays must be validated and contiguous. `means` and `variances` have shape (state_count, d),
    `move_probabilities` has shape (state_count, 3), and `frames` arguments have shape (n, d).
    """

    def __init__(self, means: FloatArray, variances: FloatArray, move_probabilities: FloatArray, scoring: str):
        self.means = means
        self.variances = variances
        self.move_probabilities = move_probabilities
        self.scoring = scoring
        self.state_count, self.channel_count = means.shape
        self._gaussians = Gaussians(means, variances)
        # This equivalent formula rounds differently, and keeps the scores of pickled models bitwise identical.
        self._gaussians.log_normalizers = -0.5 * (np.log(variances) + log(tau)).sum(axis=1)
        self.log_move_probabilities = compute_log_probabilities(move_probabilities)
        moves, normalization = _PATTERNS[scoring]
        penalized_moves = [
            moves[index]._replace(penalty=-self.log_move_probabilities[:, index]) for index in _TIE_BREAKING_ORDER
        ]
        self.steps = StepPattern(penalized_moves, normalization, "of stochastic DTW")

    def compute_log_densities(self, frames: FloatArray) -> FloatArray:
        """Compute the (n, state_count) log-densities of the frames."""
        out = allocate_matrix((len(frames), self.state_count), "use fewer states, or shorter series")
        return self._gaussians.compute_log_densities(frames, out)

    def compute_score(self, frames: FloatArray) -> float:
        """Compute the log-likelihood of the optimal path, or -inf if there is no path."""
        if _clip_length(len(frames), self.state_count) != len(frames):
            return -inf
        chunk_length = max(_MIN_ROWS_PER_CHUNK, _CELLS_PER_CHUNK // self.state_count)
        pair = pairs.create_streamed_pair(
            len(frames), self.state_count, lambda start: self._compute_costs(frames[start : start + chunk_length])
        )
        warp.compute_distances(pair, self.steps.compiled)
        return -pair.distance

    def compute_scaled_score(self, frames: FloatArray, drop_frames: bool) -> float:
        """Compute the score of a series of any length, scaled to one term per frame for comparison across templates."""
        _, max_length = compute_length_limits(self.state_count)
        if not drop_frames and len(frames) > max_length:
            states = resample_nearest(np.arange(self.state_count), len(frames) // 2 + 1)
            upsampled = Template(
                self.means[states], self.variances[states], self.move_probabilities[states], self.scoring
            )
            return upsampled.compute_scaled_score(frames, drop_frames)
        resampled_frames = resample_to_feasible_length(frames, self.state_count)
        term_count = self.steps.normalizer(len(resampled_frames), self.state_count)
        return self.compute_score(resampled_frames) * (len(frames) / term_count)

    def align_frames(self, frames: FloatArray) -> Alignment:
        """Compute the optimal path, as (frame, state) index pairs."""
        return align_costs(self._compute_costs(frames), steps=self.steps)

    def _compute_costs(self, frames: FloatArray) -> FloatArray:
        log_densities = self.compute_log_densities(frames)
        return np.negative(log_densities, out=log_densities)


def compute_length_limits(state_count: int) -> tuple[int, int]:
    """Compute the minimum and maximum length of a series that can be aligned with `state_count` states."""
    return state_count // 2 + 1, 2 * state_count - 1


def resample_to_feasible_length(frames: FloatArray, state_count: int) -> FloatArray:
    """Resample `frames` to the nearest length that can be aligned with `state_count` states."""
    return resample_nearest(frames, _clip_length(len(frames), state_count))


def resample_nearest(frames: np.ndarray, length: int) -> np.ndarray:
    """Resample to `length` by repeating or dropping frames; interpolation would reduce variance and inflate scores."""
    if length == len(frames):
        return frames
    return frames[(2 * np.arange(length) + 1) * len(frames) // (2 * length)]


def _clip_length(length: int, state_count: int) -> int:
    min_length, max_length = compute_length_limits(state_count)
    return min(max(length, min_length), max_length)
