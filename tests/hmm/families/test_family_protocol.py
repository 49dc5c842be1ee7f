"""The behavior that RegressionHMM, IndependentHMM and MultinomialHMM share with the other models."""

import pickle
import pickletools

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from fastdtw.hmm import IndependentHMM, MultinomialHMM, RegressionHMM

STATES = np.arange(300) // 25 % 2
X = np.random.default_rng(0).multinomial(30, np.array([[0.5, 0.2, 0.1, 0.2], [0.1, 0.3, 0.4, 0.2]])[STATES])[:, :3]


@pytest.fixture(
    params=[RegressionHMM(2, 1), IndependentHMM(2, ["t", "gamma", "nbinom"]), MultinomialHMM(2)],
    ids=lambda model: type(model).__name__,
)
def model(request):
    return clone(request.param).set_params(random_state=0)


def test_pickle_has_only_public_classes_and_plain_arrays(model):
    expected = model.fit(X).score(X)
    data = pickle.dumps(model)
    modules = {value for _, value, _ in pickletools.genops(data) if str(value).startswith("fastdtw")}
    assert modules == {"fastdtw.hmm"}
    assert pickle.loads(data).score(X) == expected
    assert_array_equal(pickle.loads(data).sample(5)[0], model.sample(5)[0])


def test_fit_keeps_the_constructor_parameters(model):
    expected = model.get_params()
    with pytest.raises(NotFittedError, match=type(model).__name__):
        model.score(X)
    assert not hasattr(model, "n_features")
    assert model.fit(X).get_params() == expected
    assert model.n_features == 3


def test_aic_and_bic_count_the_parameters(model):
    emission_count, frame_count = {
        RegressionHMM: (2 * (3 + 9 + 6), 299),
        IndependentHMM: (2 * (3 + 2 + 2) + 2 * (X[:, 1] == 0).any(), 300),
        MultinomialHMM: (2 * 2, 300),
    }[type(model)]
    score = model.fit(X).score(X)
    assert model.aic(X) == pytest.approx(2 * (3 + emission_count) - 2 * score)
    assert model.bic(X) == pytest.approx(np.log(frame_count) * (3 + emission_count) - 2 * score)


def test_grid_search_selects_two_states(model):
    assert GridSearchCV(model, {"n_components": [1, 2]}, cv=2).fit(X).best_params_ == {"n_components": 2}


def test_fit_continues_from_the_attributes(model):
    score = model.set_params(startprob_prior=1.0).fit(X).score(X)
    assert model.set_params(init_params="").fit(X).history_[0] == pytest.approx(score)


def test_fit_with_transition_covariates_finds_their_effect(model):
    Z = np.diff(STATES, prepend=0) ** 2 + np.random.default_rng(0).normal(0, 0.4, 300)
    expected = model.fit(X).score(X)
    assert model.fit(X, transition_covariates=Z).score(X, transition_covariates=Z) > expected + 10


def test_left_to_right_fit_finds_the_boundary(model):
    model.set_params(topology="left-to-right").fit(X, [50] * 6)
    assert (model.predict(X, [50] * 6) == STATES).mean() > 0.98


def test_classifier_separates_the_order_of_states(model):
    estimators = pytest.importorskip("fastdtw.estimators", exc_type=ImportError)
    series = [*np.split(X, 6), *np.split(X[::-1], 6)]
    labels = np.repeat([0, 1], 6)
    assert (
        estimators.HMMClassifier(model=model.set_params(topology="left-to-right"))
        .fit(series, labels)
        .score(series, labels)
        == 1
    )
