"""Online filtering, which continues from any row of an earlier result.

After an outlier, a state's probability can be far below the smallest float, and yet later frames can restore it. The
forward kernel therefore stores a probability p below `_THRESHOLD` as
``_THRESHOLD / (1 + log1p(log(_THRESHOLD / p)))``. This is invertible and increasing, and it differs from p by less than
the threshold. A row stays a plain array of probabilities.
"""

from math import log

import numpy as np

from fastdtw._models.probabilities import compute_log_probabilities
from fastdtw._runtime.scheduling import Callback
from fastdtw._typing import FloatArray
from fastdtw.hmm._chain import MarkovChain
from fastdtw.hmm._emissions.base import Emissions
from fastdtw.hmm._inference import check_possible, run_forward, run_task
from fastdtw.hmm._sequences import Sequences, slice_frames, slice_sequences

_THRESHOLD = 2.0**-1000
_LOG_THRESHOLD = log(_THRESHOLD)
_MIN_ENCODED = _THRESHOLD / 700  # no log-probability is encoded below this, so a smaller value is read literally
_MIN_LINEAR_PREDICTION = 1e-250  # encoded values contribute nothing to a prediction above this


def filter_block(
    chain: MarkovChain, emissions: Emissions, block: Sequences, callback: Callback, log_start: FloatArray | None = None
) -> tuple[FloatArray, FloatArray]:
    """Compute log-likelihoods and filtered state probabilities. `log_start` replaces the chain's, if given."""
    if log_start is None:
        log_start = chain.log_start
    filtered = np.empty((len(block.frames), chain.state_count))
    scores, impossible_frames = run_forward(chain, emissions, block, log_start, filtered, callback)
    check_possible(block, impossible_frames)
    return scores, filtered


def continue_filtering(
    chain: MarkovChain,
    emissions: Emissions,
    sequences: Sequences,
    previous: FloatArray,
    lag_count: int,
    n_jobs: int | None,
) -> FloatArray:
    """Filter `sequences`, whose first one repeats `lag_count` filtered frames that end with the row `previous`.

    The repeated frames have no rows in the result.
    """
    sequence_count = len(sequences.lengths)
    first = sequences if sequence_count == 1 else slice_sequences(sequences, 0, 1)
    if lag_count:
        if len(first.frames) <= lag_count:
            raise ValueError(
                f"with previous, X must start with the last {lag_count} frame(s) that were already filtered, as lags, "
                f"and then have at least one new frame; got {len(first.frames)} frame(s)"
            )
        first = slice_frames(first, lag_count, len(first.frames))
    _, filtered = filter_block(chain, emissions, first, None, _predict_log_start(chain, previous, first))
    if sequence_count == 1:
        return filtered
    _, others = run_task(filter_block, chain, emissions, slice_sequences(sequences, 1, sequence_count), n_jobs)
    return np.vstack([filtered, others])


def _decode_log_probabilities(probabilities: FloatArray) -> FloatArray:
    log_probabilities = compute_log_probabilities(probabilities)
    is_encoded = (probabilities < _THRESHOLD) & (probabilities > _MIN_ENCODED)
    log_probabilities[is_encoded] = _LOG_THRESHOLD - np.expm1(_THRESHOLD / probabilities[is_encoded] - 1)
    return log_probabilities


def _predict_log_start(chain: MarkovChain, previous: FloatArray, sequence: Sequences) -> FloatArray:
    """Compute the state log-probabilities at the first frame of `sequence`, before its emission."""
    covariates = sequence.transition_covariates
    if covariates is None:
        predicted = previous.dot(chain.transitions)
        if predicted[predicted.argmin()] > _MIN_LINEAR_PREDICTION:
            return np.log(predicted)
    elif np.isnan(covariates[0]).any():
        raise ValueError("with previous, the first row of transition_covariates drives a transition, but it has NaN")
    return chain.propagate_log_probabilities(_decode_log_probabilities(previous), covariates, 0)
