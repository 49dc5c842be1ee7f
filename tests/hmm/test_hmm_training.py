"""Baum-Welch training: monotonicity, parameter recovery and degenerate data."""

import numpy as np
import pytest
from helpers.hmm_models import (
    FAMILIES,
    GAUSSIAN_FAMILIES,
    create_known_model,
    create_model,
    get_parameters,
    sample_sequences,
)
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy.optimize import linear_sum_assignment

from fastdtw.hmm import CategoricalHMM, GaussianHMM

pytestmark = pytest.mark.filterwarnings("ignore:.*(n_iter|init_params)=")

TOPOLOGIES = ["ergodic", "left-to-right"]


def assert_monotonic(model, X, lengths=None):
    """Check the history and the final update, which must not be followed by the smoothing of the start distribution."""
    assert model.startprob_prior == 1
    history = np.array([*model.history_, model.score(X, lengths)])
    assert np.isfinite(history).all()
    assert np.diff(history).min() >= -1e-9 * abs(history).max()


@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize("family", FAMILIES)
def test_em_small_data_is_monotonic(family, topology):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        lengths = rng.integers(1, 40, rng.integers(1, 6))  # so few frames that variances reach the floor
        X = sample_sequences(create_known_model(family, seed=seed), lengths)
        model = create_model(
            family, rng.integers(1, 12), topology=topology, n_init=2, n_iter=20, tol=seed % 2 * 1e-6, random_state=seed
        )
        assert_monotonic(model.set_params(startprob_prior=1).fit(X, lengths), X, lengths)


@pytest.mark.parametrize("family", [*GAUSSIAN_FAMILIES, "categorical", "poisson"])
def test_fit_sampled_data_recovers_parameters(family):
    true_model = create_known_model(family)
    lengths = [50] * 500
    if family == "categorical":
        true_model.emissionprob_ = np.kron(0.85 * np.eye(3) + 0.05, [0.3, 0.7])
    model = create_model(family, 3, n_iter=200, random_state=0).fit(sample_sequences(true_model, lengths), lengths)
    assert model.converged_
    actual = get_parameters(model)
    expected = get_parameters(true_model)
    key = {"categorical": "emissionprob_", "poisson": "lambdas_"}.get(family, "means_")
    order = linear_sum_assignment(abs(expected[key][:, None] - actual[key]).sum(axis=2))[1]
    actual["transmat_"] = actual["transmat_"][:, order]
    tolerances = {"startprob_": 0.07, "transmat_": 0.02, "emissionprob_": 0.02, "means_": 0.06, "covars_": 0.12}
    tolerances["lambdas_"] = 0.1
    for name in expected:
        assert_allclose(actual[name][order], expected[name], rtol=0, atol=tolerances[name], err_msg=name)


@pytest.mark.parametrize("self_transition", [0.05, 0.9])
def test_categorical_fit_sticky_or_alternating_states_exceeds_true_likelihood(self_transition):
    true_model = create_known_model("categorical", 2)
    true_model.transmat_ = [[self_transition, 1 - self_transition], [1 - self_transition, self_transition]]
    true_model.emissionprob_ = [[0.4, 0.3, 0.1, 0.1, 0.05, 0.05], [0.05, 0.1, 0.1, 0.15, 0.3, 0.3]]
    X = sample_sequences(true_model, [3000])
    for seed in range(5):
        assert CategoricalHMM(2, n_iter=100, random_state=seed).fit(X).score(X) > true_model.score(X)


@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize("family", GAUSSIAN_FAMILIES)
@pytest.mark.parametrize(("scale", "offset"), [(1e-8, 0), (1e-100, 0), (1e100, 0), (1, 1e9), ([1e-8, 1, 1e8, 1], 0)])
def test_fit_rescaled_data_gives_equivalent_model(family, topology, scale, offset):
    if family == "spherical":
        scale = np.min(scale)  # its channels share a variance, and so their units
    lengths = [100] * 6
    scale = np.broadcast_to(scale, 4)
    X = sample_sequences(create_known_model(family, banded=topology != "ergodic"), lengths)
    baseline, transformed = (
        GaussianHMM(3, family, topology=topology, n_iter=30, tol=0, random_state=0).fit(data, lengths)
        for data in (X, X * scale + offset)
    )
    assert_allclose((transformed.means_ - offset) / scale, baseline.means_, atol=1e-5)
    assert_allclose(transformed.covars_ / np.outer(scale, scale), baseline.covars_, atol=1e-5)
    assert_array_equal(transformed.predict(X * scale + offset, lengths), baseline.predict(X, lengths))


@pytest.mark.parametrize("family", ["diag", "tied", "full"])
@pytest.mark.parametrize("value", [0, 0.1, 1e18])
@pytest.mark.parametrize("min_covar", [None, 0])
def test_fit_constant_channel_does_not_change_posteriors(family, value, min_covar):
    X = sample_sequences(create_known_model(family), [500])
    padded = np.insert(X, 1, value, axis=1)
    baseline, model = (
        GaussianHMM(3, family, min_covar, startprob_prior=1, n_iter=60, tol=0, random_state=0).fit(data)
        for data in (X, padded)
    )
    assert_allclose(model.predict_proba(padded), baseline.predict_proba(X), atol=1e-8)
    assert_monotonic(model, padded)


DEGENERATE_CASES = {
    "one frame": lambda X: X[:1],
    "constant": lambda X: np.full_like(X, 7.1),
    "two values": lambda X: np.sign(X[:, :1]),
    "collinear": lambda X: np.column_stack([X, X[:, 0], X.sum(axis=1)]),
    "more channels than frames": lambda X: X.reshape(10, -1),
    "sparse indicator": lambda X: np.column_stack([X, np.arange(len(X)) == 77]),
    "leading zeros": lambda X: X * (np.arange(len(X)) > 200)[:, None],
    "rounding noise": lambda X: np.column_stack([X, (X[:, 0] + 0.3) - X[:, 0]]),
    "large dynamic range": lambda X: np.column_stack([X, np.exp(-40 * X[:, 0] ** 2)]),
}


@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize("family", GAUSSIAN_FAMILIES)
@pytest.mark.parametrize("case", DEGENERATE_CASES)
def test_em_degenerate_data_is_monotonic(case, family, topology):
    X = DEGENERATE_CASES[case](sample_sequences(create_known_model("full"), [400]))
    model = GaussianHMM(4, family, topology=topology, startprob_prior=1, n_init=5, n_iter=15, tol=1e-6, random_state=0)
    assert_monotonic(model.fit(X), X)


@pytest.mark.parametrize("family", ["diag", "full"])
def test_fit_outlier_does_not_affect_other_states(family):
    X = sample_sequences(create_known_model(family), [1000])
    baseline = GaussianHMM(3, family, n_iter=100, random_state=0).fit(X)
    model = GaussianHMM(4, family, n_iter=100, random_state=0).fit(np.vstack([X, np.full(4, 1e9)]))
    assert model.score(X) == pytest.approx(baseline.score(X), abs=2)


@pytest.mark.parametrize("family", FAMILIES)
def test_fit_empty_state_keeps_parameters(family):
    model = create_known_model(family, 4)
    reduced_model = create_known_model(family, 3)
    model.startprob_ = np.append(reduced_model.startprob_, 0)
    model.transmat_ = np.pad(reduced_model.transmat_, (0, 1))
    model.transmat_[3] = 0.25
    initial = get_parameters(model)
    for name in initial.keys() - {"startprob_", "transmat_"}:
        setattr(reduced_model, name, initial[name][:3])
    X = sample_sequences(reduced_model, [300])
    assert_allclose(model.fit(X).history_, reduced_model.fit(X).history_, rtol=1e-12)
    for name, values in get_parameters(model).items():
        if (family, name) != ("tied", "covars_"):
            assert_array_equal(values[3], initial[name][3])


@pytest.mark.parametrize("family", GAUSSIAN_FAMILIES)
@pytest.mark.parametrize("init_params", ["stmc", ""])
def test_min_covar_specified_bounds_every_eigenvalue(family, init_params):
    X = sample_sequences(create_known_model(family), [300])
    model = create_known_model(family, min_covar=1.5, random_state=0).set_params(
        init_params=init_params, startprob_prior=1
    )
    assert np.linalg.eigvalsh(model.fit(X).covars_).min() == pytest.approx(1.5)
    assert_monotonic(model, X)


@pytest.mark.parametrize("family", GAUSSIAN_FAMILIES)
def test_variance_floor_preset_covariances_lower_it(family):
    model = create_known_model(family, separation=1e5)
    X = sample_sequences(model, [300])
    initial = model.score(X)
    assert model.fit(X).score(X) > initial


@pytest.mark.parametrize("family", FAMILIES)
def test_fit_left_to_right_short_sequences_keeps_topology(family):
    lengths = [1, 2, 3, 30, 40]
    X = sample_sequences(create_known_model(family, banded=True), lengths)
    model = create_model(family, 5, topology="left-to-right").fit(X, lengths)
    assert model.startprob_.tolist() == [1, 0, 0, 0, 0]
    assert_array_equal(model.transmat_, np.triu(np.tril(model.transmat_, 1)))
    assert set(np.diff(model.predict(X[-40:]))) == {0, 1}


def test_converged_any_n_iter_reflects_tolerance():
    X = sample_sequences(create_known_model("diag", separation=0.7), [500])
    converged_model = GaussianHMM(3, n_init=1, random_state=0).fit(X)
    gains = np.diff(converged_model.history_)
    assert converged_model.converged_ is True
    assert gains[-10:].sum() < converged_model.tol <= gains[-11:-1].sum()  # convergence is slow on this data
    for n_iter in (0, 1, converged_model.n_iter_ - 1, converged_model.n_iter_):
        model = GaussianHMM(3, n_init=1, n_iter=n_iter, random_state=0).fit(X)
        assert model.converged_ is (n_iter == converged_model.n_iter_)
        assert model.history_ == converged_model.history_[:n_iter]


@pytest.mark.parametrize("family", ["full", "categorical"])
def test_n_jobs_any_value_gives_identical_results(family):
    lengths = np.array([1, 20_000, 3, *[700] * 20])
    X = sample_sequences(create_known_model(family), lengths)

    def compute_results(n_jobs):
        model = create_known_model(family, 12, n_iter=2, n_jobs=n_jobs).fit(X, lengths)
        return get_parameters(model), model.history_, model.decode(X, lengths), model.score_samples(X, lengths)

    assert_equal(compute_results(2), compute_results(1))
    with parallel_config(backend="loky"):
        model = create_known_model(family, 12, n_jobs=2)
        assert_array_equal(model.score_sequences(X, lengths), model.set_params(n_jobs=1).score_sequences(X, lengths))


@pytest.mark.parametrize("family", ["diag", "categorical"])
@pytest.mark.parametrize("make_random_state", [int, np.random.default_rng, np.random.RandomState])
def test_random_state_equal_seeds_give_identical_history(family, make_random_state):
    X = sample_sequences(create_known_model(family), [200])
    first, repeated, other = (
        create_model(family, 6, random_state=make_random_state(seed)).fit(X).history_ for seed in (1, 1, 2)
    )
    assert first == repeated != other


def test_fit_error_leaves_model_unchanged():
    model = create_known_model("categorical")
    model.emissionprob_ = np.eye(3, 4)
    initial = get_parameters(model)
    with pytest.raises(ValueError, match=r"impossible.*frame 2"):
        model.fit([0, 1, 3])
    assert_equal(get_parameters(model), initial)


def test_progress_enabled_writes_to_stderr(capsys):
    X = sample_sequences(create_known_model("diag"), [50])
    GaussianHMM(2).fit(X)
    assert capsys.readouterr() == ("", "")
    GaussianHMM(2, progress=True).fit(X)
    assert "iteration" in capsys.readouterr().err


@pytest.mark.parametrize("sequence_count", [512, 1024])
def test_variance_floor_equal_length_sequences_uses_all_time_steps(sequence_count):
    X = np.tile([0.0, 0, 0, 0, 8, 8, 8, 8], (sequence_count, 1))
    X[:, 0] = 1e-9
    model = GaussianHMM(2, topology="left-to-right").fit(X[:, :, None])
    assert_allclose(model.covars_.ravel(), 1e-6 * 4**2)


@pytest.mark.parametrize("seed", range(5))
def test_em_spherical_mixed_scales_is_monotonic(seed):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(3, 2)) * [1e-9, 1e9])[rng.integers(3, size=500)]
    model = GaussianHMM(5, "spherical", startprob_prior=1, n_iter=15, tol=0, random_state=seed).fit(X)
    assert_monotonic(model, X)
