"""Tests of stochastic DTW against path enumeration, Viterbi decoding and standard DTW."""

import pickle
import tracemalloc
from math import inf, log, sqrt

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from fastdtw import align
from fastdtw.hmm import viterbi
from fastdtw.steps import rabiner_juang
from fastdtw.stochastic import StochasticDTW

MOVES = [(2, 1), (1, 1), (1, 2)]
FRAME_PROBABILITY = sqrt(2) - 1
parametrize_scoring = pytest.mark.parametrize("scoring", ["frames", "states"])


def make_model(means, variances, move_probabilities, scoring="frames"):
    model = StochasticDTW(scoring=scoring)
    model.means_ = means
    model.variances_ = variances
    model.move_probabilities_ = move_probabilities
    return model


def make_random_model(rng, state_count, scoring="frames"):
    shape = (state_count, 2)
    return make_model(
        rng.normal(size=shape), rng.uniform(0.3, 3, shape), rng.dirichlet([1, 1, 1], state_count), scoring
    )


def enumerate_paths(i, j, scoring):
    """Yield each path to (i, j) as its visited cells, its scored cells and its (state, move) pairs."""
    if (i, j) == (0, 0):
        yield [(0, 0)], [(0, 0)], []
    if i <= 0 or j <= 0:
        return
    if scoring == "frames":
        visited = [(i - 1, j), (i, j)], [(i, j)], [(i, j - 1), (i, j)]
        scored = [(i - 1, j), (i, j)], [(i, j)], [(i, j - 1)]
    else:
        visited = scored = [(i, j)], [(i, j)], [(i, j - 1), (i, j)]
    for k, (rows, columns) in enumerate(MOVES):
        for cells, terms, moves in enumerate_paths(i - rows, j - columns, scoring):
            yield cells + visited[k], terms + scored[k], [*moves, (j, k)]


def find_best_path(model, x):
    densities = norm.logpdf(x[:, None], model.means_, np.sqrt(model.variances_)).sum(axis=2)
    paths = [
        (sum(densities[c] for c in terms) + sum(log(model.move_probabilities_[m]) for m in moves), cells, terms, moves)
        for cells, terms, moves in enumerate_paths(len(x) - 1, len(model.means_) - 1, model.scoring)
    ]
    return max(paths, default=(-inf, None, None, None))


def generate_warped_curves(rng, sequence_count, lengths=(14, 26)):
    times = [np.linspace(0, 1, rng.integers(*lengths)) ** rng.uniform(0.7, 1.4) for _ in range(sequence_count)]
    return [np.c_[np.sin(6 * t), np.cos(9 * t)] + rng.normal(0, 0.2, (len(t), 2)) for t in times]


@parametrize_scoring
@pytest.mark.parametrize("state_count", range(1, 8))
def test_score_and_align_small_template_match_enumeration(scoring, state_count):
    rng = np.random.default_rng(state_count)
    model = make_random_model(rng, state_count, scoring)
    for length in range(1, 2 * state_count + 2):
        x = rng.normal(size=(length, 2))
        score, cells, _, _ = find_best_path(model, x)
        assert model.score(x) == pytest.approx(score, rel=1e-12)
        if cells is None:
            with pytest.raises(ValueError, match=f"no path.*{state_count} states.*x has {length}"):
                model.align(x)
        else:
            alignment = model.align(x)
            assert list(map(tuple, alignment.path.tolist())) == cells
            assert alignment.distance == -model.score(x)
            assert alignment.normalized_distance == alignment.distance / (
                length if scoring == "frames" else state_count
            )


@pytest.mark.parametrize("state_count", [1, 2, 3, 10, 41])
def test_state_graph_frame_scoring_matches_viterbi(state_count):
    rng = np.random.default_rng(state_count)
    model = make_random_model(rng, state_count)
    node_states, *weights = model.state_graph()
    for length in range(state_count // 2 + 1, 2 * state_count):
        x = rng.normal(size=(length, 2))
        score, nodes = viterbi(model.log_densities(x)[:, node_states], *weights)
        assert model.score(x) == pytest.approx(score, rel=1e-12)
        assert_array_equal(node_states[nodes], model.align(x).warp(np.arange(state_count), reduce="first"))


@pytest.mark.parametrize("length", [20, 27, 30, 44, 55])
def test_align_unit_variances_matches_standard_dtw(length):
    rng = np.random.default_rng(length)
    x = rng.normal(size=(length, 3))
    template = rng.normal(size=(30, 3))
    model = make_model(
        template, np.ones((30, 3)), np.tile([FRAME_PROBABILITY**2, FRAME_PROBABILITY, FRAME_PROBABILITY], (30, 1))
    )
    reference = align(x, template, dist="sqeuclidean", steps=rabiner_juang(2, "c"))
    assert_array_equal(model.align(x).path, reference.path)
    constant = (length - 1) * log(FRAME_PROBABILITY) - length * 3 / 2 * log(2 * np.pi)
    assert model.score(x) == pytest.approx(constant - reference.distance / 2, rel=1e-12)


def test_score_zero_probability_move_is_forbidden():
    model = make_model([0, 1, 2], [1, 1, 1], [[0, 1, 0]] * 3)
    assert model.score([0, 1, 2]) == pytest.approx(3 * norm.logpdf(0))
    assert model.score([0, 1, 1, 2]) == -inf
    with pytest.raises(ValueError, match="no path"):
        model.align([0, 1, 1, 2])


def test_fit_zero_iterations_gives_mean_template():
    sequences = np.array([[0.0, 1, 5, 2], [0, 2, 6, 2], [0, 3, 10, 2]])
    model = StochasticDTW(n_iter=0).fit(sequences)
    assert_array_equal(model.means_[:, 0], [0, 2, 7, 2])
    assert_allclose(model.variances_, sequences.var())
    assert_allclose(model.move_probabilities_, [[FRAME_PROBABILITY**2, FRAME_PROBABILITY, FRAME_PROBABILITY]] * 4)
    assert model.history_ == pytest.approx([sum(map(model.score, sequences))])
    assert not model.converged_
    assert not np.shares_memory(model.means_, sequences)


@parametrize_scoring
@pytest.mark.parametrize("shared_variances", [False, True])
def test_fit_one_iteration_matches_path_statistics(scoring, shared_variances):
    rng = np.random.default_rng(0)
    sequences = [rng.normal(size=(rng.integers(3, 10), 2)) for _ in range(40)]
    parameters = {"n_states": 5, "scoring": scoring, "shared_variances": shared_variances, "variance_floor": 1e-6}
    initial, updated = (StochasticDTW(n_iter=n_iter, **parameters).fit(sequences) for n_iter in (0, 1))
    state_frames = [[] for _ in range(5)]
    counts = np.zeros((5, 3))
    for x in sequences:
        _, _, terms, moves = find_best_path(initial, x)
        for i, j in terms:
            state_frames[j].append(x[i])
        for move in moves:
            counts[move] += 1

    variances = np.array([np.var(frames, axis=0) for frames in state_frames])
    if shared_variances:
        variances[:] = np.average(variances, axis=0, weights=list(map(len, state_frames)))
    assert_allclose(updated.means_, [np.mean(frames, axis=0) for frames in state_frames])
    assert_allclose(updated.variances_, variances)
    for row, probabilities in zip(counts[1:], updated.move_probabilities_[1:], strict=True):
        assert_allclose(probabilities, np.where(row == 0, 0.01, row / row.sum() * (1 - 0.01 * (row == 0).sum())))


@parametrize_scoring
@pytest.mark.parametrize("shared_variances", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_fit_warped_curves_increases_train_and_test_scores(scoring, shared_variances, seed):
    rng = np.random.default_rng(seed)
    train_sequences = generate_warped_curves(rng, 30)
    test_sequences = generate_warped_curves(rng, 30)
    initial = StochasticDTW(scoring=scoring, n_iter=0).fit(train_sequences)
    model = StochasticDTW(scoring=scoring, shared_variances=shared_variances, variance_floor=0.01, tol=0).fit(
        train_sequences
    )
    assert model.converged_
    assert np.diff(model.history_).min() > -1e-9
    assert model.history_[-1] == pytest.approx(sum(map(model.score, train_sequences)))
    assert sum(map(model.score, test_sequences)) > sum(map(initial.score, test_sequences))


def test_fit_iteration_limit_reports_not_converged():
    model = StochasticDTW(n_iter=2, tol=0).fit(generate_warped_curves(np.random.default_rng(0), 30))
    assert (len(model.history_), model.converged_) == (3, False)


def test_fit_sampled_data_recovers_parameters():
    rng = np.random.default_rng(0)
    means = np.arange(6) * 10.0
    standard_deviations = np.linspace(0.5, 1.5, 6)
    repeat_probabilities = np.linspace(0, 0.8, 6)
    states = [np.repeat(np.arange(6), 1 + (rng.random(6) < repeat_probabilities)) for _ in range(1000)]
    model = StochasticDTW(6, variance_floor=1e-6).fit([rng.normal(means[s], standard_deviations[s]) for s in states])
    assert_allclose(model.means_[:, 0], means, atol=0.15)
    assert_allclose(np.sqrt(model.variances_[:, 0]), standard_deviations, rtol=0.1)
    assert_allclose(model.move_probabilities_[1:, 0], repeat_probabilities[1:], atol=0.05)


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e-100, 0), (1e100, 0), ([1e-9, 1e9], [0, -1e15])])
def test_fit_rescaled_data_gives_rescaled_model(scale, offset):
    sequences = generate_warped_curves(np.random.default_rng(0), 20)
    reference = StochasticDTW().fit(sequences)
    rescaled = StochasticDTW().fit([x * scale + offset for x in sequences])
    assert_allclose((rescaled.means_ - offset) / scale, reference.means_, atol=1e-5)
    assert_allclose(rescaled.variances_ / np.square(scale), reference.variances_, rtol=1e-5)
    assert_allclose(rescaled.move_probabilities_, reference.move_probabilities_)


@pytest.mark.parametrize("value", [0, 0.1, 1e300])
def test_fit_constant_channel_keeps_other_means(value):
    sequences = generate_warped_curves(np.random.default_rng(0), 20)
    reference = StochasticDTW().fit(sequences)
    extended = StochasticDTW().fit([np.c_[x, np.full(len(x), value)] for x in sequences])
    assert_allclose(extended.means_, np.c_[reference.means_, np.full(len(reference.means_), value)])
    assert_allclose(extended.variances_[:, 2], 0.1)


@pytest.mark.parametrize("sequence_count", [256, 512, 1024, 2048])
def test_fit_any_sequence_count_initializes_overall_variance(sequence_count):
    X = np.linspace(0, 100, 16) + np.random.default_rng(0).normal(0, 0.01, (sequence_count, 16))
    assert_allclose(StochasticDTW(n_iter=0).fit(X).variances_, X.var())


def test_align_zero_density_frame_reports_index():
    model = make_model([0, 1], [1, 1], [[0, 1, 0]] * 2)
    assert model.score([0, 1e200]) == -inf
    with pytest.raises(ValueError, match=r"frame 1 of x, \[1e\+200\], has zero density"):
        model.align([0, 1e200])


def test_fit_single_outlier_affects_one_variance():
    sequences = generate_warped_curves(np.random.default_rng(0), 20)
    sequences[3][5, 0] = 1e6
    assert (StochasticDTW().fit(sequences).variances_ > 0.5).sum() <= 1


@parametrize_scoring
@pytest.mark.parametrize("sequence", [[3.0], [3.0, 3.0], [1.0, 4.0, 2.0, 8.0, 5.0]])
def test_fit_single_sequence_reproduces_it(scoring, sequence):
    model = StochasticDTW(scoring=scoring).fit([sequence])
    assert model.means_[:, 0].tolist() == sequence
    assert model.converged_
    assert model.score(sequence) > model.score(np.add(sequence, 0.1)) > -inf


def test_fit_infeasible_lengths_resamples_sequences():
    feasible_sequences = [[0, 1, 2, 3], [0, 2, 2, 4]]
    model = StochasticDTW(4).fit([*feasible_sequences, [2], np.repeat(np.arange(7), 3)])
    resampled = StochasticDTW(4).fit([*feasible_sequences, [2, 2, 2], np.arange(7)])
    assert_allclose(model.means_, resampled.means_)
    assert model.score([2]) == -inf


def test_fit_unoccupied_state_keeps_initial_parameters():
    initial, model = (StochasticDTW(5, n_iter=n_iter).fit([[0, 4, 8], [1, 5, 9]]) for n_iter in (0, 5))
    assert_array_equal(model.means_[[2, 4]], initial.means_[[2, 4]])
    assert_array_equal(model.variances_[[2, 4]], initial.variances_[[2, 4]])
    assert_allclose(model.means_[[0, 1, 3], 0], [0.5, 4.5, 8.5])


def test_fit_equivalent_inputs_give_same_means():
    X = np.random.default_rng(0).integers(0, 9, (6, 8))
    X.flags.writeable = False
    expected = StochasticDTW().fit(X.astype(float)).means_
    for form in (X, X.tolist(), X[:, :, None], np.asfortranarray(X, np.float32), iter(X)):
        assert_array_equal(StochasticDTW().fit(form).means_, expected)


def test_score_modified_attributes_invalidate_cache():
    rng = np.random.default_rng(0)
    model = make_random_model(rng, 4)
    x = rng.normal(size=(5, 2))
    scores = [model.score(x)]
    for name in ("means_", "variances_", "move_probabilities_"):
        getattr(model, name)[:] = getattr(model, name)[::-1]
        scores.append(model.score(x))
        assert scores[-1] == pytest.approx(find_best_path(model, x)[0])
    scores.append(model.set_params(scoring="states").score(x))
    assert len(set(scores)) == 5


def test_pickle_after_scoring_excludes_cache():
    sequences = generate_warped_curves(np.random.default_rng(0), 5)
    model = StochasticDTW().fit(sequences)
    score = model.score(sequences[0])
    pickled = pickle.dumps(model)
    assert b"Template" not in pickled
    assert pickle.loads(pickled).score(sequences[0]) == score


def test_set_params_from_get_params_copies_parameters():
    model = StochasticDTW(7, scoring="states", variance_floor=0.3)
    duplicate = StochasticDTW().set_params(**model.get_params())
    assert repr(duplicate) == "StochasticDTW(n_states=7, scoring='states', variance_floor=0.3)"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_states", 0),
        ("n_states", 2.5),
        ("n_states", 1001),
        ("scoring", "paths"),
        ("variance_floor", 0),
        ("variance_floor", 2),
        ("shared_variances", "no"),
        ("n_iter", -1),
        ("tol", np.nan),
    ],
)
def test_fit_invalid_parameter_raises(name, value):
    with pytest.raises(ValueError, match=f"{name} must.*got {value!r}"):
        StochasticDTW(**{name: value}).fit([[1, 2, 3]])


@pytest.mark.parametrize(
    ("sequences", "message"),
    [
        ([], "must not be empty"),
        ([1, 2, 3], "looks like a single series"),
        ([[1, 2], [1, np.nan, 1]], r"sequences\[1\]\[1\] is NaN"),
        ([np.ones((3, 2)), np.ones((3, 4))], "same channels"),
        ([[0, 1e200]], "channel 0 .* rescale"),
        ([range(30), [0, 1, -1e200]], r"sequence 1 of sequences has -1e\+200 at frame 2"),
        ([np.arange(30) * 1e-100, [1e60, 0]], r"sequence 1 of sequences has 1e\+60 at frame 0"),
        ([[0, 1e-200]], "channel 0 .* rescale"),
    ],
)
def test_fit_invalid_sequences_raises(sequences, message):
    with pytest.raises(ValueError, match=message):
        StochasticDTW().fit(sequences)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("means_", [0, np.nan], r"means_\[1\] is NaN"),
        ("variances_", [1, 1, 1], "variances_ must have the shape of means_"),
        ("variances_", [1, 0], "positive, but state 1 has 0"),
        ("move_probabilities_", [[0.5, 0.5]] * 2, r"must have shape \(2, 3\)"),
        ("move_probabilities_", [[0, 1, 0], [0.5, 0.5, 0.5]], "sum to 1, but row 1"),
        ("move_probabilities_", [[-1, 1, 1], [0, 1, 0]], r"move_probabilities_\[0, 0\] is negative"),
        ("scoring", "paths", "scoring must be one of"),
    ],
)
def test_score_invalid_attribute_raises(name, value, message):
    model = make_model([0, 1], [1, 1], [[0, 1, 0]] * 2)
    setattr(model, name, value)
    with pytest.raises(ValueError, match=message):
        model.score([0, 1])


@pytest.mark.parametrize("method", ["score", "align", "log_densities"])
def test_inference_unfitted_or_invalid_input_raises(method):
    with pytest.raises(ValueError, match="not fitted"):
        getattr(StochasticDTW(), method)([1, 2])
    call = getattr(make_random_model(np.random.default_rng(0), 3), method)
    with pytest.raises(ValueError, match=r"2 channel.*\(2, 3\); time comes first"):
        call(np.ones((2, 3)))
    with pytest.raises(ValueError, match=r"x\[1, 0\] is NaN"):
        call([[0, 0], [np.nan, 0]])


def test_state_graph_state_scoring_raises():
    with pytest.raises(ValueError, match='requires scoring="frames"'):
        make_random_model(np.random.default_rng(0), 3, "states").state_graph()


def test_score_reordered_columns_raises():
    dataframe = pytest.importorskip("pandas").DataFrame({"a": [0, 1, 2], "b": [9, 5, 7]})
    model = StochasticDTW().fit([dataframe])
    assert model.score(dataframe) == model.score(dataframe.to_numpy())
    with pytest.raises(ValueError, match=r"training data has \['a', 'b'\] and \w has \['b', 'a'\]"):
        model.score(dataframe[["b", "a"]])


@pytest.mark.parametrize("scoring", ["frames", "states"])
def test_score_long_series_avoids_full_matrix(scoring):
    rng = np.random.default_rng(0)
    model = StochasticDTW(scoring=scoring, n_iter=0).fit([rng.normal(size=1500)])
    x = rng.normal(size=1700)
    tracemalloc.start()
    score = model.score(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 1500 * 1700 / 5
    assert score == -model.align(x).distance


def test_score_padding_units_and_mappings_match_arrays():
    X = [[0, 4, 8], [0, 5, 5, 9]]
    model = StochasticDTW().fit({k: np.array(x, "m8[s]") for k, x in enumerate(X)})
    assert model.score([0, 5, 9, np.nan]) == model.score(np.array([0, 5000, 9000], "m8[ms]")) == model.score([0, 5, 9])
    assert model.score({"a": X[0], "b": X[1]}) == model.score(X[0]) + model.score(X[1])


def test_methods_unsorted_time_index_sort_or_raise():
    pd = pytest.importorskip("pandas")
    model = StochasticDTW().fit([[0, 4, 8], [1, 6, 10]])
    newest_first = pd.Series([0.0, 5, 9], index=pd.date_range("2020", periods=3))[::-1]
    assert model.score(newest_first) == model.score([0, 5, 9])
    for method in (model.align, model.log_densities):
        with pytest.raises(ValueError, match="sort_index"):
            method(newest_first)


def test_score_frames_with_several_axes_match_flattened_frames():
    X = np.random.default_rng(0).normal(size=(4, 10, 3, 2))
    model = StochasticDTW().fit(X)
    assert model.score(X[0]) == model.score(X[0].reshape(10, 6))
    assert model.score(X) == model.score(X.reshape(4, 10, 6))
