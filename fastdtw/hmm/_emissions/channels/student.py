"""Student's t distribution, for real values with heavy tails."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import betaln, digamma, stdtr, zeta

from fastdtw._kernels import gaussian
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._clustering import standardize_by_noise
from fastdtw.hmm._counts import MIN_OCCUPANCY, extrapolate_positive
from fastdtw.hmm._emissions.base import Partition
from fastdtw.hmm._emissions.channels.base import MIN_PARTITION_SIZE, ChannelEmissions, WeightedFrames, estimate_scale

_MIN_DF = 0.5
_MAX_DF = 1000.0  # practically normal
_INITIAL_DF = 6.0
_INITIAL_QUARTILE = 0.72  # of the standard distribution with `_INITIAL_DF`
_MAX_TAIL_STEP = 0.25  # in 1 / df
_MAX_SQUARE = 1e300
_MAX_EMBEDDED_DEVIATION = 3.0


@dataclass(frozen=True, eq=False)
class StudentEmissions(ChannelEmissions):
    """Locations, scales and degrees of freedom."""

    locations: FloatArray
    scales: FloatArray
    dfs: FloatArray
    min_scales: FloatArray | None = None  # (m,), only in training

    @classmethod
    def initial(cls, frames: FloatArray, states: int) -> "StudentEmissions":
        robust = estimate_scale(frames)
        min_scales = np.sqrt(robust.compute_variance_floor(None))
        ones = np.ones((states, frames.shape[1]))
        return cls(
            ones * robust.center, ones * np.maximum(robust.scale / 2, min_scales), ones * _INITIAL_DF, min_scales
        )

    @property
    def free_parameters(self) -> int:
        return 3 * self.locations.size

    @cached_property
    def _kernel_arguments(self) -> FloatArray:
        """The (m, 3, K) locations, factors and exponents of `add_student_log_terms`."""
        arguments = np.array([self.locations, 1 / (self.scales * np.sqrt(self.dfs)), -(self.dfs + 1) / 2])
        return arguments.transpose(2, 0, 1).copy()

    def log_densities(self, frames: FloatArray, missing_mask: np.ndarray | None = None) -> FloatArray:
        log_normalizers = _compute_log_normalizers(self.scales, self.dfs)
        if missing_mask is None:
            log_densities = log_normalizers.sum(axis=1)[None].repeat(len(frames), axis=0)
        else:
            log_densities = (1.0 - missing_mask) @ log_normalizers.T
        gaussian.add_student_log_terms(frames, self._kernel_arguments, log_densities)
        return log_densities

    def updated(self, statistics: WeightedFrames, params: str) -> "StudentEmissions":
        assert self.min_scales is not None
        parameters = np.array([self.locations, self.scales, self.dfs])
        for channel, (values, weights) in enumerate(statistics.generate_channels()):
            states = np.flatnonzero(weights.sum(axis=1) > MIN_OCCUPANCY)
            parameters[:, states, channel] = _improve_parameters(
                values, weights[states], parameters[:, states, channel], self.min_scales[channel]
            )
        return replace(self, locations=parameters[0], scales=parameters[1], dfs=parameters[2])

    def extrapolate_parameters(self, previous: Any, factor: float) -> "StudentEmissions":
        assert self.min_scales is not None
        scales = extrapolate_positive(self.scales, previous.scales, factor)
        locations = self.locations + factor * (self.locations - previous.locations)
        return replace(self, locations=locations, scales=np.maximum(scales, np.minimum(self.scales, self.min_scales)))

    def compute_means(self) -> FloatArray:
        return np.where(self.dfs > 1, self.locations, np.nan)

    def compute_cdf(self, values: FloatArray) -> FloatArray:
        return stdtr(self.dfs, (values[:, None] - self.locations) / self.scales)

    def sample(self, states: IndexArray, rng: np.random.Generator) -> FloatArray:
        return self.locations[states] + self.scales[states] * rng.standard_t(self.dfs[states])

    def embed_frames(self, frames: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Limit each value's distance from the running median, so that outliers do not form clusters."""
        points = standardize_by_noise(frames)
        windows = points.take(np.arange(len(points)) + np.arange(-2, 3)[:, None], axis=0, mode="wrap")
        medians = np.sort(windows, axis=0)[2]
        return points.clip(medians - _MAX_EMBEDDED_DEVIATION, medians + _MAX_EMBEDDED_DEVIATION)

    def fit_partition(self, partition: Partition, params: str, rng: np.random.Generator) -> "StudentEmissions":
        assert self.min_scales is not None
        locations = self.locations.copy()
        scales = self.scales.copy()
        for state in np.unique(partition.labels):
            values = np.sort(partition.frames[partition.labels == state], axis=0)
            lower, locations[state], upper = values[np.arange(1, 4) * len(values) // 4]
            if len(values) >= MIN_PARTITION_SIZE:
                robust_scales = np.where(upper > lower, (upper - lower) / (2 * _INITIAL_QUARTILE), values.std(axis=0))
                scales[state] = np.maximum(robust_scales, self.min_scales)
        return replace(self, locations=locations, scales=scales)


def _compute_log_normalizers(scales: FloatArray, dfs: FloatArray) -> FloatArray:
    return -betaln(0.5, dfs / 2) - np.log(scales * np.sqrt(dfs))


def _improve_parameters(
    values: FloatArray, weights: FloatArray, parameters: FloatArray, min_scale: float
) -> FloatArray:
    """Return (3, K) locations, scales and degrees of freedom with a higher likelihood for the (K, n) `weights`.

    The location and the scale take the EM step of Kent, Tyler and Vardi (1994). EM is very slow for the degrees of
    freedom, so their reciprocal takes a step of Fisher scoring, which is discarded if it lowers the likelihood.
    """
    locations, scales, dfs = parameters
    occupancy = weights.sum(axis=1)
    residuals, ratios = _compute_ratios(values, locations, scales, dfs)
    mean_logs = np.einsum("kn,kn->k", weights, np.log(ratios)) / occupancy
    objectives = _compute_log_normalizers(scales, dfs) - (dfs + 1) / 2 * mean_logs

    robust_weights = weights / ratios
    weight_sums = np.maximum(robust_weights.sum(axis=1), 1 / _MAX_SQUARE)
    shifts = np.einsum("kn,kn->k", robust_weights, residuals) / weight_sums
    variances = np.maximum(dfs * ((occupancy - weight_sums) / weight_sums - shifts**2), 0)  # in squared scales
    locations = locations + shifts * scales * np.sqrt(dfs)
    em_scales = np.maximum(scales * np.sqrt(variances), np.minimum(scales, min_scale))

    # The score and the information of df, after projecting out those of the log scale.
    scale_scores = dfs - (dfs + 1) * weight_sums / occupancy
    coupling = 1 / (dfs * (dfs + 1))
    scores = (digamma((dfs + 1) / 2) - digamma(dfs / 2) - mean_logs + scale_scores / dfs) / 2
    scores += coupling * scale_scores
    information = (zeta(2, dfs / 2) - zeta(2, (dfs + 1) / 2)) / 4
    information -= coupling / (dfs + 3) * ((dfs + 5) / 2 + 2 / (dfs + 1))
    steps = -scores / np.maximum(information * dfs**2, 1 / _MAX_SQUARE)
    for fraction in (1, 0.25):
        new_dfs = 1 / (1 / dfs + fraction * steps.clip(-_MAX_TAIL_STEP, _MAX_TAIL_STEP)).clip(1 / _MAX_DF, 1 / _MIN_DF)
        new_scales = np.maximum(em_scales * np.exp(coupling * dfs**2 * (1 / dfs - 1 / new_dfs)), min_scale)
        _, ratios = _compute_ratios(values, locations, new_scales, new_dfs)
        mean_logs = np.einsum("kn,kn->k", weights, np.log(ratios)) / occupancy
        is_better = _compute_log_normalizers(new_scales, new_dfs) - (new_dfs + 1) / 2 * mean_logs >= objectives
        if is_better.all():
            break
    return np.where(is_better, [locations, new_scales, new_dfs], [locations, em_scales, dfs])


def _compute_ratios(
    values: FloatArray, locations: FloatArray, scales: FloatArray, dfs: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Compute the (K, n) residuals z, in units of ``scale * sqrt(df)``, and ``1 + z ** 2``."""
    residuals = (values - locations[:, None]) * (1 / (scales * np.sqrt(dfs)))[:, None]
    with np.errstate(over="ignore"):
        return residuals, np.minimum(1 + residuals * residuals, _MAX_SQUARE)
