"""Tests that the plots use the labels of the data and the options that an Alignment records."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

pytest.importorskip("matplotlib")
pytest.importorskip("pandas")
pytest.importorskip("sklearn")

import pandas as pd
from matplotlib.dates import date2num
from sklearn.pipeline import make_pipeline

from fastdtw import SeriesCollection, accumulated_costs, align, find_subsequences
from fastdtw.estimators import DTWKMedoids, SeriesScaler
from fastdtw.hmm import GaussianHMM
from fastdtw.metrics import PointMetric
from fastdtw.plot import plot_clusters, plot_matches, plot_path, plot_states, plot_warping

VALUES = np.random.default_rng(0).normal(size=(41, 2)).cumsum(axis=0)
YEARS = pd.Index(range(1960, 2001), name="year")
FRAME = pd.DataFrame(VALUES, YEARS, ["rain", "heat"])
WIDE = pd.DataFrame(VALUES.T, pd.Index(["a", "b"], name="id"), YEARS)
LONG = WIDE.stack().rename("rain")


def get_tick_labels(axis):
    """Map each tick label to its coordinate."""
    return {label.get_text(): tick for label, tick in zip(axis.get_ticklabels(), axis.get_ticklocs(), strict=True)}


def get_drawn_matrix(ax):
    return np.ma.filled(ax.images[0].get_array(), np.nan).T


@pytest.mark.parametrize(
    "draw",
    [
        lambda: plot_warping(FRAME, FRAME, channel="heat"),
        lambda: plot_matches(FRAME[:9], FRAME, find_subsequences(FRAME[:9], FRAME), channel="heat")[0],
        lambda: plot_states(GaussianHMM(2, n_init=1, random_state=0).fit(FRAME), FRAME, channel=1)[0],
    ],
)
def test_plot_dataframe_shows_times_and_channel_name(draw):
    ax = draw()
    assert ax.get_ylabel() == "heat"
    assert ax.xaxis.get_major_formatter().format_ticks(ax.get_xticks()) == ["1960", "1970", "1980", "1990", "2000"]
    assert_allclose(ax.get_xticks(), [0, 10, 20, 30, 40])


@pytest.mark.parametrize(
    ("index", "label", "coordinate"),
    [
        (pd.date_range("2020-01-01", periods=41, freq="3D"), "Mar", 20),
        (pd.date_range("2020-01-01", periods=41, freq="3D", tz="Asia/Tokyo"), "Mar", 20),
        (pd.date_range("2020-01-01", periods=41, freq="3D").date, "Mar", 20),
        (pd.period_range("2019-01", periods=41, freq="M"), "2021", 24),
        (pd.to_timedelta(range(41), unit="min"), "1500", 25),
        (np.linspace(-1, 1, 41), "0", 20),
        (np.arange(41) ** 2, "500", 22 + 16 / 45),
        (None, "20", 20),
        ([f"row {k}" for k in range(41)], "20", 20),
    ],
)
def test_plot_warping_time_index_labels_matching_frame(index, label, coordinate):
    series = pd.Series(VALUES[:, 0], index)
    assert get_tick_labels(plot_warping(series, series).xaxis)[label] == pytest.approx(coordinate)


def test_plot_different_times_label_each_series():
    x = FRAME["rain"].set_axis(YEARS - 105)
    ax = plot_warping(x, FRAME["heat"])
    assert list(get_tick_labels(ax.yaxis)) == ["rain", "heat"]
    ax.figure.canvas.draw()
    assert get_tick_labels(ax.child_axes[0].xaxis)["1860"] == 5
    x_margin, y_margin, _ = plot_path(x, FRAME["heat"]).child_axes
    assert (x_margin.get_xlabel(), y_margin.get_ylabel()) == ("year in rain", "year in heat")
    assert (get_tick_labels(x_margin.xaxis)["1860"], get_tick_labels(y_margin.yaxis)["1970"]) == (5, 10)


def test_plot_invalid_labels_raise():
    with pytest.raises(ValueError, match=r"channel names, \['rain', 'heat'\]; got 'wind'"):
        plot_warping(FRAME, FRAME, channel="wind")
    with pytest.raises(ValueError, match="sort_index"):
        plot_path(FRAME[::-1], FRAME)


@pytest.mark.parametrize("has_scaler", [False, True])
@pytest.mark.parametrize(
    ("X", "channel_name"),
    [
        (WIDE, ""),
        (WIDE.rename(columns=str), ""),
        (LONG[::-1], "rain"),
        (LONG[::-1].groupby("id"), "rain"),
        ({key: LONG[key][::-1] for key in "ab"}, "rain"),
        (SeriesCollection.from_long(LONG.reset_index(), id="id", time="year"), "rain"),
    ],
)
def test_plot_clusters_any_format_uses_times_and_channel_name(X, channel_name, has_scaler):
    model = make_pipeline(*[SeriesScaler()] * has_scaler, DTWKMedoids(1)).fit(X)
    (ax,) = plot_clusters(X, model)
    assert ax.get_ylabel() == channel_name
    assert_allclose(ax.lines[0].get_xdata(), YEARS)
    assert_array_equal([segment[:, 0] for segment in ax.collections[0].get_segments()], [YEARS] * 2)


def test_plot_clusters_uses_dates_only_if_they_overlap():
    early, overlapping, late = (
        pd.Series(VALUES[:, 0], pd.date_range(start, periods=41)) for start in ("2020-01-01", "2020-01-11", "2023")
    )
    (ax,) = plot_clusters([early, overlapping], [0, 0])
    assert_allclose(ax.lines[0].get_xdata(), date2num(pd.date_range("2020-01-06", periods=41)))
    (ax,) = plot_clusters([early, late], [0, 0])
    assert_allclose(ax.lines[0].get_xdata(), range(41))


def test_plot_path_uses_recorded_cost_and_steps():
    x, y = VALUES[:15], VALUES[20:]
    options = {"dist": PointMetric("sqeuclidean", weights=[1, 5]), "steps": "symmetric2"}
    alignment = align(x, y, **options)
    assert_allclose(get_drawn_matrix(plot_path(x, y, alignment)), cdist(x, y, "sqeuclidean", w=[1, 5]))
    assert_allclose(get_drawn_matrix(plot_path(x, y, alignment, dist=2)), cdist(x, y))
    accumulated = get_drawn_matrix(plot_path(x, y, alignment, background="accumulated"))
    assert_allclose(accumulated, accumulated_costs(x, y, **options))


@pytest.mark.parametrize(("missing", "filled"), [("ignore", [0, np.nan, 4, np.nan]), ("interpolate", [0, 2, 4, 4])])
def test_plot_path_uses_recorded_missing(missing, filled):
    x, y = [0, np.nan, 4, np.nan], [0, 1, 3, 4, 5]
    expected = np.abs(np.subtract.outer(filled, y))
    assert_allclose(get_drawn_matrix(plot_path(x, y, align(x, y, missing=missing))), expected)
    assert_allclose(get_drawn_matrix(plot_path(x, y, missing=missing)), expected)
    assert len(plot_warping(x, y, missing=missing).lines[0].get_ydata()) == 4


def test_plot_path_frames_with_several_axes_sum_over_channels():
    poses = np.random.default_rng(0).normal(size=(6, 4, 3))
    assert_allclose(get_drawn_matrix(plot_path(poses, poses)), cdist(*[poses.reshape(6, 12)] * 2, "cityblock"))
