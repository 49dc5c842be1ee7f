"""Point costs with per-channel weights and periods, which are values of the ``dist`` parameter."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from typing import Any

import numpy as np

from fastdtw._inputs.adapters import get_library, unwrap_input
from fastdtw._inputs.metrics.metric import Metric
from fastdtw._inputs.metrics.parsing import BaseMetric, parse_metric
from fastdtw._inputs.scalars import check_real
from fastdtw._kernels.pairs import MetricType

__all__ = ["PointMetric"]

_MAX_OPTION = 1e50  # scaled values overflow only if the series have extreme values too
_MIN_PERIOD = 1e-50


@dataclass(frozen=True, repr=False)
class PointMetric(BaseMetric):
    """A built-in point cost with a weight and a period for each channel, which runs at compiled speed.

    A periodic channel's difference is the shorter way around the circle, so 359° and 1° are 2° apart. Averages of
    that channel wrap too. The channels of a frame with several axes are in row-major order. If `weights` or
    `period` is a pandas Series, its index must agree with the columns of the series.

    Parameters
    ----------
    name : str or float, default="cityblock"
        "cityblock", "euclidean", "sqeuclidean", "chebyshev", "cosine", or the order p of a norm.
    weights : float or array-like of shape (channels,), optional
        Nonnegative weights in channel order, with the meaning of ``w`` in `scipy.spatial.distance`: a norm is
        ``sum(weights * abs(a - b) ** p) ** (1 / p)``, and "chebyshev" is the maximum over the channels of positive
        weight.
    period : float or array-like of shape (channels,), optional
        The period of each channel, such as 360 for degrees or 24 for hours. None or ``inf`` marks a linear channel.
        "cosine" does not support periods.

    See Also
    --------
    fastdtw.steps.Independent : Warp each channel separately.

    Examples
    --------
    >>> from fastdtw import dtw_distance
    >>> from fastdtw.metrics import PointMetric
    >>> dtw_distance([350, 359], [350, 1], dist=PointMetric(period=360))
    2.0
    >>> speed_and_heading = PointMetric(weights=[10, 1], period=[None, 360])
    >>> dtw_distance([[5, 350], [6, 359]], [[5, 350], [7, 1]], dist=speed_and_heading)
    12.0
    """

    name: str | float = "cityblock"
    weights: Any = field(default=None, kw_only=True)
    period: Any = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.name is None or callable(self.name) or isinstance(self.name, (tuple, BaseMetric)):
            raise TypeError(f"name must be the name of a built-in metric or the order of a norm, got {self.name!r}")
        vars(self).setdefault("_layout", _read_layout(self.weights, self.period))
        if self.weights is not None:
            object.__setattr__(self, "weights", _validate_weights(self.weights))
        if self.period is not None:
            object.__setattr__(self, "period", _validate_period(self.period))
        object.__setattr__(self, "_metric", self._build_metric())

    def get_metric(self) -> Metric:
        """Return the parsed form that the engine uses."""
        return vars(self)["_metric"]

    def get_parameters(self) -> dict[str, Any]:
        """Return the parameters that `replace` accepts, by name."""
        return {"name": self.name, "weights": self.weights, "period": self.period}

    def __getstate__(self) -> dict[str, Any]:
        return self.get_parameters() | {"_layout": vars(self)["_layout"]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def __repr__(self) -> str:
        options = (f", {key}={value!r}" for key, value in list(self.get_parameters().items())[1:] if value is not None)
        return f"PointMetric({self.name!r}{''.join(options)})"

    def _build_metric(self) -> Metric:
        metric = parse_metric(self.name)
        weights, periods = ((value,) if type(value) is float else value for value in (self.weights, self.period))
        periods = tuple(period or inf for period in periods) if periods and any(periods) else None
        if weights is None and periods is None:
            return metric
        if metric.metric_type == MetricType.HAVERSINE:
            raise ValueError(f"'haversine' supports neither weights nor a period, got {self!r}")
        if metric.metric_type == MetricType.COSINE and periods is not None:
            raise ValueError(f"'cosine' compares directions, not differences, so it has no period; got {self!r}")
        return metric._replace(weights=weights, periods=periods, **vars(self)["_layout"])


def replace_metric_parameters(dist: Any, changes: Mapping[str, Any]) -> PointMetric:
    """Apply grid keys such as ``dist__weights`` to the `dist` parameter."""
    if dist is None:
        return PointMetric().replace(**changes)
    return (dist if isinstance(dist, PointMetric) else PointMetric(dist)).replace(**changes)


def _read_layout(weights: Any, period: Any) -> dict[str, tuple[Any, ...]]:
    """Return the `channel_names` and the `frame_shape` that labeled or multidimensional options imply."""
    layout: dict[str, tuple[Any, ...]] = {}
    for values in (weights, period):
        shape = _convert_to_object_array(values).shape
        if get_library(values) == "pandas" and hasattr(values, "iloc") and len(shape) == 1:
            if values.index.tolist() == list(range(len(values))):  # the default index
                continue
            key, value = "channel_names", tuple(values.index)
        elif len(shape) > 1 and np.prod(shape) > 1:
            key, value = "frame_shape", shape
        else:
            continue
        if layout.setdefault(key, value) != value:
            raise ValueError(f"weights and period must have the same index and shape, got {layout[key]} and {value}")
    return layout


def _validate_weights(weights: Any) -> float | tuple[float, ...]:
    """Convert `weights` to a float, or to a tuple with one float per channel."""
    values = tuple(
        check_real(weight, "each weight", minimum=0, maximum=_MAX_OPTION)
        for weight in _flatten_entries(weights, "weights")
    )
    if not any(values):
        raise ValueError(f"weights must have a positive entry, got {weights!r}")
    return values if _convert_to_object_array(weights).ndim else values[0]


def _validate_period(period: Any) -> float | tuple[float | None, ...] | None:
    """Convert `period` to a float, or to a tuple with one float per channel. None marks a linear channel."""
    values = tuple(
        None
        if value is None or value == inf
        else check_real(value, "each period other than None", minimum=_MIN_PERIOD, maximum=_MAX_OPTION)
        for value in _flatten_entries(period, "period")
    )
    return values if _convert_to_object_array(period).ndim else values[0]


def _convert_to_object_array(values: Any) -> np.ndarray:
    return np.asarray(unwrap_input(values), dtype=object)


def _flatten_entries(values: Any, name: str) -> list[Any]:
    entries = _convert_to_object_array(values).ravel().tolist()
    if isinstance(values, Mapping) or not entries:
        raise ValueError(f"{name} must be a number, or a sequence with one entry per channel; got {values!r}")
    return entries
