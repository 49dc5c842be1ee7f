"""Tests of the input handling that the fixed-length and variable-length searches share."""

import tracemalloc

import numpy as np
import pytest
from joblib import parallel_config

from fastdtw import find_subsequences
from fastdtw._runtime import cost_model
from fastdtw.windows import Band

QUERY = np.sin(np.arange(20) / 3)


@pytest.fixture(
    params=[{}, {"znormalize": True}, {"window": Band(2)}], ids=["variable_length", "znormalized", "banded"]
)
def run_search(request):
    """Return a function that runs one type of search and lists each match's (distance, span)."""

    def find_matches(query, series, k=3, **options):
        matches = find_subsequences(query, series, k, **request.param, **options)
        return [(match.distance, match.span) for match in matches]

    return find_matches


def generate_noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int16, np.uint8, bool, ">f8"])
def test_search_any_real_dtype_equals_float64(run_search, dtype):
    series = abs(3 * generate_noise(5000)).round().astype(dtype)
    assert (
        run_search(QUERY, series)
        == run_search(QUERY, series.astype(float))
        == run_search(QUERY.tolist(), series.tolist())
    )


def test_search_any_memory_layout_equals_contiguous_array(run_search):
    pandas = pytest.importorskip("pandas")
    frames = generate_noise(5000, 2)
    series = frames[:, 0]
    expected = run_search(QUERY, series.copy())
    padded = np.append(series, [np.nan] * 70)
    for container in (series, series[:, None], padded, np.ma.masked_invalid(padded), pandas.Series(series)):
        assert run_search(QUERY, container) == run_search(QUERY[:, None], container) == expected
    expected = run_search(frames[:20], frames)
    assert run_search(frames[:20], np.asfortranarray(frames)) == expected
    assert run_search(pandas.DataFrame(frames[:20]), pandas.DataFrame(frames)) == expected


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.parametrize("index", [0, 777, 299_998])
def test_search_infinite_value_raises_with_absolute_index(run_search, index, n_jobs):
    series = np.zeros(300_000, np.float32)
    series[:20] = QUERY
    series[index] = np.inf
    with pytest.raises(ValueError, match=rf"series\[{index}\] is"):
        run_search(QUERY, series, 1, n_jobs=n_jobs)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([1, np.nan, 2], QUERY), {}, r"query\[1\] is NaN"),
        (([], QUERY), {}, "query must not be empty"),
        ((QUERY, np.empty(0, np.float32)), {}, "series must not be empty"),
        ((generate_noise(5, 2), generate_noise(50, 3)), {}, "same channels"),
        ((QUERY, QUERY, 0), {}, "k must be"),
        ((QUERY, QUERY), {"max_distance": np.nan}, "max_distance"),
        ((QUERY, QUERY), {"n_jobs": 0}, "n_jobs"),
        ((QUERY, QUERY), {"steps": "softdtw"}, "steps=SoftDTW.*no optimal path"),
    ],
)
def test_search_invalid_argument_raises(run_search, arguments, options, message):
    with pytest.raises(ValueError, match=message):
        run_search(*arguments, **options)


def test_search_no_match_within_max_distance_returns_empty_list(run_search):
    assert run_search(QUERY, generate_noise(3000), None, max_distance=1e-3) == []


def test_search_cost_overflow_raises():
    for options in ({}, {"window": Band(2)}):
        with pytest.raises(OverflowError):
            find_subsequences(QUERY, 1e200 + generate_noise(3000), dist="sqeuclidean", **options)


def test_search_progress_counts_points(run_search, capsys):
    assert run_search(QUERY, generate_noise(5000), progress=True) == run_search(QUERY, generate_noise(5000))
    assert "5000/5000" in capsys.readouterr().err


def test_search_process_backend_equals_single_thread(run_search, monkeypatch):
    monkeypatch.setattr(cost_model, "MIN_MULTIPROCESS_JOB_NS", 0)
    series = generate_noise(20_000)
    with parallel_config("loky"):
        actual = run_search(QUERY, series, n_jobs=2)
    assert actual == run_search(QUERY, series)


def test_search_memory_mapped_series_uses_bounded_memory(run_search, tmp_path):
    np.save(tmp_path / "series.npy", generate_noise(3_000_000).astype(np.float32))
    series = np.load(tmp_path / "series.npy", mmap_mode="r")
    run_search(QUERY, series[:1000])  # keeps the lazy imports out of the measurement
    tracemalloc.start()
    try:
        run_search(QUERY, series)
        assert tracemalloc.get_traced_memory()[1] < series.nbytes / 2
    finally:
        tracemalloc.stop()
