"""Tests of the conversion of `random_state` to a random number generator."""

import numpy as np
import pytest

from fastdtw._models.random_state import make_generator, make_random_state

parametrize_converters = pytest.mark.parametrize("make_rng", [make_generator, make_random_state])


@parametrize_converters
@pytest.mark.parametrize(
    "wrap_seed", [int, np.int8, lambda seed: seed + 2**70, np.random.default_rng, np.random.RandomState]
)
def test_random_state_any_valid_type_is_reproducible(make_rng, wrap_seed):
    assert make_rng(wrap_seed(1)).random() == make_rng(wrap_seed(1)).random() != make_rng(wrap_seed(2)).random()


@parametrize_converters
@pytest.mark.parametrize("invalid_value", [-1, 1.5, "0"])
def test_random_state_invalid_value_raises(make_rng, invalid_value):
    with pytest.raises(ValueError, match="random_state must be None, an integer"):
        make_rng(invalid_value)


def test_make_random_state_integer_seed_matches_sklearn_stream():
    assert make_random_state(3).random() == np.random.RandomState(3).random()
