"""Benchmarks of hidden Markov models with transition covariates, and of forecasts."""

import numpy as np

from fastdtw.hmm import GaussianHMM


def create_model(state_count):
    model = GaussianHMM(state_count)
    model.startprob_ = np.full(state_count, 1 / state_count)
    model.transmat_ = 0.85 * np.eye(state_count) + 0.15 / state_count
    model.means_ = 2.5 * np.arange(state_count)[:, None]
    model.covars_ = np.ones((state_count, 1))
    return model


class TransitionCovariates:
    params = ([5000, 50_000], [2, 4])
    param_names = ("frame_count", "state_count")

    def setup(self, frame_count, state_count):
        rng = np.random.default_rng(0)
        self.model = create_model(state_count)
        self.model.transition_coefficients_ = rng.normal(0, 0.8, (state_count, state_count, 2))
        self.Z = rng.normal(size=(frame_count, 2))
        self.X, _ = self.model.sample(frame_count, 0, transition_covariates=self.Z)

    def time_score(self, frame_count, state_count):
        self.model.score(self.X, transition_covariates=self.Z)

    def time_fit(self, frame_count, state_count):
        GaussianHMM(state_count, random_state=0).fit(self.X, transition_covariates=self.Z)

    def peakmem_fit(self, frame_count, state_count):
        GaussianHMM(state_count, n_init=1, n_iter=3, tol=-1).fit(self.X, transition_covariates=self.Z)


class Forecasts:
    params = ([1, 100],)
    param_names = ("step_count",)

    def setup(self, step_count):
        self.model = create_model(4)
        self.X, _ = self.model.sample(1000, 0)

    def time_forecast_observations(self, step_count):
        self.model.forecast_observations(self.X, step_count, quantiles=[0.05, 0.5, 0.95])
