"""The plot of a matrix profile, checked through its artists."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastdtw import compute_matrix_profile, find_discords, find_motifs
from fastdtw.plot import plot_matrix_profile

LENGTH = 20
SERIES = np.random.default_rng(0).normal(size=(200, 2)).cumsum(axis=0)
SERIES[90] = np.nan


def test_plot_matrix_profile_draws_series_profile_and_marks():
    profile = compute_matrix_profile(SERIES, LENGTH)
    motifs = find_motifs(SERIES, LENGTH, 2)
    discords = find_discords(SERIES, LENGTH, 2)
    series_ax, profile_ax = plot_matrix_profile(SERIES, profile, motifs=motifs, discords=discords, channel=1)
    assert_array_equal(series_ax.lines[0].get_ydata(), SERIES[:, 1])
    assert_array_equal(profile_ax.lines[0].get_ydata(), np.where(profile.indices < 0, np.nan, profile.distances))
    assert [line.get_xdata().tolist() for line in profile_ax.lines[1:]] == [
        *motifs.indices.tolist(),
        discords.indices.tolist(),
    ]
    expected_spans = [(start - 0.5, LENGTH) for start in (*motifs.indices.ravel(), *discords.indices)]
    extents = [patch.get_path().get_extents(patch.get_patch_transform()) for patch in series_ax.patches]
    assert [(extent.x0, extent.width) for extent in extents] == expected_spans


def test_plot_matrix_profile_dataframe_uses_channel_and_index_names():
    pd = pytest.importorskip("pandas")
    table = pd.DataFrame(SERIES, pd.date_range("2020", periods=len(SERIES), name="day"), ["flow", "pressure"])
    axes = plot_matrix_profile(table, compute_matrix_profile(table, LENGTH), motifs=[3, 50], channel="pressure")
    assert (axes[0].get_ylabel(), axes[1].get_xlabel(), len(axes[0].patches)) == ("pressure", "day", 2)


def test_plot_matrix_profile_mismatched_input_raises():
    profile = compute_matrix_profile(SERIES, LENGTH)
    with pytest.raises(ValueError, match="x has only 50 points"):
        plot_matrix_profile(SERIES[:50], profile)
    with pytest.raises(ValueError, match=r"discords\[0\] is 190"):
        plot_matrix_profile(SERIES, profile, discords=[190])
    with pytest.raises(TypeError, match="result of compute_matrix_profile"):
        plot_matrix_profile(SERIES, profile.distances)
