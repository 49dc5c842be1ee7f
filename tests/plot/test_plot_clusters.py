"""Tests of the artists that plot_clusters creates."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pytest.importorskip("matplotlib")
pytest.importorskip("sklearn")

import matplotlib.pyplot as plt
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline

from fastdtw import align_collection
from fastdtw.estimators import DTWKMeans, DTWKMedoids, SeriesScaler
from fastdtw.plot import plot_clusters

PEAKS = [[0, 4, 0], [0, 0, 5, 5, 0], [0, 7, 0, 0]]
X = [*PEAKS, [0, -4, 0], [0, 0, -6, 0]]
LABELS = [2, 2, 2, 7, 7]


def get_member_values(ax):
    return sorted(segment[:, 1].tolist() for segment in ax.collections[-1].get_segments())


@pytest.mark.parametrize("estimator_type", [None, DTWKMeans, DTWKMedoids])
def test_plot_clusters_default_draws_unwarped_members_and_aligned_mean(estimator_type):
    peaks = [[0, 4, 0, 0, 0], [0, 0, 0, 6, 0]]
    (ax,) = plot_clusters(peaks, estimator_type(1, random_state=0).fit(peaks) if estimator_type else [0, 0])
    assert get_member_values(ax) == sorted(peaks)
    assert_allclose(ax.lines[0].get_xydata(), np.column_stack([range(5), align_collection(peaks).mean]))
    assert ax.lines[0].get_ydata().argmax() == 2


@pytest.mark.parametrize("warp", [False, True])
@pytest.mark.parametrize("missing", ["ignore", "interpolate"])
def test_plot_clusters_unobserved_series_is_omitted(missing, warp):
    series = [[0, 4, np.nan, 0], [0, 0, 5, 0], [np.nan] * 4]
    model = DTWKMeans(1, missing=missing).fit(series)
    for (ax,) in (
        plot_clusters(series, model, warp=warp),
        plot_clusters(series, model.labels_, missing=missing, warp=warp),
    ):
        assert ax.get_title() == "cluster 0: 2 series"
        assert len(get_member_values(ax)) == 2


def test_plot_clusters_with_labels_warps_members_onto_center():
    peaks, dips = plot_clusters(X, LABELS, warp=True)
    assert (peaks.get_title(), dips.get_title()) == ("cluster 2: 3 series", "cluster 7: 2 series")
    assert peaks.lines[0].get_ydata().tolist() == [0, 4, 0]
    assert get_member_values(peaks) == [[0, 4, 0], [0, 5, 0], [0, 7, 0]]
    assert get_member_values(plot_clusters(X, LABELS, [[0, 5, 0], [0, 0, 0, -5, 0]], warp=True)[1]) == [
        [0, 0, 0, -6, 0],
        [0, 0, 0, -4, 0],
    ]


@pytest.mark.parametrize("steps", [None, "msm", "softdivergence"])
@pytest.mark.parametrize("estimator_type", [DTWKMeans, DTWKMedoids])
def test_plot_clusters_with_pipeline_uses_its_scaling_and_centers(estimator_type, steps):
    series = [np.column_stack([x, np.negative(x)]) * 100 for x in X]
    pipeline = make_pipeline(SeriesScaler(), estimator_type(2, steps=steps, random_state=0)).fit(series)
    for label, ax in enumerate(plot_clusters(series, pipeline, warp=True, channel=1)):
        assert_array_equal(ax.lines[0].get_ydata(), pipeline[-1].cluster_centers_[label][:, 1])
        assert len(get_member_values(ax)) == (pipeline[-1].labels_ == label).sum()
        assert np.abs(get_member_values(ax)).max() <= 2


@pytest.mark.parametrize("estimator_type", [DTWKMeans, DTWKMedoids])
def test_plot_clusters_durations_use_fitted_unit(estimator_type):
    seconds = [np.array(x, "m8[s]") for x in PEAKS]
    model = estimator_type(1, random_state=0).fit(seconds)
    (ax,) = plot_clusters([x.astype("m8[ms]") for x in seconds], model)
    assert model.time_unit_ == "timedelta64[s]"
    assert sorted(map(max, get_member_values(ax))) == [4, 5, 7]
    assert not hasattr(model.fit(PEAKS), "time_unit_")


def test_plot_clusters_large_cluster_draws_percentile_bands():
    levels = np.linspace(0, 100, 100_000)[:, None] * np.ones(3)
    (ax,) = plot_clusters(levels, np.zeros(100_000, int), [[50, 50, 50]])
    assert ax.get_title() == "cluster 0: 100,000 series"
    assert len(get_member_values(ax)) == 20
    heights = [band.get_paths()[0].vertices[:, 1] for band in ax.collections[:2]]
    assert_allclose([(height.min(), height.max()) for height in heights], [(5, 95), (25, 75)], atol=5)


def test_plot_clusters_empty_cluster_draws_center():
    model = DTWKMeans(2, init=[[0, 4, 0], [0, -4, 0]]).fit(X)
    _, axes = plt.subplots(2)
    assert list(plot_clusters(PEAKS, model, axes=axes)) == list(axes)
    assert (axes[1].get_title(), len(axes[1].lines), len(axes[1].collections)) == ("cluster 1: 0 series", 1, 0)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plot_clusters(X, LABELS[1:]), ValueError, "one entry for each of the 5 series"),
        (lambda: plot_clusters(X, LABELS, PEAKS), ValueError, "a series for each of the 2 labels"),
        (lambda: plot_clusters(X, LABELS, channel=1), ValueError, "channel must be less than 1"),
        (lambda: plot_clusters(DTWKMeans(2), X), TypeError, r"plot_clusters\(X, model\)"),
        (lambda: plot_clusters(X, DTWKMeans(2)), ValueError, "not fitted"),
        (lambda: plot_clusters(X, DTWKMeans(2), dist=1), ValueError, "a model supplies"),
        (lambda: plot_clusters(X, KMeans(2)), TypeError, "pass its labels_"),
        (lambda: plot_clusters(np.eye(101), range(101)), ValueError, "101 clusters exceed the limit"),
    ],
)
def test_plot_clusters_invalid_input_raises_without_figure(call, error, message):
    with pytest.raises(error, match=message):
        call()
    assert not plt.get_fignums()
