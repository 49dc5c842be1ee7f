"""Constraints on the warping path: the window, open ends and the cutoff."""

from typing import Any

from fastdtw._kernels.pairs import PairBlock
from fastdtw.steps import SYMMETRIC1, BaseSteps
from fastdtw.windows import BaseWindow, WindowLike, make_window_type_error

_ROUNDING_MARGIN = 1 + 1e-12


def apply_constraints(
    pair: PairBlock, window: WindowLike, steps: BaseSteps, open_begin: bool = False, open_end: bool = False
) -> None:
    """Validate the window, steps and open ends against a single pair, and apply them to it."""
    shape = n, m = pair.shape
    steps.check_shape(n, m)
    if open_begin or open_end:
        _set_open_ends(pair, steps, open_begin, open_end)
    if window is not None:
        if not isinstance(window, BaseWindow):
            raise make_window_type_error(window)
        window.check_compatibility(steps, shape, open_begin, open_end)
        window.constrain_pairs(pair, steps)


def denormalize_cutoff(cutoff: Any, divisor: Any) -> Any:
    """Convert a cutoff on the normalized distance into one on the accumulated cost. Both may be arrays.

    The margin keeps every distance that rounds to at most `cutoff`.
    """
    return cutoff * divisor * _ROUNDING_MARGIN


def _set_open_ends(pair: PairBlock, steps: BaseSteps, open_begin: bool, open_end: bool) -> None:
    """Open the ends of y. An open end alone minimizes a step pattern's normalized cost; other cases, the raw cost."""
    steps.check_open_ends()
    if open_begin or steps == SYMMETRIC1 or not steps.normalizes_open_end:
        pair.set_open_ends(open_begin, open_end)
    else:
        pair.set_open_ends(False, True, steps.normalizer(1, 0), steps.normalizer(0, 1))
