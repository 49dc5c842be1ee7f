"""Weighted voting among nearest neighbors.

`distances` and `codes` have shape (query_count, k), and hold each neighbor's distance and class index, nearest first.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from fastdtw._typing import FloatArray, IndexArray

NeighborWeights: TypeAlias = str | Callable[[FloatArray], Any]


def check_neighbor_weights(weights: NeighborWeights) -> None:
    """Raise ValueError unless `weights` is the name of a weighting or a callable."""
    if not (callable(weights) or (isinstance(weights, str) and weights in ("uniform", "distance"))):
        raise ValueError(f"weights must be 'uniform', 'distance' or a callable, got {weights!r}")


def compute_neighbor_weights(weights: NeighborWeights, distances: FloatArray) -> FloatArray:
    """Compute the neighbors' weights, which sum to 1 for each query and are 0 where there is no path."""
    if callable(weights):
        values = _compute_custom_weights(weights, distances)
    elif weights == "distance":
        values = _compute_inverse_weights(distances)
    else:
        values = (distances < np.inf).astype(np.float64)
    return values / values.sum(axis=1, keepdims=True)


def compute_class_probabilities(
    weights: NeighborWeights, distances: FloatArray, codes: IndexArray, class_count: int
) -> FloatArray:
    """Sum the neighbors' weights by class, giving shape (query_count, class_count)."""
    probabilities = np.zeros((len(codes), class_count))
    np.add.at(probabilities, (np.arange(len(codes))[:, None], codes), compute_neighbor_weights(weights, distances))
    return probabilities


def select_majority_classes(weights: NeighborWeights, distances: FloatArray, codes: IndexArray) -> IndexArray:
    """Return the index of the class with the largest total weight for each query."""
    if codes.shape[1] == 1 and not callable(weights):
        return codes[:, 0]
    return compute_class_probabilities(weights, distances, codes, codes.max() + 1).argmax(axis=1)


def _compute_inverse_weights(distances: FloatArray) -> FloatArray:
    """Compute inverse distances relative to the nearest neighbor's, so that tiny distances cannot overflow."""
    min_distances = distances[:, :1]
    if min_distances.min() < 0:
        raise ValueError(
            f"weights='distance' needs distances >= 0, but X[{min_distances.argmin()}] has a neighbor at distance "
            f"{min_distances.min()}; pass a callable as weights"
        )
    return np.divide(min_distances, distances, out=np.ones_like(distances), where=distances > 0)


def _compute_custom_weights(function: Callable[[FloatArray], Any], distances: FloatArray) -> FloatArray:
    """Call `function` on `distances`, validate the result, and scale each row to a maximum of 1."""
    has_path = distances < np.inf
    weights = np.asarray(function(distances), dtype=np.float64)
    if weights.shape != distances.shape:
        raise ValueError(f"weights must return the shape of the distances, {distances.shape}, got {weights.shape}")
    weights = np.where(has_path, weights, 0)
    max_weights = weights.max(axis=1)
    is_valid = (weights.min(axis=1) >= 0) & (max_weights > 0) & (max_weights < np.inf)
    if not is_valid.all():
        row = is_valid.argmin()
        raise ValueError(
            f"weights must return finite numbers >= 0 that are not all zero, but returned {weights[row].tolist()} for "
            f"X[{row}], whose distances are {distances[row].tolist()}"
        )
    return weights / max_weights[:, None]
