"""Forecasts of future frames, against SciPy's distributions and simulation."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
from helpers.hmm_models import FAMILIES, create_known_model
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fastdtw.hmm import Emissions, ForecastContext, GaussianHMM, HiddenMarkovModel

LEVELS = np.array([0.001, 0.25, 0.5, 0.9])


def compute_state_forecast(model, X, steps):
    filtered = model.filter(X)[-1]
    return np.array([filtered @ np.linalg.matrix_power(model.transmat_, step + 1) for step in range(steps)])


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-12, 0), (1e9, -1e12)])
def test_forecast_gaussian_quantiles_invert_mixture_cdf(scale, offset):
    model = create_known_model("full")
    model.means_ = scale * model.means_ + offset
    model.covars_ = scale**2 * model.covars_
    X, _ = model.sample(10, 0)
    weights = compute_state_forecast(model, X, 3)
    forecast = model.forecast_observations(X, 3, quantiles=LEVELS)
    assert_allclose(forecast.mean, weights @ model.means_)
    deviations = np.sqrt(model.covars_.diagonal(axis1=1, axis2=2))
    state_cdf = stats.norm.cdf(forecast.quantiles[:, :, None], model.means_, deviations)
    assert_allclose(np.einsum("sk,qskc->scq", weights, state_cdf), np.broadcast_to(LEVELS, (3, 4, 4)))


def test_forecast_poisson_quantiles_are_smallest_counts_reaching_level():
    model = create_known_model("poisson")
    X, _ = model.sample(10, 0)
    state_cdf = stats.poisson.cdf(np.arange(200)[:, None, None], model.lambdas_)
    cdf = np.einsum("sk,vkc->scv", compute_state_forecast(model, X, 3), state_cdf)
    expected = [(cdf >= level).argmax(axis=2) for level in LEVELS]
    assert_array_equal(model.forecast_observations(X, 3, quantiles=LEVELS).quantiles, expected)


@pytest.mark.parametrize("family", FAMILIES)
def test_forecast_distant_frame_matches_long_sample(family):
    model = create_known_model(family)
    X, _ = model.sample(20_000, 0)
    forecast = model.forecast_observations(X[:5], 60, quantiles=[0.3])
    assert (abs(forecast.mean[-1] - X.mean(axis=0)) < 0.08 * X.std(axis=0)).all()
    assert ((forecast.quantiles[0, -1] >= X).mean(axis=0) > 0.27).all()
    assert ((forecast.quantiles[0, -1] > X).mean(axis=0) < 0.33).all()


def test_forecast_custom_emissions_are_estimated_from_samples():
    @dataclass(frozen=True)
    class ExponentialEmissions(Emissions):
        rates: np.ndarray

        def log_densities(self, frames):
            return np.log(self.rates) - frames * self.rates

        def sample(self, states, rng):
            return rng.exponential(1 / self.rates[states])[:, None]

    class ExponentialHMM(HiddenMarkovModel):
        emissions_type = ExponentialEmissions
        emission_attributes: ClassVar = {"r": "rates_"}

    model = ExponentialHMM(2)
    model.startprob_, model.transmat_, model.rates_ = [1, 0], [[0, 1], [1, 0]], [1, 0.1]
    forecast = model.forecast_observations([1.0], 2, quantiles=0.5)
    assert_allclose(forecast.mean[:, 0], [10, 1], rtol=0.02)
    assert_allclose(forecast.quantiles[0, :, 0], np.log(2) * np.array([10, 1]), rtol=0.02)
    assert_array_equal(forecast.quantiles, model.forecast_observations([1.0], 2, quantiles=0.5).quantiles)


def test_forecast_transition_covariates_matches_filtering_missing_frames():
    rng = np.random.default_rng(0)
    model = create_known_model("diag")
    model.transition_coefficients_ = rng.normal(size=(3, 3, 2))
    X = rng.normal(size=(6, 4))
    Z = rng.normal(size=(9, 2))
    filtered = model.filter(np.vstack([X, np.full((3, 4), np.nan)]), transition_covariates=Z)
    assert_allclose(model.forecast(filtered[5], 3, transition_covariates=Z[6:]), filtered[6:])
    assert_allclose(model.forecast_observations(X, 3, transition_covariates=Z).mean, filtered[6:] @ model.means_)
    with pytest.raises(ValueError, match="the 6 frames of X and the 3 future frames"):
        model.forecast_observations(X, 3, transition_covariates=Z[:6])


def test_sample_paths_frequencies_match_state_forecast():
    rng = np.random.default_rng(0)
    transitions = rng.dirichlet(np.ones(3), (2, 3))
    filtered = np.array([0.2, 0, 0.8])
    expected = np.array([filtered @ transitions[0], filtered @ transitions[0] @ transitions[1]])
    context = ForecastContext(np.zeros((1, 1)), filtered, expected, transitions, np.empty((2, 0)), rng)
    assert_allclose(np.eye(3)[context.sample_paths(40_000)].mean(axis=0), expected, atol=0.01)


@pytest.mark.parametrize(("steps", "quantiles"), [(0, [0.5]), (2, ())])
def test_forecast_no_steps_or_quantiles_gives_empty_array(steps, quantiles):
    forecast = create_known_model("diag").forecast_observations(np.zeros((1, 4)), steps, quantiles=quantiles)
    assert forecast.quantiles.shape == (len(quantiles), steps, 4)


@pytest.mark.parametrize(
    ("X", "quantiles", "message"),
    [
        ([0.0], [5, 95], "strictly between 0 and 1"),
        ([0.0], [0], "strictly between"),
        ({1: [0], 2: [0]}, (), "one sequence"),
    ],
)
def test_forecast_invalid_arguments_raise(X, quantiles, message):
    with pytest.raises(ValueError, match=message):
        GaussianHMM().fit([0, 1]).forecast_observations(X, 1, quantiles=quantiles)
