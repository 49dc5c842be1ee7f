"""viterbi, forward and posteriors, against path enumeration and a log-space reference implementation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax

from fastdtw.hmm import forward, posteriors, viterbi


def compute_log(values):
    with np.errstate(divide="ignore"):
        return np.log(values)


def compute_path_scores(paths, emissions, transitions, start, end):
    emission_scores = emissions[np.arange(len(emissions)), paths].sum(axis=-1)
    transition_scores = transitions[paths[..., :-1], paths[..., 1:]].sum(axis=-1)
    return start[paths[..., 0]] + emission_scores + transition_scores + end[paths[..., -1]]


def enumerate_paths(frame_count, state_count):
    return np.indices((state_count,) * frame_count).reshape(frame_count, -1).T


def compute_reference(emissions, transitions, start, end):
    """Compute the Viterbi score, the forward score and the posteriors by the textbook log-space recursions."""
    alphas = [start + emissions[0]]
    betas = [end]
    best_score = start + emissions[0]
    for row, reversed_row in zip(emissions[1:], emissions[:0:-1], strict=True):
        alphas.append(np.logaddexp.reduce(alphas[-1][:, None] + transitions, axis=0) + row)
        betas.append(np.logaddexp.reduce(transitions + reversed_row + betas[-1], axis=1))
        best_score = (best_score[:, None] + transitions).max(axis=0) + row
    return (best_score + end).max(), logsumexp(alphas[-1] + end), softmax(np.add(alphas, betas[::-1]), axis=1)


def make_random_scores(rng, frame_count, state_count, structure, scale):
    emissions, transitions, start, end = (
        rng.normal(1, scale, shape)
        for shape in [(frame_count, state_count), (state_count, state_count), state_count, state_count]
    )
    advance = np.arange(state_count) - np.arange(state_count)[:, None]
    if structure == "zeros":
        for array in (emissions, transitions, start, end):
            array[rng.random(array.shape) < 0.4] = -np.inf
    elif structure == "banded":
        transitions[abs(advance) > 1] = -np.inf
    elif structure == "left-to-right":
        transitions[(advance < 0) | (advance > 2)] = -np.inf
    return emissions, transitions, start, end


def assert_results_match(score_arrays, best_score, total_score, expected_posteriors, atol=1e-9):
    log_score, path = viterbi(*score_arrays)
    assert_allclose([log_score, compute_path_scores(path, *score_arrays)], best_score, rtol=1e-12, atol=1e-10)
    assert_allclose(forward(*score_arrays), total_score, rtol=1e-12, atol=1e-10)
    assert_allclose(posteriors(*score_arrays), expected_posteriors, rtol=0, atol=atol)


@pytest.mark.parametrize("structure", ["dense", "zeros", "banded", "left-to-right"])
@pytest.mark.parametrize("state_count", range(1, 21))
def test_algorithms_short_input_match_enumeration(state_count, structure):
    rng = np.random.default_rng(state_count)
    for frame_count in range(1, 7 if state_count < 5 else 5 if state_count < 11 else 4):
        for scale in (1, 300):
            score_arrays = make_random_scores(rng, frame_count, state_count, structure, scale)
            paths = enumerate_paths(frame_count, state_count)
            scores = compute_path_scores(paths, *score_arrays)
            if scores.max() == -np.inf:
                assert forward(*score_arrays) == -np.inf
                continue
            expected = [np.bincount(column, softmax(scores), state_count) for column in paths.T]
            assert_results_match(score_arrays, scores.max(), logsumexp(scores), expected)


@pytest.mark.parametrize("structure", ["dense", "banded", "left-to-right"])
@pytest.mark.parametrize("scale", [1, 40, 1000])
@pytest.mark.parametrize("state_count", [3, 8, 17, 65])
def test_algorithms_long_input_match_reference(state_count, scale, structure):
    score_arrays = make_random_scores(np.random.default_rng(0), 200, state_count, structure, scale)
    assert_results_match(score_arrays, *compute_reference(*score_arrays), atol=1e-8)


@pytest.mark.parametrize("sigmas", [50, 1000])
def test_algorithms_extreme_outliers_match_reference(sigmas):
    x = np.random.default_rng(0).normal(size=300)
    x[[0, 100, 101, 299]] = sigmas, sigmas, -sigmas, sigmas
    emissions = -0.5 * ((x[:, None] - [-1, 0, 1]) / [0.5, 1, 0.7]) ** 2
    score_arrays = emissions, compute_log(0.85 * np.eye(3) + 0.05), np.zeros(3), np.zeros(3)
    assert_results_match(score_arrays, *compute_reference(*score_arrays), atol=1e-8)


@pytest.mark.parametrize("possible_state", [1, 11])
def test_algorithms_unlikely_only_path_does_not_underflow(possible_state):
    emissions = np.zeros((500, 12))
    emissions[:, possible_state] = -100
    emissions[-1, np.arange(12) != possible_state] = -np.inf
    score_arrays = emissions, compute_log(np.eye(12)), np.zeros(12), np.zeros(12)
    assert_results_match(score_arrays, -50_000, -50_000, np.eye(12)[[possible_state] * 500])


@pytest.mark.parametrize("log_switch", [-200, -340, -700, -750, -5000])
def test_algorithms_tiny_transitions_match_reference(log_switch):
    rng = np.random.default_rng(0)
    emissions = rng.normal(size=(240, 3)) - 100 * (np.repeat([0, 2, 1], 80)[:, None] != np.arange(3))
    score_arrays = emissions, log_switch * (1 - np.eye(3)), np.zeros(3), np.zeros(3)
    assert_results_match(score_arrays, *compute_reference(*score_arrays))


@pytest.mark.parametrize("penalty", [-1e30, -1e300])
def test_algorithms_large_penalty_matches_negative_infinity(penalty):
    score_arrays = make_random_scores(np.random.default_rng(1), 30, 10, "zeros", 1)
    assert_results_match([np.maximum(array, penalty) for array in score_arrays], *compute_reference(*score_arrays))


def test_algorithms_million_frames_stay_accurate():
    # A frame that only state 0 can emit makes the segments independent, so one segment gives the expected result.
    segment, transitions, _, end = make_random_scores(np.random.default_rng(0), 500, 3, "dense", 5)
    segment[-1, 1:] = -np.inf
    end[0] = 0
    best_score, total_score, expected = compute_reference(segment, transitions, transitions[0], end)
    score_arrays = np.tile(segment, (2000, 1)), transitions, transitions[0], end
    log_score, path = viterbi(*score_arrays)
    assert_allclose([log_score, compute_path_scores(path, *score_arrays)], 2000 * best_score, rtol=1e-10)
    assert_allclose(forward(*score_arrays), 2000 * total_score, rtol=1e-10)
    assert abs(posteriors(*score_arrays).reshape(2000, 500, 3) - expected).max() < 1e-9


def test_viterbi_ties_select_lower_state():
    assert viterbi(np.zeros((4, 9)), np.zeros((9, 9)), np.zeros(9))[1].tolist() == [0] * 4


def test_posteriors_array_forms_give_equal_results():
    score_arrays = [array.round() for array in make_random_scores(np.random.default_rng(0), 9, 4, "banded", 3)]
    expected = posteriors(*score_arrays)
    for convert in (np.ndarray.tolist, np.asfortranarray, np.float32, np.ma.array, np.copy):
        converted = [convert(array) for array in score_arrays]
        assert_array_equal(posteriors(*converted), expected)
        assert_array_equal(converted[0], score_arrays[0])


@pytest.mark.parametrize("function", [viterbi, posteriors])
def test_algorithms_impossible_sequence_error_names_first_frame(function):
    score_arrays = compute_log([[1, 1], [1, 1], [0, 1], [0, 0]]), compute_log(np.eye(2)), compute_log([1, 0])
    assert forward(*score_arrays) == -np.inf
    with pytest.raises(ValueError, match=r"impossible.*frame 2$"):
        function(*score_arrays)
    with pytest.raises(ValueError, match=r"frame 1 .*log_end"):
        function(score_arrays[0][:2], *score_arrays[1:], compute_log([0, 1]))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"log_emissions": [[0, 0], [0, np.nan]]}, r"log_emissions\[1, 1\] is nan"),
        ({"log_emissions": np.ma.masked_equal([[0, 0], [1, 0]], 1)}, r"log_emissions\[1, 0\] is masked"),
        ({"log_emissions": [0, 0]}, r"shape \(frames, states\)"),
        ({"log_emissions": np.zeros((0, 2))}, "must not be empty"),
        ({"log_emissions": np.zeros((2, 5))}, r"log_transitions must have shape \(5, 5\)"),
        ({"log_start": [0, np.inf]}, r"log_start\[1\] is inf"),
        ({"log_end": [0]}, r"log_end must have shape \(2,\)"),
    ],
)
def test_forward_invalid_scores_raise(overrides, message):
    score_arrays = {"log_emissions": np.zeros((3, 2)), "log_transitions": np.zeros((2, 2)), "log_start": np.zeros(2)}
    with pytest.raises(ValueError, match=message):
        forward(**score_arrays | overrides)
