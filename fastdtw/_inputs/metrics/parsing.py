"""Parsing of the `dist` parameter into a `Metric`."""

import sys
from collections.abc import Iterable
from math import inf
from typing import Any

from fastdtw._inputs.metrics.known_functions import get_scipy_metric_name
from fastdtw._inputs.metrics.metric import Metric as Metric
from fastdtw._inputs.parameters import ParameterValue
from fastdtw._inputs.scalars import check_real
from fastdtw._kernels.pairs import MetricType
from fastdtw._kernels.registry import METRICS, RULES, select_by_trait
from fastdtw._typing import Dist, FloatArray


class BaseMetric(ParameterValue):
    """Base class of the `dist` values in `fastdtw.metrics`, which this layer cannot import."""

    def get_metric(self) -> Metric:
        """Return the parsed form that the engine uses."""
        raise NotImplementedError


NAMED_METRICS = {name: Metric(MetricType[name.upper()]) for name in sorted(select_by_trait(METRICS, "has_name"))}
NAMED_METRICS["haversine"] = Metric(MetricType.HAVERSINE, periods=(inf, 360.0))  # averages wrap the longitude
_NORMS_BY_ORDER = {
    1: Metric(MetricType.CITYBLOCK, 1.0),
    2: Metric(MetricType.EUCLIDEAN, 2.0),
    inf: Metric(MetricType.CHEBYSHEV, inf),
}
DEFAULT_METRIC = _NORMS_BY_ORDER[1]
_INTEGER_ORDERS = range(16)  # the kernels compute these powers by multiplication
_MEASURE_NAMES = {*RULES, "softdtw", "softdivergence"} - {"standard", "weighted", "arow"}


def parse_metric(dist: Dist) -> Metric:
    """Parse None, a metric name, a `PointMetric`, a callable, a `scipy.LowLevelCallable` or the order of a norm."""
    if dist is None:
        return DEFAULT_METRIC
    if isinstance(dist, str):
        if dist not in NAMED_METRICS:
            raise _create_name_error(dist)
        return NAMED_METRICS[dist]
    if type(dist) in (int, float) and dist in _NORMS_BY_ORDER:  # fast path for short calls
        return _NORMS_BY_ORDER[dist]
    if isinstance(dist, BaseMetric):
        return dist.get_metric()
    if isinstance(dist, type) and issubclass(dist, BaseMetric):
        raise TypeError(f"dist must be an instance, such as {dist.__name__}(weights=[1, 2]), got the class")
    if hasattr(dist, "has_path"):  # an instance or a class from fastdtw.steps, which this layer cannot import
        raise TypeError(f"dist is the cost of matching two points, but {dist!r} compares whole series; use steps=")
    if callable(dist):
        name = get_scipy_metric_name(dist)
        return NAMED_METRICS[name] if name else Metric(MetricType.PYTHON_CALLABLE, function=dist)
    if is_low_level_callable(dist):
        from fastdtw._inputs.metrics.low_level import LowLevelCost

        return Metric(MetricType.LOW_LEVEL, function=LowLevelCost(dist))
    return _parse_norm_order(dist)


def is_low_level_callable(dist: Dist) -> bool:
    """Return whether `dist` is a `scipy.LowLevelCallable`, without importing SciPy."""
    return isinstance(dist, tuple) and isinstance(dist, getattr(sys.modules.get("scipy"), "LowLevelCallable", ()))


def is_custom_metric(dist: Dist) -> bool:
    """Return whether the unparsed `dist` is user code. Unlike `parse_metric`, this never raises."""
    return is_low_level_callable(dist) or (callable(dist) and get_scipy_metric_name(dist) is None)


def find_builtin_equivalent(function: Any, *inputs: tuple[FloatArray, Iterable[FloatArray]]) -> Metric | None:
    """Return the built-in metric that equals `function` on all `inputs`, or None.

    Each input is an array of concatenated frames and an iterable over its series.
    """
    from fastdtw._inputs.metrics.recognition import recognize_metric  # it would double the time of `import fastdtw`

    recognized = recognize_metric(function)
    if recognized is None or len({frames.shape[1:] for frames, _ in inputs}) > 1:
        return None
    if all(recognized.is_valid_for(frames, series_list) for frames, series_list in inputs):
        return parse_metric(recognized.dist)
    return None


def _create_name_error(name: str) -> ValueError:
    """Create the error for a string that is not the name of a metric."""
    measure_name = name.lower().replace("_", "").replace("-", "")
    if measure_name in _MEASURE_NAMES:
        return ValueError(
            f"dist is the cost of matching two points, but {name!r} is a measure between whole series; "
            f"pass steps={measure_name!r}, or one of the classes in fastdtw.steps"
        )
    return ValueError(f"dist must be a number, a callable or one of {', '.join(NAMED_METRICS)}; got {name!r}")


def _parse_norm_order(dist: Any) -> Metric:
    try:
        power = check_real(dist, "dist")
    except TypeError:
        raise TypeError(
            f"dist must be None, a number, a metric's name, a PointMetric or a callable, got {dist!r}"
        ) from None
    if power <= 0:
        raise ValueError(f"dist, as the order of a norm, must be positive (> 0), got {dist!r}")
    if power in _NORMS_BY_ORDER:
        return _NORMS_BY_ORDER[power]
    return Metric(MetricType.INTEGER_MINKOWSKI if power in _INTEGER_ORDERS else MetricType.MINKOWSKI, power)
