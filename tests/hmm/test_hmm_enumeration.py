"""Missing values and known states, against a sum over every path with SciPy's densities."""

import itertools

import numpy as np
import pytest
from helpers.hmm_models import (
    FAMILIES,
    MIXTURE_FAMILIES,
    create_known_model,
    create_model,
    get_parameters,
    sample_sequences,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal, poisson

from fastdtw.hmm import CategoricalHMM, GaussianHMM

pytestmark = pytest.mark.filterwarnings("ignore:.*n_iter=")

INDEPENDENT_FAMILIES = ["spherical", "diag", "poisson", "gmm-spherical", "gmm-diag"]


def compute_density(model, family, state, frame):
    observed_mask = ~np.isnan(frame)
    if not observed_mask.any():
        return 1
    if family == "categorical":
        return model.emissionprob_[state, int(frame[0])]
    if family == "poisson":
        return poisson.pmf(frame[observed_mask], model.lambdas_[state, observed_mask]).prod()
    if family not in MIXTURE_FAMILIES:
        components = [(1, model.means_[state], model.covars_[state])]
    else:
        covariances = [model.covars_[state]] * 2 if family == "gmm-tied" else model.covars_[state]
        matrices = [covariance if np.ndim(covariance) == 2 else covariance * np.eye(4) for covariance in covariances]
        components = zip(model.weights_[state], model.means_[state], matrices, strict=True)
    return sum(
        weight
        * multivariate_normal.pdf(frame[observed_mask], mean[observed_mask], cov[observed_mask][:, observed_mask])
        for weight, mean, cov in components
    )


def enumerate_paths(model, family, X, known=None):
    """Return the paths that are consistent with `known`, and their joint probabilities."""
    densities = np.array([[compute_density(model, family, state, frame) for state in range(3)] for frame in X])
    paths = np.array(list(itertools.product(range(3), repeat=len(X))))
    if known is not None:
        paths = paths[((paths == known) | (known < 0)).all(axis=1)]
    transition_probabilities = model.transmat_[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    return paths, model.startprob_[paths[:, 0]] * transition_probabilities * densities[range(len(X)), paths].prod(
        axis=1
    )


def compute_posteriors(paths, joint):
    return np.tensordot(joint / joint.sum(), np.eye(3)[paths], 1)


def sample_with_missing_values(family, model, seed):
    rng = np.random.default_rng(seed)
    X = sample_sequences(model, [7]).astype(float)
    if family in INDEPENDENT_FAMILIES:
        X[2:][rng.random((5, 4)) < 0.3] = np.nan
    X[[[2, 6], [3, 4]][seed % 2]] = np.nan
    return np.roll(X, seed // 2, axis=0)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("family", FAMILIES)
def test_inference_missing_values_matches_enumeration(family, seed):
    model = create_known_model(family, seed=seed, separation=0.5)
    X = sample_with_missing_values(family, model, seed)
    paths, joint = enumerate_paths(model, family, X)
    assert model.score(X) == pytest.approx(np.log(joint.sum()))
    assert model.decode(X)[0] == pytest.approx(np.log(joint.max()))
    assert_array_equal(model.predict(X), paths[joint.argmax()])
    assert_allclose(model.predict_proba(X), compute_posteriors(paths, joint), atol=1e-12)


@pytest.mark.parametrize("known", [None, [-1, 2, -1, -1, 0, 0, -1], [0, 2, 1, 1, 0, 0, 2]])
@pytest.mark.parametrize("family", FAMILIES)
def test_em_step_missing_values_and_known_states_matches_enumeration(family, known):
    model = create_known_model(family, separation=0.5, n_iter=1)
    X = sample_with_missing_values(family, model, 0)
    initial_parameters = get_parameters(model)
    paths, joint = enumerate_paths(model, family, X, None if known is None else np.array(known))
    weights = compute_posteriors(paths, joint)
    one_hot_paths = np.eye(3)[paths]
    counts = np.einsum("p,pti,ptj->ij", joint, one_hot_paths[:, :-1], one_hot_paths[:, 1:])
    model.fit(X, states=known)
    assert model.history_ == pytest.approx([np.log(joint.sum())])
    assert_allclose(model.startprob_, weights[0], atol=1e-12)
    assert_allclose(model.transmat_, counts / counts.sum(axis=1, keepdims=True), atol=1e-12)
    if family in MIXTURE_FAMILIES:
        return
    values = np.where(np.isnan(X), np.nan, np.arange(6) == X) if family == "categorical" else X
    occupancy = weights.T @ ~np.isnan(values)
    name = {"categorical": "emissionprob_", "poisson": "lambdas_"}.get(family, "means_")
    means = np.divide(weights.T @ np.nan_to_num(values), occupancy, out=initial_parameters[name], where=occupancy > 0)
    assert_allclose(getattr(model, name), means, atol=1e-9)
    if family in ("diag", "spherical") and known is None:
        squares = np.einsum("tk,tkc->kc", weights, np.nan_to_num(X[:, None] - means) ** 2)
        expected = (
            squares / occupancy if family == "diag" else np.outer(squares.sum(axis=1) / occupancy.sum(axis=1), [1] * 4)
        )
        assert_allclose(model.covars_.diagonal(axis1=1, axis2=2), expected)


@pytest.mark.parametrize("topology", ["ergodic", "left-to-right"])
@pytest.mark.parametrize("family", FAMILIES)
def test_em_missing_values_and_priors_is_monotonic(family, topology):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X, states = create_known_model(family, seed=seed).sample(90, seed)
        X = np.where(rng.random(X.shape if family in INDEPENDENT_FAMILIES else (90, 1)) < 0.3, np.nan, X)
        known = np.where(rng.random(90) < 0.1 * seed * (topology == "ergodic"), states, -1)
        priors = {"transmat_prior": 1 + seed, "startprob_prior": 1.5}
        priors |= {"emissionprob_prior": 1.2} if family == "categorical" else {}
        model = create_model(family, 3, topology=topology, n_init=2, n_iter=20, tol=0, random_state=seed, **priors)
        assert np.diff(model.fit(X, [40, 50], states=known).history_).min() > -1e-7


@pytest.mark.parametrize("family", ["diag", "full", "categorical"])
def test_predict_proba_masks_and_none_match_nan(family):
    model = create_known_model(family)
    X = sample_with_missing_values(family, model, 0)
    masked = np.ma.array(np.nan_to_num(X, nan=99), mask=np.isnan(X))
    expected = model.predict_proba(X)
    for form in (masked, [masked], [X], np.where(np.isnan(X), None, X).tolist(), {"a": X}):
        assert_array_equal(model.predict_proba(form), expected)
    assert masked.data.max() == 99
    assert model.score(X[2:3]) == pytest.approx(0)
    assert model.bic(X) == pytest.approx(model.bic(X[:-1]))


@pytest.mark.parametrize("family", ["diag", "full", "categorical", "gmm-diag"])
def test_fit_fully_missing_block_is_ignored(family):
    X = sample_sequences(create_known_model(family), [200])
    model = create_known_model(family, params="mc" if family != "categorical" else "e", n_iter=2)
    missing_frames = np.full((30_000, X.shape[1]), np.nan)
    expected = create_known_model(family, params=model.params, n_iter=2).fit(X)
    assert_allclose(model.fit([missing_frames, X, missing_frames]).history_, expected.history_)


def test_fit_fully_missing_channel_raises():
    with pytest.raises(ValueError, match="channel 1 of X has only missing values"):
        GaussianHMM().fit([[0, np.nan], [1, np.nan]])


def test_partial_frame_hint_executed_fixes_input():
    X = np.diag([1, 1, np.nan, 1])
    with pytest.raises(ValueError, match="is partially missing") as error:
        create_known_model("full").score(X)
    exec(str(error.value).split("frames with ")[1].split(", or")[0], {"X": X, "np": np})
    assert np.isfinite(create_known_model("full").score(X))


def test_string_symbols_hint_executed_fixes_input():
    scope = {"X": ["0120", "11"]}
    with pytest.raises(ValueError, match="contains strings") as error:
        CategoricalHMM().fit(scope["X"])
    exec(str(error.value).split("list with ")[1], scope)
    assert CategoricalHMM().fit(scope["X"]).n_features == 3


@pytest.mark.parametrize("known_fraction", [0.02, 0.5, 1])
@pytest.mark.parametrize("family", ["diag", "full", "poisson", "gmm-diag"])
def test_fit_known_states_determine_state_order(family, known_fraction):
    X, states = create_known_model(family, 4).sample(1000, 0)
    known = np.where(np.random.default_rng(1).random(1000) < known_fraction, states, -1)
    for labels in (known, np.where(known == 1, -1, known)):  # an unlabeled state gets the remaining index
        assert np.mean(create_model(family, 4, random_state=0).fit(X, states=labels).predict(X) == states) > 0.95


def test_categorical_fit_known_states_gives_smoothed_counts():
    words = [[0, 1, 2], [0, 2]]
    tags = [[0, 1, 1], [0, 1]]
    model = CategoricalHMM(2, n_features=4, emissionprob_prior=1.5, transmat_prior=2).fit(words, states=tags)
    assert_allclose(model.emissionprob_, [np.array([2.5, 0.5, 0.5, 0.5]) / 4, np.array([0.5, 1.5, 2.5, 0.5]) / 5])
    assert_allclose(model.transmat_, [[1 / 4, 3 / 4], [1 / 3, 2 / 3]])
    assert model.converged_
    assert model.predict([0, 3, 2]).tolist() == [0, 1, 1]
