"""Property tests of weights, periods, haversine, gaps and adaptive parameters. `--cases` sets the case count."""

from functools import partial
from math import inf

import numpy as np
import pytest
from helpers import elastic, generators
from helpers.generators import draw_choice, spawn_rngs
from helpers.reference import compute_point_costs, make_window_mask

from fastdtw import _kernels, align, distance_matrix, dtw_distance, fastdtw, nearest_neighbors
from fastdtw.bounds import lb_keogh, lb_kim
from fastdtw.metrics import PointMetric
from fastdtw.steps import ADTW, EDR, ERP, LCSS, MSM, TWE, WDTW, Frechet, Independent, SoftDTW
from fastdtw.windows import Band, Multiscale

pytestmark = pytest.mark.filterwarnings("ignore:.* have shape")
approx = partial(pytest.approx, rel=1e-9, abs=1e-9)  # the haversine of a few meters loses 6 digits
STANDARD_DTW = ADTW(penalty=0)


def draw_lengths(rng, max_length=140):
    return [generators.draw_length(rng, max_length) + 1 for _ in "xy"]


def compute_reference(x, y, dist, steps):
    """Return the `MoveCosts` of `steps`, and the measure with which the reference accumulates them."""
    if not isinstance(steps, str):
        return elastic.compute_move_costs(x, y, steps, dist), steps
    costs = compute_point_costs(x, y, dist)
    match_costs = costs * {"symmetric1": 1, "symmetric2": 2}[steps]
    match_costs[0, 0] = costs[0, 0]
    return elastic.MoveCosts(match_costs, costs, costs), STANDARD_DTW


def assert_pair_functions_match(x, y, move_costs, measure, **options):
    """Check the distance, the cutoff and the path against the recurrence."""
    n, m = len(x), len(y)
    mask = make_window_mask(options.get("window"), n, m)
    expected = elastic.convert_to_distance(elastic.accumulate_costs(move_costs, measure, mask)[-1, -1], measure, n, m)
    distance = dtw_distance(x, y, **options)
    assert distance == approx(expected)
    assert dtw_distance(x, y, **options, cutoff=distance) == distance
    if distance == inf:
        with pytest.raises(ValueError, match="no path"):
            align(x, y, **options)
    elif measure.has_path:
        alignment = align(x, y, **options)
        assert alignment.distance == distance
        assert mask[tuple(alignment.path.T)].all()
        assert elastic.compute_path_distance(alignment.path, move_costs, measure) == approx(expected)


def test_pair_functions_channel_options_match_recurrence(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 4, instruction_set):
        (x, y), dist = generators.draw_series_with_metric(rng, draw_lengths(rng))
        measures = [ADTW(0.5), WDTW(), TWE(), ERP(0.5), LCSS(0.7), EDR(0.7), Frechet(), SoftDTW()]
        if getattr(dist, "name", dist) not in ("cosine", "haversine"):
            measures += [MSM(0.5), LCSS(), EDR()]
        steps = draw_choice(rng, ["symmetric1", "symmetric2", *[draw_choice(rng, measures)] * 3])
        window = generators.draw_window(rng, len(x), len(y))
        assert_pair_functions_match(x, y, *compute_reference(x, y, dist, steps), dist=dist, steps=steps, window=window)


def test_pair_functions_adaptive_parameters_match_recurrence(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 8, instruction_set):
        channel_count = generators.draw_channel_count(rng)
        scale = draw_choice(rng, [1e-5, 1, 1e4])
        x, y = (50 + scale * generators.draw_series(rng, length, channel_count) for length in draw_lengths(rng))
        dist = draw_choice(rng, [dist for dist in generators.METRICS if dist != "cosine"])
        steps = draw_choice(rng, [LCSS(), EDR(), WDTW()])
        window = generators.draw_window(rng, len(x), len(y))
        assert_pair_functions_match(x, y, *compute_reference(x, y, dist, steps), dist=dist, steps=steps, window=window)


def test_pair_functions_missing_ignore_match_arow_recurrence(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 4, instruction_set):
        (x, y), dist = generators.draw_series_with_metric(rng, draw_lengths(rng))
        if rng.random() < 0.5:
            dist = draw_choice(rng, generators.METRICS)
        x, y = (generators.draw_gaps(rng, series) for series in (x, y))
        options = {"dist": dist, "window": generators.draw_window(rng, len(x), len(y)), "missing": "ignore"}
        assert_pair_functions_match(x, y, elastic.compute_arow_move_costs(x, y, dist), STANDARD_DTW, **options)


def test_missing_ignore_callable_metric_matches_builtin_metric(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 16, instruction_set):
        x, y = (generators.draw_gaps(rng, generators.draw_series(rng, length)) for length in draw_lengths(rng, 40))
        options = {"window": generators.draw_window(rng, len(x), len(y)), "missing": "ignore"}
        assert dtw_distance(x, y, dist=lambda a, b: abs(a - b) + 0, **options) == dtw_distance(x, y, **options)


def test_windows_and_lower_bounds_channel_options_bracket_exact_distance(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 8, instruction_set):
        (x, y), dist = generators.draw_series_with_metric(rng, draw_lengths(rng))
        options = {"dist": dist, "window": generators.draw_parametric_window(rng)}
        assert max(lb_kim(x, y, **options), lb_keogh(x, y, **options)) <= dtw_distance(x, y, **options)
        distance, path = fastdtw(x, y, 2, dist)
        assert dtw_distance(x, y, dist=dist) <= distance == dtw_distance(x, y, dist=dist, window=Multiscale(2))
        assert distance == approx(compute_point_costs(x, y, dist)[tuple(np.transpose(path))].sum())


def test_collection_functions_new_options_match_dtw_distance(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 16, instruction_set):
        lengths = generators.draw_length(rng, 70) + 1 + rng.integers(draw_choice(rng, [1, 1, 20]), size=23)
        series_list, dist = generators.draw_series_with_metric(rng, lengths)
        options = {"dist": dist, "window": generators.draw_parametric_window(rng), "normalize": rng.random() < 0.3}
        if rng.random() < 0.4:
            series_list = [generators.draw_gaps(rng, series) for series in series_list]
            options["missing"] = "ignore"
        else:
            options["steps"] = draw_choice(rng, [None, None, "symmetric2", "asymmetricP1", "lcss", "edr", "wdtw"])
        X, Y = series_list[:3], series_list[3:]
        expected = np.array([[dtw_distance(x, y, **options) for y in Y] for x in X])
        assert distance_matrix(X, Y, **options).tolist() == expected.tolist()
        assert nearest_neighbors(X, Y, 2, **options)[0].tolist() == np.sort(expected)[:, :2].tolist()


def test_independent_random_metrics_equals_sum_of_channel_recurrences(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 16, instruction_set):
        x, y = (generators.draw_series(rng, length, 3) for length in draw_lengths(rng, 70))
        dist = generators.draw_point_metric(rng, 3)
        dist = dist.replace(name=draw_choice(rng, ["cityblock", "sqeuclidean", "euclidean"]))
        measure = draw_choice(rng, [STANDARD_DTW, MSM(0.5), TWE(), Frechet()])
        weights = np.broadcast_to(dist.weights or 1, 3) + 0.5
        periods = np.broadcast_to(dist.period, 3)
        expected = sum(
            elastic.compute_distance(x[:, c], y[:, c], measure, dist.replace(weights=weights[c], period=periods[c]))
            for c in range(3)
        )
        options = {"dist": dist.replace(weights=weights), "steps": Independent(measure)}
        assert dtw_distance(x, y, **options) == approx(expected)
        assert distance_matrix([x], [y], **options).item() == approx(expected)


@pytest.mark.parametrize("case", ["symmetric2", "gaps", "periods", "haversine"])
def test_align_checkpointed_traceback_new_rules_returns_optimal_path(case, select_instruction_set):
    """From about two million cells, a path is traced a tile at a time, from checkpoints."""
    rng = np.random.default_rng(0)
    x, y = (generators.draw_track(np.random.default_rng(1), 1700), generators.draw_track(rng, 1450))
    options = {
        "symmetric2": {"steps": "symmetric2", "dist": "cityblock"},
        "gaps": {"missing": "ignore", "dist": "cityblock"},
        "periods": {"dist": PointMetric(weights=[1, 3], period=[None, 7])},
        "haversine": {"dist": "haversine"},
    }[case]
    if case == "gaps":
        x[500:700] = y[rng.random(y.shape) < 0.1] = np.nan
        move_costs = elastic.compute_arow_move_costs(x, y)
    else:
        move_costs, _ = compute_reference(x, y, options["dist"], options.get("steps", "symmetric1"))
    expected = elastic.accumulate_costs(move_costs, STANDARD_DTW)[-1, -1]
    for name in _kernels.AVAILABLE_INSTRUCTION_SETS:
        select_instruction_set(name)
        alignment = align(x, y, **options)
        assert alignment.distance == approx(expected)
        assert elastic.compute_path_distance(alignment.path, move_costs, STANDARD_DTW) == approx(expected)


@pytest.mark.parametrize("options", [{"steps": "symmetric2"}, {"missing": "ignore"}, {"dist": "haversine"}], ids=repr)
def test_long_pair_new_rules_serial_threaded_and_batched_gives_identical_results(options):
    """A single pair of similar series of this length is pruned; a batch is not."""
    rng = np.random.default_rng(0)
    x = generators.draw_series(rng, 5200, 2) / 100
    y = x[(np.linspace(0, 1, 4800) ** 1.1 * 5199).astype(int)] + rng.normal(size=(4800, 2)) / 100
    if "missing" in options:
        x[1000:1400] = y[rng.random(y.shape) < 0.1] = np.nan
    for window in (None, Band(700)):
        serial, threaded = (align(x, y, **options, window=window, n_jobs=thread_count) for thread_count in (1, 2))
        assert serial.distance == threaded.distance == dtw_distance(x, y, **options, window=window)
        assert serial.path.tolist() == threaded.path.tolist()
    assert distance_matrix([x], [y] * 16, **options, window=window).tolist() == [[serial.distance] * 16]


def test_new_options_all_instruction_sets_give_identical_results(select_instruction_set, case_count):
    def compute_results(name):
        select_instruction_set(name)
        for rng in spawn_rngs(case_count // 4, "baseline"):
            (x, y), dist = generators.draw_series_with_metric(rng, draw_lengths(rng, 400))
            steps = draw_choice(rng, [None, "symmetric2", "asymmetricP1", "lcss", "edr", "wdtw"])
            yield dtw_distance(x, y, dist=dist, steps=steps)
            yield dtw_distance(generators.draw_gaps(rng, x), generators.draw_gaps(rng, y), dist=dist, missing="ignore")

    first, *others = (list(compute_results(name)) for name in _kernels.AVAILABLE_INSTRUCTION_SETS)
    if not others:
        pytest.skip("this CPU has one instruction set")
    assert all(other == first for other in others)
