"""Tests common to all estimators: scikit-learn's conventions and the input formats."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pytest.importorskip("sklearn")
pytest.importorskip("pandas")

import pandas as pd
from helpers.sklearn_checks import assert_checks_pass_with_fixed_length, get_expected_failures
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastdtw.estimators import (
    DTWKMeans,
    DTWKMedoids,
    DTWKNeighborsClassifier,
    DTWKNeighborsClassifierCV,
    DTWKNeighborsRegressor,
    DTWTransformer,
    HMMClassifier,
    SeriesDerivative,
    SeriesScaler,
    StochasticDTWClassifier,
)
from fastdtw.windows import Band

ESTIMATORS = [
    DTWKNeighborsClassifier(),
    DTWKNeighborsClassifier(3, weights="distance", window=Band(1)),
    DTWKNeighborsClassifierCV(),
    DTWKNeighborsRegressor(2),
    DTWTransformer(),
    DTWKMeans(2, n_init=1, random_state=0),
    DTWKMedoids(2, n_init=2, random_state=0),
    SeriesScaler(per="channel"),
    SeriesDerivative(),
    SeriesScaler(),
]
LABELS = np.arange(12) % 3


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=get_expected_failures)
def test_estimator_sklearn_check_passes(estimator, check):
    check(estimator)


@pytest.fixture(params=ESTIMATORS, ids=repr, name="model")
def clone_estimator(request):
    return clone(request.param)


def test_estimator_fixed_length_passes_expected_failures(model, monkeypatch):
    assert_checks_pass_with_fixed_length(model, monkeypatch)


def compute_output(model, X):
    """Return the flattened result of the estimator's most detailed output method."""
    method = next(name for name in ("predict_proba", "transform", "predict") if hasattr(model, name))
    result = getattr(model, method)(X)
    return np.concatenate([np.ravel(row) for row in (result.to_numpy() if hasattr(result, "iloc") else result)])


def make_random_walks(seed, *shape):
    return np.random.default_rng(seed).integers(-3, 4, size=(12, *shape)).cumsum(axis=1).astype(float)


def make_dataframes(X, columns="abc"):
    return [pd.DataFrame(series, columns=list(columns)) for series in X]


CONVERTERS = {
    "lists": np.ndarray.tolist,
    "tuple": tuple,
    "iterator": iter,
    "integers": lambda X: X.astype(np.int16),
    "float32": lambda X: X.astype(np.float32),
    "fortran": np.asfortranarray,
    "objects": lambda X: np.fromiter(X, object),
    "pandas series": lambda X: pd.Series(list(X), index=np.arange(len(X))[::-1]),
    "list of dataframes": lambda X: [pd.DataFrame(series) for series in X],
    "series of dataframes": lambda X: pd.Series(np.fromiter(map(pd.DataFrame, X), object)),
    "dataframe or array": lambda X: pd.DataFrame(X).add_prefix("t") if X.ndim == 2 else X,
}


@pytest.mark.parametrize("channel_shape", [(), (3,)])
@pytest.mark.parametrize("convert", CONVERTERS.values(), ids=CONVERTERS)
def test_estimator_any_input_format_gives_identical_output(model, convert, channel_shape):
    X = make_random_walks(0, 9, *channel_shape)
    longer_queries = make_random_walks(1, 14, *channel_shape)
    expected = compute_output(clone(model).fit(X, LABELS), longer_queries)
    assert_array_equal(compute_output(model.fit(convert(X), LABELS), convert(longer_queries)), expected)


def test_estimator_frames_with_several_axes_match_flattened_frames(model):
    X, queries = make_random_walks(0, 9, 2, 3), make_random_walks(1, 14, 2, 3)
    expected = compute_output(clone(model).fit(X.reshape(12, 9, 6), LABELS), queries.reshape(12, 14, 6))
    assert_array_equal(compute_output(model.fit(X, LABELS), queries), expected)
    if hasattr(model, "cluster_centers_"):
        assert model.cluster_centers_.shape == (2, 9, 2, 3)
    if isinstance(model, (SeriesScaler, SeriesDerivative)):
        assert model.transform(queries).shape == queries.shape


def test_estimator_ragged_batch_matches_individual_calls(model):
    X, queries = ([series[: 4 + k] for k, series in enumerate(make_random_walks(seed, 16, 2))] for seed in (0, 1))
    model.fit(X, LABELS)
    assert_allclose(
        compute_output(model, queries), np.concatenate([compute_output(model, [query]) for query in queries])
    )


def test_estimator_channel_count_mismatch_raises(model):
    with pytest.raises(ValueError, match=r"3 channel\(s\).*shape \(9, 2\)"):
        compute_output(model.fit(make_random_walks(0, 9, 3), LABELS), make_random_walks(1, 9, 2))
    with pytest.raises(ValueError, match=r"passed as \[series\]"):
        compute_output(model, make_random_walks(1, 3))


def test_estimator_reordered_channels_raises(model):
    X = make_random_walks(0, 9, 3)
    model.fit(make_dataframes(X), LABELS)
    assert model.channel_names_in_.tolist() == ["a", "b", "c"]
    assert_array_equal(compute_output(model, make_dataframes(X)), compute_output(model, X))
    with pytest.raises(ValueError, match=r"select the columns \['a', 'b', 'c'\]"):
        compute_output(model, make_dataframes(X, "cab"))
    assert not hasattr(model.fit(X, LABELS), "channel_names_in_")


def test_estimator_reordered_time_columns_raises(model):
    dataframe = pd.DataFrame(make_random_walks(0, 11)).add_prefix("t")
    with pytest.raises(ValueError, match="'t10' comes before 't2'"):
        compute_output(model.fit(dataframe, LABELS), dataframe.sort_index(axis=1))


def test_fit_invalid_collection_raises_with_hint(model):
    X = make_random_walks(0, 9)
    X[4, 6] = np.inf
    with pytest.raises(ValueError, match=r"X\[4\].*is inf"):
        model.fit(X, LABELS)
    with pytest.raises(ValueError, match=r"pass X\.T"):
        model.fit(pd.DataFrame(make_random_walks(0, 9), index=pd.date_range("2020", periods=12)), LABELS)
    with pytest.raises(ValueError, match=r"pass \[X\]"):
        model.fit(np.arange(12.0), LABELS)


def test_estimator_fitted_state_is_picklable_copy(model):
    X = make_random_walks(0, 9, 2)
    y = LABELS.astype(float)
    queries = make_random_walks(1, 7, 2)
    expected = compute_output(model.fit(X, y), queries)
    assert_array_equal(X, make_random_walks(0, 9, 2))
    assert_array_equal(queries, make_random_walks(1, 7, 2))
    X[:] = 0
    y[:] = 0
    assert_array_equal(compute_output(model, queries), expected)
    assert_array_equal(compute_output(pickle.loads(pickle.dumps(model)), queries), expected)
    state = [value for name, value in vars(model).items() if name not in model.get_params()]
    assert {type(value) for value in state} <= {np.ndarray, int, float, bool, tuple, type(None)}


@pytest.mark.parametrize("unfitted", ESTIMATORS[:-2], ids=repr)
def test_estimator_unfitted_raises_not_fitted_error(unfitted):
    with pytest.raises(NotFittedError):
        compute_output(clone(unfitted), make_random_walks(0, 9))


@pytest.mark.parametrize("unfitted", ESTIMATORS[:-3], ids=repr)
def test_fit_invalid_window_raises_type_error(unfitted):
    with pytest.raises(TypeError, match="window must be"):
        clone(unfitted).set_params(window=5).fit(make_random_walks(0, 9), LABELS)


def test_import_without_sklearn_raises_with_install_hint():
    program = "import sys; sys.modules['sklearn'] = None; import fastdtw.estimators"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "ImportError: fastdtw.estimators needs scikit-learn" in result.stderr


@pytest.mark.parametrize(
    "model",
    [
        DTWKNeighborsClassifier(),
        DTWKNeighborsRegressor(),
        DTWTransformer(),
        DTWKMeans(2),
        DTWKMedoids(2),
        HMMClassifier(2),
        StochasticDTWClassifier(),
    ],
)
def test_fit_failure_preserves_state(model):
    model = clone(model)
    X = np.random.default_rng(0).normal(size=(12, 8, 3))
    method = "predict" if hasattr(model, "predict") else "transform"
    name = "window" if hasattr(model, "window") else "n_iter"
    valid_value = getattr(model, name)

    def fit_with_invalid_parameter():
        with pytest.raises(TypeError, match=name):
            model.set_params(**{name: "invalid"}).fit(X[:, :, :1], LABELS)
        model.set_params(**{name: valid_value})

    fit_with_invalid_parameter()
    with pytest.raises(NotFittedError):
        getattr(model, method)(X[:, :, :1])
    expected = getattr(model.fit(X, LABELS), method)(X)
    fit_with_invalid_parameter()
    assert_array_equal(getattr(model, method)(X), expected)
    with pytest.raises(ValueError, match="must have the 3 channel"):
        getattr(model, method)(X[:, :, :1])
