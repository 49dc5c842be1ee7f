"""Property tests of soft-DTW and its derivatives against the reference recurrence and finite differences."""

from math import inf

import numpy as np
import pytest
from helpers import elastic, generators
from helpers.generators import draw_choice, spawn_rngs
from helpers.reference import compute_point_costs, make_window_mask

from fastdtw import _kernels, accumulated_costs, distance_matrix, dtw_distance, nearest_neighbors, paired_distances
from fastdtw._kernels.pairs import thresholds
from fastdtw.soft import expected_alignment, gradient
from fastdtw.steps import SoftDivergence, SoftDTW
from fastdtw.windows import Abstraction, Multiscale, Window

pytestmark = pytest.mark.filterwarnings("ignore:.* have shape")
GAMMAS = [1e-4, 0.01, 0.3, 1, 1, 50, 1e4]


def draw_case(rng, max_length):
    """Draw `(x, y, dist, gamma, window)`."""
    x, y, dist, _ = generators.draw_pair(rng, max_length)
    return x, y, dist, draw_choice(rng, GAMMAS), generators.draw_window(rng, len(x), len(y))


def draw_soft_measure(rng, gamma, window):
    """Draw `SoftDTW`, or `SoftDivergence` if `window` also applies to each series against itself."""
    is_pair_specific = isinstance(window, Window | Multiscale | Abstraction)
    return SoftDTW(gamma) if is_pair_specific or rng.random() < 0.5 else SoftDivergence(gamma)


def test_soft_dtw_random_pairs_matches_recurrence(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 4, instruction_set):
        x, y, dist, gamma, window = draw_case(rng, 200)
        measure = SoftDTW(gamma)
        options = {"dist": dist, "window": window}
        mask = make_window_mask(window, len(x), len(y))
        expected_costs = elastic.accumulate_costs(elastic.compute_move_costs(x, y, measure, dist), measure, mask)
        magnitude = abs(expected_costs[expected_costs < inf]).max() + gamma * (len(x) + len(y))
        accumulated = accumulated_costs(x, y, **options, steps=measure)
        distance = dtw_distance(x, y, **options, steps=measure)
        np.testing.assert_allclose(accumulated, expected_costs, rtol=1e-12, atol=1e-14 * magnitude)
        assert distance == accumulated[-1, -1] == gradient(x, y, **options, steps=measure)[0]
        assert dtw_distance(x, y, **options, steps=measure, cutoff=distance) == distance
        assert dtw_distance(x, y, **options, steps=measure, cutoff=np.nextafter(distance, -inf)) == inf
        probabilities = expected_alignment(x, y, **options, gamma=gamma)
        expected = elastic.compute_expected_alignment(compute_point_costs(x, y, dist), gamma, mask)
        np.testing.assert_allclose(probabilities, expected, rtol=0, atol=1e-14 * magnitude / gamma)
        assert probabilities[0, 0] == pytest.approx(1, rel=1e-12)
        assert not probabilities[~mask].any()


def test_soft_divergence_random_pairs_is_symmetric_and_zero_on_equal_series(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 8, instruction_set):
        x, y, dist, gamma, _ = draw_case(rng, 130)
        window = generators.draw_parametric_window(rng)
        measure = SoftDivergence(gamma)
        options = {"dist": dist, "window": window, "steps": measure}
        distance = dtw_distance(x, y, **options)
        expected = elastic.compute_distance(
            x, y, measure, dist, lambda n, m, window=window: make_window_mask(window, n, m)
        )
        assert distance == pytest.approx(expected, rel=1e-12, abs=1e-12 * (1 + gamma * (len(x) + len(y))))
        assert distance == dtw_distance(y, x, **options) == gradient(x, y, **options)[0]
        assert dtw_distance(x, x.copy(), **options) == 0


def test_gradient_random_directions_matches_finite_differences(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 2, instruction_set):
        x, y, _, gamma, window = draw_case(rng, 130)
        # Continuous values have no ties, at which the costs are not differentiable.
        x, y = (generators.draw_series(rng, len(series), series[0].size) for series in (x, y))
        dist = draw_choice(rng, generators.METRICS)
        measure = draw_soft_measure(rng, gamma, window)
        options = {"dist": dist, "window": window, "steps": measure}
        _, dx, dy = gradient(x, y, **options)
        for u, v in (rng.normal(size=x.shape), 0 * y), (0 * x, rng.normal(size=y.shape)):
            directional_derivative = np.vdot(dx, u) + np.vdot(dy, v)
            scale = 1e-6 + np.linalg.norm(dx) + np.linalg.norm(dy)
            # Large steps may cross a non-differentiable point, and rounding error dominates small ones.
            step_sizes = np.logspace(-3, -9, 7)
            values = np.array(
                [[dtw_distance(x + h * u, y + h * v, **options) for h in (step, -step)] for step in step_sizes]
            )
            assert abs((values[:, 0] - values[:, 1]) / (2 * step_sizes) - directional_derivative).min() <= 1e-4 * scale


def test_gradient_sqeuclidean_equals_alignment_weighted_differences(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 4, instruction_set):
        x, y, _, gamma, window = draw_case(rng, 200)
        _, dx, dy = gradient(x, y, steps=SoftDTW(gamma), window=window)
        differences = x.reshape(len(x), 1, -1) - y.reshape(len(y), -1)
        cell_gradients = 2 * expected_alignment(x, y, gamma=gamma, window=window)[:, :, None] * differences
        np.testing.assert_allclose(dx, cell_gradients.sum(axis=1).reshape(x.shape), rtol=1e-11, atol=1e-11)
        np.testing.assert_allclose(dy, -cell_gradients.sum(axis=0).reshape(y.shape), rtol=1e-11, atol=1e-11)


def test_soft_dtw_with_checkpoints_is_bitwise_identical(instruction_set, case_count, monkeypatch):
    for rng in spawn_rngs(case_count // 4, instruction_set):
        x, y, dist, gamma, window = draw_case(rng, 300)
        outputs = []
        for max_cell_count in 1 << 30, draw_choice(rng, [1, 500, 5000]):
            monkeypatch.setattr(thresholds, "max_soft_recorded_cells", max_cell_count)
            probabilities = expected_alignment(x, y, gamma=gamma, dist=dist, window=window)
            outputs.append([probabilities, *gradient(x, y, steps=SoftDTW(gamma), dist=dist, window=window)])
        np.testing.assert_equal(*outputs)


def compute_chebyshev_cost(a, b):
    return np.max(abs(a - b)) + 0  # the addition prevents recognition as a built-in metric


def test_soft_dtw_callable_metric_matches_builtin_metric(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 8, instruction_set):
        x, y, _, gamma, window = draw_case(rng, 40)
        measure = draw_soft_measure(rng, gamma, window)
        metrics = (compute_chebyshev_cost, "chebyshev")
        distances = [dtw_distance(x, y, steps=measure, window=window, dist=dist) for dist in metrics]
        assert distances[0] == distances[1]
        np.testing.assert_equal(*(expected_alignment(x, y, gamma=gamma, window=window, dist=dist) for dist in metrics))


def test_collection_functions_soft_measures_match_dtw_distance(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 16, instruction_set):
        X, Y, windows = generators.draw_collections(rng, 40)
        window = draw_choice(rng, [*windows, Multiscale(1), Abstraction(1)])
        options = {"dist": draw_choice(rng, generators.METRICS), "window": window, "normalize": rng.random() < 0.3}
        options["steps"] = draw_soft_measure(rng, draw_choice(rng, GAMMAS), window)
        expected = np.array([[dtw_distance(x, y, **options) for y in Y] for x in X])
        assert distance_matrix(X, Y, **options).tolist() == expected.tolist()
        assert paired_distances(X[:1] * len(Y), Y, **options).tolist() == expected[0].tolist()
        if not isinstance(window, Window):
            assert distance_matrix(Y, **options).tolist() == distance_matrix(Y, Y, **options).tolist()
        k = draw_choice(rng, [1, 3, len(Y)])
        distances, indices = nearest_neighbors(X, Y, k, **options)
        assert distances.tolist() == np.sort(expected)[:, :k].tolist()
        assert indices.tolist() == np.argsort(expected, kind="stable")[:, :k].tolist()


def test_soft_dtw_extreme_magnitudes_reaches_hard_or_zero_cost_limit(instruction_set, case_count):
    for rng in spawn_rngs(case_count // 8, instruction_set):
        x, y, _, gamma, window = draw_case(rng, 70)
        dist = draw_choice(rng, [None, "sqeuclidean", "euclidean", 3])
        scale = draw_choice(rng, [1e-300, 1e-160, 1e12, 1e20, 1e140])
        x = x * scale
        y = (y + 0.5) * scale
        options = {"dist": dist, "window": window}
        value, dx, dy = gradient(x, y, steps=SoftDTW(gamma), **options)
        if scale > 1:
            expected = dtw_distance(x, y, **options)
        else:
            expected = dtw_distance(0 * x, 0 * y, steps=SoftDTW(gamma), **options)
        assert value == pytest.approx(expected, rel=1e-12, abs=2 * gamma * (len(x) + len(y)) * (scale > 1) + 1e-100)
        assert np.isfinite([dx.sum(), dy.sum()]).all()
        assert expected_alignment(x, y, gamma=gamma, **options)[0, 0] == pytest.approx(1)


def test_gradient_all_instruction_sets_give_equal_results(select_instruction_set, case_count):
    def compute_results(name):
        select_instruction_set(name)
        for rng in spawn_rngs(case_count // 8, "baseline"):
            x, y, dist, gamma, window = draw_case(rng, 200)
            yield from map(np.ravel, gradient(x, y, steps=SoftDTW(gamma), dist=dist, window=window))

    first, *others = (np.concatenate(list(compute_results(name))) for name in _kernels.AVAILABLE_INSTRUCTION_SETS)
    if not others:
        pytest.skip("this CPU has one instruction set")
    for other in others:
        np.testing.assert_allclose(other, first, rtol=1e-12, atol=1e-12)
