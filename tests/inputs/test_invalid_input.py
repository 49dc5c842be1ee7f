"""The functions on one pair reject invalid input with a specific exception that names the cause."""

import numpy as np
import pytest

from fastdtw import accumulated_costs, align, align_costs, dtw, dtw_distance, fastdtw, find_subsequences
from fastdtw.steps import Move, StepPattern, rabiner_juang
from fastdtw.windows import Abstraction, Band, Itakura, Multiscale, Window

SERIES = [1.0, 2.0, 3.0]


@pytest.mark.parametrize("function", [fastdtw, dtw, align, dtw_distance, accumulated_costs])
@pytest.mark.parametrize(
    ("x", "y", "dist", "error", "message"),
    [
        (np.ones((4, 2)), SERIES, None, ValueError, r"\(4, 2\) and \(3,\)"),
        (np.ones((4, 2)), np.ones((5, 3)), None, ValueError, r"\(4, 2\) and \(5, 3\).*time comes first"),
        (np.ones((4, 2)), np.ones((5, 3)), max, ValueError, r"\(4, 2\) and \(5, 3\).*time comes first"),
        (SERIES, np.array([1, np.nan, 3]), None, ValueError, r"y\[1\] is NaN"),
        ([[1, 2], [3, -np.inf]], [[1, 2]], 2, ValueError, r"x\[1, 1\] is -inf"),
        ([1, 2, None, 4], SERIES, None, ValueError, r"x\[2\] is NaN \(or None\)"),
        (np.ma.masked_equal(SERIES, 2), SERIES, None, ValueError, r"x\[1\] is masked"),
        (list(np.ma.masked_equal([[1, 2], [3, 4]], 3)), [[1, 2]], None, ValueError, r"x\[1, 0\] is masked"),
        (np.array([1, "NaT", 3], "m8[s]"), SERIES, None, ValueError, r"x\[1\]"),
        (SERIES, SERIES[:2], lambda a, b: np.nan if a == 2 else 0, ValueError, r"nan for cell \(1, 0\)"),
        (SERIES, SERIES[:2], lambda a, b: -np.inf, ValueError, r"-inf for cell \(0, 0\)"),
        ([], SERIES, None, ValueError, "x must not be empty"),
        (SERIES, [], max, ValueError, "y must not be empty"),
        (np.ones((3, 0)), np.ones((3, 0)), None, ValueError, "x must not be empty"),
        (3.0, SERIES, None, TypeError, "x must be a sequence.*3.0"),
        (SERIES, None, None, TypeError, "y must be a sequence.*None"),
        (SERIES, {1, 2}, None, TypeError, "y must be a sequence"),
        ([[1, 2], [3]], SERIES, None, ValueError, r"x must.*ragged.*frame 1"),
        (SERIES, [1, "two"], None, ValueError, r"y\[1\] is .*two"),
        ([1, 2j], SERIES, None, TypeError, r"abs\(x\).*two channels"),
        (np.array([1, 2j], object), SERIES, None, TypeError, r"abs\(x\)"),
        (range(2**31), SERIES, None, ValueError, "at most 2,147,483,647 points"),
        (SERIES, np.broadcast_to(1.0, 2**31), None, ValueError, "at most 2,147,483,647 points"),
        (SERIES, SERIES, 0, ValueError, "dist.*positive.*0"),
        (SERIES, SERIES, -2, ValueError, "dist.*positive.*-2"),
        (SERIES, SERIES, np.nan, ValueError, "dist.*nan"),
        (SERIES, SERIES, [2], TypeError, r"dist.*\[2\]"),
        (SERIES, SERIES, "manhattan", ValueError, "chebyshev, cityblock, cosine, euclidean, sqeuclidean.*manhattan"),
    ],
)
def test_pair_function_invalid_series_or_metric_raises(function, x, y, dist, error, message):
    with pytest.raises(error, match=message):
        function(x, y, dist=dist)


@pytest.mark.parametrize("function", [lambda radius: fastdtw(SERIES, SERIES, radius), Band, Multiscale, Abstraction])
@pytest.mark.parametrize(
    ("radius", "error"),
    [(-1, ValueError), (1.5, ValueError), (np.nan, ValueError), (-np.inf, ValueError), ("2", TypeError)],
)
def test_radius_invalid_value_raises(function, radius, error):
    with pytest.raises(error, match=f"radius must be.*{radius}"):
        function(radius)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Band(0.1), r"Band\(fraction=0.1\)"),
        (lambda: Band(fraction=10), "fraction.*0 to 1"),
        (lambda: Itakura(0.5), "max_slope.*>= 1"),
        (lambda: Window([0, 0, 3], [2, 2, 4]), "row 2 .* disconnected"),
        (lambda: Window([0, 2, 0, 0], [3, 3, 3, 2]), "row 3 .* disconnected"),
        (lambda: Window([0, 1], [2, 1]), "row 1 .* empty"),
        (lambda: Window([0, -1], [2, 2]), "row 1 has -1"),
        (lambda: Window([0, 0], [2, 2.5]), "row 1 has 2.5"),
        (lambda: Window([0, 0], [2]), "one entry per row"),
        (lambda: align(SERIES, SERIES, window=Window([0, 0], [3, 3])), "row 2 is missing"),
        (lambda: align(SERIES, SERIES, window=Window([0] * 3, [3, 4, 3])), "row 1 .* stops at 4"),
        (lambda: align(SERIES, SERIES, window=Window([1] * 3, [3] * 3)), "row 0 .* start at 0"),
        (lambda: align(SERIES, SERIES, window=Window([0] * 3, [2] * 3)), "row 2 .* stop at 3"),
        (lambda: align(SERIES, SERIES, window=Band(1), open_end=True), "open ends"),
        (lambda: align_costs(np.ones((3, 3)), window=Abstraction()), "needs the series"),
        (lambda: align(SERIES, SERIES, steps="symmetric3"), "symmetric1, symmetric2, asymmetric.*symmetric3"),
        (lambda: align(SERIES, range(20), steps="symmetricP1"), "no path between lengths 3 and 20.*symmetricP1"),
        (lambda: align(SERIES, SERIES, steps=StepPattern([Move(1, 1, penalty=[1, 2])])), r"\[2\] columns.*3 points"),
        (lambda: align_costs([1, 2]), r"\(n, m\) matrix"),
        (lambda: align_costs([[1, np.nan]]), r"costs\[0, 1\] is NaN"),
        (lambda: align_costs([[1, -np.inf]]), r"costs\[0, 1\] is -inf"),
        (lambda: align_costs([[1, np.inf]]), "no path.*infinite"),
        (lambda: dtw_distance(SERIES, SERIES, cutoff=np.nan), "cutoff"),
        (lambda: find_subsequences([np.nan], SERIES), r"query\[0\]"),
        (lambda: find_subsequences(SERIES, SERIES, 0), "k must be"),
        (lambda: find_subsequences(range(9), SERIES, steps="symmetricP1"), "no path"),
        (lambda: StepPattern([Move(1, 1, penalty="x")]), "penalty"),
        (lambda: StepPattern([]), "1 to 255 moves"),
        (lambda: StepPattern([(0, 0)]), "must advance from its origin"),
        (lambda: StepPattern([Move(1, 1, via=[(2, 0, 1)])]), "must advance from its origin"),
        (lambda: StepPattern([(1, -1)]), r"columns of moves\[0\]"),
        (lambda: StepPattern([(1, 1, -1)]), "weight"),
        (lambda: StepPattern([(1, 1, 1, np.nan)]), "penalty"),
        (lambda: StepPattern([(1, 1)], "N+M"), "normalization"),
        (lambda: rabiner_juang(8), "kind"),
        (lambda: align(SERIES, [1, 2]).warp(SERIES), "run along y, which has 2 points"),
        (lambda: align(SERIES, SERIES).warp(SERIES, onto="z"), "onto"),
    ],
)
def test_option_invalid_value_raises_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Band(), "either radius or fraction"),
        (lambda: Band(1, fraction=0.1), "either radius or fraction"),
        (lambda: align(SERIES, SERIES, window=5), r"Band\(10\)"),
        (lambda: align(SERIES, SERIES, steps=2), "StepPattern"),
        (lambda: StepPattern("symmetric2"), "StepPattern.named"),
        (lambda: align(SERIES, SERIES).warp(list("abc")), 'reduce="first"'),
    ],
)
def test_option_invalid_type_raises_type_error(call, message):
    with pytest.raises(TypeError, match=message):
        call()
