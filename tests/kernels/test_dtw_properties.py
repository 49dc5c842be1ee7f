"""Property tests of DTW across lengths, channels, metrics, windows and steps. `--cases` sets the case count."""

from math import inf

import numpy as np
import pytest
from helpers import generators
from helpers.generators import draw_choice, spawn_rngs
from helpers.reference import (
    accumulate_pattern_costs,
    compute_path_cost,
    compute_point_costs,
    enumerate_paths,
    make_window_mask,
)

from fastdtw import (
    _kernels,
    accumulated_costs,
    align,
    align_costs,
    distance_matrix,
    dtw_distance,
    fastdtw,
    find_subsequences,
    nearest_neighbors,
)
from fastdtw.bounds import lb_keogh, lb_kim
from fastdtw.steps import NAMES, StepPattern, rabiner_juang
from fastdtw.windows import Abstraction, Band, Multiscale, Window

pytestmark = pytest.mark.filterwarnings("ignore:x and y have shape")


def run_dtw_python(costs, steps, mask, **open_ends):
    """Return the distance and path of dtw-python, or inf and None if there is no path."""
    peer = pytest.importorskip("dtw")
    if steps.name in NAMES:
        pattern = getattr(peer, steps.name)
    else:
        pattern = eval(steps.name, {"rabiner_juang": peer.rabinerJuangStepPattern})
    try:
        result = peer.dtw(costs, step_pattern=pattern, window_type=lambda i, j, **_: mask[i, j], **open_ends)
    except ValueError as error:
        if "No warping path" not in str(error) and "All-NaN" not in str(error):
            raise
        return inf, None
    return result.distance, np.column_stack([result.index1, result.index2])


def test_pair_functions_random_options_match_dtw_python(instruction_set, case_count):
    for rng in spawn_rngs(case_count, instruction_set):
        x, y, dist, is_integer = generators.draw_pair(rng)
        window = generators.draw_window(rng, len(x), len(y))
        steps = generators.draw_step_pattern(rng)
        options = {"dist": dist, "window": window, "steps": steps}
        costs = compute_point_costs(x, y, dist)
        mask = make_window_mask(window, len(x), len(y))
        expected, expected_path = run_dtw_python(costs, steps, mask)
        distance = dtw_distance(x, y, **options)
        assert distance == pytest.approx(expected, rel=1e-12, abs=1e-12)
        assert accumulated_costs(x, y, **options)[-1, -1] == distance
        assert dtw_distance(x, y, **options, cutoff=distance) == distance
        if distance == inf:
            with pytest.raises(ValueError, match="no path"):
                align(x, y, **options)
            continue
        assert dtw_distance(x, y, **options, cutoff=np.nextafter(distance, -1)) == inf
        alignment = align(x, y, **options)
        assert alignment.distance == distance
        assert (alignment.window.mask(len(y)) == mask).all()
        assert alignment.path[[0, -1]].tolist() == [[0, 0], [len(x) - 1, len(y) - 1]]
        normalized = alignment.normalized_distance
        assert dtw_distance(x, y, **options, normalize=True, cutoff=normalized) == normalized
        if is_integer and all(move.weight % 0.5 == 0 for move in steps.moves):
            assert alignment.path.tolist() == expected_path.tolist()
            assert align_costs(costs, window=window, steps=steps).path.tolist() == expected_path.tolist()
        else:
            assert compute_path_cost(alignment.path, costs, steps, mask) == pytest.approx(
                distance, rel=1e-12, abs=1e-12
            )


def test_align_open_ends_matches_dtw_python(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 4, instruction_set):
        x, y, dist, _ = generators.draw_pair(rng, 200)
        steps = generators.draw_step_pattern(rng)
        if steps.normalization is None:
            continue
        open_ends = {"open_begin": steps.name == "asymmetric" and rng.random() < 0.7, "open_end": rng.random() < 0.7}
        full_mask = np.ones((len(x) + 1, len(y)), bool)
        expected, _ = run_dtw_python(compute_point_costs(x, y, dist), steps, full_mask, **open_ends)
        if expected < inf:
            assert align(x, y, dist=dist, steps=steps, **open_ends).distance == pytest.approx(
                expected, rel=1e-12, abs=1e-12
            )
        else:
            with pytest.raises(ValueError, match="no path"):
                align(x, y, dist=dist, steps=steps, **open_ends)


def test_align_small_grids_matches_path_enumeration(instruction_set, case_count):
    for rng in spawn_rngs(case_count, instruction_set):
        n, m = rng.integers(1, 6, 2)
        x = generators.draw_series(rng, n, is_integer=True)
        y = generators.draw_series(rng, m, is_integer=True)
        steps = generators.draw_custom_step_pattern(rng, m) if rng.random() < 0.5 else generators.draw_step_pattern(rng)
        open_ends = {"open_begin": rng.random() < 0.4, "open_end": rng.random() < 0.4}
        window = (
            generators.draw_explicit_window(rng, n, m) if any(open_ends.values()) else generators.draw_window(rng, n, m)
        )
        paths = list(enumerate_paths(compute_point_costs(x, y), steps, make_window_mask(window, n, m), **open_ends))
        if not paths:
            with pytest.raises(ValueError, match="no path"):
                align(x, y, window=window, steps=steps, **open_ends)
            continue
        alignment = align(x, y, window=window, steps=steps, **open_ends)
        assert (pytest.approx(alignment.distance), list(map(tuple, alignment.path))) in paths
        if steps == StepPattern.named("symmetric1") or open_ends["open_begin"]:
            assert alignment.distance == pytest.approx(min(cost for cost, _ in paths))
        else:
            ratios = [cost / steps.normalizer(n, path[-1][1] - path[0][1] + 1) for cost, path in paths]
            assert alignment.normalized_distance == pytest.approx(min(ratios))


def test_find_subsequences_random_steps_matches_open_and_closed_alignments(instruction_set, case_count):
    for rng in spawn_rngs(case_count, instruction_set):
        query, series = (
            generators.draw_series(rng, rng.integers(1, length_limit), is_integer=rng.random() < 0.7)
            for length_limit in (5, 40)
        )
        steps = generators.draw_custom_step_pattern(rng) if rng.random() < 0.3 else generators.draw_step_pattern(rng)
        try:
            matches = find_subsequences(query, series, 3, steps=steps)
        except ValueError:
            with pytest.raises(ValueError, match="no path"):
                align(query, series, steps=steps, open_begin=True, open_end=True)
            continue
        columns = [j for match in matches for j in range(match.path[0, 1], match.path[-1, 1] + 1)]
        assert len(columns) == len(set(columns) & set(range(len(series))))
        assert matches[0].distance == align(query, series, steps=steps, open_begin=True, open_end=True).distance
        for match in matches:
            assert match.distance == pytest.approx(dtw_distance(query, series[slice(*match.span)], steps=steps))


def test_align_integer_series_matches_align_costs(instruction_set, case_count):
    """Series use the vectorized fill and cost matrices the scalar fill, so each checks the other."""
    for rng in spawn_rngs(case_count // 2, instruction_set):
        channel_count = generators.draw_channel_count(rng)
        x, y = (
            generators.draw_series(rng, generators.draw_length(rng, 700), channel_count, is_integer=True) for _ in "xy"
        )
        steps = generators.draw_custom_step_pattern(rng) if rng.random() < 0.4 else "symmetric1"
        options = {"steps": steps, "open_begin": rng.random() < 0.4, "open_end": rng.random() < 0.4}
        options["window"] = generators.draw_explicit_window(rng, len(x), len(y)) if rng.random() < 0.6 else None
        try:
            expected = align_costs(compute_point_costs(x, y), **options)
        except ValueError:
            with pytest.raises(ValueError, match="no path"):
                align(x, y, **options)
            continue
        alignment = align(x, y, **options)
        assert (alignment.distance, alignment.path.tolist()) == (expected.distance, expected.path.tolist())


def test_align_wide_pairs_slope_constrained_steps_match_recurrence(instruction_set, case_count):
    """Patterns with no horizontal move are filled in tiles above 1,024 columns."""
    patterns = [StepPattern.named(name) for name in NAMES] + [rabiner_juang(kind, "c") for kind in range(2, 8)]
    patterns = [steps for steps in patterns if min(move.rows for move in steps.moves) > 0]
    for rng in spawn_rngs(case_count // 25, instruction_set):
        steps = draw_choice(rng, [*patterns, *[StepPattern.named("asymmetricP1")] * 5])
        m = draw_choice(rng, [1024, 1024, 2048, 3072]) + int(draw_choice(rng, [-1, 0, 1, 2, 3, 300]))
        open_begin = m > 2000 or rng.random() < 0.4
        open_end = rng.random() < 0.5
        n = generators.draw_length(rng) if open_begin else int(m * rng.uniform(0.49, 1.1))
        channel_count = draw_choice(rng, [1, 1, 3])
        x, y = (generators.draw_series(rng, length, channel_count, rng.random() < 0.3) for length in (n, m))
        dist = draw_choice(rng, ["cityblock", "sqeuclidean", generators.draw_point_metric(rng, channel_count)])
        window = generators.draw_explicit_window(rng, n, m) if rng.random() < 0.15 else None
        if not (open_begin or open_end) and rng.random() < 0.5:
            window = Band(draw_choice(rng, [70, 600]))
        options = {"window": window, "steps": steps, "open_begin": open_begin, "open_end": open_end}
        costs = compute_point_costs(x, y, dist)
        mask = make_window_mask(window, n, m)
        last_row = accumulate_pattern_costs(costs, steps, mask, open_begin)[-1]
        divisors = 1 if open_begin else steps.normalizer(n, np.arange(1, m + 1))
        expected = last_row[np.argmin(last_row / divisors) if open_end else -1]
        if not (open_begin or open_end):
            assert dtw_distance(x, y, dist=dist, window=window, steps=steps) == pytest.approx(expected, rel=1e-11)
        if expected == inf:
            with pytest.raises(ValueError, match="no path"):
                align(x, y, dist=dist, **options)
            continue
        for alignment in align(x, y, dist=dist, **options), align_costs(costs, **options):
            assert alignment.distance == pytest.approx(expected, rel=1e-11)
            assert compute_path_cost(alignment.path, costs, steps, mask) == pytest.approx(expected, rel=1e-11)


def test_multiscale_any_step_pattern_finds_path_if_one_exists(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 2, instruction_set):
        n = generators.draw_length(rng, 130)
        slope = draw_choice(rng, [1, 1.2, 1 / 3, 1 / 2, 2 / 3, 3 / 2, 2, 3])  # most are the limit of some pattern
        m = max(1, int(n * slope) + int(rng.integers(-3, 4)))
        x, y = (generators.draw_series(rng, length) for length in (n, m))
        options = {"steps": generators.draw_step_pattern(rng), "window": Multiscale(rng.integers(3))}
        exact = dtw_distance(x, y, steps=options["steps"])
        distance = dtw_distance(x, y, **options)
        assert distance_matrix([x], [y, y], **options).tolist() == [[distance] * 2]
        assert exact <= distance
        assert (distance == inf) == (exact == inf)
        if distance < inf:
            alignment = align(x, y, **options)
            path_cost = compute_path_cost(
                alignment.path, compute_point_costs(x, y), options["steps"], alignment.window.mask(m)
            )
            assert alignment.distance == distance == pytest.approx(path_cost)


def test_windows_and_lower_bounds_random_pairs_bracket_exact_distance(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 2, instruction_set):
        x, y, dist, _ = generators.draw_pair(rng)
        if rng.random() < 0.2:
            y = x + 1e-13 * rng.normal(size=x.shape)
        radius = draw_choice(rng, [0, 1, 2, 7, 30])
        exact = dtw_distance(x, y, dist=dist)
        assert dtw_distance(x, y, dist=dist, window=Multiscale(radius)) == fastdtw(x, y, radius, dist)[0]
        for window in (Multiscale(radius), Abstraction(radius), generators.draw_window(rng, len(x), len(y))):
            options = {"dist": dist, "window": window}
            alignment = align(x, y, **options)
            assert exact <= alignment.distance == dtw_distance(x, y, dist=dist, window=alignment.window) < inf
            assert alignment.window.mask()[tuple(alignment.path.T)].all()
            assert max(lb_kim(x, y, **options), lb_keogh(x, y, **options)) <= alignment.distance


def test_collection_functions_random_steps_match_dtw_distance(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 8, instruction_set):
        X, Y, windows = generators.draw_collections(rng, 130)
        steps = generators.draw_custom_step_pattern(rng) if rng.random() < 0.2 else generators.draw_step_pattern(rng)
        windows += [Multiscale(rng.integers(3)), Abstraction(1)] * steps.compiled.has_unit_moves
        options = {"dist": draw_choice(rng, generators.METRICS), "window": draw_choice(rng, windows)}
        options |= {"steps": steps, "normalize": rng.random() < 0.3}
        expected = np.array([[dtw_distance(x, y, **options) for y in Y] for x in X])
        assert distance_matrix(X, Y, **options).tolist() == expected.tolist()
        if not isinstance(options["window"], Window):
            assert distance_matrix(Y, **options).tolist() == distance_matrix(Y, Y, **options).tolist()
        k = draw_choice(rng, [1, 1, 3, len(Y)])
        distances, indices = nearest_neighbors(X, Y, k, **options)
        assert distances.tolist() == np.sort(expected)[:, :k].tolist()
        assert indices.tolist() == np.where(distances < inf, np.argsort(expected, kind="stable")[:, :k], -1).tolist()


def test_dtw_all_instruction_sets_give_identical_results(select_instruction_set, case_count):
    def compute_results(name):
        select_instruction_set(name)
        for rng in spawn_rngs(case_count // 4, "baseline"):
            x, y, dist, _ = generators.draw_pair(rng)
            options = {
                "dist": dist,
                "window": generators.draw_window(rng, len(x), len(y)),
                "steps": generators.draw_step_pattern(rng),
            }
            yield dtw_distance(x, y, **options), fastdtw(x, y, rng.integers(30), dist)

    first, *others = (list(compute_results(name)) for name in _kernels.AVAILABLE_INSTRUCTION_SETS)
    if not others:
        pytest.skip("this CPU has one instruction set")
    assert all(other == first for other in others)
