"""Tests of the functions that take collections: results, input validation, errors and progress."""

import pickle

import joblib
import numpy as np
import pytest
from helpers import generators

from fastdtw import (
    SeriesCollection,
    barycenter,
    distance_matrix,
    dtw_distance,
    nearest_neighbors,
    paired_distances,
    silhouette_samples,
)
from fastdtw._engine.pairwise import scheduler
from fastdtw._engine.search import neighbors
from fastdtw._inputs.collection import read_collection
from fastdtw.windows import Band, Multiscale, Window

RNG = np.random.default_rng(0)
EQUAL_LENGTH = RNG.normal(size=(70, 30)).cumsum(axis=1)
RAGGED = [generators.draw_series(RNG, n, 2) for n in RNG.integers(5, 60, 45)]
COLLECTION_FUNCTIONS = [
    distance_matrix,
    lambda X, **options: nearest_neighbors(X, X, 3, **options),
    barycenter,
    lambda X, **options: paired_distances(X, X[::-1], **options),
]


def compute_matrix_by_loop(X, Y, **options):
    return np.array([[dtw_distance(x, y, **options) for y in Y] for x in X])


@pytest.mark.parametrize("function", COLLECTION_FUNCTIONS)
@pytest.mark.parametrize("X", [EQUAL_LENGTH, RAGGED])
@pytest.mark.parametrize("window", [None, Band(3), Multiscale()])
def test_collection_functions_any_thread_count_and_tile_size_are_bitwise_identical(function, X, window, monkeypatch):
    expected = function(X, window=window)
    np.testing.assert_array_equal(function(X, window=window, n_jobs=2), expected)
    for tile_size in (2, 30, 300):
        monkeypatch.setattr(scheduler, "MAX_PAIRS_PER_TILE", tile_size)
        monkeypatch.setattr(neighbors, "_MAX_PAIRS_PER_TILE", tile_size)
        np.testing.assert_array_equal(function(X, window=window), expected)


@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_distance_matrix_process_backend_equals_loop(backend):
    with joblib.parallel_config(backend=backend, n_jobs=2):
        assert (distance_matrix(RAGGED) == compute_matrix_by_loop(RAGGED, RAGGED)).all()


@pytest.mark.parametrize(
    "options", [{"window": Multiscale()}, {"steps": "asymmetric"}, {"dist": lambda a, b: max(a - b, 0)}]
)
def test_distance_matrix_asymmetric_distance_computes_both_triangles(options):
    X = [[9, 2, 3, 3, 3, 8, 0, 0], [7, 4, 8, 7, 3, 8], *EQUAL_LENGTH[:4]]
    expected = compute_matrix_by_loop(X, X, **options)
    assert (expected != expected.T).any()
    assert (distance_matrix(X, **options) == expected).all()


@pytest.mark.parametrize("X", [EQUAL_LENGTH, RAGGED])
@pytest.mark.parametrize(
    "options", [{}, {"window": Band(3)}, {"window": Multiscale()}, {"steps": "asymmetric", "normalize": True}]
)
def test_paired_distances_with_out_equals_loop(X, options):
    out = np.empty(len(X) - 1)
    assert paired_distances(X[1:], X[:-1], out=out, **options) is out
    assert out.tolist() == [dtw_distance(x, y, **options) for x, y in zip(X[1:], X, strict=False)]


def test_distance_matrix_any_container_equals_loop():
    pd = pytest.importorskip("pandas")
    X = np.arange(12).reshape(3, 4) ** 2
    expected = compute_matrix_by_loop(X, X)
    object_series = pd.Series(list(X), index=[5, 1, 3])
    containers = [
        X.tolist(),
        tuple(X),
        iter(X),
        dict(enumerate(X)).values(),
        X[:, :, None],
        np.asfortranarray(X, "f4"),
        np.ma.array(X),
    ]
    for container in [
        *containers,
        pd.DataFrame(X),
        object_series,
        object_series.to_numpy(),
        [pd.DataFrame({"a": row}) for row in X],
    ]:
        assert (distance_matrix(container) == expected).all()


@pytest.mark.parametrize("function", COLLECTION_FUNCTIONS)
@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2], [1, 2], [np.inf, 3]], r"\[2\]\[0\] is inf"),
        ([[1, 2], []], r"\[1\] must not be empty"),
        ([[1, 2], [[1, 2], [3, 4]]], r"\[1\] must have the same channels"),
        (np.array([[1, 2, 3], [1, np.nan, 3]]), r"\[1\]\[1\] is NaN"),
        (np.array([[[1, 1], [1, np.nan]]]), r"\[0\]\[1, 1\] is NaN"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 3), r"\[1\]\[0\] is masked"),
        ([1, 2, 3], "single series"),
        (np.ones(3), "single series"),
        ([], "must not be empty"),
    ],
)
def test_collection_functions_invalid_series_raises_with_index(function, X, message):
    with pytest.raises(ValueError, match=message):
        function(X)


@pytest.mark.parametrize("function", COLLECTION_FUNCTIONS)
def test_collection_functions_scalar_series_raises_type_error(function):
    with pytest.raises(TypeError, match=r"\[1\] must be a sequence"):
        function([[1, 2], 3])


def test_distance_matrix_ambiguous_dataframes_raises():
    pd = pytest.importorskip("pandas")
    with pytest.raises(ValueError, match=r"X\.T"):
        distance_matrix(pd.DataFrame(np.ones((4, 2)), index=pd.date_range("2020", periods=4)))
    dataframe = pd.DataFrame({"a": [1, 2], "b": [3, 4]})
    with pytest.raises(ValueError, match=r"same columns.*X\[1\] has \['b', 'a'\]"):
        distance_matrix([dataframe, dataframe[["b", "a"]]])
    with pytest.raises(ValueError, match=r"same columns.*Y\[0\] has \['b', 'a'\]"):
        distance_matrix([dataframe], [dataframe[["b", "a"]]])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda: distance_matrix(EQUAL_LENGTH, RAGGED), r"X\[0\] and Y\[0\] must have the same channels"),
        (lambda: distance_matrix([[1], [1, 2]], window=Window([0], [1])), r"row 1 is missing.*X\[1\]"),
        (lambda: distance_matrix(EQUAL_LENGTH, n_jobs=0), "n_jobs"),
        (lambda: distance_matrix(EQUAL_LENGTH, out=np.empty((70, 3))), r"shape \(70, 70\)"),
        (lambda: distance_matrix(EQUAL_LENGTH, out=np.empty((70, 70), "i8")), "float32 or float64"),
        (lambda: distance_matrix(EQUAL_LENGTH[:30], out=EQUAL_LENGTH[:30]), "share memory"),
        (lambda: paired_distances(EQUAL_LENGTH, EQUAL_LENGTH[1:]), "same number of series, got 70 and 69"),
        (lambda: nearest_neighbors(EQUAL_LENGTH, EQUAL_LENGTH, 71), "at most the 70"),
        (lambda: barycenter(EQUAL_LENGTH, weights=[1]), "one entry for each"),
        (lambda: barycenter(EQUAL_LENGTH[:2], weights=[1, -1]), r"weights\[1\]"),
        (lambda: barycenter(EQUAL_LENGTH, init=np.ones((5, 2))), "same channels"),
        (lambda: barycenter([[1, 2], range(9)], init=[1, 2], steps="symmetricP1"), r"no path.*X\[1\].*symmetricP1"),
    ],
)
def test_collection_functions_invalid_option_raises(function, message):
    with pytest.raises(ValueError, match=message):
        function()


def test_distance_matrix_unallocatable_result_raises_memory_error():
    with pytest.raises(MemoryError, match=r"128,000.0 GB.*out="):
        distance_matrix(np.zeros((4_000_000, 1)))


def test_distance_matrix_memory_mapped_out_is_filled(tmp_path):
    out = np.lib.format.open_memmap(tmp_path / "matrix.npy", "w+", shape=(45, 45))
    assert distance_matrix(RAGGED, out=out) is out
    out.flush()
    assert (np.load(tmp_path / "matrix.npy") == compute_matrix_by_loop(RAGGED, RAGGED)).all()


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_distance_matrix_worker_error_names_pair(n_jobs):
    with pytest.raises(ZeroDivisionError, match=r"X\[2\] with Y\[1\]"):
        distance_matrix([[1], [2], [3, 4]], [[1], [5]], dist=lambda a, b: 1 / int(a + b - 9), n_jobs=n_jobs)
    with pytest.raises(OverflowError, match=r"X\[1\] with Y\[2\]"):
        distance_matrix([[0], [1e308]], [[1], [2], [-1e308]], n_jobs=n_jobs)


def test_distance_matrix_coarse_level_error_names_pair():
    X = [np.zeros(32), np.ones(32), np.tile([1e308, 1e308, -1e308, -1e308], 8)]
    with pytest.raises(OverflowError, match=r"X\[2\] with Y\[0\]"):
        distance_matrix(X, X[:1], window=Multiscale())


def test_distance_matrix_non_message_error_keeps_args():
    with pytest.raises(KeyError) as exception_info:
        distance_matrix([[1]], dist=lambda a, b: {}["key"])
    assert (exception_info.value.args, exception_info.value.__notes__) == (("key",), ["while comparing X[0] with X[0]"])


def test_collection_subset_pickles_only_selected_series():
    subset = read_collection(RAGGED, "X").take(np.array([7, 2]))
    restored = pickle.loads(pickle.dumps(subset))
    assert np.array_equal(restored.frames, np.concatenate([RAGGED[7], RAGGED[2]]))
    assert np.array_equal(restored[1], RAGGED[2])
    assert restored.format_label(1) == "X[2]"


@pytest.mark.parametrize("function", COLLECTION_FUNCTIONS)
def test_collection_functions_progress_prints_only_if_enabled(function, capsys):
    function(EQUAL_LENGTH)
    assert capsys.readouterr().err == ""
    function(EQUAL_LENGTH, progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.thresholds("zero")  # with the production thresholds, this job is too small for an automatic bar
@pytest.mark.parametrize("is_terminal", [True, False])
def test_distance_matrix_long_job_shows_progress_only_on_terminal(is_terminal, capsys, monkeypatch):
    monkeypatch.setattr("fastdtw._runtime.progress._DISPLAY_DELAY_SECONDS", -1)
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    distance_matrix(EQUAL_LENGTH)
    assert ("100%" in capsys.readouterr().err) == is_terminal


@pytest.mark.parametrize("function", COLLECTION_FUNCTIONS)
@pytest.mark.thresholds("production")
def test_collection_functions_small_job_skips_thread_pool_but_validates_n_jobs(function, monkeypatch):
    expected = function(EQUAL_LENGTH[:20])
    monkeypatch.setattr("fastdtw._runtime.scheduling.ThreadPool", None)
    np.testing.assert_array_equal(function(EQUAL_LENGTH[:20], n_jobs=2), expected)
    with pytest.raises(ValueError, match="n_jobs"):
        function(EQUAL_LENGTH[:20], n_jobs=0)


@pytest.mark.parametrize("k", [1, 3, 6])
@pytest.mark.parametrize("window", [None, Band(1)])
@pytest.mark.thresholds("production")
def test_collection_functions_small_ragged_job_equals_loop(k, window):
    rng = np.random.default_rng(0)
    queries, X = ([rng.integers(0, 3, n) for n in rng.integers(1, 7, series_count)] for series_count in (5, 6))
    matrix = compute_matrix_by_loop(queries, X, window=window)
    distances, indices = nearest_neighbors(queries, X, k, window=window)
    np.testing.assert_array_equal(distance_matrix(queries, X, window=window), matrix)
    np.testing.assert_array_equal(indices, matrix.argsort(kind="stable")[:, :k])
    np.testing.assert_array_equal(distances, np.sort(matrix)[:, :k])


class SliceOnlyArray:
    """An output array that, like a chunked store, supports only assignment to slices."""

    def __init__(self, shape):
        self.values = np.full(shape, np.nan, np.float32)
        self.shape = shape
        self.dtype = self.values.dtype

    def __setitem__(self, key, values):
        assert all(isinstance(index, slice) for index in np.index_exp[key])
        self.values[key] = values


@pytest.mark.parametrize("steps", [None, "asymmetric"])
def test_collection_functions_sliceable_out_receives_all_distances(steps, monkeypatch, tmp_path):
    monkeypatch.setattr("fastdtw._engine.pairwise.output._PAIRS_PER_WRITE", 256)
    rng = np.random.default_rng(0)
    X = [rng.normal(size=length) for length in rng.integers(5, 9, 40)]
    expected = distance_matrix(X, steps=steps).astype(np.float32)
    memmap = np.memmap(tmp_path / "distances", np.float32, "w+", shape=(40, 40))
    assert distance_matrix(X, steps=steps, out=memmap) is memmap
    np.testing.assert_array_equal(memmap, expected)
    np.testing.assert_array_equal(distance_matrix(X, steps=steps, out=SliceOnlyArray((40, 40))).values, expected)
    np.testing.assert_array_equal(
        distance_matrix(X[:7], X, steps=steps, out=SliceOnlyArray((7, 40))).values, expected[:7]
    )
    paired = paired_distances(X[:-1], X[1:], steps=steps, out=SliceOnlyArray((39,)))
    np.testing.assert_array_equal(paired.values, expected.diagonal(1))


def test_collection_functions_series_collection_match_by_id():
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame({"id": list("bbaaccdd"), "time": [1, 0] * 4, "value": [1, 0, 9, 8, 2, 0, 9, 6]})
    X, reversed_X = (SeriesCollection.from_long(rows, id="id", time="time") for rows in (table, table[::-1]))
    series_list = [[0, 1], [8, 9], [0, 2], [6, 9]]
    assert X.ids.tolist() == list("bacd")
    np.testing.assert_array_equal(distance_matrix(X), distance_matrix(series_list))
    assert paired_distances(X, reversed_X).tolist() == [0] * 4
    labels = pandas.Series({"a": 1, "d": 1, "b": 0, "c": 0})
    np.testing.assert_array_equal(silhouette_samples(X, labels), silhouette_samples(series_list, [0, 1, 0, 1]))
    assert barycenter(X, weights=labels).tolist() == [7, 9]
