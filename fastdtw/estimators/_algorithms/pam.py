"""FasterPAM (Schubert and Rousseeuw, 2021): swap medoids with other items until no swap lowers the inertia.

Let an item be at distance d from a candidate, and at distances d1 and d2 from its two nearest medoids. Then:

- whichever medoid is removed, the item gains ``max(d1 - d, 0)``;
- if its nearest medoid is removed, it also loses ``clip(d, d1, d2) - d1``.

One pass over a candidate's distances therefore evaluates its swap with every medoid. Candidates are visited in order,
and the first improving swap is applied immediately. Evaluating them in batches does not change that order.
"""

from math import inf

import numpy as np
from scipy.sparse import csr_array

from fastdtw._typing import FloatArray, IndexArray

# A swap discards the rest of its batch, so batches start small and double. They are large enough to amortize NumPy's
# overhead, and small enough to stay in cache.
_MIN_BATCH_SIZE = 8
_MIN_DISTANCES_PER_BATCH = 1 << 11
_MAX_DISTANCES_PER_BATCH = 1 << 16

RELATIVE_TOLERANCE = 1e-12  # A gain below this fraction of the inertia may be rounding error.


class _Assignment:
    """The distances from each item to its two nearest medoids, and its weighted cluster membership."""

    def __init__(self, matrix: FloatArray, weights: FloatArray, medoids: IndexArray):
        item_count = len(weights)
        row_offsets = np.arange(item_count + 1)
        item_indices = row_offsets[:-1]
        distances = matrix[medoids]
        labels = distances.argmin(axis=0)
        self.weights = weights
        self.nearest_distances = distances[labels, item_indices]
        distances[labels, item_indices] = inf
        self.second_distances = distances.min(axis=0)
        self.membership = csr_array((weights, labels, row_offsets), shape=(item_count, len(medoids))).T
        self.min_gain = RELATIVE_TOLERANCE * (np.abs(self.nearest_distances) @ weights)

    def compute_swap_gains(self, candidate_rows: FloatArray) -> FloatArray:
        """Compute each swap's decrease in inertia, of shape (medoid_count, len(candidate_rows))."""
        differences = candidate_rows - self.nearest_distances
        gains = -(np.minimum(differences, 0) @ self.weights)
        losses = np.maximum(differences, 0, out=differences)
        np.minimum(losses, self.second_distances - self.nearest_distances, out=losses)
        return gains - self.membership @ losses.T


def run_faster_pam(
    matrix: FloatArray, weights: FloatArray, initial_medoids: IndexArray, max_iter: int
) -> tuple[IndexArray, int]:
    """Return locally optimal medoids, and the number of passes over the candidates.

    ``matrix[a, b]`` is the distance from medoid a to item b. It must be finite, but may be asymmetric or negative.
    """
    item_count = len(matrix)
    min_batch_size = max(_MIN_BATCH_SIZE, _MIN_DISTANCES_PER_BATCH // item_count)
    max_batch_size = max(_MIN_BATCH_SIZE, _MAX_DISTANCES_PER_BATCH // item_count)
    medoids = initial_medoids.copy()
    assignment = _Assignment(matrix, weights, medoids)
    batch_size = min_batch_size
    visit_count = 0
    visit_limit = item_count
    while visit_count < visit_limit:
        start = visit_count % item_count
        stop = start + min(batch_size, visit_limit - visit_count)
        gains = assignment.compute_swap_gains(matrix[start:stop])
        improving_offsets = np.flatnonzero(gains.max(axis=0) > assignment.min_gain)
        if len(improving_offsets) == 0:
            visit_count += gains.shape[1]
            batch_size = min(2 * batch_size, max_batch_size)
            continue
        offset = improving_offsets[0]
        medoids[gains[:, offset].argmax()] = start + offset
        assignment = _Assignment(matrix, weights, medoids)
        batch_size = min_batch_size
        visit_count += offset + 1
        # After a swap, all other candidates are visited again.
        visit_limit = min(visit_count + item_count - 1, max_iter * item_count)
    return medoids, int(-(-visit_count // item_count))
