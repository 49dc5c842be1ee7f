"""Built-in point costs between padded batches, and their derivatives, on any device.

Costs are float64, because rounding a large cost to float32 changes it by a noticeable fraction of gamma. Only the
cosine distance, which is at most 2, may be float32. No class stores a (batch, n, m, channels) tensor of differences.
Every cost is symmetric, so one derivative serves both series.
"""

from collections.abc import Iterator
from math import inf, pi

import numpy as np
import torch
from torch import Tensor

from fastdtw._inputs.metrics.parsing import Metric
from fastdtw._kernels.pairs import MetricType

_EARTH_RADIUS_KM = 6371.0088
_COSINE_ERROR_ULPS = 8
_MAX_DIFFERENCE_COUNT = 1 << 23  # per chunk of rows
_NORM_ORDERS: dict[int, float] = {
    MetricType.CITYBLOCK: 1,
    MetricType.SQEUCLIDEAN: 2,
    MetricType.EUCLIDEAN: 2,
    MetricType.HAVERSINE: 2,
    MetricType.CHEBYSHEV: inf,
}


def get_norm_order(metric: Metric) -> float:
    """Return the order of the norm that `metric` takes of the difference between two frames."""
    return _NORM_ORDERS.get(metric.metric_type, metric.power)


def apply_channel_scales(metric: Metric, frames: Tensor) -> Tensor:
    """Multiply each channel by the factor that implements the metric's weights."""
    scales = metric.get_scales(frames.shape[-1])
    return frames if scales is None else frames * _copy_to_device(scales, frames)


class Frames:
    """A batch of series, as the points between which a cost is computed. This base class takes a norm."""

    cost_error = 0.0  # the absolute rounding error of a cost, if it is not proportional to the cost

    def __init__(self, metric: Metric, batch: Tensor):
        self.metric = metric
        self.points = apply_channel_scales(metric, batch.double())

    def compute_costs(self, other: "Frames") -> Tensor:
        """Compute the (batch, n, m) costs from these frames to the `other` frames."""
        costs = self.points.new_empty(*self.points.shape[:2], other.points.shape[1])
        for rows, _, norms in self._iterate_differences(other):
            costs[:, rows] = self._convert_norms(norms)
        return costs

    def add_derivatives(self, other: "Frames", weights: Tensor, coefficient: float, gradient: Tensor) -> None:
        """Add to `gradient` that of ``coefficient * (weights * costs).sum()`` with respect to `points`."""
        exponent = get_norm_order(self.metric) - 1
        for rows, differences, norms in self._iterate_differences(other):
            derivatives = (differences.abs() / norms[..., None]).pow_(exponent).copysign_(differences)
            derivatives.masked_fill_(differences == 0, 0)
            norm_weights = weights[:, rows] * self._compute_norm_derivatives(norms)
            gradient[:, rows].add_(derivatives.mul_(norm_weights[..., None]).sum(2), alpha=coefficient)

    def convert_gradient(self, gradient: Tensor) -> Tensor:
        """Convert a gradient with respect to `points` to one with respect to the batch. It may modify `gradient`."""
        return apply_channel_scales(self.metric, gradient)

    def _convert_norms(self, norms: Tensor) -> Tensor:
        return norms.square() if self.metric.metric_type == MetricType.SQEUCLIDEAN else norms

    def _compute_norm_derivatives(self, norms: Tensor) -> Tensor | float:
        return 2 * norms if self.metric.metric_type == MetricType.SQEUCLIDEAN else 1.0

    def _get_periods(self) -> Tensor | None:
        """Return the period of each scaled channel, with 0 for a linear channel."""
        periods = self.metric.get_periods(self.points.shape[2])
        if periods is None:
            return None
        return apply_channel_scales(self.metric, _copy_to_device(np.where(periods < inf, periods, 0), self.points))

    def _iterate_differences(self, other: "Frames") -> Iterator[tuple[slice, Tensor, Tensor]]:
        """Yield chunks of rows, with their (batch, rows, m, channels) differences and the norms of those."""
        periods = self._get_periods()
        row_count = max(_MAX_DIFFERENCE_COUNT // other.points.numel(), 1)
        for start in range(0, self.points.shape[1], row_count):
            rows = slice(start, start + row_count)
            differences = self.points[:, rows, None] - other.points[:, None]
            if periods is not None:
                differences -= (differences / periods.masked_fill(periods == 0, inf)).round_().mul_(periods)
            yield rows, differences, _compute_norms(differences, get_norm_order(self.metric))


class SphereFrames(Frames):
    """The haversine distance, from the chord between unit vectors."""

    def __init__(self, metric: Metric, batch: Tensor):
        self.metric = metric
        latitudes, longitudes = batch.double().deg2rad().unbind(2)
        self.latitudes = latitudes.masked_fill(batch[..., 0].abs() > 90, torch.nan)
        self.longitudes = longitudes
        self.points = self._compute_unit_vectors(self.latitudes, longitudes)

    def convert_gradient(self, gradient: Tensor) -> Tensor:
        north = self._compute_unit_vectors(self.latitudes + pi / 2, self.longitudes)
        eastward = gradient[..., 1] * self.points[..., 0] - gradient[..., 0] * self.points[..., 1]
        return torch.stack([(gradient * north).sum(2), eastward], 2).deg2rad()

    def _convert_norms(self, norms: Tensor) -> Tensor:
        return 2 * _EARTH_RADIUS_KM * (norms / 2).clamp(max=1).asin()

    def _compute_norm_derivatives(self, norms: Tensor) -> Tensor:
        return torch.where(norms < 2, _EARTH_RADIUS_KM * (1 - norms.square() / 4).rsqrt(), 0)

    def _get_periods(self) -> None:
        return None

    @staticmethod
    def _compute_unit_vectors(latitudes: Tensor, longitudes: Tensor) -> Tensor:
        radii = latitudes.cos()
        return torch.stack([radii * longitudes.cos(), radii * longitudes.sin(), latitudes.sin()], 2)


class CenteredFrames(Frames):
    """The squared Euclidean distance, as a matrix product.

    The expanded square cancels the digits of a common offset, so `center_points` must first remove it.
    """

    cost_factor = 1.0

    def center_points(self, origin: Tensor) -> None:
        """Translate the points by the (batch, 1, channels) `origin`, which both series must share."""
        self.centered = self.points - origin
        self.squared_norms = torch.linalg.vector_norm(self.centered, dim=2, keepdim=True).square_()

    def compute_costs(self, other: Frames) -> Tensor:
        assert isinstance(other, CenteredFrames)
        costs = self.squared_norms + other.squared_norms.mT
        return costs.baddbmm_(self.centered, other.centered.mT, beta=self.cost_factor, alpha=-2 * self.cost_factor)

    def add_derivatives(self, other: Frames, weights: Tensor, coefficient: float, gradient: Tensor) -> None:
        assert isinstance(other, CenteredFrames)
        factor = 2 * self.cost_factor * coefficient
        gradient.addcmul_(weights.sum(2, keepdim=True), self.centered, value=factor)
        gradient.baddbmm_(weights, other.centered, alpha=-factor)


class UnitFrames(CenteredFrames):
    """The cosine distance, which is half the squared distance between unit vectors.

    A zero frame costs 0 with another, and 1 with any other frame.
    """

    cost_factor = 0.5

    def __init__(self, metric: Metric, batch: Tensor, dtype: torch.dtype):
        self.metric = metric
        self.cost_error = _COSINE_ERROR_ULPS * torch.finfo(dtype).eps
        frames = apply_channel_scales(metric, batch.to(dtype))
        magnitudes = torch.maximum(frames.amax(2, keepdim=True), -frames.amin(2, keepdim=True))
        self.is_zero = magnitudes == 0
        points = frames / magnitudes.masked_fill_(self.is_zero, torch.inf)  # Squares could overflow or underflow.
        norms = torch.linalg.vector_norm(points, dim=2, keepdim=True).clamp_(min=1)
        self.points = points.div_(norms)
        self.frame_norms = norms * magnitudes

    def compute_costs(self, other: Frames) -> Tensor:
        assert isinstance(other, UnitFrames)
        return super().compute_costs(other).masked_fill_(self.is_zero != other.is_zero.mT, 1)

    def convert_gradient(self, gradient: Tensor) -> Tensor:
        radial = (gradient * self.points).sum(2, keepdim=True)
        return super().convert_gradient(gradient.addcmul_(radial, self.points, value=-1).div_(self.frame_norms))


def prepare_frames(metric: Metric, x: Tensor, y: Tensor, cosine_dtype: torch.dtype) -> tuple[Frames, Frames]:
    """Prepare two (batch, length, channels) batches, whose padding must be finite, for `metric`."""
    metric.check_channel_count(x.shape[2])
    if metric.metric_type == MetricType.HAVERSINE:
        return SphereFrames(metric, x), SphereFrames(metric, y)
    frames: tuple[CenteredFrames, CenteredFrames]
    if metric.metric_type == MetricType.COSINE:
        frames = UnitFrames(metric, x, cosine_dtype), UnitFrames(metric, y, cosine_dtype)
    elif metric.metric_type == MetricType.SQEUCLIDEAN and not metric.is_periodic:
        frames = CenteredFrames(metric, x), CenteredFrames(metric, y)
    else:
        return Frames(metric, x), Frames(metric, y)
    for side in frames:
        side.center_points(frames[0].points[:, :1])
    return frames


def _compute_norms(differences: Tensor, order: float) -> Tensor:
    if order in (1, 2, inf):
        return torch.linalg.vector_norm(differences, order, dim=-1)
    magnitudes = differences.abs().amax(-1).clamp_(min=torch.finfo(differences.dtype).tiny)  # Powers could overflow.
    return torch.linalg.vector_norm(differences / magnitudes[..., None], order, dim=-1) * magnitudes


def _copy_to_device(values: np.ndarray, reference: Tensor) -> Tensor:
    return torch.tensor(values, dtype=reference.dtype, device="cpu").to(reference.device, non_blocking=True)
