"""Validation of arrays of integers, such as lengths, indices and counts, which may be stored as floats."""

from math import inf

import numpy as np

from fastdtw._inputs.messages import format_element
from fastdtw._inputs.scalars import format_range


def find_invalid_integer(
    values: np.ndarray,
    *,
    minimum: float = -inf,
    maximum: float = inf,
    allow_nan: bool = False,
    exclude: int | None = None,
) -> tuple[int, ...] | None:
    """Return the index of the first element that is not an integer in the inclusive range, or None.

    An element equal to `exclude` is invalid too, and so is NaN unless `allow_nan` is true.
    """
    invalid_mask = (values < minimum) | (values > maximum)
    if exclude is not None:
        invalid_mask |= values == exclude
    if values.dtype.kind == "f":
        floors = np.floor(values)
        invalid_mask |= values > floors if allow_nan else values != floors  # only != is true for NaN
        if maximum - minimum == inf:
            invalid_mask |= np.isinf(values)
    if not np.count_nonzero(invalid_mask):
        return None
    return tuple(map(int, np.unravel_index(invalid_mask.argmax(), values.shape)))


def check_integer_array(
    values: np.ndarray,
    name: str,
    *,
    minimum: float = -inf,
    maximum: float = inf,
    allow_nan: bool = False,
    exclude: int | None = None,
    hint: str = "",
) -> None:
    """Raise ValueError for the element that `find_invalid_integer` finds, if there is one."""
    index = find_invalid_integer(values, minimum=minimum, maximum=maximum, allow_nan=allow_nan, exclude=exclude)
    if index is None:
        return
    constraint = format_range(minimum, maximum)
    if exclude is not None:
        constraint += f" other than {exclude}"
    value = str(values[index]).removesuffix(".0")
    message = f"{name} must contain integers{constraint}, but {format_element(name, index)} is {value}"
    raise ValueError(f"{message}; {hint}" if hint else message)
