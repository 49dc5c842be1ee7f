"""Tests of `align`, `Alignment`, `accumulated_costs` and the lower bounds."""

import pickle

import numpy as np
import pytest
from helpers import generators
from helpers.reference import compute_point_costs, compute_reference_dtw, make_band_mask

from fastdtw import accumulated_costs, align, align_costs, dtw, dtw_distance
from fastdtw.bounds import lb_keogh, lb_kim
from fastdtw.steps import StepPattern
from fastdtw.windows import Band, Itakura, Multiscale, Window


class TestAlignment:
    def test_alignment_after_pickling_is_equal_and_immutable(self):
        original = align([0, 2, 4], [0, 1, 4, 4], window=Band(1))
        for alignment in (original, pickle.loads(pickle.dumps(original))):
            assert (alignment.distance, alignment.normalized_distance, alignment.shape) == (1, 1 / 7, (3, 4))
            assert alignment.window == Window([0, 0, 2], [2, 4, 4])
            with pytest.raises(AttributeError):
                alignment.distance = 0
            for array in (alignment.path, alignment.window.starts):
                with pytest.raises(ValueError, match="read-only"):
                    array[0] = 1

    def test_align_tied_paths_prefers_diagonal(self):
        assert align([0] * 3, [0] * 3).path.tolist() == [[0, 0], [1, 1], [2, 2]]

    def test_warp_repeated_indices_reduces_values(self):
        alignment = align([0, 0, 5, 9], [0, 5, 9, 9])
        assert alignment.warp(np.array([[1, 2], [3, 4], [200, 6], [250, 8]], "u1")).tolist() == [
            [1, 2], [1, 2], [3, 4], [225, 7],
        ]  # fmt: skip
        assert alignment.warp([1, 2, 3, 4], onto="y").tolist() == [1.5, 3, 4, 4]
        assert alignment.warp(list("abcd"), reduce="first").tolist() == list("aabc")
        assert alignment.warp(np.ma.array([1, 2, 3, 4], mask=[0, 1, 0, 1])).tolist() == [1, 1, None, 3]

    def test_warp_skipped_indices_and_open_ends_cover_span(self):
        skipping = align([0, 9], [0, 5, 5, 9], steps=StepPattern([(1, 3)]))
        assert skipping.warp([10, 20], onto="y").tolist() == [10, 10, 20, 20]
        subsequence = align([1, 2], [7, 1, 2, 2, 7], open_begin=True, open_end=True)
        assert subsequence.warp([10, 20], onto="y").tolist() == [10, 20]
        assert subsequence.warp(range(5)).tolist() == [1, 2]

    def test_align_progress_prints_only_if_enabled(self, capsys):
        align(range(50), range(60), progress=True)
        assert "100%" in capsys.readouterr().err
        align(range(50), range(60))
        assert capsys.readouterr().err == ""


def test_accumulated_costs_equal_prefix_distances():
    x, y = np.random.default_rng(0).normal(size=(2, 7))
    expected = [
        [compute_reference_dtw(x[:n], y[:m], lambda a, b: abs(a - b))[0] for m in range(1, 8)] for n in range(1, 8)
    ]
    assert accumulated_costs(x, y).tolist() == expected
    assert (np.isfinite(accumulated_costs(x, y, window=Band(2))) == make_band_mask(7, 7, 2)).all()


@pytest.mark.parametrize("steps", ["symmetric1", "symmetricP1"])
def test_dtw_distance_negative_costs_ignore_cutoff(steps):
    def compute_cost(a, b):
        return 5 if a < 10 else -9

    distance = dtw_distance(range(20), range(20), dist=compute_cost, steps=steps)
    assert dtw_distance(range(20), range(20), dist=compute_cost, steps=steps, cutoff=0) == distance < 0


def test_align_costs_infinite_cost_at_zero_weight_stays_forbidden():
    assert align_costs([[0, np.inf, 0], [7, 5, 1]], steps="asymmetricP0").distance == 5


def test_dtw_distance_overflow_is_distinguished_from_no_path():
    assert dtw_distance([1e308] * 2, [-1e308] * 9, steps="symmetricP1") == np.inf
    for steps in ("symmetricP1", "asymmetricP0"):
        with pytest.raises(OverflowError):
            dtw_distance([1e308] * 99, [-1e308] * 99, steps=steps)


class TestLongPaths:
    """Series that are long enough for backtracking from checkpoints."""

    @pytest.mark.parametrize(("n", "m"), [(2100, 2300), (70, 90_000), (90_000, 70)])
    @pytest.mark.parametrize("steps", ["symmetric1", "symmetric2"])
    def test_align_tiled_backtracking_equals_cost_matrix_path(self, n, m, steps, instruction_set):
        rng = np.random.default_rng(n)
        x, y = (generators.draw_series(rng, length).round() for length in (n, m))
        alignment = align(x, y, steps=steps)
        expected = align_costs(abs(x[:, None] - y), steps=steps)
        assert alignment.distance == expected.distance
        assert np.array_equal(alignment.path, expected.path)

    def test_align_tiled_backtracking_in_window_equals_cost_matrix_path(self, instruction_set):
        rng = np.random.default_rng(1)
        x = generators.draw_series(rng, 5000).round()
        y = generators.draw_series(rng, 4500).round()
        for window in (Band(400), Itakura(), align(x, y, window=Multiscale(40)).window):
            expected = align_costs(abs(x[:, None] - y), window=window)
            assert np.array_equal(align(x, y, window=window).path, expected.path)

    @pytest.mark.parametrize(
        "options",
        [{"window": Band(2500), "steps": "symmetricP05"}, {"steps": "asymmetricP2", "open_begin": True}],
    )
    def test_align_row_checkpoints_equal_cost_matrix_path(self, options):
        x, y = np.random.default_rng(2).normal(size=(2, 7500)).cumsum(axis=1).round()
        alignment = align(x, y, **options)
        expected = align_costs(abs(x[:, None] - y), **options)
        assert alignment.distance == expected.distance
        assert np.array_equal(alignment.path, expected.path)

    def test_dtw_tied_paths_match_python_callable(self):
        x, y = np.random.default_rng(3).integers(3, size=(2, 600))
        assert dtw(x, y) == dtw(x, y, dist=lambda a, b: max(a - b, b - a))


class TestLowerBounds:
    @pytest.mark.parametrize("dist", [None, "sqeuclidean", 2, 3])
    def test_lower_bounds_multivariate_equal_definitions(self, dist):
        rng = np.random.default_rng(7)
        x = generators.draw_series(rng, 50, 3)
        y = generators.draw_series(rng, 41, 3)
        assert lb_kim(x, y, dist=dist) == pytest.approx(compute_point_costs(x, y, dist)[[0, -1], [0, -1]].sum())
        for window, mask in ((Band(4), make_band_mask(50, 41, 4)), (None, np.ones((50, 41), bool))):
            projections = [frame.clip(y[row].min(0), y[row].max(0)) for frame, row in zip(x, mask, strict=True)]
            assert lb_keogh(x, y, dist=dist, window=window) == pytest.approx(
                compute_point_costs(x, projections, dist).trace()
            )

    def test_lower_bounds_single_point_count_cost_once(self):
        assert lb_kim([1], [4]) == lb_keogh([1], [4]) == 3

    @pytest.mark.parametrize("bound", [lb_kim, lb_keogh])
    def test_lower_bounds_custom_metric_raises(self, bound):
        with pytest.raises(ValueError, match="callable"):
            bound([1], [2], dist=lambda a, b: a - b)


def test_alignment_repr_shows_span_of_partial_match():
    assert "span (1, 3)" in repr(align([1, 2], [9, 1, 2, 9], open_begin=True, open_end=True))
    assert "span" not in repr(align([1, 2], [1, 2]))


def test_align_unsorted_time_index_raises_but_distance_sorts():
    pandas = pytest.importorskip("pandas")
    series = pandas.Series([0, 1, 2], pandas.date_range("2020", periods=3))
    assert dtw_distance(series[::-1], series) == 0
    with pytest.raises(ValueError, match="sort_index"):
        align(series[::-1], series)
    with pytest.raises(ValueError, match="sort_index"):
        align(series, series).warp(series[::-1])
