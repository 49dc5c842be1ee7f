"""Tests of the cells that each window allows."""

import pickle

import numpy as np
import pytest
from helpers import generators
from helpers.reference import compute_reference_dtw, make_band_mask, make_itakura_mask

from fastdtw import accumulated_costs, align, distance_matrix, dtw_distance
from fastdtw.bounds import lb_keogh, lb_kim
from fastdtw.windows import Abstraction, Band, BaseWindow, Itakura, Multiscale, Window


@pytest.mark.parametrize("window", [Band(0), Band(1), Band(4), Itakura(1), Itakura(1.5), Itakura(), Itakura(3)])
def test_window_small_lengths_matches_reference_mask(window):
    for n in range(1, 26):
        for m in range(1, 26):
            expected = (
                make_band_mask(n, m, window.radius)
                if type(window) is Band
                else make_itakura_mask(n, m, window.max_slope)
            )
            assert (align(np.ones(n), np.ones(m), window=window).window.mask() == expected).all()


@pytest.mark.parametrize("shape", [(500, 500), (700, 150)])
def test_itakura_infinite_slope_transposes(shape):
    masks = [align(np.ones(n), np.ones(m), window=Itakura(np.inf)).window.mask() for n, m in (shape, shape[::-1])]
    assert (masks[0] == masks[1].T).all()
    assert (masks[0] == make_itakura_mask(*shape, 10**6)).all()


def test_itakura_default_slope_matches_tslearn():
    metrics = pytest.importorskip("tslearn.metrics")
    expected = metrics.itakura_mask(40, 40)
    assert (align(range(40), range(40), window=Itakura()).window.mask() == expected).all()


@pytest.mark.parametrize(("fraction", "radius"), [(0.07, 7), (0.071, 8), (0, 0), (1, 100)])
def test_band_fraction_rounds_up(fraction, radius):
    window = align(range(100), range(60), window=Band(fraction=fraction)).window
    assert (window.mask() == make_band_mask(100, 60, radius)).all()


@pytest.mark.parametrize("window", [Band(np.inf), Itakura(np.inf), Multiscale(np.inf), Abstraction(np.inf)])
def test_window_infinite_parameter_allows_interior(window):
    x = np.arange(30)
    assert align(x, x[::-1], window=window).window.mask()[1:-1, 1:-1].all()


def test_abstraction_with_radius_dilates_projection():
    rng = np.random.default_rng(4)
    x = generators.draw_series(rng, 27)
    y = generators.draw_series(rng, 38)
    radius = 2
    _, coarse_path = compute_reference_dtw(
        x[:25].reshape(5, 5).mean(1), y[:36].reshape(6, 6).mean(1), lambda a, b: abs(a - b)
    )
    projected_cells = [(i, j) for i in range(27) for j in range(38) if (min(i // 5, 4), min(j // 6, 5)) in coarse_path]
    expected = np.zeros((27, 38), bool)
    for i, j in projected_cells:
        expected[max(i - radius, 0) : i + radius + 1, max(j - radius, 0) : j + radius + 1] = True
    assert (align(x, y, window=Abstraction(radius)).window.mask() == expected).all()


@pytest.mark.parametrize("steps", [None, "asymmetric", "symmetricP1"])
@pytest.mark.parametrize("open_begin", [False, True])
def test_multiscale_open_ends_slope_constrained_steps_locates_query(steps, open_begin):
    start = 9000 * open_begin
    y = generators.draw_series(np.random.default_rng(0), 20_000)
    x = np.interp(start + np.linspace(0, 1, 2500) ** 1.1 * 3000, np.arange(len(y)), y)
    options = {"steps": steps, "open_begin": open_begin, "open_end": True}
    alignment = align(x, y, window=Multiscale(4), **options)
    assert alignment.window.cells < 100 * len(x)
    assert alignment.path[[0, -1], 1] == pytest.approx([start, start + 3000], abs=3)
    assert alignment.distance == pytest.approx(align(x, y, **options).distance, rel=0.01)


def test_abstraction_slope_constrained_steps_raises():
    with pytest.raises(ValueError, match="which Multiscale supports"):
        align(range(9), range(9), window=Abstraction(), steps="asymmetric")


def test_window_pickled_or_rebuilt_compares_equal():
    def make_windows():
        return [Band(1), Band(fraction=1), Itakura(), Multiscale(), Abstraction(1), Window([0], [2])]

    assert pickle.loads(pickle.dumps(make_windows())) == make_windows()
    assert len(set(make_windows() + make_windows())) == 6


@pytest.mark.parametrize("invalid_window", [3, "band", Band, ([0], [1])], ids=repr)
@pytest.mark.parametrize("call", [align, dtw_distance, accumulated_costs, lb_kim, lb_keogh, distance_matrix])
def test_window_invalid_type_raises(call, invalid_window):
    series = [[0.0], [1.0]]
    with pytest.raises(TypeError, match="window must be"):
        call(series, series, window=invalid_window)


def test_base_window_minimal_subclass_constrains_path():
    class Diagonal(BaseWindow):
        def constrain_pairs(self, pairs, steps):
            pairs.limit_to_band(0, 0)

    X = np.random.default_rng(0).normal(size=(5, 9))
    assert align(X[0], X[1], window=Diagonal()).distance == pytest.approx(abs(X[0] - X[1]).sum())
    np.testing.assert_allclose(distance_matrix(X, window=Diagonal()), abs(X[:, None] - X).sum(axis=2))
    with pytest.raises(ValueError, match="open ends"):
        align(X[0], X[1], window=Diagonal(), open_end=True)
