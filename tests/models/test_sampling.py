"""Tests of k-means++ seeding and priority sampling."""

import numpy as np
import pytest

from fastdtw._models.sampling import draw_priority_sample, select_kmeans_plusplus_seeds


def select_seeds(costs, seed_count, random_seed, weights=None):
    rng = np.random.default_rng(random_seed)
    return select_kmeans_plusplus_seeds(lambda indices: costs[indices], len(costs), seed_count, rng, weights)


def compute_squared_distances(points):
    return np.subtract.outer(points, points) ** 2.0


@pytest.mark.parametrize("random_seed", range(10))
def test_kmeans_plusplus_separated_clusters_get_one_seed_each(random_seed):
    points = np.repeat([0, 100, 200], [50, 3, 10]) + np.linspace(0, 0.1, 63)
    seeds = select_seeds(compute_squared_distances(points), 3, random_seed)
    assert sorted(points[seeds].round(-2)) == [0, 100, 200]


@pytest.mark.parametrize("random_seed", range(10))
def test_kmeans_plusplus_duplicate_items_give_distinct_seeds(random_seed):
    assert sorted(select_seeds(np.zeros((4, 4)), 4, random_seed)) == [0, 1, 2, 3]


@pytest.mark.parametrize("random_seed", range(10))
def test_kmeans_plusplus_zero_weight_item_is_excluded(random_seed):
    costs = compute_squared_distances([1, 1, 50, 1])
    assert sorted(select_seeds(costs, 3, random_seed, np.array([1.0, 2, 0, 1]))) == [0, 1, 3]


@pytest.mark.parametrize("random_seed", range(10))
def test_kmeans_plusplus_infinite_cost_item_is_selected(random_seed):
    costs = np.array([[0, 1, np.inf], [1, 0, np.inf], [np.inf, np.inf, 0]])
    assert 2 in select_seeds(costs, 2, random_seed)


def test_priority_sample_adjusted_weights_are_unbiased():
    rng = np.random.default_rng(0)
    weights = np.array([1.0, 1, 2, 2, 3, 3, 5, 40])
    weight_sums = np.zeros(len(weights))
    for _ in range(4000):
        indices, adjusted_weights = draw_priority_sample(weights, 4, rng)
        weight_sums[indices] += adjusted_weights
    np.testing.assert_allclose(weight_sums / 4000, weights, rtol=0.1)
