"""Benchmark of the import time."""


def timeraw_import():
    """Return the statement to time and its setup, which excludes NumPy's import from the time."""
    return "import fastdtw", "import numpy"
