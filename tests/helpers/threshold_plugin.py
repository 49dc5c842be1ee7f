"""A pytest plugin that runs tests on both sides of the cost model's thresholds.

In production, small jobs skip the worker pool and the pruned neighbor search, and test inputs are small. Each test
first runs with the production thresholds. If it passes, and a comparison with a threshold would have had another
outcome at zero, it runs again with new fixtures and all thresholds at zero. Other tests run once.

``@pytest.mark.thresholds("production")`` and ``@pytest.mark.thresholds("zero")`` select a single run.
"""

import operator
from functools import partialmethod

import pytest
from _pytest.runner import runtestprotocol

from fastdtw._runtime import cost_model

THRESHOLD_NAMES = ("MIN_THREADED_JOB_NS", "MIN_PRUNED_TILE_NS", "MIN_PRUNED_PAIR_NS", "MIN_PRUNED_RAGGED_PAIR_NS")

_NEEDS_ZERO_RUN = pytest.StashKey[bool]()


class MonitoredThreshold(float):
    """A threshold that calls `callback` whenever a comparison with zero would have had the opposite result."""

    __array_ufunc__ = None  # NumPy scalars then defer to the reflected operators below
    __hash__ = float.__hash__

    def __new__(cls, value, callback):
        threshold = super().__new__(cls, value)
        threshold.callback = callback
        return threshold

    def _compare(self, compare, other):
        result = compare(float(self), other)
        if result != compare(0.0, other):
            self.callback()
        return result

    __lt__ = partialmethod(_compare, operator.lt)
    __le__ = partialmethod(_compare, operator.le)
    __gt__ = partialmethod(_compare, operator.gt)
    __ge__ = partialmethod(_compare, operator.ge)

    def __mul__(self, factor):
        return MonitoredThreshold(float(self) * factor, self.callback)

    __rmul__ = __mul__


def pytest_configure(config):
    config.addinivalue_line("markers", 'thresholds(mode): run once, with "production" or "zero" cost model thresholds')


@pytest.fixture(autouse=True)
def threshold_mode(request, monkeypatch):
    """Set the thresholds for this run of the test, and return "production" or "zero"."""
    stash = request.node.stash
    marker = request.node.get_closest_marker("thresholds")
    if marker is not None:
        (mode,) = marker.args
        assert mode in ("production", "zero"), f'thresholds must be "production" or "zero", got {mode!r}'
    else:
        mode = "zero" if _NEEDS_ZERO_RUN in stash else "production"

    def request_zero_run():
        stash[_NEEDS_ZERO_RUN] = True

    for name in THRESHOLD_NAMES:
        if mode == "zero":
            monkeypatch.setattr(cost_model, name, 0)
        elif marker is None:
            monkeypatch.setattr(cost_model, name, MonitoredThreshold(getattr(cost_model, name), request_zero_run))
    return mode


def pytest_runtest_protocol(item, nextitem):
    """Run a test once or twice, and report its last run."""
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    reports = runtestprotocol(item, log=False, nextitem=nextitem)
    if _NEEDS_ZERO_RUN in item.stash and all(report.passed for report in reports):
        item.add_report_section("setup", "thresholds", "Passed with production thresholds; this run has them at zero.")
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True
