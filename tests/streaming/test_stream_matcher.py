"""Tests of StreamMatcher, against one search of the whole recording."""

import pickle
from math import inf

import numpy as np
import pytest
from helpers import generators

from fastdtw import find_subsequences
from fastdtw._engine.search import trackers
from fastdtw._engine.search.variable_length import find_variable_length_matches
from fastdtw.metrics import PointMetric
from fastdtw.steps import ADTW, MSM, Frechet, Independent, Move, StepPattern
from fastdtw.streaming import StreamMatcher
from fastdtw.windows import Band

QUERY = np.sin(np.linspace(0, 2 * np.pi, 30)) * 3
MODES = {"variable_length": {}, "znormalized": {"znormalize": True}, "banded": {"window": Band(2)}}
NEGATIVE_PENALTY_STEPS = StepPattern([Move(1, 1, penalty=-0.5), Move(1, 2), Move(2, 1)])


@pytest.fixture(params=MODES)
def options(request):
    return MODES[request.param]


def search_recording(queries, recording, max_distance, **options):
    return sorted(
        (index, match.span, match.distance)
        for index, query in enumerate(queries)
        for match in find_subsequences(query, recording, None, max_distance=max_distance, **options)
    )


def search_stream(matcher, chunks):
    return sorted([match for chunk in chunks for match in matcher.update(chunk)] + matcher.flush())


def generate_recording(starts=(40, 200, 230), length=400):
    recording = np.random.default_rng(0).normal(5, 0.1, length)
    for start in starts:
        recording[start : start + len(QUERY)] += QUERY - 5
    return recording


def draw_options(rng):
    dist = generators.draw_choice(rng, [None, None, "sqeuclidean", 2, PointMetric(weights=2)])
    if rng.random() < 0.3:
        steps = generators.draw_choice(rng, [None, None, ADTW(0.5), Independent()])
        return {"dist": dist, "steps": steps, **generators.draw_choice(rng, [{"znormalize": True}, MODES["banded"]])}
    patterns = ["symmetric1", "symmetric2", "asymmetric", "asymmetricP0", "symmetricP05", NEGATIVE_PENALTY_STEPS]
    return {"dist": dist, "steps": generators.draw_choice(rng, [None] * 5 + [*patterns, ADTW(1), MSM(1), Frechet()])}


@pytest.mark.filterwarnings("ignore:.* have shape")
def test_matcher_any_chunking_equals_batch_search(case_count):
    for seed in range(max(case_count // 4, 1)):
        rng = np.random.default_rng(seed)
        channel_count = generators.draw_choice(rng, [1, 1, 2])
        shape = (160, channel_count)
        recording = rng.integers(4, size=shape).astype(float) if rng.random() < 0.6 else rng.normal(size=shape)
        if rng.random() < 0.5:
            recording = recording.cumsum(axis=0) % 7
        queries = [recording[start : start + rng.integers(2, 19)].copy() for start in rng.integers(100, size=2)]
        recording[rng.integers(160, size=generators.draw_choice(rng, [0, 0, 1, 6])), 0] = np.nan
        options = draw_options(rng)
        distances = [distance for *_, distance in search_recording(queries, recording, inf, **options)]
        max_distance = generators.draw_choice(rng, [*distances, inf])
        split_count = generators.draw_choice(rng, [0, 5, 40, 400])
        matcher = StreamMatcher(queries, max_distance, **options)
        actual = []
        for chunk in np.split(recording, np.sort(rng.integers(160, size=split_count))):
            actual += matcher.update(chunk)
            if rng.random() < 0.02:
                matcher = pickle.loads(pickle.dumps(matcher))
        assert sorted(actual + matcher.flush()) == search_recording(queries, recording, max_distance, **options), seed


@pytest.mark.parametrize("dist", [lambda a, b: abs(a - b), lambda a, b: abs(a - b) - 0.25], ids=["norm", "negative"])
def test_matcher_callable_metric_equals_batch_search(options, dist):
    recording = generate_recording([10, 50], 100)[::2]
    matcher = StreamMatcher([QUERY[::2]], 4, dist=dist, **options)
    expected = search_recording([QUERY[::2]], recording, 4, dist=dist, **options)
    assert len(expected) == 2
    assert search_stream(matcher, recording) == expected


@pytest.mark.parametrize(("mode", "max_delay"), [("variable_length", 4), ("znormalized", 29), ("banded", 29)])
def test_matcher_single_samples_reports_without_delay(mode, max_delay):
    matcher = StreamMatcher([QUERY], 5, **MODES[mode])
    delays = [
        matcher.frame_count - match.span[1]
        for sample in generate_recording([40, 200])
        for match in matcher.update(sample)
    ]
    assert len(delays) == 2
    assert max(delays) <= max_delay


def test_matcher_gap_finalizes_pending_match(options):
    matcher = StreamMatcher([QUERY], 5, **options)
    assert matcher.update(generate_recording([40], 70)) == []
    assert [match.span for match in matcher.update(np.nan)] == [(40, 70)]


@pytest.mark.parametrize("options", [*MODES.values(), {"steps": "symmetric1"}], ids=[*MODES, "symmetric1"])
def test_matcher_long_stream_has_bounded_state(options):
    matcher = StreamMatcher([QUERY], 5, **options)
    chunks = [generate_recording([100], 1000)] * 10 + [generate_recording([], 1000)] * 90
    assert sum(len(matcher.update(chunk)) for chunk in chunks) == 10
    assert len(pickle.dumps(matcher)) < 10_000
    assert len(matcher._buffer) < 12_000


@pytest.mark.parametrize("steps", [None, "symmetric1", Frechet()], ids=repr)
def test_matcher_idle_stream_reports_match_and_has_bounded_state(steps):
    matcher = StreamMatcher([[0, 0, 4, 8, 4, 0]], 1, steps=steps)
    chunks = [[0, 0, 4, 7, 4], *np.zeros((30, 1000))]
    assert [match.distance for chunk in chunks for match in matcher.update(chunk)] == [1]
    assert len(pickle.dumps(matcher)) < 5000


@pytest.mark.parametrize(
    ("chunk", "error", "message"),
    [
        ([1, np.inf], ValueError, r"frames\[1\] is inf"),
        (np.zeros((4, 2)), ValueError, "one frame of shape"),
        (["a"], ValueError, "must contain numbers"),
        ([1j], TypeError, "must be real"),
    ],
)
def test_matcher_rejected_chunk_keeps_state(options, chunk, error, message):
    recording = generate_recording()
    matcher = StreamMatcher([QUERY], 5, **options)
    actual = matcher.update(recording[:215])
    with pytest.raises(error, match=message):
        matcher.update(chunk)
    assert actual + search_stream(matcher, [recording[215:]]) == search_recording([QUERY], recording, 5, **options)


def test_matcher_callable_exception_keeps_state():
    def compute_cost(a, b):
        if b == 99:
            raise KeyError(b)
        return abs(a - b)

    recording = generate_recording([20], 80)
    matcher = StreamMatcher([QUERY], 5, dist=compute_cost)
    assert matcher.update(recording[:45]) == []
    with pytest.raises(KeyError):
        matcher.update([*recording[45:], 99])
    assert search_stream(matcher, [recording[45:]]) == search_recording([QUERY], recording, 5) != []


def test_matcher_flush_starts_new_recording(options):
    matcher = StreamMatcher([QUERY], 0.01, **options)
    assert matcher.flush() == search_stream(matcher, [QUERY[:15]]) == search_stream(matcher, [QUERY[15:]]) == []
    assert search_stream(matcher, [QUERY]) == [(0, (30, 60), 0)]


def test_matcher_named_queries_use_their_own_thresholds():
    matcher = StreamMatcher({"up": QUERY, "down": -QUERY}, {"down": 0, "up": 5})
    recording = np.concatenate([QUERY + 0.1, -QUERY + 0.1, -QUERY])
    assert [match[:2] for match in search_stream(matcher, [recording])] == [("down", (60, 90)), ("up", (0, 30))]


def test_matcher_frames_with_several_axes_equal_flat_frames(options):
    poses = np.random.default_rng(1).normal(size=(90, 4, 3))
    flat = poses.reshape(90, 12)
    expected = search_recording([flat[20:40]], flat, 1, **options)
    assert search_stream(StreamMatcher([poses[20:40]], 1, **options), poses) == expected == [(0, (20, 40), 0)]


def test_matcher_reordered_columns_raises():
    table = pytest.importorskip("pandas").DataFrame({"x": QUERY, "y": -QUERY})
    matcher = StreamMatcher([table], 1)
    for chunk in (table[["y", "x"]], table[["y", "x"]].iloc[0]):
        with pytest.raises(ValueError, match="same columns in the same order"):
            matcher.update(chunk)


@pytest.mark.parametrize(
    ("queries", "max_distance", "options", "message"),
    [
        ([QUERY], [1, 2], {}, "one for each of the 1 queries"),
        ({"a": QUERY}, {"b": 1}, {}, r"none for \['a'\]"),
        ([QUERY], np.nan, {}, "max_distance"),
        ([[1, np.nan, 2]], 1, {}, r"queries\[0\]\[1\] is NaN"),
        ([QUERY], 1, {"steps": "wdtw"}, "open ends"),
    ],
)
def test_matcher_invalid_argument_raises(queries, max_distance, options, message):
    with pytest.raises(ValueError, match=message):
        StreamMatcher(queries, max_distance, **options)


@pytest.mark.parametrize("steps", [None, "asymmetric", "symmetricP05"])
@pytest.mark.parametrize("gap_count", [0, 12])
def test_matcher_dense_matches_in_long_chunks_equal_batch_search(steps, gap_count):
    rng = np.random.default_rng(0)
    recording = np.round(3 * np.sin(np.cumsum(rng.uniform(0.1, 0.35, 4000))) + rng.normal(0, 0.3, 4000))
    recording[2000:2700] = 50  # whole chunks without a match
    recording[rng.integers(4000, size=gap_count)] = np.nan
    expected = search_recording([QUERY], recording, 15, steps=steps)
    assert len(expected) > 50
    assert search_stream(StreamMatcher([QUERY], 15, steps=steps), np.split(recording, 16)) == expected


def test_matcher_steadily_improving_matches_need_linear_work(monkeypatch):
    searched_lengths = []

    def record_search(request, *arguments):
        searched_lengths.append(len(request.series))
        return find_variable_length_matches(request, *arguments)

    monkeypatch.setattr(trackers, "find_variable_length_matches", record_search)
    recording = np.r_[np.linspace(9, 1, 2000), np.full(30, 100)]
    matcher = StreamMatcher([np.zeros(10)], 95)
    actual = [match for chunk in np.split(recording, 203) for match in matcher.update(chunk)]
    assert sorted(actual) == search_recording([np.zeros(10)], recording, 95)
    assert sum(searched_lengths) < 6 * len(recording)
