"""Filtering and forecasting, and scoring in bounded memory."""

import tracemalloc

import numpy as np
import pytest
from helpers.hmm_models import FAMILIES, create_known_model, sample_sequences
from numpy.testing import assert_allclose

from fastdtw.hmm import CategoricalHMM, GaussianHMM, forward


def create_chain_model(transitions, start=None):
    model = GaussianHMM(len(transitions))
    model.transmat_ = transitions
    model.startprob_ = start
    return model


@pytest.mark.parametrize("banded", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_filter_each_frame_matches_last_posterior_of_prefix(family, banded):
    model = create_known_model(family, 5, banded=banded, separation=0.5)
    X = sample_sequences(model, [12, 8]).astype(float)
    X[3] = np.nan
    expected = [model.predict_proba(x[: t + 1])[-1] for x in (X[:12], X[12:]) for t in range(len(x))]
    assert_allclose(model.filter(X, [12, 8]), expected, atol=1e-12)
    assert_allclose(model.filter(X[5:], [7, 8], previous=expected[4].tolist()), expected[5:], atol=1e-12)
    row = None
    for t in range(12):
        row = model.filter(X[t : t + 1], previous=row)
        assert_allclose(row[0], expected[t], atol=1e-12)


@pytest.mark.parametrize("family", ["diag", "categorical"])
def test_forward_pass_chunked_sequence_matches_unchunked(family):
    model = create_known_model(family, 40, separation=0.2)
    X = sample_sequences(model, [10_000])
    expected_score = forward(model.log_emissions(X), np.log(model.transmat_), np.log(model.startprob_))
    assert_allclose(model.score_sequences([X[:5], X, X[:5]]), [model.score(X[:5]), expected_score, model.score(X[:5])])
    filtered = model.filter(X)
    for t in (4095, 4096, 9999):
        assert_allclose(filtered[t], model.predict_proba(X[: t + 1])[-1], atol=1e-12)


def test_forward_pass_unlikely_path_survives_chunk_boundaries():
    model = CategoricalHMM(2)
    model.startprob_ = [0.5, 0.5]
    model.transmat_ = np.eye(2)
    model.emissionprob_ = [[1, 0, 0], [0.5, 0.5, 0]]
    X = np.append(np.zeros(100_000, int), 1)
    assert model.score(X) == pytest.approx((len(X) + 1) * np.log(0.5))
    assert model.filter(X)[-1].tolist() == [0, 1]
    X[70_000] = 2
    assert model.score(X) == -np.inf
    with pytest.raises(ValueError, match=r"impossible.* frame 70000 "):
        model.filter(X)


@pytest.mark.parametrize("family", ["diag", "poisson", "gmm-diag"])
def test_forward_pass_long_sequence_has_bounded_memory(family):
    model = create_known_model(family, 32)
    X = np.tile(sample_sequences(model, [1000]).astype(float), (200, 1))
    matrix_bytes = 8 * 32 * len(X)
    for method, max_bytes in (model.score, 0.3 * matrix_bytes), (model.filter, 1.3 * matrix_bytes):
        tracemalloc.start()
        method(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < max_bytes


def test_forecast_each_step_matches_matrix_power():
    model = create_known_model("diag")
    probabilities = [0.2, 0, 0.8]
    assert_allclose(
        model.forecast(probabilities, 3),
        [probabilities @ np.linalg.matrix_power(model.transmat_, k) for k in (1, 2, 3)],
    )
    assert_allclose(model.forecast(probabilities, 300)[-1], model.get_stationary_distribution())
    assert model.forecast(probabilities, 0).shape == (0, 3)


@pytest.mark.parametrize(
    ("transitions", "start", "expected"),
    [
        ([[0.9, 0.1], [0.3, 0.7]], None, [0.75, 0.25]),
        ([[0, 1, 0], [0, 0, 1], [1, 0, 0]], [1, 0, 0], [1 / 3] * 3),
        ([[1, 1e-30], [3e-30, 1]], [0, 1], [0.75, 0.25]),
        ([[1, 0, 0], [0.1, 0.6, 0.3], [0, 0, 1]], [0, 1, 0], [0.25, 0, 0.75]),
    ],
)
def test_stationary_distribution_known_chain_matches_expected(transitions, start, expected):
    assert_allclose(create_chain_model(transitions, start).get_stationary_distribution(), expected, atol=1e-12)


@pytest.mark.parametrize("row", [[0.5, 0.5], np.array([0.5, 0.6, 0]), np.array([2.0, -1, 0]), np.full(3, np.nan)])
def test_state_distribution_invalid_values_raise(row):
    model = create_known_model("categorical")
    with pytest.raises(ValueError, match="previous must"):
        model.filter([0], previous=row)
    with pytest.raises(ValueError, match="probabilities must"):
        model.forecast(row, 1)


@pytest.mark.parametrize("symbol_count", [6, 40_000])
def test_attributes_edited_in_place_are_revalidated(symbol_count):
    model = create_known_model("categorical")
    model.emissionprob_ = np.full((3, symbol_count), 1 / symbol_count)
    assert model.score([0]) == pytest.approx(np.log(1 / symbol_count))
    model.emissionprob_[:, :2] *= [1.5, 0.5]
    assert model.score([0]) == pytest.approx(np.log(1.5 / symbol_count))
    model.startprob_[:] = [0, 0, 1]
    assert model.filter([0]).tolist() == [[0, 0, 1]]
    model.emissionprob_[0, 0] = 0.9
    with pytest.raises(ValueError, match="must sum to 1"):
        model.score([0])


def create_left_to_right_model():
    model = GaussianHMM(3)
    model.startprob_ = [1, 0, 0]
    model.transmat_ = [[0.99, 0.01, 0], [0, 0.99, 0.01], [0, 0, 1]]
    model.means_ = [[0], [10], [20]]
    model.covars_ = np.ones((3, 1))
    return model


@pytest.mark.parametrize("outlier", [45, 60, 200, 1e4])
def test_filter_previous_after_outlier_matches_batch(outlier):
    model = create_left_to_right_model()
    x = np.random.default_rng(0).normal(size=200)
    x[20] = outlier
    rows = [model.filter(x[:1])[-1]]
    for t in range(1, 200):
        rows.append(model.filter(x[t : t + 1], previous=rows[-1].tolist())[-1])
    assert_allclose(rows, model.filter(x), atol=1e-7)


def test_filter_previous_from_any_sequence_of_collection_matches_batch():
    model = create_left_to_right_model()
    pasts = [[0, 0, 0, 80], [0, 0, 0, 0], [0, 0, 0, 120]]
    last_rows = model.filter(np.ravel(pasts), [4, 4, 4])[3::4]
    for past, previous in zip(pasts, last_rows, strict=True):
        expected = model.filter(past + [0] * 20)[4:]
        assert_allclose(model.filter(np.zeros(20), previous=previous), expected, atol=1e-9)


def test_filter_previous_impossible_state_stays_zero():
    model = create_left_to_right_model()
    assert model.filter([1e4])[-1].tolist() == [1, 0, 0]
    filtered = model.filter([0, 1e4], previous=[0, 1, 0])
    assert filtered[:, 0].tolist() == [0, 0]
    assert filtered[-1, 1] > 0


@pytest.mark.parametrize("state_count", [4, 6, 20])
def test_filter_from_any_row_after_outlier_matches_batch(state_count):
    transitions = 0.9 * np.eye(state_count) + 0.1 * np.eye(state_count, k=1)
    transitions[-1, -1] = 1
    model = create_chain_model(transitions, np.eye(state_count)[0])
    model.means_ = 10.0 * np.arange(state_count)[:, None]
    model.covars_ = np.ones((state_count, 1))
    X = np.random.default_rng(0).normal(size=100)
    X[5] = 200
    expected = model.filter(X)
    assert expected[[5, -1], 0].round().tolist() == [0, 1]
    assert not np.triu(expected, 1).any()  # these states are not reachable yet
    for t in range(20):
        assert_allclose(model.filter(X[t + 1 :], previous=expected[t].tolist()), expected[t + 1 :], atol=1e-8)
