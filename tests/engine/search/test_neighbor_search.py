"""Tests of the pruned nearest-neighbor search, against sorting the full distance matrix."""

from unittest.mock import Mock

import numpy as np
import pytest
from helpers import generators
from numpy.testing import assert_array_equal

from fastdtw import distance_matrix, dtw_distance, nearest_neighbors
from fastdtw._engine.search import neighbor_selection, neighbors
from fastdtw._runtime import cost_model
from fastdtw.windows import Band


@pytest.fixture
def forced_pruning(monkeypatch):
    """Keep pruning enabled even where the cost model estimates that it is slower."""
    monkeypatch.setattr(cost_model, "is_pruning_profitable", lambda *args: True)


@pytest.mark.parametrize("window", [None, Band(0), Band(5)])
@pytest.mark.parametrize("k", [1, 4])
@pytest.mark.usefixtures("instruction_set", "forced_pruning")
def test_nearest_neighbors_ties_and_near_ties_equal_stable_sort(window, k):
    rng = np.random.default_rng(1)
    walks = rng.normal(size=(40, 33)).cumsum(axis=1) - 50
    X = np.vstack([walks, walks, walks + 1e-13, np.zeros((5, 33)), np.ones((5, 33)), rng.integers(2, size=(200, 33))])
    queries = X[::7].copy()
    queries[::2] += 1e-13
    options = {"dist": "sqeuclidean", "window": window}
    matrix = np.array([[dtw_distance(query, x, **options) for x in X] for query in queries])
    distances, indices = nearest_neighbors(queries, X, k, **options)
    assert_array_equal(indices, np.argsort(matrix, kind="stable")[:, :k])
    assert_array_equal(distances, np.sort(matrix)[:, :k])


@pytest.mark.parametrize("steps", [None, "symmetric2", "asymmetric", "adtw", "msm", "erp", "lcss", "frechet"])
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.usefixtures("forced_pruning")
def test_nearest_neighbors_random_options_equal_sorted_matrix(steps, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    ragged_lengths = rng.integers(5, 40, 150)
    lengths = [ragged_lengths, [20] * 150, [20] * 70 + [24] * 80][seed % 3]
    channel_count = 1 if seed < 6 else 2
    series = [
        generators.draw_series(rng, length, channel_count, is_integer=seed % 2 == 1) + 3 * (index % 5)
        for index, length in enumerate(lengths)
    ]
    queries = series[:70]
    X = series[70:] * 2  # duplicates, so that every distance is tied
    k = generators.draw_choice(rng, [1, 1, 2, 7])
    options = {
        "window": generators.draw_parametric_window(rng),
        "dist": generators.draw_choice(rng, generators.METRICS),
        "steps": steps,
        "normalize": seed % 4 == 0,
    }
    monkeypatch.setattr(neighbors, "_MAX_PAIRS_PER_TILE", generators.draw_choice(rng, [800, 1 << 16]))
    matrix = distance_matrix(queries, X, **options)
    distances, indices = nearest_neighbors(queries, X, k, **options)
    assert_array_equal(distances, np.sort(matrix)[:, :k])
    assert_array_equal(indices, np.where(distances < np.inf, np.argsort(matrix, kind="stable")[:, :k], -1))


@pytest.mark.thresholds("zero")
@pytest.mark.parametrize(("offset_scale", "expected_unpruned_count"), [(0, 300), (5, 0)])
def test_nearest_neighbors_prunes_only_separated_series(offset_scale, expected_unpruned_count, monkeypatch):
    rng = np.random.default_rng(0)
    queries, X = rng.normal(size=(2, 300, 48)) + offset_scale * rng.normal(size=(2, 300, 1))
    spy = Mock(wraps=neighbors.compute_tile)
    monkeypatch.setattr(neighbors, "compute_tile", spy)
    nearest_neighbors(queries, X, window=Band(4))
    assert sum(len(call.args[1]) for call in spy.call_args_list) == expected_unpruned_count


@pytest.mark.parametrize("k", [1, 2, 16, 17, 40, 50])
def test_select_nearest_tied_distances_equals_stable_sort(k):
    distances = np.random.default_rng(0).choice([-1, 0, 1, 2, np.inf], (30, 40))
    nearest_distances, indices = neighbor_selection.select_nearest(distances, k)
    assert_array_equal(indices, distances.argsort(kind="stable")[:, :k])
    assert_array_equal(nearest_distances, np.sort(distances)[:, :k])


@pytest.mark.parametrize("k", [30, 100])
def test_select_nearest_adjacent_floats_equals_stable_sort(k):
    distances = 1 + np.finfo(float).eps * np.random.default_rng(0).integers(0, 50, (20, 100))
    _, indices = neighbor_selection.select_nearest(distances, k)
    assert_array_equal(indices, distances.argsort(kind="stable")[:, :k])
