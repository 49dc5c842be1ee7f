"""Tests of DTWKNeighborsClassifierCV against a reference loop over its candidates."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

pytest.importorskip("sklearn")

from fastdtw.estimators import DTWKNeighborsClassifier, DTWKNeighborsClassifierCV
from fastdtw.estimators._algorithms import leave_one_out
from fastdtw.steps import ADTW
from fastdtw.windows import Band, Multiscale

MEASURES = ["adtw", "wdtw", "msm", "twe", "erp", "lcss", "edr", "frechet", "softdtw", "softdivergence"]
COMMON_OPTIONS = [{}, {"n_neighbors": 3}, {"n_neighbors": 4, "weights": "distance"}, {"normalize": True, "dist": None}]


def make_dataset(dataset_type):
    """Generate series with random labels, so that a single incorrect neighbor is likely to change a score."""
    rng = np.random.default_rng(len(dataset_type))
    if dataset_type == "ragged":
        X = [rng.normal(size=(n, 2)).cumsum(axis=0) for n in rng.integers(8, 40, 25)]
    elif dataset_type == "tied":
        X = rng.integers(3, size=(25, 14))
    else:
        X = rng.normal(size=(25, 30))
    return X, rng.integers(3, size=25)


def compute_reference_score(X, y, **options):
    return np.mean(DTWKNeighborsClassifier(**{"dist": "sqeuclidean"} | options).fit(X, y).predict(None) == y)


@pytest.mark.parametrize("dataset_type", ["even", "ragged", "tied"])
@pytest.mark.parametrize(
    "options", [*COMMON_OPTIONS, *({"steps": steps} for steps in ["symmetric2", *MEASURES])], ids=str
)
def test_cv_window_scores_match_reference_loop(dataset_type, options):
    X, y = make_dataset(dataset_type)
    model = DTWKNeighborsClassifierCV(**options).fit(X, y)
    percents = [*range(12), *range(12, 101, 11)]
    assert_array_equal(model.candidates_, np.arange(101) / 100)
    expected = [compute_reference_score(X, y, window=Band(fraction=percent / 100), **options) for percent in percents]
    assert_array_equal(model.scores_[percents], expected)
    assert model.window_ == Band(fraction=np.flatnonzero(model.scores_ == model.scores_.max())[0] / 100)
    assert model.score(None, y) == model.scores_.max()


@pytest.mark.parametrize("dataset_type", ["even", "ragged", "tied"])
@pytest.mark.parametrize("options", [*COMMON_OPTIONS, {"window": Band(3)}, {"window": Multiscale(0)}], ids=str)
def test_cv_penalty_scores_match_reference_loop(dataset_type, options):
    X, y = make_dataset(dataset_type)
    model = DTWKNeighborsClassifierCV("penalty", **options).fit(X, y)
    expected = [compute_reference_score(X, y, steps=ADTW(penalty), **options) for penalty in model.candidates_[::7]]
    assert_array_equal(model.scores_[::7], expected)
    assert model.steps_ == ADTW(np.median(model.candidates_[model.scores_ == model.scores_.max()]))
    assert model.score(None, y) == compute_reference_score(X, y, steps=model.steps_, **options)


def test_cv_penalties_scale_with_mean_unwarped_distance():
    X, y = make_dataset("even")
    expected = (np.arange(1, 101) / 100) ** 5 * pdist(X, "sqeuclidean").mean()
    assert_allclose(DTWKNeighborsClassifierCV("penalty").fit(X, y).candidates_, expected)


def test_cv_custom_cost_matches_builtin_metric():
    X, y = (part[:8] for part in make_dataset("tied"))
    custom_model = DTWKNeighborsClassifierCV(dist=lambda a, b: abs(a - b) + 0).fit(X, y)
    assert_array_equal(custom_model.scores_, DTWKNeighborsClassifierCV(dist=None).fit(X, y).scores_)


@pytest.mark.parametrize("tune", ["window", "penalty"])
def test_cv_threads_and_chunks_give_identical_scores(tune, monkeypatch):
    X, y = make_dataset("ragged")
    expected = DTWKNeighborsClassifierCV(tune).fit(X, y).scores_
    monkeypatch.setattr(leave_one_out, "_MAX_STORED_DISTANCE_COUNT", 400)
    assert_array_equal(DTWKNeighborsClassifierCV(tune, n_jobs=2).fit(X, y).scores_, expected)


def test_cv_unreachable_series_counts_as_misclassified():
    X = [np.zeros(4), np.zeros(5), np.zeros(40)]
    assert DTWKNeighborsClassifierCV(steps="symmetricP1").fit(X, [0, 0, 0]).scores_[-1] == 2 / 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tune": "both"}, "tune must be one of"),
        ({"window": Band(1)}, "window must be None, since tune='window' chooses it"),
        ({"tune": "penalty", "steps": "msm"}, "steps must be None"),
        ({"n_neighbors": 25}, "requires more than n_neighbors=25 series"),
    ],
)
def test_cv_invalid_parameter_raises(options, message):
    with pytest.raises(ValueError, match=message):
        DTWKNeighborsClassifierCV(**options).fit(*make_dataset("even"))
