"""Tests of `open_begin` and `open_end`.

With `open_begin`, a path starts in any cell of the first row, at weight 1, and minimizes the unnormalized cost.
"""

from math import inf

import numpy as np
import pytest
from helpers import generators

from fastdtw import align, align_costs, dtw_distance, find_subsequences
from fastdtw.steps import ADTW, MSM, NAMES, Frechet, rabiner_juang
from fastdtw.windows import Multiscale

STEP_PATTERNS = [
    *NAMES,
    *(rabiner_juang(pattern_type, weighting) for pattern_type in range(1, 8) for weighting in "abcd"),
]
OPEN_ENDS = {"open_begin": True, "open_end": True}


def test_align_open_begin_identical_series_starts_at_origin():
    x = [3, 7, 1, 9]
    alignment = align(x, x, steps="asymmetricP1", open_begin=True)
    assert (alignment.distance, alignment.span) == (0, (0, 4))


@pytest.mark.parametrize("steps", [*STEP_PATTERNS, ADTW(0.5), MSM(0.5), Frechet()], ids=repr)
def test_align_open_begin_equals_minimum_over_start_indices(steps):
    rng = np.random.default_rng(0)
    for n, m in [(4, 4), (7, 12), (70, 90)]:
        x = generators.draw_series(rng, n)
        y = generators.draw_series(rng, m)
        closed_distances = [dtw_distance(x, y[start:], steps=steps) for start in range(m)]
        alignment = align(x, y, steps=steps, open_begin=True)
        assert alignment.distance == min(closed_distances) == closed_distances[alignment.span[0]] < inf
        assert alignment.path[0, 0] == 0


def test_find_subsequences_includes_first_query_point():
    (match,) = find_subsequences([100, 1, 2, 3], [0, 0, 1, 2, 3, 0, 0], steps=rabiner_juang(3, "c"))
    assert match.path[0, 0] == 0
    assert match.distance >= 97


def test_find_subsequences_constant_background_does_not_extend_matches():
    pulse = np.hanning(23)[1:-1]
    series = np.zeros(6000)
    starts = [1000, 3000, 5000]
    for start, height in zip(starts, [1.05, 1.1, 1.2], strict=True):
        series[start : start + 21] = height * pulse
    matches = find_subsequences(pulse, series, 3, steps="symmetric2")
    assert [match.span for match in matches] == [(start, start + 21) for start in starts]


@pytest.mark.parametrize("dist", [None, "sqeuclidean", 0.3, 0.5, 2.5])
@pytest.mark.parametrize("channel_count", [1, 2])
def test_find_subsequences_underflowing_values_equal_brute_force(dist, channel_count):
    query = np.column_stack([[0, 0.5, 1, 0.5, 0]] * channel_count)
    series = np.column_stack([np.exp(-(((np.arange(1000) - 500) / 5) ** 2))] * channel_count)
    (match,) = find_subsequences(query, series, steps="symmetric2", dist=dist)
    spans = [(start, stop) for start in range(470, 510) for stop in range(start + 1, 530)]
    assert match.distance == min(dtw_distance(query, series[a:b], steps="symmetric2", dist=dist) for a, b in spans)
    assert match.distance == align(query, series, steps="symmetric2", dist=dist, **OPEN_ENDS).distance


@pytest.mark.parametrize("steps", ["symmetric2", "asymmetricP1"])
def test_align_open_ends_evaluates_each_cell_once(steps):
    x, y = np.random.default_rng(1).normal(size=(2, 30))
    calls = []
    alignment = align(x[:12], y, steps=steps, dist=lambda a, b: calls.append(1) or abs(a - b), **OPEN_ENDS)
    assert 0 < len(calls) <= 12 * 30
    assert alignment.distance == align_costs(abs(x[:12, None] - y), steps=steps, **OPEN_ENDS).distance


@pytest.mark.parametrize("steps", ["symmetric1", "symmetric2"])
@pytest.mark.parametrize(("prefix_length", "suffix_length"), [(3000, 0), (0, 2500), (5000, 1001)])
def test_align_multiscale_open_ends_skips_prefix_and_suffix(steps, prefix_length, suffix_length):
    rng = np.random.default_rng(2)
    signal = np.column_stack([np.convolve(noise, np.hanning(60), "same") for noise in rng.normal(size=(3, 20_000))])
    x = signal[:6000]
    unrelated = signal[7000:]
    warped_indices = np.rint(np.linspace(0, 1, 7000) ** 1.1 * 5999).astype(int)
    y = np.concatenate([unrelated[:prefix_length], x[warped_indices], unrelated[6000 : 6000 + suffix_length]])
    y += rng.normal(scale=0.1, size=y.shape)
    options = {"steps": steps, "open_begin": prefix_length > 0, "open_end": suffix_length > 0}
    alignment = align(x, y, window=Multiscale(10), **options)
    assert alignment.window.cells < len(x) * len(y) / 100
    assert alignment.distance == align(x, y, **options).distance
    # The warp repeats the first frames of x, so the start index is imprecise.
    assert alignment.span == pytest.approx((prefix_length, prefix_length + 7000), abs=12)
    expected_positions = prefix_length + np.arange(100, 7000, 500)
    assert alignment.locate(warped_indices[100::500]) == pytest.approx(expected_positions, abs=3)


def test_align_open_ends_default_steps_do_not_collapse():
    query = np.sin(np.linspace(0, 2 * np.pi, 100))
    series = np.r_[np.zeros(200), query, np.zeros(200)] + 2
    expected = align(query, series, steps="asymmetricP1", **OPEN_ENDS)
    assert np.ptp(expected.span) >= 50
    assert align(query, series, **OPEN_ENDS).span == expected.span
    assert align_costs(abs(query[:, None] - series), **OPEN_ENDS).span == expected.span
    assert np.ptp(align(query, series, window=Multiscale(), **OPEN_ENDS).span) >= 50
    assert np.ptp(align(query, series, steps="symmetric1", **OPEN_ENDS).span) == 1


@pytest.mark.parametrize("open_side", ["open_begin", "open_end"])
def test_align_open_ends_short_y_raises_naming_symmetric1(open_side):
    with pytest.raises(ValueError, match='steps="symmetric1"'):
        align(range(10), range(3), **{open_side: True})
    with pytest.raises(ValueError, match='steps="symmetric1"'):
        align_costs(np.ones((10, 3)), **{open_side: True})
