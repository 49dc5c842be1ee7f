"""Alignment of known states, results and error locations with the frames, for every input form."""

import numpy as np
import pytest
from helpers.hmm_models import get_parameters
from numpy.testing import assert_equal

from fastdtw.hmm import GMMHMM, CategoricalHMM, GaussianHMM, PoissonHMM

parametrize_model_type = pytest.mark.parametrize("model_type", [CategoricalHMM, GaussianHMM, GMMHMM, PoissonHMM])
X = {"a": [0, 1, 7, 8], "b": [9, 8, 2]}
STATES = {"a": [0, 0, -1, 1], "b": [1, 1, 0]}
PADDED = np.array([X["a"], [*X["b"], np.nan]])[:, :, None]


def assert_fit_matches_concatenated(model_type, sequences, states):
    expected = model_type(2, random_state=0).fit(X["a"] + X["b"], [4, 3], states=STATES["a"] + STATES["b"])
    assert_equal(get_parameters(model_type(2, random_state=0).fit(sequences, states=states)), get_parameters(expected))


@parametrize_model_type
@pytest.mark.parametrize(
    ("sequences", "states"),
    [
        (X, dict(reversed(STATES.items()))),
        (X, STATES | {"c": [0]}),
        (X.values(), STATES.values()),
        (X, [0, 0, np.nan, 1, 1, 1, 0]),
        (X, [[0, 0, None, 1], STATES["b"]]),
        (X, np.ma.masked_equal([0, 0, 9, 1, 1, 1, 0], 9)),
        (X, [np.array(labels)[:, None] for labels in STATES.values()]),
        (X, np.array([np.array(labels) for labels in STATES.values()], object)),
        (PADDED, list(STATES.values())),
        (PADDED, np.array([STATES["a"], [*STATES["b"], -100]])),
        (PADDED, np.array([STATES["a"], [*STATES["b"], np.nan]])[:, :, None]),
    ],
)
def test_fit_states_in_any_form_match_concatenated_form(model_type, sequences, states):
    assert_fit_matches_concatenated(model_type, sequences, states)


@parametrize_model_type
def test_fit_interleaved_long_table_aligns_states(model_type):
    pd = pytest.importorskip("pandas")
    rows = [(key, t, X[key][t], STATES[key][t]) for t in range(4) for key in X if t < len(X[key])]
    table = pd.DataFrame(rows, columns=["id", "time", "x", "state"])
    groups = table.groupby("id")
    indexed = table.set_index(["id", "time"])
    for sequences, states in (groups["x"], groups["state"]), (indexed[["x"]], indexed["state"]):
        assert_fit_matches_concatenated(model_type, sequences, states)
        assert_fit_matches_concatenated(model_type, sequences, table["state"].to_numpy())


@parametrize_model_type
def test_fit_states_missing_an_id_raises(model_type):
    with pytest.raises(ValueError, match=r"no entry for X\['b'\]"):
        model_type(2).fit(X, states={"a": STATES["a"], "B": STATES["b"]})


def test_string_states_hint_executed_fixes_input():
    scope = {"np": np, "states": ["low", "low", "high", "high"]}
    with pytest.raises(ValueError, match="contains strings") as error:
        GaussianHMM(2).fit([0, 1, 8, 9], states=scope["states"])
    exec(str(error.value).split("list with ")[1], scope)
    model = GaussianHMM(2).fit([0, 1, 8, 9], states=scope["states"])
    assert scope["names"][model.predict([0, 9])].tolist() == ["low", "high"]


@pytest.mark.parametrize("states", [[0, 0, 1, 1], [1, 1, 2, 2]])
def test_fit_states_passed_as_lengths_raises_with_hint(states):
    with pytest.raises(ValueError, match="pass them as states="):
        GaussianHMM(3).fit([0, 1, 8, 9], states)


@pytest.mark.parametrize(
    ("model_type", "value"), [(GaussianHMM, np.inf), (PoissonHMM, 0.5), (CategoricalHMM, 0.5), (CategoricalHMM, -1)]
)
def test_fit_invalid_frame_error_names_id(model_type, value):
    with pytest.raises(ValueError, match="frame 1 of sequence 'c'"):
        model_type(2).fit(X | {"c": [0, value]})


@pytest.mark.parametrize("length", [2, 100_000])
def test_filter_impossible_sequence_error_names_id(length):
    model = CategoricalHMM(2, random_state=0, transmat_prior=2).fit(X)
    with pytest.raises(ValueError, match="sequence 'c' of X is impossible"):
        model.filter({"a": np.zeros(length), "b": [0], "c": [0, 5]}, previous=[0.5, 0.5])


@pytest.mark.parametrize(
    ("states", "message"),
    [
        ([0, 1], "each of the 4 frames"),
        ([0, 1, 2, 0], "from 0 to 1 .* frame 0 of sequence 1 has 2"),
        ([0, 0.5, 1, 0], "has 0.5"),
        ([[0], [0, 1, 1]], "sequence 0 has length 2 in X and 1 in states"),
        ([0, np.inf, 1, 0], "has inf"),
        ({"a": [0, 1, 1, 1]}, "the 2 sequences of X, got 1"),
        (np.zeros((2, 2, 2)), "one entry for each frame"),
        ([0, 1, 1, 1], "sequence 1 of X is impossible under this model with the given states"),
    ],
)
def test_fit_invalid_states_raises(states, message):
    with pytest.raises(ValueError, match=message):
        GaussianHMM(2, topology="left-to-right").fit([0, 1, 2, 3], [2, 2], states=states)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "filter", "log_emissions"])
def test_inference_shuffled_long_table_preserves_row_order(method):
    pd = pytest.importorskip("pandas")
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3, 20, 2)) + 5 * rng.integers(2, size=(3, 20, 1))
    table = pd.DataFrame(values.reshape(-1, 2), pd.MultiIndex.from_product([list("abc"), range(20)]))
    run_method = getattr(GaussianHMM(2, random_state=0).fit(table), method)
    expected = run_method(values)
    shuffled = rng.permutation(60)
    interleaved = np.arange(60).reshape(3, 20).T.ravel()
    assert np.array_equal(run_method(table.iloc[shuffled]), expected[shuffled])
    assert np.array_equal(run_method(table.iloc[interleaved].groupby(level=0)), expected[interleaved])
    assert np.array_equal(run_method(table.iloc[shuffled], [60]), run_method(values.reshape(-1, 2)[shuffled]))


def test_fit_scalar_states_raises_type_error():
    with pytest.raises(TypeError, match="states must be a sequence"):
        GaussianHMM(2).fit([0, 1, 2, 3], [2, 2], states=1)
