"""The segmentation that initializes left-to-right models, and the batching of long calls."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastdtw._models import gaussians
from fastdtw._models.cancellation import call_with_cancellation
from fastdtw.hmm import GaussianHMM
from fastdtw.hmm._training.segmentation import segment_sequences


@pytest.mark.parametrize("seed", range(10))
def test_segment_sequences_short_sequence_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rng.integers(4, 12), 2)).cumsum(axis=0)
    prior_scatter = np.median(np.square(np.diff(points, axis=0)).sum(axis=1))

    def compute_cost(boundaries):
        parts = np.split(points, boundaries)
        return sum(len(part) * np.log(part.var(axis=0).sum() + prior_scatter / len(part)) for part in parts)

    expected = min(combinations(range(1, len(points)), 3), key=compute_cost)
    labels = segment_sequences(points, np.array([len(points)]), 4)
    assert_array_equal(np.flatnonzero(np.diff(labels)) + 1, expected)


def test_segment_sequences_long_sequences_finds_exact_boundaries():
    durations = np.array([[3, 2000, 5], [700, 2, 41], [1, 1, 1]])
    expected = np.tile([0, 1, 2], 3).repeat(durations.ravel())
    points = np.random.default_rng(0).normal(np.take([0, 50, 20], expected))[:, None]
    assert_array_equal(segment_sequences(points, durations.sum(axis=1), 3), expected)


def test_map_matrices_large_matrices_polls_before_each_one():
    matrices = np.random.default_rng(0).normal(size=(3, 300, 300))
    polls = []
    actual = call_with_cancellation(lambda: gaussians.map_matrices(np.add, matrices, matrices), polls.append)
    assert_array_equal(actual, 2 * matrices)
    assert len(polls) == 3


def test_fit_full_covariance_in_chunks_matches_single_call(monkeypatch):
    X = np.random.default_rng(0).normal(size=(500, 3))
    model = GaussianHMM(2, "full", n_init=1, n_iter=3, tol=-1, random_state=0)
    expected = model.fit(X).covars_
    monkeypatch.setattr(gaussians, "_MAX_CHUNK_WORK", 1000)
    monkeypatch.setattr(gaussians, "_MAX_BATCH_WORK", 0)
    assert_allclose(model.fit(X).covars_, expected, atol=1e-12)
