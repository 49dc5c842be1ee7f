"""Tests of the search for matches of any length, against brute force and against repeated open-ended alignment."""

from math import inf

import numpy as np
import pytest
from helpers import generators

from fastdtw import align, dtw_distance, find_subsequences
from fastdtw._engine.search import scanner, variable_length
from fastdtw.steps import ADTW, MSM, NAMES, WDTW, Frechet, Move, StepPattern


@pytest.fixture
def small_chunk_sizes(monkeypatch):
    """Split short series into many chunks and batches, whose estimated boundary columns often need recomputing."""
    monkeypatch.setattr(variable_length, "_MIN_CHUNK_LENGTH", 1)
    monkeypatch.setattr(variable_length, "_LONG_CHUNK_LENGTH", 70)
    monkeypatch.setattr(scanner, "_VALUES_PER_READ", 70)
    monkeypatch.setattr(scanner, "_MIN_READ_LENGTH", 19)
    monkeypatch.setattr(variable_length, "_WARMUP_QUERY_LENGTHS", 1)
    monkeypatch.setattr(variable_length, "_QUERY_LENGTHS_PER_BATCH", 3)


def align_open_ends(query, series, **options):
    """Return the alignment with both ends open, or None if no path exists."""
    try:
        return align(query, series, open_begin=True, open_end=True, **options)
    except ValueError as error:
        if "no path" not in str(error):
            raise
        return None


def assert_matches_are_greedy(matches, query, series, k, **options):
    """Check each match against open-ended alignments with the segments that the earlier matches do not cover."""

    def find_best_match(start, stop):
        """Return [(distance, end, start, stop)] for the best match in series[start:stop], or [] if there is none."""
        match = align_open_ends(query, series[start:stop], **options) if start < stop else None
        if match is None:
            return []
        return [(match.distance, start + match.span[1], start, stop)]

    candidates = find_best_match(0, len(series))
    for match in matches:
        candidates.sort()
        distance, end, start, stop = candidates.pop(0)
        assert (match.distance, match.span[1]) == (distance, end)
        assert (match.window.starts[0], match.window.stops[0]) == (start, stop)
        assert start <= match.span[0]  # tied start indices are all valid
        expected = align(query, series[slice(*match.span)], open_begin=True, **options)
        assert (expected.distance, expected.path.tolist()) == (distance, (match.path - [0, match.span[0]]).tolist())
        candidates += find_best_match(start, match.span[0]) + find_best_match(end, stop)
    assert len(matches) == k or not candidates


def summarize_matches(matches):
    return [(match.distance, match.path.tolist()) for match in matches]


def draw_search(rng):
    """Draw a query, a series and the options of a search."""
    channel_count = generators.draw_choice(rng, [1, 1, 1, 2, 9])
    is_integer = rng.random() < 0.6
    query_length = generators.draw_choice(rng, [1, 2, 3, 5, 8, 17, 64, 65, 130])
    query = generators.draw_series(rng, query_length, channel_count, is_integer)
    series = generators.draw_series(rng, rng.integers(2, 30 + 14 * query_length), channel_count, is_integer)
    if rng.random() < 0.4:
        # Insert copies of the query in which a few points repeat across many chunks.
        repeat_counts = np.where(rng.random(query_length) < 2 / query_length, rng.integers(1, 8 * query_length), 1)
        warped_query = np.repeat(query, repeat_counts, axis=0)
        middle = len(series) // 2
        series = np.concatenate([series[:middle], warped_query, series[middle:], warped_query, warped_query])
    step_patterns = [generators.draw_step_pattern(rng)] * 4 + [generators.draw_custom_step_pattern(rng)] * 2
    steps = generators.draw_choice(rng, [*step_patterns, ADTW(0.5), MSM(0.5), Frechet()])
    return query, series, {"steps": steps, "dist": generators.draw_choice(rng, generators.METRICS)}


@pytest.mark.filterwarnings("ignore:.* have shape")
@pytest.mark.usefixtures("small_chunk_sizes")
def test_search_small_chunks_equals_repeated_alignment(instruction_set, case_count):
    search_count = max(case_count // 10, 1)
    compared_count = 0
    for rng in generators.spawn_rngs(search_count, instruction_set):
        query, series, options = draw_search(rng)
        k = generators.draw_choice(rng, [1, 2, 5, 20, None])
        if align_open_ends(query, series, **options) is None:
            with pytest.raises(ValueError, match="no path"):
                find_subsequences(query, series, k, **options)
            continue
        matches = find_subsequences(query, series, k, **options)
        assert_matches_are_greedy(matches, query, series, k, **options)
        max_distance = generators.draw_choice(rng, matches).distance
        actual = find_subsequences(query, series, k, max_distance=max_distance, n_jobs=3, **options)
        expected = [match for match in matches if match.distance <= max_distance]
        assert summarize_matches(actual) == summarize_matches(expected)
        compared_count += 1
    assert compared_count > search_count / 2


@pytest.mark.usefixtures("small_chunk_sizes")
@pytest.mark.parametrize("steps", ["symmetric1", "symmetric2", "symmetricP05", "asymmetric", ADTW(0.3)], ids=repr)
def test_search_all_matches_equal_brute_force(steps):
    rng = np.random.default_rng(5)
    query = generators.draw_series(rng, 5)
    series = generators.draw_series(rng, 60)
    spans = [(start, stop) for start in range(60) for stop in range(start + 1, 61)]
    expected = []
    for distance, start, stop in sorted((dtw_distance(query, series[a:b], steps=steps), a, b) for a, b in spans):
        if distance < inf and all(stop <= a or start >= b for _, (a, b) in expected):
            expected.append((distance, (start, stop)))
    assert [(match.distance, match.span) for match in find_subsequences(query, series, None, steps=steps)] == expected


@pytest.mark.usefixtures("small_chunk_sizes")
@pytest.mark.parametrize("steps", ["symmetric1", "symmetricP1", ADTW(1)], ids=repr)
@pytest.mark.parametrize(
    "dist",
    [
        lambda a, b: abs(a - b),
        lambda a, b: abs(a - b) - 0.25,
        lambda a, b: inf if abs(a - b) > 1 else abs(a - b),
        lambda a, b: 1 if np.isnan(b) else abs(a - b),
    ],
    ids=["compiled", "negative", "infinite", "nan"],
)
def test_search_callable_metric_equals_repeated_alignment(dist, steps):
    rng = np.random.default_rng(6)
    query = generators.draw_series(rng, 4, is_integer=True)
    series = generators.draw_series(rng, 150, is_integer=True)
    if dist(0, np.nan) == 1:
        series[::7] = np.nan
    matches = find_subsequences(query, series, 12, dist=dist, steps=steps, n_jobs=2)
    assert_matches_are_greedy(matches, query, series, 12, dist=dist, steps=steps)


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_search_default_chunks_finds_match_across_chunks(n_jobs):
    rng = np.random.default_rng(7)
    query = np.array([5.0, 0, 7, 2])
    series = rng.normal(size=400_000).astype(np.float32)
    series[49_999:350_002] = [5, *[0] * 300_000, 7, 2]
    matches = find_subsequences(query, series, 4, steps="symmetric1", n_jobs=n_jobs)
    assert (matches[0].distance, matches[0].span) == (0, (49_999, 350_002))
    assert_matches_are_greedy(matches, query, series, 4, steps="symmetric1")


def test_search_periodic_series_finds_every_period():
    period = np.sin(np.linspace(0, 2 * np.pi, 50, endpoint=False))
    matches = find_subsequences(period, np.tile(period, 300), None, max_distance=0)
    assert [match.span for match in matches] == [(start, start + 50) for start in range(0, 15_000, 50)]


def test_search_multivariate_matches_tslearn(instruction_set):
    metrics = pytest.importorskip("tslearn.metrics")
    rng = np.random.default_rng(6)
    query = generators.draw_series(rng, 130, 2)
    series = generators.draw_series(rng, 4000, 2)
    path, root_distance = metrics.dtw_subsequence_path(query, series)
    (match,) = find_subsequences(query, series, dist="sqeuclidean", steps="symmetric1")
    assert match.distance == pytest.approx(root_distance**2)
    assert match.path.tolist() == [list(cell) for cell in path]


def test_search_move_with_via_cell_stays_inside_series():
    steps = StepPattern([Move(2, 1, via=[(1, 1, 1)]), Move(1, 1)], "n")
    (match,) = find_subsequences([5, 1, 2], [1, 2, 9], steps=steps)
    assert (match.distance, match.path.tolist()) == (4, [[0, 0], [1, 0], [2, 1]])


@pytest.mark.parametrize(
    ("steps", "message"),
    [(WDTW(), "window or znormalize"), (StepPattern([Move(1, 1, penalty=[1, 2])]), "vary by column")],
)
def test_search_length_dependent_steps_raises_with_working_hint(steps, message):
    with pytest.raises(ValueError, match=message):
        find_subsequences([1, 2], [5, 1, 2, 1], steps=steps)
    assert find_subsequences([1, 2], [5, 1, 2, 1], steps=steps, znormalize=True)[0].span == (1, 3)


@pytest.mark.parametrize("steps", NAMES)
def test_search_adjacent_copies_finds_each(steps):
    query = [1, 5, 2, 8, 3]
    assert [match.distance for match in find_subsequences(query, query * 3, 3, steps=steps)] == [0, 0, 0]
