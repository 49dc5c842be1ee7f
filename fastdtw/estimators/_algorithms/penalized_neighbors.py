"""Nearest-neighbor search in which nearly empty training series are penalized."""

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.search.neighbors import find_neighbors
from fastdtw._inputs.collection import Collection
from fastdtw._inputs.sparsity import compute_sparsity_penalties
from fastdtw._typing import FloatArray, IndexArray

# Lower than for medoids, since this penalty also changes the distances that `kneighbors` returns.
_SPARSITY_THRESHOLD = 0.5


def compute_neighbor_penalties(config: DistanceConfig, references: Collection) -> FloatArray:
    """Compute the factor by which the distances to each of `references` are multiplied."""
    return compute_sparsity_penalties(references, config.missing, threshold=_SPARSITY_THRESHOLD)


def find_penalized_neighbors(
    config: DistanceConfig,
    queries: Collection,
    references: Collection,
    k: int,
    n_jobs: int | None,
    progress: bool | None,
) -> tuple[FloatArray, IndexArray]:
    """Like `find_neighbors`, but on the distances multiplied by `compute_neighbor_penalties`."""
    if config.missing != "ignore":
        return find_neighbors(config, queries, references, k, n_jobs, progress)
    penalties = compute_neighbor_penalties(config, references)
    distances = np.empty((len(queries), 0))
    indices = np.empty((len(queries), 0), np.intp)
    # A common factor preserves the ranking, so each group of equal penalties is searched with pruning.
    for penalty in np.unique(penalties):
        members = np.flatnonzero(penalties == penalty)
        group_distances, group_indices = find_neighbors(
            config, queries, references.take(members), min(k, len(members)), n_jobs, progress if penalty == 1 else False
        )
        distances = np.hstack([distances, group_distances * penalty])
        indices = np.hstack([indices, np.where(group_indices < 0, -1, members[group_indices])])
        order = np.lexsort((indices, distances))[:, :k]
        distances = np.take_along_axis(distances, order, axis=1)
        indices = np.take_along_axis(indices, order, axis=1)
    return distances, indices
