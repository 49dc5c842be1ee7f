"""The models' attributes, settings, sampling and integration with scikit-learn."""

import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from helpers.hmm_models import (
    FAMILIES,
    GAUSSIAN_FAMILIES,
    create_known_model,
    create_model,
    get_parameters,
    sample_sequences,
)
from numpy.testing import assert_allclose, assert_array_equal

from fastdtw.hmm import GMMHMM, CategoricalHMM, GaussianHMM, HiddenMarkovModel


@pytest.mark.parametrize("family", GAUSSIAN_FAMILIES)
def test_covars_set_as_matrices_round_trip(family):
    model = create_known_model(family)
    X = sample_sequences(model, [30])
    score = model.score(X)
    matrices = model.covars_
    assert matrices.shape == (3, 4, 4)
    model.covars_ = matrices
    assert model.score(X) == score
    assert model.set_params(covariance_type="full").score(X) == pytest.approx(score)


def test_covars_edited_in_place_persist_or_raise():
    full = create_known_model("full")
    full.covars_[0] = np.eye(4)
    assert_array_equal(full.covars_[0], np.eye(4))
    with pytest.raises(ValueError, match="read-only"):
        create_known_model("diag").covars_[0] = np.eye(4)


def test_fit_fixed_means_centers_covariances_on_them():
    model = create_known_model("full", 1, params="c")
    X = sample_sequences(model, [50]) + 3
    residuals = X - model.means_
    assert_allclose(model.fit(X).covars_[0], residuals.T @ residuals / 50)


def test_fit_unset_attributes_are_initialized():
    X = np.repeat([0.0, 10.0], 20) + np.random.default_rng(0).normal(size=40)
    for means in ([[1], [9]], [[9], [1]]):
        model = GaussianHMM(2, init_params="")
        model.means_ = means
        assert_allclose(model.fit(X).means_, means, atol=1.5)


def test_n_features_after_fit_matches_data():
    assert GaussianHMM().fit(np.eye(3)).n_features == 3
    model = CategoricalHMM(2)
    assert model.n_features is None
    assert model.fit([0, 2, 1]).n_features == 3
    assert model.fit([0, 5, 1]).n_features == 6
    assert CategoricalHMM(2, n_features=9).fit([0, 2, 1]).emissionprob_.shape == (2, 9)


def test_score_alphabet_larger_than_input_matches_lookup():
    model = create_known_model("categorical")
    X = [4, 0, 5]
    assert 2 * model.score(X) == pytest.approx(model.score(X * 2, [3, 3]))


def test_aic_left_to_right_counts_fewer_parameters():
    X = sample_sequences(create_known_model("diag"), [50])
    model = GaussianHMM(3, topology="left-to-right").fit(X)
    assert model.aic(X) == pytest.approx(2 * (2 + 12 + 12) - 2 * model.score(X))


@pytest.mark.parametrize("family", FAMILIES)
def test_sample_with_seed_and_currstate_is_reproducible(family):
    model = create_known_model(family, banded=True, random_state=0)
    X, states = model.sample(40, currstate=1)
    assert X.shape == (40, 1 if family == "categorical" else 4)
    assert states[0] == 1
    assert (np.diff(states) >= 0).all()
    assert_array_equal(model.sample(40, 0, 1)[0], X)
    assert not np.array_equal(model.sample(40, 1, 1)[0], X)


@pytest.mark.parametrize("family", FAMILIES)
def test_pickle_fitted_model_contains_only_plain_data(family):
    X = sample_sequences(create_known_model(family), [50])
    model = create_model(family, 2).fit(X)
    assert pickle.loads(pickle.dumps(model)).score(X) == model.score(X)
    assert b"fastdtw" not in pickle.dumps(vars(model))


@pytest.mark.parametrize("family", ["diag", "categorical"])
def test_model_in_scikit_learn_supports_clone_and_search(family):
    sklearn = pytest.importorskip("sklearn")
    model_selection = pytest.importorskip("sklearn.model_selection")
    sequences = np.split(sample_sequences(create_known_model(family), [100] * 6), 6)
    model = create_model(family, 2, n_iter=300, random_state=0)
    expected = model.get_params()
    clone = sklearn.clone(model.fit(sequences))
    assert clone.get_params() == expected
    assert not get_parameters(clone)
    assert repr(clone) == f"{type(model).__name__}(n_components=2, n_iter=300, random_state=0)"
    assert (
        model_selection.GridSearchCV(model, {"n_components": [1, 3]}, cv=2).fit(sequences).best_params_["n_components"]
        == 3
    )


def test_fit_in_new_process_does_not_import_scikit_learn():
    code = "import sys, fastdtw.hmm as h; h.GaussianHMM(2).fit([1, 2, 3]); sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("method", ["decode", "predict", "predict_proba", "score_samples"])
def test_inference_impossible_sequence_raises(method):
    model = CategoricalHMM(2, n_features=3).fit([0, 1, 1, 0])
    X = [np.zeros(40_000), np.array([1, 0]), np.array([0, 1, 1, 2, 2])]
    assert model.score(X) == -np.inf
    assert np.isfinite(model.score_sequences(X)).tolist() == [True, True, False]
    with pytest.raises(ValueError, match=r"sequence 2 of X is impossible.* frame 3 "):
        getattr(model, method)(X)


@pytest.mark.parametrize("method", ["score", "decode", "predict_proba", "aic", "bic", "sample"])
def test_inference_unfitted_model_error_names_unset_attributes(method):
    model = GaussianHMM(1)
    model.startprob_ = [1]
    model.means_ = [[0]]
    with pytest.raises(ValueError, match=r"not fitted: call fit, or set transmat_, covars_$"):
        getattr(model, method)(1 if method == "sample" else [[0.0]])


@pytest.mark.parametrize(
    ("family", "name", "value", "message"),
    [
        ("diag", "startprob_", [0.5, 0.2, 0.2], "startprob_ must sum to 1, but it sums to 0.9"),
        ("diag", "startprob_", [0.5, 0.5], r"startprob_ must have shape \(3,\)"),
        ("diag", "startprob_", [1.5, -0.5, 0], r"startprob_\[1\] is negative"),
        ("diag", "transmat_", np.diag([1, 2, 1]), "each row of transmat_ must sum to 1, but row 1 sums to 2"),
        ("diag", "transmat_", np.diag([1, 1, np.nan]), r"transmat_\[2, 2\] is NaN"),
        ("diag", "means_", np.zeros(3), r"means_ must have shape \(3, n_features\)"),
        ("diag", "covars_", np.ones((4, 3)), r"covars_ must have shape \(3, 4\)"),
        ("diag", "covars_", np.ones((3, 4, 4)), "not 'diag'"),
        ("spherical", "covars_", [1, 0, 1], "positive variances, but state 1 has 0"),
        ("tied", "covars_", np.tri(4), "symmetric"),
        ("full", "covars_", [np.eye(4), np.eye(4), np.ones((4, 4))], "positive definite.*state 2"),
        ("poisson", "lambdas_", -np.ones((3, 4)), "lambdas_ must contain mean counts"),
        ("gmm-diag", "weights_", np.ones((3, 2)), "each row of weights_ must sum to 1"),
        ("gmm-diag", "means_", np.ones((3, 4)), r"means_ must have shape \(3, 2, n_features\)"),
        ("gmm-tied", "covars_", np.eye(4), r"covars_ must have shape \(3, 4, 4\)"),
        ("gmm-spherical", "covars_", [[1, 1], [1, 1], [1, 0]], "component 1 of state 2 has 0"),
        ("categorical", "emissionprob_", np.ones((3, 6)), "each row of emissionprob_ must sum to 1"),
        ("categorical", "n_features", 7, r"emissionprob_ must have shape \(3, 7\)"),
    ],
)
@pytest.mark.parametrize("method", ["score", "fit"])
def test_attributes_invalid_values_raise(family, name, value, message, method):
    model = create_known_model(family)
    X = sample_sequences(model, [10])
    setattr(model, name, value)
    with pytest.raises(ValueError, match=message):
        getattr(model, method)(X)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_components", 0),
        ("covariance_type", "diagonal"),
        ("min_covar", -1),
        ("topology", "bakis"),
        ("algorithm", "best"),
        ("n_iter", 2.5),
        ("tol", np.nan),
        ("params", "ste"),
        ("init_params", 3),
        ("n_init", 0),
        ("transmat_prior", 0.5),
        ("startprob_prior", [1, 2, 3]),
        ("random_state", "0"),
        ("n_jobs", 0),
        ("n_states", 2),
    ],
)
def test_settings_invalid_values_raise(name, value):
    with pytest.raises(ValueError, match=name):
        GaussianHMM(2).set_params(**{name: value}).fit(np.eye(3)).predict(np.eye(3))


@pytest.mark.parametrize(
    ("model_type", "name"),
    [
        (CategoricalHMM, "n_features"),
        (CategoricalHMM, "n_components"),
        (GaussianHMM, "n_components"),
        (GMMHMM, "n_mix"),
    ],
)
@pytest.mark.parametrize("size", [10**17, 10**30])
def test_fit_unallocatable_model_raises_memory_error(model_type, name, size):
    model = model_type(2).set_params(**{name: size})
    with pytest.raises(MemoryError, match=name):
        model.fit([0, 1])
    assert not get_parameters(model)


@pytest.mark.parametrize("model_type", [GaussianHMM, CategoricalHMM])
def test_initialization_left_to_right_has_bounded_memory(model_type):
    state_count = 100
    sequence_count = 1000
    X = np.tile(np.arange(state_count), sequence_count)
    tracemalloc.start()
    model = model_type(state_count, topology="left-to-right", n_iter=0).fit(X, [state_count] * sequence_count)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * state_count * len(X) / 2
    assert_allclose(
        model.means_[:, 0] if model_type is GaussianHMM else model.emissionprob_.argmax(axis=1), range(state_count)
    )


@pytest.mark.filterwarnings("ignore:.*init_params")
def test_n_features_set_directly_follows_means():
    model = GaussianHMM()
    assert not hasattr(model, "n_features")
    model.n_features = 3
    model.means_ = [[0, 0, 0]]
    assert model.n_features == 3
    assert model.fit(np.eye(2)).n_features == 2


def test_base_class_instantiated_raises():
    with pytest.raises(TypeError, match="subclass with emissions_type"):
        HiddenMarkovModel(2)
