"""Command-line options and fixtures for all tests."""

from importlib import import_module

import pytest

from fastdtw import _kernels

pytest.register_assert_rewrite("helpers")


def pytest_addoption(parser):
    parser.addoption("--cases", type=int, default=400, help="generated cases per property test and instruction set")
    parser.addoption("--require-imports", action="store_true", help="fail instead of skipping if a package is missing")


def pytest_configure(config):
    config.pluginmanager.import_plugin("helpers.threshold_plugin")
    if config.getoption("--require-imports"):
        pytest.importorskip = lambda name, *args, **kwargs: import_module(name)


@pytest.fixture
def case_count(request):
    """Return the number of generated cases per property test and instruction set."""
    return request.config.getoption("--cases")


@pytest.fixture
def select_instruction_set(monkeypatch):
    """Return a function that switches every kernel to its build for the named instruction set."""
    builds = {
        (package, name): _kernels.load_build(f"fastdtw._kernels.{package}", name)
        for package in _kernels.VECTORIZED_PACKAGES
        for name in _kernels.AVAILABLE_INSTRUCTION_SETS
    }

    def select_builds(name):
        for package in _kernels.VECTORIZED_PACKAGES:
            for attribute, function in builds[package, name].items():
                monkeypatch.setattr(import_module(f"fastdtw._kernels.{package}"), attribute, function)

    return select_builds


@pytest.fixture(params=_kernels.AVAILABLE_INSTRUCTION_SETS)
def instruction_set(request, select_instruction_set):
    """Run the test once for each instruction set that this CPU supports."""
    select_instruction_set(request.param)
    return request.param
