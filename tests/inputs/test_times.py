"""Dates and durations are compared in the finer of their units."""

from datetime import date, datetime, timedelta, timezone

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastdtw import align, barycenter, distance_matrix, dtw, dtw_distance, fastdtw, find_subsequences, nearest_neighbors

CALLS = {
    "fastdtw": lambda x, y: fastdtw(x, y)[0],
    "dtw, with a callable": lambda x, y: dtw(x, y, dist=lambda a, b: np.mean(abs(a - b)))[0],
    "dtw_distance": dtw_distance,
    "align": lambda x, y: align(x, y).distance,
    "find_subsequences": lambda x, y: find_subsequences(x, y)[0].distance,
    "one collection": lambda x, y: distance_matrix([x, y])[0, 1],
    "two collections": lambda x, y: distance_matrix([x], [y])[0, 0],
    "nearest_neighbors": lambda x, y: nearest_neighbors([x], {"key": y})[0][0, 0],
}
parametrize_calls = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
SECONDS = np.array([1, 2], "m8[s]")
MILLISECONDS = np.array([1000, 2000], "m8[ms]")
DAYS = np.array(["2024-02-01", "2024-03-01"], "M8[D]")


@parametrize_calls
@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        (SECONDS, MILLISECONDS, 0),
        (SECONDS, MILLISECONDS + np.array([0, 7]), 7),
        (SECONDS, [timedelta(seconds=1), timedelta(seconds=2, microseconds=5)], 5),
        (SECONDS, np.array([SECONDS[0], MILLISECONDS[1]], object), 0),
        (SECONDS, [1, 2], 0),
        (DAYS, DAYS.astype("M8[ns]"), 0),
        (DAYS.astype("M8[M]"), DAYS.astype("M8[h]") + np.array([0, 3]), 3),
        (DAYS, [date(2024, 2, 1), datetime(2024, 3, 1, 2, tzinfo=timezone(timedelta(hours=2)))], 0),
        (np.array([1, 2], "m8[Y]"), np.array([12, 25], "m8[M]"), 1),
    ],
)
def test_distance_mixed_units_uses_finer_unit(call, x, y, expected):
    assert call(x, y) == call(y, x) == expected


def test_distance_dates_outside_finer_unit_range_does_not_overflow():
    distant_date = np.array(["3000-01-01"], "M8[D]")
    epoch = np.array(["1970-01-01"], "M8[ns]")
    assert dtw_distance(distant_date, epoch) == pytest.approx((date(3000, 1, 1) - date(1970, 1, 1)).days * 86400e9)


@parametrize_calls
def test_distance_dataframe_times_use_common_unit(call):
    pd, pl, pa = (pytest.importorskip(name) for name in ("pandas", "polars", "pyarrow"))
    dates = pd.Series(DAYS).dt.as_unit("s")
    local_dates = dates.dt.as_unit("us").dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    for y in (
        dates.dt.as_unit("ns"),
        local_dates,
        local_dates.to_frame(),
        list(local_dates),
        pl.Series(DAYS),
        pa.array(local_dates),
    ):
        assert call(dates, y) == 0
    two_channels = np.column_stack([SECONDS, SECONDS])
    assert call(two_channels, pd.DataFrame({"a": SECONDS, "b": MILLISECONDS})) == 0
    assert dtw_distance(two_channels, pl.DataFrame({"a": SECONDS.astype("m8[us]"), "b": MILLISECONDS})) == 0
    assert dtw_distance(dates, pd.concat([local_dates, local_dates.shift(2)])) == 0  # padded with NaT


@parametrize_calls
@pytest.mark.parametrize(
    ("x", "reason"), [(DAYS, "a date is not a duration"), (np.array([1, 2], "m8[M]"), "no fixed length")]
)
def test_distance_incompatible_units_raises(call, x, reason):
    with pytest.raises(ValueError, match=reason):
        call(x, SECONDS)


def test_barycenter_init_is_converted_to_collection_unit():
    assert barycenter([SECONDS], init=MILLISECONDS, max_iter=0).tolist() == [1, 2]


def test_fitted_model_query_is_converted_to_training_unit():
    estimators = pytest.importorskip("fastdtw.estimators", exc_type=ImportError)
    from fastdtw.hmm import GaussianHMM
    from fastdtw.stochastic import StochasticDTW

    X = np.random.default_rng(0).integers(0, 99, (4, 8, 1)).astype("m8[s]")
    methods = [
        estimators.DTWTransformer().fit(X).transform,
        estimators.SeriesDerivative().fit(X).transform,
        estimators.DTWKMeans(2, init=X[:2].astype("m8[us]")).fit(X).transform,
        estimators.HMMClassifier(2).fit(X, [0, 0, 1, 1]).predict_proba,
        estimators.StochasticDTWClassifier().fit(X, [0, 0, 1, 1]).predict_proba,
        GaussianHMM(2).fit(X).score,
        StochasticDTW().fit(X).score_sequences,
    ]
    for method in methods:
        assert_array_equal(method(X.astype("m8[ms]")), method(X))
    assert_array_equal(methods[2](X), estimators.DTWKMeans(2, init=X[:2]).fit(X).transform(X))
