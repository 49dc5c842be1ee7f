"""Tests of gaps, overlapping matches and point costs in subsequence search, against brute force."""

from math import inf

import numpy as np
import pytest
from helpers import generators

from fastdtw import dtw_distance, find_subsequences
from fastdtw._engine.search import fixed_length, scanner, variable_length
from fastdtw.metrics import PointMetric
from fastdtw.steps import Independent
from fastdtw.windows import Band

MODES = {"variable_length": {}, "znormalized": {"znormalize": True, "window": Band(2)}, "banded": {"window": Band(2)}}


@pytest.fixture
def small_chunk_sizes(monkeypatch):
    monkeypatch.setattr(variable_length, "_MIN_CHUNK_LENGTH", 1)
    monkeypatch.setattr(variable_length, "_WARMUP_QUERY_LENGTHS", 1)
    monkeypatch.setattr(variable_length, "_QUERY_LENGTHS_PER_BATCH", 1)
    monkeypatch.setattr(scanner, "_MAX_READ_LENGTH", 13)
    monkeypatch.setattr(fixed_length, "_MAX_VALUES_PER_CHUNK", 1)
    monkeypatch.setattr(fixed_length, "_MIN_SEEDED_CANDIDATE_COUNT", 1)


def standardize_values(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


def search_by_brute_force(query, series, k=None, shared_count=0, znormalize=False, **options):
    """Return the span and the distance of each match, best first."""
    length = len(query)
    lengths = [length]
    if "window" not in options:
        options["steps"] = options.get("steps") or "asymmetricP1"
        lengths = range(1, 2 * length + 1)
    transform = standardize_values if znormalize else np.asarray
    spans = [(start, start + size) for size in lengths for start in range(len(series) - size + 1)]
    candidates = sorted(
        (dtw_distance(transform(query), transform(series[start:stop]), **options), start, stop)
        for start, stop in spans
        if not np.isnan(series[start:stop]).any()
    )
    matches = []
    for distance, start, stop in candidates:
        if distance < inf and all(min(stop, b) - max(start, a) <= shared_count for (a, b), _ in matches):
            matches.append(((start, stop), pytest.approx(distance)))
    return matches[:k]


def summarize_matches(matches):
    return [(match.span, match.distance) for match in matches]


@pytest.mark.usefixtures("small_chunk_sizes")
@pytest.mark.parametrize("mode", MODES)
def test_search_gaps_and_overlap_equal_brute_force(mode, case_count):
    for seed in range(max(case_count // 30, 1)):
        rng = np.random.default_rng(seed)
        length = 7 if mode == "variable_length" else 16
        query = rng.normal(size=(length, 2)).cumsum(axis=0)
        series = rng.normal(size=(22 * length, 2)).cumsum(axis=0)
        for start in rng.integers(len(series), size=rng.integers(8)):
            series[start : start + generators.draw_choice(rng, [1, 1, 2, 20]), rng.integers(2)] = np.nan
        shared_count = int(rng.integers(length // 2 if mode == "variable_length" else length))
        k = generators.draw_choice(rng, [1, 3, None])
        n_jobs = generators.draw_choice(rng, [None, 2])
        actual = find_subsequences(query, series, k, overlap=shared_count / length, n_jobs=n_jobs, **MODES[mode])
        assert summarize_matches(actual) == search_by_brute_force(query, series, k, shared_count, **MODES[mode]), seed


@pytest.mark.parametrize("mode", MODES)
def test_search_masked_frames_equal_nan(mode):
    series = np.random.default_rng(0).normal(size=3000)
    masked = np.ma.masked_greater(series, 2.2)
    expected = find_subsequences(series[:20], masked.filled(np.nan), 5, **MODES[mode])
    assert summarize_matches(find_subsequences(series[:20], masked, 5, **MODES[mode])) == summarize_matches(expected)
    assert not any(masked.mask[slice(*match.span)].any() for match in expected)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("gap_interval", [1, 4])
def test_search_no_gap_free_candidate_returns_empty_list(mode, gap_interval):
    series = np.arange(900.0)
    series[::gap_interval] = np.nan
    assert find_subsequences(np.arange(20), series, **MODES[mode]) == []


@pytest.mark.parametrize("mode", MODES)
def test_search_overlap_finds_every_period(mode):
    series = np.sin(np.arange(1000) * 2 * np.pi / 50)
    matches = find_subsequences(series[:60], series, None, max_distance=1e-6, overlap=0.2, **MODES[mode])
    assert sorted(match.span for match in matches) == [(start, start + 60) for start in range(0, 950, 50)]


@pytest.mark.usefixtures("small_chunk_sizes")
@pytest.mark.parametrize("steps", [None, "symmetric1"])
@pytest.mark.parametrize("overlap", [0.6, 1])
def test_search_large_overlap_keeps_matches_distinct(steps, overlap):
    query, series = np.split(np.random.default_rng(1).normal(size=130), [10])
    spans = [match.span for match in find_subsequences(query, series, None, steps=steps, overlap=overlap)]
    shared_counts = [min(b, d) - max(a, c) for index, (a, b) in enumerate(spans) for c, d in spans[:index]]
    assert len(set(spans)) == len(spans)
    assert 0 < max(shared_counts) <= min(10 * overlap, 9)


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        *[(mode, {"dist": PointMetric("sqeuclidean", weights=[0.01, 3])}) for mode in MODES],
        *[(mode, {"dist": PointMetric(period=[7, 11])}) for mode in ("variable_length", "banded")],
        *[(mode, {"dist": "haversine"}) for mode in ("variable_length", "banded")],
        *[(mode, {"steps": Independent()}) for mode in ("znormalized", "banded")],
        ("banded", {"steps": Independent(), "dist": PointMetric(weights=[0.01, 3])}),
    ],
    ids=str,
)
def test_search_channel_options_equal_brute_force(mode, options):
    rng = np.random.default_rng(2)
    query, series = np.split(rng.normal(size=(120 if mode == "variable_length" else 700, 2)).cumsum(axis=0), [16])
    series[::3, 1] += 360 * (options.get("dist") == "haversine")
    options = options | MODES[mode]
    actual = find_subsequences(query, series, 3, **options)
    assert summarize_matches(actual) == search_by_brute_force(query, series, 3, **options)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dist", [None, "euclidean", lambda a, b: abs(a - b)[:, 0].sum()], ids=["1", "2", "callable"])
def test_search_frames_with_several_axes_equal_flat_frames(mode, dist):
    query, series = np.split(np.random.default_rng(3).normal(size=(60, 3, 2)), [8])
    actual = find_subsequences(query, series, 2, dist=dist, **MODES[mode])
    flat_dist = PointMetric(weights=[1, 0] * 3) if callable(dist) else dist
    expected = search_by_brute_force(query.reshape(-1, 6), series.reshape(-1, 6), 2, dist=flat_dist, **MODES[mode])
    assert summarize_matches(actual) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"overlap": 1.5}, "overlap must be a number from 0 to 1"),
        ({"steps": Independent()}, "pass a window or znormalize"),
        ({"dist": "haversine", "znormalize": True}, "undefined for the angles"),
        ({"dist": "haversine"}, "series has the latitude 91"),
        ({"dist": "haversine", "window": Band(1)}, "series has the latitude 91"),
        ({"dist": PointMetric(weights=[1, 2, 3])}, "weights"),
    ],
)
def test_search_option_without_meaning_raises(options, message):
    series = np.column_stack([np.arange(99)] * 2)
    with pytest.raises(ValueError, match=message):
        find_subsequences(series[:5], series, **options)


def test_search_default_steps_do_not_collapse():
    query = np.sin(np.linspace(0, 2 * np.pi, 100))
    series = np.r_[np.zeros(200), query, np.zeros(200)] + 2
    (match,) = find_subsequences(query, series)
    start, stop = match.span
    assert min(stop, 300) - max(start, 200) >= 50
    assert str(match.span) in repr(match)
    assert match.compute_costs(query, series).shape == (len(match.path),)


def test_search_series_too_short_for_default_steps_names_symmetric1():
    with pytest.raises(ValueError, match="symmetric1"):
        find_subsequences(np.arange(20), np.arange(5))
