"""Training with default settings: accuracy and warnings."""

import numpy as np
import pytest
from helpers.hmm_models import compute_accuracy, create_known_model, sample_regimes, sample_sequences
from numpy.testing import assert_allclose
from scipy.stats import norm, poisson

from fastdtw.hmm import GMMHMM, GaussianHMM, PoissonHMM

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("seed", range(8))
def test_fit_states_differing_in_variance_are_separated(seed):
    rng = np.random.default_rng(seed)
    states = sample_regimes(rng)
    X = rng.normal(0, 1 + 2 * states)
    model = GaussianHMM(2, random_state=seed).fit(X)
    assert model.converged_
    assert compute_accuracy(model.predict(X), states) > 0.9


def test_fit_daily_returns_finds_few_switches():
    prices = pytest.importorskip("matplotlib.cbook").get_sample_data("goog.npz")["price_data"]["close"]
    X = np.diff(np.log(prices))
    for seed in range(3):
        assert 20 <= np.count_nonzero(np.diff(GaussianHMM(2, random_state=seed).fit(X).predict(X))) <= 32


@pytest.mark.parametrize(("seed", "level"), [(0, 100), (1, 100), (2, 20)])
def test_fit_rare_state_is_recovered(seed, level):
    rng = np.random.default_rng(seed)
    X = rng.normal(6 * sample_regimes(rng, 100_000))
    X[54_321:][:30] = rng.normal(level, 1, 30)
    assert_allclose(np.sort(GaussianHMM(3, n_init=2, random_state=seed).fit(X).means_.ravel()), [0, 6, level], atol=0.6)


@pytest.mark.parametrize("family", ["spherical", "diag", "full"])
@pytest.mark.parametrize(("low_deviation", "frame_count"), [(0.1, 500), (1e-6, 500), (0.1, 30)])
def test_variance_floor_low_variance_state_is_unchanged(family, low_deviation, frame_count):
    rng = np.random.default_rng(0)
    parts = rng.normal(0, low_deviation, frame_count), rng.normal(3000, 30, frame_count)
    model = GaussianHMM(2, family, random_state=0).fit(np.concatenate(parts))
    assert_allclose(np.sort(model.covars_.ravel()), np.var(parts, axis=1))


def test_n_init_larger_value_improves_likelihood():
    X = sample_sequences(create_known_model("diag", 6, separation=0.5), [600])

    def compute_mean_score(n_init):
        return np.mean([GaussianHMM(6, n_init=n_init, random_state=seed).fit(X).score(X) for seed in range(6)])

    assert compute_mean_score(10) > compute_mean_score(1)


@pytest.mark.parametrize("family", ["gmm-diag", "gmm-full", "poisson"])
def test_fit_sampled_data_exceeds_true_likelihood(family):
    true_model = create_known_model(family)
    X = sample_sequences(true_model, [1500])
    model = PoissonHMM(3) if family == "poisson" else GMMHMM(3, 2, covariance_type=family[4:])
    assert model.set_params(random_state=0).fit(X).score(X) > true_model.score(X)


def test_fit_overwriting_preset_attribute_warns():
    X = [0, 0.1, 5, 5.1]
    model = GaussianHMM(2, params="tmc", random_state=0)
    model.startprob_ = [0.9, 0.1]
    with pytest.warns(UserWarning, match="reinitializes startprob_.*pass init_params='tmc'") as warnings_record:
        model.fit(X)
    assert warnings_record[0].filename == __file__
    model.fit(X)  # replacing fitted values does not warn
    model.startprob_[:] = [0.9, 0.1]
    with pytest.warns(UserWarning, match="init_params"):
        model.fit(X)
    model.startprob_ = [0.9, 0.1]
    assert model.set_params(init_params="tmc").fit(X).startprob_.tolist() == [0.9, 0.1]


def test_fit_reaching_n_iter_warns():
    X = sample_sequences(create_known_model("diag", separation=0.3), [300])
    with pytest.warns(UserWarning, match="after n_iter=2 ") as warnings_record:
        GaussianHMM(3, n_iter=2, random_state=0).fit(X)
    assert warnings_record[0].filename == __file__
    assert GaussianHMM(3, n_iter=2, tol=-1).fit(X).n_iter_ == 2


@pytest.mark.parametrize("rate", [2.0**20, 1e12, 1e15])
def test_poisson_fit_large_counts_converges(rate):
    rng = np.random.default_rng(0)
    states = sample_regimes(rng)
    X = rng.poisson(rate + 5 * rate**0.5 * states)
    model = PoissonHMM(2, random_state=0).fit(X)
    assert model.n_iter_ < 20
    assert np.diff(model.history_).min() > -1e-6
    assert compute_accuracy(model.predict(X), states) > 0.99


def test_poisson_log_emissions_large_counts_are_accurate():
    model = PoissonHMM(3)
    model.startprob_ = [1, 0, 0]
    model.transmat_ = np.eye(3)
    model.lambdas_ = [[1e15, 2], [2.0**21, 3], [0, 1]]
    log_densities = model.log_emissions([[1e15 + 3e7, 1], [2.0**21 + 900, np.nan], [np.nan, 1]])
    # At this rate the distribution is normal, to within its skewness of 3e-8.
    assert log_densities[0, 0] == pytest.approx(norm.logpdf(3e7, 0, 1e15**0.5) + poisson.logpmf(1, 2), abs=1e-7)
    assert_allclose(log_densities[1], poisson.logpmf(2**21 + 900, [1e15, 2**21, 0]), rtol=1e-8)
    assert_allclose(log_densities[2], poisson.logpmf(1, [2, 3, 1]))
