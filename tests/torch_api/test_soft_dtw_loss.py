"""Tests of SoftDTWLoss against the reference recurrence and finite differences."""

import copy
import pickle
import subprocess
import sys
import threading

import numpy as np
import pytest
from helpers import elastic
from helpers.reference import make_window_mask
from joblib import parallel_config

import fastdtw
from fastdtw._kernels import warp
from fastdtw.metrics import PointMetric
from fastdtw.soft import gradient
from fastdtw.steps import SoftDivergence, SoftDTW
from fastdtw.windows import Band, Itakura, Multiscale

torch = pytest.importorskip("torch")
SoftDTWLoss = fastdtw.torch.SoftDTWLoss

X_LENGTHS = [7, 1, 4]
Y_LENGTHS = [2, 5, 5]


def make_batch(*shape, seed=0, requires_grad=True):
    return torch.tensor(np.random.default_rng([seed, *shape]).normal(size=shape), requires_grad=requires_grad)


@pytest.fixture
def set_thread_count():
    original_count = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(original_count)


@pytest.fixture(name="gradient_calls")
def record_gradient_calls(monkeypatch):
    """Record the thread id of each call to the gradient kernel."""
    thread_ids = []
    kernel = warp.sum_gradients

    def record_call(*arguments):
        thread_ids.append(threading.get_ident())
        kernel(*arguments)

    monkeypatch.setattr(warp, "sum_gradients", record_call)
    return thread_ids


@pytest.mark.parametrize("window", [None, Band(1), Itakura()], ids=repr)
@pytest.mark.parametrize("divergence", [True, False])
def test_loss_padded_batch_matches_reference_and_passes_gradcheck(divergence, window):
    x, y = make_batch(3, 7, 2), make_batch(3, 5, 2)
    loss = SoftDTWLoss(0.3, divergence, window)
    measure = SoftDivergence(0.3) if divergence else SoftDTW(0.3)
    expected = [
        elastic.compute_distance(a[:n], b[:m], measure, "sqeuclidean", lambda n, m: make_window_mask(window, n, m))
        for a, b, n, m in zip(x.tolist(), y.tolist(), X_LENGTHS, Y_LENGTHS, strict=True)
    ]
    assert loss(x, y, X_LENGTHS, Y_LENGTHS).tolist() == pytest.approx(expected, rel=1e-12)
    assert torch.autograd.gradcheck(lambda x, y: loss(x, y, X_LENGTHS, Y_LENGTHS), (x, y))


@pytest.mark.parametrize("dist", [None, "euclidean", "cosine", 3])
def test_loss_other_point_costs_pass_gradcheck(dist):
    x, y = make_batch(2, 4, 3), make_batch(2, 5, 3)
    loss = SoftDTWLoss(dist=dist)
    assert torch.autograd.gradcheck(lambda x: loss(x, y.detach()), x)
    assert torch.autograd.gradcheck(lambda y: loss(x.detach(), y), y)


def test_loss_equal_series_gives_zero_divergence():
    x = make_batch(4, 30, 2)
    assert SoftDTWLoss()(x, x).tolist() == [0] * 4
    assert (SoftDTWLoss(divergence=False)(x, x) < 0).all()


@pytest.mark.parametrize("padding_value", [np.nan, np.inf, 1e308])
def test_loss_arbitrary_padding_has_zero_gradient(padding_value):
    x, y = make_batch(3, 7, 2, requires_grad=False), make_batch(3, 5, 2, requires_grad=False)
    for k in range(3):
        x[k, X_LENGTHS[k] :] = y[k, Y_LENGTHS[k] :] = padding_value
    original_x = x.clone()
    values = SoftDTWLoss()(x.requires_grad_(), y.requires_grad_(), torch.tensor(X_LENGTHS), np.array(Y_LENGTHS))
    values.sum().backward()
    np.testing.assert_array_equal(x.detach(), original_x)
    for k, (n, m) in enumerate(zip(X_LENGTHS, Y_LENGTHS, strict=True)):
        value, dx, dy = gradient(x[k, :n].tolist(), y[k, :m].tolist())
        assert (values[k], x.grad[k, :n].tolist(), y.grad[k, :m].tolist()) == (value, dx.tolist(), dy.tolist())
        assert not x.grad[k, n:].any()
        assert not y.grad[k, m:].any()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64], ids=str)
def test_loss_any_float_dtype_matches_float64(dtype):
    x = make_batch(2, 9, 2).detach().to(dtype).requires_grad_()
    y = make_batch(2, 8, 2).detach().to(dtype)
    values = SoftDTWLoss()(x, y)
    values.sum().backward()
    assert (values.dtype, x.grad.dtype, values.device) == (torch.promote_types(dtype, torch.float32), dtype, x.device)
    assert torch.equal(values, SoftDTWLoss()(x.double(), y.double()).to(values.dtype))


def test_loss_any_batch_layout_gives_identical_values():
    loss = SoftDTWLoss()
    x = make_batch(3, 6, 1)
    y = torch.arange(15).reshape(3, 5, 1)
    expected = loss(x, y.double())
    assert torch.equal(loss(x, y), expected)
    assert torch.equal(loss(x[..., 0], y), expected)
    assert torch.equal(loss(x.transpose(0, 1).contiguous().transpose(0, 1), y[..., 0]), expected)
    assert loss(y, y).dtype == torch.get_default_dtype()
    assert torch.autograd.gradcheck(lambda x: loss(x[..., 0], y[:1].expand(3, 5, 1)), x)
    assert torch.autograd.gradcheck(lambda x: loss(x.mT, x.mT.flip(1)), make_batch(2, 3, 4))
    loss(x[:0], y[:0], []).sum().backward()
    assert not x.grad.any()


def test_loss_without_required_gradient_skips_gradient_kernel(gradient_calls):
    x, y = make_batch(2, 6), make_batch(2, 5)
    loss = SoftDTWLoss()
    with torch.no_grad():
        no_grad_values = loss(x, y)
    with torch.inference_mode():
        loss(x, y)
    loss(x.detach(), y.detach())
    assert not gradient_calls
    loss(x, y.detach())
    assert len(gradient_calls) == 2  # The terms (x, y) and (x, x), but not (y, y).
    assert torch.equal(loss(x, y), no_grad_values)


def test_loss_any_thread_count_is_bitwise_identical(set_thread_count, gradient_calls):
    lengths = np.random.default_rng(0).integers(200, 301, 50)
    results = []
    for thread_count in 1, 3:
        set_thread_count(thread_count)
        gradient_calls.clear()
        x, y = make_batch(50, 300), make_batch(50, 290)
        with parallel_config("loky", n_jobs=2):
            values = SoftDTWLoss()(x, y, lengths)
        values.sum().backward()
        assert len(gradient_calls) == 3 * thread_count
        assert (threading.get_ident() in gradient_calls) == (thread_count == 1)
        results.append([values, x.grad, y.grad])
    assert all(map(torch.equal, *results))


def test_backward_second_derivative_raises_but_retain_graph_works():
    x = make_batch(2, 5)
    total = SoftDTWLoss()(x, make_batch(2, 4)).sum()
    first, second = (torch.autograd.grad(total, x, retain_graph=True)[0] for _ in range(2))
    assert torch.equal(first, second)
    (differentiable_gradient,) = torch.autograd.grad(total, x, create_graph=True)
    assert torch.equal(differentiable_gradient, first)
    with pytest.raises(NotImplementedError, match="no second derivative"):
        (total + differentiable_gradient.square().sum()).backward()


def test_loss_modified_gamma_survives_copy_and_pickle():
    x, y = make_batch(2, 5), make_batch(2, 4)
    loss = SoftDTWLoss(window=Band(2))
    loss.gamma = 0.1
    for loss_copy in loss, copy.deepcopy(loss), pickle.loads(pickle.dumps(loss)):
        assert repr(loss_copy) == "SoftDTWLoss(gamma=0.1, divergence=True, window=Band(2), dist='sqeuclidean')"
        assert torch.equal(loss_copy(x, y), SoftDTWLoss(0.1, window=Band(2))(x, y))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"x": np.zeros((2, 5))}, TypeError, "x must be a tensor"),
        ({"y": torch.zeros(2, 5, dtype=torch.complex64)}, TypeError, "y must be a tensor of real numbers"),
        ({"x": torch.zeros(5)}, ValueError, r"shape \(batch, n, channels\)"),
        ({"x": torch.zeros(2, 0)}, ValueError, r"got \(2, 0\)"),
        ({"x": torch.zeros(3, 5)}, ValueError, "may differ only in n"),
        ({"x": torch.zeros(2, 5, 2)}, ValueError, "may differ only in n"),
        ({"x_lengths": [5, 6]}, ValueError, r"x_lengths\[1\] must be an integer from 1 to 5, got 6"),
        ({"y_lengths": [0, 1]}, ValueError, r"y_lengths\[0\] must be an integer from 1 to 4, got 0"),
        ({"y_lengths": [1.5, 1]}, ValueError, "got 1.5"),
        ({"x_lengths": torch.ones(2, 5, dtype=bool)}, ValueError, "x_lengths must be 2 integers"),
        ({"y": torch.tensor([[0, 0], [0, np.nan]])}, ValueError, r"y\[1\] must be finite.*pass y_lengths"),
        ({"y": make_batch(2, 4) * 1e200}, OverflowError, r"x\[0\] with y\[0\]"),
    ],
)
def test_loss_invalid_input_raises(arguments, error, message):
    with pytest.raises(error, match=message):
        SoftDTWLoss()(**{"x": make_batch(2, 5), "y": make_batch(2, 4)} | arguments)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gamma": 0}, "gamma must be"),
        ({"window": Multiscale()}, "with itself"),
        ({"penalty": -1}, "penalty must be"),
        ({"dist": min, "window": Multiscale(), "divergence": False}, "needs the series"),
    ],
)
def test_loss_invalid_option_raises_at_construction(options, message):
    with pytest.raises(ValueError, match=message):
        SoftDTWLoss(**options)


def test_loss_channels_first_input_warns():
    with pytest.warns(UserWarning, match="cannot be warped"):
        SoftDTWLoss()(make_batch(2, 1, 20), make_batch(2, 1, 20, seed=1))


def test_import_without_torch_raises_with_install_hint():
    source = "import sys; sys.modules['torch'] = None; import fastdtw.soft; fastdtw.torch"
    result = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
    assert "ImportError: fastdtw.torch needs PyTorch; install it" in result.stderr


def compute_squared_distances(x, y):
    return (x[:, :, None] - y[:, None]).square().sum(3)


def compute_values_and_gradients(loss, x, y, *lengths):
    values = loss(x, y, *lengths)
    return values, *torch.autograd.grad(values.sum(), (x, y))


@pytest.mark.parametrize("window", [None, Band(1)], ids=repr)
@pytest.mark.parametrize("options", [{}, {"divergence": False}, {"penalty": 0.4}], ids=str)
def test_loss_callable_dist_matches_builtin_despite_nan_padding(options, window):
    x, y = make_batch(3, 7, 2), make_batch(3, 5, 2)
    with torch.no_grad():
        x[1, 1:] = y[0, 2:] = torch.nan
    actual, expected = (
        compute_values_and_gradients(SoftDTWLoss(0.3, window=window, dist=dist, **options), x, y, X_LENGTHS, Y_LENGTHS)
        for dist in (compute_squared_distances, "sqeuclidean")
    )
    torch.testing.assert_close(actual, expected)


def test_loss_module_dist_and_gamma_are_trainable_parameters():
    class LearnedCost(torch.nn.Linear):
        def forward(self, x, y):
            return compute_squared_distances(super().forward(x), y)

    loss = SoftDTWLoss(torch.nn.Parameter(torch.tensor(0.5)), False, dist=LearnedCost(2, 3).double())
    x = make_batch(2, 5, 2, requires_grad=False)
    x[0, 3:] = torch.nan
    loss(x, make_batch(2, 4, 3), [3, 5]).sum().backward()
    assert [bool(parameter.grad.abs().min() > 0) for parameter in loss.parameters()] == [True] * 3


@pytest.mark.parametrize("dist", ["sqeuclidean", compute_squared_distances])
def test_loss_gamma_gradient_passes_gradcheck(dist):
    x, y = make_batch(3, 7, 2), make_batch(3, 5, 2)
    assert torch.autograd.gradcheck(
        lambda gamma: SoftDTWLoss(gamma, window=Band(2), dist=dist, penalty=0.2)(x, y, X_LENGTHS, Y_LENGTHS),
        torch.tensor(0.7, dtype=torch.float64, requires_grad=True),
    )


@pytest.mark.parametrize(
    "dist",
    [
        *[None, "sqeuclidean", "euclidean", "chebyshev", "cosine", "haversine", 0.5, 3, 800],
        PointMetric("sqeuclidean", weights=[2, 0.5]),
        PointMetric("cosine", weights=[2, 0.5]),
        PointMetric("sqeuclidean", weights=[2, 3], period=[1.5, None]),
        PointMetric(3, weights=[0, 3], period=2),
    ],
    ids=repr,
)
def test_loss_cost_tensors_match_cell_by_cell_kernels(dist):
    x, y = make_batch(3, 7, 2), make_batch(3, 5, 2)
    with torch.no_grad():
        x[0, 2] = y[0, 1] = 0
    learned_gamma = torch.tensor(0.75, requires_grad=True)  # It needs the cost tensors.
    actual, expected = (
        compute_values_and_gradients(SoftDTWLoss(gamma, dist=dist), x, y, X_LENGTHS, Y_LENGTHS)
        for gamma in (learned_gamma, 0.75)
    )
    torch.testing.assert_close(actual, expected)


def test_loss_wide_cosine_matches_numpy_api(gradient_calls):
    x, y = make_batch(2, 40, 64), make_batch(2, 33, 64)
    loss = SoftDTWLoss(0.1, dist="cosine")
    actual = compute_values_and_gradients(loss, x, y)
    assert not gradient_calls
    assert loss(x, x).tolist() == [0, 0]
    for index in range(2):
        expected = gradient(x[index].tolist(), y[index].tolist(), steps=SoftDivergence(0.1), dist="cosine")
        for actual_result, expected_result in zip(actual, expected, strict=True):
            np.testing.assert_allclose(actual_result[index].detach(), expected_result, atol=1e-11)


@pytest.mark.parametrize(("offset", "scale"), [(0, 30), (1000, 30), (1000, 1), (0, 1e-30)])
def test_loss_wide_cosine_in_float32_is_within_documented_tolerance(offset, scale):
    x, y = ((offset + scale * make_batch(1, 512, 64, seed=seed)).float() for seed in range(2))
    loss = SoftDTWLoss(0.1, dist="cosine")
    expected_results = compute_values_and_gradients(loss, x.double(), y.double())
    for actual, expected in zip(compute_values_and_gradients(loss, x, y), expected_results, strict=True):
        assert (actual - expected).norm() < 1e-3 * expected.norm()


def test_loss_wide_cosine_of_nearly_equal_series_is_not_negative():
    x = make_batch(16, 40, 64).float()
    assert (SoftDTWLoss(dist="cosine")(x, 1.1 * x) >= 0).all()


def test_loss_multiscale_window_matches_numpy_api():
    x, y = make_batch(1, 40), make_batch(1, 33)
    expected = gradient(x[0].tolist(), y[0].tolist(), steps=SoftDTW(), window=Multiscale(2))[0]
    assert SoftDTWLoss(1, False, Multiscale(2))(x, y).item() == expected


def test_loss_callable_with_invalid_result_shape_raises():
    with pytest.raises(ValueError, match=r"must have shape \(2, 5, 4\), got \(2, 4, 5\)"):
        SoftDTWLoss(dist=lambda x, y: y @ x.mT)(make_batch(2, 5), make_batch(2, 4))
