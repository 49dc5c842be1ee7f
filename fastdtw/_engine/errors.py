"""Errors that identify the pair of series and the constraints that failed."""

from fastdtw._kernels.pairs import PairBlock
from fastdtw.steps import BaseSteps, StepPattern
from fastdtw.windows import WindowLike


def make_no_path_error(window: WindowLike, steps: BaseSteps, endpoints: str, is_custom: bool = False) -> ValueError:
    """Create the error for an infinite distance.

    `endpoints` is a phrase such as "from X[0] to Y[1]". `is_custom` says that the point costs may be infinite.
    """
    if steps.allows_nan:
        message = f"no path {endpoints} matches each missing frame one to one, as missing='ignore' requires,"
    else:
        message = f"no path {endpoints} follows the step pattern {steps!r}"
    if window is not None:
        message += f" in the window {window!r}"
    if is_custom:
        message += " and avoids every infinite cost, with an accumulated cost within float64's range"
    message = message.removesuffix(",")
    if steps.allows_nan:
        message += "; missing='interpolate' has no such constraint"
    elif isinstance(steps, StepPattern) and not {(0, 1), (1, 0)} <= {move[:2] for move in steps.moves}:
        message += '; this pattern limits the slope of the path, and steps="symmetric1" allows any two lengths'
    return ValueError(message)


def make_pair_no_path_error(pair: PairBlock, window: WindowLike, steps: BaseSteps) -> ValueError:
    """Create the error for a single pair whose distance is infinite."""
    n, m = pair.shape
    return make_no_path_error(window, steps, f"between lengths {n} and {m}", pair.has_custom_costs)


def add_pair_context(error: Exception, x_label: str, y_label: str) -> Exception:
    """Add the labels of two series to an error's message in place, and return the error."""
    context = f"while comparing {x_label} with {y_label}"
    if not error.args:
        error.args = (context,)
    elif len(error.args) == 1 and isinstance(error.args[0], str) and not isinstance(error, KeyError):
        error.args = (f"{error.args[0]} ({context})",)
    else:  # The arguments are data that an exception handler may read.
        vars(error).setdefault("__notes__", []).append(context)
    return error
