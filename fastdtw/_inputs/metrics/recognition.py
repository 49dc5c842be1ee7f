"""Recognition of functions that are equivalent to a built-in metric, such as ``lambda a, b: norm(a - b)``.

The function's expression tree is evaluated symbolically, with names resolved at call time. The equivalence depends on
the data too, which `RecognizedMetric.is_valid_for` checks.
"""

import math
import sys
from collections.abc import Iterable
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from fastdtw._inputs.metrics.bytecode import Argument, Attribute, BinaryOperation, Call, parse_expression, resolve_node
from fastdtw._inputs.metrics.known_functions import (
    ALL_FRAME_TYPES,
    MULTICHANNEL,
    SCALAR,
    SCIPY_METRICS,
    SINGLE_CHANNEL,
    VECTOR_FRAME_TYPES,
    get_operation,
    get_scipy_metric_name,
)
from fastdtw._kernels.pairs import MagnitudeClass, classify_magnitudes
from fastdtw._typing import FloatArray

_REWRITE_RULES = {  # (operation, operand) -> result
    ("abs", "differences"): "absolutes",
    ("square", "differences"): "squares",
    ("square", "absolutes"): "squares",
    ("sum", "absolutes"): "cityblock",
    ("sum", "squares"): "sqeuclidean",
    ("max", "absolutes"): "chebyshev",
    ("sqrt", "sqeuclidean"): "euclidean",
    **{("float", metric): metric for metric in SCIPY_METRICS},
}
_ELEMENTWISE_METRICS = {"absolutes": "cityblock", "squares": "sqeuclidean"}  # valid only for one channel
_POWER_OPERATIONS = {2: "square", 0.5: "sqrt"}
_MAX_SAFE_EXPONENT = 250  # terms from 1e-250 to 1e250 can be summed without overflow or underflow


class RecognizedMetric(NamedTuple):
    """The symbolic value of an expression, and the frame types for which it has that value."""

    dist: str | float  # a metric name or a norm's order; during evaluation, also an intermediate such as "squares"
    frame_types: frozenset[str]

    def is_valid_for(self, frames: FloatArray, series_list: Iterable[FloatArray]) -> bool:
        """Return whether the function equals the metric on every frame of the series, and on any mean of frames.

        `frames` is the concatenation of `series_list`.
        """
        if type(frames) is not np.ndarray or frames.ndim > 2 or _get_frame_type(frames) not in self.frame_types:
            return False
        if not _has_safe_magnitudes(frames, self._get_max_power()):
            return False
        return self.dist != "cosine" or not any(map(_may_average_to_zero, series_list))

    def _get_max_power(self) -> float:
        """Return an upper bound on the power to which the function raises a value."""
        if self.dist == "cosine":  # multiplies two squared norms
            return 4
        if self.dist in ("cityblock", "chebyshev", math.inf):
            return 1
        return 2 if isinstance(self.dist, str) else self.dist


def recognize_metric(function: Any) -> RecognizedMetric | None:
    """Return the built-in metric that the body of `function` computes, or None."""
    if type(function) is not FunctionType:
        return None
    result = _evaluate_node(parse_expression(function.__code__), function)
    if result is None or result.dist == "differences":
        return None
    if result.dist in _ELEMENTWISE_METRICS:
        return RecognizedMetric(_ELEMENTWISE_METRICS[str(result.dist)], result.frame_types - {MULTICHANNEL})
    return result


def _evaluate_node(node: Any, function: FunctionType) -> RecognizedMetric | None:
    if isinstance(node, Call):
        return _evaluate_call(node, function)
    if not isinstance(node, BinaryOperation):
        return None
    if node.symbol == "-" and _are_both_arguments((node.left, node.right)):
        return RecognizedMetric("differences", ALL_FRAME_TYPES)
    operand = _evaluate_node(node.left, function)
    if node.symbol == "*" and node.left == node.right:
        return _apply_operation("square", ALL_FRAME_TYPES, operand)
    if node.symbol == "**" and type(power := resolve_node(node.right, function)) in (int, float):
        return _apply_operation(_POWER_OPERATIONS.get(power), ALL_FRAME_TYPES, operand)
    return None


def _evaluate_call(call: Call, function: FunctionType) -> RecognizedMetric | None:
    if isinstance(call.function, Attribute) and not (call.arguments or call.keywords):
        return _evaluate_method_call(call.function, function)
    callee = resolve_node(call.function, function)
    if name := get_scipy_metric_name(callee):
        is_plain_call = _are_both_arguments(call.arguments) and not call.keywords
        return RecognizedMetric(name, VECTOR_FRAME_TYPES) if is_plain_call else None
    if not call.arguments:
        return None
    operation, frame_types = get_operation(callee)
    operand = _evaluate_node(call.arguments[0], function)
    options = [*(("ord", node) for node in call.arguments[1:]), *call.keywords]
    if operation == "norm":
        return _apply_norm(operand, frame_types, [(name, resolve_node(node, function)) for name, node in options])
    return None if options else _apply_operation(operation, frame_types, operand)


def _evaluate_method_call(method: Attribute, function: FunctionType) -> RecognizedMetric | None:
    """Evaluate ``operand.sum()`` or ``operand.max()``."""
    if method.name not in ("sum", "max"):
        return None
    operand = _evaluate_node(method.owner, function)
    if operand is None or operand.frame_types == {SCALAR}:  # math.fabs returns a Python float, which has neither method
        return None
    return _apply_operation(method.name, ALL_FRAME_TYPES, operand)


def _apply_operation(
    operation: str | None, frame_types: frozenset[str], operand: RecognizedMetric | None
) -> RecognizedMetric | None:
    if operand is None:
        return None
    result = _REWRITE_RULES.get((str(operation), str(operand.dist)))
    return None if result is None else RecognizedMetric(result, frame_types & operand.frame_types)


def _apply_norm(
    operand: RecognizedMetric | None, frame_types: frozenset[str], options: list[tuple[str, Any]]
) -> RecognizedMetric | None:
    """Evaluate ``norm(operand, **options)``, of which only the `ord` option is supported."""
    if operand is None or operand.dist != "differences" or [name for name, _ in options] not in ([], ["ord"]):
        return None
    order = dict(options).get("ord")
    if order is None:
        return RecognizedMetric("euclidean", frame_types)
    if type(order) in (int, float) and order >= 1:
        return RecognizedMetric(order, VECTOR_FRAME_TYPES)  # norm rejects `ord` for a scalar
    return None


def _are_both_arguments(nodes: tuple[Any, ...]) -> bool:
    """Return whether `nodes` are exactly the function's two arguments, in either order."""
    return all(isinstance(node, Argument) for node in nodes) and sorted(nodes) == [(0,), (1,)]


def _get_frame_type(frames: FloatArray) -> str:
    if frames.ndim == 1:
        return SCALAR
    return SINGLE_CHANNEL if frames.shape[1] == 1 else MULTICHANNEL


def _has_safe_magnitudes(frames: FloatArray, power: float) -> bool:
    """Return whether `frames` are finite, and their differences raised to `power` stay in range.

    A difference that is below the rounding error of the largest value may underflow, as in the tails of a Gaussian.
    """
    if power <= 2:  # the kernels' classification covers the usual case and is faster
        magnitude_class = np.empty(1, np.uint8)
        classify_magnitudes(frames.reshape(len(frames), -1), np.array([len(frames)], np.intp), magnitude_class)
        if magnitude_class.item() == MagnitudeClass.ORDINARY:
            return True
    limit = 10 ** (_MAX_SAFE_EXPONENT / power)
    max_magnitude = np.abs(frames).max()
    can_underflow = power > 1 and max_magnitude > 0 and max_magnitude * sys.float_info.epsilon < 1 / limit
    return bool(max_magnitude <= limit and not can_underflow)


def _may_average_to_zero(series: FloatArray) -> bool:
    """Return whether consecutive frames may sum to the zero vector, for which SciPy's cosine distance is NaN.

    Two prefix sums are then equal, and so are their projections onto any vector.
    """
    weights = np.sqrt(np.arange(series.shape[1]) + math.pi)  # no integer combination of these is zero
    prefix_sums = np.sort(np.append(0, (series @ weights).cumsum()))
    tolerance = (len(series) * np.abs(prefix_sums).max() + (np.abs(series) @ weights).sum()) * sys.float_info.epsilon
    return bool(np.diff(prefix_sums).min() <= tolerance)
