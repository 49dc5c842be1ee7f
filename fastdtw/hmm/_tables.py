"""The Viterbi, forward and forward-backward algorithms on a matrix of log scores, for any emission model."""

from typing import Any

import numpy as np

from fastdtw._inputs.series import to_float_array
from fastdtw._kernels import markov
from fastdtw._public import public
from fastdtw._typing import FloatArray, IndexArray, SeriesLike
from fastdtw.hmm._validation import validate_log_scores


@public("fastdtw.hmm")
def viterbi(
    log_emissions: SeriesLike, log_transitions: SeriesLike, log_start: SeriesLike, log_end: SeriesLike = None
) -> tuple[float, IndexArray]:
    """Find the state path with the highest log score.

    A path's log score is the sum of its start, emission, transition and end scores. They are natural logarithms and
    need not be normalized; ``-inf`` forbids. Ties go to the lower state index, backtracking from the last frame.

    Parameters
    ----------
    log_emissions : array-like of shape (T, K)
        The score of each frame in each state.
    log_transitions : array-like of shape (K, K), (T, K, K) or (T - 1, K, K)
        Entry (i, j) is the score of a transition from state i to state j. Of T matrices, matrix t applies to the move
        into frame t, so the first is unused; T - 1 matrices omit that one.
    log_start : array-like of shape (K,)
        The score of starting in each state.
    log_end : array-like of shape (K,), optional
        The score of ending in each state; by default, 0.

    Returns
    -------
    log_score : float
    states : ndarray of shape (T,)

    Raises
    ------
    ValueError
        If no path is possible. The message names the first unreachable frame.

    See Also
    --------
    forward : Sum over all paths.
    posteriors : State probabilities per frame.

    References
    ----------
    A. J. Viterbi (1967). Error bounds for convolutional codes and an asymptotically optimum decoding algorithm. IEEE
    Transactions on Information Theory 13(2), 260-269.

    Examples
    --------
    >>> from fastdtw.hmm import viterbi
    >>> log_score, states = viterbi([[0, -5], [-2, -1], [-5, 0]], [[0, -1], [-1, 0]], [0, 0])
    >>> log_score, states.tolist()
    (-2.0, [0, 1, 1])
    """
    arguments = _build_kernel_arguments(log_emissions, log_transitions, log_start, log_end)
    states = np.empty(len(arguments[0]), np.intp)
    scores, impossible_frames = markov.run_viterbi(*arguments, states)
    _check_path_exists(impossible_frames[0], len(states), log_end)
    return float(scores[0]), states


@public("fastdtw.hmm")
def forward(
    log_emissions: SeriesLike, log_transitions: SeriesLike, log_start: SeriesLike, log_end: SeriesLike = None
) -> float:
    """Compute the log-sum-exp of all paths' log scores, which for log-probabilities is the log-likelihood.

    Parameters
    ----------
    log_emissions : array-like of shape (T, K)
        The score of each frame in each state.
    log_transitions : array-like of shape (K, K), (T, K, K) or (T - 1, K, K)
        Entry (i, j) is the score of a transition from state i to state j. Of T matrices, matrix t applies to the move
        into frame t, so the first is unused; T - 1 matrices omit that one.
    log_start : array-like of shape (K,)
        The score of starting in each state.
    log_end : array-like of shape (K,), optional
        The score of ending in each state; by default, 0.

    Returns
    -------
    float
        ``-inf`` if no path is possible.

    See Also
    --------
    viterbi : The best single path.
    posteriors : State probabilities per frame.

    References
    ----------
    L. R. Rabiner (1989). A tutorial on hidden Markov models and selected applications in speech recognition.
    Proceedings of the IEEE 77(2), 257-286.

    Examples
    --------
    >>> import numpy as np
    >>> from fastdtw.hmm import forward
    >>> round(float(np.exp(forward(np.zeros((3, 2)), np.zeros((2, 2)), np.zeros(2)))))  # counts the paths
    8
    """
    scores, _ = markov.run_forward(*_build_kernel_arguments(log_emissions, log_transitions, log_start, log_end))
    return float(scores[0])


@public("fastdtw.hmm")
def posteriors(
    log_emissions: SeriesLike, log_transitions: SeriesLike, log_start: SeriesLike, log_end: SeriesLike = None
) -> FloatArray:
    """Compute the probability of each state at each frame, given all the frames.

    Parameters
    ----------
    log_emissions : array-like of shape (T, K)
        The score of each frame in each state.
    log_transitions : array-like of shape (K, K), (T, K, K) or (T - 1, K, K)
        Entry (i, j) is the score of a transition from state i to state j. Of T matrices, matrix t applies to the move
        into frame t, so the first is unused; T - 1 matrices omit that one.
    log_start : array-like of shape (K,)
        The score of starting in each state.
    log_end : array-like of shape (K,), optional
        The score of ending in each state; by default, 0.

    Returns
    -------
    ndarray of shape (T, K)
        Each row sums to 1.

    Raises
    ------
    ValueError
        If no path is possible. The message names the first unreachable frame.

    See Also
    --------
    viterbi : The best single path.
    forward : Sum over all paths.

    References
    ----------
    L. R. Rabiner (1989). A tutorial on hidden Markov models and selected applications in speech recognition.
    Proceedings of the IEEE 77(2), 257-286.

    Examples
    --------
    >>> import numpy as np
    >>> from fastdtw.hmm import posteriors
    >>> posteriors(np.log([[3, 1], [1, 1]]), np.zeros((2, 2)), np.zeros(2)).round(2).tolist()
    [[0.75, 0.25], [0.5, 0.5]]
    """
    arguments = _build_kernel_arguments(log_emissions, log_transitions, log_start, log_end)
    probabilities = np.empty(arguments[0].shape)
    _, impossible_frames = markov.run_forward_backward(*arguments, probabilities)
    _check_path_exists(impossible_frames[0], len(probabilities), log_end)
    return probabilities


class _TransitionStack:
    """The kernels' `TransitionSource` for an array with one matrix per frame, or per frame after the first."""

    def __init__(self, matrices: FloatArray, frame_count: int, state_count: int):
        expected_shapes = [(count, state_count, state_count) for count in (frame_count, frame_count - 1)]
        if matrices.shape not in expected_shapes:
            raise ValueError(
                f"log_transitions with a matrix per frame must have shape {expected_shapes[0]} or "
                f"{expected_shapes[1]}, got {matrices.shape}"
            )
        self.matrices = validate_log_scores(matrices, "log_transitions") if len(matrices) else matrices
        self.first_frame = frame_count - len(matrices)

    def compute_log_transitions(self, start: int, stop: int) -> FloatArray:
        if start >= self.first_frame:
            return self.matrices[start - self.first_frame : stop - self.first_frame]
        return np.concatenate([np.zeros((1, *self.matrices.shape[1:])), self.matrices[: stop - 1]])


def _build_kernel_arguments(
    log_emissions: Any, log_transitions: Any, log_start: Any, log_end: Any
) -> tuple[FloatArray, None, IndexArray, Any, FloatArray, FloatArray]:
    """Validate the scores, and return the leading arguments of a Markov kernel for one sequence."""
    log_emissions = validate_log_scores(log_emissions, "log_emissions")
    if log_emissions.ndim != 2:
        raise ValueError(f"log_emissions must have shape (frames, states), got {log_emissions.shape}")
    frame_count, state_count = log_emissions.shape

    def validate_state_scores(values: Any, name: str, shape: tuple[int, ...]) -> FloatArray:
        scores = validate_log_scores(values, name)
        if scores.shape != shape:
            raise ValueError(
                f"{name} must have shape {shape}, got {scores.shape}; "
                f"log_emissions is (frames, states) = {log_emissions.shape}"
            )
        return scores

    log_transitions = to_float_array(log_transitions, "log_transitions")
    if log_transitions.ndim == 3:
        log_transitions = _TransitionStack(log_transitions, frame_count, state_count)
    else:
        log_transitions = validate_state_scores(log_transitions, "log_transitions", (state_count, state_count))
    log_start = validate_state_scores(log_start, "log_start", (state_count,))
    log_end = np.zeros(state_count) if log_end is None else validate_state_scores(log_end, "log_end", (state_count,))
    return log_emissions, None, np.array([frame_count], np.intp), log_transitions, log_start, log_end


def _check_path_exists(impossible_frame: int, frame_count: int, log_end: Any) -> None:
    if impossible_frame >= 0:
        message = f"the sequence is impossible: every path scores -inf by frame {impossible_frame}"
        if log_end is not None and impossible_frame == frame_count - 1:
            message += " or cannot end there under log_end"
        raise ValueError(message)
