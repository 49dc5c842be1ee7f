"""The plugin repeats exactly the tests that the cost model's thresholds affect."""

import os
import subprocess
import sys
from pathlib import Path

SAMPLE_TESTS = """
import numpy as np
import pytest
from fastdtw import distance_matrix, dtw_distance, nearest_neighbors

X = np.arange(40.0).reshape(5, 8)

@pytest.fixture(autouse=True)
def log_run(request, threshold_mode):
    with open("runs.txt", "a") as file:
        print(request.node.name, threshold_mode, file=file)

def test_pair():
    dtw_distance(X[0], X[1])

def test_matrix():
    distance_matrix(X)

def test_neighbors(threshold_mode):
    nearest_neighbors(X, X)
    assert threshold_mode == "production"

def test_failure():
    distance_matrix(X)
    assert False

@pytest.mark.thresholds("production")
def test_production_marker():
    distance_matrix(X)

@pytest.mark.thresholds("zero")
def test_zero_marker():
    distance_matrix(X)
"""


def test_threshold_plugin_affected_tests_run_twice_and_report_either_failure(tmp_path):
    (tmp_path / "test_sample.py").write_text(SAMPLE_TESTS)
    search_path = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "helpers.threshold_plugin", "test_sample.py"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": search_path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert "2 failed, 4 passed" in result.stdout, result.stdout + result.stderr
    assert result.stdout.count("this run has them at zero") == 1
    assert (tmp_path / "runs.txt").read_text().splitlines() == [
        "test_pair production",
        "test_matrix production",
        "test_matrix zero",
        "test_neighbors production",
        "test_neighbors zero",
        "test_failure production",
        "test_production_marker production",
        "test_zero_marker zero",
    ]
