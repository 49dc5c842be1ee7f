"""Execution of blocks of work on threads, or on the backend that `joblib.parallel_config` selects."""

import os
import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from math import inf
from numbers import Integral
from typing import Any, TypeAlias, TypeVar

from fastdtw._runtime import cost_model
from fastdtw._runtime.threads import CancellationToken, ThreadPool

Result = TypeVar("Result")
Callback: TypeAlias = Callable[[int], object] | None  # called periodically by the kernels; it raises to cancel them
# More workers than cores help only a callable that waits for I/O, and thousands would exhaust the system.
_MAX_WORKER_COUNT = max(32, 2 * (os.cpu_count() or 1))


def get_thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs` to a thread count as scikit-learn does: None is joblib's setting or 1, and -1 is all cores."""
    if n_jobs is None:
        configured_n_jobs = _get_joblib_config().get("n_jobs")
        n_jobs = int(configured_n_jobs) if isinstance(configured_n_jobs, Integral) else 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or an integer other than 0, got {n_jobs!r}")
    if n_jobs > 0:
        return min(int(n_jobs), _MAX_WORKER_COUNT)
    return max(1, _count_cores() + 1 + int(n_jobs))


def get_worker_count(n_jobs: int | None, estimated_ns: float = inf) -> int:
    """Resolve `n_jobs` to a worker count for `run_blocks`. A short job is not sent to other processes."""
    thread_count = get_thread_count(n_jobs)
    backend = _get_backend()
    if backend is None:
        return thread_count
    if not _uses_threads(backend) and not cost_model.should_use_processes(estimated_ns):
        return 1
    from joblib import effective_n_jobs

    return max(1, effective_n_jobs(thread_count if thread_count == _MAX_WORKER_COUNT else n_jobs))


def select_worker_count(n_jobs: int | None, estimated_ns: float, is_custom: bool = False) -> int:
    """Select the worker count of a pairwise job, which is 1 if the job is too short for threads.

    With `is_custom`, the estimate is ignored, because the time of a custom metric is unknown.
    """
    if is_custom:
        return get_worker_count(n_jobs)
    if cost_model.should_use_threads(estimated_ns):
        return get_worker_count(n_jobs, estimated_ns)
    if n_jobs is not None:
        get_thread_count(n_jobs)  # validates n_jobs
    return 1


def run_blocks(
    function: Callable[..., Result],
    blocks: Iterable[tuple[Any, ...]],
    worker_count: int,
    *,
    require_threads: bool = False,
) -> Generator[Result, None, None]:
    """Yield ``function(*block, callback)`` for each block, in order.

    Wrap the generator in `contextlib.closing`, so that an exception in the caller cancels and joins the workers.
    With `require_threads`, the workers are threads under any joblib backend, so they can write to shared arrays.
    """
    if worker_count == 1:
        yield from (function(*block, None) for block in blocks)
        return
    backend = _get_backend()
    if require_threads or _uses_threads(backend):
        yield from ThreadPool(function, worker_count).map_blocks(blocks)
        return
    from joblib import Parallel, delayed

    token = CancellationToken()  # it reaches the workers of a backend that runs in this process
    parallel = Parallel(worker_count, return_as="generator" if backend.supports_return_generator else "list")
    try:
        yield from parallel(delayed(function)(*block, token) for block in blocks)
    finally:
        token.is_canceled = True


def _count_cores() -> int:
    """Count the usable cores, within the limits of the affinity mask and of a container."""
    try:
        from joblib import cpu_count  # slow to import
    except RuntimeError:  # its import registers an exit handler, which fails once the main thread has finished
        return os.cpu_count() or 1
    return cpu_count()


def _get_joblib_config() -> dict[str, Any]:
    if "joblib" not in sys.modules:  # it cannot have been configured, and its import takes longer than most jobs
        return {}
    from joblib import parallel_config

    with parallel_config() as config:
        return config


def _get_backend() -> Any:
    """Return the configured joblib backend, or None if there is none or it would nest worker processes."""
    backend = _get_joblib_config().get("backend")
    if not hasattr(backend, "effective_n_jobs"):  # None, or joblib's sentinel for an unset value
        return None
    return backend if _uses_threads(backend) or not _is_worker_process() else None


def _uses_threads(backend: Any) -> bool:
    return backend is None or getattr(backend, "uses_threads", False)


def _is_worker_process() -> bool:
    from multiprocessing import current_process

    # joblib reselects the Dask backend inside each task at nesting level 0, so the level cannot be used.
    if distributed := sys.modules.get("distributed"):
        with suppress(ValueError):
            return distributed.get_worker() is not None
    return current_process().daemon
