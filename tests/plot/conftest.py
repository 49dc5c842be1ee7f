"""Fixtures for the plot tests."""

import pytest


@pytest.fixture(autouse=True)
def isolate_figures():
    """Use a headless backend, and close all figures after each test."""
    plt = pytest.importorskip("matplotlib.pyplot")
    plt.switch_backend("agg")
    yield
    plt.close("all")
