"""Jobs for hidden Markov models and forced alignment."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

from asv_benchmarks.comparison.job import (
    Case,
    CaseLoader,
    Comparison,
    Implementation,
    Job,
    PreparedCall,
    make_tolerance_check,
    wrap_function,
)
from asv_benchmarks.comparison.peers import models as peers
from asv_benchmarks.hmm_families import sample_autoregression
from asv_benchmarks.inputs import HMMSpec, generate_hmm_spec, generate_transcript
from fastdtw import hmm

_FRAME_COUNT = 20_000
_STATE_COUNTS = {"diag": (4, 16, 64), "full": (4, 16), "categorical": (4, 16)}


def create_jobs() -> Iterator[Job]:
    yield from _create_emission_jobs()
    yield from _create_short_sequence_jobs()
    yield from _create_regression_jobs()
    yield from _create_forced_alignment_jobs()


def _make_sample_loader(spec: HMMSpec, lengths: Sequence[int] = (_FRAME_COUNT,), case_count: int = 1) -> CaseLoader:
    """Make a loader of `case_count` independent samples from the model, each with sequences of `lengths`."""

    def load_cases() -> list[Case]:
        model = spec.build_model(hmm)
        seeds = itertools.count()
        samples = ([model.sample(length, next(seeds))[0] for length in lengths] for _ in range(case_count))
        return [(spec, np.concatenate(sequences), lengths) for sequences in samples]

    return load_cases


def _prepare_inference(
    spec, X, lengths, *, method: str, extract_output=np.asarray, library=hmm, **options: Any
) -> PreparedCall:
    run = partial(getattr(spec.build_model(library, **options), method), X, lengths)
    run()  # a model's first call validates and copies its parameters
    return PreparedCall(run, extract_output)


def _prepare_training(spec, X, lengths, *, library=hmm, **options: Any) -> PreparedCall:
    if library is not hmm and spec.emission_type in ("diag", "full"):
        options["covars_prior"] = 0  # maximum likelihood, as in fastdtw
    return PreparedCall(lambda: spec.build_model(library, **options).fit(X, lengths), attrgetter("transmat_"))


def _prepare_default_fit(spec, X, lengths, *, library=hmm, **options: Any) -> PreparedCall:
    state_count = spec.state_count
    return PreparedCall(
        lambda: library.CategoricalHMM(state_count, random_state=0, **options).fit(X), lambda model: model.score(X)
    )


def _is_at_least_as_likely(scores: np.ndarray, peer_scores: np.ndarray) -> bool:
    return scores.sum() >= peer_scores.sum()


def _create_hmm_job(
    name: str, load_cases: CaseLoader, prepare_call: Callable[..., PreparedCall], **options: Any
) -> Job:
    implementation = Implementation("fastdtw", partial(prepare_call, **options))
    return Job(name, load_cases, implementation, [Comparison(peers.create_hmmlearn_peers(prepare_call, **options))])


def _create_emission_jobs() -> Iterator[Job]:
    specs = {
        f"HMM, {emission_type}, {state_count} states": generate_hmm_spec(emission_type, state_count)
        for emission_type, state_counts in _STATE_COUNTS.items()
        for state_count in state_counts
    }
    specs["`GMMHMM`, 8 states of 4 components"] = generate_hmm_spec("mixture", 8)
    specs["`PoissonHMM`, 8 states, 3 channels"] = generate_hmm_spec("poisson", 8, channel_count=3)
    specs["`MultinomialHMM`, 8 states, 32 categories"] = generate_hmm_spec("multinomial", 8)
    for name, spec in specs.items():
        load_cases = _make_sample_loader(spec, case_count=max(1, 16 // spec.state_count))
        yield _create_hmm_job(
            f"{name}, `decode`", load_cases, _prepare_inference, method="decode", extract_output=itemgetter(0)
        )
        yield _create_hmm_job(f"{name}, `score`", load_cases, _prepare_inference, method="score")
        yield _create_hmm_job(f"{name}, one EM iteration", load_cases, _prepare_training, n_iter=1)


def _create_short_sequence_jobs() -> Iterator[Job]:
    lengths = np.random.default_rng(0).integers(7, 30, 270).tolist()
    yield _create_hmm_job(
        "HMM, left-to-right, 8 states, 10 iterations on 270 sequences",
        _make_sample_loader(generate_hmm_spec("diag", 8, left_to_right=True), lengths),
        _prepare_training,
        n_iter=10,
    )
    hmmlearn_peers = peers.create_hmmlearn_peers(_prepare_default_fit)
    yield Job(
        "HMM, categorical, 3 states, default `fit` on 200",
        _make_sample_loader(generate_hmm_spec("categorical", 3, symbol_count=6), [200], case_count=5),
        Implementation("fastdtw", _prepare_default_fit),
        [Comparison([replace(peer, check_output=_is_at_least_as_likely) for peer in hmmlearn_peers])],
    )
    yield _create_hmm_job(
        "HMM, 45 states, 40,000 symbols, `predict` on 25",
        _make_sample_loader(generate_hmm_spec("categorical", 45, symbol_count=40_000), [25], case_count=20),
        _prepare_inference,
        method="predict",
    )


def _prepare_regression_fit(x: np.ndarray, covariate: np.ndarray | None) -> PreparedCall:
    return PreparedCall(
        partial(hmm.RegressionHMM(2, 1, random_state=0).fit, x, transition_covariates=covariate),
        lambda model: model.score(x, transition_covariates=covariate),
    )


def _create_regression_jobs() -> Iterator[Job]:
    x, covariate = sample_autoregression(5000)
    # statsmodels fixes the start distribution, which changes the log-likelihood by up to a nat.
    statsmodels = Implementation("statsmodels", peers.prepare_statsmodels_regression, make_tolerance_check(1e-3))
    for suffix, case in (("", (x, None)), (", with a transition covariate", (x, covariate))):
        yield Job(
            f"`RegressionHMM`, 2 states, order 1, default `fit` on 5,000{suffix}",
            lambda case=case: [case],
            Implementation("fastdtw", _prepare_regression_fit),
            [Comparison([statsmodels])],
        )


def _load_transcript_cases(frame_count: int, token_count: int, blank: int | None) -> list[Case]:
    log_probs, targets = generate_transcript(frame_count, token_count)
    if blank is None:
        # The peer requires one column per token, as in speech synthesis.
        return [(log_probs[:, targets].copy(), np.arange(token_count))]
    return [(log_probs, targets)]


def _load_score_batches() -> list[Case]:
    return [(-np.random.default_rng(0).exponential(size=(16, 800, 200)).astype(np.float32),)]


def _prepare_batched_alignment(log_probs: np.ndarray) -> PreparedCall:
    import torch

    from fastdtw.torch import forced_align

    batch_size, _, token_count = log_probs.shape
    targets = torch.arange(token_count).expand(batch_size, -1)
    return PreparedCall(partial(forced_align, torch.tensor(log_probs), targets, blank=None), itemgetter(0))


def _create_forced_alignment_jobs() -> Iterator[Job]:
    check_output = make_tolerance_check(1e-4)  # both peers accumulate in float32
    ctc = Implementation("ctc-forced-aligner", peers.prepare_ctc_forced_aligner, check_output)
    monotonic = Implementation("monotonic-alignment-search", peers.prepare_monotonic_alignment_search, check_output)
    for frame_count, token_count, blank in ((500, 100, 0), (5000, 1200, 0), (20_000, 5000, 0), (800, 200, None)):
        suffix = ", no blank" if blank is None else ""
        yield Job(
            f"`forced_align`, {frame_count:,} frames, {token_count:,} tokens{suffix}",
            partial(_load_transcript_cases, frame_count, token_count, blank),
            wrap_function(hmm.forced_align, attrgetter("score"), blank=blank),
            [Comparison([monotonic if blank is None else ctc])],
        )
    yield Job(
        "`fastdtw.torch.forced_align`, 16 of 800 frames and 200 tokens, no blank",
        _load_score_batches,
        Implementation("fastdtw", _prepare_batched_alignment),
        [Comparison([replace(monotonic, prepare_call=peers.prepare_monotonic_batch)])],
    )
