"""Standardization and k-means clustering of frames, for initialization."""

import numpy as np

from fastdtw._models.sampling import select_kmeans_plusplus_seeds
from fastdtw._typing import FloatArray, IndexArray

_MAX_LLOYD_ITERATIONS = 10
_SCALE_SAMPLE_SIZE = 4096  # frames
_MAX_STANDARDIZED_VALUE = 1e6  # larger outliers would make rounding errors dominate the other distances


def standardize_by_noise(frames: FloatArray, is_isotropic: bool = False) -> FloatArray:
    """Subtract each channel's median, and divide by its mean absolute difference between consecutive frames.

    That difference estimates the noise within a state. If `is_isotropic`, all channels use the largest one.
    """
    rows = np.arange(0, len(frames), len(frames) // _SCALE_SAMPLE_SIZE | 1)
    sorted_values = np.sort(frames[rows], axis=0)
    tail_count = len(sorted_values) // 20
    ranges = sorted_values[-1 - tail_count] - sorted_values[tail_count]
    for channel in np.flatnonzero(ranges == 0):
        ranges[channel] = np.ptp(frames[:, channel])
    differences = np.minimum(abs(frames[rows] - frames[rows - 1]), ranges)
    scales = np.maximum(differences.mean(axis=0), 5e-4 * ranges)
    if is_isotropic:
        scales[:] = scales.max()
    scales[scales == 0] = 1
    points = frames - sorted_values[len(sorted_values) // 2]
    np.clip(points, -_MAX_STANDARDIZED_VALUE * scales, _MAX_STANDARDIZED_VALUE * scales, out=points)
    return np.divide(points, scales, out=points)


def compute_ranks(points: FloatArray) -> FloatArray:
    """Replace each value by its rank in its channel, scaled to between -1 and 1. Ties get their mean rank."""
    ranks = np.empty(points.shape)
    for channel, values in enumerate(points.T):
        _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
        ranks[:, channel] = (2 * counts.cumsum() - counts)[inverse]
    return ranks / len(points) - 1


def run_kmeans(
    points: FloatArray, cluster_count: int, rng: np.random.Generator, max_iterations: int = _MAX_LLOYD_ITERATIONS
) -> IndexArray:
    """Label each point by k-means. With too few distinct points, some labels are unused."""
    squared_norms = np.einsum("ij,ij->i", points, points)

    def compute_squared_distances(rows: IndexArray) -> FloatArray:
        return squared_norms[rows, None] + squared_norms - 2 * points[rows] @ points.T

    centers = points[select_kmeans_plusplus_seeds(compute_squared_distances, len(points), cluster_count, rng)]
    labels = _find_nearest_centers(points, centers)
    identity = np.eye(cluster_count)
    for _ in range(max_iterations):
        sizes = np.bincount(labels, minlength=cluster_count)[:, None]
        np.divide(identity.take(labels, axis=0).T @ points, sizes, out=centers, where=sizes > 0)
        previous_labels = labels
        labels = _find_nearest_centers(points, centers)
        if np.count_nonzero(labels != previous_labels) <= len(points) // 100:
            break
    return labels


def find_farthest_points(points: FloatArray, point_count: int) -> IndexArray:
    """Select `point_count` indices by farthest-first traversal from the origin (Gonzalez, 1985)."""
    squared_norms = np.einsum("ij,ij->i", points, points)
    min_distances = squared_norms.copy()
    indices = np.empty(point_count, np.intp)
    for rank in range(point_count):
        index = indices[rank] = min_distances.argmax()
        distances = squared_norms - points @ (2 * points[index]) + squared_norms[index]
        np.minimum(min_distances, distances, out=min_distances)
    return indices


def _find_nearest_centers(points: FloatArray, centers: FloatArray) -> IndexArray:
    return (np.einsum("ij,ij->i", centers, centers) - points @ (2 * centers.T)).argmin(axis=1)
