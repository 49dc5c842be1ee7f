"""Execution of one implementation on a job's cases, in this process or in a subprocess.

Run as a program, this module is that subprocess.
"""

import atexit
import gc
import os
import pickle
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from asv_benchmarks.comparison.job import Case, Implementation, PreparedCall, UnavailableError

PROJECT_ROOT = Path(__file__).parents[2]

# Subprocesses are reused, by interpreter and instruction set, because their imports take longer than most jobs.
_idle_processes: dict[tuple[str | None, str | None], list[subprocess.Popen]] = defaultdict(list)


class Runner:
    """A timer of prepared calls. Times are in seconds per call, and include deallocating the result."""

    def prepare_calls(self, prepare_call: Callable[..., PreparedCall], cases: list[Case]) -> None:
        try:
            self.calls = [prepare_call(*case) for case in cases]
        except ImportError as error:
            raise UnavailableError(str(error)) from error
        gc.freeze()  # keeps the collector enabled, but excludes the imported libraries from its scans

    def collect_outputs(self) -> tuple[list[np.ndarray], float]:
        """Run every call once, and return the flattened outputs and the mean time."""
        outputs = []
        seconds = 0.0
        for run, extract_output in self.calls:
            start = perf_counter()
            result = run()
            seconds += perf_counter() - start
            outputs.append(np.asarray(extract_output(result), float).flatten())
            start = perf_counter()
            del result
            seconds += perf_counter() - start
        return outputs, seconds / len(self.calls)

    def measure_time(self) -> float:
        """Run every call once, and return the mean time."""
        start = perf_counter()
        for run, _ in self.calls:
            run()
        return (perf_counter() - start) / len(self.calls)

    def measure_memory(self) -> tuple[int, int]:
        """Return the resident set size in bytes before the first case's call, and its peak during that call."""
        if sys.platform != "linux":
            # getrusage is no alternative: it would report the parent's peak.
            raise UnavailableError(f"measuring memory requires Linux's /proc, but the platform is {sys.platform}")
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        initial_bytes = _read_status_bytes("VmRSS")
        self.calls[0].run()
        return initial_bytes, _read_status_bytes("VmHWM")


def _read_status_bytes(field: str) -> int:
    return 1024 * int(re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[1])


class _RunnerProxy:
    """A proxy that forwards method calls to the `Runner` in a subprocess, which does the timing."""

    def __init__(self, process: subprocess.Popen) -> None:
        self._process = process

    def __getattr__(self, method: str) -> Callable:
        def call_method(*arguments: Any) -> Any:
            import cloudpickle  # not at the top, because a peer's environment imports this module too

            pickle.dump(cloudpickle.dumps((method, arguments)), self._process.stdin)
            self._process.stdin.flush()
            response = pickle.load(self._process.stdout)
            if isinstance(response, UnavailableError):
                raise response
            return response

        return call_method


@contextmanager
def open_runner(implementation: Implementation, cases: list[Case]) -> Iterator[Runner | _RunnerProxy]:
    """Yield a runner with the calls prepared, in a subprocess if `implementation` requires one."""
    if not (implementation.interpreter or implementation.instruction_set):
        runner = Runner()
        runner.prepare_calls(implementation.prepare_call, cases)
        yield runner
        return
    processes = _idle_processes[implementation.interpreter, implementation.instruction_set]
    process = processes.pop() if processes else _start_subprocess(implementation)
    try:
        proxy = _RunnerProxy(process)
        proxy.prepare_calls(implementation.prepare_call, cases)
        yield proxy
    except BaseException:
        process.kill()  # it may be in the middle of a request
        process.communicate()
        raise
    processes.append(process)


def measure_memory(implementation: Implementation, case: Case) -> tuple[int, int]:
    """Measure the initial and peak resident bytes of a new process that holds only NumPy, fastdtw and `case`."""
    with _start_subprocess(implementation) as process:
        proxy = _RunnerProxy(process)
        proxy.prepare_calls(implementation.prepare_call, [case])
        return proxy.measure_memory()


@atexit.register
def _stop_idle_processes() -> None:
    for processes in _idle_processes.values():
        for process in processes:
            process.communicate()


def _start_subprocess(implementation: Implementation) -> subprocess.Popen:
    command = [implementation.interpreter or sys.executable, "-m", __name__]
    environment = dict(os.environ)
    if implementation.instruction_set:
        environment["FASTDTW_KERNELS"] = implementation.instruction_set
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=PROJECT_ROOT, env=environment)


def _serve_requests() -> None:
    """Execute the method calls that a `_RunnerProxy` writes to stdin, until end of file."""
    runner = Runner()
    requests = sys.stdin.buffer
    responses = sys.stdout.buffer
    sys.stdout = sys.stderr  # some peers print, which would corrupt the responses
    while requests.peek(1):
        # Requests are pickled twice, so that an ImportError during unpickling leaves no unread bytes in the pipe.
        request = pickle.load(requests)
        try:
            method, arguments = pickle.loads(request)
            response = getattr(runner, method)(*arguments)
        except (ImportError, UnavailableError) as error:
            response = UnavailableError(str(error))
        pickle.dump(response, responses)
        responses.flush()


if __name__ == "__main__":
    _serve_requests()
