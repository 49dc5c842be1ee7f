"""Validation of scalar parameters. Each error names the parameter, the constraint and the value."""

from math import inf
from numbers import Real
from typing import Any

import numpy as np

UNLIMITED = 2**31  # greater than the maximum series length


def check_real(value: Any, name: str, *, minimum: float = -inf, maximum: float = inf) -> float:
    """Return `value` as a float, after checking that it lies in the inclusive range."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, (float, int, Real)):  # the concrete types are faster to test than Real
        raise TypeError(f"{name} must be a number, got {value!r}")
    number = inf if isinstance(value, int) and value > 1e308 else float(value)
    if not minimum <= number <= maximum:
        raise ValueError(f"{name} must be a number{format_range(minimum, maximum)}, got {value!r}")
    return number


def check_integer(value: Any, name: str, *, minimum: int = 0) -> int:
    """Return `value` as an int of at least `minimum`.

    Integral floats are accepted. Values above `UNLIMITED`, including infinity, are clipped to it.
    """
    if type(value) is int and minimum <= value <= UNLIMITED:
        return value
    number = min(check_real(value, name, minimum=minimum), UNLIMITED)
    if number != int(number):
        raise ValueError(f"{name} must be an integer >= {minimum}, got {value!r}")
    return int(number)


def check_choice(value: Any, name: str, choices: tuple[Any, ...]) -> None:
    """Check that `value` is one of `choices`, which are strings, integers or None."""
    if not (value is None or isinstance(value, (str, int))) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")


def format_range(minimum: float, maximum: float) -> str:
    """Format an inclusive range for an error message, with a leading space unless the range is unbounded."""
    if maximum < inf:
        return f" from {minimum:.16g} to {maximum:.16g}"
    if minimum > -inf:
        return f" >= {minimum:.16g}"
    return ""
