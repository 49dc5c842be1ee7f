"""Property tests of the elastic measures against their reference recurrences. `--cases` sets the case count."""

from dataclasses import astuple
from functools import partial
from math import inf

import numpy as np
import pytest
from helpers import elastic, generators
from helpers.generators import draw_choice, spawn_rngs
from helpers.reference import compute_point_costs, make_window_mask

from fastdtw import (
    _kernels,
    accumulated_costs,
    align,
    align_costs,
    distance_matrix,
    dtw_distance,
    find_subsequences,
    nearest_neighbors,
    paired_distances,
)
from fastdtw.steps import ADTW, EDR, ERP, LCSS, MSM, TWE, WDTW, Frechet
from fastdtw.windows import Abstraction, Band, Multiscale, Window

pytestmark = pytest.mark.filterwarnings("ignore:.* have shape")
approx = partial(pytest.approx, rel=1e-12, abs=1e-12)


def draw_case(rng, max_length, **measure_options):
    """Draw `(x, y, dist, measure, is_exact)`, where `is_exact` means that no sum is rounded."""
    x, y, dist, is_integer = generators.draw_pair(rng, max_length)
    measure = generators.draw_measure(rng, **measure_options)
    if dist == "cosine" and getattr(measure, "epsilon", None) in (0, 1):
        dist = None  # rounding in the cosine would decide which frames are within epsilon
    return x, y, dist, measure, is_integer and not isinstance(measure, (WDTW, LCSS))


def assert_path_attains_distance(alignment, move_costs, measure, mask):
    assert mask[tuple(alignment.path.T)].all()
    assert elastic.compute_path_distance(alignment.path, move_costs, measure) == approx(alignment.distance)


def test_pair_functions_random_measures_match_recurrence(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 2, instruction_set):
        x, y, dist, measure, is_exact = draw_case(rng, 200)
        n, m = len(x), len(y)
        options = {"dist": dist, "steps": measure, "window": generators.draw_window(rng, n, m)}
        move_costs = elastic.compute_move_costs(x, y, measure, dist)
        mask = make_window_mask(options["window"], n, m)
        expected_costs = elastic.accumulate_costs(move_costs, measure, mask)
        expected = elastic.convert_to_distance(expected_costs[-1, -1], measure, n, m)
        distance = dtw_distance(x, y, **options)
        assert distance == (expected if is_exact else approx(expected))
        assert dtw_distance(x, y, **options, cutoff=distance) == distance
        assert dtw_distance(x, y, **options, cutoff=np.nextafter(distance, -1)) == inf
        if not isinstance(options["window"], Window):
            assert dtw_distance(y, x, **options) == distance
        accumulated = accumulated_costs(x, y, **options)
        assert accumulated[-1, -1] == distance
        if not isinstance(measure, LCSS):
            np.testing.assert_allclose(accumulated, expected_costs, rtol=1e-12, atol=1e-12)
        alignment = align(x, y, **options)
        assert alignment.distance == distance
        assert alignment.path[[0, -1]].tolist() == [[0, 0], [n - 1, m - 1]]
        assert_path_attains_distance(alignment, move_costs, measure, mask)


def test_align_callable_metric_matches_builtin_metric(instruction_set, case_count):
    """Callables use the row-by-row fill, and built-in metrics the vectorized fill."""
    for rng in spawn_rngs(case_count // 4, instruction_set):
        x, y, _, measure, _ = draw_case(rng, 40)
        options = {"steps": measure, "window": generators.draw_window(rng, len(x), len(y))}
        from_callable = align(x, y, dist=lambda a, b: np.max(abs(a - b)) + 0, **options)
        from_metric = align(x, y, dist="chebyshev", **options)
        assert from_callable.distance == from_metric.distance
        assert from_callable.path.tolist() == from_metric.path.tolist()


def test_align_costs_random_measures_matches_align(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 4, instruction_set):
        x, y = (generators.draw_series(rng, generators.draw_length(rng), is_integer=True) for _ in "xy")
        measure = generators.draw_measure(rng, (ADTW, WDTW, LCSS, EDR, Frechet))
        options = {"steps": measure, "window": generators.draw_window(rng, len(x), len(y))}
        dtype = draw_choice(rng, [np.float32, np.float64])
        from_matrix = align_costs(compute_point_costs(x, y).astype(dtype), **options)
        from_metric = align(x, y, **options)
        assert (from_matrix.distance, from_matrix.path.tolist()) == (from_metric.distance, from_metric.path.tolist())


def test_align_costs_negative_and_infinite_costs_matches_recurrence(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 8, instruction_set):
        cost_limit = draw_choice(rng, [0, 5])
        shape = [generators.draw_length(rng, 130) for _ in "nm"]
        costs = rng.integers(-3, cost_limit, shape).astype(float)
        costs[rng.random(costs.shape) < draw_choice(rng, [0, 0.05])] = inf
        measure = generators.draw_measure(rng, (ADTW, Frechet))
        move_costs = elastic.MoveCosts(costs, *[costs + getattr(measure, "penalty", 0)] * 2)
        if (expected := elastic.accumulate_costs(move_costs, measure)[-1, -1]) == inf:
            with pytest.raises(ValueError, match="no path"):
                align_costs(costs, steps=measure)
        else:
            alignment = align_costs(costs, steps=measure)
            assert alignment.distance == expected == elastic.compute_path_distance(alignment.path, move_costs, measure)


def test_align_open_ends_matches_recurrence(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 4, instruction_set):
        x, y, dist, measure, _ = draw_case(rng, 200, measure_types=(ADTW, MSM, Frechet))
        open_begin, open_end = draw_choice(rng, [(True, True), (True, False), (False, True)])
        window = generators.draw_explicit_window(rng, len(x), len(y)) if rng.random() < 0.3 else None
        options = {"dist": dist, "steps": measure, "open_begin": open_begin, "open_end": open_end}
        if rng.random() < 0.2:
            window = Multiscale(rng.integers(3))
        alignment = align(x, y, **options, window=window)
        move_costs = elastic.compute_move_costs(x, y, measure, dist)
        mask = alignment.window.mask(len(y))
        assert isinstance(window, Multiscale) or (mask == make_window_mask(window, len(x), len(y))).all()
        last_row = elastic.accumulate_costs(move_costs, measure, mask, open_begin)[-1]
        assert alignment.distance == approx(last_row.min() if open_end else last_row[-1])
        assert_path_attains_distance(alignment, move_costs, measure, mask)
        if open_begin and open_end and window is None:
            assert find_subsequences(x, y, dist=dist, steps=measure)[0].distance == alignment.distance


def test_align_multiscale_windows_stays_within_reported_window(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 4, instruction_set):
        x, y, dist, measure, _ = draw_case(rng, 200)
        options = {"dist": dist, "steps": measure}
        window = draw_choice(rng, [Multiscale, Multiscale, Abstraction])(draw_choice(rng, [0, 1, 7]))
        alignment = align(x, y, **options, window=window)
        assert dtw_distance(x, y, **options) <= alignment.distance == dtw_distance(x, y, **options, window=window)
        assert alignment.distance == dtw_distance(x, y, **options, window=alignment.window)
        move_costs = elastic.compute_move_costs(x, y, measure, dist)
        assert_path_attains_distance(alignment, move_costs, measure, alignment.window.mask(len(y)))


def test_collection_functions_random_measures_match_dtw_distance(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 12, instruction_set):
        X, Y, windows = generators.draw_collections(rng, 70)
        windows += [Multiscale(rng.integers(3)), Abstraction(1)]
        options = {"dist": draw_choice(rng, generators.METRICS), "window": draw_choice(rng, windows)}
        options |= {"steps": generators.draw_measure(rng), "normalize": rng.random() < 0.3}
        expected = np.array([[dtw_distance(x, y, **options) for y in Y] for x in X])
        assert distance_matrix(X, Y, **options).tolist() == expected.tolist()
        assert paired_distances(X[:1] * len(Y), Y, **options).tolist() == expected[0].tolist()
        if not isinstance(options["window"], Window):
            assert distance_matrix(Y, **options).tolist() == distance_matrix(Y, Y, **options).tolist()
        k = draw_choice(rng, [1, 1, 3, len(Y)])
        distances, indices = nearest_neighbors(X, Y, k, **options)
        assert distances.tolist() == np.sort(expected)[:, :k].tolist()
        assert indices.tolist() == np.argsort(expected, kind="stable")[:, :k].tolist()


def test_dtw_distance_power_of_two_scaling_scales_result(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 4, instruction_set):
        x, y, _, measure, _ = draw_case(rng, 130)
        dist = draw_choice(rng, [None, "chebyshev", "euclidean"])
        scale = 2.0 ** draw_choice(rng, [-900, -600, -200, 150])
        scaled_measure = measure
        if not isinstance(measure, WDTW):
            scaled_measure = type(measure)(*(scale * value for value in astuple(measure)))
        if getattr(measure, "epsilon", None) and dist == "euclidean":
            dist = None  # extreme frames are scaled before they are squared, so a tie may round either way
        actual = dtw_distance(x * scale, y * scale, dist=dist, steps=scaled_measure)
        distance_scale = 1 if isinstance(measure, (LCSS, EDR)) else scale
        assert actual / distance_scale == approx(dtw_distance(x, y, dist=dist, steps=measure))


def test_dtw_distance_huge_values_matches_recurrence_or_overflows(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 8, instruction_set):
        x, y, _, measure, _ = draw_case(rng, 70)
        x, y = (series * 2.0 ** draw_choice(rng, [500, 660, 960]) for series in (x, y))
        assert dtw_distance(x, y, steps=measure) == approx(elastic.compute_distance(x, y, measure))
        if not isinstance(measure, (LCSS, EDR)):
            with pytest.raises(OverflowError):
                dtw_distance(x + 1e300, y, steps=measure, dist="sqeuclidean")


@pytest.mark.parametrize("channel_count", [1, 2])
@pytest.mark.parametrize("measure", [ADTW(), WDTW(0.003), MSM(), TWE(), ERP(), LCSS(), EDR(), Frechet()], ids=repr)
def test_align_checkpointed_traceback_returns_optimal_path(measure, channel_count, select_instruction_set):
    """From about two million cells, a path is traced a tile at a time, from checkpoints."""
    rng = np.random.default_rng(channel_count)
    x, y = (generators.draw_series(rng, n, channel_count, is_integer=channel_count == 1) for n in (1700, 1450))
    move_costs = elastic.compute_move_costs(x, y, measure, "cityblock")
    expected = elastic.compute_distance(x, y, measure, "cityblock")
    for name in _kernels.AVAILABLE_INSTRUCTION_SETS:
        select_instruction_set(name)
        alignment = align(x, y, steps=measure)
        assert alignment.distance == approx(expected)
        assert elastic.compute_path_distance(alignment.path, move_costs, measure) == approx(expected)


@pytest.mark.parametrize("measure", [ADTW(), WDTW(0.001), MSM(), TWE(), ERP(), LCSS(), EDR(), Frechet()], ids=repr)
def test_long_pair_serial_threaded_and_batched_gives_identical_results(measure):
    """A single pair of similar series of this length is pruned; a batch is not."""
    rng = np.random.default_rng(0)
    x = generators.draw_series(rng, 6000)
    y = np.interp(np.linspace(0, 1, 5500) ** 1.1 * 6000, np.arange(6000), x) + rng.normal(size=5500)
    for window in (None, Band(700)):
        options = {"steps": measure, "window": window}
        serial, threaded = (align(x, y, **options, n_jobs=thread_count) for thread_count in (1, 2))
        assert serial.distance == threaded.distance == dtw_distance(x, y, **options)
        assert serial.path.tolist() == threaded.path.tolist()
    assert distance_matrix([x], [y] * 16, **options).tolist() == [[serial.distance] * 16]


def test_distance_matrix_metric_measures_satisfies_triangle_inequality(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 8, instruction_set):
        measure = generators.draw_measure(rng, (MSM, TWE, ERP, Frechet))
        channel_count = 1 if isinstance(measure, MSM) else draw_choice(rng, [1, 3])
        is_integer = rng.random() < 0.5
        X = [generators.draw_series(rng, rng.integers(2, 12), channel_count, is_integer) for _ in range(20)]
        distances = distance_matrix(X, X, steps=measure, dist=draw_choice(rng, [None, "euclidean", "chebyshev", 3]))
        assert not distances.diagonal().any()
        assert (distances[:, None, :] <= (distances[:, :, None] + distances[None]) * (1 + 1e-12)).all()


def test_measures_all_instruction_sets_give_identical_results(select_instruction_set, case_count):
    def compute_results(name):
        select_instruction_set(name)
        for rng in spawn_rngs(case_count // 2, "baseline"):
            x, y, dist, measure, _ = draw_case(rng, 400)
            alignment = align(x, y, dist=dist, steps=measure, window=generators.draw_window(rng, len(x), len(y)))
            yield alignment.distance, alignment.path.tolist()

    first, *others = (list(compute_results(name)) for name in _kernels.AVAILABLE_INSTRUCTION_SETS)
    if not others:
        pytest.skip("this CPU has one instruction set")
    assert all(other == first for other in others)
