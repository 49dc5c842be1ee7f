"""Tests of OnlineAligner, against offline alignment and a reference recurrence."""

import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from math import inf

import numpy as np
import pytest
from helpers import generators

from fastdtw import align
from fastdtw.metrics import PointMetric
from fastdtw.steps import ADTW, MSM, NAMES, Frechet
from fastdtw.streaming import OnlineAligner

REFERENCE = np.random.default_rng(0).normal(size=(300, 4))


def compute_skewed_cost(a, b):
    return float(np.sum(np.maximum(a - b, 2 * (b - a))))


def draw_case(rng):
    """Draw a reference, a performance and the options of both kinds of alignment."""
    channel_count = generators.draw_choice(rng, [1, 2, 9])
    is_integer = rng.random() < 0.5
    reference = generators.draw_series(rng, rng.integers(20, 60), channel_count, is_integer)
    performance = generators.draw_series(rng, 20, channel_count, is_integer)
    metrics = [None, "sqeuclidean", 2, 3, "cosine", PointMetric(weights=2, period=3), compute_skewed_cost]
    options = {
        "dist": generators.draw_choice(rng, metrics),
        "steps": generators.draw_choice(rng, [None] * 4 + [*NAMES, ADTW(0.5), MSM(0.5), MSM(2), Frechet()]),
        "open_begin": rng.random() < 0.4,
    }
    return reference, performance, options


def follow_by_recurrence(performance, reference, radius, jump_penalty):
    """Return the indices and the final cost under the "asymmetric" pattern."""
    columns = np.arange(len(reference))
    row = np.where(columns == 0, abs(performance[0] - reference), inf)
    indices = [0]
    for frame in performance[1:]:
        padded = np.append([inf, inf], row)
        row = np.minimum.reduce([row, padded[1:-1], padded[:-2]]).clip(max=row.min() + jump_penalty)
        row = np.where(abs(columns - indices[-1]) <= radius, row + abs(frame - reference), inf)
        indices.append(int(row.argmin()))
    return indices, row.min()


@pytest.mark.filterwarnings("ignore:.* have shape")
def test_aligner_each_frame_equals_offline_alignment(case_count):
    for seed in range(max(case_count // 5, 1)):
        reference, performance, options = draw_case(np.random.default_rng(seed))
        aligner = OnlineAligner(reference, **options)
        for count, frame in enumerate(performance, start=1):
            (index,) = aligner.update(frame)
            expected = align(performance[:count], reference, open_end=True, **options)
            assert (index, aligner.cost) == (expected.path[-1, 1], expected.distance), seed


def test_aligner_chunking_and_pickling_do_not_change_result(case_count):
    for seed in range(max(case_count // 5, 1)):
        rng = np.random.default_rng(seed)
        reference, performance, options = draw_case(rng)
        options["radius"] = generators.draw_choice(rng, [None, 2, 9])
        options["jump_penalty"] = generators.draw_choice(rng, [None, 3])
        aligner = OnlineAligner(reference, **options)
        expected = aligner.update(performance).tolist(), aligner.cost
        aligner.reset()
        indices = []
        for chunk in np.split(performance, np.sort(rng.integers(20, size=6))):
            aligner = pickle.loads(pickle.dumps(aligner))
            indices += aligner.update(chunk).tolist()
        assert (indices, aligner.cost) == expected, seed


@pytest.mark.parametrize("radius", [None, 3, 20])
@pytest.mark.parametrize("jump_penalty", [None, 0, 2])
def test_aligner_radius_and_jumps_equal_recurrence(radius, jump_penalty):
    reference, performance = np.random.default_rng(1).integers(9, size=(2, 80))
    aligner = OnlineAligner(reference, steps="asymmetric", radius=radius, jump_penalty=jump_penalty)
    expected = follow_by_recurrence(
        performance, reference, radius or inf, inf if jump_penalty is None else jump_penalty
    )
    assert (aligner.update(performance).tolist(), aligner.cost) == expected


@pytest.mark.parametrize("radius", [None, 120])
def test_aligner_jump_penalty_recovers_from_repeat_and_skip(radius):
    expected = np.r_[0:100, 40:130, 220:300]
    indices = OnlineAligner(REFERENCE, radius=radius, jump_penalty=10).update(REFERENCE[expected])
    assert np.mean(indices == expected) > 0.95
    assert np.mean(OnlineAligner(REFERENCE, radius=radius).update(REFERENCE[expected]) == expected) < 0.7


def test_aligner_open_begin_with_radius_finds_distant_start():
    indices = OnlineAligner(REFERENCE, radius=10, open_begin=True).update(REFERENCE[200:260])
    assert indices.tolist() == list(range(200, 260))


def test_aligner_performance_outlasts_reference_keeps_last_index():
    aligner = OnlineAligner([0, 1, 2])
    assert aligner.update([0, 1, 2, 2, 2, 2, 2, 2])[2:].tolist() == [2] * 6
    assert aligner.cost == inf


def compute_guarded_cost(a, b):
    if a[0] == 99:
        raise KeyError(a[0])
    return abs(a - b).sum()


@pytest.mark.parametrize(
    ("chunk", "dist", "error", "message"),
    [
        ([[0] * 4, [np.nan] * 4], None, ValueError, r"frames\[1, 0\] is NaN"),
        (np.ma.masked_equal([[0, 1, 0, 0]], 1), None, ValueError, r"frames\[0, 1\]"),
        (np.zeros((2, 3)), None, ValueError, "one frame of shape"),
        ([[0] * 4, [1e200] * 4], "sqeuclidean", OverflowError, "overflows"),
        ([[0] * 4, [99] * 4], compute_guarded_cost, KeyError, "99"),
    ],
)
@pytest.mark.parametrize("prefix_length", [0, 10])
def test_aligner_rejected_chunk_keeps_state(chunk, dist, error, message, prefix_length):
    aligner = OnlineAligner(REFERENCE[:40], dist=dist)
    aligner.update(REFERENCE[:prefix_length])
    with pytest.raises(error, match=message):
        aligner.update(chunk)
    assert aligner.update(REFERENCE[prefix_length:20]).tolist() == list(range(prefix_length, 20))
    assert (aligner.cost, aligner.frame_count) == (0, 20)


def test_aligner_any_frame_layout_equals_float64_array():
    poses = REFERENCE.astype(np.float32).reshape(300, 2, 2)
    reference = poses.copy()
    aligner = OnlineAligner(reference)
    reference[:] = 0
    chunks = [poses[0], poses[1].tolist(), [], np.asfortranarray(poses[2:5], float), poses[5:9].reshape(4, 4)]
    assert np.concatenate([aligner.update(chunk) for chunk in chunks]).tolist() == list(range(9))
    assert aligner.cost == 0


def test_aligner_haversine_rejects_invalid_latitude():
    route = np.column_stack([np.zeros(5), [178, 179, 180, -179, -178]])
    aligner = OnlineAligner(route, dist="haversine")
    with pytest.raises(ValueError, match="latitude"):
        aligner.update([178, 0])
    assert aligner.update([[0, 178], [0, 179], [0, -180], [0, 181]]).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("reference", "options", "message"),
    [
        ([], {}, "reference must not be empty"),
        ([1, np.nan, 2], {}, r"reference\[1\] is NaN"),
        ([1, 2], {"radius": 0}, "radius"),
        ([1, 2], {"jump_penalty": -1}, "jump_penalty"),
        ([1, 2], {"steps": "lcss"}, "open ends"),
        ([1, 2], {"steps": "softdtw"}, "no optimal path"),
    ],
)
def test_aligner_invalid_argument_raises(reference, options, message):
    with pytest.raises(ValueError, match=message):
        OnlineAligner(reference, **options)


def test_aligner_radius_gives_same_cost_for_builtin_and_callable_metric():
    builtin, custom = (
        OnlineAligner([7, 0, 8, 7, 5, 6], radius=2, dist=dist) for dist in (None, lambda a, b: max(a - b, b - a))
    )
    assert builtin.update([3, 0, 3, 1, 1]).tolist() == custom.update([3, 0, 3, 1, 1]).tolist()
    assert builtin.cost == custom.cost


def test_aligner_interrupted_update_keeps_state(monkeypatch):
    aligner = OnlineAligner(REFERENCE)
    aligner.update(REFERENCE[:10])
    fill_rows = aligner._fill_rows

    def fill_half_and_interrupt(values):
        fill_rows(values[: len(values) // 2])
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(aligner, "_fill_rows", fill_half_and_interrupt)
        with pytest.raises(KeyboardInterrupt):
            aligner.update(REFERENCE[100:])
    assert aligner.update(REFERENCE[10:]).tolist() == list(range(10, 300))
    assert aligner.cost == 0


def test_aligner_concurrent_updates_are_serialized():
    def compute_cost(a, b):
        time.sleep(0)  # lets another thread run
        return max(a - b, b - a)

    aligner = OnlineAligner(np.zeros(5), dist=compute_cost, steps="asymmetric")
    with ThreadPoolExecutor(4) as executor:
        list(executor.map(aligner.update, np.ones((20, 3))))
    assert (aligner.frame_count, aligner.cost) == (60, 60)
