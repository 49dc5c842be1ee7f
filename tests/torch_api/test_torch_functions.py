"""Tests of the batched functions on the CPU, against brute force and the NumPy interface."""

import numpy as np
import pytest

import fastdtw
from fastdtw.metrics import PointMetric
from fastdtw.windows import Band, Itakura, Multiscale, Window

torch = pytest.importorskip("torch")
api = fastdtw.torch

WINDOWS = [None, Band(0), Band(2), Band(fraction=0.3), Itakura(), Itakura(1), Itakura(1.3)]


def enumerate_path_costs(costs, penalty):
    """Return the cost of every path from the first cell to the last."""
    if costs.shape == (1, 1):
        return costs[0]
    moves = (costs[1:, 1:], 0), (costs[1:], penalty), (costs[:, 1:], penalty)
    return costs[0, 0] + torch.cat([enumerate_path_costs(rest, penalty) + cost for rest, cost in moves if rest.numel()])


@pytest.mark.parametrize("penalty", [0, 0.7])
def test_soft_dtw_values_and_gradients_match_path_enumeration(penalty):
    costs = torch.tensor(np.random.default_rng(0).normal(size=(3, 4, 5)))
    costs[0, 1, 2] = torch.inf
    costs[1, 1:] = costs[2, :, 3:] = torch.nan
    gammas = torch.tensor([0.5, 1, 2], dtype=torch.float64)
    inputs = costs.requires_grad_(), gammas.requires_grad_()
    original_costs = costs.clone()
    lengths = [4, 1, 3], [5, 4, 3]
    path_costs = [enumerate_path_costs(matrix[:n, :m], penalty) for matrix, n, m in zip(costs, *lengths, strict=True)]
    expected = torch.stack(
        [-gamma * (-sums[sums.isfinite()] / gamma).logsumexp(0) for gamma, sums in zip(gammas, path_costs, strict=True)]
    )
    actual = api.compute_soft_dtw(costs, *lengths, gamma=gammas, penalty=penalty)
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(*(torch.autograd.grad(values, inputs, gammas) for values in (actual, expected)))
    torch.testing.assert_close(costs, original_costs, equal_nan=True)


def test_pair_without_path_is_infinite_with_zero_gradient_and_empty_path():
    costs = torch.ones(2, 3, 3)
    costs[0, 1] = torch.inf
    gamma = torch.tensor(1.0, requires_grad=True)
    values = api.compute_soft_dtw(costs.requires_grad_(), gamma=gamma)
    values.sum().backward()
    distances, paths = api.align_costs(costs)
    assert values[0] == distances[0] == torch.inf
    assert not costs.grad[0].any()
    assert gamma.grad < 0
    assert (paths[0] == -1).all()


@pytest.mark.parametrize("window", WINDOWS, ids=repr)
def test_align_costs_with_ties_matches_numpy_api_at_every_length(window):
    lengths = np.indices((12, 14)).reshape(2, -1) + 1
    costs = torch.tensor(np.random.default_rng(0).integers(0, 3, (lengths.shape[1], 12, 14)), dtype=torch.float64)
    distances, paths = api.align_costs(costs, *lengths, window=window)
    allowed_masks = torch.func.grad(lambda costs: api.compute_soft_dtw(costs, *lengths, window=window).sum())(costs) > 0
    for index, (n, m) in enumerate(lengths.T):
        expected = fastdtw.align_costs(costs[index, :n, :m].numpy(), window=window)
        assert distances[index] == expected.distance
        assert paths[index].tolist() == expected.path.tolist() + [[-1, -1]] * (25 - len(expected.path))
        np.testing.assert_array_equal(allowed_masks[index, :n, :m], expected.window.mask(m))


def test_explicit_window_constrains_path_and_must_match_lengths():
    window = Window([0, 2, 2], [3, 3, 3])
    assert api.align_costs(torch.ones(1, 3, 3), window=window)[1].tolist() == [
        [[0, 0], [0, 1], [1, 2], [2, 2], [-1, -1]]
    ]
    with pytest.raises(ValueError, match="the window has 3 rows, but x has 2"):
        api.align_costs(torch.ones(1, 3, 3), [2], window=window)


@pytest.mark.parametrize("window", [None, Band(1), Itakura(), Multiscale()], ids=repr)
@pytest.mark.parametrize("dist", [None, "cosine", 3, "haversine", PointMetric(2, weights=[1, 3], period=2)], ids=repr)
def test_distance_matrix_padded_batches_match_numpy_api(dist, window):
    X, Y = np.random.default_rng(0).normal(size=(2, 3, 9, 2))
    X[1, 4:] = Y[0, 1:] = np.nan
    for others in None, Y:
        expected = fastdtw.distance_matrix(X, others, dist=dist, window=window)
        other_batch, other_lengths = (None, None) if others is None else (torch.tensor(Y), [1, 9, 9])
        actual = api.distance_matrix(torch.tensor(X), other_batch, [9, 4, 9], other_lengths, dist=dist, window=window)
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    "options", [{}, {"blank": None}, {"open_begin": True, "open_end": True, "wildcard": 2}], ids=str
)
def test_forced_align_padded_batch_matches_single_utterances(options):
    log_probs = torch.tensor(np.random.default_rng(0).normal(size=(2, 9, 4))).log_softmax(2)
    log_probs[1, 5:] = torch.nan
    targets = [[1, 1, 2, 3], [3, 2, -100, -100]]
    scores, labels, spans = api.forced_align(log_probs, targets, [9, 5], [4, 2], **options)
    for index, (frame_count, token_count) in enumerate([(9, 4), (5, 2)]):
        expected = fastdtw.hmm.forced_align(log_probs[index, :frame_count], targets[index][:token_count], **options)
        assert scores[index] == expected.score
        assert labels[index].tolist() == expected.labels.tolist() + [-1] * (9 - frame_count)
        assert spans[index].tolist() == expected.spans.tolist() + [[-1, -1]] * (4 - token_count)


def test_empty_batch_gives_empty_results():
    batch = torch.zeros(0, 3, 4)
    assert api.compute_soft_dtw(batch).shape == (0,)
    assert api.align_costs(batch)[1].shape == (0, 6, 2)
    assert api.forced_align(batch, torch.zeros(0, 2, dtype=torch.int64))[2].shape == (0, 2, 2)
    assert api.distance_matrix(torch.zeros(2, 3, 4), batch).shape == (2, 0)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("compute_soft_dtw", {"x_lengths": [3, 4]}, r"x_lengths\[1\] must be an integer from 1 to 3, got 4"),
        ("compute_soft_dtw", {"gamma": torch.tensor(-1.0)}, "gamma must be"),
        ("compute_soft_dtw", {"gamma": torch.ones(3)}, r"gamma must have shape \(\) or \(2,\)"),
        ("compute_soft_dtw", {"window": Multiscale()}, "needs the series"),
        ("compute_soft_dtw", {}, r"item 1 of the batch.*costs\[2, 1\] is NaN"),
        ("align_costs", {}, r"item 1 of the batch.*costs\[2, 1\] is NaN"),
        ("distance_matrix", {}, r"X\[1\] must be finite.*pass x_lengths"),
        ("distance_matrix", {"y_lengths": [1, 1]}, "y_lengths needs Y"),
        ("distance_matrix", {"Y": torch.zeros(2, 3)}, "same number of channels"),
        ("distance_matrix", {"dist": min}, "must be built in"),
        ("forced_align", {"targets": [[1], [1]]}, "item 1 of the batch.*log_probs"),
        ("forced_align", {"targets": [[1, 0], [1, 2]]}, "item 0 of the batch.*pass target_lengths"),
        ("forced_align", {"targets": [[1, 1, 1]] * 2}, "too long"),
        ("forced_align", {"targets": [1, 2]}, r"shape \(batch, tokens\)"),
    ],
)
def test_invalid_input_raises(name, options, message):
    batch = torch.zeros(2, 3, 4)
    batch[1, 2, 1] = torch.nan
    with pytest.raises(ValueError, match=message):
        getattr(api, name)(batch, **options)
