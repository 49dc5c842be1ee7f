"""Weighted random selection: priority sampling and k-means++ seeding."""

from collections.abc import Callable
from math import inf, log

import numpy as np

from fastdtw._models.probabilities import compute_cdf
from fastdtw._typing import FloatArray, IndexArray


def draw_priority_sample(
    weights: FloatArray, sample_size: int, rng: np.random.Generator | np.random.RandomState
) -> tuple[IndexArray, FloatArray]:
    """Sample up to `sample_size` items without replacement, by priority sampling (Duffield, Lund and Thorup, 2007).

    Returns the sorted indices, and adjusted weights that make a sum over the sample an unbiased estimate of the sum
    over all items. `weights` must be positive.
    """
    if sample_size >= len(weights):
        return np.arange(len(weights)), weights
    priorities = weights / (1 - rng.random(len(weights)))
    order = np.argpartition(-priorities, sample_size)
    indices = np.sort(order[:sample_size])
    threshold = priorities[order[sample_size]]
    return indices, np.maximum(weights[indices], threshold)


def select_kmeans_plusplus_seeds(
    compute_costs: Callable[[IndexArray], FloatArray],
    item_count: int,
    seed_count: int,
    rng: np.random.Generator | np.random.RandomState,
    weights: FloatArray | None = None,
    out: FloatArray | None = None,
) -> IndexArray:
    """Select the indices of `seed_count` items by greedy k-means++ (Arthur and Vassilvitskii, 2007).

    Each round samples candidates in proportion to their weight times their cost to the nearest seed, and selects the
    candidate that minimizes the total cost. An item is selected twice only if fewer than `seed_count` items have
    positive weight.

    ``compute_costs(indices)`` returns the ``(len(indices), item_count)`` costs that the clustering minimizes, such as
    squared distances. They may be ``inf``, and negative costs are clipped to 0. `out`, of shape
    ``(seed_count, item_count)``, receives the costs of the seeds.
    """
    if weights is None:
        weights = np.ones(item_count)
    has_weight = weights > 0
    seeds = np.empty(seed_count, np.intp)
    nearest_costs = np.where(has_weight, inf, 0)
    for seed_index in range(seed_count):
        max_cost = nearest_costs.max()
        relative_costs = nearest_costs / max_cost if 0 < max_cost < inf else nearest_costs == max_cost
        sampling_weights = weights * relative_costs
        if max_cost == 0 and np.count_nonzero(has_weight) > seed_index:
            sampling_weights[seeds[:seed_index]] = 0
        candidate_count = 2 + int(log(seed_count)) if seed_index else 1
        candidates = compute_cdf(sampling_weights).searchsorted(rng.random(candidate_count), side="right")
        costs = compute_costs(candidates)
        updated_costs = np.clip(costs, 0, nearest_costs)
        best_index = (updated_costs * weights).sum(axis=1).argmin()
        seeds[seed_index] = candidates[best_index]
        nearest_costs = updated_costs[best_index]
        nearest_costs[seeds[seed_index]] = 0  # some measures give an item a nonzero cost to itself
        if out is not None:
            out[seed_index] = costs[best_index]
    return seeds
