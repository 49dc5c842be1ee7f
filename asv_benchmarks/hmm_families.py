"""Training, scoring and forecasting with RegressionHMM, IndependentHMM and MultinomialHMM."""

import numpy as np

from fastdtw import hmm

DISTRIBUTIONS = ("normal", "t", "gamma", "vonmises", "poisson", "nbinom", "bernoulli", "categorical", "multinomial")


def sample_autoregression(frame_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Sample a two-state autoregression, and the covariate that drives its transitions."""
    model = hmm.RegressionHMM(2, order=1, random_state=0)
    model.startprob_ = np.array([0.5, 0.5])
    model.transmat_ = np.array([[0.95, 0.05], [0.1, 0.9]])
    model.transition_coefficients_ = np.array([[[0.0], [1.0]], [[-1.0], [0.0]]])
    model.intercepts_ = np.array([[0.0], [1.5]])
    model.coefficients_ = np.array([[[0.8]], [[0.3]]])
    model.covars_ = np.array([[[0.3]], [[1.0]]])
    covariate = np.random.default_rng(1).normal(size=frame_count)
    return model.sample(frame_count, transition_covariates=covariate)[0][:, 0], covariate


def fit_labeled_model(
    distribution: str, state_count: int, channel_count: int, frame_count: int
) -> tuple[hmm.HiddenMarkovModel, np.ndarray]:
    """Sample frames from `distribution`, and return a model that is fitted to their known states, with them."""
    rng = np.random.default_rng(0)
    states = np.arange(frame_count) // 50 % state_count
    levels = rng.uniform(0.1, 0.9, (state_count, channel_count))[states]
    samplers = {
        "normal": lambda: rng.normal(5 * levels),
        "t": lambda: 5 * levels + rng.standard_t(4, levels.shape),
        "gamma": lambda: rng.gamma(3, levels),
        "vonmises": lambda: rng.vonmises(3 * levels, 4),
        "poisson": lambda: rng.poisson(20 * levels),
        "nbinom": lambda: rng.negative_binomial(5, levels),
        "bernoulli": lambda: rng.binomial(1, levels),
        "categorical": lambda: rng.binomial(5, levels),
        "multinomial": lambda: rng.multinomial(20, levels / levels.sum(axis=1, keepdims=True)),
    }
    X = samplers[distribution]().astype(float)
    if distribution == "multinomial":
        return hmm.MultinomialHMM(state_count).fit(X, states=states), X
    return hmm.IndependentHMM(state_count, distribution, tol=1e9).fit(X, states=states), X


class Scoring:
    params = (DISTRIBUTIONS, (2, 8))
    param_names = ("distribution", "state_count")

    def setup(self, distribution, state_count):
        self.model, self.X = fit_labeled_model(distribution, state_count, 3, 100_000)

    def time_score(self, distribution, state_count):
        self.model.score(self.X)


class Training:
    params = DISTRIBUTIONS
    param_names = ("distribution",)

    def setup(self, distribution):
        self.model, self.X = fit_labeled_model(distribution, 3, 3, 5000)
        self.model.set_params(tol=1e-2, random_state=0)

    def time_fit(self, distribution):
        self.model.fit(self.X)


class Regression:
    def setup(self):
        self.x, self.covariate = sample_autoregression(5000)
        self.model = hmm.RegressionHMM(2, order=1, random_state=0).fit(self.x)

    def time_fit(self):
        self.model.fit(self.x)

    def time_fit_with_transition_covariates(self):
        self.model.fit(self.x, transition_covariates=self.covariate)

    def time_forecast(self):
        self.model.forecast_observations(self.x, 12, quantiles=[0.05, 0.5, 0.95])
