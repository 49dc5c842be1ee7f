"""Input with a time index gives the result of the sorted data, or raises if that is ambiguous."""

import numpy as np
import pytest
from helpers.dataframes import get_error_message
from numpy.testing import assert_array_equal

from fastdtw import align, distance_matrix, dtw_distance
from fastdtw._inputs.collection import read_collection
from fastdtw._inputs.dataframes.groups import find_groups
from fastdtw.hmm import GaussianHMM

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")

VALUES = np.array([0.0, 1, 4, 9, 16])
SHUFFLE = [3, 0, 4, 2, 1]
DATES = pd.date_range("2024-03-29", periods=5)
TIME_INDEXES = {
    "dates": DATES,
    "local dates": DATES.tz_localize("Europe/Paris"),
    "date objects": pd.Index(DATES.date),
    "periods": DATES.to_period("D"),
    "durations": DATES - DATES[0],
    "categorical dates": pd.CategoricalIndex(DATES, categories=DATES[::-1]),
    "ISO text": DATES.strftime("%Y-%m-%d"),
    "years": pd.Index(range(2000, 2005), name="year"),
}


def create_table(times):
    """Build a shuffled table in which series "a" is VALUES and series "b" is VALUES + 1."""
    tables = [pd.DataFrame({"id": key, "v": VALUES + offset}, times).iloc[SHUFFLE] for offset, key in enumerate("ab")]
    return pd.concat(tables)


FORMS = {
    "index": lambda table: table.set_index("id", append=True).swaplevel(),
    "group-by": lambda table: table.groupby("id")["v"],
    "group-by of a level": lambda table: table.set_index("id", append=True).swaplevel().groupby("id")["v"],
    "group-by of the last level": lambda table: table.set_index("id", append=True).groupby("id")["v"],
    "list": lambda table: [series for _, series in table.groupby("id")["v"]],
    "list with both levels": lambda table: [
        series for _, series in table.set_index("id", append=True).swaplevel().groupby("id")["v"]
    ],
    "dict of tables": lambda table: {key: group[["v"]] for key, group in table.groupby("id")},
    "wide": lambda table: pd.DataFrame(table["v"].to_numpy().reshape(2, 5), columns=table.index[:5]),
}


@pytest.mark.parametrize("convert", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("times", TIME_INDEXES.values(), ids=TIME_INDEXES)
def test_collection_unsorted_time_index_is_sorted(times, convert):
    collection = read_collection(convert(create_table(times)), "X")
    assert_array_equal(collection.frames.reshape(2, 5), [VALUES, VALUES + 1])


@pytest.mark.parametrize("times", TIME_INDEXES.values(), ids=TIME_INDEXES)
def test_pair_unsorted_time_index_is_sorted_or_raises(times):
    series = pd.Series(VALUES, times).iloc[SHUFFLE]
    assert dtw_distance(series, VALUES) == dtw_distance(VALUES, series.to_frame()) == 0
    assert "x.sort_index()" in get_error_message(series, lambda x: align(x, VALUES))


def test_filter_newest_first_series_raises():
    model = GaussianHMM(2, n_init=1, random_state=0).fit(VALUES[:, None])
    series = pd.Series(VALUES, DATES)[::-1]
    assert model.score(series) == model.score(VALUES[:, None])
    assert "sort_index()" in get_error_message(series, model.filter)


def test_year_month_index_is_sorted_by_both_levels():
    index = pd.MultiIndex.from_tuples([(1, 10), (1, 11), (1, 12), (2, 1), (2, 2)], names=["year", "month"])
    series = pd.Series(VALUES, index)
    assert dtw_distance(series, VALUES) == dtw_distance(series.iloc[SHUFFLE], VALUES) == 0


@pytest.mark.parametrize("index", [SHUFFLE, list("qwert"), pd.Index([22, 23, 0, 22, 23], name="hour")])
def test_index_without_time_order_is_ignored(index):
    assert dtw_distance(pd.Series(VALUES, index), VALUES) == 0


@pytest.mark.parametrize(
    ("index", "message"),
    [
        (DATES[[2, 1, 1, 0, 3]], "2024-03-30 00:00:00 is repeated"),
        (DATES[:4].insert(2, pd.NaT), "NaT is repeated or missing"),
        (pd.Index([10, 11, 12, 1, 2], name="month"), "wrap around"),
        (pd.Index(pd.date_range("2024-01-01 22:00", periods=5, freq="60min").time), "wrap around"),
        (pd.MultiIndex.from_product([["a"], SHUFFLE]), "row numbers"),
    ],
)
def test_ambiguous_time_index_raises(index, message):
    assert message in get_error_message([pd.Series(VALUES, index)])


def test_sorted_index_with_repeated_times_keeps_row_order():
    series = pd.Series(VALUES, DATES[[0, 0, 1, 1, 1]])
    assert_array_equal(read_collection(series.groupby(np.zeros(5)), "X")[0], VALUES)


@pytest.mark.parametrize("sort", [False, True])
@pytest.mark.parametrize("observed", [False, True])
@pytest.mark.parametrize("dropna", [False, True])
def test_group_by_categorical_and_other_key_matches_iteration(sort, observed, dropna):
    rng = np.random.default_rng(0)
    categories = pd.Categorical(rng.choice(list("xyz"), 40), list("zwxy"))
    table = pd.DataFrame({"c": categories, "k": rng.choice(["a", "b", None], 40), "v": np.arange(40.0)})
    collection = read_collection(table.groupby(["c", "k"], sort=sort, observed=observed, dropna=dropna)["v"], "X")
    assert collection.lengths.sum() == (table["k"].count() if dropna else 40)
    for (category, key), series in zip(collection.ids, collection, strict=True):
        key_mask = table["k"].isna() if pd.isna(key) else table["k"] == key
        assert_array_equal(series, table["v"][(table["c"] == category) & key_mask])


@pytest.mark.parametrize("sort", [False, True])
@pytest.mark.parametrize("observed", [False, True])
@pytest.mark.parametrize("categories", ["zxy", "zwxy"])
@pytest.mark.parametrize("keys", ["c", ["c", "k"], ["k", "c"]])
def test_group_by_categorical_ids_match_rows(sort, observed, categories, keys):
    table = pd.DataFrame({"c": pd.Categorical(list("yxzxzyy"), list(categories)), "k": list("babbaab"), "v": range(7)})
    group_by = table.groupby(keys, sort=sort, observed=observed)["v"]
    collection = read_collection(group_by, "X")
    actual = [(key, series.tolist()) for key, series in zip(collection.ids, collection, strict=True)]
    assert actual == [(key, series.tolist()) for key, series in group_by if len(series)]


@pytest.mark.parametrize(
    "group",
    [
        lambda table: table.groupby(pd.Grouper(key="date", freq="D")),
        lambda table: table.set_index("date").groupby(pd.Grouper(freq="D")),
        lambda table: table.groupby(["site", pd.Grouper(key="date", freq="D")]),
        lambda table: table.set_index("date").groupby(["site", pd.Grouper(freq="D")]),
    ],
)
def test_frequency_grouper_rows_refer_to_unsorted_table(group):
    dates = pd.date_range("2024", periods=16, freq="360min").delete(range(4, 8))
    table = pd.DataFrame({"date": dates, "site": 1, "v": np.arange(12.0)}).sample(frac=1, random_state=0)
    assert_array_equal(read_collection(group(table)["v"], "X").frames.ravel(), np.arange(12))
    assert_array_equal(table["v"].iloc[find_groups(group(table)["v"], "X").rows], np.arange(12))
    model = GaussianHMM(2, n_init=1, random_state=0).fit(group(table)["v"])
    expected = model.predict_proba(group(table.sort_index())["v"])[table.index]
    assert_array_equal(model.predict_proba(group(table)["v"]), expected)


def create_long_columns(id_name, time_name):
    return {id_name: np.repeat([3, 1, 2], 6), time_name: np.tile(np.arange(1990, 1996), 3), "v": np.sin(np.arange(18))}


@pytest.mark.parametrize("time_name", ["year", "wave"])
def test_group_by_integer_time_column_raises(time_name):
    columns = create_long_columns("country", time_name)
    for X in pd.DataFrame(columns).groupby("country"), pl.DataFrame(columns).group_by("country"):
        message = get_error_message(X)
        assert repr(time_name) in message
        assert "SeriesCollection.from_long" in message
    assert read_collection(pd.DataFrame(columns).groupby("country")[[time_name, "v"]], "X").channel_count == 2


@pytest.mark.parametrize("names", [["id", "wave", "v"], ["store", "wave", "v"], ["store", "v"], ["id", "v"]])
@pytest.mark.parametrize("constructor", [pd.DataFrame, pl.DataFrame])
def test_long_table_integer_ids_raises(constructor, names):
    message = get_error_message(constructor(create_long_columns(names[0], "wave"))[names])
    assert repr(names[0]) in message
    assert "SeriesCollection.from_long" in message


@pytest.mark.parametrize("seed", range(10))
def test_integer_measurements_are_not_taken_for_keys(seed):
    counts = np.random.default_rng(seed).poisson(2, (30, 4))
    table = pd.DataFrame(counts).add_prefix("v")
    assert_array_equal(distance_matrix(table), distance_matrix(counts))
    assert read_collection(table.groupby(np.arange(30) // 6), "X").channel_count == 4


def test_polars_group_by_key_named_len_is_accepted():
    table = pl.DataFrame({"len": [2, 1, 2], "v": [0, 5, 1]})
    assert distance_matrix(table.group_by("len"))[0, 1] == 9
    assert table.columns == ["len", "v"]
