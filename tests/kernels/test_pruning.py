"""Results are bitwise identical with pruning and threads, whose thresholds are lowered here to apply to short pairs."""

import os
import signal
import sys
import time
import tracemalloc
from math import inf

import numpy as np
import pytest
from helpers import generators
from helpers.generators import draw_choice

from fastdtw import _kernels, align, align_costs, barycenter, distance_matrix, dtw, dtw_distance, nearest_neighbors
from fastdtw._kernels.common.memory import clear_cache
from fastdtw._kernels.pairs import thresholds
from fastdtw._runtime.progress import ProgressBar
from fastdtw.steps import ADTW, EDR, ERP, LCSS, MSM, TWE, WDTW, Frechet, Move, StepPattern
from fastdtw.windows import Abstraction, Multiscale

DISABLED_WIDTH = 1 << 30  # a minimum width that no test input reaches


@pytest.fixture
def set_thresholds(monkeypatch):
    """Return a function that enables pruning and threads. `pruning` may also be the minimum width to prune."""

    def patch_thresholds(pruning=False, threads=False, bound_factor=1):
        monkeypatch.setattr(thresholds, "min_pruning_width", int(pruning) or DISABLED_WIDTH)
        monkeypatch.setattr(thresholds, "min_threading_width", int(threads) or DISABLED_WIDTH)
        monkeypatch.setattr(thresholds, "bound_factor", bound_factor)

    return patch_thresholds


def spawn_rngs(case_count, instruction_set):
    """Yield one generator per case, independent of those of `generators.spawn_rngs`."""
    for case in range(case_count):
        yield np.random.default_rng([case, _kernels.AVAILABLE_INSTRUCTION_SETS.index(instruction_set), 1])


def draw_warped_copy(rng, x, m):
    """Resample `x` to `m` points along a random monotonic warp."""
    increments = rng.random(m) ** draw_choice(rng, [0.1, 1, 8]) + 1e-9
    if rng.random() < 0.3:  # a long pause or a jump, which the beam search for an upper bound cannot follow
        increments[slice(*np.sort(rng.integers(m, size=2)))] *= draw_choice(rng, [1e-6, 30])
    return x[np.rint(increments.cumsum() / increments.sum() * (len(x) - 1)).astype(int)]


def draw_pair(rng):
    """Draw two series that span several strips, from unrelated to identical."""
    n = draw_choice(rng, [65, 66, 127, 128, 129, 192, 193, 256, 257, 513, *rng.integers(65, 900, 10)])
    m = draw_choice(rng, [n, n, n + 1, generators.draw_length(rng), *rng.integers(30, 900, 3)])
    channel_count = draw_choice(rng, [1, 1, 1, 2, 3, 9])
    is_integer = rng.random() < 0.3
    x = generators.draw_series(rng, n, channel_count, is_integer)
    relation = draw_choice(rng, ["unrelated", "warped", "noisy", "noisy", "quantized", "near", "same", "flat"])
    if relation == "unrelated":
        y = generators.draw_series(rng, m, channel_count, is_integer)
    else:
        y = draw_warped_copy(rng, x, m)
    if relation in ("noisy", "quantized"):
        y = y + rng.normal(scale=draw_choice(rng, [0.01, 0.3, 1]), size=y.shape)
    if relation == "quantized":  # with a unit of 0.1, mathematically equal sums differ by rounding
        unit = draw_choice(rng, [1, 0.1])
        x, y = (np.rint(values / 2) * unit for values in (x, y))
    if relation in ("near", "same"):
        y = x.copy()
        y[rng.integers(n, size=draw_choice(rng, [1, n]))] += draw_choice(rng, [1e-13, 1]) * (relation == "near")
    if relation == "flat":  # a few rows contribute all of the cost
        x = np.ones_like(x)
        y = np.ones_like(y)
        for values in (x, y):
            peak = rng.integers(1, 9)
            values[draw_choice(rng, [0, -1, 63 % len(values), rng.integers(len(values), size=3)])] = peak
    scale = draw_choice(rng, [1] * 12 + [1e-160, 1e-310, 1e120])
    return x * scale, y * scale


def draw_steps(rng):
    parameter = draw_choice(rng, [0, 0.1, 1, 7])
    measures = [
        ADTW(parameter),
        WDTW(parameter / 10),
        MSM(parameter),
        TWE(parameter / 100, 1),
        ERP(parameter),
        LCSS(parameter),
        EDR(parameter),
        Frechet(),
    ]
    moves = [Move(*shape, rng.integers(3), rng.integers(-1, 6) / 4) for shape in [(1, 1), (0, 1), (1, 0)]]
    custom_pattern = StepPattern([moves[index] for index in rng.permutation(3)])
    return draw_choice(rng, [None] * 9 + ["symmetric2"] * 2 + ["asymmetricP0"] + [custom_pattern] * 3 + measures)


def draw_options(rng, n, m):
    windows = [None, None, generators.draw_window(rng, n, m), generators.draw_window(rng, n, m)]
    multiscale_window = draw_choice(rng, [Multiscale, Abstraction])(draw_choice(rng, [1, 20, 60]))
    window = draw_choice(rng, [*windows, multiscale_window])
    return {"dist": draw_choice(rng, generators.METRICS), "window": window, "steps": draw_steps(rng)}


def capture_alignment(function, *series, **options):
    """Return the distance, path and window of an alignment in comparable form, or the error message."""
    try:
        alignment = function(*series, **options)
    except (ValueError, OverflowError) as error:
        return str(error)
    window = alignment.window
    return alignment.distance, alignment.path.tobytes(), window.starts.tobytes(), window.stops.tobytes()


def enable_random_pruning(set_thresholds, rng, threads=False):
    """Enable pruning with a random bound factor and minimum width, which selects the upper bounds to try."""
    set_thresholds(draw_choice(rng, [1, 1, 40]), threads, draw_choice(rng, [1, 1, 1, 1 + 1e-9, 1.3, 50, inf]))


def test_pair_functions_with_pruning_give_identical_results(instruction_set, case_count, set_thresholds):
    for rng in spawn_rngs(case_count // 2, instruction_set):
        x, y = draw_pair(rng)
        options = draw_options(rng, len(x), len(y))
        set_thresholds()
        expected = capture_alignment(align, x, y, **options)
        enable_random_pruning(set_thresholds, rng)
        assert capture_alignment(align, x, y, **options) == expected
        if not isinstance(expected, str):
            distance = expected[0]
            assert dtw_distance(x, y, **options) == distance
            for cutoff in (distance, distance * 1.01, distance * 3, np.nextafter(distance, -inf), distance / 2):
                assert dtw_distance(x, y, **options, cutoff=cutoff) == (distance if distance <= cutoff else inf)


def test_legacy_dtw_with_pruning_keeps_tie_order(instruction_set, case_count, set_thresholds):
    for rng in spawn_rngs(case_count // 8, instruction_set):
        x, y = draw_pair(rng)
        dist = draw_choice(rng, [None, 1, 2, "sqeuclidean"])
        set_thresholds()
        expected = dtw(x, y, dist)
        enable_random_pruning(set_thresholds, rng)
        assert dtw(x, y, dist) == expected


def test_collection_functions_with_pruning_give_identical_results(instruction_set, case_count, set_thresholds):
    def compute_results(X, options):
        distances, indices = nearest_neighbors(X[:2], X[2:], 2, **options)
        average = barycenter(X, max_iter=2) if abs(X[0]).max() < 1e100 else X[0]
        return distance_matrix(X, **options).tolist(), distances.tolist(), indices.tolist(), average.tolist()

    for rng in spawn_rngs(case_count // 50, instruction_set):
        x, y = draw_pair(rng)
        X = [x, y, *(draw_warped_copy(rng, y, rng.integers(65, 500)) for _ in range(3))]
        options = {"dist": draw_choice(rng, [None, "euclidean"]), "steps": draw_steps(rng)}
        options["window"] = generators.draw_parametric_window(rng)
        set_thresholds()
        expected = compute_results(X, options)
        enable_random_pruning(set_thresholds, rng)
        assert compute_results(X, options) == expected


def test_pair_functions_with_threads_give_identical_results(instruction_set, case_count, set_thresholds):
    for rng in spawn_rngs(case_count // 8, instruction_set):
        x, y = draw_pair(rng)
        repeats = draw_choice(rng, [1, 1, 3])  # long enough that the strips overlap in time
        x = np.repeat(x, repeats, axis=0)
        y = np.repeat(y, repeats, axis=0)
        options = draw_options(rng, len(x), len(y))
        open_ends = {"open_begin": rng.random() < 0.15, "open_end": rng.random() < 0.15}
        set_thresholds()
        expected = capture_alignment(align, x, y, **options, **open_ends)
        if rng.random() < 0.6:
            enable_random_pruning(set_thresholds, rng, threads=True)
        else:
            set_thresholds(threads=True)
        options["n_jobs"] = draw_choice(rng, [2, 2, 3, 7])
        assert capture_alignment(align, x, y, **options, **open_ends) == expected
        if not isinstance(expected, str) and not any(open_ends.values()):
            distance = expected[0]
            for cutoff in (inf, distance, distance / 2):
                assert dtw_distance(x, y, **options, cutoff=cutoff) == (distance if distance <= cutoff else inf)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_align_costs_negative_and_infinite_costs_are_not_pruned(instruction_set, case_count, set_thresholds, dtype):
    for rng in spawn_rngs(case_count // 40, instruction_set):
        costs = rng.integers(-1, 9, rng.integers(65, 400, 2)).astype(dtype)
        costs[rng.random(costs.shape) < 0.05] = inf
        costs[-1, 0] = -1e6  # reached only by the path along the edges, which pruning would discard
        set_thresholds()
        expected = capture_alignment(align_costs, costs.astype(np.float64))
        enable_random_pruning(set_thresholds, rng)
        assert capture_alignment(align_costs, costs) == expected


def test_pruning_bound_below_distance_discards_optimal_path(set_thresholds):
    """This confirms that the thresholds enable pruning, so that the tests above compare two different fills."""
    x, y = np.random.default_rng(0).normal(size=(2, 300))
    set_thresholds(pruning=True, bound_factor=0.01)
    pruned = dtw_distance(x, y)
    set_thresholds(bound_factor=0.01)
    assert dtw_distance(x, y) < pruned


@pytest.mark.parametrize("dist", [None, "sqeuclidean"])
@pytest.mark.parametrize("noise", [0, 0.1, 30])
def test_align_long_pairs_at_production_thresholds_matches_unpruned(set_thresholds, dist, noise):
    rng = np.random.default_rng(0)
    x = np.rint(rng.normal(size=12_000).cumsum())
    y = draw_warped_copy(rng, x, 11_000) + np.rint(rng.normal(scale=noise * 5, size=11_000))
    actual = [capture_alignment(align, x, y, dist=dist, n_jobs=n_jobs) for n_jobs in (None, 2)]
    set_thresholds()
    assert actual == [capture_alignment(align, x, y, dist=dist)] * 2


def make_similar_pair(n):
    rng = np.random.default_rng(1)
    x = rng.normal(size=n).cumsum()
    return x, np.interp(np.linspace(0, 1, n) ** 1.1 * n, np.arange(n), x) + rng.normal(scale=0.1, size=n)


@pytest.mark.parametrize("n_jobs", [1, 2, 3])
@pytest.mark.parametrize("pruning", [False, True])
def test_align_long_pair_reports_progress_before_completion(monkeypatch, set_thresholds, pruning, n_jobs):
    x, y = make_similar_pair(30_000)
    increments = []
    monkeypatch.setattr(ProgressBar, "advance", lambda _, amount: increments.append(amount))
    set_thresholds(pruning, threads=True, bound_factor=100)
    align(x, y, dist="chebyshev", n_jobs=n_jobs, progress=True)
    *reported, _ = increments  # the last call comes from the bar itself, on completion
    assert 0 < sum(reported) <= 1.01 * len(x) * len(y)


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
@pytest.mark.parametrize("function", [align, dtw_distance])
@pytest.mark.parametrize("delay_seconds", [0.002, 0.02, 0.15])
def test_pair_functions_keyboard_interrupt_stops_all_threads(function, delay_seconds):
    """The signal arrives during the upper-bound pass or the main fill. The full call would take many seconds."""
    x, y = np.random.default_rng(2).normal(size=(2, 500_000, 2))
    thread_count = len(os.listdir("/proc/self/task"))
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012, since the signal may come before the call
            signal.setitimer(signal.ITIMER_REAL, delay_seconds)
            function(x, y, n_jobs=3)
    finally:
        signal.signal(signal.SIGALRM, handler)
    for _ in range(500):
        if len(os.listdir("/proc/self/task")) <= thread_count:
            return
        time.sleep(0.01)
    pytest.fail("a thread is still running")


@pytest.mark.parametrize("function", [dtw_distance, align])
def test_pair_functions_with_pruning_and_threads_add_linear_memory(set_thresholds, function):
    def measure_peak_bytes(n_jobs):
        clear_cache()
        tracemalloc.start()
        try:
            function(x, y, n_jobs=n_jobs)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    x, y = make_similar_pair(40_000)
    pruned_bytes = measure_peak_bytes(1)
    threaded_bytes = measure_peak_bytes(4)
    linear_bytes = 200 * len(x)
    set_thresholds()
    assert max(pruned_bytes, threaded_bytes) < measure_peak_bytes(1) + linear_bytes < len(x) * len(y) / 20
