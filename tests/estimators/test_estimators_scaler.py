"""Tests of SeriesScaler against exact rational arithmetic."""

from fractions import Fraction
from math import sqrt

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pytest.importorskip("sklearn")

from sklearn import clone, config_context
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastdtw.estimators import DTWKMeans, SeriesScaler


def compute_exact_z_scores(values):
    values = [Fraction(value) for value in values]
    mean = sum(values) / len(values)
    variance = sum((value - mean) ** 2 for value in values) / len(values)
    return [sqrt((value - mean) ** 2 / variance) * (1 if value > mean else -1) for value in values]


def test_scaler_extreme_offset_and_scale_match_exact_scores():
    offsets, scales = np.array([(0, 1), (1e15, 1), (1, 1e-15), (0, 1e-320), (0, 1.7e308), (-1e300, 1e290)]).T
    rng = np.random.default_rng(0)
    X = [offsets + scales * rng.uniform(-1, 1, (length, 6)) for length in (5, 40, 300)]
    for series, scaled in zip(X, SeriesScaler().fit_transform(X), strict=True):
        assert_allclose(scaled.T, [compute_exact_z_scores(channel) for channel in series.T], rtol=0, atol=1e-13)


@pytest.mark.parametrize("level", [0, 0.1, -1e308, 5e-324])
def test_scaler_constant_channel_returns_zeros(level):
    single_frame, constant, mixed = SeriesScaler().transform(
        [[[level, 1]], np.full((49, 2), level), [[level, 1], [level, 2]]]
    )
    assert not single_frame.any()
    assert not constant.any()
    assert mixed.tolist() == [[0, -1], [0, 1]]


@pytest.mark.parametrize("shape", [(3, 5), (3, 5, 1), (3, 5, 2)])
def test_scaler_array_or_list_preserves_container(shape):
    X = np.random.default_rng(0).normal(size=shape)
    scaled = SeriesScaler().fit_transform(X)
    assert scaled.shape == shape
    assert_allclose(scaled, (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True))
    scaled_list = SeriesScaler().fit_transform(list(X))
    assert isinstance(scaled_list, list)
    assert_array_equal(scaled_list, scaled)


def test_scaler_pandas_input_preserves_labels():
    pd = pytest.importorskip("pandas")
    scale = SeriesScaler().fit_transform
    dataframe = pd.DataFrame([[1, 3], [9, 5]], index=["p", "q"], columns=["a", "b"])
    pd.testing.assert_frame_equal(scale(dataframe), dataframe * 0.0 + np.array([[-1, 1], [1, -1]]))
    pd.testing.assert_frame_equal(scale([dataframe])[0], dataframe * 0.0 + np.array([[-1, -1], [1, 1]]))
    nested = scale(pd.Series(np.fromiter([dataframe["a"], np.ones(3)], object), index=[7, 5], name="recording"))
    assert nested.name == "recording"
    pd.testing.assert_series_equal(nested[7], dataframe["a"] * 0.0 + [-1, 1])
    assert nested[5].tolist() == [0, 0, 0]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("level", [0.3, -1e30, 1, 1e-30])
def test_scaler_rounding_noise_counts_as_constant(level, dtype):
    level = dtype(level)
    noisy = np.array([np.nextafter(level, -2 * level), level, np.nextafter(level, 2 * level), level])
    scaled = SeriesScaler().transform(np.stack([noisy, level * dtype([1, 1, 1.00001, 1.00001])]))
    assert scaled[0].tolist() == SeriesScaler().transform([[0.1 + 0.2, 0.3, 0.3, 0.3]])[0].tolist() == [0] * 4
    assert_allclose(abs(scaled[1]), 1)


def test_scaler_padded_input_preserves_padding_and_ids():
    pd = pytest.importorskip("pandas")
    scale = SeriesScaler().transform
    assert_array_equal(scale([[1, 3, np.nan], [2, np.nan, np.nan]]), [[-1, 1, np.nan], [0, np.nan, np.nan]])
    assert_array_equal(scale({"a": [1, 3, np.nan]})["a"], [-1, 1, np.nan])
    dataframe = pd.DataFrame({"id": list("baaba"), "time": [1, 2, 0, 0, 1], "v": [5, np.nan, 1, 9, 3]})
    indexed = dataframe.set_index(["id", "time"])
    pd.testing.assert_frame_equal(scale(indexed), indexed.assign(v=[-1, np.nan, -1, 1, 1]))
    by_id = scale(dataframe.dropna().groupby("id")["v"])
    assert {key: series.tolist() for key, series in by_id.items()} == {"a": [-1, 1], "b": [-1, 1]}


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_scaler_set_output_returns_dataframe(library):
    DataFrame = pytest.importorskip(library).DataFrame
    X = np.array([[1, 3], [9, 5]])
    scaler = clone(SeriesScaler().set_output(transform=library))
    with config_context(transform_output=library):
        by_config = SeriesScaler().transform(X)
    for dataframe in scaler.transform(X), scaler.fit_transform(X), by_config:
        assert isinstance(dataframe, DataFrame)
        assert list(dataframe.columns) == scaler.get_feature_names_out().tolist()
        assert dataframe.to_numpy().tolist() == [[-1, 1], [1, -1]]
    assert list(scaler.fit_transform(DataFrame({"a": [1], "b": [2]})).columns) == ["a", "b"]
    assert scaler.fit_transform(np.ones((2, 3, 2))).shape == (2, 3, 2)
    assert isinstance(scaler.fit_transform([[1, 2], [3]]), list)


def test_scaler_pipeline_with_metadata_routing_forwards_weights():
    X = np.random.default_rng(0).normal(size=(10, 8))
    expected = make_pipeline(SeriesScaler(), DTWKMeans(2, random_state=0)).fit(X).score(X)
    with config_context(enable_metadata_routing=True):
        assert make_pipeline(SeriesScaler(), DTWKMeans(2, random_state=0)).fit(X).score(X) == expected
        weighted = make_pipeline(SeriesScaler(), DTWKMeans(2, random_state=0).set_score_request(sample_weight=True))
        assert weighted.fit(X).score(X, sample_weight=np.full(10, 2)) == pytest.approx(2 * expected)


def make_series_with_gaps():
    rng = np.random.default_rng(0)
    X = [rng.normal([5, -300], [1, 40], (length, 2)) + level for level, length in enumerate((9, 20, 14))]
    X[0][[0, 4], 1] = X[1][-3:] = X[1][5] = np.nan
    return X


def test_scaler_gaps_are_excluded_and_preserved():
    X = make_series_with_gaps()
    *scaled_series, unobserved = SeriesScaler().fit_transform([*X, np.full((4, 2), np.nan)])
    assert np.isnan(unobserved).all()
    for series, scaled in zip(X, scaled_series, strict=True):
        assert_allclose(scaled, (series - np.nanmean(series, axis=0)) / np.nanstd(series, axis=0))


def test_scaler_per_channel_matches_standard_scaler():
    X = [np.column_stack([series, np.full(len(series), 7.0)]) for series in make_series_with_gaps()]
    scaler = SeriesScaler(per="channel").fit(X[:2])
    expected = StandardScaler().fit(np.concatenate(X[:2]))
    assert_allclose([scaler.mean_, scaler.scale_], [expected.mean_, expected.scale_])
    assert_allclose(scaler.transform([X[2] + 1])[0], expected.transform(X[2] + 1))
    assert not hasattr(scaler.set_params(per="series").fit(X), "mean_")


def test_scaler_invalid_per_raises():
    with pytest.raises(ValueError, match="per must be one of 'series', 'channel', got 'frame'"):
        SeriesScaler(per="frame").transform([[1, 2]])
