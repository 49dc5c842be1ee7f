"""Optimal segmentation of sequences by dynamic programming (Bellman, 1961), for left-to-right initialization."""

import numpy as np

from fastdtw._typing import FloatArray, IndexArray

_MIN_GRID_SIZE = 16  # candidate boundaries of each kind, besides those that the segment count adds
_MIN_RELATIVE_VARIANCE = 1e-12  # smaller variances are rounding errors of the cumulative sums


def label_segments(boundaries: IndexArray) -> IndexArray:
    """Convert (sequences, K + 1) boundaries, from 0 to each length, to the segment index of every frame."""
    sequence_count, boundary_count = boundaries.shape
    return np.tile(np.arange(boundary_count - 1), sequence_count).repeat(np.diff(boundaries).ravel())


def segment_sequences(points: FloatArray, lengths: IndexArray, segment_count: int) -> IndexArray:
    """Label the (frames, d) `points` so that each sequence is `segment_count` spherical Gaussians in succession.

    Every length must be at least `segment_count`. Boundaries are restricted to a grid plus the largest jumps, so that
    the time is linear in the frame count.
    """
    offsets = lengths.cumsum() - lengths
    jumps = np.square(np.diff(points, axis=0, prepend=points[:1])).sum(axis=1)
    candidates = _select_candidates(jumps, offsets, lengths, _MIN_GRID_SIZE + segment_count)
    positive_jumps = jumps[jumps > 0]
    noise_variance = np.median(positive_jumps) / 2 if len(positive_jumps) else 1.0
    costs = _compute_segment_costs(points, candidates, noise_variance)

    accumulated_costs = costs[:, :, 0]
    backpointers = []
    for _ in range(segment_count - 1):
        path_costs = accumulated_costs[:, None, :] + costs
        backpointers.append(path_costs.argmin(axis=2))
        accumulated_costs = np.take_along_axis(path_costs, backpointers[-1][:, :, None], axis=2)[:, :, 0]
    indices = np.zeros((len(lengths), segment_count + 1), np.intp)
    indices[:, -1] = candidates.shape[1] - 1
    for segment in range(segment_count - 1, 0, -1):
        indices[:, segment] = backpointers[segment - 1][np.arange(len(lengths)), indices[:, segment + 1]]
    return label_segments(np.take_along_axis(candidates, indices, axis=1))


def _select_candidates(jumps: FloatArray, offsets: IndexArray, lengths: IndexArray, grid_size: int) -> IndexArray:
    """Return each sequence's sorted candidate boundaries, as rows of the frames. They may repeat."""
    grid_size = min(grid_size, lengths.max())
    candidates = offsets[:, None] + np.arange(grid_size + 1) * lengths[:, None] // grid_size
    if grid_size == lengths.max():
        return candidates
    rows_by_jump = np.lexsort((-jumps, np.repeat(offsets, lengths)))
    jump_rows = rows_by_jump[offsets[:, None] + np.minimum(np.arange(grid_size), lengths[:, None] - 1)]
    return np.sort(np.hstack([candidates, jump_rows]))


def _compute_segment_costs(points: FloatArray, candidates: IndexArray, noise_variance: float) -> FloatArray:
    """Compute ``length * log(variance)`` by sequence, stop and start. It is inf unless the start precedes the stop."""
    points = np.vstack([np.zeros(points.shape[1]), points - points.mean(axis=0)])
    sums = points.cumsum(axis=0)[candidates]
    sums -= sums[:, :1]
    squares = np.einsum("ij,ij->i", points, points).cumsum()
    norms = np.einsum("sij,sij->si", sums, sums)
    squared_sums = norms[:, :, None] + norms[:, None, :] - 2 * sums @ sums.transpose(0, 2, 1)
    signed_lengths = candidates[:, :, None] - candidates[:, None, :]
    lengths = np.maximum(signed_lengths, 1.0)
    scatter = squares[candidates][:, :, None] - squares[candidates][:, None, :] - squared_sums / lengths
    # The prior keeps a short or constant segment from having an unbounded likelihood.
    prior_scatter = 2 * noise_variance + _MIN_RELATIVE_VARIANCE * squares[-1]
    costs = lengths * np.log((np.maximum(scatter, 0) + prior_scatter) / lengths)
    return np.where(signed_lengths > 0, costs, np.inf)
