"""Behavior that programs written for fastdtw 0.3.4 rely on."""

import json
import pickle
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from helpers import generators
from helpers.reference import compute_reference_dtw, compute_reference_fastdtw
from record_drop_in import OUTPUTS_PATH, run_case
from scipy.spatial import distance as scipy_distance

from fastdtw import dtw, fastdtw

A = [0, 2, 1, 4, 3, 5, 2]
B = [1, 3, 2, 5, 1]
A_TO_B = (5.0, [(0, 0), (1, 0), (2, 0), (3, 1), (4, 1), (4, 2), (5, 3), (6, 4)])


def test_drop_in_seeded_cases_match_recorded_outputs(instruction_set):
    recorded = json.loads(OUTPUTS_PATH.read_text())
    assert [run_case(fastdtw, dtw, seed) for seed in range(len(recorded))] == recorded


def test_drop_in_known_inputs_give_known_results():
    assert fastdtw(A, B) == A_TO_B
    assert fastdtw([0, 1, 2, 3], [0, 0, 0, 0])[1] == [(0, 0), (0, 1), (0, 2), (0, 3), (1, 3), (2, 3), (3, 3)]
    assert fastdtw([9, 0, 8, 8, 4, 0], [5, 3, 0, 3, 8, 2, 2])[0] == 14
    x, y = [7, 8, 7, 5, 3, 5, 8, 4], [0, 4, 8, 9, 0, 9]
    assert (fastdtw(x, y)[0], dtw(x, y)[0]) == (28, 27)
    x, y = [9, 2, 3, 3, 3, 8, 0, 0], [7, 4, 8, 7, 3, 8]
    assert (fastdtw(x, y)[0], fastdtw(y, x)[0]) == (23, 19)


def test_fastdtw_result_has_legacy_types():
    distance, path = fastdtw(A, B)
    assert type(distance) is np.float64
    assert type(path) is list
    assert {type(cell) for cell in path} == {tuple}
    assert {type(index) for cell in path for index in cell} == {int}


def test_fastdtw_long_path_has_correct_indices():
    n = 70_000
    assert fastdtw(np.arange(n), np.arange(n))[1] == list(zip(range(n), range(n), strict=True))


@pytest.mark.parametrize(
    "statements",
    [
        "from fastdtw.fastdtw import fastdtw as f, dtw as d; import fastdtw",
        "import fastdtw; from fastdtw._fastdtw import fastdtw as f, dtw as d",
        "from fastdtw import fastdtw as f, dtw as d; import fastdtw.fastdtw, fastdtw._fastdtw",
    ],
)
def test_legacy_import_paths_give_same_functions(statements):
    assertion = "assert fastdtw.fastdtw is f and fastdtw.dtw is d and f([1], [3])[0] == 2"
    subprocess.run([sys.executable, "-c", f"{statements}; {assertion}"], check=True)


def test_star_import_exports_only_picklable_drop_in_pair():
    names = {}
    exec("from fastdtw import *", names)
    assert set(names) - {"__builtins__"} == {"fastdtw", "dtw"}
    assert pickle.loads(pickle.dumps((fastdtw, dtw))) == (fastdtw, dtw)


class ArrayProtocolSeries:
    def __array__(self, dtype=None, copy=None):
        return np.array(A)


def make_read_only_array(values):
    array = np.array(values, float)
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "x",
    [
        tuple(A),
        *(np.array(A, dtype) for dtype in ("u1", "i8", "f2", "f4", ">f8", np.longdouble, object)),
        np.repeat(np.array(A, float), 2)[::2],
        np.array(A[::-1], float)[::-1],
        np.frombuffer(b"\0" + np.array(A, float).tobytes(), offset=1),
        make_read_only_array(A),
        np.ma.array(A),
        [Fraction(value) for value in A],
        [str(value) for value in A],
        [[value] for value in A],
        ArrayProtocolSeries(),
    ],
)
def test_fastdtw_array_like_inputs_give_same_result(x):
    assert fastdtw(x, B) == A_TO_B


def test_fastdtw_pandas_range_and_fortran_inputs_give_same_result():
    pd = pytest.importorskip("pandas")
    assert fastdtw(pd.Series(A, index=range(7, 0, -1)), pd.Series(B, dtype="Int64")) == A_TO_B
    assert fastdtw(range(5), range(1, 9, 2)) == fastdtw([0, 1, 2, 3, 4], [1, 3, 5, 7])
    x, y = np.random.default_rng(0).normal(size=(2, 20, 3))
    assert fastdtw(np.asfortranarray(x), pd.DataFrame(y)) == fastdtw(x, y)
    with pytest.raises(ValueError, match=r"y\[1\]"):
        fastdtw(A, pd.Series([1, None, 2], dtype="Int64"))


@pytest.mark.parametrize(
    "dist",
    [None, 0.5, 1, 2, 3, 4, 13, 16, 7.5, np.inf, *["euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine"]],
)
def test_fastdtw_multichannel_metrics_match_reference(dist, instruction_set):
    rng = np.random.default_rng(1)
    if isinstance(dist, str):
        dist = compute_cost = getattr(scipy_distance, dist)
    else:

        def compute_cost(a, b):
            return np.linalg.norm(a - b, dist or 1)

    for channel_count, radius in ((2, 1), (5, 2), (13, 9)):
        x = generators.draw_series(rng, 41, channel_count)
        y = generators.draw_series(rng, 34, channel_count)
        distance, path = fastdtw(x, y, radius, dist)
        expected, expected_path = compute_reference_fastdtw(x, y, radius, compute_cost)
        assert distance == pytest.approx(expected, rel=1e-12)
        assert path == expected_path


def test_fastdtw_scipy_metric_is_recognized_by_identity_not_name():
    called_names = []
    sys.setprofile(lambda frame, *_: called_names.append(frame.f_code.co_name))
    try:
        fastdtw([[0, 1], [2, 3]], [[1, 1]], dist=scipy_distance.euclidean)
    finally:
        sys.setprofile(None)
    assert "fastdtw" in called_names  # the profiler was active
    assert "euclidean" not in called_names

    def euclidean(a, b):
        return 7

    assert dtw([0], [1], dist=euclidean)[0] == 7


@pytest.mark.parametrize("order", [None, 1, 2, np.inf])
def test_fastdtw_matrix_frames_use_matrix_norms(order):
    x, y = np.random.default_rng(2).normal(size=(2, 11, 3, 2))
    assert fastdtw(x, y, dist=order) == compute_reference_fastdtw(
        x, y, 1, lambda a, b: np.linalg.norm(a - b, order or 1)
    )


@pytest.mark.parametrize("radius", [np.int8(2), 2.0, np.float32(2), np.array(2)])
def test_fastdtw_numeric_radius_types_give_same_result(radius):
    x, y = np.random.default_rng(3).normal(size=(2, 90))
    assert fastdtw(x, y, radius) == fastdtw(x, y, 2) != fastdtw(x, y, 1)


@pytest.mark.parametrize("radius", [10**6, 10**400, 1e300, np.inf])
def test_fastdtw_huge_radius_gives_exact_dtw(radius):
    x, y = np.random.default_rng(3).normal(size=(2, 90))
    assert fastdtw(x, y, radius) == compute_reference_dtw(x, y, lambda a, b: abs(a - b))


def test_drop_in_two_empty_series_give_empty_path():
    assert fastdtw([], []) == dtw(np.empty((0, 3)), (), dist=max) == (0.0, [])


class TestCallableMetric:
    def test_callable_receives_each_cell_once_as_float64(self):
        actual = []
        expected = []
        fastdtw(A, B, dist=lambda a, b: actual.append((a, b)) or abs(a - b))
        compute_reference_fastdtw(
            np.array(A, float), np.array(B, float), 1, lambda a, b: expected.append((a, b)) or abs(a - b)
        )
        assert actual == expected
        assert {type(value) for cell in actual for value in cell} == {np.float64}

    @pytest.mark.parametrize(
        "compute_cost",
        [
            lambda a, b: a != b,
            lambda a, b: bool(a > b),
            lambda a, b: int(a - b),
            lambda a, b: -a * b,
            lambda a, b: np.float32(abs(a - b)),
        ],
    )
    def test_callable_real_return_types_match_reference(self, compute_cost):
        x, y = np.random.default_rng(4).integers(5, size=(2, 33)).astype(float)
        assert fastdtw(x, y, dist=compute_cost) == compute_reference_fastdtw(
            x, y, 1, lambda a, b: float(compute_cost(a, b))
        )

    def test_callable_one_element_array_is_accepted(self):
        assert fastdtw(A, B, dist=lambda a, b: np.array([[abs(a - b)]])) == A_TO_B

    @pytest.mark.parametrize("result", [None, "1", [1, 2], 1j])
    def test_callable_non_real_result_raises_type_error(self, result):
        with pytest.raises(TypeError, match=r"one real number.*cell \(0, 0\)"):
            dtw(A, B, dist=lambda a, b: result)

    def test_callable_infinite_cost_forbids_cell(self):
        assert dtw([0, 1, 2], [0, 1, 2], dist=lambda a, b: np.inf if a == b == 1 else abs(a - b))[0] == 2
        with pytest.raises(ValueError, match=r"no path.*infinite"):
            fastdtw(A, B, dist=lambda a, b: np.inf)

    def test_callable_infeasible_coarse_level_still_gives_result(self):
        def compute_integer_only_cost(a, b):
            return abs(a - b) if a % 1 == b % 1 == 0 else np.inf

        x, y = np.arange(20), np.arange(3, 30)
        assert fastdtw(x, y, dist=compute_integer_only_cost) == dtw(x, y)

    def test_callable_exception_propagates(self):
        with pytest.raises(ZeroDivisionError):
            fastdtw(A, B, dist=lambda a, b: 1 / 0)

    def test_callable_nan_input_is_passed_through(self):
        assert fastdtw([1, np.nan, 3, 4], [1, 2, 3, 4], dist=lambda a, b: np.nan_to_num(abs(a - b)))[0] == 0

    def test_callable_masked_input_receives_masked_frames(self):
        x = np.ma.masked_greater(np.random.default_rng(5).normal(size=(12, 6)), 1.2)
        y = np.ones((9, 6))

        def compute_cost(a, b):
            assert np.ma.isMaskedArray(a)
            return abs(a - b).sum()

        assert fastdtw(x, y, dist=compute_cost) == compute_reference_fastdtw(x, y, 1, compute_cost)

    def test_callable_mutating_frames_leaves_input_unchanged(self):
        x = np.ones((6, 2))
        fastdtw(x, x, dist=lambda a, b: a.fill(9) or 0)
        assert (x == 1).all()

    def test_callable_reentrant_call_matches_reference(self):
        x, y = np.random.default_rng(6).normal(size=(2, 9, 8))
        expected = compute_reference_fastdtw(
            x, y, 1, lambda a, b: compute_reference_fastdtw(a, b, 1, lambda p, q: abs(p - q))[0]
        )
        assert fastdtw(x, y, dist=lambda a, b: fastdtw(a, b)[0]) == expected


class TestExtendedBehavior:
    """Inputs on which 0.3.4 raises an error or returns a wrong result."""

    def test_fastdtw_euclidean_on_one_channel_is_accepted(self):
        assert fastdtw(A, B, dist=scipy_distance.euclidean) == fastdtw(A, B, dist="euclidean") == A_TO_B

    def test_fastdtw_zero_radius_uses_projected_path(self):
        # Coarse [1, 2.5, 4] and [2, 3.5] align as (0, 0), (1, 0), (2, 1); the odd last points join the last cell.
        allowed = {(i, j) for i in range(7) for j in range(5) if (i < 4) == (j < 2)}
        assert fastdtw(A, B, radius=0) == compute_reference_dtw(A, B, lambda a, b: abs(a - b), allowed)

    def test_fastdtw_column_vector_is_one_channel(self):
        assert fastdtw(A, np.array(B)[:, None]) == A_TO_B

    @pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
    def test_fastdtw_numpy_matrix_matches_array(self):
        x, y = np.random.default_rng(7).normal(size=(2, 12, 3))
        assert fastdtw(np.matrix(x), np.matrix(y)) == fastdtw(x, y)

    def test_cosine_zero_frames_give_finite_costs(self):
        assert dtw([[0, 0]], [[1, 2]], dist="cosine")[0] == dtw([[1, 2]], [[0, 0]], dist="cosine")[0] == 1
        assert dtw([[0, 0]], [[0, 0]], dist="cosine")[0] == 0
        zero_mean_pairs = [[1, 2], [-1, -2]] * 8
        assert fastdtw(zero_mean_pairs, [[1, 2]] * 16, dist=scipy_distance.cosine)[0] == pytest.approx(16)

    @pytest.mark.parametrize("dist", [None, 2, 3, 0.001, "cosine", lambda a, b: abs(a - b).sum()])
    @pytest.mark.parametrize("radius", [0, 1, 4])
    def test_fastdtw_identical_series_give_zero_distance(self, dist, radius):
        for x in ([0, 1] * 32, [[0.1, 3, 1], [1, -7, 2]] * 32 + [[5, 5, 5]]):
            assert fastdtw(x, x, radius, dist)[0] == 0

    def test_fastdtw_constant_series_keep_tie_order(self):
        assert fastdtw([0, 0, 0], [0, 0, 0])[1] == [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2)]

    @pytest.mark.parametrize("scale", [1e200, 1e-200, 1e-310])
    @pytest.mark.parametrize("dist", [2, 3, scipy_distance.euclidean])
    def test_drop_in_extreme_magnitudes_scale_distance(self, scale, dist):
        x, y = np.random.default_rng(8).normal(size=(2, 150, 3))
        for function in (fastdtw, dtw):
            assert function(x * scale, y * scale, dist=dist)[0] / scale == pytest.approx(function(x, y, dist=dist)[0])
        assert fastdtw(x * scale, y, dist="cosine")[0] == pytest.approx(fastdtw(x, y, dist="cosine")[0])

    def test_drop_in_mixed_magnitudes_keep_small_costs(self):
        assert dtw([[1e200, 0], [3, 0]], [[1e200, 0], [0, 4]], dist=2)[0] == 5
        assert fastdtw([1.7e308] * 8 + [1], [1.7e308] * 8 + [3])[0] == 2

    @pytest.mark.parametrize(("value", "dist"), [(1e308, None), (1e200, "sqeuclidean"), (1e308, 2), (5, 1e-4)])
    def test_fastdtw_unrepresentable_distance_raises_overflow_error(self, value, dist):
        with pytest.raises(OverflowError, match="too large"):
            fastdtw(np.full((9, 2), value), np.full((9, 2), -value), dist=dist)
