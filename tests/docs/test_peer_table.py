"""Run the table in docs/pairs.md that translates calls in other packages to this one."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import fastdtw
from fastdtw import steps, windows

PAGE = Path(__file__).parents[2] / "docs" / "pairs.md"
ROWS = re.findall(r"^\| ([\w-]+) \| `(.+?)` \| `(.+?)` \|$", PAGE.read_text(encoding="utf-8"), flags=re.MULTILINE)
PEER_MODULES = {
    "aeon": "aeon.distances",
    "dtaidistance": "dtaidistance.dtw",
    "dtw-python": "dtw",
    "librosa": "librosa.sequence",
    "tsdistances": "tsdistances",
    "tslearn": "tslearn.metrics",
}


def generate_variables(rng, length, radius):
    """Generate a value for each variable that the table uses."""
    x, y = rng.normal(size=(2, length)).cumsum(axis=1)
    X, Y = rng.normal(size=(2, length, 3)).cumsum(axis=1)
    query = rng.normal(size=8) + y[length // 2]
    costs = rng.random((length, length + 5))
    return {"x": x, "y": y, "X": X, "Y": Y, "q": query, "C": costs, "n": length, "r": radius}


def test_peer_table_rows_cover_every_peer():
    assert {peer for peer, _, _ in ROWS} == set(PEER_MODULES)


@pytest.mark.parametrize(("peer", "peer_call", "call"), ROWS, ids=[f"{peer}: {call}" for peer, call, _ in ROWS])
def test_translated_call_on_random_walks_matches_peer(peer, peer_call, call):
    peer_namespace = vars(pytest.importorskip(PEER_MODULES[peer]))
    top_level_names = {name: getattr(fastdtw, name) for name in dir(fastdtw)}  # vars() omits lazy attributes
    namespace = top_level_names | vars(windows) | vars(steps) | {"sqrt": math.sqrt}
    rng = np.random.default_rng(0)
    for length, radius in [(20, 1), (33, 3), (50, 7), (64, 2)]:
        variables = generate_variables(rng, length, radius)
        actual = eval(call, namespace | variables)
        expected = eval(peer_call, peer_namespace | variables)
        assert_allclose(actual, expected, rtol=1e-10)
