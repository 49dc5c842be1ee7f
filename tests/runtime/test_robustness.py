"""Imports, interrupts, threads, forks and memory. Most of these tests run in a subprocess."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import textwrap
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import fastdtw as package
from fastdtw import _kernels, align, distance_matrix, dtw, dtw_distance, fastdtw, find_subsequences, nearest_neighbors
from fastdtw._kernels.common.memory import clear_cache
from fastdtw.hmm import GaussianHMM
from fastdtw.windows import Band

PAIRS = [tuple(np.random.default_rng(n).normal(size=(2, n))) for n in range(2000, 2040)]
requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, POSIX timers and address-space limits")


def run_python(code, cwd=None, **environment):
    command = [sys.executable, "-c", textwrap.dedent(code)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=cwd, env=os.environ | environment)


def get_python_output(code, **environment):
    result = run_python(code, **environment)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_import_loads_no_dependency_except_numpy():
    loaded = get_python_output(
        "import sys, fastdtw; fastdtw.fastdtw([1], [2], dist='cosine'); print(*sys.modules)"
    ).split()
    assert not {"scipy", "joblib", "tqdm", "sklearn", "matplotlib", "pandas", "narwhals"} & set(loaded)


def test_import_frees_no_large_block():
    # Freeing a block of several megabytes raises glibc's mmap threshold for the whole process.
    code = """
        import tracemalloc
        import joblib, numpy, scipy.linalg, scipy.special
        tracemalloc.start()
        import fastdtw.hmm
        from fastdtw import distance_matrix
        current, peak = tracemalloc.get_traced_memory()
        print(peak - current)
        """
    assert int(get_python_output(code)) < 4e6


@pytest.mark.parametrize("name", _kernels.AVAILABLE_INSTRUCTION_SETS)
def test_kernels_environment_variable_selects_instruction_set(name):
    code = "import fastdtw; fastdtw.show_config(); print(fastdtw._kernels.warp.compute_paths.__module__)"
    lines = get_python_output(code, FASTDTW_KERNELS=name).splitlines()
    assert f"kernels: {name}" in lines
    assert lines[-1].endswith(name)


def test_kernels_unknown_instruction_set_raises():
    assert "must be one of baseline" in run_python("import fastdtw", FASTDTW_KERNELS="sse9").stderr


def test_import_unbuilt_checkout_raises_with_build_hint(tmp_path):
    shutil.copytree(Path(package.__file__).parent, tmp_path / "fastdtw", ignore=shutil.ignore_patterns("*.so", "*.pyd"))
    code = "import sys; sys.meta_path[:] = [f for f in sys.meta_path if 'Editable' not in repr(f)]; import fastdtw"
    assert "pip install -e ." in run_python(code, cwd=tmp_path).stderr


def test_pair_functions_on_threads_match_serial():
    def compute_distances(pair):
        return fastdtw(*pair), dtw(*pair), align(*pair, steps="asymmetric", window=Band(9)).distance

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(compute_distances, PAIRS)) == list(map(compute_distances, PAIRS))


@requires_linux
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_functions_after_fork_match_parent():
    series = [x[:100] for x, _ in PAIRS]
    matrix = distance_matrix(series, n_jobs=2)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.starmap(fastdtw, PAIRS[:4]) == [fastdtw(*pair) for pair in PAIRS[:4]]
        assert (pool.apply_async(distance_matrix, (series,), {"n_jobs": 2}).get(60) == matrix).all()


@requires_linux
def test_keyboard_interrupt_stops_call_and_frees_memory():
    # Without the interrupt, each call would take minutes and exceed the subprocess timeout.
    get_python_output(
        """
        import gc, operator, signal, threading, time, tracemalloc
        import numpy as np
        from fastdtw import dtw, fastdtw
        from fastdtw import align, barycenter, distance_matrix, dtw_distance, find_subsequences, nearest_neighbors
        from fastdtw import paired_distances, silhouette_samples
        from fastdtw._kernels.common.memory import clear_cache
        import scipy.optimize  # imported now, so that the import is neither interrupted nor traced

        x, y = np.random.default_rng(0).normal(size=(2, 3_000_000))
        multichannel = x[:300_000].reshape(-1, 3)
        calls = [
            lambda: fastdtw(x, y, 30_000),
            lambda: dtw(multichannel, multichannel[::-1], dist=3),
            lambda: dtw_distance(x, y),
            lambda: dtw_distance(x, y, steps="symmetricP1"),
            lambda: dtw_distance(x, y[:100_000], dist=operator.mul),
            lambda: align(multichannel, multichannel[::-1], dist=3, steps="asymmetric"),
            lambda: find_subsequences(x, y),
            lambda: distance_matrix(x.reshape(1000, -1)),
            lambda: distance_matrix([x, y], n_jobs=2),
            lambda: nearest_neighbors([x, y], [y, x], n_jobs=2),
            lambda: barycenter([x, y]),
            lambda: barycenter([x[:20_000], y[:20_000]], init=x[:20_000], steps="softdtw"),
            lambda: paired_distances([x, y], [y, x], n_jobs=2),
            lambda: silhouette_samples(x.reshape(1000, -1), np.arange(1000) % 2, n_jobs=2),
        ]
        distance_matrix([[0], [1]], n_jobs=2)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        tracemalloc.start()
        for index, call in enumerate(calls):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.15)
                call()
            except KeyboardInterrupt:
                pass
            else:
                raise AssertionError(f"call {index} finished")
            while threading.active_count() > 1:
                time.sleep(0.01)
            gc.collect()
            clear_cache()
            assert tracemalloc.get_traced_memory()[0] < 500_000, index
        """
    )


def measure_peak_bytes(call):
    clear_cache()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("call", "max_megabytes"),
    [
        (lambda x, y: dtw_distance(x, y), 1),
        (lambda x, y: dtw(x, y), 30),
        (lambda x, y: fastdtw(x, y, 300), 20),
        (lambda x, y: align(x[:12_000], y[:12_000], steps="asymmetric"), 20),
        (lambda x, y: align(x, y, window=Band(10)), 4),
        (lambda x, y: find_subsequences(x[:300], np.tile(y, 20)), 20),
        (lambda x, y: nearest_neighbors(x.reshape(-1, 4), y.reshape(-1, 4)), 20),
    ],
)
def test_peak_memory_long_series_is_subquadratic(call, max_megabytes):
    x, y = np.random.default_rng(0).normal(size=(2, 20_000)).cumsum(axis=1)
    distance_matrix([[0]])  # imports its modules
    assert measure_peak_bytes(lambda: call(x, y)) < max_megabytes * 1e6


def test_repeated_calls_including_failures_leak_no_memory(case_count):
    x, y = np.random.default_rng(0).normal(size=(2, 70))

    def raise_interrupt(a, b):
        raise KeyboardInterrupt

    calls = [  # (call, expected exception type)
        (lambda: fastdtw(x, y), None),
        (lambda: align(x, y, steps="symmetricP1", window=Band(3)), None),
        (lambda: distance_matrix([x, y], window=Band(3)), None),
        (lambda: align(x, y[:3], steps="symmetricP1"), ValueError),
        (lambda: fastdtw(x, y, dist=raise_interrupt), KeyboardInterrupt),
        (lambda: dtw(x * 1e300, y, dist="sqeuclidean"), OverflowError),
        (lambda: dtw(x, [np.nan]), ValueError),
    ]

    def get_exception_type(call):  # pytest.raises would retain the traceback
        try:
            call()
        except (Exception, KeyboardInterrupt) as error:
            return type(error)

    def measure_retained_bytes(round_count):
        for call, error in calls * round_count:
            assert get_exception_type(call) is error
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        baseline = measure_retained_bytes(2500)  # fills Python's free lists
        assert measure_retained_bytes(5 * case_count) - baseline < 20_000
    finally:
        tracemalloc.stop()


@requires_linux
def test_oversized_allocation_raises_with_size_and_hint():
    messages = get_python_output(
        """
        import resource
        import numpy as np
        from fastdtw import accumulated_costs, align, distance_matrix, dtw
        from fastdtw.hmm import viterbi

        x = np.zeros(4_000_000)
        distance_matrix([[0]])
        used_bytes = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used_bytes + 500_000_000, -1))
        for call in (
            lambda: dtw(x, x),
            lambda: dtw(x[:100_000], x[:100_000], dist=max),
            lambda: align(x, x, steps="symmetricP1"),
            lambda: accumulated_costs(x[:20_000], x[:20_000]),
            lambda: distance_matrix(x[:20_000, None]),
            lambda: viterbi(np.zeros((12_000_000, 1)), [[0]], [0]),
        ):
            try:
                call()
            except MemoryError as error:
                print(error)
        """
    ).splitlines()
    assert len(messages) == 6
    assert all(("MB" in message or "GB" in message) and ";" in message for message in messages)


def test_working_memory_view_stays_valid_after_later_calls():
    X = np.random.default_rng(0).normal(size=(20_000, 1))
    model = GaussianHMM(2)
    model.startprob_ = [0.5, 0.5]
    model.transmat_ = np.full((2, 2), 0.5)
    model.means_ = [[0.0], [1.0]]
    model.covars_ = [[1.0], [1.0]]
    view = model.log_emissions(X)[1:]
    for shift in range(1, 6):
        model.decode(X + shift)
    clear_cache()
    np.testing.assert_allclose(view, -((X[1:] - [0, 1]) ** 2 + np.log(2 * np.pi)) / 2)
