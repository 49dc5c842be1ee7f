"""Tests of the search among subsequences of the query's length, against brute force."""

from math import inf

import numpy as np
import pytest
from helpers import generators

from fastdtw import align, distance_matrix, dtw_distance, find_subsequences
from fastdtw._engine.search import fixed_length, selection
from fastdtw.steps import ADTW, EDR, ERP, LCSS, MSM, TWE, WDTW, Frechet, StepPattern
from fastdtw.windows import Abstraction, Band, Multiscale, Window

DEFAULT_BAND = Band(fraction=0.1)
MEASURES = [ADTW(0.1), WDTW(), MSM(0.5), TWE(), ERP(), LCSS(0.37), EDR(0.37), Frechet()]
ANOMALIES = ["constant segment", "outlier", "level shift", "periodic series", "constant query"]


@pytest.fixture
def small_chunk_size(monkeypatch):
    monkeypatch.setattr(fixed_length, "_FIRST_CHUNK_SIZE", 7)
    monkeypatch.setattr(fixed_length, "_MAX_VALUES_PER_CHUNK", 200)
    monkeypatch.setattr(fixed_length, "_MIN_SEEDED_CANDIDATE_COUNT", 30)


def znormalize_series(subsequence):
    shifted = subsequence - subsequence[0]  # exact for close values, so a large offset loses no precision
    shifted = shifted / np.maximum(abs(shifted).max(axis=0), 1e-300)
    standard_deviation = shifted.std(axis=0)
    return (shifted - shifted.mean(axis=0)) / np.where(standard_deviation > 0, standard_deviation, 1)


def compute_all_distances(query, series, znormalize=True, window=DEFAULT_BAND, **options):
    """Compute the distance from `query` to the subsequence at each start index."""
    transform = znormalize_series if znormalize else np.asarray
    candidates = [transform(series[start : start + len(query)]) for start in range(len(series) - len(query) + 1)]
    return distance_matrix([transform(query)], candidates, window=window, **options)[0]


def select_greedily(distances, length, k):
    """Select the start indices of up to `k` non-overlapping subsequences, in order of distance."""
    selected_starts = []
    for start in np.argsort(distances, kind="stable").tolist():
        has_overlap = any(abs(start - other) < length for other in selected_starts)
        if len(selected_starts) != k and distances[start] < inf and not has_overlap:
            selected_starts.append(start)
    return selected_starts


def assert_greedy_within_rounding(matches, distances, length, k):
    """Check each match against the candidates that overlap no earlier match, because rounding can reorder ties."""
    remaining = distances.copy()
    for match in matches:
        start, stop = match.span
        assert stop - start == length
        assert [match.distance] * 2 == pytest.approx([remaining[start], remaining.min()], rel=1e-7, abs=1e-7)
        remaining[max(start - length + 1, 0) : stop] = inf
    assert len(matches) == k or remaining.min() == inf


def draw_query_and_series(rng):
    """Draw a series and a perturbed subsequence of it, sometimes with anomalies that stress normalization and ties."""
    query_length = generators.draw_choice(rng, [2, 3, 15, 16, 17, 24, 33, 64, 70])
    channel_count = generators.draw_choice(rng, [1, 1, 1, 2, 5])
    series_length = query_length + generators.draw_choice(rng, [0, 1, 40, 300, 700])
    series = generators.draw_series(rng, series_length, channel_count, is_integer=rng.random() < 0.3)
    start = rng.integers(series_length - query_length + 1)
    noise_scale = generators.draw_choice(rng, [0, 0.3, 3])
    noise = noise_scale * generators.draw_series(rng, query_length, channel_count).round()
    query = series[start : start + query_length] + noise
    for _ in range(2):
        anomaly = generators.draw_choice(rng, ANOMALIES + [None] * 7)
        index = rng.integers(series_length)
        if anomaly == "constant segment":
            series[index : index + 3 * query_length] = series[index]
        elif anomaly == "outlier":
            series[index] = generators.draw_choice(rng, [1e6, 1e12])
        elif anomaly == "level shift":
            series[index:] += generators.draw_choice(rng, [1e6, -1e9])
        elif anomaly == "periodic series":
            series = np.resize(series[: query_length + 3], series.shape)
        elif anomaly == "constant query":
            query = np.ones_like(query)
    return query, series


def draw_options(rng, query_length):
    window = generators.draw_window(rng, query_length, query_length) or DEFAULT_BAND
    step_patterns = [generators.draw_step_pattern(rng), generators.draw_custom_step_pattern(rng, query_length)]
    steps = generators.draw_choice(rng, [None] * 4 + [*step_patterns, generators.draw_choice(rng, MEASURES)])
    if not isinstance(steps, StepPattern):
        window = generators.draw_choice(rng, [window] * 6 + [Multiscale(1), Abstraction(1)])
    return {"dist": generators.draw_choice(rng, generators.METRICS), "window": window, "steps": steps}


def generate_searches(search_count, instruction_set):
    """Generate exactly `search_count` searches that have a path, and at least one.

    About 1% of the draws have steps with no path through the window. For those, check that the search raises.
    """
    search_count = max(search_count, 1)
    searches = []
    for rng in generators.spawn_rngs(2 * search_count + 5, instruction_set):
        query, series = draw_query_and_series(rng)
        options = draw_options(rng, len(query))
        if dtw_distance(query, query + 1, **options) == inf:
            with pytest.raises(ValueError, match="no path"):
                find_subsequences(query, series, **options)
            continue
        searches.append((rng, query, series, generators.draw_choice(rng, [1, 1, 2, 5, None]), options))
        if len(searches) == search_count:
            return searches
    pytest.fail(f"expected {search_count} searches with a path, got {len(searches)}")


@pytest.mark.usefixtures("small_chunk_size")
def test_search_unnormalized_is_bitwise_identical_to_brute_force(instruction_set, case_count):
    for rng, query, series, k, options in generate_searches(case_count // 8, instruction_set):
        distances = compute_all_distances(query, series, znormalize=False, **options)
        max_distance = generators.draw_choice(rng, [inf, inf, generators.draw_choice(rng, distances)])
        n_jobs = generators.draw_choice(rng, [None, None, 3])
        matches = find_subsequences(query, series, k, max_distance=max_distance, n_jobs=n_jobs, **options)
        starts = select_greedily(np.where(distances <= max_distance, distances, inf), len(query), k)
        assert [match.span[0] for match in matches] == starts
        assert [match.distance for match in matches] == distances[starts].tolist()
        for match in matches[:2]:
            expected = align(query, series[slice(*match.span)], **options)
            start = match.span[0]
            assert (match.path - [0, start]).tolist() == expected.path.tolist()
            assert (match.window.stops - start).tolist() == expected.window.stops.tolist()


@pytest.mark.usefixtures("small_chunk_size")
def test_search_znormalized_equals_brute_force(instruction_set, case_count):
    for rng, query, series, k, options in generate_searches(case_count // 8, instruction_set):
        if options["dist"] in ("cosine", 0.5) or isinstance(options["window"], Multiscale | Abstraction):
            # These are discontinuous or ill-conditioned, so they can amplify a rounding error beyond the tolerance.
            options |= {"dist": None, "window": DEFAULT_BAND}
        if isinstance(options["steps"], MSM):
            options["dist"] = None if query.ndim == 1 else "euclidean"
        matches = find_subsequences(query, series, k, znormalize=True, **options)
        assert_greedy_within_rounding(matches, compute_all_distances(query, series, **options), len(query), k)
        max_distance = generators.draw_choice(rng, matches).distance
        limited_matches = find_subsequences(
            query, series, k, znormalize=True, max_distance=max_distance, n_jobs=2, **options
        )
        expected_spans = [match.span for match in matches if match.distance <= max_distance]
        assert [match.span for match in limited_matches] == expected_spans


def test_match_selector_any_chunking_equals_greedy_selection(case_count, monkeypatch):
    monkeypatch.setattr(selection, "_LARGE_BACKLOG_SIZE", 20)
    for seed in range(case_count):
        rng = np.random.default_rng(seed)
        candidate_count = rng.integers(1, 200)
        length = rng.integers(1, 12)
        k = generators.draw_choice(rng, [1, 2, 3, 7, 1000])
        # With decreasing distances, no candidate is final before the last chunk.
        trend = generators.draw_choice(rng, [0, 0, 1, -1]) * np.arange(candidate_count, dtype=float)
        distances = rng.integers(generators.draw_choice(rng, [1, 3, 1000]), size=candidate_count) + trend
        boundaries = np.unique(rng.integers(candidate_count, size=rng.integers(20)))
        selector = selection.MatchSelector(k, length, inf)
        for starts in np.split(np.arange(candidate_count), boundaries):
            if len(starts):
                next_start = starts[-1] + 1
                selector.add_candidates(starts, distances[starts], next_start if next_start < candidate_count else None)
        assert [start for _, start in selector.matches] == select_greedily(distances, length, k)


@pytest.mark.parametrize("dist", ["cosine", 0.5, lambda a, b: abs(a - b).sum(), lambda a, b: -(a @ b)])
@pytest.mark.parametrize("window", [DEFAULT_BAND, Multiscale(1), Abstraction(1)], ids=repr)
def test_search_without_lower_bound_equals_brute_force(dist, window):
    rng = np.random.default_rng(1)
    query = generators.draw_series(rng, 16, 2)
    series = generators.draw_series(rng, 60 if callable(dist) else 600, 2)
    matches = find_subsequences(query, series, 3, znormalize=True, dist=dist, window=window)
    assert_greedy_within_rounding(matches, compute_all_distances(query, series, dist=dist, window=window), 16, 3)


@pytest.mark.parametrize("dist", [None, "sqeuclidean"])
@pytest.mark.parametrize("scale", [1e-200, 1e-160, 1e-30, 1e80, 1e160, 1e300])
def test_search_znormalized_is_scale_invariant(dist, scale):
    rng = np.random.default_rng(2)
    query = generators.draw_series(rng, 32)
    series = generators.draw_series(rng, 3000)
    distances = compute_all_distances(query, series, dist=dist)
    matches = find_subsequences(query * scale, series * scale, 3, znormalize=True, dist=dist)
    assert_greedy_within_rounding(matches, distances, 32, 3)
    series[1500:] *= scale
    matches = find_subsequences(query, series, 9, znormalize=True, dist=dist)
    assert_greedy_within_rounding(matches, compute_all_distances(query, series, dist=dist), 32, 9)


@pytest.mark.parametrize("dist", [None, "sqeuclidean"])
@pytest.mark.parametrize("k", [1, 4])
def test_search_noise_equals_brute_force(instruction_set, dist, k):
    query, series = np.split(np.random.default_rng(5).normal(size=1500), [64])
    matches = find_subsequences(query, series, k, znormalize=True, dist=dist)
    assert_greedy_within_rounding(matches, compute_all_distances(query, series, dist=dist), 64, k)


def test_search_nearly_constant_subsequence_normalizes_to_zeros():
    query = np.sin(np.arange(20))
    series = np.where(np.arange(2000) % 7 < 3, 0.1 + 0.2, 0.3)
    matches = find_subsequences(query, series, 3, znormalize=True)
    assert [match.distance for match in matches] == pytest.approx([abs(znormalize_series(query)).sum()] * 3)


def test_search_many_channels_equals_brute_force():
    rng = np.random.default_rng(3)
    series = generators.draw_series(rng, 700, 130)
    series[:, 5] = 7
    query = 3 * series[400:420] + rng.normal(size=130)
    matches = find_subsequences(query, series, 4, znormalize=True, dist="sqeuclidean")
    assert matches[0].span == (400, 420)
    assert_greedy_within_rounding(matches, compute_all_distances(query, series, dist="sqeuclidean"), 20, 4)


def test_search_long_series_with_large_offset_keeps_precision():
    rng = np.random.default_rng(4)
    query = generators.draw_series(rng, 64)
    series = rng.normal(scale=0.01, size=2_000_000) + 1e6
    series[1000] = 1e15
    starts = [1_999_900, 1001, 1_300_000]
    for rank, start in enumerate(starts):
        series[start : start + 64] = 1e6 + 1e-3 * (query + rng.normal(scale=0.01 * 3**rank, size=64))
    matches = find_subsequences(query, series, 3, znormalize=True, dist="sqeuclidean")
    assert [match.span[0] for match in matches] == starts
    for match in matches:
        pair = znormalize_series(query), znormalize_series(series[slice(*match.span)])
        assert match.distance == pytest.approx(dtw_distance(*pair, dist="sqeuclidean", window=DEFAULT_BAND), rel=1e-10)


def test_search_window_of_wrong_length_raises():
    with pytest.raises(ValueError, match=r"window has 1 rows.*3 points"):
        find_subsequences([1, 2, 3], range(9), window=Window([0], [3]))


def test_search_series_shorter_than_query_raises():
    with pytest.raises(ValueError, match=r"at least as long as the query, 3 points.*got 2"):
        find_subsequences([1, 2, 3], [1, 2], znormalize=True)
