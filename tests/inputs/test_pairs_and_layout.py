"""Every function treats padding, column names and channels-first arrays in the same way."""

import warnings

import narwhals
import numpy as np
import pytest
from helpers.hints import evaluate_hint
from numpy.testing import assert_array_equal

import fastdtw
from fastdtw import accumulated_costs, align, barycenter, distance_matrix, dtw_distance, find_subsequences
from fastdtw._inputs.pair import read_pair
from fastdtw.bounds import lb_keogh, lb_kim

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

PAIR_CALLS = {
    "dtw_distance": dtw_distance,
    "a divergence": lambda x, y: dtw_distance(x, y, steps="softdivergence"),
    "align": lambda x, y: align(x, y).path.tolist(),
    "accumulated_costs": lambda x, y: accumulated_costs(x, y).tolist(),
    "find_subsequences": lambda x, y: find_subsequences(x, y)[0].path.tolist(),
    "lb_kim": lb_kim,
    "lb_keogh": lb_keogh,
}
parametrize_pair_calls = pytest.mark.parametrize("call", PAIR_CALLS.values(), ids=PAIR_CALLS)


def create_estimator(name, *arguments, **options):
    return getattr(pytest.importorskip("fastdtw.estimators", exc_type=ImportError), name)(*arguments, **options)


def create_model(module, name, *arguments, **options):
    return getattr(getattr(fastdtw, module), name)(*arguments, **options)


LABELS = [0, 1, 0, 1]
COLLECTION_CALLS = {
    "distance_matrix": distance_matrix,
    "two collections": lambda X: distance_matrix(X, X),
    "paired_distances": lambda X: fastdtw.paired_distances(X, X),
    "nearest_neighbors": lambda X: fastdtw.nearest_neighbors(X, X),
    "barycenter": barycenter,
    "silhouette_samples": lambda X: fastdtw.silhouette_samples(X, LABELS),
    "SeriesScaler": lambda X: create_estimator("SeriesScaler").transform(X),
    "SeriesDerivative": lambda X: create_estimator("SeriesDerivative").fit_transform(X),
    "DTWTransformer": lambda X: create_estimator("DTWTransformer").fit_transform(X),
    "DTWKMeans": lambda X: create_estimator("DTWKMeans", 2, random_state=0).fit(X),
    "DTWKMedoids": lambda X: create_estimator("DTWKMedoids", 2, random_state=0).fit(X),
    "DTWKNeighborsClassifier": lambda X: create_estimator("DTWKNeighborsClassifier").fit(X, LABELS),
    "HMMClassifier": lambda X: create_estimator("HMMClassifier", 2).fit(X, LABELS),
    "StochasticDTWClassifier": lambda X: create_estimator("StochasticDTWClassifier").fit(X, LABELS),
    "GaussianHMM": lambda X: create_model("hmm", "GaussianHMM", 2, random_state=0).fit(X),
    "StochasticDTW": lambda X: create_model("stochastic", "StochasticDTW").fit(X),
}
parametrize_collection_calls = pytest.mark.parametrize("call", COLLECTION_CALLS.values(), ids=COLLECTION_CALLS)


def generate_noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


@parametrize_pair_calls
@pytest.mark.parametrize("frame_shape", [(), (2,)])
def test_pair_function_trailing_nan_is_stripped(call, frame_shape):
    x, y = np.split(generate_noise(12, *frame_shape), [5])
    padded = [np.concatenate([series, np.full((count, *frame_shape), np.nan)]) for series, count in ((x, 1), (y, 80))]
    assert call(*padded) == call(*map(np.ma.masked_invalid, padded)) == call(x, y)


def test_legacy_dtw_trailing_nan_raises():
    with pytest.raises(ValueError, match=r"y\[2\] is NaN"):
        fastdtw.dtw([0, 1, 2], [0, 1, np.nan])


def test_read_pair_without_convert_y_returns_view(tmp_path):
    series = np.memmap(tmp_path / "series", np.float32, "w+", shape=1000)
    series[900:] = np.nan
    query, view = read_pair([1, 2], series, convert_y=False)
    assert (query.dtype, view.dtype, len(view)) == (np.float64, np.float32, 900)
    assert np.shares_memory(view, series)


@pytest.fixture(params=["pandas.DataFrame", "polars.DataFrame", "pyarrow.table"])
def create_table(request):
    """Return a function that builds a two-column table with the given column names."""
    library, constructor_name = request.param.split(".")
    constructor = getattr(pytest.importorskip(library), constructor_name)
    return lambda names: constructor(dict(zip(names, generate_noise(2, 6), strict=True)))


COLUMN_CALLS = PAIR_CALLS | {
    "one collection": lambda x, y: distance_matrix([np.asarray(x), x, y]).tolist(),
    "two collections": lambda x, y: distance_matrix([x], {"key": y}).tolist(),
    "initial barycenter": lambda x, y: barycenter([x], init=y).tolist(),
    "an estimator": lambda x, y: create_estimator("DTWTransformer").fit([x]).transform([y]).tolist(),
    "an HMM": lambda x, y: create_model("hmm", "GaussianHMM", 1).fit(x).score(y),
    "stochastic DTW": lambda x, y: create_model("stochastic", "StochasticDTW").fit([x]).score(y),
}


@pytest.mark.parametrize("call", COLUMN_CALLS.values(), ids=COLUMN_CALLS)
def test_column_names_overlapping_must_match_in_order(call, create_table):
    x = create_table("ab")
    with pytest.raises(ValueError, match=r"same columns.*\['a', 'b'\].*\['a', 'c'\]"):
        call(x, create_table("ac"))
    with pytest.raises(ValueError, match=r"same columns.*\['b', 'a'\]; select the columns \['a', 'b'\]"):
        call(x, create_table("ba"))
    selected = narwhals.from_native(create_table("ba")).select(["a", "b"]).to_native()
    assert call(x, selected) == call(x, np.asarray(create_table("ba"))[:, ::-1])
    assert call(x, create_table("cd")) == call(x, x)


def test_legacy_fastdtw_reordered_columns_match_by_position(create_table):
    assert fastdtw.fastdtw(create_table("ab"), create_table("ba"))[0] == 0


def test_distance_matrix_reordered_time_columns_raises(create_table):
    with pytest.raises(ValueError, match=r"columns of Y are times.*'b' comes before 'a'"):
        distance_matrix(create_table("ab"), create_table("ba"))


@parametrize_collection_calls
@pytest.mark.parametrize(
    ("convert", "hint"),
    [
        (np.asarray, "X.transpose(0, 2, 1)"),
        (list, "[np.transpose(s) for s in X]"),
        (lambda X: dict(enumerate(X)), "[np.transpose(s) for s in X.values()]"),
    ],
)
def test_collection_only_single_frames_raises_with_transpose_hint(call, convert, hint):
    X = convert(generate_noise(4, 1, 9))
    with pytest.raises(ValueError, match="single frame of 9 channels") as caught:
        call(X)
    if "queries" not in str(caught.value) and "sequences" not in str(caught.value):
        call(evaluate_hint(caught.value, hint, X=X))


@pytest.mark.parametrize("channel_count", [1, 3])
def test_predict_channels_first_raises_with_transpose_hint(channel_count):
    X = generate_noise(4, channel_count, 9)
    classifier = create_estimator("DTWKNeighborsClassifier").fit(X.transpose(0, 2, 1), LABELS)
    with pytest.raises(ValueError, match="channels come first") as caught:
        classifier.predict(X)
    assert classifier.predict(evaluate_hint(caught.value, "X.transpose(0, 2, 1)", X=X)).tolist() == LABELS


def test_predict_reordered_integer_columns_raises():
    X = pytest.importorskip("pandas").DataFrame(generate_noise(4, 5))
    classifier = create_estimator("DTWKNeighborsClassifier").fit(X, LABELS)
    assert classifier.predict(X).tolist() == LABELS
    with pytest.raises(ValueError, match="same order as in the training data"):
        classifier.predict(X.iloc[:, ::-1])


def test_distance_matrix_single_frames_against_longer_series_succeeds():
    xs = list(generate_noise(2, 1, 3))
    ys = generate_noise(2, 5, 3)
    assert_array_equal(distance_matrix(xs, ys), [[dtw_distance(x, y) for y in ys] for x in xs])


@parametrize_collection_calls
def test_channels_first_array_warns_once_at_call_site(call):
    X = generate_noise(4, 6, 9)
    with pytest.warns(UserWarning, match=r"6 frame\(s\) of 9 channels.*\.transpose\(0, 2, 1\)") as caught:
        call(X)
    assert [warning.filename for warning in caught if warning.category is UserWarning] == [__file__]
    call(X.transpose(0, 2, 1))
    call(list(X))


def test_channels_first_warning_hints_are_executable():
    X = generate_noise(4, 6, 9)
    with pytest.warns(UserWarning, match="channels come first") as caught:
        untransposed_matrix = distance_matrix(X)
    assert_array_equal(distance_matrix(evaluate_hint(caught[0].message, "list(X)", X=X)), untransposed_matrix)
    transposed = evaluate_hint(caught[0].message, "X.transpose(0, 2, 1)", X=X)
    assert distance_matrix(transposed)[0, 1] == dtw_distance(X[0].T, X[1].T)


@pytest.mark.parametrize(("shape", "warning_count"), [((2, 32, 33), 1), ((2, 33, 40), 0), ((2, 9, 9), 0)])
def test_channels_first_warning_depends_on_shape(shape, warning_count):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        distance_matrix(generate_noise(*shape))
    assert len(caught) == warning_count


@parametrize_pair_calls
@pytest.mark.parametrize("convert", [np.asarray, np.ndarray.tolist])
def test_pair_function_row_vectors_warns_once(call, convert):
    x, y = map(convert, generate_noise(2, 1, 9))
    with pytest.warns(UserWarning, match=r"shape \(1, 9\).*np.ravel") as caught:
        call(x, y)
    assert [warning.filename for warning in caught] == [__file__]
    call(np.ravel(x), np.ravel(y))
    call(x, generate_noise(5, 9))
    assert fastdtw.dtw(x, y)[1] == [(0, 0)]


@pytest.mark.parametrize("name", ["msm", "MSM", "adtw", "wdtw", "twe", "erp", "lcss", "edr", "frechet", "soft_dtw"])
def test_dist_measure_name_raises_with_steps_hint(name):
    with pytest.raises(ValueError, match="pass steps=") as caught:
        dtw_distance([1, 2], [1, 3], dist=name)
    hint = str(caught.value).split("pass ")[1].split(",")[0]
    assert np.isfinite(eval(f"dtw_distance([1, 2], [1, 3], {hint})"))
