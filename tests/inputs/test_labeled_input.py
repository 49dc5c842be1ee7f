"""Labels on rows, channels and time indexes that contradict the positional order."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from fastdtw import align, distance_matrix, dtw_distance
from fastdtw.estimators import DTWKNeighborsClassifier, DTWKNeighborsRegressor, DTWTransformer, SeriesScaler
from fastdtw.metrics import PointMetric

IDS = pd.Index([f"run {number}" for number in range(12)], name="id")
LABELS = pd.Series(np.arange(12) % 3, IDS)
WIDE_TABLE = pd.DataFrame(np.eye(3)[LABELS], IDS)
SHUFFLED_LABELS = LABELS.sample(frac=1, random_state=0)

PAIR_FUNCTIONS = [
    dtw_distance,
    lambda x, y, dist: align(x, y, dist=dist).distance,
    lambda x, y, dist: dtw_distance(x, y, dist=dist, missing="ignore"),
    lambda x, y, dist: distance_matrix([x, y], dist=dist)[0, 1],
]


@pytest.mark.parametrize("X", [WIDE_TABLE, pd.Series(list(WIDE_TABLE.to_numpy()), IDS)])
@pytest.mark.parametrize("estimator_type", [DTWKNeighborsClassifier, DTWKNeighborsRegressor])
def test_labels_are_matched_to_the_row_index(X, estimator_type):
    model = make_pipeline(SeriesScaler("channel"), estimator_type()).fit(X, SHUFFLED_LABELS)
    assert np.array_equal(model.predict(X), LABELS)
    assert model.score(X, SHUFFLED_LABELS) == 1


def test_labels_in_another_order_raise_where_they_would_be_paired_by_position():
    with pytest.raises(ValueError, match=r"y\.loc\[X\.index\]"):
        cross_val_score(DTWKNeighborsClassifier(), WIDE_TABLE, SHUFFLED_LABELS, cv=3, error_score="raise")
    with pytest.raises(ValueError, match=r"y\.loc\[X\.index\]"):
        make_pipeline(DTWTransformer(), RidgeClassifier()).fit(WIDE_TABLE, SHUFFLED_LABELS)


def test_row_numbers_are_not_ids():
    X = WIDE_TABLE.reset_index(drop=True)
    y = LABELS.set_axis(np.arange(12)[::-1])
    assert np.array_equal(DTWKNeighborsClassifier().fit(X, y).predict(X), y)


@pytest.mark.parametrize("name", ["time_s", "Time (ms)", "t [s]", "timestamp_ns", "time_step", "DateTime"])
def test_time_name_with_a_unit_is_sorted(name):
    assert dtw_distance(pd.Series([3, 2, 1], pd.Index([2, 1, 0], name=name)), [1, 2, 3]) == 0


def test_temperature_is_not_a_time():
    assert dtw_distance(pd.Series([3, 2, 1], pd.Index([30, 20, 10], name="T")), [3, 2, 1]) == 0
    table = pd.DataFrame({"site": list("aabb"), "T": [20, 22, 20, 25], "P": 1})
    assert distance_matrix(table.groupby("site"))[0, 1] == 3


@pytest.mark.parametrize("compute_distance", PAIR_FUNCTIONS)
def test_labeled_weights_must_agree_with_the_columns(compute_distance):
    x = pd.DataFrame({"a": [1, 1], "b": [0, 0]})
    weights = pd.Series({"a": 2, "b": 1})
    assert compute_distance(x, 0 * x, dist=PointMetric(weights=weights)) == 4
    with pytest.raises(ValueError, match="same order"):
        compute_distance(x, 0 * x, dist=pickle.loads(pickle.dumps(PointMetric(weights=weights[::-1]))))


@pytest.mark.parametrize("compute_distance", PAIR_FUNCTIONS)
def test_transposed_weights_raise(compute_distance):
    x = np.ones((4, 5, 3))
    assert compute_distance(x, 0 * x, dist=PointMetric(weights=np.ones((5, 3)))) == 60
    with pytest.raises(ValueError, match="shape of the frames"):
        compute_distance(x, 0 * x, dist=PointMetric(weights=np.ones((3, 5))))


@pytest.mark.parametrize("compute_distance", PAIR_FUNCTIONS)
@pytest.mark.parametrize("columns", [["lon", "lat"], ["Longitude", "Latitude"], ["gps_lng", "gps_lat"]])
def test_haversine_rejects_longitude_first(compute_distance, columns):
    x = pd.DataFrame([[10, 50], [11, 50]], columns=columns)
    assert compute_distance(x[columns[::-1]], x[columns[::-1]], dist="haversine") == 0
    with pytest.raises(ValueError, match=r"needs \(latitude, longitude\)"):
        compute_distance(x, x, dist="haversine")


def test_tensors_as_targets_and_weights():
    torch = pytest.importorskip("torch")
    y = torch.tensor(LABELS.tolist(), dtype=torch.bfloat16, requires_grad=True)
    for model in DTWKNeighborsClassifier(), DTWKNeighborsRegressor():
        assert model.fit(WIDE_TABLE, y).score(WIDE_TABLE, y, sample_weight=y + 1) == 1
    assert PointMetric(weights=y[1:3]) == PointMetric(weights=[1, 2])
