"""The default start distribution, and the parameter count of `aic` and `bic`."""

import numpy as np
import pytest
from helpers.hmm_models import create_known_model, create_model
from numpy.testing import assert_allclose, assert_array_equal

from fastdtw.hmm import CategoricalHMM, GaussianHMM


def count_parameters(model, X):
    count = (model.aic(X) + 2 * model.score(X)) / 2
    assert model.bic(X) + 2 * model.score(X) == pytest.approx(count * np.log(len(X)))
    return round(count)


@pytest.mark.parametrize("family", ["diag", "full", "poisson", "categorical", "gmm-diag"])
def test_predict_window_starting_in_another_state_is_correct(family):
    states = np.arange(900) // 100 % 2
    rng = np.random.default_rng(0)
    x = rng.integers(3, size=900) + 3 * states if family == "categorical" else rng.poisson(5 + 50 * states)
    model = create_model(family, 2, random_state=0).fit(x)
    assert model.predict(x[150:151]) == model.predict(x)[150] != model.predict(x)[0]


def test_predict_window_starting_in_transient_state_is_correct():
    x = np.random.default_rng(0).normal(np.repeat([0, 10, 20], 100))
    model = GaussianHMM(3, random_state=0).fit(x)
    assert_allclose(model.means_[model.predict([0, 10, 20], [1, 1, 1]), 0], [0, 10, 20], atol=0.5)


@pytest.mark.parametrize(("startprob_prior", "expected"), [(None, [(2 + 3 / 8) / 3, 5 / 8 / 3]), (1, [1, 0])])
def test_start_default_adds_one_sequence_of_state_frequencies(startprob_prior, expected):
    states = [[0, 0, 1, 1, 1], [0, 1, 1]]
    assert_allclose(CategoricalHMM(2, startprob_prior=startprob_prior).fit(states, states=states).startprob_, expected)


@pytest.mark.parametrize(("params", "start"), [("stmc", [0.5, 0.5, 0]), ("tmc", [0.9, 0.1, 0])])
def test_start_preset_zeros_and_fixed_values_are_kept(params, start):
    model = create_known_model("diag", startprob_prior=None, params=params)
    X, _ = model.sample(200, 0)
    model.startprob_ = start
    model.fit(X)
    assert_array_equal(model.startprob_ > 0, [True, True, False])
    assert np.array_equal(model.startprob_, start) == ("s" not in params)


def test_criteria_structural_zeros_are_not_parameters():
    model = create_known_model("categorical", banded=True)
    model.startprob_ = [0.5, 0.5, 0]
    model.emissionprob_ = [[0.5, 0.5, 0], [0.2, 0.3, 0.5], [0.1, 0.1, 0.8]]
    X, _ = model.sample(50, 0)
    expected_count = 1 + 2 + 5
    assert count_parameters(model, X) == expected_count
    assert count_parameters(model.fit(X), X) == expected_count
    assert count_parameters(model.fit(X), X) == expected_count


def test_criteria_estimated_zeros_are_parameters():
    X = [0, 0, 1, 1]
    model = CategoricalHMM(2, startprob_prior=1).fit(X, states=X)
    assert model.transmat_[1, 0] == model.emissionprob_[0, 1] == model.startprob_[1] == 0
    assert count_parameters(model, X) == 1 + 2 + 2
