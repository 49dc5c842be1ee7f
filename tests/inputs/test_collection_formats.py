"""Every collection format gives the same results as a list of its series."""

import pickle

import numpy as np
import pytest
from helpers.dataframes import (
    IDS,
    convert_times,
    generate_series,
    get_error_message,
    pad_series,
    shuffle_times,
    to_dataframe,
    to_dates,
    to_indexed_table,
    to_lists,
    to_long_table,
)
from helpers.hints import evaluate_hint
from numpy.testing import assert_array_equal
from scipy import sparse

from fastdtw import SeriesCollection, barycenter, distance_matrix, dtw_distance, nearest_neighbors
from fastdtw._inputs.collection import read_collection
from fastdtw._inputs.stacking import is_keyed_or_nested
from fastdtw.hmm import GaussianHMM
from fastdtw.stochastic import StochasticDTW

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")


FORMATS = {
    "dict": lambda X: dict(zip(IDS, X, strict=True)),
    "dict of tables": lambda X: dict(enumerate(map(to_dataframe, X))),
    "Fortran order": lambda X: [np.asfortranarray(series, np.float32) for series in X],
    "(id, time)": to_indexed_table,
    "(id, time), shuffled": lambda X: shuffle_times(to_indexed_table(X)),
    "(id, time), nullable": lambda X: to_indexed_table(X).astype("Int64"),
    "(id, time), Arrow": lambda X: to_indexed_table(X).astype("double[pyarrow]"),
    "(id, time), padded": lambda X: to_indexed_table(pad_series(X)),
    "(id, date)": lambda X: convert_times(X, to_dates),
    "(id, local date)": lambda X: convert_times(X, lambda time: to_dates(time).dt.tz_localize("Europe/Paris")),
    "(id, ISO date)": lambda X: convert_times(X, lambda time: to_dates(time).dt.strftime("%Y-%m-%d")),
    "(id, ISO local time)": lambda X: convert_times(
        X, lambda time: to_dates(time).dt.tz_localize("Europe/Paris").astype(str)
    ),
    "(id, ordered name)": lambda X: convert_times(
        X, lambda time: pd.Categorical.from_codes(time, list("qwertyuio"), True)
    ),
    "(id, trial, time)": lambda X: pd.concat({7: shuffle_times(to_indexed_table(X))}).swaplevel(0, 1),
    "groupby": lambda X: to_long_table(X).groupby("id", sort=False),
    "groupby, columns": lambda X: to_long_table(X).assign(note="a").groupby("id", sort=False)[list(to_dataframe(X[0]))],
    "groupby, sorted": lambda X: (
        to_long_table(X).assign(id=lambda t: t["id"].map(IDS.index)).iloc[np.r_[3:-1:-1, 4:24]].groupby("id")
    ),
    "groupby, two keys": lambda X: to_long_table(X).assign(site=1).groupby(["site", "id"], sort=False, as_index=False),
    "groupby, dated": lambda X: convert_times(X, to_dates).reset_index("id").groupby("id", sort=False),
    "groupby, level": lambda X: to_indexed_table(X).groupby(level=0, sort=False),
    "groupby, categories": lambda X: (
        to_long_table(X).astype({"id": pd.CategoricalDtype(["unused", *IDS])}).groupby("id", observed=False)
    ),
    "groupby, a row with no id": lambda X: pd.concat([to_long_table(X)[:1].assign(id=None), to_long_table(X)]).groupby(
        "id", sort=False
    ),
    "polars group_by": lambda X: pl.from_pandas(to_long_table(X)).group_by("id"),
    "polars group_by, two keys": lambda X: pl.from_pandas(to_long_table(X).assign(site=1)).group_by("site", "id"),
    "SeriesCollection": lambda X: SeriesCollection.from_long(shuffle_times(to_indexed_table(X)), id="id", time="time"),
    "polars tables": lambda X: pl.from_pandas(to_long_table(X)).partition_by("id", include_key=False),
    "Arrow tables": lambda X: [pa.Table.from_pandas(to_dataframe(series)) for series in X],
    "Arrow batches": lambda X: [pa.RecordBatch.from_pandas(to_dataframe(series)) for series in X],
    "Arrow lists": lambda X: pa.array(to_lists(X)),
    "Arrow lists, chunked": lambda X: pa.chunked_array([to_lists(X)[:1], to_lists(X)[1:]]),
    "pandas lists": lambda X: pd.Series(to_lists(X)),
    "pandas Arrow lists": lambda X: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(to_lists(X)))),
    "polars lists": lambda X: pl.Series(to_lists(X)),
    "pandas, a column of lists per channel": lambda X: to_long_table(X).groupby("id", sort=False).agg(list),
    "polars, a column of lists per channel": lambda X: (
        pl.from_pandas(to_long_table(X)).group_by("id", maintain_order=True).all().drop("id")
    ),
    "padded": pad_series,
    "padded list": lambda X: list(pad_series(X)),
    "padded with None": lambda X: np.where(np.isnan(pad_series(X)), None, pad_series(X)).tolist(),
    "padded with a mask": lambda X: np.ma.array(np.nan_to_num(pad_series(X)), mask=np.isnan(pad_series(X))),
    "padded nullable tables": lambda X: [to_dataframe(series).astype("Int64") for series in pad_series(X)],
    "padded polars arrays": lambda X: pl.Series(pad_series(X)),
}
UNIVARIATE_FORMATS = {
    "(id, time) column": lambda X: shuffle_times(to_indexed_table(X))["v0"],
    "groupby, column": lambda X: to_long_table(X).groupby("id", sort=False)["v0"],
    "spreadsheet": lambda X: pd.DataFrame(pad_series(X)),
    "nullable spreadsheet": lambda X: pd.DataFrame(pad_series(X)).convert_dtypes(),
    "partly nullable spreadsheet": lambda X: pd.DataFrame(pad_series(X)).astype({8: "Int64"}),
    "polars spreadsheet": lambda X: pl.from_pandas(to_dataframe(pad_series(X)).astype("Int64")),
    "Arrow spreadsheet": lambda X: pa.Table.from_pandas(to_dataframe(pad_series(X))),
}
FORMAT_CASES = [pytest.param(convert, (), id=name) for name, convert in (FORMATS | UNIVARIATE_FORMATS).items()]
FORMAT_CASES += [pytest.param(convert, (2,), id=f"{name}, 2 channels") for name, convert in FORMATS.items()]


@pytest.mark.parametrize(("convert", "frame_shape"), FORMAT_CASES)
def test_collection_functions_any_format_match_list(convert, frame_shape):
    X = generate_series(*frame_shape)
    expected = np.array([[dtw_distance(x, y) for y in X] for x in X])
    assert_array_equal(distance_matrix(convert(X)), expected)
    assert_array_equal(nearest_neighbors(X, convert(X), 4)[0], np.sort(expected))
    assert_array_equal(barycenter(convert(X)).ravel(), barycenter(X).ravel())


@pytest.mark.parametrize(("convert", "frame_shape"), FORMAT_CASES)
def test_pipeline_any_format_matches_list(convert, frame_shape):
    make_pipeline = pytest.importorskip("sklearn.pipeline").make_pipeline
    from fastdtw.estimators import DTWTransformer, SeriesDerivative, SeriesScaler

    X = generate_series(*frame_shape)
    model = make_pipeline(SeriesScaler(), SeriesDerivative(), DTWTransformer())
    expected = model.fit_transform(X)
    assert_array_equal(model.fit(convert(X)).transform(convert(X)), expected)


@pytest.mark.parametrize(("convert", "frame_shape"), FORMAT_CASES)
def test_generative_models_any_format_match_list(convert, frame_shape):
    X = [series.reshape(len(series), -1) for series in generate_series(*frame_shape)]
    template = StochasticDTW().fit(X)
    assert_array_equal(template.score_sequences(convert(generate_series(*frame_shape))), template.score_sequences(X))
    converted = convert(generate_series(*frame_shape))
    if is_keyed_or_nested(converted):  # an HMM reads a plain table as stacked frames
        model = GaussianHMM(2, n_init=1, n_iter=2, tol=-1, random_state=0)
        assert model.fit(converted).score(converted) == pytest.approx(model.score(X))


def test_distance_matrix_small_tables_match_known_values():
    index = pd.MultiIndex.from_product([["a", "b"], range(3)])
    assert distance_matrix(pd.DataFrame({"v": [0, 1, 0, 5, 6, 5]}, index)).tolist() == [[0, 15], [15, 0]]
    assert distance_matrix(pa.array([[0, 2, 1, 4], [1, 3, 2]])).tolist() == [[0, 5], [5, 0]]
    assert distance_matrix([[0, 1, 2], [0, 1, np.nan]]).tolist() == [[0, 1], [1, 0]]


def test_indexed_table_shuffled_rows_follow_first_appearance():
    series_by_id = dict(zip(IDS, generate_series(), strict=True))
    for seed in range(5):
        shuffled = to_indexed_table(generate_series()).sample(frac=1, random_state=seed)
        expected = distance_matrix([series_by_id[key] for key in shuffled.index.unique("id")])
        assert_array_equal(distance_matrix(shuffled), expected)


@pytest.mark.parametrize("convert", [sparse.csr_array, sparse.dok_array, sparse.lil_matrix])
def test_sparse_array_raises_with_toarray_hint(convert):
    X = convert(np.array([[0, 2, 1], [0, 0, 5]]))
    with pytest.raises(TypeError, match="sparse") as error_info:
        distance_matrix(X)
    assert distance_matrix(evaluate_hint(error_info.value, "X.toarray()", X=X))[0, 1] == 6


def test_lazy_table_raises_with_collect_hint():
    X = pl.LazyFrame({"value": [[0, 2, 1, 4], [1, 3, 2]]})
    with pytest.raises(TypeError, match="lazy") as error_info:
        distance_matrix(X)
    assert distance_matrix(evaluate_hint(error_info.value, "X.collect()", X=X))[0, 1] == 5


@pytest.mark.parametrize("convert", [lambda x: x.resample("D"), lambda x: list(x.groupby(x.index.day))])
def test_key_series_pairs_raise_with_dict_hint(convert):
    X = convert(pd.Series([0, 1, 5], pd.to_datetime(["2020-01-01 01:00", "2020-01-01 02:00", "2020-01-03 01:00"])))
    with pytest.raises(TypeError, match="pairs") as error_info:
        distance_matrix(X)
    assert distance_matrix(evaluate_hint(error_info.value, "{key: s for key, s in X if len(s)}", X=X))[0, 1] == 9


def test_dask_dataframe_matches_list():
    table = pytest.importorskip("dask.dataframe").from_pandas(pd.DataFrame(pad_series(generate_series())), 2)
    assert_array_equal(distance_matrix(table), distance_matrix(generate_series()))


def generate_series_with_gap(*frame_shape):
    """Generate series of which the second has a NaN in frame 2."""
    X = generate_series(*frame_shape)
    X[1][(2, *(0 for _ in frame_shape))] = np.nan
    return X


@pytest.mark.parametrize(("convert", "frame_shape"), FORMAT_CASES)
def test_interior_nan_raises_and_names_missing_options(convert, frame_shape):
    message = get_error_message(convert(generate_series_with_gap(*frame_shape)))
    assert all(text in message for text in ("at index 2", "missing='ignore'", "missing='interpolate'"))


@pytest.mark.parametrize("format_name", ["dict", "(id, time), shuffled", "groupby", "polars group_by"])
def test_error_message_keyed_collection_names_id(format_name):
    assert "X['s10'][2" in get_error_message(FORMATS[format_name](generate_series_with_gap()))
    with pytest.raises(ZeroDivisionError, match=r"X\['s\d+'\] with X\['s\d+'\]"):
        distance_matrix(FORMATS[format_name](generate_series()), dist=lambda a, b: 1 / 0)
    selection = read_collection(FORMATS[format_name](generate_series()), "X").take([2])
    assert pickle.loads(pickle.dumps(selection)).format_label(0) == "X['s1']"


def test_group_by_text_value_raises_with_id():
    table = pd.DataFrame({"id": [1, 1, 2, 2], "v": [0, 1, 2, "n/a"]})
    assert "X[2][1] is 'n/a'" in get_error_message(table.groupby("id")["v"])


def test_custom_metric_padded_input_receives_nan():
    def is_missing(a, b):
        return np.isnan(a) or np.isnan(b)

    X = [[0, 1, 2], [0, np.nan, np.nan]]
    assert distance_matrix(X, dist=is_missing)[0, 1] == dtw_distance(*X, dist=is_missing) == 2


def test_all_nan_series_raises():
    assert "X[1][0] is NaN" in get_error_message([[1, 2], [np.nan, np.nan]])


@pytest.mark.parametrize("columns", [range(3), pd.timedelta_range(0, periods=3, freq="h")])
def test_time_indexed_table_raises_with_hint_per_interpretation(columns):
    values = np.arange(12).reshape(4, 3) ** 2
    table = pd.DataFrame(values, pd.date_range("2024", periods=4), columns)
    message = get_error_message(table)
    for code, expected in ("X.to_numpy()", values), ("X.T.to_numpy()", values.T), ("[X]", [values]):
        assert_array_equal(distance_matrix(evaluate_hint(message, code, X=table)), distance_matrix(expected))


@pytest.mark.parametrize("ids", [IDS, range(4)], ids=["names", "numbers"])
def test_indexed_table_swapped_levels_raises(ids):
    values = np.arange(20).reshape(5, 4) ** 2
    table = pd.DataFrame(values, pd.date_range("2024", periods=5), ids).stack().to_frame()
    message = get_error_message(table)
    for code, expected in ("X.swaplevel()", values.T), ("X.groupby(level=0)", values), ("X.to_numpy()", table.values):
        assert_array_equal(distance_matrix(evaluate_hint(message, code, X=table)), distance_matrix(expected))


def test_indexed_table_duplicate_or_missing_time_raises():
    table = pd.concat([to_indexed_table(generate_series()), to_indexed_table(generate_series())[7:8]])
    message = get_error_message(table)
    assert "('s10', 1)" in message
    corrected = evaluate_hint(message, "X.groupby(level=[0, 1], sort=False).mean()", X=table)
    assert_array_equal(distance_matrix(corrected), distance_matrix(generate_series()))
    table = convert_times(generate_series(), lambda time: time.where(time != 3))
    assert "level 1 of the index of X is missing" in get_error_message(table)


@pytest.mark.parametrize(("constructor", "method"), [(pd.DataFrame, "groupby"), (pl.DataFrame, "group_by")])
def test_ungrouped_long_table_raises_with_from_long_hint(constructor, method):
    dates = np.array([0, 1, 0, 1], "datetime64[ms]")
    table = constructor({"id": [1, 1, 2, 2], "time": dates, "value": [0.0, 1, 5, 6]})
    corrected = evaluate_hint(
        get_error_message(table),
        "SeriesCollection.from_long(X, id='id', time='time')",
        X=table,
        SeriesCollection=SeriesCollection,
    )
    assert distance_matrix(corrected).tolist() == [[0, 10], [10, 0]]
    assert "Each of ['time', 'value'] is a channel" in get_error_message(getattr(table, method)("id"))
    assert "remove the timestamps" in get_error_message(table, lambda x: dtw_distance(x, x))


def test_list_column_with_id_column_raises():
    table = pl.DataFrame({"id": [1, 2], "value": [[0, 2, 1, 4], [1, 3, 2]]})
    assert distance_matrix(evaluate_hint(get_error_message(table), "X['value']", X=table))[0, 1] == 5
