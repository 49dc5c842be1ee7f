"""The shared check on arrays of integers."""

import math

import numpy as np
import pytest

from fastdtw._inputs.integers import check_integer_array, find_invalid_integer


def is_valid_integer(value, minimum, maximum, allow_nan, exclude):
    if math.isnan(value):
        return allow_nan
    return float(value).is_integer() and minimum <= value <= maximum and value != exclude


@pytest.mark.parametrize(("minimum", "maximum"), [(-math.inf, math.inf), (0, math.inf), (-math.inf, 3), (-1, 3)])
@pytest.mark.parametrize("allow_nan", [False, True])
@pytest.mark.parametrize("exclude", [None, 2])
def test_find_invalid_integer_random_arrays_match_elementwise_reference(minimum, maximum, allow_nan, exclude):
    rng = np.random.default_rng(0)
    for _ in range(50):
        floats = rng.choice([-2, -0.5, 0, 0, 1, 1, 2, 2.5, 3, 3, 4, np.nan, np.inf, -np.inf], (2, 2))
        for values in floats, rng.integers(0, 5, 3).astype(np.uint8):
            invalid_indices = [
                index
                for index, value in np.ndenumerate(values)
                if not is_valid_integer(value, minimum, maximum, allow_nan, exclude)
            ]
            actual = find_invalid_integer(
                values, minimum=minimum, maximum=maximum, allow_nan=allow_nan, exclude=exclude
            )
            assert actual == next(iter(invalid_indices), None)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "counts must contain integers, but counts[1, 1] is 2.5"),
        ({"minimum": 1, "hint": "fix it"}, "counts must contain integers >= 1, but counts[0, 0] is 0; fix it"),
        (
            {"minimum": 0, "maximum": 1234567, "exclude": 1},
            "counts must contain integers from 0 to 1234567 other than 1, but counts[0, 1] is 1",
        ),
    ],
)
def test_check_integer_array_invalid_element_raises_with_constraint_and_index(options, expected):
    with pytest.raises(ValueError, match="must contain integers") as error_info:
        check_integer_array(np.array([[0, 1], [2, 2.5]]), "counts", **options)
    assert str(error_info.value) == expected
