"""Labels, weights and paired series are matched by id if both sides have ids."""

import numpy as np
import pytest
from helpers.dataframes import (
    IDS,
    generate_series,
    get_error_message,
    to_indexed_table,
    to_long_table,
)
from helpers.hints import evaluate_hint
from numpy.testing import assert_array_equal

from fastdtw import barycenter, paired_distances

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")


@pytest.fixture
def fit_predict():
    """Return a function that fits a 1-NN classifier and predicts the labels of the generated series."""
    estimators = pytest.importorskip("fastdtw.estimators", exc_type=ImportError)
    return lambda X, y: estimators.DTWKNeighborsClassifier().fit(X, y).predict(generate_series()).tolist()


def test_labels_and_weights_with_ids_match_by_id(fit_predict):
    X = to_indexed_table(generate_series())
    y = pd.Series([0, 1, 2, 3, 4], [*IDS, "other"]).sort_index()
    assert fit_predict(X, y) == fit_predict(X, y.to_dict()) == fit_predict(X, pd.Series(range(4))) == [0, 1, 2, 3]
    assert_array_equal(barycenter(X, weights=y).ravel(), barycenter(generate_series(), weights=range(4)))


@pytest.mark.parametrize(
    "name",
    [
        "DTWKNeighborsClassifier",
        "DTWKNeighborsClassifierCV",
        "DTWKNeighborsRegressor",
        "HMMClassifier",
        "StochasticDTWClassifier",
    ],
)
def test_score_labels_with_ids_match_by_id(name):
    model = getattr(pytest.importorskip("fastdtw.estimators", exc_type=ImportError), name)()
    X = [series + 100 * (index // 2) for index, series in enumerate(generate_series())]
    y = pd.Series([0, 0, 1, 1], IDS).sort_index()
    assert model.fit(to_indexed_table(X), y).score(to_indexed_table(X), y, sample_weight=y + 1) == 1


def test_paired_distances_shared_ids_match_by_id():
    X = generate_series()
    assert not paired_distances(to_indexed_table(X), to_long_table(X).groupby("id")).any()


def test_paired_distances_partially_shared_ids_raises():
    with pytest.raises(ValueError, match=r"Y has no entry for X\['a'\]"):
        paired_distances({"a": [1], "b": [5]}, {"b": [5], "c": [9]})
    assert paired_distances({"a": [1], "b": [5]}, {"c": [5], "d": [5]}).tolist() == [4, 0]


@pytest.mark.parametrize("ids", [IDS, [7, 3, 12, 9]], ids=["text", "numbers that are also row labels"])
def test_labels_per_frame_raise_with_executable_hint(fit_predict, ids):
    table = to_long_table(generate_series()).assign(label=lambda table: table["id"].map(IDS.index))
    table["id"] = np.take(ids, table["label"])
    X = table.groupby("id")["v0"]
    for y in table["label"], table.set_index("id")["label"]:
        message = get_error_message(y, lambda y: fit_predict(X, y))
        assert fit_predict(X, evaluate_hint(message, "table.groupby('id')['label'].first()", table=table)) == [
            0,
            1,
            2,
            3,
        ]


@pytest.mark.parametrize("name", ["DTWKMeans", "DTWKMedoids", "DTWTransformer"])
def test_transform_pandas_output_is_indexed_by_id(name):
    model = getattr(pytest.importorskip("fastdtw.estimators", exc_type=ImportError), name)()
    model.set_params(**{"n_clusters": 2, "random_state": 0} if name != "DTWTransformer" else {})
    expected = model.fit_transform(generate_series())
    model.set_output(transform="pandas")
    for X in to_indexed_table(generate_series()), dict(zip(IDS, generate_series(), strict=True)):
        for table in model.fit_transform(X), model.transform(X):
            assert (table.index.tolist(), list(table)) == (IDS, model.get_feature_names_out().tolist())
            assert_array_equal(table, expected)


@pytest.mark.parametrize("name", ["DTWKMeans", "DTWKMedoids"])
def test_sample_weight_with_ids_matches_by_id(name):
    model = getattr(pytest.importorskip("fastdtw.estimators", exc_type=ImportError), name)(1, random_state=0)
    X = to_indexed_table(generate_series())
    weights = pd.Series([1, 2, 3, 40], IDS).sort_index()
    expected = model.fit(generate_series(), sample_weight=[1, 2, 3, 40]).inertia_
    assert model.fit(X, sample_weight=weights).inertia_ == expected
    assert model.score(X, sample_weight=weights) == pytest.approx(-expected)


def test_one_tuple_ids_match_scalar_ids(fit_predict):
    table = pl.from_dict(to_long_table(generate_series()).to_dict("list"))
    y = pd.Series(range(4), IDS).sort_index()
    X = table.partition_by("id", as_dict=True, include_key=False)
    assert (
        fit_predict(X, y)
        == fit_predict(X, y.to_dict())
        == fit_predict(X, dict(zip(X, range(4), strict=True)))
        == [0, 1, 2, 3]
    )
    assert not paired_distances(X, to_long_table(generate_series()).groupby("id")).any()


def test_numeric_ids_against_text_ids_raise(fit_predict):
    X = dict(zip("4321", generate_series(), strict=True))
    y = pd.Series([5, 6, 7, 8], [1, 2, 3, 4])
    assert "no entry for X['4']; its ids begin with [1, 2, 3]" in get_error_message(y, lambda y: fit_predict(X, y))
    with pytest.raises(ValueError, match="Y has no entry"):
        paired_distances(X, dict(zip(y.index, generate_series(), strict=True)))


def test_labels_absent_id_raise_with_id(fit_predict):
    for y in pd.Series(range(4), ["other", *IDS[1:]]), dict.fromkeys(IDS[1:], 0):
        assert "y has no entry for X['s2']" in get_error_message(
            y, lambda y: fit_predict(to_indexed_table(generate_series()), y)
        )


def test_labels_ambiguous_default_index_raise(fit_predict):
    X = dict(zip([3, 2, 1, 0], generate_series(), strict=True))
    y = pd.Series([5, 6, 7, 8])
    message = get_error_message(y, lambda y: fit_predict(X, y))
    assert fit_predict(X, evaluate_hint(message, "y.rename_axis('id')", y=y)) == [8, 7, 6, 5]
    assert fit_predict(X, evaluate_hint(message, "y.to_numpy()", y=y)) == [5, 6, 7, 8]
