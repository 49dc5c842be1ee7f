"""Conversion of the `random_state` parameter to NumPy random number generators."""

from numbers import Integral
from typing import TypeAlias

import numpy as np

RandomStateLike: TypeAlias = int | np.random.Generator | np.random.RandomState | None


def make_generator(random_state: RandomStateLike) -> np.random.Generator:
    """Convert `random_state` to a Generator.

    Following scikit-learn, None draws a seed from NumPy's global state, which `np.random.seed` sets.
    """
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return np.random.default_rng((random_state or np.random).randint(2**31 - 1, size=4))
    if isinstance(random_state, np.random.Generator):
        return random_state
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return np.random.default_rng(int(random_state))
    raise ValueError(f"random_state must be None, an integer >= 0, a Generator or a RandomState, got {random_state!r}")


def make_random_state(random_state: RandomStateLike) -> np.random.RandomState:
    """Convert `random_state` to a RandomState. A 32-bit seed or a RandomState gives scikit-learn's random stream."""
    if isinstance(random_state, np.random.RandomState):
        return random_state
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32:
        return np.random.RandomState(int(random_state))
    return np.random.RandomState(make_generator(random_state).bit_generator)
