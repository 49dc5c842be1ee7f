"""One small collection, and its conversions to DataFrame formats."""

import numpy as np
import pytest

from fastdtw import distance_matrix

pd = pytest.importorskip("pandas")

IDS = ["s2", "s10", "s1", "s7"]  # not in sorted order


def generate_series(*frame_shape):
    """Generate four integer-valued series of different lengths."""
    rng = np.random.default_rng(0)
    return [rng.integers(-9, 9, (length, *frame_shape)).astype(float) for length in (6, 4, 9, 5)]


def to_dataframe(series):
    return pd.DataFrame(series).add_prefix("v")


def to_indexed_table(X):
    """Build a table with an (id, time) index."""
    return pd.concat(dict(zip(IDS, map(to_dataframe, X), strict=True)), names=["id", "time"])


def to_long_table(X):
    """Build a table with one row per frame and interleaved ids."""
    return to_indexed_table(X).reset_index().sort_values("time", kind="stable").drop(columns="time")


def shuffle_times(table):
    """Shuffle the rows of each id, and keep the order of the ids."""
    return pd.concat([table.loc[[key]].sample(frac=1, random_state=0) for key in IDS])


def convert_times(X, convert):
    """Build a shuffled (id, time) table whose times are `convert` applied to the frame indices."""
    table = shuffle_times(to_indexed_table(X)).reset_index()
    return table.assign(time=convert(table["time"])).set_index(["id", "time"])


def to_dates(time):
    return pd.Timestamp("2024-03-28") + pd.to_timedelta(time, "D")


def pad_series(X):
    array = np.full((len(X), 10, *X[0].shape[1:]), np.nan)
    for row, series in zip(array, X, strict=True):
        row[: len(series)] = series
    return array


def to_lists(X):
    return [series.tolist() for series in X]


def get_error_message(X, call=distance_matrix):
    """Return the message of the ValueError that ``call(X)`` raises."""
    with pytest.raises(ValueError) as error_info:  # noqa: PT011
        call(X)
    return str(error_info.value)
