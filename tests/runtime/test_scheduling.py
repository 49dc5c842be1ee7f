"""Selection of the worker count and of the backend."""

import multiprocessing
import os
import threading
import warnings

import joblib
import pytest

from fastdtw._runtime.scheduling import get_thread_count, get_worker_count, run_blocks, select_worker_count

pytestmark = pytest.mark.thresholds("production")


@pytest.mark.parametrize("get_count", [get_thread_count, get_worker_count])
def test_worker_count_n_jobs_follows_scikit_learn(get_count):
    assert [get_count(n_jobs) for n_jobs in (None, 1, 5, -1, -9999)] == [1, 1, 5, joblib.cpu_count(), 1]
    for options in {}, {"backend": "threading"}, {"backend": "loky"}:
        with joblib.parallel_config(n_jobs=3, **options):
            assert (get_count(None), get_count(2)) == (3, 2)


@pytest.mark.parametrize("get_count", [get_thread_count, get_worker_count, lambda n: select_worker_count(n, 0)])
@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_worker_count_invalid_n_jobs_raises(get_count, n_jobs):
    with pytest.raises(ValueError, match="n_jobs must be"):
        get_count(n_jobs)


def test_get_worker_count_short_job_avoids_processes():
    assert get_worker_count(2, estimated_ns=1e3) == 2
    with joblib.parallel_config(backend="loky"):
        assert get_worker_count(2, estimated_ns=1e3) == 1
        assert get_worker_count(2, estimated_ns=1e9) == 2


def test_select_worker_count_short_job_is_serial_unless_metric_is_custom():
    assert select_worker_count(2, 1e3) == 1
    assert select_worker_count(2, 1e9) == 2
    assert select_worker_count(2, 1e3, is_custom=True) == 2


def run_two_concurrent_blocks():
    """Return the caller's process id and each block's (process id, thread id). A barrier enforces concurrency."""
    barrier = threading.Barrier(2, timeout=20)

    def get_worker_id(callback):
        barrier.wait()
        return os.getpid(), threading.get_ident()

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return os.getpid(), set(run_blocks(get_worker_id, [(), ()], get_worker_count(2)))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="requires fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("options", [{}, {"backend": "loky"}])
def test_run_blocks_in_pool_worker_uses_threads(options):
    with joblib.parallel_config(**options), multiprocessing.get_context("fork").Pool(1) as pool:
        caller_process_id, worker_ids = pool.apply(run_two_concurrent_blocks)
    assert [process_id for process_id, _ in worker_ids] == [caller_process_id] * 2
