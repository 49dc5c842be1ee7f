"""Measurements without a peer: time per cell, peak memory, scaling with length, and import time."""

import compileall
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial

import fastdtw
from asv_benchmarks.comparison.job import Job
from asv_benchmarks.comparison.jobs.drop_in import LARGE_EXACT_JOB, LARGE_EXACT_LENGTH, LARGE_RADIUS_JOB, SCALING_JOBS
from asv_benchmarks.comparison.runners import PROJECT_ROOT, measure_memory, open_runner
from asv_benchmarks.comparison.table import format_duration, format_number
from asv_benchmarks.comparison.timing import measure_min_times

_IMPORT_SCRIPT = "import numpy, time; start = time.perf_counter(); import fastdtw; print(time.perf_counter() - start)"
_IMPORT_ROUND_COUNT = 15


def list_measurements() -> Iterator[tuple[str, Callable[[], str]]]:
    """Yield each row's name, and the function that measures and formats its value."""
    yield f"{LARGE_EXACT_JOB.name}: time", _report_time_per_cell
    for job in (LARGE_EXACT_JOB, LARGE_RADIUS_JOB):
        yield f"{job.name}: peak memory", partial(_report_peak_memory, job)
    lengths = "; ".join(f"{length:,}" for length in SCALING_JOBS)
    yield f"`fastdtw`, n = {lengths}: time per point", _report_time_scaling
    yield f"`fastdtw`, n = {lengths}: memory per point", _report_memory_scaling
    yield "`import fastdtw`, after NumPy", _report_import_time


def _measure_times(*jobs: Job) -> list[float]:
    """Measure each job's minimum seconds per call."""
    runners = {}
    call_counts = {}
    with ExitStack() as stack:
        for job in jobs:
            cases = job.load_cases()
            runners[job.name] = stack.enter_context(open_runner(job.implementation, cases))
            call_counts[job.name] = len(cases)
        first_times = {name: runner.measure_time() for name, runner in runners.items()}
        return list(measure_min_times(runners, first_times, call_counts).values())


def _measure_memory(job: Job) -> tuple[int, int]:
    return measure_memory(job.implementation, job.load_cases()[0])


def _format_per_point(totals: list[float], unit: str) -> str:
    values = ", ".join(format_number(total / length) for length, total in zip(SCALING_JOBS, totals, strict=True))
    return f"{values} {unit}"


def _report_time_per_cell() -> str:
    (seconds,) = _measure_times(LARGE_EXACT_JOB)
    return f"{format_duration(seconds)}, or {format_number(1e9 * seconds / LARGE_EXACT_LENGTH**2)} ns per cell"


def _report_peak_memory(job: Job) -> str:
    _, peak_bytes = _measure_memory(job)
    return f"{format_number(peak_bytes / 1e6)} MB"


def _report_time_scaling() -> str:
    return _format_per_point([1e9 * seconds for seconds in _measure_times(*SCALING_JOBS.values())], "ns")


def _report_memory_scaling() -> str:
    sizes = map(_measure_memory, SCALING_JOBS.values())
    return _format_per_point([peak_bytes - initial_bytes for initial_bytes, peak_bytes in sizes], "bytes")


def _report_import_time() -> str:
    # pip compiles bytecode on installation, but a checkout may have none.
    compileall.compile_dir(fastdtw.__path__[0], quiet=1)
    command = [sys.executable, "-c", _IMPORT_SCRIPT]
    times = [float(subprocess.check_output(command, cwd=PROJECT_ROOT)) for _ in range(_IMPORT_ROUND_COUNT)]
    return format_duration(min(times))
