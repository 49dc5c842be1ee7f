"""`SeriesCollection`: construction from tables and xarray, selection, and labels under scikit-learn's splits."""

import pickle

import numpy as np
import pytest
from helpers.dataframes import get_error_message
from numpy.testing import assert_array_equal

from fastdtw import SeriesCollection, barycenter, distance_matrix, dtw_distance, silhouette_samples
from fastdtw._inputs.collection import read_collection

pa = pytest.importorskip("pyarrow")
pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
xr = pytest.importorskip("xarray")
model_selection = pytest.importorskip("sklearn.model_selection")
estimators = pytest.importorskip("fastdtw.estimators", exc_type=ImportError)

LIBRARIES = {
    "pandas": lambda table: table,
    "polars": pl.from_pandas,
    "Arrow": lambda table: pa.Table.from_pandas(table, preserve_index=False),
}
ID_TYPES = {
    "integer": lambda codes: codes - 3,
    "sparse integer": lambda codes: codes**9 + 10**17,
    "text": lambda codes: codes.map("s{}".format),
    "category": lambda codes: codes.map("s{}".format).astype("category"),
}
TIME_TYPES = {
    "integer": lambda steps: steps,
    "extreme integer": lambda steps: (steps - 15) * (6 * 10**17) + steps % 2,
    "float": lambda steps: steps / 7,
    "date": lambda steps: pd.to_datetime(steps, unit="D"),
    "date object": lambda steps: pd.to_datetime(steps, unit="D").dt.date,
    "local date": lambda steps: pd.to_datetime(steps, unit="D", utc=True).dt.tz_convert("Europe/Paris"),
    "duration": lambda steps: pd.to_timedelta(steps, unit="s"),
}


def generate_table(seed=0, fraction=0.6):
    """Generate a shuffled long table of 12 series with absent rows. The level of a series is its id's parity."""
    rng = np.random.default_rng(seed)
    ids, times = np.divmod(np.arange(12 * 30), 30)
    table = pd.DataFrame({"id": ids, "time": times, "u": rng.random(360) + 10 * (ids % 2), "v": rng.random(360)})
    return table.sample(frac=fraction, random_state=seed).reset_index(drop=True)


def build_collection(table, **options):
    return SeriesCollection.from_long(table, **{"id": "id", "time": "time"} | options)


@pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)
@pytest.mark.parametrize(
    ("id_type", "time_type"), [(name, "integer") for name in ID_TYPES] + [("text", name) for name in TIME_TYPES]
)
def test_from_long_shuffled_rows_match_pandas(convert, id_type, time_type):
    table = generate_table()
    table = table.assign(id=ID_TYPES[id_type](table["id"]), time=TIME_TYPES[time_type](table["time"]))
    collection = build_collection(convert(table))
    shared = build_collection(convert(table), values="v", shared_time=True)
    wide = table.pivot(index="id", columns="time", values="v").sort_index(axis=1)
    assert collection.ids.tolist() == shared.ids.tolist() == list(dict.fromkeys(table["id"]))
    assert (collection.time_name, collection.channel_names) == ("time", ["u", "v"])
    for index, key in enumerate(collection.ids):
        assert_array_equal(collection[index], table[table["id"] == key].sort_values("time")[["u", "v"]])
        assert_array_equal(shared[index], wide.loc[key])
        assert_array_equal(collection.times[index], shared.times[index][~np.isnan(shared[index])])


@pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)
def test_from_long_several_id_columns_give_tuples(convert):
    table = pd.DataFrame({"site": list("babb"), "len": [1, 1, 2, 1], "time": [5, 0, 0, 4], "v": [1, 2, None, 4]})
    collection = build_collection(convert(table), id=["site", "len"], values=["v"])
    assert collection.ids.tolist() == [("b", 1), ("a", 1), ("b", 2)]
    assert_array_equal(np.concatenate(list(collection)), [[4], [1], [2], [np.nan]])


@pytest.mark.parametrize(
    "times",
    [
        pd.period_range("2024-01", periods=3, freq="M"),
        pd.Categorical(pd.date_range("2024", periods=3), pd.date_range("2024", periods=3)[::-1]),
        pd.Categorical(["pre", "mid", "end"], ["pre", "mid", "end"], ordered=True),
        pd.array([1, 2, 3], "Int64"),
    ],
)
def test_from_long_pandas_time_types_are_sorted(times):
    table = pd.DataFrame({"id": "a", "time": times, "v": [0, 1, 2]}).iloc[[2, 0, 1]]
    for source in table, table.set_index(["id", "time"])["v"]:
        assert build_collection(source)[0].tolist() == [0, 1, 2]


@pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)
@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"time": ["1/2/24", "1/3/24", "1/2/24"]}, {}, "pd.to_datetime"),
        ({"time": [4, 4, 4]}, {}, "1 repeated row(s), such as ('a', 4)"),
        ({"time": [4, None, 4]}, {}, "'time' of table is missing in row 1"),
        ({"id": ["a", "a", None]}, {}, "'id' of table is missing in row 2"),
        ({"note": "x"}, {}, "table['note'] must contain numbers"),
        ({"seen": pd.Timestamp("2024")}, {}, "'v' and 'seen' of table cannot be channels"),
        ({}, {"time": "date"}, "time must name columns of the table, ['id', 'time', 'v'], got 'date'"),
        ({}, {"values": []}, "values must name at least one column"),
    ],
)
def test_from_long_invalid_table_raises(convert, changes, options, message):
    table = convert(pd.DataFrame({"id": list("aab"), "time": [1, 2, 1], "v": [0, 1, 2]} | changes))
    assert message in get_error_message(table, lambda table: build_collection(table, **options))


@pytest.mark.parametrize("column", ["id", "time"])
@pytest.mark.parametrize("constructor", [pl.DataFrame, pa.table])
def test_from_long_nan_key_raises(constructor, column):
    table = constructor({"id": [1, 1], "time": [1, 2], "v": [0, 1]} | {column: [1.0, np.nan]})
    assert f"{column!r} of table is missing in row 1" in get_error_message(table, build_collection)


def test_collection_as_single_series_raises():
    with pytest.raises(TypeError, match="x must be one series, got a SeriesCollection"):
        dtw_distance(build_collection(generate_table()), [0, 1])


def test_selection_keeps_labels_through_pickle():
    collection = build_collection(generate_table())
    for key in slice(2, None, 3), [5, -1, 0], np.arange(12) % 5 == 0:
        selection = pickle.loads(pickle.dumps(collection[key]))
        for index, source_index in enumerate(np.arange(12)[key]):
            assert selection.ids[index] == collection.ids[source_index]
            assert_array_equal(selection[index], collection[source_index])
            assert_array_equal(selection.times[index], collection.times[source_index])
    assert "no series" in get_error_message(collection[:0])
    with pytest.raises(IndexError, match="by position"):
        collection["s1"]


def create_cube():
    coordinates = {"y": [10, 20], "x": list("abc"), "time": pd.date_range("2024", periods=5), "band": ["red", "nir"]}
    return xr.DataArray(np.random.default_rng(0).random((2, 3, 5, 2)), coordinates, list(coordinates))


def test_from_xarray_any_dimension_order_matches_array():
    cube = create_cube()
    shuffled = cube.transpose("time", "y", "band", "x").isel(time=[3, 0, 4, 2, 1])
    for collection in (
        SeriesCollection.from_xarray(shuffled, channel="band"),
        SeriesCollection.from_xarray(shuffled.to_dataset("band").assign(crs=0)),
    ):
        assert collection.ids.tolist() == [(y, x) for y in (10, 20) for x in "abc"]
        assert collection.channel_names == ["red", "nir"]
        assert_array_equal(list(collection), cube.values.reshape(6, 5, 2))
        assert_array_equal(collection.times[4], cube["time"])


def test_xarray_input_is_read_by_dimension_name():
    data = create_cube().sel(y=10, drop=True)
    reversed_data = data.isel(time=slice(None, None, -1))
    assert_array_equal(distance_matrix(reversed_data), distance_matrix(data.values))
    assert_array_equal(distance_matrix(reversed_data.T.to_dataset("band")), distance_matrix(data.values))
    assert_array_equal(distance_matrix(reversed_data[..., 0].T), distance_matrix(data.values[..., 0]))
    assert dtw_distance(reversed_data[0].T, data.values[0]) == 0
    assert dtw_distance(reversed_data[0].to_dataset("band"), data.values[0]) == 0
    assert "SeriesCollection.from_xarray(X, time='time'" in get_error_message(data.transpose("time", ...))


@pytest.mark.parametrize(("times", "message"), [([1, 2, 2, 3, 4], "repeats 2"), (list("abcde"), "pd.to_datetime")])
def test_from_xarray_invalid_times_raise(times, message):
    assert message in get_error_message(create_cube().assign_coords(time=times), SeriesCollection.from_xarray)


def test_data_array_labels_match_by_id():
    cube = create_cube()
    collection = SeriesCollection.from_xarray(cube, channel="band")
    labels = xr.DataArray(np.arange(6).reshape(2, 3), {"y": cube["y"], "x": cube["x"]}).isel(y=[1, 0])
    assert estimators.DTWKNeighborsClassifier().fit(collection, labels).predict(collection).tolist() == [*range(6)]


LABELS = pd.Series(np.arange(12) % 2).rename_axis("id")


@pytest.mark.parametrize("convert", [build_collection, lambda table: table.set_index(["id", "time"])])
def test_labels_without_ids_ambiguous_order_raise(convert):
    model = estimators.DTWKNeighborsClassifier()
    table = generate_table()
    X = convert(table)
    assert "y has no ids" in get_error_message(X, lambda X: model.fit(X, LABELS.to_numpy()))
    assert "weights has no ids" in get_error_message(X, lambda X: barycenter(X, weights=np.arange(12)))
    ids = read_collection(X, "X").ids.astype(int)
    assert_array_equal(model.fit(X, LABELS).predict(X), ids % 2)
    assert silhouette_samples(X, ids % 2).min() > 0.5
    contiguous = convert(table.sort_values("id", ascending=False))
    assert_array_equal(model.fit(contiguous, LABELS.to_numpy()[::-1]).predict(X), ids % 2)
    interleaved = convert(generate_table(fraction=1).sort_values(["time", "id"]))
    assert_array_equal(model.fit(interleaved, LABELS.to_numpy()).predict(X), ids % 2)


def cross_validate(X, y, cv=2):
    model = estimators.DTWKNeighborsClassifier()
    return model_selection.cross_val_score(model, X, y, cv=cv, scoring="accuracy", error_score="raise").tolist()


def test_model_selection_aligned_labels_score_correctly():
    X = build_collection(generate_table())
    y = LABELS.loc[X.ids]
    assert cross_validate(X, y) == [1, 1]
    search = model_selection.GridSearchCV(estimators.DTWKNeighborsClassifier(), {"n_neighbors": [1, 2]}, cv=2)
    assert search.fit(X, y).best_score_ == 1
    X_train, X_test = model_selection.train_test_split(X, random_state=0)
    assert estimators.DTWKNeighborsClassifier().fit(X_train, LABELS).score(X_test, LABELS) == 1


@pytest.mark.parametrize("order", [np.arange(12)[::-1], np.r_[5:-1:-1, 11:5:-1]], ids=["disjoint", "within folds"])
def test_model_selection_reordered_labels_raise(order):
    X = build_collection(generate_table().sort_values("id"))
    message = get_error_message(X, lambda X: cross_validate(X, LABELS.iloc[order], model_selection.KFold(2)))
    assert "y.loc[X.ids]" in message


def test_model_selection_default_index_is_positional():
    table = generate_table().sort_values("id")
    X = build_collection(table.assign(id=table["id"] + 1))
    assert cross_validate(X, LABELS.reset_index(drop=True)) == [1, 1]
