"""Model errors and warnings, which have scikit-learn's types if the program has imported scikit-learn."""

import sys
import warnings
from typing import Any


class NotFittedError(ValueError, AttributeError):
    """Raised when a model is used before it is fitted. It has the same bases as scikit-learn's NotFittedError."""


def make_not_fitted_error(message: str) -> Exception:
    """Create a NotFittedError with `message`."""
    return _get_sklearn_exception("NotFittedError", NotFittedError)(message)


def warn_not_converged(message: str, stacklevel: int) -> None:
    """Issue a convergence warning, with `stacklevel` relative to the caller."""
    warnings.warn(message, _get_sklearn_exception("ConvergenceWarning", UserWarning), stacklevel + 1)


def _get_sklearn_exception(name: str, default: type) -> Any:
    # Code that catches or filters a scikit-learn class has already imported its module.
    return getattr(sys.modules.get("sklearn.exceptions"), name, default)
