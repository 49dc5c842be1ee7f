"""One record per distribution name: its emission family, its parameters and its support."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import inf, tau
from typing import NamedTuple

import numpy as np

from fastdtw._typing import FloatArray
from fastdtw.hmm._counts import MAX_COUNT
from fastdtw.hmm._emissions.base import Emissions
from fastdtw.hmm._emissions.channels.base import estimate_scale
from fastdtw.hmm._emissions.channels.bernoulli import BernoulliEmissions
from fastdtw.hmm._emissions.channels.gamma import GammaEmissions
from fastdtw.hmm._emissions.channels.negative_binomial import NegativeBinomialEmissions
from fastdtw.hmm._emissions.channels.student import StudentEmissions
from fastdtw.hmm._emissions.channels.symbols import SymbolEmissions
from fastdtw.hmm._emissions.channels.von_mises import VonMisesEmissions
from fastdtw.hmm._emissions.gaussian import GaussianEmissions
from fastdtw.hmm._emissions.poisson import PoissonEmissions

_MAX_SYMBOL = 1_000_000  # the probabilities are dense, so larger codes are probably identifiers
_CHUNK_SIZE = 1 << 15  # values; keeps the temporary arrays in the CPU cache
_MAX_ANGLE = tau + 0.01  # allows for rounding


class Domain(NamedTuple):
    """A closed interval of valid values, with its description for error messages."""

    description: str
    minimum: float = -inf
    maximum: float = inf
    is_integer: bool = False

    def find_invalid_index(self, values: FloatArray) -> tuple[int, ...] | None:
        """Return the index of the first of `values` that is neither NaN nor in this domain, or None."""
        if self.minimum == -inf:
            return None
        flat_values = values.ravel()
        for start in range(0, values.size, _CHUNK_SIZE):
            chunk = flat_values[start : start + _CHUNK_SIZE]
            invalid_mask = (chunk < self.minimum) | (chunk > self.maximum)
            if self.is_integer:
                invalid_mask |= chunk > np.floor(chunk)
            if invalid_mask.any():
                return tuple(map(int, np.unravel_index(start + invalid_mask.argmax(), values.shape)))
        return None


class Parameter(NamedTuple):
    """The field of the emissions that holds a parameter, its valid values, and its default if it is optional."""

    field: str
    domain: Domain
    default: float | None = None


@dataclass(frozen=True)
class Distribution:
    """A distribution of `IndependentHMM`. One `Emissions` value models all channels of its kind."""

    create: Callable[..., Emissions]  # from the fields of `parameters`
    initialize: Callable[[np.ndarray, int], Emissions]  # from training frames and the state count
    support: Domain
    parameters: dict[str, Parameter]
    has_symbols: bool = False  # if so, a field is a list of (K, symbols) arrays, one per channel, and not (K, m)


def _initialize_normal(frames: FloatArray, state_count: int) -> GaussianEmissions:
    robust = estimate_scale(frames)
    floor = robust.compute_variance_floor(None)
    ones = np.ones((state_count, 1))
    variances = ones * np.maximum(robust.scale**2, floor)
    offset = robust.offset if robust.offset.any() else None
    return GaussianEmissions("diag", ones * robust.center, variances, offset=offset, variance_floor=floor)


_REAL = Domain("real numbers")
_POSITIVE = Domain("positive numbers from 1e-300 to 1e300", 1e-300, 1e300)
_NONNEGATIVE = Domain("nonnegative numbers", 0)
_PROBABILITY = Domain("probabilities from 0 to 1", 0, 1)
_COUNT = Domain("counts, which are integers from 0 to 2**53", 0, MAX_COUNT, is_integer=True)

DISTRIBUTIONS = {
    "normal": Distribution(
        partial(GaussianEmissions, "diag"),
        _initialize_normal,
        _REAL,
        {"mean": Parameter("means", _REAL), "variance": Parameter("covariances", _POSITIVE)},
    ),
    "t": Distribution(
        StudentEmissions,
        StudentEmissions.initial,
        _REAL,
        {
            "location": Parameter("locations", _REAL),
            "scale": Parameter("scales", _POSITIVE),
            "df": Parameter("dfs", _POSITIVE),
        },
    ),
    "gamma": Distribution(
        GammaEmissions,
        GammaEmissions.initial,
        _NONNEGATIVE,
        {
            "mean": Parameter("means", _POSITIVE),
            "shape": Parameter("shapes", _POSITIVE),
            "zero_probability": Parameter("zero_probabilities", _PROBABILITY, default=0.0),
        },
    ),
    "vonmises": Distribution(
        VonMisesEmissions,
        VonMisesEmissions.initial,
        Domain("angles in radians, from -2 pi to 2 pi (np.radians converts degrees)", -_MAX_ANGLE, _MAX_ANGLE),
        {"mean": Parameter("means", _REAL), "concentration": Parameter("concentrations", _NONNEGATIVE)},
    ),
    "poisson": Distribution(
        PoissonEmissions, PoissonEmissions.initial, _COUNT, {"mean": Parameter("lambdas", _NONNEGATIVE)}
    ),
    "nbinom": Distribution(
        NegativeBinomialEmissions,
        NegativeBinomialEmissions.initial,
        _COUNT,
        {"mean": Parameter("means", _POSITIVE), "size": Parameter("sizes", _POSITIVE)},
    ),
    "bernoulli": Distribution(
        BernoulliEmissions,
        BernoulliEmissions.initial,
        Domain("zeros and ones", 0, 1, is_integer=True),
        {"probability": Parameter("probabilities", _PROBABILITY)},
    ),
    "categorical": Distribution(
        SymbolEmissions,
        SymbolEmissions.initial,
        Domain(f"symbols, which are integers from 0 to {_MAX_SYMBOL:,}", 0, _MAX_SYMBOL, is_integer=True),
        {"probabilities": Parameter("probabilities", _PROBABILITY)},
        has_symbols=True,
    ),
}
