"""Default fits reach the optimum that a fit from the true states reaches."""

import tracemalloc

import numpy as np
import pytest
from helpers.hmm_models import create_known_model, create_model, get_parameters, sample_sequences
from numpy.testing import assert_allclose, assert_equal

from fastdtw.hmm import GMMHMM, CategoricalHMM, GaussianHMM, PoissonHMM

pytestmark = pytest.mark.filterwarnings("error")

RUN_STATES = np.arange(1200) // 20 % 3


def assert_reaches_true_optimum(model, X, states, lengths=None):
    reference = type(model)(**model.get_params()).fit(X, lengths, states=states)
    reference.set_params(init_params="").fit(X, lengths)
    assert model.fit(X, lengths).score(X, lengths) > reference.score(X, lengths) - 2
    assert model.converged_


def sample_takes(rng, state_count):
    """Return the states and the lengths of 12 left-to-right sequences with very unequal durations."""
    durations = rng.permutation([60, *rng.integers(4, 12, state_count - 1)]) + rng.integers(0, 4, (12, state_count))
    return np.concatenate([np.repeat(np.arange(state_count), row) for row in durations]), durations.sum(axis=1)


def test_fit_left_to_right_unequal_durations_recovers_levels():
    estimators = pytest.importorskip("fastdtw.estimators", exc_type=ImportError)
    X = np.random.default_rng(0).normal(np.repeat([0, 10, 20, 30], [8, 8, 8, 76]), size=(20, 100))
    model = GaussianHMM(4, topology="left-to-right").fit(X[:, :, None])
    assert_allclose(model.means_.ravel(), [0, 10, 20, 30], atol=0.3)
    classifier = estimators.HMMClassifier(4).fit(np.vstack([X, -X]), np.repeat([0, 1], 20))
    assert_allclose(classifier.models_[1].means_.ravel(), [0, -10, -20, -30], atol=0.3)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("model_type", [GaussianHMM, GMMHMM, PoissonHMM, CategoricalHMM])
def test_fit_left_to_right_random_levels_reaches_true_optimum(model_type, seed):
    rng = np.random.default_rng(seed)
    states, lengths = sample_takes(rng, 5)
    levels = rng.permutation(5)[states]
    if model_type is CategoricalHMM:
        X = np.where(rng.random(len(levels)) < 0.7, levels, rng.integers(5, size=len(levels)))
    else:
        X = rng.poisson((2 * levels + 1) ** 2) if model_type is PoissonHMM else rng.normal(4 * levels)
    assert_reaches_true_optimum(model_type(5, topology="left-to-right", random_state=seed), X, states, lengths)


def test_fit_left_to_right_default_does_not_depend_on_seed():
    rng = np.random.default_rng(0)
    states, lengths = sample_takes(rng, 4)
    X = rng.normal(states)
    first, second = (GaussianHMM(4, topology="left-to-right", random_state=seed).fit(X, lengths) for seed in (0, 1))
    assert first.history_ == second.history_


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("covariance_type", ["diag", "spherical", "full"])
def test_fit_mixed_scales_separates_states(covariance_type, seed):
    X = np.random.default_rng(seed).normal(np.take([2, 8, 500], RUN_STATES), np.take([0.7, 0.7, 25], RUN_STATES))
    model = GaussianHMM(3, covariance_type, random_state=seed).fit(X)
    assert_allclose(np.sort(model.means_.ravel()), [X[state == RUN_STATES].mean() for state in range(3)], rtol=1e-4)


def test_fit_one_state_with_partial_labels_estimates_mean():
    assert GaussianHMM(1).fit([1.0, 2.0, 6.0], states=[0, -1, -1]).means_.tolist() == [[3.0]]


def test_poisson_fit_mixed_scales_separates_states():
    X = np.random.default_rng(0).poisson(np.take([1, 9, 1e6], RUN_STATES))
    assert_allclose(np.sort(PoissonHMM(3, random_state=0).fit(X).lambdas_.ravel()), [1, 9, 1e6], rtol=0.1)


@pytest.mark.parametrize("states", [None, RUN_STATES], ids=["unknown", "known"])
@pytest.mark.parametrize("step", [1, 0.1, 1e-20])
@pytest.mark.parametrize(("level", "deviation"), [(30_000, 1500), (30_000, 25), (14, 0.7)])
def test_variance_floor_rounded_readings_keeps_sample_variances(level, deviation, step, states):
    rng = np.random.default_rng(0)
    X = step * rng.normal(np.take([2, 8, level], RUN_STATES), np.take([0.7, 0.7, deviation], RUN_STATES)).round()
    model = GaussianHMM(3, random_state=0).fit(X, states=states)
    expected = [X[state == RUN_STATES].var() for state in range(3)]
    assert_allclose(model.covars_.ravel()[model.means_.ravel().argsort()], expected, rtol=1e-2)


def test_variance_floor_rounded_readings_prevents_collapse_onto_one_value():
    X = np.random.default_rng(0).normal(3 * RUN_STATES, 0.7).round()
    assert GaussianHMM(6, random_state=0).fit(X).covars_.min() >= 1 / 12 - 1e-12


def test_variance_floor_noiseless_levels_stays_small():
    assert GaussianHMM(3, random_state=0).fit(RUN_STATES).covars_.max() < 1e-5


@pytest.mark.parametrize("seed", range(6))
def test_categorical_fit_converged_model_is_not_on_plateau(seed):
    rng = np.random.default_rng(seed)
    true_model = CategoricalHMM(3)
    true_model.startprob_ = np.full(3, 1 / 3)
    true_model.transmat_ = rng.dirichlet(np.ones(3), 3)
    true_model.emissionprob_ = rng.dirichlet(np.ones(5), 3)
    X = true_model.sample(1500, rng)[0]
    model = CategoricalHMM(3, random_state=seed).fit(X)
    assert model.converged_
    assert np.diff(model.history_).min() > -1e-9
    score = model.score(X)
    assert model.set_params(init_params="", n_iter=1000, tol=-1).fit(X).score(X) < score + 1


@pytest.mark.parametrize("repeat_count", [1, 50])
@pytest.mark.parametrize("symbol", [2, 4, 1000])
def test_categorical_unseen_symbol_has_probability_zero(symbol, repeat_count):
    model = CategoricalHMM(2, random_state=0).fit([0, 1, 3, 3, 1, 0, 0, 3])
    X = [0, symbol] * repeat_count
    assert model.score(X) == -np.inf
    assert np.isneginf(model.log_emissions(X)[1]).all()
    with pytest.raises(ValueError, match=r"impossible.*frame 1"):
        model.predict(X)


def test_categorical_symbol_outside_specified_alphabet_raises():
    model = CategoricalHMM(2, n_features=4, random_state=0).fit([0, 1, 3, 3, 1, 0])
    with pytest.raises(ValueError, match="n_features=4"):
        model.score([0, 4])


def test_hmm_classifier_ergodic_models_allow_every_start_state():
    estimators = pytest.importorskip("fastdtw.estimators", exc_type=ImportError)
    X = np.random.default_rng(0).normal(10 * (np.arange(400) // 50 % 2))
    classifier = estimators.HMMClassifier(2, topology="ergodic", random_state=0).fit(
        [X, 0.8 * X[50:]], ["wide", "narrow"]
    )
    assert classifier.predict([[10.5, 11.0], [7.5, 8.0]]).tolist() == ["wide", "narrow"]
    assert min(model.startprob_.min() for model in classifier.models_) > 0.1


def test_n_jobs_one_long_sequence_gives_identical_results():
    X = sample_sequences(create_known_model("diag", separation=3), [70_000])
    serial, parallel = (create_model("diag", 3, n_init=3, random_state=0, n_jobs=n_jobs).fit(X) for n_jobs in (1, 2))
    assert_equal(get_parameters(parallel), get_parameters(serial))
    assert parallel.history_ == serial.history_


def test_poisson_fit_peak_memory_is_proportional_to_input():
    X = np.random.default_rng(0).poisson(3, (50_000, 20)).astype(float)
    PoissonHMM(2, n_init=1, n_iter=1, tol=-1).fit(X[:100])  # imports and caches
    tracemalloc.start()
    try:
        PoissonHMM(2, n_init=1, n_iter=1, tol=-1).fit(X)
        _, peak_size = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_size < 1.5 * X.nbytes
