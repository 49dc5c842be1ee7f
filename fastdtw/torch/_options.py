"""Conversion of windows and metrics to and from operator arguments, which must be numbers, strings or tensors."""

from collections.abc import Sequence
from dataclasses import fields
from math import isnan, nan
from typing import Any

import torch
from torch import Tensor

from fastdtw import windows
from fastdtw._inputs.metrics.parsing import Metric
from fastdtw.windows import Window, WindowLike, parse_window


def encode_window(window: Any) -> tuple[str | None, Tensor | None]:
    """Return the class name of `window`, and its parameters as a tensor on the host."""
    if window is None:
        return None, None
    name = type(parse_window(window)).__name__
    if isinstance(window, Window):
        return name, torch.tensor(_list_bounds(window), device="cpu")
    values = [getattr(window, field.name) for field in fields(window)]
    return name, torch.tensor([nan if value is None else value for value in values], dtype=torch.float64, device="cpu")


@torch.compiler.assume_constant_result  # Dynamo cannot trace arrays that are backed by bytes.
def _list_bounds(window: Window) -> tuple[tuple[int, ...], tuple[int, ...]]:
    return tuple(window.starts.tolist()), tuple(window.stops.tolist())


def decode_window(name: str | None, parameters: Tensor | None) -> WindowLike:
    """Invert `encode_window`."""
    if name is None or parameters is None:
        return None
    window_class = getattr(windows, name)
    if window_class is Window:
        return Window(*parameters.numpy())
    items = zip(fields(window_class), parameters.tolist(), strict=True)
    return window_class(**{field.name: value for field, value in items if not isnan(value)})


def encode_metric(metric: Metric) -> tuple[int, float, list[float] | None, list[float] | None]:
    """Return the type, the power, the weights and the periods of a built-in metric."""
    weights = None if metric.weights is None else list(metric.weights)
    periods = None if metric.periods is None else list(metric.periods)
    return int(metric.metric_type), metric.power, weights, periods


def decode_metric(
    metric_type: int, power: float, weights: Sequence[float] | None, periods: Sequence[float] | None
) -> Metric:
    """Invert `encode_metric`."""
    return Metric(metric_type, power, None, tuple(weights) if weights else None, tuple(periods) if periods else None)
