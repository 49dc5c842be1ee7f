"""A linear regression with normal noise per state. The regressors are lagged frames and covariates."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastdtw._models.gaussians import Gaussians
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._clustering import standardize_by_noise
from fastdtw.hmm._emissions import covariance
from fastdtw.hmm._emissions.autoregression import Autoregression
from fastdtw.hmm._emissions.base import Emissions, Evaluation, Partition
from fastdtw.hmm._emissions.gaussian import GaussianEmissions, Moments
from fastdtw.hmm._forecast import Forecast, ForecastContext
from fastdtw.hmm._sequences import Sequences

_RANK_TOLERANCE = 1e-11  # a singular value, relative to the largest; smaller ones are collinear regressors
_DAMPING = 1e-13  # relative to the regressors' scatter; a coefficient that a state's frames leave open does not move
_MIN_SPARE_FRAMES = 4  # beyond the numbers of channels and regressors
_MAX_EMBEDDED_REGRESSORS = 8
_MAX_EMBEDDED_PRODUCT = 4.0


@dataclass(frozen=True, eq=False)
class PooledRegression:
    """One least-squares fit to all training frames, which preconditions the fits of the states.

    Moments are accumulated for its residuals and for orthonormal combinations of the regressors. Moments of the raw
    columns would lose the noise of a trending series to cancellation.
    """

    center: FloatArray  # (d + p,)
    projection: FloatArray  # (d + p, d + rank), from centered frames to residuals and orthonormal regressors
    loadings: FloatArray  # (rank, d + p), from orthonormal regressors to centered fitted values and regressors

    @classmethod
    def from_frames(cls, frames: FloatArray, channel_count: int) -> "PooledRegression":
        """Regress the first `channel_count` columns of `frames` on the others and an intercept."""
        center = frames[0] + (frames - frames[0]).mean(axis=0)  # exact for a constant column
        centered = frames - center
        scales = abs(centered).max(axis=0)
        scales[scales == 0] = 1
        triangle = np.linalg.qr(centered / scales, mode="r") / np.sqrt(len(frames))
        left, singular_values, right = np.linalg.svd(triangle[:, channel_count:], full_matrices=False)
        rank = np.count_nonzero(singular_values > _RANK_TOLERANCE * singular_values.max(initial=0))
        whitening = right[:rank].T / singular_values[:rank] / scales[channel_count:, None]
        loadings = left[:, :rank].T @ triangle * scales
        projection = np.block(
            [
                [np.eye(channel_count), np.zeros((channel_count, rank))],
                [-whitening @ loadings[:, :channel_count], whitening],
            ]
        )
        return cls(center, projection, loadings)

    @property
    def channel_count(self) -> int:
        return self.projection.shape[1] - len(self.loadings)

    @property
    def coefficients(self) -> FloatArray:
        """The (d, p) coefficients of the regressors."""
        return -self.projection[self.channel_count :, : self.channel_count].T

    def project_frames(self, frames: FloatArray) -> FloatArray:
        """Map each frame to its residuals, followed by its orthonormal regressors."""
        return (frames - self.center) @ self.projection


@dataclass(frozen=True, eq=False)
class RegressionEmissions(Emissions):
    """Frames have d observations, and then p regressors: `order` previous frames and the covariates."""

    noise: GaussianEmissions  # of the observations minus the regressors' effect, so its means are the intercepts
    coefficients: FloatArray  # (K, d, p)
    order: int
    pooled: PooledRegression | None = None  # only in training

    @property
    def free_parameters(self) -> int:
        return self.noise.free_parameters + self.coefficients.size

    @cached_property
    def _joint_gaussians(self) -> Gaussians:
        """Degenerate Gaussians over whole frames that have the conditional log-densities, for the Gaussian kernel."""
        state_count, channel_count, regressor_count = self.coefficients.shape
        width = channel_count + regressor_count
        gaussians = Gaussians(self.noise.means, self.noise.covariances)
        whitening = gaussians.whitening
        if self.noise.covariances.ndim == 2:
            whitening = whitening * np.eye(channel_count)
        residual_map = np.concatenate([whitening, -whitening @ self.coefficients], axis=2)
        if channel_count > 1:  # the kernel reads a lower triangle; a QL decomposition gives one, and preserves norms
            residual_map = np.flip(np.linalg.qr(residual_map[:, :, ::-1], mode="r"), axis=(1, 2))
        gaussians.whitening = np.zeros((state_count, width, width))
        gaussians.whitening[:, regressor_count:] = residual_map
        gaussians.means = np.hstack([self.noise.means, np.zeros((state_count, regressor_count))])
        return gaussians

    def get_channel_count(self) -> int:
        return self.coefficients.shape[1]

    def get_covariate_count(self) -> int:
        return self.coefficients.shape[2] - self.order * self.get_channel_count()

    def log_densities(self, frames: FloatArray) -> FloatArray:
        return self._joint_gaussians.compute_log_densities(frames)

    def evaluate_frames(self, sequences: Sequences) -> Evaluation:
        frames = sequences.frames
        return Evaluation(self.log_densities(frames), partial(self.statistics, frames), check_input=False)

    def statistics(self, frames: FloatArray, posteriors: FloatArray) -> Moments:
        assert self.pooled is not None
        return Moments.from_frames(self.pooled.project_frames(frames), posteriors, True, None)

    def updated(self, statistics: Moments, params: str) -> "RegressionEmissions":
        coefficients = self._estimate_coefficients(statistics, "m" in params) if "b" in params else self.coefficients
        residual_map, means = self._compute_residual_terms(statistics, coefficients)
        scatter = residual_map @ statistics.scatter @ residual_map.swapaxes(1, 2)
        scatter = (
            (scatter + scatter.swapaxes(1, 2)) / 2
            if self.noise.covariances.ndim == 3
            else covariance.get_variances(scatter)
        )
        noise = self.noise.updated(Moments(statistics.occupancy, means, scatter), params)
        return RegressionEmissions(self._prevent_collapse(noise, statistics), coefficients, self.order, self.pooled)

    def extrapolate_parameters(self, previous: Any, factor: float) -> "RegressionEmissions":
        coefficients = self.coefficients + factor * (self.coefficients - previous.coefficients)
        return replace(self, noise=self.noise.extrapolate_parameters(previous.noise, factor), coefficients=coefficients)

    def sample_sequence(self, states: IndexArray, covariates: FloatArray, rng: np.random.Generator) -> FloatArray:
        return Autoregression(self.noise, self.coefficients, self.order).sample_sequence(states, covariates, rng)

    def forecast_frames(self, context: ForecastContext, quantiles: FloatArray) -> Forecast:
        return Autoregression(self.noise, self.coefficients, self.order).forecast_frames(context, quantiles)

    def embed_frames(self, frames: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Combine the levels, the pooled residuals and their products with the regressors, which reveal slopes."""
        channel_count = self.get_channel_count()
        projected = PooledRegression.from_frames(frames, channel_count).project_frames(frames)
        residuals = standardize_by_noise(projected[:, :channel_count])
        regressors = projected[:, channel_count : channel_count + _MAX_EMBEDDED_REGRESSORS]
        if regressors.size == 0:
            return residuals
        levels = standardize_by_noise(frames[:, :channel_count])
        levels /= np.maximum(levels.std(axis=0) / 2, 1)  # or those of a trending series would dominate
        products = (residuals[:, :, None] * regressors[:, None, :]).reshape(len(frames), -1)
        return np.hstack([levels, residuals, products.clip(-_MAX_EMBEDDED_PRODUCT, _MAX_EMBEDDED_PRODUCT)])

    def fit_partition(self, partition: Partition, params: str, rng: np.random.Generator) -> "RegressionEmissions":
        _, channel_count, regressor_count = self.coefficients.shape
        coefficients = self.coefficients
        if "b" in params:
            moments = partition.sum_statistics(self.statistics)
            is_determined = moments.occupancy[:, :, None] > regressor_count + channel_count + 1
            coefficients = np.where(is_determined, self._estimate_coefficients(moments, "m" in params), coefficients)
        residuals = partition.frames[:, :channel_count].copy()
        for state, state_coefficients in enumerate(coefficients):
            rows = np.flatnonzero(partition.labels == state)
            residuals[rows] -= partition.frames[rows, channel_count:] @ state_coefficients.T
        noise = self.noise.fit_partition(replace(partition, frames=residuals), params, rng)
        return replace(self, noise=noise, coefficients=coefficients)

    def _prevent_collapse(self, noise: GaussianEmissions, moments: Moments) -> GaussianEmissions:
        """Keep the covariance of a state with so few frames that its regression could interpolate them.

        The likelihood is unbounded there, so that state would outscore real regimes, and distort `aic` and `bic`.
        """
        is_small = moments.occupancy[:, 0] < moments.means.shape[1] + _MIN_SPARE_FRAMES
        if not is_small.any() or is_small.all() or noise.covariance_type == "tied" or self.coefficients.size == 0:
            return noise
        covariances = noise.covariances.copy()
        covariances[is_small] = self.noise.covariances[is_small]
        return replace(noise, covariances=covariances)

    def _compute_residual_terms(self, moments: Moments, coefficients: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the (K, d, d + rank) map from projected frames to residuals, and the (K, d) optimal intercepts."""
        assert self.pooled is not None
        state_count, channel_count, _ = coefficients.shape
        center = self.pooled.center
        loadings = self.pooled.loadings.T
        residual_map = np.empty((state_count, channel_count, moments.means.shape[1]))
        residual_map[:, :, :channel_count] = np.eye(channel_count)
        residual_map[:, :, channel_count:] = loadings[:channel_count] - coefficients @ loadings[channel_count:]
        offsets = center[:channel_count] - coefficients @ center[channel_count:]
        return residual_map, offsets + (residual_map @ moments.means[:, :, None])[:, :, 0]

    def _estimate_coefficients(self, moments: Moments, has_free_intercepts: bool) -> FloatArray:
        """Solve weighted least squares, as a correction to the current coefficients."""
        assert self.pooled is not None
        channel_count = self.get_channel_count()
        whitening = self.pooled.projection[channel_count:, channel_count:]
        residual_map, intercepts = self._compute_residual_terms(moments, self.coefficients)
        gram = moments.scatter[:, channel_count:, channel_count:]
        cross_products = moments.scatter[:, channel_count:] @ residual_map.swapaxes(1, 2)
        occupancy = moments.occupancy[:, :, None]
        if not has_free_intercepts:  # the products are then about the origin, and not about the means
            means = (moments.means[:, channel_count:] + self.pooled.center[channel_count:] @ whitening)[:, :, None]
            gram = gram + occupancy * means * means.swapaxes(1, 2)
            cross_products = cross_products + occupancy * means * (intercepts - self.noise.means)[:, None, :]
        damping = _DAMPING * (1 + occupancy + gram.trace(axis1=1, axis2=2)[:, None, None])
        corrections = np.linalg.solve(gram + damping * np.eye(gram.shape[1]), cross_products)
        return self.coefficients + (whitening @ corrections).swapaxes(1, 2)
