"""Input with a time index: every form gives the sorted data's result, or raises if row positions are ambiguous."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastdtw
from fastdtw.hmm import CategoricalHMM, GaussianHMM

pd = pytest.importorskip("pandas")

VALUES = np.array([0, 0, 0, 1, 0, 1, 1, 2, 2, 2, 1, 2])
DATES = pd.date_range("2020-01-01", periods=12)
INDEXES = [DATES, DATES.to_period("D"), pd.CategoricalIndex(DATES), pd.Index(range(2000, 2012), name="year")]
SHUFFLED_ROWS = np.random.default_rng(0).permutation(12)


@pytest.fixture(scope="module", params=[GaussianHMM, CategoricalHMM])
def model(request):
    return request.param(2, transmat_prior=2, random_state=0).fit(VALUES)


@pytest.mark.parametrize("index", INDEXES)
def test_fit_score_and_forecast_newest_first_match_sorted(model, index):
    series = pd.Series(VALUES, index)[::-1]
    assert type(model)(**model.get_params()).fit(series).history_ == model.history_
    for X in (series, series.to_frame(), [series], {"a": series}):
        assert model.score(X) == pytest.approx(model.score(VALUES))
    assert_allclose(model.forecast_observations(series, 2).mean, model.forecast_observations(VALUES, 2).mean)


@pytest.mark.parametrize("method", ["filter", "predict", "predict_proba", "decode", "log_emissions"])
@pytest.mark.parametrize("index", INDEXES)
def test_per_frame_result_newest_first_raises(model, index, method):
    series = pd.Series(VALUES, index)[::-1]
    for X in (series, series.to_frame(), [series], {"a": series}):
        with pytest.raises(ValueError, match=r"not sorted by its time index.*sort_index"):
            getattr(model, method)(X)


def test_per_frame_arguments_newest_first_raise(model):
    series = pd.Series(VALUES, DATES)[::-1]
    with pytest.raises(ValueError, match="not sorted by its time index"):
        model.filter(series, previous=[0.5, 0.5])
    for name in ("states", "transition_covariates"):
        with pytest.raises(ValueError, match="not sorted by its time index"):
            type(model)(3).fit(series, **{name: VALUES})


def test_lengths_dates_restart_only_between_sequences(model):
    series = pd.Series(VALUES, DATES[:5].append(DATES[:7]))
    assert_allclose(model.filter(series, [5, 7]), model.filter(VALUES, [5, 7]))
    with pytest.raises(ValueError, match="not sorted by its time index at frame 0 of sequence 0"):
        model.score(series[::-1], [7, 5])


def test_grouper_results_match_rows_of_unsorted_table(model):
    series = pd.Series(VALUES, DATES).iloc[SHUFFLED_ROWS]
    expected = model.predict_proba(VALUES, [5, 5, 2])[SHUFFLED_ROWS]
    assert_allclose(model.predict_proba(series.groupby(pd.Grouper(freq="5D"))), expected)
    table = series.rename("x").rename_axis("date").reset_index()
    assert_allclose(model.predict_proba(table.groupby(pd.Grouper(key="date", freq="5D"))["x"]), expected)


def test_series_collection_matches_concatenated_sequences(model):
    table = pd.DataFrame({"id": ["a"] * 5 + ["b"] * 7, "date": DATES, "x": VALUES, "z": np.sin(np.arange(12))})
    X = fastdtw.SeriesCollection.from_long(
        table.iloc[[4, 11, 3, 10, 2, 9, 1, 8, 0, 7, 6, 5]], id="id", time="date", values="x"
    )
    Z = fastdtw.SeriesCollection.from_long(table[::-1], id="id", time="date", values="z")
    assert_array_equal(model.predict(X), model.predict(VALUES, [5, 7]))
    actual = type(model)(**model.get_params()).fit(X, transition_covariates=Z)
    expected = type(model)(**model.get_params()).fit(VALUES, [5, 7], transition_covariates=table["z"].to_numpy())
    assert actual.history_ == expected.history_


def test_xarray_newest_first_matches_sorted_or_raises(model):
    xarray = pytest.importorskip("xarray")
    data = xarray.DataArray(VALUES, {"time": DATES})[::-1]
    assert model.score(data) == pytest.approx(model.score(VALUES))
    with pytest.raises(ValueError, match="sortby"):
        model.filter(data)
