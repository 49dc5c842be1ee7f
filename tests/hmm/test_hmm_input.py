"""The forms of X that the models accept, and the errors for invalid ones."""

import numpy as np
import pytest
from helpers.hmm_models import create_known_model, create_model, get_parameters, sample_sequences
from numpy.testing import assert_array_equal, assert_equal

from fastdtw._inputs.collection import read_collection
from fastdtw.hmm import CategoricalHMM, GaussianHMM

LENGTHS = [20, 20, 20]


def make_long_table(X):
    pd = pytest.importorskip("pandas")
    return pd.DataFrame(X, pd.MultiIndex.from_product([list("abc"), range(20)]))


FORMS = {
    "nested list": lambda X: (X.tolist(), LENGTHS),
    "float32": lambda X: (X.astype(np.float32), np.float32(LENGTHS)),
    "int8": lambda X: (X.astype(np.int8), np.int8(LENGTHS)),
    "Fortran order": lambda X: (np.asfortranarray(X), tuple(LENGTHS)),
    "strided": lambda X: (np.repeat(X, 2, axis=0)[::2], LENGTHS),
    "read-only": lambda X: (np.broadcast_to(X, X.shape), LENGTHS),
    "DataFrame": lambda X: (pytest.importorskip("pandas").DataFrame(X), LENGTHS),
    "list of frames": lambda X: (list(X), LENGTHS),
    "list of arrays": lambda X: (np.split(X, 3), None),
    "list of arrays with lengths": lambda X: (np.split(X, 3), LENGTHS),
    "list of nested lists": lambda X: (X.reshape(3, 20, -1).tolist(), None),
    "iterator": lambda X: (iter(np.split(X, 3)), None),
    "dict": lambda X: (dict(zip("cab", np.split(X, 3), strict=True)), None),
    "groups": lambda X: (pytest.importorskip("pandas").DataFrame(X).groupby(np.repeat([0, 1, 2], 20)), None),
    "long table": lambda X: (make_long_table(X), None),
    "long table with lengths": lambda X: (make_long_table(X), LENGTHS),
    "padded": lambda X: (np.pad(1.0 * X.reshape(3, 20, -1), [(0, 0), (0, 2), (0, 0)], constant_values=np.nan), None),
    "3-D": lambda X: (X.reshape(3, 20, -1), None),
    "reordered collection": lambda X: (read_collection(np.split(X, 3)[::-1], "X").take(np.array([2, 1, 0])), None),
    "part of a collection": lambda X: (read_collection([*np.split(X, 3), X], "X").take(slice(3)), None),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("family", ["diag", "categorical"])
def test_input_any_form_gives_equal_results(family, form):
    X = sample_sequences(create_known_model(family), LENGTHS).round()
    original = X.copy()
    expected = create_model(family, 2, random_state=0).fit(X, LENGTHS)
    model = create_model(family, 2, random_state=0).fit(*FORMS[form](X))
    assert_equal(get_parameters(model), get_parameters(expected))
    assert_equal(model.decode(*FORMS[form](X)), expected.decode(X, LENGTHS))
    assert model.bic(*FORMS[form](X)) == expected.bic(X, LENGTHS)
    assert_array_equal(X, original)


@pytest.mark.parametrize("family", ["diag", "categorical"])
def test_input_one_dimensional_matches_single_column(family):
    x = np.random.default_rng(0).integers(4, size=30)
    model = create_model(family, 2, random_state=0).fit([x[:10], x[10:]])
    assert model.history_ == create_model(family, 2, random_state=0).fit(x[:, None], [10, 20]).history_
    assert model.score([x[:15], x[15:]]) == model.score(x.tolist(), [15, 15])


@pytest.mark.parametrize(
    ("family", "X", "lengths", "message"),
    [
        ("diag", np.zeros((5, 4)), [2, 2], "lengths must sum to the 5 frames of X, but they sum to 4"),
        ("diag", np.zeros((5, 4)), [5, 0], r"lengths\[1\] is 0"),
        ("diag", np.zeros((5, 4)), [2.5, 2.5], r"lengths\[0\] is 2.5"),
        ("diag", [np.zeros((5, 4))], [2, 3], "omit lengths"),
        ("diag", np.zeros((4, 5)), None, r"the 4 channel.* of means_, got shape \(4, 5\)"),
        ("diag", np.zeros((0, 4)), None, "must not be empty"),
        ("full", np.diag([1, 1, np.nan, 1]), None, "frame 2 of X is partially missing"),
        ("diag", [np.eye(4), np.full((2, 4), np.inf)], None, "frame 0 of sequence 1 has inf in channel 0"),
        ("categorical", np.array([0, -1]), None, "frame 1 is symbol -1"),
        ("categorical", [0, 1.5], None, "frame 1 is 1.5"),
        ("categorical", ["0120", "11"], None, "contains strings; encode them"),
        ("categorical", np.array(["01", "2"]), None, "contains strings"),
        ("categorical", {"a": "ACG"}, None, "contains strings"),
        ("categorical", "0120", None, "contains strings"),
        ("poisson", [[0, 1, 2.5, 0]], None, "must contain counts.* frame 0 has 2.5 in channel 2"),
        ("poisson", [[0, -1, 2, 0]], None, "must contain counts"),
        ("categorical", np.eye(2, dtype=int), None, "one symbol per frame"),
        ("categorical", np.array([0, 1]), [3], "lengths must sum"),
    ],
)
@pytest.mark.parametrize("method", ["score", "fit"])
def test_input_invalid_values_raise(family, X, lengths, message, method):
    with pytest.raises(ValueError, match=message):
        getattr(create_known_model(family), method)(X, lengths)


@pytest.mark.parametrize(
    ("family", "X", "message"),
    [
        ("diag", list(np.eye(3)), "could be frames or sequences"),
        ("diag", 1e200 * np.eye(3), "channel 0 of X varies by about 5e.199.*rescale"),
        ("diag", 1e-200 * np.eye(3), "rescale"),
        ("full", np.append(np.arange(99), 1e200), r"sequence 0 of X has 1e\+200 at frame 99.*rescale"),
        ("categorical", [0, 10**12], "encode the symbols from 0"),
    ],
)
def test_fit_untrainable_input_raises(family, X, message):
    with pytest.raises(ValueError, match=message):
        create_model(family, 1).fit(X)


@pytest.mark.parametrize("X", [[[0, 1, 2], [1, 0, 0]], [[0], [1, 0], (2, 2, 1)], [[0, 2, 1]]])
def test_input_nested_symbol_lists_are_sequences(X):
    concatenated = np.concatenate(X), [len(x) for x in X]
    model = CategoricalHMM(2, random_state=0).fit(X)
    expected = CategoricalHMM(2, random_state=0).fit(*concatenated)
    assert_array_equal(model.score_sequences(X), expected.score_sequences(*concatenated))


def test_input_ragged_nested_list_raises_with_hint():
    with pytest.raises(ValueError, match=r"rows differ in length; .* pass \[np.array"):
        GaussianHMM().fit([[0, 1, 2], [1, 0]])


@pytest.mark.parametrize("form", [lambda table: table, lambda table: [table, table]])
def test_input_permuted_columns_raise(form):
    table = pytest.importorskip("pandas").DataFrame({"a": [0, 1, 2], "b": [9, 5, 7]})
    model = GaussianHMM().fit(form(table))
    assert model.score(table) == model.score(table.rename(columns=str.upper)) == model.score(table.to_numpy())
    with pytest.raises(ValueError, match=r"training data has \['a', 'b'\] and \w has \['b', 'a'\]"):
        model.score(form(table[["b", "a"]]))


def test_input_grouped_symbols_reject_strings_and_allow_missing():
    pd = pytest.importorskip("pandas")
    with pytest.raises(ValueError, match="contains strings"):
        CategoricalHMM().fit(pd.Series(["01", "1", "10"]).groupby([0, 0, 1]))
    assert CategoricalHMM().fit(pd.Series([0, None, 2], dtype="Int64").groupby([0, 0, 1])).n_features == 3


def test_input_single_frame_raises_with_hint():
    model = create_known_model("diag")
    frame = np.zeros(4)
    with pytest.raises(ValueError, match=r"a single frame as \[frame\]"):
        model.filter(frame)
    assert model.filter([frame]).shape == (1, 3)
