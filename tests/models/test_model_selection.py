"""Tests of the models in scikit-learn's grid search and pipelines."""

import numpy as np
import pytest

from fastdtw.hmm import CategoricalHMM, GaussianHMM
from fastdtw.stochastic import StochasticDTW

pytest.importorskip("sklearn")
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

PIECEWISE_SERIES = np.repeat([0, 5, 1], 4) + np.random.default_rng(0).normal(0, 0.1, (8, 12))
RAGGED_SERIES = [x[index % 3 :] for index, x in enumerate(PIECEWISE_SERIES)]


@pytest.mark.parametrize(
    "X",
    [
        PIECEWISE_SERIES,
        PIECEWISE_SERIES.tolist(),
        list(PIECEWISE_SERIES),
        PIECEWISE_SERIES[:, :, None],
        RAGGED_SERIES,
        [x.tolist() for x in RAGGED_SERIES],
    ],
    ids=range(6),
)
def test_grid_search_stochastic_dtw_selects_state_count(X):
    search = GridSearchCV(StochasticDTW(), {"n_states": [1, 12]}, cv=2, error_score="raise").fit(X)
    assert search.best_params_ == {"n_states": 12}
    assert search.score(X) == pytest.approx(sum(search.best_estimator_.score(np.ravel(x)) for x in X))


@pytest.mark.parametrize(
    ("model", "X"),
    [
        (GaussianHMM(random_state=0), PIECEWISE_SERIES[:, :, None]),
        (GaussianHMM(random_state=0), PIECEWISE_SERIES.reshape(-1, 1)),
        (GaussianHMM(random_state=0), RAGGED_SERIES),
        (CategoricalHMM(random_state=0), PIECEWISE_SERIES.round().tolist()),
    ],
)
def test_grid_search_hmm_selects_component_count(model, X):
    search = GridSearchCV(model, {"n_components": [1, 3]}, cv=2, error_score="raise").fit(X)
    assert search.best_params_ == {"n_components": 3}


@pytest.mark.parametrize("model", [GaussianHMM(2, random_state=0), StochasticDTW()])
def test_pipeline_final_model_scores_unchanged(model):
    X = PIECEWISE_SERIES[:, :, None]
    assert make_pipeline(model).fit(X).score(X) == model.score(X)


@pytest.mark.parametrize("model", [GaussianHMM(), CategoricalHMM(), StochasticDTW()])
def test_score_unfitted_model_raises_sklearn_error(model):
    with pytest.raises(NotFittedError, match="not fitted"):
        model.score([0, 1])


def test_score_wrong_channel_count_raises():
    with pytest.raises(ValueError, match=r"1 channel\(s\)"):
        StochasticDTW().fit(PIECEWISE_SERIES).score(np.zeros((12, 2)))
