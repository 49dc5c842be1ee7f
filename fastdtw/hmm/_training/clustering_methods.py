"""The ways to cluster consecutive embedded frames into states. Each finds a different kind of structure."""

import numpy as np

from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._clustering import compute_ranks, run_kmeans


def cluster_by_value(points: FloatArray, state_count: int, rng: np.random.Generator) -> IndexArray:
    """Separate states that differ in location."""
    return run_kmeans(points, state_count, rng)


def cluster_by_rank(points: FloatArray, state_count: int, rng: np.random.Generator) -> IndexArray:
    """Separate persistent states whose scales differ by orders of magnitude."""
    return cluster_by_local_mean(compute_ranks(points), state_count, rng)


def cluster_by_nearest_seed(points: FloatArray, state_count: int, rng: np.random.Generator) -> IndexArray:
    """Skip Lloyd's iterations, so that the clusters vary more between initializations."""
    return run_kmeans(points, state_count, rng, max_iterations=0)


def cluster_by_local_scale(points: FloatArray, state_count: int, rng: np.random.Generator) -> IndexArray:
    """Separate states that differ in variance."""
    window_size = _draw_window_size(len(points), state_count, rng)
    return run_kmeans(_compute_local_log_scales(points, window_size), state_count, rng)


def cluster_by_local_mean(points: FloatArray, state_count: int, rng: np.random.Generator) -> IndexArray:
    """Separate persistent states whose distributions overlap."""
    window_size = _draw_window_size(len(points), state_count, rng)
    return run_kmeans(_compute_moving_average(points, window_size), state_count, rng)


def cluster_by_local_mean_and_scale(points: FloatArray, state_count: int, rng: np.random.Generator) -> IndexArray:
    """Separate states that differ in both respects."""
    window_size = _draw_window_size(len(points), state_count, rng)
    feature_groups = (_compute_moving_average(points, window_size), _compute_local_log_scales(points, window_size))
    features = np.hstack([group / (np.sqrt(group.var(axis=0).sum()) or 1) for group in feature_groups])
    return run_kmeans(features, state_count, rng)


def _draw_window_size(frame_count: int, state_count: int, rng: np.random.Generator) -> int:
    return max(2, min(int(2 ** rng.uniform(1.5, 4.5)), frame_count // (4 * state_count)))


def _compute_moving_average(values: FloatArray, window_size: int) -> FloatArray:
    """Average over a centered window, repeating the first and last rows as padding."""
    rows = np.arange(-(window_size // 2) - 1, len(values) + (window_size - 1) // 2)
    sums = values.take(rows, axis=0, mode="clip").cumsum(axis=0)
    return (sums[window_size:] - sums[:-window_size]) / window_size


def _compute_local_log_scales(points: FloatArray, window_size: int) -> FloatArray:
    """Compute the logarithm of the moving mean absolute deviation."""
    deviations = abs(points - _compute_moving_average(points, window_size))
    return np.log(_compute_moving_average(deviations, window_size) + 0.05)
