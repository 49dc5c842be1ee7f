"""Compare default HMM fits with fits that start from the true states, and their time with ten hmmlearn fits.

Run ``python -m asv_benchmarks.hmm_fit_quality``. The seed determines a problem's family, topology, state count,
durations and parameters. Training was tuned on seeds below 1,000, so the default seeds start at 10,000.
"""

import argparse
import logging
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from time import process_time
from typing import Any

import numpy as np

from fastdtw import hmm

MAX_SHORTFALL = 2.0  # nats
PEER_FIT_COUNT = 10


@dataclass
class Problem:
    """Sampled sequences with their true states, and the model that generated them."""

    family: str
    topology: str
    state_count: int
    X: np.ndarray
    lengths: np.ndarray
    states: np.ndarray
    class_name: str
    options: dict[str, Any] = field(default_factory=dict)

    def create_model(self, **options: Any) -> hmm.HiddenMarkovModel:
        model_type = getattr(hmm, self.class_name)
        return model_type(self.state_count, topology=self.topology, **self.options, **options)


Sample = tuple[np.ndarray, str, dict[str, Any]]  # the frames, the model's class name and its options


def sample_ergodic_states(rng: np.random.Generator, state_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Sample 1 to 4 sequences, with mean durations of 4 to 60 frames and at least 20 frames in each state."""
    while True:
        lengths = rng.integers(400, 1000, rng.integers(1, 5))
        exit_probabilities = 1 / draw_log_uniform(rng, 4, 60, state_count)
        weights = rng.gamma(2, size=(state_count, state_count)) * (1 - np.eye(state_count))
        chain = hmm.CategoricalHMM(state_count)
        chain.startprob_ = np.full(state_count, 1 / state_count)
        chain.transmat_ = np.diag(1 - exit_probabilities) + (exit_probabilities * weights.T / weights.sum(axis=1)).T
        chain.emissionprob_ = np.eye(state_count)
        states = np.concatenate([chain.sample(length, rng)[1] for length in lengths])
        if np.bincount(states, minlength=state_count).min() >= 20:
            return states, lengths


def sample_left_to_right_states(rng: np.random.Generator, state_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Sample 5 to 24 sequences, with mean durations of 4 to 80 frames that vary by 50% between sequences."""
    mean_durations = draw_log_uniform(rng, 4, 80, state_count)
    durations = np.rint(mean_durations * rng.uniform(0.5, 1.5, (rng.integers(5, 25), state_count))).astype(int)
    return np.concatenate([np.repeat(np.arange(state_count), row) for row in durations]), durations.sum(axis=1)


def draw_log_uniform(rng: np.random.Generator, low: float, high: float, size: Any) -> np.ndarray:
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def draw_levels(rng: np.random.Generator, state_count: int, channel_count: int, max_gap: float = 8) -> np.ndarray:
    """Draw (K, d) levels in random order, with gaps of at least 1.5 in each channel."""
    return rng.permuted(draw_log_uniform(rng, 1.5, max_gap, (state_count, channel_count)).cumsum(axis=0), axis=0)


def sample_gaussian(rng: np.random.Generator, states: np.ndarray, state_count: int) -> Sample:
    means = draw_levels(rng, state_count, rng.integers(1, 4))
    return rng.normal(means[states], draw_log_uniform(rng, 0.5, 2, means.shape)[states]), "GaussianHMM", {}


def sample_mixed_scales(rng: np.random.Generator, states: np.ndarray, state_count: int) -> Sample:
    """Sample levels that span up to four orders of magnitude, with noise that grows with the level."""
    means = 2 * draw_log_uniform(rng, 2, 10 ** (4 / (state_count - 1)) + 2, (state_count, 1)).cumprod(axis=0)
    means = rng.permutation(2 * means / means.min())
    return rng.normal(means[states], np.maximum(0.7, 0.05 * means)[states]), "GaussianHMM", {}


def sample_integer_readings(rng: np.random.Generator, states: np.ndarray, state_count: int) -> Sample:
    sample = sample_mixed_scales if rng.random() < 0.5 else sample_gaussian
    return sample(rng, states, state_count)[0].round(), "GaussianHMM", {}


def sample_full_covariance(rng: np.random.Generator, states: np.ndarray, state_count: int) -> Sample:
    channel_count = rng.integers(2, 5)
    means = draw_levels(rng, state_count, channel_count, 4) / 2
    factors = np.eye(channel_count) + 0.5 * rng.normal(size=(state_count, channel_count, channel_count))
    noise = np.einsum("tij,tj->ti", factors[states], rng.normal(size=(len(states), channel_count)))
    return means[states] + noise, "GaussianHMM", {"covariance_type": "full"}


def sample_mixture(rng: np.random.Generator, states: np.ndarray, state_count: int) -> Sample:
    means = draw_levels(rng, state_count, 2)[:, None] + rng.normal(0, 2, (state_count, 2, 2))
    components = (rng.random(len(states)) < rng.uniform(0.3, 0.7, state_count)[states]).astype(int)
    return rng.normal(means[states, components], 0.7), "GMMHMM", {"n_mix": 2}


def sample_poisson(rng: np.random.Generator, states: np.ndarray, state_count: int) -> Sample:
    rates = (draw_levels(rng, state_count, rng.integers(1, 4)) / 2) ** 2
    return rng.poisson(rates[states]), "PoissonHMM", {}


def sample_categorical(rng: np.random.Generator, states: np.ndarray, state_count: int) -> Sample:
    cdfs = rng.dirichlet(np.full(rng.integers(4, 13), 0.5), state_count).cumsum(axis=1)
    return (rng.random((len(states), 1)) > cdfs[states, :-1]).sum(axis=1, keepdims=True), "CategoricalHMM", {}


def sample_multinomial(rng: np.random.Generator, states: np.ndarray, state_count: int) -> Sample:
    probabilities = rng.dirichlet(np.ones(rng.integers(3, 9)), state_count)
    return rng.multinomial(rng.integers(4, 20), probabilities[states]), "MultinomialHMM", {}


def sample_autoregression(rng: np.random.Generator, states: np.ndarray, state_count: int) -> Sample:
    coefficients = rng.uniform(-0.5, 0.9, state_count)
    innovations = rng.normal(
        draw_levels(rng, state_count, 1, 4)[states, 0] / 2, draw_log_uniform(rng, 0.3, 1.5, state_count)[states]
    )
    X = innovations[:, None].copy()
    for time in range(1, len(X)):
        X[time] += coefficients[states[time]] * X[time - 1]
    return X, "RegressionHMM", {"order": 1}


def sample_independent(rng: np.random.Generator, states: np.ndarray, state_count: int) -> Sample:
    """Sample two channels, each from a random distribution."""
    first, second, third = draw_levels(rng, state_count, 3)[states].T
    channels = {
        "t": first + rng.standard_t(4, len(states)),
        "gamma": rng.gamma(3, second**2),
        "nbinom": rng.negative_binomial(5, 5 / (5 + third**2)),
        "vonmises": rng.vonmises(rng.uniform(-3, 3, state_count)[states], rng.uniform(0.5, 8, state_count)[states]),
    }
    names = rng.choice(list(channels), 2, replace=False).tolist()
    return np.column_stack([channels[name] for name in names]), "IndependentHMM", {"distributions": names}


FAMILIES: dict[str, Callable[[np.random.Generator, np.ndarray, int], Sample]] = {
    "gaussian": sample_gaussian,
    "mixed scales": sample_mixed_scales,
    "integer readings": sample_integer_readings,
    "full covariance": sample_full_covariance,
    "mixture": sample_mixture,
    "poisson": sample_poisson,
    "categorical": sample_categorical,
    "multinomial": sample_multinomial,
    "autoregression": sample_autoregression,
    "independent": sample_independent,
}
TOPOLOGIES = {"ergodic": sample_ergodic_states, "left-to-right": sample_left_to_right_states}


def generate_problem(seed: int) -> Problem:
    """Generate a problem with 2 to 6 states. Any 20 consecutive seeds cover every family in both topologies."""
    rng = np.random.default_rng(seed)
    family = list(FAMILIES)[seed // 2 % len(FAMILIES)]
    topology = list(TOPOLOGIES)[seed % 2]
    state_count = int(rng.integers(2, 7))
    states, lengths = TOPOLOGIES[topology](rng, state_count)
    X, class_name, options = FAMILIES[family](rng, states, state_count)
    return Problem(family, topology, state_count, X, lengths, states, class_name, options)


def compute_reference_score(problem: Problem) -> float:
    """Fit with the true states known, and continue from there without them, to a tight tolerance."""
    model = problem.create_model(random_state=0).fit(problem.X, problem.lengths, states=problem.states)
    return model.set_params(init_params="", tol=1e-4).fit(problem.X, problem.lengths).score(problem.X, problem.lengths)


def measure_default_fit(problem: Problem, seed: int) -> tuple[float, float]:
    """Return the log-likelihood and the CPU seconds of a default fit."""
    model = problem.create_model(random_state=seed)
    seconds = measure_seconds(partial(model.fit, problem.X, problem.lengths))
    return model.score(problem.X, problem.lengths), seconds


def measure_peer_fits(problem: Problem) -> float:
    """Return the CPU seconds of ten hmmlearn fits to the same tolerance, or NaN if it lacks the family."""
    from hmmlearn import hmm as peer

    if not hasattr(peer, problem.class_name):
        return np.nan
    state_count = problem.state_count
    seconds = []
    for seed in range(PEER_FIT_COUNT):
        model = getattr(peer, problem.class_name)(state_count, n_iter=1000, random_state=seed, **problem.options)
        if problem.topology == "left-to-right":
            transitions = np.eye(state_count) + np.eye(state_count, k=1)
            model.startprob_ = np.eye(state_count)[0]
            model.transmat_ = transitions / transitions.sum(axis=1, keepdims=True)
            model.init_params = model.init_params.strip("st")
        try:
            seconds.append(measure_seconds(partial(model.fit, problem.X, problem.lengths)))
        except ValueError:  # an empty state gives NaN parameters
            continue
    return PEER_FIT_COUNT * np.mean(seconds) if seconds else np.nan


def measure_seconds(function: Callable[[], object]) -> float:
    start = process_time()
    function()
    return process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=10_000)
    parser.add_argument("--count", type=int, default=400, help="the number of problems")
    parser.add_argument("--timed-count", type=int, default=40, help="the number of those that hmmlearn also fits")
    arguments = parser.parse_args()
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")

    success_count = 0
    timings = []
    for index, seed in enumerate(range(arguments.first_seed, arguments.first_seed + arguments.count)):
        problem = generate_problem(seed)
        reference_score = compute_reference_score(problem)
        score, seconds = measure_default_fit(problem, seed)
        if reference_score - score <= MAX_SHORTFALL:
            success_count += 1
        else:
            description = f"{problem.family}, {problem.topology}, {problem.state_count} states"
            print(f"seed {seed} ({description}): {reference_score - score:.1f} nats short", flush=True)
        if index < arguments.timed_count and np.isfinite(peer_seconds := measure_peer_fits(problem)):
            timings.append((seconds, peer_seconds))
    print(f"{success_count} of {arguments.count} default fits are within {MAX_SHORTFALL:g} nats of the reference")
    if timings:
        fit_times, peer_times = np.array(timings).T
        ratios = peer_times / fit_times
        print(
            f"on {len(timings)} problems, {PEER_FIT_COUNT} hmmlearn fits take {peer_times.sum() / fit_times.sum():.1f} "
            f"times as long as one default fit (median {np.median(ratios):.1f}, minimum {ratios.min():.1f}, "
            f"below 10 on {np.count_nonzero(ratios < 10)})"
        )


if __name__ == "__main__":
    main()
