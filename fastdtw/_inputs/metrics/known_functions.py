"""The registry of functions that metric recognition understands.

Functions are compared by identity with the objects captured at import, so a monkeypatched function is not recognized.
"""

import math
import sys
from typing import Any

import numpy as np

# Frame types: a frame of a series of shape (n,), of shape (n, 1), or with more channels.
SCALAR = "scalar"
SINGLE_CHANNEL = "single channel"
MULTICHANNEL = "multichannel"
ALL_FRAME_TYPES = frozenset({SCALAR, SINGLE_CHANNEL, MULTICHANNEL})
VECTOR_FRAME_TYPES = frozenset({SINGLE_CHANNEL, MULTICHANNEL})

SCIPY_METRICS = ("chebyshev", "cityblock", "cosine", "euclidean", "sqeuclidean")
_FUNCTIONS: list[tuple[Any, str, frozenset[str]]] = [  # (function, operation, supported frame types)
    (abs, "abs", ALL_FRAME_TYPES),
    (np.abs, "abs", ALL_FRAME_TYPES),
    (np.fabs, "abs", ALL_FRAME_TYPES),
    (math.fabs, "abs", frozenset({SCALAR})),
    (np.square, "square", ALL_FRAME_TYPES),
    (np.sum, "sum", ALL_FRAME_TYPES),
    (sum, "sum", VECTOR_FRAME_TYPES),
    (np.max, "max", ALL_FRAME_TYPES),
    (np.amax, "max", ALL_FRAME_TYPES),
    (max, "max", VECTOR_FRAME_TYPES),
    (np.sqrt, "sqrt", ALL_FRAME_TYPES),
    (math.sqrt, "sqrt", ALL_FRAME_TYPES),
    (float, "float", ALL_FRAME_TYPES),
    (np.linalg.norm, "norm", ALL_FRAME_TYPES),
]


def get_operation(function: Any) -> tuple[str | None, frozenset[str]]:
    """Return the operation that `function` applies to its first argument, or None, and its supported frame types."""
    for known_function, operation, frame_types in _FUNCTIONS:
        if function is known_function:
            return operation, frame_types
    if _is_scipy_function(function, "scipy.linalg", "norm"):
        return "norm", VECTOR_FRAME_TYPES
    return None, frozenset()


def get_scipy_metric_name(function: Any) -> str | None:
    """Return the name of a `scipy.spatial.distance` function that has a built-in equivalent, or None."""
    name = getattr(function, "__name__", None)
    return name if name in SCIPY_METRICS and _is_scipy_function(function, "scipy.spatial.distance", name) else None


def _is_scipy_function(function: Any, module: str, name: str) -> bool:
    """Return whether `function` is SciPy's unpatched ``module.name``. If it is, `module` is already imported."""
    is_module_attribute = function is getattr(sys.modules.get(module), name, None)
    return is_module_attribute and getattr(function, "__globals__", {}).get("__name__", "").startswith("scipy.")
