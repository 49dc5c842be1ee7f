"""Random hidden Markov models for the tests."""

import numpy as np

from fastdtw import hmm

GAUSSIAN_FAMILIES = ["spherical", "diag", "tied", "full"]
MIXTURE_FAMILIES = [f"gmm-{family}" for family in GAUSSIAN_FAMILIES]
FAMILIES = [*GAUSSIAN_FAMILIES, "categorical", "poisson", *MIXTURE_FAMILIES]


def create_model(family, state_count, module=hmm, **options):
    if family == "categorical":
        return module.CategoricalHMM(state_count, **options)
    if family == "poisson":
        return module.PoissonHMM(state_count, **options)
    if family in MIXTURE_FAMILIES:
        return module.GMMHMM(state_count, n_mix=2, covariance_type=family.removeprefix("gmm-"), **options)
    return module.GaussianHMM(state_count, family, **options)


def create_known_model(family, state_count=3, module=hmm, *, seed=0, separation=2.0, banded=False, **options):
    """Create a model with 4 channels or 6 symbols, whose parameters depend only on `seed`."""
    rng = np.random.default_rng(seed)
    model = create_model(family, state_count, module, init_params="", **({"startprob_prior": 1.0} | options))
    model.startprob_ = rng.dirichlet(np.full(state_count, 5))
    transitions = 0.7 * np.eye(state_count) + 0.3 * rng.dirichlet(np.full(state_count, 5), state_count)
    if banded:
        transitions = np.triu(np.tril(transitions, 1))
    model.transmat_ = transitions / transitions.sum(axis=1, keepdims=True)
    if family == "categorical":
        model.emissionprob_ = rng.dirichlet(np.full(6, 0.5), state_count)
        return model
    if family == "poisson":
        model.lambdas_ = 2 * np.exp(separation / 2 * rng.normal(size=(state_count, 4)))
        return model
    shape = (state_count, 2) if family in MIXTURE_FAMILIES else (state_count,)
    model.means_ = separation * rng.normal(size=(*shape, 4))
    roots = rng.normal(0, 0.4, (*shape, 4, 4))
    variances = rng.uniform(0.5, 2, (*shape, 4))
    matrices = roots @ roots.swapaxes(-1, -2) + 0.5 * np.eye(4)
    covariances = {"spherical": variances[..., 0], "diag": variances, "tied": matrices[..., 0, :, :], "full": matrices}
    model.covars_ = covariances[family.removeprefix("gmm-")]
    if family in MIXTURE_FAMILIES:
        model.weights_ = rng.dirichlet([5, 5], state_count)
    return model


def sample_sequences(model, lengths):
    return np.concatenate([model.sample(length, random_state=seed)[0] for seed, length in enumerate(lengths)])


def get_parameters(model):
    names = ["startprob_", "transmat_", "means_", "covars_", "weights_", "emissionprob_", "lambdas_"]
    return {name: getattr(model, name) for name in names if hasattr(model, name)}


def sample_regimes(rng, frame_count=2000):
    return (rng.random(frame_count) < 0.02).cumsum() % 2


def compute_accuracy(predicted, states):
    """Compute the accuracy of two-state labels, under the better permutation."""
    return max(np.mean(predicted == states), np.mean(predicted != states))
