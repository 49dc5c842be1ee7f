"""Errors in worker threads, and unusual states of the host process."""

import io
import itertools
import os
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import joblib
import numpy as np
import pytest

from fastdtw import distance_matrix, nearest_neighbors
from fastdtw._runtime import cost_model, progress
from fastdtw._runtime.scheduling import get_thread_count, get_worker_count, run_blocks
from fastdtw.windows import Multiscale

pytestmark = pytest.mark.thresholds("production")

LATE_THREAD_SCRIPT = """
import threading
import numpy as np

def compute_matrices():
    threading.main_thread().join()
    from fastdtw import distance_matrix
    X = np.random.default_rng(0).normal(size=(40, 200))
    print([bool((distance_matrix(X, n_jobs=n_jobs) == distance_matrix(X)).all()) for n_jobs in (2, -1)])

threading.Thread(target=compute_matrices).start()
"""
ABANDONED_GENERATOR_SCRIPT = """
from fastdtw._runtime.scheduling import run_blocks
results = run_blocks(lambda index, callback: index, [(index,) for index in range(100)], 2)
print(next(results))
"""


@pytest.mark.parametrize(
    ("script", "expected"),
    [(LATE_THREAD_SCRIPT, "[True, True]"), (ABANDONED_GENERATOR_SCRIPT, "0")],
    ids=["late thread", "abandoned generator"],
)
def test_threads_at_interpreter_exit_finish(script, expected):
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert result.stdout.strip() == expected, result.stderr


@pytest.mark.parametrize("call", [distance_matrix, nearest_neighbors])
def test_callable_error_cancels_and_joins_workers(call):
    X = np.random.default_rng(0).normal(size=(200, 20))
    counter = itertools.count()
    threads_before = set(threading.enumerate())

    def compute_cost(a, b):
        call_index = next(counter)
        if call_index == 50_000:
            raise KeyError("invalid frame")
        if call_index > 50_000:
            time.sleep(0.001)  # so that the count does not depend on when the failed thread is next scheduled
        return abs(a - b)

    with pytest.raises(KeyError, match="invalid frame"):
        call(X, X, dist=compute_cost, n_jobs=4)
    assert set(threading.enumerate()) <= threads_before
    assert next(counter) < 60_000


def test_run_blocks_error_in_later_block_cancels_earlier_block():
    def run_block(index, callback):
        if index == 1:
            raise KeyError(index)
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            callback(0)
            time.sleep(0.001)
        finished_indices.append(index)

    finished_indices = []
    with pytest.raises(KeyError):
        list(run_blocks(run_block, [(index,) for index in range(100)], 2))
    assert finished_indices == []


def test_run_blocks_slow_consumer_receives_results_in_order():
    results = []
    for result in run_blocks(lambda index, callback: index, [(index,) for index in range(60)], 3):
        time.sleep(0.001)  # the queue empties, so the workers exit and are restarted
        results.append(result)
    assert results == list(range(60))


def test_huge_n_jobs_starts_bounded_thread_count():
    thread_counts = []

    def compute_cost(a, b):
        thread_counts.append(threading.active_count())
        time.sleep(0.001)
        return abs(a - b)

    X = np.arange(40.0)[:, None]
    max_thread_count = get_thread_count(10**6)
    assert max_thread_count <= max(32, 2 * os.cpu_count())
    assert (distance_matrix(X, dist=compute_cost, n_jobs=10**6) == abs(X - X.T)).all()
    assert max(thread_counts) <= 2 * max_thread_count + threading.active_count()  # exiting threads are counted too
    with joblib.parallel_config(backend="loky"):
        assert get_worker_count(10**6) == max_thread_count


def create_closed_stream():
    stream = io.StringIO()
    stream.close()
    return stream


@pytest.mark.parametrize("stream", [None, SimpleNamespace(write=len), create_closed_stream()])
def test_progress_stream_without_isatty_shows_no_bar(stream, monkeypatch):
    monkeypatch.setattr(progress, "_DISPLAY_DELAY_SECONDS", -1)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(sys, "stderr", stream)
    with progress.ProgressBar(None, 2, "pairs") as bar:
        bar.advance(1)
    assert bar._bar is None


@pytest.mark.parametrize("options", [{"steps": "msm"}, {"window": Multiscale()}], ids=repr)
def test_callable_metric_memmapped_by_loky_matches_builtin_metric(options, monkeypatch):
    monkeypatch.setattr(cost_model, "MIN_MULTIPROCESS_JOB_NS", 0)
    X = np.random.default_rng(0).normal(size=(4, 30))
    with joblib.parallel_config(backend="loky", max_nbytes=1):
        actual = distance_matrix(X, dist=lambda a, b: abs(a - b) + 0, n_jobs=2, **options)
    assert actual.tolist() == distance_matrix(X, **options).tolist()
