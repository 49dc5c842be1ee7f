"""The defaults of LCSS, EDR and WDTW, which follow the scale or the length of each pair."""

import numpy as np
import pytest

from fastdtw import align_costs, distance_matrix, dtw_distance
from fastdtw.steps import EDR, LCSS, WDTW, restore_version_1_steps


@pytest.mark.parametrize("steps", ["lcss", "edr"])
@pytest.mark.parametrize("dist", [None, "sqeuclidean", "chebyshev", lambda a, b: abs(a - b).sum() + 0])
def test_default_epsilon_is_invariant_to_units(steps, dist):
    tracks_in_meters = np.random.default_rng(0).normal(size=(4, 30, 2)).cumsum(axis=1)
    tracks_in_degrees = [48.85, 2.35] + tracks_in_meters / 111_000
    expected = distance_matrix(tracks_in_meters, steps=steps, dist=dist)
    assert (expected > 0).sum() == 12
    assert distance_matrix(tracks_in_degrees, steps=steps, dist=dist).tolist() == expected.tolist()


@pytest.mark.parametrize("steps", ["lcss", "edr"])
def test_default_epsilon_constant_series_match_only_if_equal(steps):
    assert dtw_distance([3, 3], [3, 3], steps=steps) == 0
    assert dtw_distance([3, 3], [3.1, 3.1], steps=steps) > 0


@pytest.mark.parametrize("steps", ["lcss", "edr"])
def test_default_epsilon_cost_matrix_raises(steps):
    with pytest.raises(ValueError, match="pass a number as epsilon"):
        align_costs(np.ones((3, 3)), steps=steps)


def test_default_steepness_normalized_distance_is_invariant_to_length():
    sines = (np.sin(np.linspace(0, 2 * np.pi, length)) for length in (100, 1000, 4000))
    first, *others = (dtw_distance(sine, -sine, steps="wdtw", normalize=True) for sine in sines)
    assert first > 1e-3
    assert others == pytest.approx([first] * 2, rel=0.02)


def test_restore_version_1_steps_replaces_only_changed_names():
    restored = map(restore_version_1_steps, ["LCSS", "edr", "wdtw", "msm", None, LCSS(2)])
    assert list(restored) == [LCSS(1), EDR(1), WDTW(0.05), "msm", None, LCSS(2)]
