"""Tests of `Alignment.locate` and `Alignment.span`."""

import numpy as np
import pytest
from helpers import generators
from numpy.testing import assert_allclose, assert_array_equal

from fastdtw import align, find_subsequences


@pytest.mark.parametrize("steps", ["symmetric1", "asymmetric", "symmetricP1"])
@pytest.mark.parametrize("onto", ["x", "y"])
def test_locate_path_indices_returns_monotonic_mean_of_aligned_indices(steps, onto):
    rng = np.random.default_rng(0)
    for _ in range(20):
        x, y = (generators.draw_series(rng, n) for n in rng.integers(20, 30, size=2))
        alignment = align(x, y, steps=steps)
        source_indices, target_indices = alignment.path.T if onto == "y" else alignment.path.T[::-1]
        expected = [target_indices[source_indices == index].mean() for index in source_indices]
        assert_allclose(alignment.locate(source_indices, onto), expected)
        assert (np.diff(alignment.locate(np.linspace(0, source_indices[-1] + 1, 200), onto)) >= 0).all()


def test_locate_known_warp_is_recovered():
    def warp_index(i):
        return 1500 * (i / 1000) ** 1.3

    x = np.sin(warp_index(np.arange(1001)) / 40)
    alignment = align(x, np.sin(np.arange(1501) / 40))
    positions = np.linspace(50.3, 950.7, 25)
    assert_allclose(alignment.locate(positions), warp_index(positions), atol=1)
    assert_allclose(alignment.locate(warp_index(positions), onto="x"), positions, atol=1)


def test_locate_subsequence_match_uses_indices_of_full_series():
    series = [9, 9, 1, 2, 2, 3, 9]
    (match,) = find_subsequences([1, 2, 3], series)
    assert series[slice(*match.span)] == [1, 2, 2, 3]
    assert match.locate([0, 2, 3.5, 7], onto="x").tolist() == [0, 0, 1, 2]
    assert align([1, 2, 3], series).span == (0, 7)


def test_locate_array_preserves_shape_and_nan():
    alignment = align(range(5), range(5))
    assert isinstance(alignment.locate(1.25), float)
    assert alignment.locate([]).shape == (0,)
    assert_array_equal(alignment.locate([[3, 0.5], [np.nan, 1]]), [[3, 0.5], [np.nan, 1]])
    assert_array_equal(alignment.locate(np.ma.array([1, 99], mask=[0, 1])), [1, np.nan])
    assert_array_equal(align([1], [1, 1]).locate([0, np.nan]), [0.5, np.nan])


@pytest.mark.parametrize("positions", [-1, [2, 44100], np.inf])
def test_locate_out_of_range_position_raises(positions):
    with pytest.raises(ValueError, match="from 0 to 5, the length of x"):
        align(range(5), range(9)).locate(positions)


@pytest.mark.parametrize("positions", ["1", [True, False], np.array([1], "m8[s]"), None])
def test_locate_non_numeric_position_raises(positions):
    with pytest.raises(TypeError, match="real indices"):
        align(range(5), range(9)).locate(positions)
