"""Forced alignment, against every labeling of the frames and against Viterbi on the full graph."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal

from fastdtw.hmm import forced_align, viterbi


def encode_run_lengths(labels):
    return [(label, len(list(run))) for label, run in itertools.groupby(labels)]


def is_valid_labeling(labels, targets, blank):
    if blank is not None:
        return [label for label, _ in itertools.groupby(labels) if label != blank] == targets
    runs = encode_run_lengths(labels)
    expected_runs = encode_run_lengths(targets)
    return len(runs) == len(expected_runs) and all(
        a == b and n >= m for (a, n), (b, m) in zip(runs, expected_runs, strict=True)
    )


def assert_consistent(result, log_probs, targets, blank):
    assert result.spans.shape == (len(targets), 2)
    assert (np.diff(result.spans) > 0).all()
    assert (np.diff(result.spans.ravel()) >= 0).all()
    expected_labels = np.full(len(log_probs), -1 if blank is None else blank)
    for token, (start, stop) in zip(targets, result.spans, strict=True):
        expected_labels[start:stop] = token
    assert_array_equal(result.labels, expected_labels)
    assert is_valid_labeling(result.labels.tolist(), targets, blank)
    assert result.score == pytest.approx(log_probs[range(len(log_probs)), result.labels].sum(dtype=float), rel=1e-12)


@pytest.mark.parametrize("blank", [0, 2, None])
def test_forced_align_short_input_matches_enumeration(blank):
    rng = np.random.default_rng(0)
    for _ in range(150):
        frame_count = rng.integers(1, 7)
        log_probs = np.where(
            rng.random((frame_count, 3)) < 0.1, -np.inf, -rng.integers(3, size=(frame_count, 3))
        )  # many ties
        targets = rng.choice([k for k in range(3) if k != blank], rng.integers(blank is None, 5)).tolist()
        paths = [
            path for path in itertools.product(range(3), repeat=frame_count) if is_valid_labeling(path, targets, blank)
        ]
        best_score = max((log_probs[range(frame_count), path].sum() for path in paths), default=None)
        if best_score is None or best_score == -np.inf:
            with pytest.raises(ValueError, match="too long" if best_score is None else "impossible"):
                forced_align(log_probs, targets, blank=blank)
        else:
            result = forced_align(log_probs, targets, blank=blank)
            assert result.score == best_score
            assert_consistent(result, log_probs, targets, blank)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("blank", [0, None])
@pytest.mark.parametrize(("frame_count", "token_count"), [(40, 7), (33, 16), (90, 65), (700, 130), (3000, 257)])
def test_forced_align_random_input_matches_viterbi(frame_count, token_count, blank, dtype):
    rng = np.random.default_rng(frame_count)
    log_probs = np.log(rng.dirichlet(np.ones(8), frame_count)).astype(dtype)
    targets = rng.integers(1, 8, token_count).tolist()
    nodes = np.array(targets if blank is None else [0, *(label for token in targets for label in (token, 0))])
    steps = np.arange(len(nodes)) - np.arange(len(nodes))[:, None]
    start_mask = np.arange(len(nodes)) <= (blank is not None)
    transition_mask = (steps == 0) | (steps == 1) | ((steps == 2) & (nodes != nodes[:, None]) & (blank is not None))
    score, path = viterbi(
        log_probs[:, nodes], *(np.where(mask, 0, -np.inf) for mask in (transition_mask, start_mask, start_mask[::-1]))
    )
    result = forced_align(log_probs, targets, blank=blank)
    assert result.score == pytest.approx(score, rel=1e-12)
    assert_array_equal(result.labels, nodes[path])
    assert_consistent(result, log_probs, targets, blank)


@pytest.mark.parametrize("blank", [0, None])
def test_forced_align_long_recording_recovers_true_path(blank):
    rng = np.random.default_rng(0)
    targets = 1 + rng.integers(1, 9, 6000).cumsum() % 9
    nodes = targets if blank is None else np.c_[targets, 0 * targets].ravel()
    labels = np.repeat(nodes, rng.integers(1, 5, len(nodes)))
    log_probs = (2 * np.eye(10)[labels] - 3 + rng.random((len(labels), 10))).astype(np.float32)
    assert_array_equal(forced_align(log_probs, targets, blank=blank).labels, labels)


def test_forced_align_ties_extend_last_token():
    assert forced_align(np.zeros((5, 3)), [1, 2], blank=None).spans.tolist() == [[0, 1], [1, 5]]


LOG_PROBS = -np.random.default_rng(0).integers(9, size=(12, 4)).astype(np.float32)


@pytest.mark.parametrize(
    "convert",
    [list, np.float16, np.int8, np.asfortranarray, lambda x: np.repeat(x, 2, axis=0)[::2], lambda x: x[None]],
)
def test_forced_align_array_forms_give_equal_results(convert):
    assert_equal(forced_align(convert(LOG_PROBS), convert(np.array([1, 3, 3]))), forced_align(LOG_PROBS, [1, 3, 3]))


def test_forced_align_tensors_match_arrays():
    torch = pytest.importorskip("torch")
    for dtype in (torch.float32, torch.bfloat16):
        tensor = torch.tensor(LOG_PROBS, dtype=dtype, requires_grad=True)
        assert_equal(forced_align(tensor, torch.tensor([1, 3, 3])), forced_align(LOG_PROBS, [1, 3, 3]))


@pytest.mark.parametrize(
    ("log_probs", "targets", "blank", "message"),
    [
        (LOG_PROBS, [1] * 7, 0, "needs 13 frames, one for each of 7 tokens, and a blank between each of 6"),
        (LOG_PROBS, [1, 0], 0, r"other than 0, but targets\[1\] is 0"),
        (LOG_PROBS, [4], 0, "targets must contain integers from 0 to 3"),
        (LOG_PROBS, [-1], None, "targets must contain integers from 0 to 3"),
        (LOG_PROBS, [1.5], 0, r"targets\[0\] is 1.5"),
        (LOG_PROBS, [], None, "at least one"),
        (LOG_PROBS, [1], 4, "blank must be one of the 4 classes"),
        (LOG_PROBS, [1], -1, "blank must be"),
        (LOG_PROBS[0], [1], 0, r"shape \(frames, classes\)"),
        (LOG_PROBS[:0], [], 0, "must not be empty"),
        (LOG_PROBS + np.float32([0, np.nan, 0, 0]), [1], 0, r"log_probs\[0, 1\] is nan"),
        (LOG_PROBS + np.float32([0, np.inf, 0, 0]), [1], 0, r"log_probs\[0, 1\] is inf"),
        (np.full((5, 4), 0.25), [1], 0, "pass np.log"),
    ],
)
def test_forced_align_invalid_input_raises(log_probs, targets, blank, message):
    with pytest.raises(ValueError, match=message):
        forced_align(log_probs, targets, blank=blank)


@pytest.mark.parametrize("first_row", [[1, 0, 0], [0, 1, 0], [0.8, 0.1, 0.1]])
def test_forced_align_probabilities_raise(first_row):
    with pytest.raises(ValueError, match=r"pass np\.log"):
        forced_align(np.array([first_row, [0.1, 0.8, 0.1]], np.float32), [1])
