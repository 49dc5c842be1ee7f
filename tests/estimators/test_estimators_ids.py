"""Tests of labeled collections in estimators, pipelines and model selection."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pytest.importorskip("sklearn")
pytest.importorskip("pandas")

import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline

from fastdtw import SeriesCollection, distance_matrix
from fastdtw.estimators import (
    DTWKMeans,
    DTWKMedoids,
    DTWKNeighborsClassifier,
    DTWKNeighborsClassifierCV,
    DTWKNeighborsRegressor,
    DTWTransformer,
    SeriesDerivative,
    SeriesScaler,
)

PREDICTORS = [DTWKNeighborsClassifier(), DTWKNeighborsClassifierCV(), DTWKNeighborsRegressor()]
DISTANCE_TRANSFORMERS = [DTWTransformer(), DTWKMeans(2, random_state=0), DTWKMedoids(2, random_state=0)]
SERIES_TRANSFORMERS = [SeriesScaler(), SeriesScaler(per="channel"), SeriesDerivative()]

LABELS = pd.Series(np.arange(12) % 2, pd.Index([f"s{k:02}" for k in range(12)], name="id"))
VALUES = np.outer(2 * LABELS - 1, np.arange(8)) + np.random.default_rng(0).normal(0, 0.3, (12, 8))
WIDE = pd.DataFrame(VALUES, LABELS.index).rename_axis(columns="time")
SHUFFLED = WIDE.stack().rename("value").reset_index().sample(frac=1, random_state=0)
COLLECTION = SeriesCollection.from_long(SHUFFLED, id="id", time="time")
ARRAY = WIDE.loc[COLLECTION.ids].to_numpy()
ORDERED_LABELS = LABELS.loc[COLLECTION.ids]


@pytest.mark.parametrize("prototype", [*PREDICTORS, *DISTANCE_TRANSFORMERS, *SERIES_TRANSFORMERS], ids=repr)
def test_estimator_collection_matches_array_and_exposes_ids(prototype):
    method = "transform" if hasattr(prototype, "transform") else "predict"
    model = clone(prototype).fit(COLLECTION, LABELS)
    assert model.ids_.tolist() == SHUFFLED["id"].unique().tolist()
    actual = getattr(model, method)(COLLECTION)
    assert model.fit(ARRAY, ORDERED_LABELS.to_numpy()).ids_ is None
    assert_allclose(list(actual), getattr(model, method)(ARRAY))


@pytest.mark.parametrize("transformer", ["passthrough", *SERIES_TRANSFORMERS], ids=repr)
@pytest.mark.parametrize("predictor", PREDICTORS, ids=repr)
def test_pipeline_matches_labels_by_id(transformer, predictor):
    model = clone(make_pipeline(transformer, predictor)).fit(COLLECTION, LABELS)
    assert_array_equal(model.predict(VALUES), LABELS)
    assert model.score(COLLECTION, LABELS[::-1]) == 1
    for X in COLLECTION, SHUFFLED.set_index("time").groupby("id", sort=False)["value"]:
        with pytest.raises(ValueError, match="y has no ids"):
            model.fit(X, LABELS.to_numpy())


@pytest.mark.parametrize("transformer", DISTANCE_TRANSFORMERS, ids=repr)
def test_pipeline_with_distance_features_rejects_labels_in_another_order(transformer):
    model = make_pipeline(clone(transformer), LogisticRegression())
    assert_array_equal(model.fit(COLLECTION, ORDERED_LABELS).predict(VALUES), LABELS)
    with pytest.raises(ValueError, match="in another order"):
        model.fit(COLLECTION, LABELS)


@pytest.mark.parametrize("scoring", [None, "accuracy"])
def test_model_selection_splits_collection_and_never_pairs_ids_by_position(scoring):
    model = make_pipeline(SeriesScaler(), DTWKNeighborsClassifier())
    options = {"cv": KFold(3), "scoring": scoring, "error_score": "raise"}
    assert cross_val_score(model, COLLECTION, ORDERED_LABELS, **options).tolist() == [1, 1, 1]
    search = GridSearchCV(model, {"dtwkneighborsclassifier__window__radius": [0, 2]}, **options)
    assert_array_equal(search.fit(COLLECTION, ORDERED_LABELS).best_estimator_[-1].ids_, COLLECTION.ids)
    for labels in LABELS, ORDERED_LABELS.iloc[np.arange(12) ^ 1]:  # The latter has the same ids in each fold.
        with pytest.raises(ValueError, match=r"another order|no entry"):
            cross_val_score(model, COLLECTION, labels, **options)


@pytest.mark.parametrize("prototype", DISTANCE_TRANSFORMERS[1:], ids=repr)
def test_clusterer_matches_weights_by_id(prototype):
    weights = pd.Series(np.arange(12.0), LABELS.index)
    expected = clone(prototype).fit_transform(ARRAY, sample_weight=weights.loc[COLLECTION.ids].to_numpy())
    assert_array_equal(clone(prototype).fit_transform(COLLECTION, sample_weight=weights), expected)
    assert np.isfinite(cross_val_score(prototype, COLLECTION, cv=2, error_score="raise")).all()


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("columns", ["s", ["s"]], ids=str)
@pytest.mark.parametrize("transformer", [*DISTANCE_TRANSFORMERS, make_pipeline(SeriesScaler(), DTWTransformer())])
def test_column_transformer_with_series_column_names_features(transformer, columns, output):
    series = [values[: 4 + index % 4] for index, values in enumerate(VALUES)]
    table = pd.DataFrame({"s": series, "age": np.arange(12.0)}, index=range(30, 18, -1))
    model = ColumnTransformer([("b", transformer, columns)], remainder="passthrough").set_output(transform=output)
    expected = np.column_stack([clone(transformer).fit_transform(series), table["age"]])
    assert_allclose(model.fit_transform(table), expected)
    assert_allclose(model.transform(table[:5]), expected[:5])
    names = model.get_feature_names_out()
    assert (len(names), names[0][:6], names[-1]) == (expected.shape[1], "b__dtw", "remainder__age")


def test_scaler_unsorted_time_index_keeps_labels_with_values():
    series = pd.Series([3.0, 1.0], pd.to_datetime(["2021", "2020"]))
    (scaled,) = SeriesScaler().transform([series])
    assert scaled.to_dict() == (series - 2).to_dict()
    assert_allclose(distance_matrix([scaled], [[-1, 1]]), 0)


def test_scaler_list_columns_keep_their_table():
    table = pd.DataFrame({"a": [[1, 3], [2, 2, 2]], "b": [[9, 5], [0, 0, 0]]}, index=["p", "q"])
    scaled = SeriesScaler().transform(table).map(np.ndarray.tolist)
    assert scaled.to_dict() == {"a": {"p": [-1, 1], "q": [0, 0, 0]}, "b": {"p": [1, -1], "q": [0, 0, 0]}}
