"""A multivariate normal distribution per state."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastdtw._kernels import gaussian
from fastdtw._models.gaussians import Gaussians, factorize_covariances, split_frames
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._clustering import standardize_by_noise
from fastdtw.hmm._counts import MIN_OCCUPANCY, extrapolate_positive
from fastdtw.hmm._emissions import covariance
from fastdtw.hmm._emissions.base import Emissions, Evaluation, Partition
from fastdtw.hmm._sequences import Sequences

_PRODUCT_CHUNK_LENGTH = 2048  # frames; BLAS multiplies small matrices without packing them, which halves the time
_MIN_DIVISOR = 1e-300


@dataclass(eq=False)
class Moments:
    """Weighted moments per state. The scatter is centered on the means, which avoids catastrophic cancellation."""

    occupancy: FloatArray  # (K, 1), or (K, d) if values were missing
    means: FloatArray  # (K, d)
    scatter: FloatArray  # (K, d, d), or (K, d) for the diagonals

    @classmethod
    def from_frames(
        cls, frames: FloatArray, posteriors: FloatArray, is_full: bool, missing_mask: np.ndarray | None
    ) -> "Moments":
        """Compute the moments of `frames`, with full scatter matrices if `is_full`."""
        if missing_mask is None:
            observed = np.ones((len(frames), 1))
            values = frames
        else:
            observed = 1.0 - missing_mask
            values = np.where(missing_mask, 0, frames)
        occupancy = posteriors.T @ observed
        means = _compute_weighted_sums(posteriors, values) / np.maximum(occupancy, _MIN_DIVISOR)
        scatter = np.zeros((*means.shape, means.shape[1] if is_full else 1))
        chunk_scatter = np.empty_like(scatter)
        for rows in split_frames(len(frames), scatter.size):
            gaussian.compute_scatter(frames[rows], posteriors[rows], means, chunk_scatter, missing_mask is not None)
            scatter += chunk_scatter
        return cls(occupancy, means, scatter if is_full else scatter[:, :, 0])

    def __add__(self, other: "Moments") -> "Moments":
        occupancy = self.occupancy + other.occupancy
        means = self.means + (other.means - self.means) * (other.occupancy / np.maximum(occupancy, _MIN_DIVISOR))
        return Moments(occupancy, means, self.recenter_scatter(means) + other.recenter_scatter(means))

    def recenter_scatter(self, centers: FloatArray) -> FloatArray:
        """Compute the scatter about the (K, d) `centers`."""
        shifts = (self.means - centers) * np.sqrt(self.occupancy)
        with np.errstate(over="ignore", invalid="ignore"):
            return self.scatter + (shifts**2 if self.scatter.ndim == 2 else shifts[:, :, None] * shifts[:, None, :])


@dataclass(frozen=True, eq=False)
class GaussianEmissions(Emissions):
    """Means and expanded covariances. `offset` and `variance_floor` are derived from the training data."""

    covariance_type: str
    means: FloatArray  # (K, d)
    covariances: FloatArray  # (K, d, d), or (K, d) for the diagonals
    group_count: int = 1  # tied covariances are equal within a group; distribution k is in group k % group_count
    offset: FloatArray | None = None  # (d,), subtracted from the frames before their moments are computed
    variance_floor: FloatArray = field(default_factory=lambda: np.zeros(1))  # (d,)

    @property
    def free_parameters(self) -> int:
        state_count, channel_count = self.means.shape
        covariance_count = covariance.count_parameters(
            self.covariance_type, state_count, channel_count, self.group_count
        )
        return self.means.size + covariance_count

    @property
    def supports_partial_frames(self) -> bool:
        return self.covariances.ndim == 2

    @cached_property
    def _gaussians(self) -> Gaussians:
        return Gaussians(self.means, self.covariances)

    def get_channel_count(self) -> int:
        return self.means.shape[1]

    def log_densities(self, frames: FloatArray, missing_mask: np.ndarray | None = None) -> FloatArray:
        if missing_mask is None:
            return self._gaussians.compute_log_densities(frames)
        return self._gaussians.compute_marginal_log_densities(frames, missing_mask)

    def evaluate_frames(self, sequences: Sequences) -> Evaluation:
        log_densities = self.log_densities(sequences.frames, sequences.missing_mask)
        compute_statistics = partial(self.statistics, sequences.frames, missing_mask=sequences.missing_mask)
        return Evaluation(log_densities, compute_statistics, check_input=False)

    def statistics(self, frames: FloatArray, posteriors: FloatArray, missing_mask: np.ndarray | None = None) -> Moments:
        shifted_frames = frames if self.offset is None else frames - self.offset
        return Moments.from_frames(shifted_frames, posteriors, self.covariances.ndim == 3, missing_mask)

    def updated(self, statistics: Moments, params: str) -> "GaussianEmissions":
        means = self._estimate_means(statistics) if "m" in params else self.means
        covariances = self.covariances
        if "c" in params:
            is_centered = "m" in params and self.offset is None
            scatter = statistics.scatter if is_centered else self._recenter_scatter(statistics, means)
            covariances = self._estimate_covariances(scatter, statistics.occupancy)
        return GaussianEmissions(
            self.covariance_type, means, covariances, self.group_count, self.offset, self.variance_floor
        )

    def extrapolate_parameters(self, previous: Any, factor: float) -> "GaussianEmissions":
        covariances = self.covariances
        if covariances.ndim == 2:  # matrices would need a factorization to stay above the floor
            floor = np.minimum(covariances, self.variance_floor)
            covariances = np.maximum(extrapolate_positive(covariances, previous.covariances, factor), floor)
        return replace(self, means=self.means + factor * (self.means - previous.means), covariances=covariances)

    def compute_means(self) -> FloatArray:
        return self.means

    def compute_cdf(self, values: FloatArray) -> FloatArray:
        from scipy.special import ndtr  # slow to import

        return ndtr((values[:, None] - self.means) / np.sqrt(covariance.get_variances(self.covariances)))

    def sample(self, states: IndexArray, rng: np.random.Generator) -> FloatArray:
        noise = rng.standard_normal((len(states), self.get_channel_count()))
        if self.covariances.ndim == 3:
            _, cholesky_factors = factorize_covariances(self.covariances)
            for state, factor in enumerate(cholesky_factors):
                noise[states == state] @= factor.T
        return self.means[states] + noise * np.sqrt(covariance.get_variances(self.covariances))[states]

    def embed_frames(self, frames: FloatArray, rng: np.random.Generator) -> FloatArray:
        return standardize_by_noise(frames, is_isotropic=self.covariance_type == "spherical")

    def fit_partition(self, partition: Partition, params: str, rng: np.random.Generator) -> "GaussianEmissions":
        moments = partition.sum_statistics(self.statistics)
        means = self._estimate_means(moments) if "m" in params else self.means
        if "c" not in params:
            return replace(self, means=means)
        # Shrinkage toward the pooled covariance keeps every initial covariance nonsingular.
        scatter = self._recenter_scatter(moments, means)
        pseudocount = self.get_channel_count() + 2
        prior = np.broadcast_to(scatter.sum(axis=0) / moments.occupancy.sum(), scatter.shape)
        state_weight = 0
        if not partition.is_by_location:
            state_weight = 1
            prior = self._rescale_prior(prior, scatter, moments.occupancy, pseudocount)
        covariances = self._estimate_covariances(
            state_weight * scatter + pseudocount * prior, state_weight * moments.occupancy + pseudocount
        )
        return replace(self, means=means, covariances=covariances)

    def _rescale_prior(
        self, pooled: FloatArray, scatter: FloatArray, occupancy: FloatArray, pseudocount: int
    ) -> FloatArray:
        """Move the pooled variances toward each state's own in log space, so a wide state cannot widen a narrow one."""
        variances = np.maximum(covariance.get_variances(scatter) / np.maximum(occupancy, 1), self.variance_floor)
        degrees_of_freedom = np.maximum(occupancy - 1, 0)
        ratios = variances / np.maximum(covariance.get_variances(pooled), variances)
        scales = ratios ** (degrees_of_freedom / (degrees_of_freedom + pseudocount) / 2)
        return pooled * (scales**2 if pooled.ndim == 2 else scales[:, :, None] * scales[:, None, :])

    def _recenter_scatter(self, moments: Moments, means: FloatArray) -> FloatArray:
        return moments.recenter_scatter(means if self.offset is None else means - self.offset)

    def _estimate_means(self, moments: Moments) -> FloatArray:
        means = moments.means if self.offset is None else moments.means + self.offset
        return np.where(moments.occupancy > MIN_OCCUPANCY, means, self.means)

    def _estimate_covariances(self, scatter: FloatArray, occupancy: FloatArray) -> FloatArray:
        if not np.isfinite(scatter).all():
            raise ValueError("the variance of X overflows float64; remove its extreme values, or rescale it")
        if self.covariance_type == "spherical":
            scatter = scatter.mean(axis=1, keepdims=True)
            occupancy = occupancy.mean(axis=1, keepdims=True)
        elif self.covariance_type == "tied":
            scatter = scatter.reshape(-1, self.group_count, *scatter.shape[1:]).sum(axis=0)
            occupancy = occupancy.reshape(-1, self.group_count, *occupancy.shape[1:]).sum(axis=0)
        if scatter.ndim == 3:
            occupancy = occupancy[:, :, None]
        estimates = scatter / np.maximum(occupancy, MIN_OCCUPANCY)
        estimates = covariance.apply_floor(estimates, self.covariance_type, self.variance_floor)
        if self.covariance_type == "tied":
            repeats = (len(self.means) // self.group_count, 1, 1)
            estimates = np.tile(estimates, repeats)
            occupancy = np.tile(occupancy, repeats)
        return np.where(occupancy > MIN_OCCUPANCY, estimates, self.covariances)


def _compute_weighted_sums(weights: FloatArray, values: FloatArray) -> FloatArray:
    """Compute ``weights.T @ values`` in chunks of rows."""
    sums = weights[:_PRODUCT_CHUNK_LENGTH].T @ values[:_PRODUCT_CHUNK_LENGTH]
    for start in range(_PRODUCT_CHUNK_LENGTH, len(values), _PRODUCT_CHUNK_LENGTH):
        rows = slice(start, start + _PRODUCT_CHUNK_LENGTH)
        sums += weights[rows].T @ values[rows]
    return sums
