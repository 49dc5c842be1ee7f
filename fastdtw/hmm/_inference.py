"""Scoring, filtering, smoothing and decoding over blocks of sequences, for any emission family.

A task takes ``(chain, emissions, block, callback)``. It returns the score of each sequence, followed by an array with
a row per frame if it computes one.
"""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

import numpy as np

from fastdtw._inputs.integers import check_integer_array
from fastdtw._inputs.missing import fill_masked
from fastdtw._inputs.series import to_float_array
from fastdtw._kernels import markov
from fastdtw._models.cancellation import iterate_with_cancellation, poll_cancellation
from fastdtw._runtime import cost_model
from fastdtw._runtime.scheduling import Callback, get_worker_count, run_blocks
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._chain import MarkovChain
from fastdtw.hmm._emissions.base import Emissions, Evaluation
from fastdtw.hmm._sequences import Sequences, compute_block_length, select_frames, slice_frames, split_blocks
from fastdtw.hmm._validation import LOG_SCORE_RANGE, find_invalid_log_score

Task = Callable[[MarkovChain, Emissions, Sequences, Callback], Any]


def run_task(task: Task, chain: MarkovChain, emissions: Emissions, sequences: Sequences, n_jobs: int | None) -> Any:
    """Run `task` on every block of `sequences`, and concatenate the results."""
    blocks = split_blocks(sequences, chain.state_count)
    if len(blocks) == 1:
        return task(chain, emissions, sequences, poll_cancellation())
    row_counts = (len(sequences.lengths), len(sequences.frames))
    outputs: list[np.ndarray] = []
    offsets = [0, 0]
    with closing(map_blocks(task, chain, emissions, blocks, n_jobs)) as results:
        for arrays in results:
            for index, array in enumerate(arrays):
                if index == len(outputs):
                    outputs.append(np.empty((row_counts[index], *array.shape[1:]), array.dtype))
                outputs[index][offsets[index] : offsets[index] + len(array)] = array
                offsets[index] += len(array)
    return outputs


def map_blocks(
    task: Task, chain: MarkovChain, emissions: Emissions, blocks: list[Sequences], n_jobs: int | None
) -> Generator[Any, None, None]:
    """Yield the result of `task` for each block, in order. Inside a worker, no further workers are started."""
    callback = poll_cancellation()
    if callback is not None:
        return (task(chain, emissions, block, callback) for block in iterate_with_cancellation(blocks))
    estimated_ns = cost_model.estimate_hmm_pass_ns(chain.state_count, sum(len(block.frames) for block in blocks))
    worker_count = min(get_worker_count(n_jobs, estimated_ns), len(blocks))
    return run_blocks(task, ((chain, emissions, block) for block in blocks), worker_count)


def score_block(chain: MarkovChain, emissions: Emissions, block: Sequences, callback: Callback) -> tuple[FloatArray]:
    """Compute the log-likelihood of each sequence."""
    scores, _ = run_forward(chain, emissions, block, chain.log_start, None, callback)
    return (scores,)


def smooth_block(
    chain: MarkovChain, emissions: Emissions, block: Sequences, callback: Callback
) -> tuple[FloatArray, FloatArray]:
    """Compute log-likelihoods and posterior state probabilities."""
    evaluation = evaluate_block(emissions, block, chain.state_count)
    log_transitions = chain.bind_covariates(block.transition_covariates)
    return run_forward_backward(chain, log_transitions, evaluation, block, None, callback)


def decode_block(
    chain: MarkovChain, emissions: Emissions, block: Sequences, callback: Callback
) -> tuple[FloatArray, IndexArray]:
    """Compute the log-probability and the states of each sequence's Viterbi path."""
    states = np.empty(len(block.frames), np.intp)
    log_densities, _, row_indices, _ = evaluate_block(emissions, block, chain.state_count)
    scores, impossible_frames = markov.run_viterbi(
        log_densities,
        row_indices,
        block.lengths,
        chain.bind_covariates(block.transition_covariates),
        chain.log_start,
        chain.log_end,
        states,
        callback,
    )
    check_possible(block, impossible_frames)
    return scores, states


def evaluate_block(emissions: Emissions, block: Sequences, state_count: int) -> Evaluation:
    """Evaluate and validate the emissions. A missing frame has log-density 0 and contributes no statistics."""
    if block.missing_mask is None or emissions.supports_partial_frames:
        evaluation = emissions.evaluate_frames(block)
        if evaluation.check_input:
            return _validate_evaluation(evaluation, type(emissions).__name__, block, state_count)
        return evaluation
    observed_rows = np.flatnonzero(~block.missing_mask[:, 0])  # partially missing frames have been rejected
    if len(observed_rows) == 0:
        return Evaluation(np.zeros((len(block.frames), state_count)), lambda _: None)
    observed = evaluate_block(emissions, select_frames(block, observed_rows), state_count)
    # `take` is several times faster than fancy indexing for short rows.
    source_rows = np.full(len(block.frames), len(observed_rows))
    source_rows[observed_rows] = np.arange(len(observed_rows))
    log_densities = np.vstack([observed.expand_rows(), np.zeros(state_count)]).take(source_rows, axis=0)
    return Evaluation(
        log_densities, lambda posteriors: observed.compute_statistics(posteriors.take(observed_rows, axis=0))
    )


def run_forward_backward(
    chain: MarkovChain,
    log_transitions: Any,
    evaluation: Evaluation,
    block: Sequences,
    transition_counts: FloatArray | None,
    callback: Callback,
) -> tuple[FloatArray, FloatArray]:
    """Compute log-likelihoods and posteriors, and add the expected transitions to `transition_counts` if given.

    `log_transitions` comes from `chain.bind_covariates`. If it varies by frame, it receives the counts instead.
    """
    posteriors = np.empty((len(block.frames), chain.state_count))
    scores, impossible_frames = markov.run_forward_backward(
        evaluation.log_densities,
        evaluation.row_indices,
        block.lengths,
        log_transitions,
        chain.log_start,
        chain.log_end,
        posteriors,
        transition_counts,
        callback,
    )
    check_possible(block, impossible_frames)
    return scores, posteriors


def run_forward(
    chain: MarkovChain,
    emissions: Emissions,
    block: Sequences,
    log_start: FloatArray,
    filtered: FloatArray | None,
    callback: Callback,
) -> tuple[FloatArray, IndexArray]:
    """Return each sequence's log-likelihood, and its first impossible frame or -1.

    A long sequence, which is alone in its block, is evaluated in chunks so that memory stays bounded.
    """
    chunk_length = 2 * compute_block_length(chain.state_count)
    if len(block.frames) <= chunk_length or len(block.lengths) > 1:
        return _run_forward_chunk(chain, emissions, block, log_start, filtered, None, callback)
    log_likelihood = np.zeros(1)
    log_last = np.empty(chain.state_count)
    for start in range(0, len(block.frames), chunk_length):
        stop = start + chunk_length
        out = None if filtered is None else filtered[start:stop]
        chunk = slice_frames(block, start, stop)
        scores, impossible_frames = _run_forward_chunk(chain, emissions, chunk, log_start, out, log_last, callback)
        if impossible_frames[0] >= 0:
            return scores, impossible_frames + start
        if callback is not None:
            callback(0)  # the kernel polls for cancellation only during a long call
        log_likelihood += scores
        if stop < len(block.frames):
            log_start = chain.propagate_log_probabilities(log_last, block.transition_covariates, stop)
    return log_likelihood, impossible_frames


def _run_forward_chunk(
    chain: MarkovChain,
    emissions: Emissions,
    chunk: Sequences,
    log_start: FloatArray,
    filtered: FloatArray | None,
    log_last: FloatArray | None,
    callback: Callback,
) -> tuple[FloatArray, IndexArray]:
    """Call the forward kernel once. `log_last` receives the filtered log-probabilities of the last frame."""
    log_densities, _, row_indices, _ = evaluate_block(emissions, chunk, chain.state_count)
    return markov.run_forward(
        log_densities,
        row_indices,
        chunk.lengths,
        chain.bind_covariates(chunk.transition_covariates),
        log_start,
        chain.log_end,
        callback,
        filtered,
        log_last,
    )


def _validate_evaluation(evaluation: Evaluation, class_name: str, block: Sequences, state_count: int) -> Evaluation:
    """Return `evaluation` with arrays that the kernels can read without bounds checks."""
    name = f"{class_name}.log_densities(frames)"
    log_densities = to_float_array(evaluation.log_densities, name)
    log_densities = fill_masked(log_densities)
    frame_count = len(block.frames)
    row_indices = evaluation.row_indices
    expected_shape = (frame_count if row_indices is None else len(log_densities), state_count)
    if log_densities.shape != expected_shape:
        raise ValueError(
            f"log_densities must return the shape (frames, n_components) = {expected_shape}, got {log_densities.shape}"
        )
    if row_indices is not None:
        row_indices = np.asarray(row_indices)
        if row_indices.shape != (frame_count,):
            raise ValueError(f"row_indices must have shape (frames,) = ({frame_count},), got {row_indices.shape}")
        check_integer_array(row_indices, "row_indices", minimum=0, maximum=len(log_densities) - 1)
        row_indices = row_indices.astype(np.intp)
    if (index := find_invalid_log_score(log_densities)) is not None:
        row, state = index
        frames = [row] if row_indices is None else np.flatnonzero(row_indices == row).tolist()
        location = f"{block.format_location(frames[0])} of X" if frames else f"the unused row {row}"
        raise ValueError(
            f"{name} must contain {LOG_SCORE_RANGE}, but it is {log_densities[row, state]} for {location} in state "
            f"{state}"
        )
    return Evaluation(log_densities, evaluation.compute_statistics, row_indices)


def check_possible(block: Sequences, impossible_frames: IndexArray) -> None:
    """Raise ValueError for the first sequence whose entry in `impossible_frames` is not -1."""
    max_frame = impossible_frames[0] if len(impossible_frames) == 1 else impossible_frames.max()  # max is slow to call
    if max_frame >= 0:
        index = int((impossible_frames >= 0).argmax())
        condition = "" if block.known_states is None else " with the given states"
        raise ValueError(
            f"sequence {block.get_ids()[index]!r} of X is impossible under this model{condition}: "
            f"no state that is reachable at frame {impossible_frames[index]} can emit that frame"
        )
