"""The models against hmmlearn."""

import numpy as np
import pytest
from helpers.hmm_models import (
    FAMILIES,
    GAUSSIAN_FAMILIES,
    MIXTURE_FAMILIES,
    create_known_model,
    create_model,
    get_parameters,
    sample_sequences,
)
from numpy.testing import assert_allclose, assert_array_equal

from fastdtw import hmm

hmmlearn = pytest.importorskip("hmmlearn.hmm")

pytestmark = pytest.mark.filterwarnings("ignore:.*n_iter=")

LENGTHS = [300, 1, 2, 450, 80]


def compute_scatter_bias(family, old_means, model):
    """Compute the bias in hmmlearn's mixture covariances, whose scatter is centered on the previous means."""
    shifts = model.means_ - old_means
    outer = shifts[..., None] * shifts[..., None, :]
    tied = np.einsum("km,kmij->kij", model.weights_, outer)
    return {"gmm-spherical": (shifts**2).mean(axis=2), "gmm-diag": shifts**2, "gmm-tied": tied, "gmm-full": outer}[
        family
    ]


def assert_em_step_matches(family, state_count, lengths, **options):
    X = sample_sequences(create_known_model(family, state_count, banded=options.get("banded", False)), lengths)
    options |= {"seed": 1, "separation": 0.3, "n_iter": 1}
    no_prior = {"covars_prior": 0} if family in GAUSSIAN_FAMILIES else {}
    if family == "gmm-spherical":  # hmmlearn's default is flat only if there are as many components as channels
        no_prior = {"covars_prior": -(4 + 2) / 2}
    actual = create_known_model(family, state_count, **options).fit(X, lengths)
    reference = create_known_model(family, state_count, hmmlearn, implementation="scaling", **options, **no_prior).fit(
        X, lengths
    )
    assert_allclose(actual.history_, reference.monitor_.history, rtol=1e-12)
    expected = get_parameters(reference)
    if family == "spherical":  # hmmlearn repeats each trained matrix once per channel
        expected["covars_"] = expected["covars_"][:: len(expected["covars_"]) // state_count]
    if family in MIXTURE_FAMILIES and {"m", "c"} <= set(actual.params):
        expected["covars_"] -= compute_scatter_bias(
            family, create_known_model(family, state_count, **options).means_, actual
        )
    for name, values in get_parameters(actual).items():
        assert_allclose(values, expected[name], rtol=0, atol=1e-8, err_msg=name)


@pytest.mark.parametrize("banded", [False, True])
@pytest.mark.parametrize("state_count", [1, 3, 9, 20])
@pytest.mark.parametrize("family", FAMILIES)
def test_inference_known_model_matches_hmmlearn(family, state_count, banded):
    actual = create_known_model(family, state_count, banded=banded)
    reference = create_known_model(family, state_count, hmmlearn, banded=banded)
    X = sample_sequences(actual, LENGTHS)
    uncounted_weight_count = (state_count - 1) * (
        family in MIXTURE_FAMILIES
    )  # hmmlearn counts the weights of one state only
    zero_count = np.count_nonzero(actual.transmat_ == 0)  # hmmlearn counts structural zeros as parameters
    offsets = {
        "score": 0,
        "predict_proba": 0,
        "aic": 2 * (uncounted_weight_count - zero_count),
        "bic": np.log(len(X)) * (uncounted_weight_count - zero_count),
    }
    for method, offset in offsets.items():
        expected = getattr(reference, method)(X, LENGTHS) + offset
        assert_allclose(getattr(actual, method)(X, LENGTHS), expected, rtol=0, atol=1e-8)
    expected_scores = [reference.score(x) for x in np.split(X, np.cumsum(LENGTHS)[:-1])]
    assert_allclose(actual.score_sequences(X, LENGTHS), expected_scores, rtol=0, atol=1e-8)
    for algorithm in ("viterbi", "map"):
        score, path = actual.decode(X, LENGTHS, algorithm)
        expected, expected_path = reference.decode(X, LENGTHS, algorithm)
        assert score == pytest.approx(expected, abs=1e-8)
        if family != "categorical":  # where paths can tie
            assert_array_equal(path, expected_path)


@pytest.mark.parametrize(("state_count", "banded"), [(1, False), (3, False), (3, True), (9, False)])
@pytest.mark.parametrize("family", FAMILIES)
def test_em_step_single_block_matches_hmmlearn(family, state_count, banded):
    assert_em_step_matches(family, state_count, LENGTHS, banded=banded)


@pytest.mark.parametrize("family", FAMILIES)
def test_em_step_several_blocks_matches_hmmlearn(family):
    assert_em_step_matches(family, 17, [900] * 12)


@pytest.mark.parametrize("params", ["s", "t", "m", "mc"])
@pytest.mark.parametrize("family", ["diag", "tied", "full"])
def test_em_step_gaussian_params_subset_matches_hmmlearn(family, params):
    assert_em_step_matches(family, 3, LENGTHS, params=params)


@pytest.mark.parametrize("params", ["w", "c", "mw"])
@pytest.mark.parametrize("family", MIXTURE_FAMILIES)
def test_em_step_mixture_params_subset_matches_hmmlearn(family, params):
    assert_em_step_matches(family, 3, LENGTHS, params=params)


@pytest.mark.parametrize("banded", [False, True])
def test_fit_dirichlet_priors_matches_hmmlearn(banded):
    priors = {"startprob_prior": np.array([1, 2, 3.5]), "transmat_prior": 1 + 9 * np.eye(3), "emissionprob_prior": 1.5}
    X = sample_sequences(create_known_model("categorical"), LENGTHS)
    actual, reference = (
        create_known_model("categorical", 3, module, banded=banded, n_iter=3, tol=0, **priors).fit(X, LENGTHS)
        for module in (hmm, hmmlearn)
    )
    for name, values in get_parameters(actual).items():
        assert_allclose(values, getattr(reference, name), rtol=1e-9)


@pytest.mark.parametrize("family", FAMILIES)
def test_attributes_copied_from_hmmlearn_give_equal_scores(family):
    X = sample_sequences(create_known_model(family), [300])
    reference = create_known_model(family, 3, hmmlearn, n_iter=2).fit(X)
    actual = create_model(family, 3)
    for name, values in get_parameters(reference).items():
        setattr(actual, name, values)
    assert actual.score(X) == pytest.approx(reference.score(X), abs=1e-8)
    assert_allclose(actual.log_emissions(X), reference._compute_log_likelihood(X))
    assert_allclose(actual.get_stationary_distribution(), reference.get_stationary_distribution())
