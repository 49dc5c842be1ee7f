"""Transition matrices that vary by frame, against enumeration, direct optimization and statsmodels."""

import itertools
import pickle
import tracemalloc

import numpy as np
import pytest
from helpers.hmm_models import create_known_model, create_model
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp

from fastdtw.hmm import GaussianHMM, forward, posteriors, viterbi


def create_covariate_model(family="diag", state_count=3, covariate_count=2, **options):
    model = create_known_model(family, state_count, **options)
    rng = np.random.default_rng(1)
    model.transition_coefficients_ = rng.normal(0, 0.7, (state_count, state_count, covariate_count))
    model.transition_covariate_means_ = rng.normal(0, 0.3, covariate_count)
    return model


def sample_with_covariates(model, frame_count, seed=0):
    Z = np.random.default_rng(seed + 100).normal(size=(frame_count, model.transition_coefficients_.shape[2]))
    return *model.sample(frame_count, seed, transition_covariates=Z), Z


def compute_log_transitions(model, Z):
    effects = np.einsum("ijp,tp->tij", model.transition_coefficients_, Z - model.transition_covariate_means_)
    with np.errstate(divide="ignore"):
        return log_softmax(np.log(model.transmat_) + effects, axis=2)


def enumerate_paths(log_emissions, log_transitions, log_start):
    """Return every path, its log score, and the (frames, K) posteriors."""
    frame_count, state_count = log_emissions.shape
    paths = np.array(list(itertools.product(range(state_count), repeat=frame_count)))
    times = np.arange(frame_count)
    scores = log_start[paths[:, 0]] + log_emissions[times, paths].sum(axis=1)
    scores += log_transitions[times[1:], paths[:, :-1], paths[:, 1:]].sum(axis=1)
    return paths, scores, np.einsum("p,ptk->tk", np.exp(scores - logsumexp(scores)), np.eye(state_count)[paths])


@pytest.mark.parametrize("omits_first", [False, True])
@pytest.mark.parametrize(("frame_count", "state_count"), [(1, 2), (2, 2), (6, 3), (3, 9), (2, 20)])
def test_tables_matrix_per_frame_matches_enumeration(frame_count, state_count, omits_first):
    rng = np.random.default_rng(frame_count)
    log_emissions = rng.normal(size=(frame_count, state_count))
    log_transitions = rng.normal(0, 3, (frame_count, state_count, state_count))
    log_transitions[:, 0, 1] = -np.inf
    log_start = rng.normal(size=state_count)
    paths, scores, expected = enumerate_paths(log_emissions, log_transitions, log_start)
    arguments = (log_emissions, log_transitions[int(omits_first) :], log_start)
    assert forward(*arguments) == pytest.approx(logsumexp(scores))
    assert_allclose(posteriors(*arguments), expected, atol=1e-12)
    score, states = viterbi(*arguments)
    assert score == pytest.approx(scores.max())
    assert_array_equal(states, paths[scores.argmax()])


def test_tables_matrices_in_several_chunks_match_recursion():
    rng = np.random.default_rng(0)
    log_emissions = rng.normal(size=(300, 40))
    log_transitions = rng.normal(size=(299, 40, 40))
    log_alpha = log_emissions[0]
    for matrix, row in zip(log_transitions, log_emissions[1:], strict=True):
        log_alpha = logsumexp(log_alpha[:, None] + matrix, axis=0) + row
    assert forward(log_emissions, log_transitions, np.zeros(40)) == pytest.approx(logsumexp(log_alpha))


def test_tables_matrix_count_mismatch_raises():
    with pytest.raises(ValueError, match=r"shape \(5, 2, 2\) or \(4, 2, 2\), got \(3, 2, 2\)"):
        forward(np.zeros((5, 2)), np.zeros((3, 2, 2)), np.zeros(2))


@pytest.mark.parametrize("banded", [False, True])
@pytest.mark.parametrize("family", ["diag", "full", "categorical", "poisson", "gmm-diag"])
def test_inference_transition_covariates_matches_enumeration(family, banded):
    model = create_covariate_model(family, separation=0.5, banded=banded)
    X, _, Z = sample_with_covariates(model, 9)
    results = [
        enumerate_paths(model.log_emissions(X[rows]), compute_log_transitions(model, Z[rows]), np.log(model.startprob_))
        for rows in (slice(0, 5), slice(5, 9))
    ]
    options = {"lengths": [5, 4], "transition_covariates": Z}
    assert_allclose(model.score_sequences(X, **options), [logsumexp(scores) for _, scores, _ in results])
    assert_allclose(model.predict_proba(X, **options), np.vstack([result[2] for result in results]), atol=1e-12)
    assert_allclose(model.filter(X, **options)[[4, 8]], [result[2][-1] for result in results], atol=1e-12)
    assert model.decode(X, **options)[0] == pytest.approx(sum(scores.max() for _, scores, _ in results))


def test_filter_long_sequence_and_previous_match_tables():
    model = create_covariate_model(state_count=20, separation=0.2)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(7000, 4))
    Z = rng.normal(size=(7000, 2))
    expected = forward(model.log_emissions(X), compute_log_transitions(model, Z), np.log(model.startprob_))
    assert model.score(X, transition_covariates=Z) == pytest.approx(expected, abs=1e-7)
    filtered = model.filter(X[:20], transition_covariates=Z[:20])
    for t in range(1, 20):
        actual = model.filter(X[t : t + 1], previous=filtered[t - 1], transition_covariates=Z[t : t + 1])
        assert_allclose(actual[0], filtered[t])


@pytest.mark.parametrize("family", ["diag", "tied", "categorical", "poisson", "gmm-diag"])
def test_fit_sampled_data_exceeds_true_likelihood(family):
    true_model = create_covariate_model(family, 2)
    X, _, Z = sample_with_covariates(true_model, 1500)
    model = create_model(family, 2, random_state=0).fit(X, transition_covariates=Z)
    assert np.diff(model.history_).min() > -1e-8
    assert model.score(X, transition_covariates=Z) > true_model.score(X, transition_covariates=Z)


def test_fit_known_states_matches_direct_optimization():
    X, states, Z = sample_with_covariates(create_covariate_model(), 1500)
    model = GaussianHMM(3, tol=1e-8).fit(X, [1000, 500], states=states, transition_covariates=Z)
    rows = np.delete(np.arange(1500), [0, 1000])

    def compute_log_transitions_from_weights(weights):
        return log_softmax(np.einsum("ijp,tp->tij", weights.reshape(3, 3, 3), np.c_[np.ones(1500), Z]), axis=2)

    def compute_loss(weights):
        return -compute_log_transitions_from_weights(weights)[rows, states[rows - 1], states[rows]].sum()

    expected = compute_log_transitions_from_weights(minimize(compute_loss, np.zeros(27), tol=1e-3).x)
    assert_allclose(np.exp(compute_log_transitions(model, Z)), np.exp(expected), atol=1e-3)
    assert_array_equal(model.transition_coefficients_[range(3), range(3)], 0)


@pytest.mark.filterwarnings("ignore:Maximum Likelihood optimization")
def test_fit_and_inference_match_statsmodels():
    regression = pytest.importorskip("statsmodels.tsa.regime_switching.markov_regression")
    X, _, Z = sample_with_covariates(create_covariate_model(state_count=2), 600)
    x = X[:, 1]
    design = np.c_[np.ones(600), Z]  # statsmodels needs the constant column
    model = GaussianHMM(2, random_state=0, tol=1e-6).fit(x, transition_covariates=design)
    reference = regression.MarkovRegression(x, 2, switching_variance=True, exog_tvtp=design)
    log_transitions = compute_log_transitions(model, design)
    log_odds = np.linalg.lstsq(design, log_transitions[:, :, 0] - log_transitions[:, :, 1], rcond=None)[0]
    parameters = np.r_[log_odds.ravel(), model.means_.ravel(), model.covars_.ravel()]
    result = reference.smooth(parameters, cov_type="none")
    model.startprob_ = result.predicted_marginal_probabilities[0]
    assert model.score(x, transition_covariates=design) == pytest.approx(result.llf, abs=1e-8)
    assert_allclose(
        model.predict_proba(x, transition_covariates=design), result.smoothed_marginal_probabilities, atol=1e-9
    )
    # The remaining gain is due to statsmodels' stationary start distribution.
    assert reference.fit(parameters, em_iter=0, maxiter=5, cov_type="none").llf < result.llf + 0.2


def test_fit_rescaled_and_redundant_covariates_give_same_model():
    X, _, Z = sample_with_covariates(create_covariate_model(state_count=2), 400)
    expected = GaussianHMM(2, random_state=0).fit(X, transition_covariates=Z)
    rescaled = np.c_[2000 + Z[:, 0], 1e-9 * Z[:, 1], np.full(400, 0.1), Z.sum(axis=1)]
    rescaled[0] = np.nan  # as after a shift
    actual = GaussianHMM(2, random_state=0).fit(X, transition_covariates=rescaled)
    assert actual.score(X, transition_covariates=rescaled) == pytest.approx(expected.score(X, transition_covariates=Z))
    assert actual.aic(X, transition_covariates=rescaled) == pytest.approx(expected.aic(X, transition_covariates=Z))


def test_fit_only_constant_covariate_matches_constant_transitions():
    X, _ = create_known_model("diag", 2, separation=0.5).sample(300, 0)
    model = GaussianHMM(2, random_state=0).fit(X, transition_covariates=np.ones(300))
    expected = GaussianHMM(2, random_state=0).fit(X).aic(X)
    assert model.aic(X, transition_covariates=np.ones(300)) == pytest.approx(expected, abs=0.1)


def test_fit_states_identified_only_by_covariates_reaches_true_optimum():
    rng = np.random.default_rng(27)
    z = rng.normal(size=400)
    states = (rng.logistic(size=400) < 3 * z).astype(int)
    x = rng.normal(1.5 * states)
    from_truth = GaussianHMM(2).fit(x, states=states, transition_covariates=z)
    expected = from_truth.set_params(init_params="").fit(x, transition_covariates=z).score(x, transition_covariates=z)
    actual = GaussianHMM(2, random_state=0).fit(x, transition_covariates=z).score(x, transition_covariates=z)
    assert actual > expected - 1


def test_fit_perfectly_predictive_covariate_gives_finite_model():
    rng = np.random.default_rng(0)
    z = rng.integers(2, size=300)
    model = GaussianHMM(2, random_state=0).fit(rng.normal(10 * z), transition_covariates=z)
    assert model.converged_
    assert model.score([0, 10, 0], transition_covariates=[1, 0, 1]) > -100


@pytest.mark.parametrize("transmat_prior", [1.0, 3.0])
def test_fit_left_to_right_keeps_zeros_and_is_monotonic(transmat_prior):
    rng = np.random.default_rng(0)
    X = [rng.normal(np.repeat([0, 3, 6], rng.integers(3, 9, 3)))[:, None] for _ in range(20)]
    Z = [rng.normal(size=len(x)) for x in X]
    model = GaussianHMM(3, topology="left-to-right", transmat_prior=transmat_prior, random_state=0)
    model.fit(X, transition_covariates=Z)
    assert_array_equal(model.transmat_ > 0, np.eye(3) + np.eye(3, k=1))
    assert np.diff(model.history_).min() > -1e-8
    assert model.aic(X, transition_covariates=Z) + 2 * model.score(X, transition_covariates=Z) == pytest.approx(2 * 10)


@pytest.mark.parametrize("params", ["stmc", "mc"])
def test_fit_preset_coefficients_start_from_them(params):
    model = create_covariate_model(params=params)
    X, _, Z = sample_with_covariates(model, 300)
    initial_score = model.score(X, transition_covariates=Z)
    initial_coefficients = model.transition_coefficients_.copy()
    model.fit(X, transition_covariates=Z)
    assert model.history_[0] == pytest.approx(initial_score, abs=0.1)  # up to the prior
    assert np.array_equal(model.transition_coefficients_, initial_coefficients) == ("t" not in params)
    with pytest.raises(ValueError, match="needs 2 column"):
        model.fit(X)


def test_fit_any_n_jobs_and_pickle_give_identical_results():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6, 1000, 4))
    Z = rng.normal(size=(6, 1000, 2))
    serial, parallel = (
        create_covariate_model(state_count=17, n_iter=2, tol=-1, n_jobs=n_jobs).fit(X, transition_covariates=Z)
        for n_jobs in (1, 2)
    )
    restored = pickle.loads(pickle.dumps(parallel))
    assert serial.score(X, transition_covariates=Z) == restored.score(X, transition_covariates=Z)


def test_fit_without_covariates_discards_earlier_coefficients():
    X, _, Z = sample_with_covariates(create_covariate_model(), 100)
    model = GaussianHMM(2, random_state=0).fit(X, transition_covariates=Z).fit(X)
    assert model.score(X) == GaussianHMM(2, random_state=0).fit(X).score(X)


def test_fit_memory_is_below_matrix_per_frame():
    frame_count, state_count = 8000, 30
    rng = np.random.default_rng(0)
    X = rng.normal(size=(frame_count, 4))
    model = create_covariate_model(state_count=state_count, covariate_count=1, n_iter=1, tol=-1)
    tracemalloc.start()
    try:
        model.fit(X, transition_covariates=X[:, 0])
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 8 * frame_count * state_count**2 / 3


def test_covariates_of_shuffled_long_table_follow_rows_or_ids():
    pd = pytest.importorskip("pandas")
    model = create_covariate_model()
    X, _, Z = sample_with_covariates(model, 12)
    expected = model.predict_proba(X, [5, 7], transition_covariates=Z)
    index = pd.MultiIndex.from_arrays([["a"] * 5 + ["b"] * 7, np.arange(12)], names=["id", "time"])
    rows = np.random.default_rng(0).permutation(12)
    table = pd.DataFrame(X, index).iloc[rows]
    for covariates in (Z[rows], pd.DataFrame(Z, index), {"b": Z[5:], "a": Z[:5]}):
        assert_allclose(model.predict_proba(table, transition_covariates=covariates), expected[rows])
    assert_allclose(
        model.predict_proba(table.groupby("id"), transition_covariates=pd.DataFrame(Z, index).groupby("id")),
        expected[rows],
    )


def test_covariates_with_other_labels_raise():
    pd = pytest.importorskip("pandas")
    X, _, Z = sample_with_covariates(create_covariate_model(), 50)
    X = pd.DataFrame(X, pd.date_range("2020", periods=50))
    Z = pd.DataFrame(Z, X.index, ["rain", "wind"])
    model = GaussianHMM(2, random_state=0).fit(X, transition_covariates=Z)
    with pytest.raises(ValueError, match="same columns in the same order"):
        model.score(X, transition_covariates=Z[["wind", "rain"]])
    for misaligned in (Z[::-1], Z.shift(1, "D")):
        with pytest.raises(ValueError, match="must have the index of X"):
            model.score(X, transition_covariates=misaligned)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "depends on 2 column.* pass transition_covariates="),
        ({"transition_covariates": np.zeros((2, 2))}, r"each of the 3 frames of X, got shape \(2, 2\)"),
        ({"transition_covariates": np.zeros(3)}, "the model's 2 column"),
        ({"transition_covariates": [[0, 0], [0, 0], [0, np.nan]]}, "frame 2 has NaN in column 1"),
        ({"transition_covariates": [[0, 0], [np.inf, 0], [0, 0]]}, "frame 1 has inf in column 0"),
        ({"transition_covariates": np.zeros((3, 2)), "covariates": np.zeros(3)}, "use RegressionHMM"),
    ],
)
def test_score_invalid_covariates_raise(options, message):
    with pytest.raises(ValueError, match=message):
        create_covariate_model().score(np.zeros((3, 4)), **options)


def test_score_unexpected_covariates_raise():
    with pytest.raises(ValueError, match="fitted without transition_covariates"):
        create_known_model("diag").score(np.zeros((3, 4)), transition_covariates=np.zeros(3))


def test_fit_many_coefficients_reaches_optimum_of_true_parameters():
    expected = create_covariate_model(state_count=6, covariate_count=7)
    X, _, Z = sample_with_covariates(expected, 600)
    model = GaussianHMM(6, random_state=0).fit(X, transition_covariates=Z)
    expected.set_params(init_params="").fit(X, transition_covariates=Z)
    assert model.converged_
    assert model.history_[-1] > expected.history_[-1] - 2
