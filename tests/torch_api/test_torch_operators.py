"""Tests of the operators under autocast, `torch.func`, `torch.compile` and `opcheck`."""

from functools import partial

import numpy as np
import pytest

import fastdtw
from fastdtw.metrics import PointMetric
from fastdtw.windows import Band, Itakura, Window

torch = pytest.importorskip("torch")
api = fastdtw.torch

LENGTHS = torch.tensor([5, 3])
TARGETS = torch.tensor([[1, 2], [3, 0]])
WINDOW = Window([0, 0, 1, 1, 2], [2, 3, 3, 4, 4])
OTHER_BATCH = torch.linspace(0, 1, 24, dtype=torch.float64).view(2, 3, 4)
WEIGHTED_LOSS = api.SoftDTWLoss(0.5, window=Band(2), dist=PointMetric(2, weights=[1, 2, 3, 4]), penalty=0.1)
CUSTOM_LOSS = api.SoftDTWLoss(dist=lambda x, y: (x @ y.mT).cos())
DEFAULT_LOSS = api.SoftDTWLoss()

DIFFERENTIABLE_CALLS = {
    "default_loss": lambda batch: DEFAULT_LOSS(batch, OTHER_BATCH),
    "weighted_loss": lambda batch: WEIGHTED_LOSS(OTHER_BATCH, batch, y_lengths=[5, 3]),
    "custom_loss": lambda batch: CUSTOM_LOSS(batch, OTHER_BATCH, LENGTHS),
    "soft_dtw": lambda batch: api.compute_soft_dtw(batch, LENGTHS, gamma=batch[0, 0, 0].exp(), window=Itakura()),
}
CALLS = DIFFERENTIABLE_CALLS | {
    "align_costs": lambda batch: api.align_costs(batch, window=WINDOW),
    "forced_align": lambda batch: api.forced_align(batch, TARGETS, LENGTHS, [2, 1], open_end=True, wildcard=3),
    "distance_matrix": lambda batch: api.distance_matrix(batch, None, LENGTHS, dist=2, window=Band(fraction=0.5)),
}


def make_batch(*mapped_shape):
    return torch.tensor(np.random.default_rng(0).normal(size=(*mapped_shape, 2, 5, 4)))


def compute_gradient(call, batch):
    batch = batch.detach().requires_grad_()
    return torch.autograd.grad(call(batch).sum(), batch)[0]


@pytest.mark.parametrize("name", CALLS)
def test_operator_passes_opcheck(name):
    calls = []

    class Recorder(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, arguments=(), options=None):
            if operator.namespace == "fastdtw":
                calls.append((operator, arguments))
            return operator(*arguments, **options or {})

    with Recorder():
        CALLS[name](make_batch().requires_grad_())
    operator, arguments = calls[0]
    arguments = [
        argument.detach().requires_grad_(argument.requires_grad) if isinstance(argument, torch.Tensor) else argument
        for argument in arguments
    ]
    assert set(torch.library.opcheck(operator, arguments).values()) == {"SUCCESS"}


@pytest.mark.parametrize("name", CALLS)
def test_compile_fullgraph_matches_eager(name):
    call = CALLS[name]
    compiled = torch.compile(call, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(make_batch().requires_grad_()), call(make_batch()))
    if name in DIFFERENTIABLE_CALLS:
        torch.testing.assert_close(compute_gradient(compiled, make_batch()), compute_gradient(call, make_batch()))


def test_compiled_function_follows_changed_window():
    compiled = torch.compile(api.compute_soft_dtw, fullgraph=True, backend="eager")
    for window in WINDOW, Window([0] * 5, [4] * 5), Band(0), Band(2):
        assert torch.equal(compiled(make_batch(), window=window), api.compute_soft_dtw(make_batch(), window=window))


def test_compiled_loss_follows_annealed_gamma_and_new_shapes():
    loss = api.SoftDTWLoss()
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    for length in range(2, 14):  # More steps than Dynamo's recompilation limit.
        loss.gamma = 1 / length
        x = torch.linspace(0, 1, 2 * length).view(2, length)
        torch.testing.assert_close(compiled(x, x.square()), loss(x, x.square()))


@pytest.mark.parametrize("name", CALLS)
def test_vmap_matches_loop(name):
    batches = make_batch(3)
    actual = torch.vmap(CALLS[name], in_dims=1)(batches.movedim(0, 1))
    for index, batch in enumerate(batches):
        outputs = tuple(output[index] for output in actual) if isinstance(actual, tuple) else actual[index]
        torch.testing.assert_close(outputs, CALLS[name](batch))


@pytest.mark.parametrize("name", DIFFERENTIABLE_CALLS)
def test_function_transforms_match_autograd(name):
    call = DIFFERENTIABLE_CALLS[name]
    batches = make_batch(3)
    expected = torch.stack([compute_gradient(call, batch) for batch in batches])
    torch.testing.assert_close(torch.vmap(torch.func.grad(lambda batch: call(batch).sum()))(batches), expected)
    torch.testing.assert_close(torch.func.grad(lambda batches: torch.vmap(call)(batches).sum())(batches), expected)
    torch.testing.assert_close(compute_gradient(torch.vmap(call), batches), expected)
    torch.testing.assert_close(torch.func.jacrev(call)(batches[0]).sum(0), expected[0])
    torch.testing.assert_close(torch.func.jacfwd(call)(batches[0]).sum(0), expected[0])


def test_nested_grad_differentiates_value_for_outer_argument():
    def compute_value(y):
        return torch.func.grad_and_value(lambda x: DEFAULT_LOSS(x, y).sum())(OTHER_BATCH)[1]

    expected = compute_gradient(partial(DEFAULT_LOSS, OTHER_BATCH), make_batch())
    torch.testing.assert_close(torch.func.grad(compute_value)(make_batch()), expected)


def test_forward_mode_under_no_grad_keeps_tangent():
    call = DIFFERENTIABLE_CALLS["default_loss"]
    batch, tangent = make_batch(2)
    expected = (compute_gradient(call, batch) * tangent).sum((1, 2))
    forward_ad = torch.autograd.forward_ad
    with torch.no_grad(), forward_ad.dual_level():
        torch.testing.assert_close(forward_ad.unpack_dual(call(forward_ad.make_dual(batch, tangent))).tangent, expected)


def test_hessian_is_nan_rather_than_zero():
    assert torch.func.hessian(lambda costs: api.compute_soft_dtw(costs).sum())(make_batch()).isnan().all()


@pytest.mark.parametrize("options", [{}, {"dist": "cosine"}, {"penalty": 0.1}], ids=str)
def test_loss_under_float16_autocast_is_float32_and_unchanged(options):
    x, y = torch.tensor(2 * np.random.default_rng(0).normal(size=(2, 1, 400, 80)), dtype=torch.float16)
    loss = api.SoftDTWLoss(**options)
    with torch.autocast("cpu", torch.float16):
        actual = loss(x, y)
    torch.testing.assert_close(actual, loss(x.double(), y.double()).float(), rtol=1e-5, atol=0)
