"""Tests of SeriesDerivative against the paper's formula and aeon."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

pytest.importorskip("sklearn")

from sklearn.pipeline import make_pipeline

from fastdtw.estimators import DTWTransformer, SeriesDerivative


def compute_reference_slopes(x):
    if len(x) < 3:
        return [x[-1] - x[0]] * len(x)
    interior = [((x[i] - x[i - 1]) + (x[i + 1] - x[i - 1]) / 2) / 2 for i in range(1, len(x) - 1)]
    return [interior[0], *interior, interior[-1]]


@pytest.mark.parametrize("lengths", [[1], [2], [3], [5, 1, 2, 3, 1, 9, 2]])
@pytest.mark.parametrize("channel_shape", [(), (1,)], ids=str)
def test_derivative_ragged_input_matches_formula(lengths, channel_shape):
    rng = np.random.default_rng(0)
    X = [rng.normal(size=(length, *channel_shape)) for length in lengths]
    for series, result in zip(X, SeriesDerivative().transform(X), strict=True):
        assert np.array_equal(result, compute_reference_slopes(series))


def test_derivative_dtw_interior_points_match_aeon():
    """Compare interior points only, since aeon drops the endpoints that the paper pads."""
    ddtw = pytest.importorskip("aeon.distances").ddtw_distance
    X = np.random.default_rng(0).normal(size=(2, 20, 3))
    distances = DTWTransformer(dist="sqeuclidean").fit_transform(SeriesDerivative().transform(X)[:, 1:-1])
    assert_allclose(distances[0, 1], ddtw(X[0].T, X[1].T))


def test_derivative_pipeline_constant_offset_gives_zero_distance():
    x = np.array([0, 1, 4, 2, 2])
    assert not make_pipeline(SeriesDerivative(), DTWTransformer()).fit_transform([x, x + 100]).any()


def test_derivative_gaps_preserve_slope_of_line():
    X = np.arange(8.0)[None, :, None] * [[[2, -3]], [[5, 1]], [[1, 1]]]
    X[0, [0, 3, 4], 0] = X[1, 1:7] = X[2] = np.nan
    expected = np.where(np.isnan(X), np.nan, [[[2, -3]], [[5, 1]], [[1, 1]]])
    np.testing.assert_array_equal(SeriesDerivative().transform(X), expected)
