"""Each peer's fastest call for each type of job, and the conversion of its result to fastdtw's conventions.

A peer is imported only when its call is prepared, so a missing one does not affect the others. Unless stated otherwise,
point costs are squared differences, and `radius` is that of `Band` on series of equal length.
"""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import numpy as np

from asv_benchmarks.comparison.job import Implementation, PreparedCall


def create_peers(*prepare_functions: Callable[..., PreparedCall], **options: Any) -> list[Implementation]:
    """Create an implementation for each function, which must be named ``prepare_<package>_<job>``."""
    peers = []
    for prepare_call in prepare_functions:
        package = prepare_call.__name__.split("_")[1].replace("dtwpython", "dtw-python")
        peers.append(Implementation(package, partial(prepare_call, **options)))
    return peers


def add_warmup(prepare_call: Callable[..., PreparedCall]) -> Callable[..., PreparedCall]:
    """Trigger Numba's compilation on a truncated case first, because the longest jobs are timed only once."""

    @wraps(prepare_call)
    def prepare_after_warmup(*case: Any, **options: Any) -> PreparedCall:
        prepare_call(*(argument[:4] for argument in case), **options).run()
        return prepare_call(*case, **options)

    return prepare_after_warmup


def convert_to_aeon_layout(X: np.ndarray | list[np.ndarray]) -> np.ndarray | list[np.ndarray]:
    """Convert each series of a collection to shape (channel_count, length)."""
    series = [np.atleast_2d(x.T).copy() for x in X]
    return series if isinstance(X, list) else np.array(series)
