"""Tests of the neighbor estimators and DTWTransformer against scikit-learn and published error rates."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist, squareform

pytest.importorskip("sklearn")

from sklearn.metrics import pairwise_distances
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from fastdtw import distance_matrix, dtw_distance
from fastdtw.estimators import DTWKNeighborsClassifier, DTWKNeighborsRegressor, DTWTransformer, SeriesScaler
from fastdtw.windows import Band, Multiscale

OPTIONS = [
    {},
    {"dist": "sqeuclidean", "window": Band(2), "n_jobs": 2},
    {"steps": "symmetric2", "normalize": True},
    {"window": Multiscale(1)},
    {"dist": lambda a, b: abs(a - b) + 0.5 * (a > b)},
]
WEIGHTS = ["uniform", "distance", lambda distances: 1 / (1 + distances**2)]
LABELS = np.array(["run", "sit", "walk"])[np.arange(15) % 3]


def make_ragged_series(seed, count):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=length) for length in rng.integers(6, 14, count)]


def compute_pairwise_distances(xs, ys, n_jobs=None, **options):
    return np.array([[dtw_distance(x, y, **options) for y in ys] for x in xs])


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("k", [1, 4])
def test_kneighbors_any_options_match_sklearn_precomputed(k, options, weights):
    X = make_ragged_series(0, 15)
    queries = make_ragged_series(1, 8) + X[:2]  # The last two have a neighbor at distance zero.
    train_distances = compute_pairwise_distances(X, X, **options)
    query_distances = compute_pairwise_distances(queries, X, **options)

    actual = DTWKNeighborsClassifier(k, weights=weights, **options).fit(X, LABELS)
    expected = KNeighborsClassifier(k, weights=weights, metric="precomputed").fit(train_distances, LABELS)
    assert_allclose(actual.predict_proba(queries), expected.predict_proba(query_distances))
    assert_array_equal(actual.predict(queries), expected.predict(query_distances))
    assert_array_equal(actual.kneighbors(queries, 3), expected.kneighbors(query_distances, 3))
    assert_array_equal(actual.kneighbors(), expected.kneighbors())
    assert_array_equal(actual.predict(None), expected.predict(None))

    for targets in np.arange(15), np.arange(30).reshape(15, 2):
        actual = DTWKNeighborsRegressor(k, weights=weights, **options).fit(X, targets)
        expected = KNeighborsRegressor(k, weights=weights, metric="precomputed").fit(train_distances, targets)
        assert_allclose(actual.predict(queries), expected.predict(query_distances))


def test_kneighbors_duplicate_series_exclude_self():
    model = DTWKNeighborsClassifier(2).fit([[1, 2]] * 4, [0, 1, 0, 1])
    assert model.kneighbors(return_distance=False).tolist() == [[1, 2], [0, 2], [0, 1], [0, 1]]


def test_distance_weights_zero_distances_take_all_weight():
    model = DTWKNeighborsRegressor(3, weights="distance").fit([[0, 1], [0, 1, 1], [0, 2]], [2, 4, 100])
    assert model.predict([[0, 0, 1]]).tolist() == [3]


def test_distance_weights_subnormal_distances_do_not_overflow():
    model = DTWKNeighborsRegressor(2, weights="distance").fit([[1e-320], [3e-320]], [0, 4])
    assert_allclose(model.predict([[0]]), [1])


@pytest.mark.parametrize("dtype", ["object", "str", "category", "string"])
def test_classifier_pandas_labels_round_trip(dtype):
    X = make_ragged_series(0, 15)
    labels = pytest.importorskip("pandas").Series(LABELS, index=range(15, 0, -1), dtype=dtype)
    assert DTWKNeighborsClassifier().fit(X, labels).predict(X).tolist() == LABELS.tolist()


def test_classifier_custom_cost_accepts_nan():
    model = DTWKNeighborsClassifier(dist=lambda a, b: np.nan_to_num(abs(a - b)))
    assert model.fit([[0, np.nan, 0], [5, 5]], ["low", "high"]).predict([[4, np.nan, 5]]).tolist() == ["high"]


@pytest.mark.parametrize("weights", WEIGHTS)
def test_regressor_unreachable_neighbors_have_zero_weight(weights):
    model = DTWKNeighborsRegressor(2, weights=weights, steps="symmetricP1", window=Band(30))
    model.fit([np.ones(4), np.ones(20)], [1, 2])
    assert model.predict([np.zeros(5)]).tolist() == [1]
    assert model.kneighbors([np.zeros(5)], return_distance=False).tolist() == [[0, -1]]
    with pytest.raises(ValueError, match=r"no path from X\[1\].*symmetricP1.*Band\(30\)"):
        model.predict([np.zeros(5), np.zeros(99)])


def test_classifier_no_reachable_neighbor_raises():
    with pytest.raises(ValueError, match=r"no path.*asymmetric"):
        DTWKNeighborsClassifier(steps="asymmetric").fit(np.eye(9), range(9)).predict([[0, 1]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_neighbors": 0}, "n_neighbors must be a number >= 1, got 0"),
        ({"n_neighbors": 16}, "n_neighbors must be at most the 15 training series, got 16"),
        ({"weights": "inverse"}, "weights must be 'uniform', 'distance' or a callable"),
        ({"weights": np.sum}, "weights must return the shape"),
        ({"weights": np.zeros_like}, "not all zero"),
        ({"weights": np.negative}, ">= 0"),
        ({"weights": "distance", "n_neighbors": 2, "dist": lambda a, b: -1}, "needs distances >= 0"),
    ],
)
def test_classifier_invalid_parameter_raises(options, message):
    with pytest.raises(ValueError, match=message):
        DTWKNeighborsClassifier(**options).fit(make_ragged_series(0, 15), LABELS).predict(make_ragged_series(1, 2))


@pytest.mark.parametrize("model", [DTWKNeighborsClassifier(), DTWKNeighborsRegressor()], ids=repr)
@pytest.mark.parametrize(
    ("y", "message"), [(np.ones(4), "each of the 3 series in X, got 4"), (np.ones((3, 2, 2)), r"\(3, 2, 2\)|dim 3")]
)
def test_fit_invalid_target_shape_raises(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(np.eye(3), y)


@pytest.mark.parametrize("options", OPTIONS)
def test_transformer_any_options_match_pairwise_distances(options):
    X = make_ragged_series(0, 7)
    queries = make_ragged_series(1, 4)
    model = DTWTransformer(**options)
    assert_array_equal(model.fit_transform(X), compute_pairwise_distances(X, X, **options))
    assert_array_equal(model.transform(queries), compute_pairwise_distances(queries, X, **options))


def test_transformer_pandas_output_has_index_and_columns():
    X = pytest.importorskip("pandas").DataFrame(np.eye(2, 5), index=["p", "q"])
    model = make_pipeline(SeriesScaler(), DTWTransformer()).set_output(transform="pandas")
    for dataframe in model.fit_transform(X), model.transform(X):
        assert dataframe.index.tolist() == ["p", "q"]
        assert dataframe.columns.tolist() == ["dtwtransformer0", "dtwtransformer1"]
    assert model.get_feature_names_out().tolist() == ["dtwtransformer0", "dtwtransformer1"]


def test_dtw_distance_as_external_metric_matches_distance_matrix():
    X, queries = np.random.default_rng(0).normal(size=(2, 15, 10))
    assert_array_equal(squareform(pdist(X, dtw_distance)), distance_matrix(X))
    assert_array_equal(cdist(queries, X, dtw_distance, window=Band(1)), distance_matrix(queries, X, window=Band(1)))
    assert_array_equal(pairwise_distances(X, metric=dtw_distance), distance_matrix(X))
    expected = KNeighborsClassifier(3, algorithm="brute", metric=dtw_distance, metric_params={"window": Band(1)})
    actual = DTWKNeighborsClassifier(3, window=Band(1))
    assert_array_equal(expected.fit(X, LABELS).kneighbors(queries), actual.fit(X, LABELS).kneighbors(queries))


def load_archive_dataset(name):
    """Load X_train, y_train, X_test and y_test from the UCR or UEA archive."""
    if name == "trace":
        return pytest.importorskip("tslearn.datasets").CachedDatasets().load_dataset("Trace")
    load = getattr(pytest.importorskip("aeon.datasets"), f"load_{name}")
    X, y = load(split="train")
    X_test, y_test = load(split="test")
    return [series.T for series in X], y, [series.T for series in X_test], y_test


@pytest.mark.parametrize(
    ("name", "window", "error"),
    [
        ("gunpoint", Band(0), 0.0867),
        ("gunpoint", None, 0.0933),
        ("trace", Band(0), 0.24),
        ("trace", Band(fraction=0.03), 0.01),
        ("trace", None, 0),
        ("basic_motions", None, 0.025),
        ("japanese_vowels", None, 0.0514),
    ],
)
def test_classifier_archive_dataset_matches_published_error(name, window, error):
    X, y, X_test, y_test = load_archive_dataset(name)
    model = DTWKNeighborsClassifier(dist="sqeuclidean", window=window).fit(X, y)
    assert round(1 - model.score(X_test, y_test), 4) == error


def test_grid_search_shifted_peaks_selects_wide_band():
    rng = np.random.default_rng(0)
    time = np.arange(80)
    labels = np.array(["single", "double"] * 12)
    X = [
        rng.uniform(1, 9) * ((time == peak) | (time == peak + 2 * (label == "double")))[: rng.integers(70, 80)]
        for peak, label in zip(rng.integers(5, 60, 24), labels, strict=True)
    ]
    grid = {"dtwkneighborsclassifier__window": [Band(0), Band(fraction=0.9)]}
    search = GridSearchCV(make_pipeline(SeriesScaler(), DTWKNeighborsClassifier()), grid, cv=3).fit(X, labels)
    assert search.best_estimator_[-1].window == Band(fraction=0.9)
    assert search.best_score_ == 1

    precomputed = make_pipeline(SeriesScaler(), DTWTransformer(), KNeighborsClassifier(1, metric="precomputed"))
    assert cross_val_score(precomputed, X, labels, cv=3).tolist() == [1, 1, 1]
