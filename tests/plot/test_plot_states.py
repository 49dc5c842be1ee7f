"""Tests of the artists that plot_states creates."""

import numpy as np
import pytest
from helpers.hmm_models import create_known_model, sample_sequences
from numpy.testing import assert_allclose

from fastdtw.hmm import GaussianHMM

plt = pytest.importorskip("matplotlib.pyplot")
from fastdtw.plot import plot_states  # noqa: E402


@pytest.mark.parametrize("family", ["diag", "categorical"])
def test_plot_states_short_series_shows_states_and_probabilities(family):
    model = create_known_model(family)
    channel = 2 if family == "diag" else 0
    X = sample_sequences(model, [30, 20])
    series_ax, probability_ax = plot_states(model, X, [30, 20], channel=channel)
    line = series_ax.collections[0]
    colors = np.array([band.get_facecolor()[0] for band in probability_ax.collections])
    assert_allclose([segment[1] for segment in line.get_segments()], np.c_[range(50), X[:, channel]])
    assert_allclose(line.get_colors(), colors[model.predict(X, [30, 20])])
    for band, probabilities in zip(probability_ax.collections, model.predict_proba(X, [30, 20]).T, strict=True):
        x, y = band.get_paths()[0].vertices.T
        assert abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 == pytest.approx(probabilities.sum())


def test_plot_states_long_series_with_gaps_is_downsampled():
    model = create_known_model("diag", 12)
    X = sample_sequences(model, [20_000])
    X[100:900] = np.nan
    series_ax, _ = plot_states(model, X)
    assert len(series_ax.collections[0].get_segments()) < 4100
    assert series_ax.get_ylim()[1] >= np.nanmax(X[:, 0])


def test_plot_states_invalid_input_raises_without_figure():
    model = create_known_model("categorical")
    with pytest.raises(TypeError, match="pass it before the series"):
        plot_states([0, 1], model)
    with pytest.raises(ValueError, match="concatenated sequences"):
        plot_states(model, [[0, 1, 2], [2, 1, 0]])
    assert not plt.get_fignums()


def test_plot_states_collection_preserves_frame_order():
    pd = pytest.importorskip("pandas")
    model = GaussianHMM(2, startprob_prior=2).fit([0, 1, 8, 9], states=[0, 0, 1, 1])
    dataframe = pd.DataFrame({"id": list("abab"), "time": [0, 0, 1, 1], "x": [0, 8, 1, 9]}).set_index(["id", "time"])
    for X in dataframe, {"a": [0, 1], "b": [8, 9]}, np.array([[0, 1, 8], [9, np.nan, np.nan]])[:, :, None]:
        lines = plot_states(model, X)[0].collections[0]
        assert [segment[1, 1] for segment in lines.get_segments()] == [0, 1, 8, 9]
        assert (lines.get_colors() == lines.get_colors()[0]).all(axis=1).tolist() == [True, True, False, False]
