"""Calls share no working memory, so they need no global interpreter lock."""

import os
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastdtw import align, barycenter, distance_matrix, dtw_distance, fastdtw, find_subsequences, nearest_neighbors
from fastdtw.hmm import GaussianHMM
from fastdtw.steps import rabiner_juang
from fastdtw.stochastic import StochasticDTW
from fastdtw.windows import Band, Multiscale

THREAD_COUNT = 6
IMPORT_KERNELS_SCRIPT = """
import importlib, importlib.machinery, pathlib, sys
import fastdtw.hmm, fastdtw.stochastic
from fastdtw import _kernels

directory = pathlib.Path(_kernels.__file__).parent
suffix = importlib.machinery.EXTENSION_SUFFIXES[0]
paths = [path.relative_to(directory) for path in directory.rglob("*" + suffix)]
module_names = [".".join(path.parts).removesuffix(suffix) for path in paths]
assert module_names
for name in module_names:
    if name.rpartition("_")[2] not in {"avx2", "avx512"} - set(_kernels.AVAILABLE_INSTRUCTION_SETS):
        importlib.import_module("fastdtw._kernels." + name)
        assert not sys._is_gil_enabled(), name
"""


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="requires a free-threaded Python")
def test_kernel_import_free_threaded_keeps_gil_disabled():
    environment = {name: value for name, value in os.environ.items() if name != "PYTHON_GIL"}
    result = subprocess.run(
        [sys.executable, "-c", IMPORT_KERNELS_SCRIPT], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


def create_calls(X):
    """Create functions of one series. Their steps and models are new, so threads race to fill the caches."""
    steps = rabiner_juang(4, "c")
    model = GaussianHMM(3, random_state=0).fit(list(X[..., None]))
    template = StochasticDTW().fit(X[:, :40])
    return [
        lambda x: fastdtw(x, X[0], radius=2)[1],
        lambda x: fastdtw(x[:30], X[0, :30], dist=lambda a, b: max(a - b, 0))[1],
        lambda x: align(x, X[0]).path,
        lambda x: align(x, X[0], steps=steps).path,
        lambda x: dtw_distance(x, X[0], window=Multiscale(3)),
        lambda x: [match.span for match in find_subsequences(x[:20], X.ravel(), k=3)],
        lambda x: distance_matrix(X + x, window=Band(9)),
        lambda x: nearest_neighbors([x[::-1]], X, k=2)[0],
        lambda x: barycenter(X, init=x, max_iter=2),
        lambda x: model.predict_proba(x[:, None]),
        lambda x: model.predict(x[:, None]),
        lambda x: template.score(x[:50]),
    ]


def test_concurrent_calls_match_serial_calls():
    X = np.random.default_rng(0).normal(size=(THREAD_COUNT, 150)).cumsum(axis=1)
    expected = [[call(x) for x in X] for call in create_calls(X)]
    barrier = Barrier(THREAD_COUNT, timeout=60)

    def repeat_call(call, x):
        barrier.wait()
        return [call(x) for _ in range(10)]

    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        for call, serial_results in zip(create_calls(X), expected, strict=True):
            for results, serial_result in zip(
                pool.map(repeat_call, [call] * THREAD_COUNT, X), serial_results, strict=True
            ):
                assert_array_equal(results, [serial_result] * len(results))
