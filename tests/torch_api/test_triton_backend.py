"""Tests of the Triton back end against the CPU back end, through the public functions."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fastdtw
from fastdtw.metrics import PointMetric
from fastdtw.windows import Band, Itakura, Window

torch = pytest.importorskip("torch")
api = fastdtw.torch

X_LENGTHS = torch.tensor([10, 1, 5])
Y_LENGTHS = torch.tensor([6, 4, 1])


def make_batch(lengths, *frame_shape, seed=0):
    batch = torch.tensor(np.random.default_rng(seed).normal(size=(len(lengths), int(max(lengths)), *frame_shape)))
    batch[torch.arange(batch.shape[1]) >= lengths[:, None]] = torch.nan
    return batch


def run_on_device(call, tensors, device):
    """Return the outputs of `call` and, if they are differentiable, the gradients of their sum."""
    tensors = [tensor.detach().to(device).requires_grad_(tensor.is_floating_point()) for tensor in tensors]
    outputs = call(*tensors)
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    assert {output.device.type for output in outputs} == {device}
    if outputs[0].requires_grad:
        outputs += torch.autograd.grad(outputs[0].sum(), [tensor for tensor in tensors if tensor.requires_grad])
    return [output.detach().cpu() for output in outputs]


@pytest.fixture
def run_on_triton(triton_device):
    def run(call, *tensors, **options):
        with triton_device(**options) as device:
            return run_on_device(call, tensors, device)

    return run


@pytest.fixture
def compare_backends(run_on_triton):
    def compare(call, *tensors):
        torch.testing.assert_close(run_on_triton(call, *tensors), run_on_device(call, tensors, "cpu"))

    return compare


@pytest.mark.parametrize(
    ("window", "dtype"), [(None, torch.float32), (Band(1), torch.float64), (Itakura(), torch.bfloat16)], ids=str
)
def test_cost_functions_match_cpu(compare_backends, window, dtype):
    costs = make_batch(X_LENGTHS, 6).round().to(dtype)  # Integers have ties.
    costs[0, 4, 2] = costs[2, 3, 0] = torch.inf  # The latter blocks every path.
    compare_backends(lambda *tensors: api.align_costs(*tensors, window=window), costs, X_LENGTHS, Y_LENGTHS)
    compare_backends(
        lambda *tensors: api.compute_soft_dtw(*tensors, window=window, penalty=0.3 if window else 0),
        *(costs, X_LENGTHS, Y_LENGTHS),
    )


def test_gamma_gradient_matches_cpu_with_large_float32_costs(compare_backends):
    costs = (1000 + make_batch(X_LENGTHS, 6)).float()
    compare_backends(
        lambda gamma, *tensors: api.compute_soft_dtw(*tensors, gamma=gamma), torch.tensor(0.5), costs, X_LENGTHS
    )


@pytest.mark.parametrize(
    "options", [{"window": Band(2), "penalty": 0.1}, {"dist": "cosine", "divergence": False}], ids=str
)
def test_loss_matches_cpu_in_several_chunks(compare_backends, monkeypatch, options):
    monkeypatch.setattr("fastdtw.torch._series_loss._MAX_GPU_CHUNK_CELLS", 200)
    x, y = make_batch(X_LENGTHS, 2), make_batch(Y_LENGTHS, 2, seed=1)
    compare_backends(api.SoftDTWLoss(0.5, **options), x, y, X_LENGTHS, Y_LENGTHS)


def test_loss_float32_gradients_are_within_documented_tolerance(run_on_triton):
    x, y = torch.tensor(1000 + 30 * np.random.default_rng(0).normal(size=(2, 1, 512, 8)), dtype=torch.float32)
    loss = api.SoftDTWLoss(0.1, divergence=False)
    actual_results = run_on_triton(loss, x, y, block_size=1024)
    for actual, expected in zip(actual_results, run_on_device(loss, [x.double(), y.double()], "cpu"), strict=True):
        assert actual.dtype == torch.float32
        assert (actual - expected).norm() < 1e-3 * expected.norm()


@pytest.mark.parametrize(
    ("dist", "window", "dtype"),
    [
        (None, None, torch.float32),
        ("sqeuclidean", Band(1), torch.float64),
        ("cosine", Band(0), torch.float32),
        ("chebyshev", Band(fraction=0.3), torch.float64),
        (PointMetric(2, weights=[1, 3]), None, torch.float32),
        (3, Band(2), torch.float32),
        (900, None, torch.float64),
        ("haversine", None, torch.float64),
        (None, Itakura(), torch.float64),
    ],
    ids=str,
)
def test_distance_matrix_matches_cpu(compare_backends, dist, window, dtype):
    X, Y = make_batch(X_LENGTHS[:2], 2).to(dtype), make_batch(Y_LENGTHS, 2, seed=1).to(dtype)
    X[0, 3] = 0
    compare_backends(
        lambda *tensors: api.distance_matrix(*tensors, dist=dist, window=window), X, Y, X_LENGTHS[:2], Y_LENGTHS
    )


@pytest.mark.parametrize("blank", [0, None])
@pytest.mark.parametrize(
    "options", [{}, {"open_end": True}, {"open_begin": True, "open_end": True, "wildcard": 3}], ids=str
)
def test_forced_align_matches_cpu(compare_backends, blank, options):
    input_lengths = torch.tensor([11, 6, 4, 3])
    targets = torch.tensor([[1, 1, 2, 3, 2, 1], [3, 2, 9, 9, 9, 9], [2, 3, 0, 0, 0, 0], [1, -100, 0, 0, 0, 0]])
    compare_backends(
        lambda *tensors: api.forced_align(*tensors, blank=blank, **options),
        make_batch(input_lengths, 4).round().float() * 2 - 5,
        targets,
        input_lengths,
        torch.tensor([6, 2, 2, int(blank is None)]),
    )


def test_invalid_lengths_on_device_affect_only_their_items(run_on_triton):
    batch = torch.ones(4, 3, 3)
    lengths = torch.tensor([0, 2**40, -5, 3])
    expected = [True, True, True, False]
    for call in api.compute_soft_dtw, lambda batch, lengths: api.SoftDTWLoss()(batch, batch, None, lengths):
        assert run_on_triton(call, batch, lengths)[0].isnan().tolist() == expected
    distances, paths = run_on_triton(api.align_costs, batch, lengths)
    assert distances.isnan().tolist() == (paths == -1).flatten(1).all(1).tolist() == expected
    (matrix,) = run_on_triton(api.distance_matrix, batch[:1], batch, lengths[3:], lengths)
    assert matrix.isnan().tolist() == [expected]


def test_invalid_values_on_device_give_nan(run_on_triton):
    batch = torch.ones(3, 3, 3)
    batch[0, 1, 1] = torch.nan
    values = run_on_triton(
        lambda costs, gamma: api.compute_soft_dtw(costs, gamma=gamma), batch, torch.tensor([1, 0, 1])
    )
    assert values[0].isnan().tolist() == [True, True, False]
    assert run_on_triton(api.SoftDTWLoss(), batch, batch)[0].isnan().tolist() == [True, False, False]
    assert run_on_triton(api.align_costs, batch)[0].isnan().tolist() == [True, False, False]
    assert run_on_triton(api.distance_matrix, batch[:2])[0].isnan().tolist() == [[True, True], [True, False]]


def test_explicit_window_on_device_gives_no_path_for_other_lengths(run_on_triton):
    window = Window([0, 2, 2], [3, 3, 3])
    distances, _ = run_on_triton(
        lambda *tensors: api.align_costs(*tensors, window=window), torch.ones(2, 3, 3), torch.tensor([3, 2])
    )
    assert distances.tolist() == [4, torch.inf]


def test_invalid_transcripts_on_device_affect_only_their_items(run_on_triton):
    log_probs = -torch.ones(8, 3, 3)
    log_probs[5, 1, 2] = torch.nan
    targets = torch.tensor([[1, 3, 1], [-(2**40), 1, 1], [0, 1, 1], *[[1, 1, 1]] * 5])
    input_lengths = torch.tensor([3, 3, 3, 99, 3, 3, 3, 3])
    target_lengths = torch.tensor([2, 2, 2, 2, 99, 2, 3, 2])
    scores, labels, spans = run_on_triton(api.forced_align, log_probs, targets, input_lengths, target_lengths)
    np.testing.assert_array_equal(scores, [np.nan] * 6 + [-np.inf, -3])
    assert (labels[:-1] == -1).all()
    assert (spans[:-1] == -1).all()
    assert labels[-1].tolist() == [1, 0, 1]


def test_public_functions_never_synchronize_and_their_kernels_compile_for_sm_90():
    pytest.importorskip("triton")
    environment = os.environ | {"TRITON_INTERPRET": "0"}
    script = Path(__file__).with_name("compile_kernels.py")
    result = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
