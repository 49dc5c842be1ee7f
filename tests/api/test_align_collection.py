"""Tests of `align_collection`."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastdtw import align_collection
from fastdtw.metrics import PointMetric
from fastdtw.steps import Independent, SoftDTW
from fastdtw.windows import Band, Multiscale

PEAK_INDICES = np.array([20, 22, 24, 36, 48])


def make_pulses(peak_indices, length=70):
    return np.exp(-(((np.arange(length) - np.asarray(peak_indices)[:, None]) / 3) ** 2))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dist": None},
        {"dist": lambda a, b: float(a - b) ** 2, "window": Multiscale(4)},
        {"window": Band(30)},
        {"steps": SoftDTW(0.01)},
        {"steps": "frechet"},
    ],
    ids=["default", "cityblock", "callable", "band", "soft", "frechet"],
)
def test_align_collection_shifted_pulses_peak_at_mean_time(options):
    result = align_collection(make_pulses(PEAK_INDICES), **options)
    assert result.mean.argmax() == PEAK_INDICES.mean()
    assert result.mean.max() > 0.95
    assert_allclose(result.positions[:, 30], PEAK_INDICES, atol=0.5)


def test_align_collection_ragged_series_result_is_consistent():
    rng = np.random.default_rng(0)
    X = {f"id{index}": rng.normal(size=length).cumsum() for index, length in enumerate(rng.integers(1, 30, 40))}
    lengths = np.array([len(series) for series in X.values()])
    result = align_collection(X)
    assert result.ids.tolist() == list(X)
    assert result.warped.shape == result.positions.shape == (40, round(lengths.mean()))
    assert (np.diff(result.positions) >= -1e-12).all()
    assert_allclose(result.positions[:, [0, -1]], np.column_stack([0 * lengths, lengths - 1]))
    assert_allclose(result.positions.mean(axis=0), np.linspace(0, lengths.mean() - 1, len(result.mean)))
    for series, warped, positions in zip(X.values(), result.warped, result.positions, strict=True):
        assert_allclose(warped, np.interp(positions, np.arange(len(series)), series))
    assert_allclose(result.mean, result.warped.mean(axis=0))
    assert_array_equal(pickle.loads(pickle.dumps(align_collection(X, n_jobs=2))).warped, result.warped)


def test_align_collection_equal_series_returns_them():
    series = np.random.default_rng(0).normal(size=(9, 4, 3))
    result = align_collection([series, series])
    assert_allclose(result.mean, series)
    assert_allclose(result.positions, [range(9)] * 2)


def test_align_collection_periodic_channel_rotates_with_input():
    angles = 40 * make_pulses(PEAK_INDICES) + np.random.default_rng(0).normal(size=(5, 70))
    result = align_collection((angles - 20) % 360, dist=PointMetric("sqeuclidean", period=360))
    assert_allclose(result.mean, (align_collection(angles).mean - 20) % 360)


def test_align_collection_independent_aligns_each_channel():
    X = np.stack([make_pulses(PEAK_INDICES), make_pulses(PEAK_INDICES[::-1] + 5)], axis=2)
    result = align_collection(X, steps=Independent())
    for channel in range(2):
        expected = align_collection(X[..., channel])
        assert_allclose(result.mean[:, channel], expected.mean)
        assert_array_equal(result.positions[..., channel], expected.positions)


def test_align_collection_ignore_keeps_gaps_and_skips_unobserved_series():
    X = make_pulses([30, 34, 0])
    X[0, 5:15] = X[2] = np.nan
    result = align_collection(X, missing="ignore")
    assert np.isnan(result.warped[2]).all()
    assert np.isnan(result.positions[2]).all()
    assert np.isnan(result.warped[0]).any()
    assert np.isfinite(result.mean).all()
    assert result.mean.argmax() == 32
