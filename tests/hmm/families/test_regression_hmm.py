"""RegressionHMM against least squares, SciPy, statsmodels and enumeration of state paths."""

import ast
import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from fastdtw.hmm import GaussianHMM, RegressionHMM, forward


def make_model(order=2, channel_count=2, covariate_count=1):
    rng = np.random.default_rng(0)
    model = RegressionHMM(2, order, random_state=0)
    model.startprob_ = [0.4, 0.6]
    model.transmat_ = np.array([[0.95, 0.05], [0.1, 0.9]])
    model.intercepts_ = rng.normal(0, 2, (2, channel_count))
    model.coefficients_ = rng.uniform(-0.4, 0.4, (2, channel_count, order * channel_count + covariate_count))
    factors = np.eye(channel_count) + rng.uniform(-0.4, 0.4, (2, channel_count, channel_count))
    model.covars_ = factors @ factors.swapaxes(1, 2)
    return model


def sample_data(model, frame_count):
    Z = np.random.default_rng(1).normal(size=(frame_count, model.covariate_coefficients_.shape[2]))
    X, states = model.sample(frame_count, covariates=Z)
    return X, Z, states


@pytest.fixture(scope="module")
def federal_funds():
    """The quarterly rate from FRED, which statsmodels ships only in a test module that needs its own markers."""
    package = pytest.importorskip("statsmodels.tsa.regime_switching")
    source = (Path(package.__file__).parent / "tests" / "test_markov_regression.py").read_text()
    return np.array(ast.literal_eval(re.search(r"^fedfunds = (\[.*?\])", source, re.MULTILINE | re.DOTALL)[1]))


def test_score_with_unequal_lengths_and_gaps_matches_scipy():
    model = make_model()
    X, Z, _ = sample_data(model, 40)
    X[20] = Z[30] = np.nan
    lengths = [12, 1, 2, 25]
    expected = []
    for x, z in zip(np.split(X, np.cumsum(lengths)[:-1]), np.split(Z, np.cumsum(lengths)[:-1]), strict=True):
        log_densities = np.zeros((len(x), 2))
        for time, state in itertools.product(range(2, len(x)), range(2)):
            first, second = model.lag_coefficients_[state]
            mean = model.intercepts_[state] + first @ x[time - 1] + second @ x[time - 2]
            residual = x[time] - mean - model.covariate_coefficients_[state] @ z[time]
            if not np.isnan(residual).any():
                log_densities[time, state] = stats.multivariate_normal(cov=model.covars_[state]).logpdf(residual)
        expected.append(forward(log_densities, np.log(model.transmat_), np.log(model.startprob_)))
    assert_allclose(model.score_sequences(X, lengths, covariates=Z), expected, atol=1e-10)


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag", "spherical"])
def test_fit_with_one_state_is_least_squares(covariance_type):
    X, Z, _ = sample_data(make_model(), 200)
    model = RegressionHMM(1, 2, covariance_type).fit(X, covariates=Z)
    design = np.column_stack([np.ones(198), X[1:-1], X[:-2], Z[2:]])
    solution = np.linalg.lstsq(design, X[2:], rcond=None)[0]
    expected = np.cov((X[2:] - design @ solution).T, bias=True)
    expected = {"diag": expected * np.eye(2), "spherical": expected.trace() / 2 * np.eye(2)}.get(
        covariance_type, expected
    )
    assert_allclose(model.intercepts_[0], solution[0])
    assert_allclose(model.coefficients_[0], solution[1:].T)
    assert_allclose(model.covars_[0], expected)


def test_fit_with_fixed_intercepts_regresses_through_them():
    X, Z, _ = sample_data(make_model(0), 100)
    model = RegressionHMM(params="bc", init_params="stbc")
    model.intercepts_ = [[1.0, -1.0]]
    model.fit(X, covariates=Z + 3)
    assert_allclose(model.coefficients_[0], np.linalg.lstsq(Z + 3, X - [1, -1], rcond=None)[0].T)
    assert model.intercepts_.tolist() == [[1, -1]]


def test_fit_recovers_the_sampled_model_with_a_monotonic_objective():
    true_model = make_model()
    X, Z, states = sample_data(true_model, 6000)
    model = RegressionHMM(2, 2, random_state=0).fit(X, covariates=Z)
    order = [0, 1] if (model.predict(X, covariates=Z) == states).mean() > 0.5 else [1, 0]
    assert_allclose(model.coefficients_[order], true_model.coefficients_, atol=0.08)
    assert_allclose(model.covars_[order], true_model.covars_, atol=0.12)
    assert np.diff(model.history_).min() > -1e-8


def test_fit_without_regressors_matches_gaussian_hmm():
    X, _, _ = sample_data(make_model(), 500)
    expected = GaussianHMM(2, "full", random_state=0).fit(X)
    assert RegressionHMM(2, random_state=0).fit(X).bic(X) == pytest.approx(expected.bic(X), abs=0.05)


@pytest.mark.parametrize("seed", range(8))
def test_fit_on_federal_funds_does_not_stop_on_a_plateau(federal_funds, seed):
    model = RegressionHMM(2, order=1, covariance_type="tied", random_state=seed).fit(federal_funds)
    assert model.score(federal_funds) > -264.71


def test_fit_on_federal_funds_reaches_the_published_optimum(federal_funds):
    regime_switching = pytest.importorskip("statsmodels.tsa.regime_switching.markov_regression")
    model = RegressionHMM(2, order=1, covariance_type="tied", random_state=0).fit(federal_funds)
    assert model.score(federal_funds) > -264.72
    peer = regime_switching.MarkovRegression(federal_funds[1:], 2, exog=federal_funds[:-1])
    parameters = np.r_[
        model.transmat_[:, 0], model.intercepts_[:, 0], model.coefficients_[:, 0, 0], model.covars_[0, 0]
    ]
    model.startprob_ = model.get_stationary_distribution()  # as in statsmodels
    assert model.score(federal_funds) == pytest.approx(peer.loglike(parameters), abs=1e-8)
    assert model.score(federal_funds) == pytest.approx(-264.71, abs=0.15)
    expected = peer.smooth(parameters).smoothed_marginal_probabilities
    assert_allclose(model.predict_proba(federal_funds)[1:], expected, atol=1e-8)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e9)])
def test_fit_does_not_depend_on_units(scale, offset):
    X, Z, _ = sample_data(make_model(), 400)
    expected = RegressionHMM(2, 2, random_state=0).fit(X, covariates=Z).score(X, covariates=Z)
    X, Z = X * scale + offset, Z / scale + offset
    actual = RegressionHMM(2, 2, random_state=0).fit(X, covariates=Z).score(X, covariates=Z)
    assert actual + 2 * 398 * np.log(scale) == pytest.approx(expected, abs=0.05)


def test_fit_ignores_constant_and_duplicate_covariates():
    X, Z, _ = sample_data(make_model(), 400)
    expected = RegressionHMM(2, 2, random_state=0).fit(X, covariates=Z).score(X, covariates=Z)
    Z = np.column_stack([Z, np.full(400, 0.1), 3 * Z + 1])
    actual = RegressionHMM(2, 2, random_state=0).fit(X, covariates=Z).score(X, covariates=Z)
    assert actual == pytest.approx(expected, abs=0.05)


def test_fit_on_a_steep_trend_resolves_the_noise():
    times = np.arange(2000.0)
    x = 1e4 * times + np.random.default_rng(0).normal(0, np.repeat([0.05, 0.5], 1000))
    model = RegressionHMM(2, random_state=0).fit(x, covariates=times)
    assert_allclose(np.sort(model.covars_.ravel()) ** 0.5, [0.05, 0.5], rtol=0.1)


def test_fit_has_no_state_that_interpolates_a_few_frames():
    macrodata = pytest.importorskip("statsmodels.datasets.macrodata")
    rates = macrodata.load_pandas().data["tbilrate"][:-16]
    for seed in range(3):
        assert RegressionHMM(3, 2, random_state=seed).fit(rates).covars_.min() > 0.03**2


@pytest.mark.parametrize("x", [np.ones(30), np.arange(30.0), [1.0, 2.0, 4.0]], ids=["constant", "linear", "short"])
def test_fit_on_noiseless_data_is_finite(x):
    assert np.isfinite(RegressionHMM(2, 2, random_state=0).fit(x).score(x))


@pytest.mark.parametrize("order", [0, 2])
def test_forecast_matches_enumeration_of_paths(order):
    model = make_model(order, channel_count=1)
    X, Z, _ = sample_data(model, 24)
    levels = [0.05, 0.5, 0.9]
    forecast = model.forecast_observations(X[:20], 4, quantiles=levels, covariates=Z)
    filtered = model.filter(X[:20], covariates=Z[:20])[-1]
    mean = np.zeros(4)
    cdf = np.zeros((3, 4))
    for path in itertools.product(range(2), repeat=4):
        weight = (filtered @ model.transmat_)[path[0]] * model.transmat_[path[:-1], path[1:]].prod()
        terms = [np.r_[value, np.zeros(4)] for value in X[:20, 0]]  # the mean, and the weight of each future shock
        for step, state in enumerate(path):
            term = np.zeros(5)
            term[0] = model.intercepts_[state, 0] + model.covariate_coefficients_[state, 0] @ Z[20 + step]
            term[1 + step] = model.covars_[state, 0, 0] ** 0.5
            term += sum(model.lag_coefficients_[state, lag, 0, 0] * terms[-1 - lag] for lag in range(order))
            terms.append(term)
            mean[step] += weight * term[0]
            cdf[:, step] += weight * stats.norm.cdf(forecast.quantiles[:, step, 0], term[0], np.linalg.norm(term[1:]))
    assert_allclose(forecast.mean[:, 0], mean)
    assert_allclose(cdf[:, 0], levels)
    assert_allclose(cdf.T, [levels] * 4, atol=0.006 if order else 1e-9)


def test_forecast_of_several_channels_is_centered_on_the_recursion():
    X, Z, _ = sample_data(make_model(), 203)
    model = RegressionHMM(1, 2).fit(X[:200], covariates=Z[:200])
    forecast = model.forecast_observations(X[:200], 3, quantiles=[0.5], covariates=Z)
    for time in range(200, 203):
        X[time] = model.intercepts_[0] + model.coefficients_[0] @ np.r_[X[time - 1], X[time - 2], Z[time]]
    assert_allclose(forecast.mean, X[200:])
    assert_allclose(forecast.quantiles[0], X[200:], atol=0.05)


def test_sample_starts_from_the_equilibrium():
    model = RegressionHMM(1, 1)
    model.startprob_, model.transmat_ = [1], [[1]]
    model.intercepts_, model.coefficients_, model.covars_ = [[100]], [[[0.9]]], [[[1e-6]]]
    assert_allclose(model.sample(3, random_state=0)[0], 1000, atol=0.01)


def test_invalid_input_raises_an_error_that_names_the_cause():
    model = make_model(covariate_count=0)
    with pytest.raises(ValueError, match="last 2 frame"):
        model.forecast_observations([[1, 2], [1, 2], [np.nan, np.nan]], 1)
    with pytest.raises(ValueError, match=r"coefficients_ must have shape \(2, 2, 6 \+ n_covariates\)"):
        model.set_params(order=3).score(np.ones((5, 2)))
    with pytest.raises(ValueError, match="reduce order"):
        RegressionHMM(2, 3).fit([1.0, 2.0, 3.0])
    with pytest.raises(ValueError, match="order"):
        RegressionHMM(2, -1).fit([1.0, 2.0, 3.0])
    with pytest.raises(ValueError, match="missing"):
        RegressionHMM(2, 1).fit([1.0, np.nan, 3.0, np.nan])
