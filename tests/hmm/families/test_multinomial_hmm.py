"""MultinomialHMM against hmmlearn and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fastdtw.hmm import MultinomialHMM


def set_parameters(model):
    model.startprob_ = np.array([0.3, 0.7])
    model.transmat_ = np.array([[0.9, 0.1], [0.2, 0.8]])
    model.emissionprob_ = np.array([[0.6, 0.4, 0.0], [0.2, 0.3, 0.5]])
    return model


@pytest.mark.parametrize("totals", [8, [3, 12, 40]])
def test_inference_and_training_match_hmmlearn(totals):
    peer_module = pytest.importorskip("hmmlearn.hmm")
    X, _ = set_parameters(MultinomialHMM(2, totals)).sample(200, random_state=0)
    options = {"n_iter": 3, "tol": -1, "init_params": "", "startprob_prior": 1.0}
    model = set_parameters(MultinomialHMM(2, **options)).fit(X, [150, 50])
    peer = set_parameters(peer_module.MultinomialHMM(2, **options)).fit(X, [150, 50])
    assert_allclose(model.emissionprob_, peer.emissionprob_)
    assert_allclose(model.transmat_, peer.transmat_)
    assert model.n_features == peer.n_features
    assert model.score(X) == pytest.approx(peer.score(X))
    assert_array_equal(model.predict(X), peer.predict(X))


@pytest.mark.parametrize("counts", [[0, 0, 0], [2, 0, 5], [2_000_000, 3_000_000, 5_000_000]])
def test_score_matches_scipy(counts):
    model = set_parameters(MultinomialHMM(2))
    model.startprob_ = [0, 1]
    expected = stats.multinomial.logpmf(counts, sum(counts), model.emissionprob_[1])
    assert model.score([counts, [np.nan] * 3]) == pytest.approx(expected, abs=1e-6)


def test_forecast_is_binomial_in_each_category():
    model = MultinomialHMM().fit([[10, 0, 20], [14, 0, 16]])
    forecast = model.forecast_observations([[5, 0, 5]], 1, quantiles=[0.1, 0.5, 0.9])
    assert_allclose(forecast.mean, [[12, 0, 18]])
    assert_array_equal(forecast.quantiles[:, 0], stats.binom.ppf([[0.1], [0.5], [0.9]], 30, [0.4, 0, 0.6]))


def test_sample_and_forecast_follow_varying_training_totals():
    X = np.repeat([[1, 1], [50, 50]], [300, 100], axis=0)
    model = MultinomialHMM().fit(X)
    samples, _ = model.sample(20_000, random_state=0)
    forecast = model.forecast_observations(X, 1, quantiles=[0.4, 0.9])
    assert (samples.sum(axis=1) == 100).mean() == pytest.approx(0.25, abs=0.01)
    assert_allclose(forecast.mean[0], X.mean(axis=0))
    assert_array_equal(forecast.quantiles[:, 0], np.quantile(samples, [0.4, 0.9], axis=0))
    assert model.set_params(n_trials=7).sample()[0].sum() == 7


@pytest.mark.parametrize(
    ("X", "n_trials", "message"),
    [
        ([[1, 2], [2, -1]], None, "frame 1 has -1 in channel 1"),
        ([[1, 2], [2, 2]], 3, "frame 1 sum to 4, but n_trials is 3"),
        ([[1, 2], [2, 2]], [3, 4, 5], "n_trials has 3 totals"),
        ([[1, 2], [2, 2]], 2.5, "n_trials must contain integers"),
        ([[1, 2], [2, np.nan]], None, "partially missing"),
        ([0, 1, 2], None, "use CategoricalHMM"),
    ],
)
def test_invalid_input_raises(X, n_trials, message):
    with pytest.raises(ValueError, match=message):
        MultinomialHMM(2, n_trials).fit(X)


def test_sample_without_totals_raises():
    with pytest.raises(ValueError, match="set n_trials"):
        set_parameters(MultinomialHMM(2)).sample()
