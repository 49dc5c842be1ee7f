"""The effect of each missing-value policy on padding, interior NaN and masked values."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastdtw import align
from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.pairing import read_series_pair
from fastdtw._inputs.collection import read_collection
from fastdtw._inputs.missing import MissingPolicy
from fastdtw._inputs.pair import read_pair
from fastdtw.metrics import PointMetric

PADDED = np.array([1, 2, np.nan])
GAPPED = np.array([1, np.nan, 3])
MASKED = np.ma.masked_equal([1.0, 2.0, 3.0], 2)


@pytest.mark.parametrize(
    ("policy", "series", "expected"),
    [
        (MissingPolicy.REJECT, PADDED, [1, 2]),
        (MissingPolicy.PASS_THROUGH, PADDED, PADDED),
        (MissingPolicy.PASS_THROUGH, GAPPED, GAPPED),
        (MissingPolicy.ALLOW, PADDED, PADDED),
        (MissingPolicy.ALLOW, GAPPED, GAPPED),
        (MissingPolicy.ALLOW, MASKED, GAPPED),
        (MissingPolicy.ALLOW_UNPADDED, PADDED, [1, 2]),
        (MissingPolicy.ALLOW_UNPADDED, GAPPED, GAPPED),
        (MissingPolicy.ALLOW_UNPADDED, MASKED, GAPPED),
    ],
)
def test_read_collection_accepted_missing_values_follow_policy(policy, series, expected):
    assert_array_equal(read_collection([series], "X", missing=policy)[0], expected)


@pytest.mark.parametrize(
    ("policy", "series", "description"),
    [
        (MissingPolicy.REJECT, GAPPED, "NaN"),
        (MissingPolicy.REJECT, MASKED, "masked"),
        (MissingPolicy.PASS_THROUGH, MASKED, "masked"),
    ],
)
def test_read_collection_rejected_missing_values_raise(policy, series, description):
    with pytest.raises(ValueError, match=rf"X\[1\]\[1\] is {description}"):
        read_collection([PADDED, series], "X", missing=policy)


@pytest.mark.parametrize(
    ("policy", "length"), [(MissingPolicy.REJECT, 2), (MissingPolicy.PASS_THROUGH, 3), (MissingPolicy.LEGACY, 3)]
)
def test_read_pair_padding_follows_policy(policy, length):
    for series in read_pair(PADDED, PADDED, missing=policy):
        assert_array_equal(series, PADDED[:length])


def read_with_gaps(X, missing, dist=None):
    """Read a collection as the public functions do, and return it with the parsed metric."""
    config, (collection,) = DistanceConfig.from_options(dist, None, None, missing=missing).read_collections({"X": X})
    return collection, config.metric


def interpolate_with_numpy(series, periods):
    """Interpolate each channel of one series with `np.interp`, after unwrapping it."""
    result = np.empty_like(series)
    for channel, period in enumerate(periods):
        observed = np.flatnonzero(~np.isnan(series[:, channel]))
        if not len(observed):
            return np.full_like(series, np.nan)
        values = series[observed, channel]
        values = values if period == np.inf else np.unwrap(values, period=period)
        result[:, channel] = np.interp(np.arange(len(series)), observed, values)
    return result


@pytest.mark.parametrize("seed", range(20))
def test_interpolate_random_gaps_match_numpy(seed):
    rng = np.random.default_rng(seed)
    periods = np.array([np.inf, 360, np.inf])
    X = [rng.uniform(0, 360, (length, 3)) for length in rng.integers(1, 12, 8)]
    for series in X:
        series[rng.random(series.shape) < 0.4] = np.nan
    originals = [series.copy() for series in X]
    collection, metric = read_with_gaps(X, "interpolate", PointMetric(period=periods))
    for index, series in enumerate(X):
        expected = interpolate_with_numpy(series, periods)
        assert collection.unobserved_mask[index] == np.isnan(expected).all()
        for actual in collection[index], read_series_pair(series, np.zeros((2, 3)), metric, "interpolate")[0]:
            assert_array_equal(np.isnan(actual), np.isnan(expected))
            errors = np.nan_to_num(actual - expected)
            errors[:, 1] = (errors[:, 1] + 180) % 360 - 180
            assert np.abs(errors).max() < 1e-9
        assert_array_equal(series, originals[index])


@pytest.mark.parametrize(
    ("missing", "series", "expected"),
    [
        ("ignore", PADDED, PADDED),
        ("ignore", MASKED, GAPPED),
        ("ignore", np.ma.masked_invalid([1, np.inf, 3]), GAPPED),
        ("interpolate", PADDED, [1, 2, 2]),
        ("interpolate", MASKED, [1, 2, 3]),
        ("interpolate", [None, 4, None, None, 1], [4, 4, 3, 2, 1]),
        ("interpolate", [np.nan, np.nan], [np.nan, np.nan]),
    ],
)
def test_gap_policy_keeps_every_frame(missing, series, expected):
    collection, metric = read_with_gaps([series], missing)
    for actual in collection[0], *read_series_pair(series, series, metric, missing):
        assert type(actual) is np.ndarray
        assert_array_equal(actual, expected)


@pytest.mark.parametrize("missing", ["ignore", "interpolate"])
def test_gap_policy_infinity_raises(missing):
    with pytest.raises(ValueError, match=r"X\[1\]\[2\] is inf"):
        read_with_gaps([GAPPED, [np.nan, 1, np.inf]], missing)
    with pytest.raises(ValueError, match=r"y\[2\] is -inf"):
        align(GAPPED, [np.nan, 1, -np.inf], missing=missing)


def test_unobserved_mask_selection_follows_series():
    collection = read_collection([[np.nan, 1], [np.nan], [2], [np.nan] * 3], "X", missing=MissingPolicy.IGNORE)
    assert collection.take(np.array([3, 0, 2, 1])).unobserved_mask.tolist() == [True, False, False, True]


def test_missing_unknown_value_raises():
    with pytest.raises(ValueError, match="missing must be one of None, 'ignore', 'interpolate', got 'drop'"):
        align(GAPPED, GAPPED, missing="drop")
