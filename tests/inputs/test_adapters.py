"""Tensors, memmaps, frames with several axes, and column types that NumPy converts incorrectly."""

import joblib
import numpy as np
import pytest
from helpers.dataframes import get_error_message
from numpy.testing import assert_array_equal

from fastdtw import barycenter, distance_matrix, dtw_distance
from fastdtw._inputs.collection import read_collection
from fastdtw._inputs.missing import MissingPolicy
from fastdtw._inputs.series import read_series

nw = pytest.importorskip("narwhals")
pa = pytest.importorskip("pyarrow")
pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")

POSES = np.random.default_rng(0).integers(0, 9, (4, 5, 3, 2)).astype(float)
GAPPED = [7, None, 9]
DICTIONARY = pa.array(GAPPED).dictionary_encode()
DATED = {"date": np.array([0, 1], "datetime64[ms]"), "v": [0.0, 1.0]}


@pytest.mark.parametrize(
    "values",
    [
        DICTIONARY,
        pa.chunked_array([DICTIONARY[:1], DICTIONARY[1:]]),
        pa.table({"v": DICTIONARY}),
        pa.table({"u": [1, 2, 3], "v": DICTIONARY}),
        pd.Series(pd.arrays.ArrowExtensionArray(pa.chunked_array([DICTIONARY]))),
        pd.DataFrame({"v": pd.arrays.ArrowExtensionArray(pa.chunked_array([DICTIONARY]))}),
        pd.Series(pd.Categorical(GAPPED)),
        pd.DataFrame({"v": pd.Categorical(GAPPED)}),
        pd.DataFrame({"u": [1, 2, 3], "v": pd.Categorical(GAPPED)}),
        nw.from_native(pa.table({"v": DICTIONARY})),
        pl.DataFrame({"u": [1, 2, 3], "v": GAPPED}).to_struct(),
    ],
    ids=lambda values: type(values).__name__,
)
def test_read_series_encoded_null_becomes_nan(values):
    assert_array_equal(read_series(values, "x").values.reshape(3, -1)[:, -1], [7, np.nan, 9])


@pytest.mark.parametrize("dtype", ["Int64", "category"])
@pytest.mark.parametrize("selection", ["v", ["v"]])
def test_group_by_nullable_integers_gap_becomes_nan(dtype, selection):
    table = pd.DataFrame({"id": 1, "v": pd.array(GAPPED, "Int64")}).astype({"v": dtype})
    collection = read_collection(table.groupby("id")[selection], "X", missing=MissingPolicy.ALLOW)
    assert_array_equal(collection.frames.ravel(), [7, np.nan, 9])
    assert collection.dtype.kind == "f"  # CategoricalHMM rejects objects as text


@pytest.mark.parametrize(
    "wrap",
    [
        lambda column: column,
        lambda column: pa.chunked_array([column[:1], column[1:]]),
        lambda column: pa.table({"v": column}),
        lambda column: pd.Series(pd.arrays.ArrowExtensionArray(column)),
    ],
)
def test_arrow_tensor_column_keeps_shape(wrap):
    X = POSES[..., 0].copy()
    column = pa.FixedShapeTensorArray.from_numpy_ndarray(X)
    assert_array_equal(distance_matrix(wrap(column)), distance_matrix(X))
    assert_array_equal(read_series(wrap(column[1:]), "x").values, X[1:])


def test_arrow_tensor_permutation_and_null_row_are_applied():
    storage = pa.array([[0, 1, 2, 3, 4, 5], None], pa.list_(pa.int64(), 6))
    column = pa.ExtensionArray.from_storage(pa.fixed_shape_tensor(pa.int64(), [2, 3], permutation=[1, 0]), storage)
    assert_array_equal(read_series(column, "x").values, [[[0, 3], [1, 4], [2, 5]], np.full((3, 2), np.nan)])


@pytest.mark.parametrize(
    "series",
    [
        nw.from_native(pl.DataFrame(DATED)),
        nw.from_native(pd.DataFrame(DATED)),
        pl.DataFrame(DATED).to_struct(),
        pl.DataFrame(DATED).to_struct().to_frame(),
        pl.DataFrame(DATED).to_struct().to_arrow(),
    ],
    ids=lambda values: type(values).__name__,
)
def test_date_among_channels_raises(series):
    with pytest.raises(ValueError, match=r"only numbers or only times|must contain numbers"):
        dtw_distance(series, series)


def test_polars_list_of_structs_fields_are_channels():
    assert "only numbers or only times" in get_error_message(pl.DataFrame(DATED).to_struct().implode())
    X = pl.Series([[{"a": 0, "b": 1}, {"a": 2, "b": 3}], [{"a": 0, "b": 0}]])
    assert distance_matrix(X)[0, 1] == 6


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_tensor_with_gradient_matches_array(dtype):
    torch = pytest.importorskip("torch")
    X = POSES[..., 0]
    tensor = torch.tensor(X, dtype=getattr(torch, dtype), requires_grad=True)
    for values in tensor, list(tensor), dict(enumerate(tensor)), torch.nn.Parameter(tensor):
        assert_array_equal(distance_matrix(values), distance_matrix(X))
    assert dtw_distance(tensor[0], list(tensor[1])) == dtw_distance(X[0], X[1])
    assert_array_equal(barycenter(tensor, weights=tensor[:, 0, 0] + 1), barycenter(X, weights=X[:, 0, 0] + 1))


@pytest.mark.parametrize("convert", [np.asarray, list, np.ndarray.tolist, lambda X: dict(enumerate(X))])
def test_frames_with_several_axes_are_channels(convert):
    collection = read_collection(convert(POSES), "X")
    assert (collection.frame_shape, collection.channel_count) == ((3, 2), 6)
    assert_array_equal(collection.take(np.array([2]))[0], POSES[2])
    assert_array_equal(distance_matrix(convert(POSES)), distance_matrix(list(POSES.reshape(4, 5, 6))))


def test_frames_with_transposed_axes_raise():
    transposed = POSES.swapaxes(2, 3)
    assert "same channels" in get_error_message([POSES[0], transposed[0]])
    assert "same channels" in get_error_message(POSES, lambda X: distance_matrix(X, transposed))


def test_memmap_input_becomes_plain_array(tmp_path):
    X = POSES[..., 0].copy()
    joblib.dump((X, read_collection(X, "X")), tmp_path / "data.joblib")
    mapped, collection = joblib.load(tmp_path / "data.joblib", mmap_mode="r")
    for values in mapped, list(mapped), collection:
        assert type(read_collection(values, "X").frames) is np.ndarray
        assert_array_equal(distance_matrix(values), distance_matrix(X))
