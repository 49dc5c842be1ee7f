"""The peers' calls for the elastic measures, with aeon's default parameters, and for soft-DTW with gamma=1."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from asv_benchmarks.comparison.job import PreparedCall, flatten_result
from asv_benchmarks.comparison.peers import add_warmup, convert_to_aeon_layout

_AEON_OPTIONS = {"MSM": {"independent": False}, "EDR": {"epsilon": 1.0}}
_TSDISTANCES_OPTIONS = {"ERP": {"gap_penalty": 0.0}}
_WILDBOAR_OPTIONS = {
    "ADTW": {"p": 1.0},
    "WDTW": {"g": 0.05},
    "MSM": {"c": 1.0},
    "TWE": {"penalty": 1.0, "stiffness": 0.001},
    "ERP": {"g": 0.0},
    "LCSS": {"epsilon": 1.0},
    "EDR": {"epsilon": 1.0},
}


def _make_rescaler(measure: str, length: int) -> Callable[[Any], Any]:
    """Make the conversion of a peer's distance to fastdtw's scale: the peers divide EDR's edit count by `length`."""
    return partial(np.multiply, length if measure == "EDR" else 1)


def _get_aeon_function(measure: str, suffix: str, channel_count: int) -> Callable:
    function = getattr(import_module("aeon.distances"), f"{measure.lower().replace('softdtw', 'soft_dtw')}_{suffix}")
    if measure == "MSM" and channel_count == 1:
        return function  # aeon's default already matches the paper's definition
    return partial(function, **_AEON_OPTIONS.get(measure, {}))


@add_warmup
def prepare_aeon_distance(x, y, measure) -> PreparedCall:
    call = partial(_get_aeon_function(measure, "distance", x[0].size), x.T.copy(), y.T.copy())
    return PreparedCall(call, _make_rescaler(measure, len(x)))


@add_warmup
def prepare_aeon_path(x, y, measure) -> PreparedCall:
    return PreparedCall(
        partial(_get_aeon_function(measure, "alignment_path", 1), x, y),
        lambda result: _make_rescaler(measure, len(x))(result[1]),
    )


@add_warmup
def prepare_aeon_matrix(X, measure) -> PreparedCall:
    call = partial(_get_aeon_function(measure, "pairwise_distance", 1), convert_to_aeon_layout(X))
    return PreparedCall(call, lambda matrix: _make_rescaler(measure, X.shape[1])(extract_upper_triangle(matrix)))


@add_warmup
def prepare_aeon_independent_msm(x, y) -> PreparedCall:
    from aeon.distances import msm_distance

    return PreparedCall(partial(msm_distance, x.T.copy(), y.T.copy(), independent=True))


def extract_upper_triangle(matrix: np.ndarray) -> np.ndarray:
    return matrix[np.triu_indices(len(matrix), 1)]


def prepare_tsdistances_distance(x, y, measure) -> PreparedCall:
    function = getattr(import_module("tsdistances"), f"{measure.lower()}_distance")
    return PreparedCall(partial(function, x, y, par=False, **_TSDISTANCES_OPTIONS.get(measure, {})))


def prepare_wildboar_distance(x, y, measure) -> PreparedCall:
    from wildboar.distance import pairwise_distance

    call = partial(
        pairwise_distance, x, y, metric=measure.lower(), metric_params=_WILDBOAR_OPTIONS[measure] | {"r": 1.0}
    )
    return PreparedCall(call, np.square if measure in ("ADTW", "WDTW") else _make_rescaler(measure, x.shape[-1]))


def prepare_wildboar_matrix(X, measure) -> PreparedCall:
    run, rescale = prepare_wildboar_distance(X, None, measure)
    return PreparedCall(run, lambda matrix: rescale(extract_upper_triangle(matrix)))


@add_warmup
def prepare_tslearn_frechet(x, y) -> PreparedCall:
    from tslearn.metrics import frechet

    return PreparedCall(partial(frechet, x, y))


@add_warmup
def prepare_tslearn_soft_distance(x, y) -> PreparedCall:
    from tslearn.metrics import soft_dtw

    return PreparedCall(partial(soft_dtw, x, y), np.abs)


@add_warmup
def prepare_tslearn_soft_matrix(X) -> PreparedCall:
    from tslearn.metrics import cdist_soft_dtw

    return PreparedCall(partial(cdist_soft_dtw, X), lambda matrix: abs(extract_upper_triangle(matrix)))


@add_warmup
def prepare_tslearn_gradient(x, y) -> PreparedCall:
    from tslearn.metrics import SoftDTW, SquaredEuclidean

    def compute_value_and_gradient() -> tuple[float, np.ndarray]:
        costs = SquaredEuclidean(x, y)
        soft = SoftDTW(costs)
        return soft.compute(), costs.jacobian_product(soft.grad())

    return PreparedCall(compute_value_and_gradient, flatten_result)


@add_warmup
def prepare_tslearn_soft_barycenter(X, compute_objective) -> PreparedCall:
    from tslearn.barycenters import softdtw_barycenter

    return PreparedCall(partial(softdtw_barycenter, X, init=X[0, :, None]), partial(compute_objective, X))


def prepare_forward_backward(loss: Callable, X: np.ndarray, Y: np.ndarray) -> PreparedCall:
    import torch

    x = torch.tensor(X, dtype=torch.float32, requires_grad=True)
    y = torch.tensor(Y, dtype=torch.float32)

    def run_forward_backward() -> np.ndarray:
        values = loss(x, y)
        values.sum().backward()
        return values.detach().numpy()

    return PreparedCall(run_forward_backward)


@add_warmup
def prepare_pysdtw_loss(X, Y) -> PreparedCall:
    from pysdtw import SoftDTW

    return prepare_forward_backward(SoftDTW(use_cuda=False), X, Y)
