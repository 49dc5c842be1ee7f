"""Sampling and forecasting of a switching vector autoregression, in which each frame depends on the previous ones."""

from dataclasses import dataclass, replace

import numpy as np

from fastdtw._models.cancellation import iterate_with_cancellation
from fastdtw._models.probabilities import compute_cdf
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._emissions.gaussian import GaussianEmissions
from fastdtw.hmm._forecast import Forecast, ForecastContext, forecast_mixture

_PATH_COUNT = 100_000  # a simulated quantile's level then has a standard error below 0.002


@dataclass(frozen=True, eq=False)
class Autoregression:
    """The parameters of `RegressionEmissions`. Lags are vectors of `order` concatenated frames, latest first."""

    noise: GaussianEmissions
    coefficients: FloatArray  # (K, d, order * d + covariate count)
    order: int

    @property
    def _lag_coefficients(self) -> FloatArray:
        return self.coefficients[:, :, : self.order * self.coefficients.shape[1]]

    def sample_sequence(self, states: IndexArray, covariates: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Sample a frame for each of `states`, starting from the equilibrium of the first one."""
        effects = self._compute_covariate_effects(covariates)[np.arange(len(states)), states]
        innovations = self.noise.sample(states, rng) + effects
        if self.order == 0:
            return innovations
        equilibrium = self._compute_equilibrium(states[0], effects[0])
        frames = np.vstack([innovations[::-1], np.tile(equilibrium, (self.order, 1))])  # latest first, like the lags
        lag_coefficients = self._lag_coefficients
        for row, state in zip(reversed(range(len(states))), states.tolist(), strict=True):
            frames[row] += lag_coefficients[state] @ frames[row + 1 : row + 1 + self.order].ravel()
        return frames[len(states) - 1 :: -1].copy()

    def forecast_frames(self, context: ForecastContext, levels: FloatArray) -> Forecast:
        """Compute exact means. Quantiles are exact for the first step, or without lags, and are otherwise simulated."""
        lags = self._get_last_lags(context.frames)
        effects = self._compute_covariate_effects(context.covariates)
        mean = self._compute_means(context, lags, effects)
        quantiles = np.empty((len(levels), *mean.shape))
        if quantiles.size == 0:
            return Forecast(mean, quantiles)
        exact_count = 1 if self.order else len(mean)
        if exact_count < len(mean):
            quantiles = self._simulate_quantiles(context, lags, effects, levels)
        for step in range(exact_count):
            noise = replace(self.noise, means=self.noise.means + effects[step] + self._lag_coefficients @ lags)
            forecast = forecast_mixture(context.probabilities[step, None], noise.means, noise.compute_cdf, levels)
            quantiles[:, step] = forecast.quantiles[:, 0]
        return Forecast(mean, quantiles)

    def _get_last_lags(self, frames: FloatArray) -> FloatArray:
        lags = frames[::-1][: self.order]
        observed_count = np.count_nonzero(~np.isnan(lags).any(axis=1))
        if observed_count < self.order:
            raise ValueError(
                f"a forecast with order={self.order} depends on the last {self.order} frame(s) of X, but only "
                f"{observed_count} of them are observed; end X at {self.order} observed frame(s), and increase steps"
            )
        return lags.ravel()

    def _compute_covariate_effects(self, covariates: FloatArray) -> FloatArray:
        """Compute the (frames, K, d) contribution of `covariates` to the mean of each state."""
        return np.einsum("tc,kdc->tkd", covariates, self.coefficients[:, :, self._lag_coefficients.shape[2] :])

    def _compute_equilibrium(self, state: int, effects: FloatArray) -> FloatArray:
        """Compute the (d,) mean that `state` would converge to, or return zeros if it is not stationary."""
        coefficients = self._lag_coefficients[state]
        channel_count, lag_width = coefficients.shape
        companion = np.vstack([coefficients, np.eye(lag_width - channel_count, lag_width)])
        if abs(np.linalg.eigvals(companion)).max() > 1 - 1e-9:
            return np.zeros(channel_count)
        coefficient_sum = coefficients.reshape(channel_count, self.order, channel_count).sum(axis=1)
        return np.linalg.solve(np.eye(channel_count) - coefficient_sum, self.noise.means[state] + effects)

    def _compute_means(self, context: ForecastContext, lags: FloatArray, effects: FloatArray) -> FloatArray:
        """Propagate E[lags * (state == k)] for each state k, which accounts for the dependence between the two."""
        means = np.empty((len(effects), effects.shape[2]))
        joint_lags = context.filtered[:, None] * lags
        for step, transitions in enumerate(context.transitions):
            joint_lags = transitions.T @ joint_lags
            joint_means = context.probabilities[step, :, None] * (self.noise.means + effects[step])
            joint_means += np.einsum("kdl,kl->kd", self._lag_coefficients, joint_lags)
            means[step] = joint_means.sum(axis=0)
            joint_lags = np.hstack([joint_means, joint_lags])[:, : len(lags)]
        return means

    def _simulate_quantiles(
        self, context: ForecastContext, lags: FloatArray, effects: FloatArray, levels: FloatArray
    ) -> FloatArray:
        """Advance all paths one step at a time, so that memory does not grow with the step count."""
        rng = context.rng
        quantiles = np.empty((len(levels), len(effects), effects.shape[2]))
        ranks = (levels * _PATH_COUNT).astype(np.intp)
        path_lags = np.tile(lags, (_PATH_COUNT, 1))
        states = compute_cdf(context.filtered).searchsorted(rng.random(_PATH_COUNT), side="right")
        for step, transitions in enumerate(iterate_with_cancellation(context.transitions)):
            states = (rng.random(_PATH_COUNT) >= compute_cdf(transitions).T.take(states, axis=1)).sum(axis=0)
            frames = self.noise.sample(states, rng) + effects[step].take(states, axis=0)
            for state, coefficients in enumerate(self._lag_coefficients):
                rows = np.flatnonzero(states == state)
                frames[rows] += path_lags.take(rows, axis=0) @ coefficients.T
            quantiles[:, step] = np.sort(frames, axis=0)[ranks]
            path_lags = np.hstack([frames, path_lags[:, : -frames.shape[1]]])
        return quantiles
