"""The parsed form of a point cost, with its per-channel weights and periods."""

import re
from functools import lru_cache
from math import inf, prod
from typing import Any, NamedTuple

import numpy as np

from fastdtw._inputs.dataframes.columns import check_columns
from fastdtw._inputs.missing import MissingPolicy
from fastdtw._kernels.pairs import MetricType, PairBlock
from fastdtw._typing import FloatArray

_MAX_LATITUDE = 90
_LONGITUDE_NAME = re.compile(r"longitude|(?<![a-z])(lon|long|lng)(?![a-z])", re.IGNORECASE)
_LATITUDE_NAME = re.compile(r"latitude|(?<![a-z])lat(?![a-z])", re.IGNORECASE)
# A weight multiplies a channel's difference raised to this power. The other norms use their order.
_TERM_POWERS: dict[int, float] = {
    MetricType.CITYBLOCK: 1,
    MetricType.SQEUCLIDEAN: 2,
    MetricType.EUCLIDEAN: 2,
    MetricType.COSINE: 2,
    MetricType.CHEBYSHEV: inf,
}


class Metric(NamedTuple):
    """A parsed point cost. `weights` and `periods` have one entry per channel, or one entry for all channels."""

    metric_type: int  # a `MetricType`
    power: float = 0.0  # the order of the norm, if `dist` was a number
    function: Any = None  # the Python callable or `LowLevelCost` of a custom metric
    weights: tuple[float, ...] | None = None
    periods: tuple[float, ...] | None = None  # inf for a linear channel
    channel_names: tuple[Any, ...] | None = None  # the labels of `weights` or `periods`, if either had any
    frame_shape: tuple[int, ...] | None = None  # the shape of `weights` or `periods`, if either had several axes

    @property
    def is_custom(self) -> bool:
        """Whether the cost is computed by user code, whose symmetry, sign and run time are unknown."""
        return self.function is not None

    @property
    def allows_nan(self) -> bool:
        """Whether the metric receives frames that contain NaN. No built-in metric does."""
        return self.function is not None

    @property
    def missing_policy(self) -> MissingPolicy:
        """The policy with which the metric's input is read."""
        return MissingPolicy.PASS_THROUGH if self.allows_nan else MissingPolicy.REJECT

    @property
    def has_channel_options(self) -> bool:
        """Whether any channel has a weight or a period."""
        return self.weights is not None or self.periods is not None

    @property
    def is_periodic(self) -> bool:
        """Whether any channel wraps around, which invalidates envelopes and arithmetic means."""
        return self.periods is not None

    def check_channel_count(self, channel_count: int, name: str = "the series") -> None:
        """Raise ValueError if this metric cannot compare frames of `channel_count` channels."""
        if self.metric_type == MetricType.HAVERSINE and channel_count != 2:
            raise ValueError(
                f"dist='haversine' needs 2 channels, (latitude, longitude) in degrees, got {channel_count} in {name}"
            )
        for parameter, values in (("weights", self.weights), ("period", self.periods)):
            if values is not None and len(values) not in (1, channel_count):
                raise ValueError(
                    f"{parameter} must be a number or have one entry per channel, "
                    f"got {len(values)} entries for the {channel_count} channels of {name}"
                )

    def check_layout(self, columns: list[Any] | None, frame_shape: tuple[int, ...], name: str) -> None:
        """Raise ValueError if the `columns` or the `frame_shape` of a series contradict this metric's channel order."""
        check_columns(columns, self.channel_names, (name, "the index of dist's weights or period"))
        if self.frame_shape is not None and len(frame_shape) > 1 and self.frame_shape != frame_shape:
            raise ValueError(
                f"weights and period must have the shape of the frames of {name}, {frame_shape}, got "
                f"{self.frame_shape}; expand them with np.broadcast_to"
            )
        if self.metric_type != MetricType.HAVERSINE or columns is None or len(columns) != 2:
            return
        if _LONGITUDE_NAME.search(str(columns[0])) and _LATITUDE_NAME.search(str(columns[1])):
            raise ValueError(
                f"dist='haversine' needs (latitude, longitude), but {name} has the columns {columns}; "
                f"select {columns[::-1]}"
            )

    def check_frames(self, frames: FloatArray, name: str) -> None:
        """Raise ValueError if `frames`, which may contain NaN, are outside this metric's domain."""
        self.check_channel_count(prod(frames.shape[1:]), name)
        if self.metric_type != MetricType.HAVERSINE:
            return
        latitudes = frames.reshape(-1, 2)[:, 0]
        is_invalid = np.abs(latitudes) > _MAX_LATITUDE
        if is_invalid.any():
            raise ValueError(
                f"dist='haversine' needs (latitude, longitude) in degrees, but {name} has the latitude "
                f"{latitudes[is_invalid.argmax()]:g}, outside [-90, 90]; check the order of the channels"
            )

    def configure_block(self, pairs: PairBlock, channel_count: int) -> None:
        """Pass the weights, the periods or the low-level callable to a newly created block."""
        if self.has_channel_options:
            pairs.set_channel_options(*_build_channel_arrays(self, channel_count))
        elif self.metric_type == MetricType.LOW_LEVEL:
            pairs.set_low_level_callable(*self.function.addresses)

    def get_scales(self, channel_count: int) -> FloatArray | None:
        """Return the factor of each channel that turns the unweighted cost into the weighted one, or None."""
        return None if self.weights is None else _build_channel_arrays(self, channel_count)[0]

    def get_periods(self, channel_count: int) -> FloatArray | None:
        """Return the period of each channel, or None if all are linear."""
        return None if self.periods is None else _build_channel_arrays(self, channel_count)[1]

    def wrap_differences(self, differences: FloatArray) -> FloatArray:
        """Wrap `differences`, whose last axis is the channels, into [-period / 2, period / 2]."""
        periods = self.get_periods(differences.shape[-1])
        if periods is None:
            return differences
        return differences - np.round(differences / periods) * np.where(periods < inf, periods, 0)

    def wrap_values(self, values: FloatArray, reference: FloatArray) -> FloatArray:
        """Wrap `values` into the range that the `reference` frames use. The last axis of both is the channels.

        That range is [0, period] or [-period / 2, period / 2]. A channel that fits in neither is left unwrapped.
        """
        periods = self.get_periods(values.shape[-1])
        if periods is None:
            return values
        wrapped = values.copy()
        for channel in np.flatnonzero(periods < inf):
            period = periods[channel]
            starts = (-period / 2,) if self.metric_type == MetricType.HAVERSINE else ()
            for start in (*starts, 0, -period / 2):
                if not _is_outside_period(reference[..., channel], start, period).any():
                    column = wrapped[..., channel]
                    is_outside = _is_outside_period(column, start, period)
                    column[is_outside] = (column[is_outside] - start) % period + start
                    break
        return wrapped

    def select_channel(self, channel: int, channel_count: int) -> "Metric":
        """Return the metric that compares `channel` alone."""
        if self.metric_type in (MetricType.COSINE, MetricType.HAVERSINE):
            name = MetricType(self.metric_type).name.lower()
            raise ValueError(f"dist={name!r} compares whole frames, but steps=Independent compares single channels")
        self.check_channel_count(channel_count)
        weights, periods = (values and (values[channel % len(values)],) for values in (self.weights, self.periods))
        return Metric(self.metric_type, self.power, self.function, weights, None if periods == (inf,) else periods)


def _is_outside_period(values: FloatArray, start: float, period: float) -> np.ndarray:
    return (values < start) | (values > start + period)


@lru_cache(maxsize=64)
def _build_channel_arrays(metric: Metric, channel_count: int) -> tuple[FloatArray | None, FloatArray | None]:
    """Build the read-only scales and periods that the kernels take."""
    metric.check_channel_count(channel_count)
    scales = periods = None
    if metric.weights is not None:
        weights = np.full(channel_count, metric.weights)
        scales = np.where(weights > 0, weights ** (1 / _TERM_POWERS.get(metric.metric_type, metric.power)), 0.0)
        scales.flags.writeable = False
    if metric.periods is not None:
        periods = np.full(channel_count, metric.periods)
        periods.flags.writeable = False
    return scales, periods
