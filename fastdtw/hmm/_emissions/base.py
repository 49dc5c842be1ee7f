"""The interface that every emission family implements, whether built in or user-defined."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from fastdtw._public import public
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._clustering import standardize_by_noise
from fastdtw.hmm._counts import MIN_OCCUPANCY
from fastdtw.hmm._forecast import Forecast, ForecastContext, compute_empirical_cdf, forecast_mixture
from fastdtw.hmm._sequences import Sequences

_PARTITION_CHUNK_LENGTH = 8192  # frames; bounds the size of the weight matrix
_FORECAST_SAMPLE_SIZE = 100_000  # frames per state; a quantile's level then has a standard error below 0.002


@public("fastdtw.hmm")
class Evaluation(NamedTuple):
    """The log-densities of a block of frames, and a function that computes the block's sufficient statistics.

    Attributes
    ----------
    log_densities : ndarray of shape (frames, K), or (rows, K) with `row_indices`
        The log-density in each state.
    compute_statistics : callable
        Maps (frames, K) posteriors to the statistics that `Emissions.updated` takes. It is called at most once.
    row_indices : ndarray of shape (frames,), optional
        Each frame's row in `log_densities`, so that equal frames can share a row.
    check_input : bool, default=True
        Whether to validate the arrays. With False, they must be C-contiguous float64 and intp arrays, with no NaN, no
        ``+inf`` and no index out of range, because compiled code reads them unchecked.

    See Also
    --------
    Emissions.evaluate_frames : Returns this.

    Examples
    --------
    >>> import numpy as np
    >>> from fastdtw.hmm import Evaluation
    >>> evaluation = Evaluation(np.array([[0, -1], [-2, 0]]), np.sum, row_indices=np.array([1, 1, 0]))
    >>> evaluation.expand_rows().tolist()
    [[-2, 0], [-2, 0], [0, -1]]
    """

    log_densities: FloatArray
    compute_statistics: Callable[[FloatArray], Any]
    row_indices: IndexArray | None = None
    check_input: bool = True

    def expand_rows(self) -> FloatArray:
        """Return the log-densities with one row per frame."""
        return self.log_densities if self.row_indices is None else self.log_densities[self.row_indices]


@public("fastdtw.hmm")
@dataclass(frozen=True, eq=False)
class Partition:
    """A hard assignment of frames to states, from which training initializes the emissions.

    Attributes
    ----------
    frames : ndarray of shape (frames, n_features), or (frames,) for symbols
        Training frames, with missing values imputed.
    labels : ndarray of shape (frames,)
        The state of each frame. A state may have no frames.
    state_count : int
        The number of states, K.
    is_by_location : bool, default=True
        Whether frames were assigned by their values or times alone, so that per-state variances are unreliable.
    is_random : bool, default=False
        Whether the assignment is one of several random ones, so that the initialization may add noise.

    See Also
    --------
    Emissions.fit_partition : Receives this.

    Examples
    --------
    >>> import numpy as np
    >>> from fastdtw.hmm import Partition
    >>> partition = Partition(np.array([[1.0], [2.0], [9.0]]), np.array([0, 0, 1]), 2)
    >>> partition.sum_statistics(lambda frames, weights: frames[:, 0] @ weights).tolist()
    [3.0, 9.0]
    """

    frames: np.ndarray
    labels: IndexArray
    state_count: int
    is_by_location: bool = True
    is_random: bool = False

    def sum_statistics(self, compute_statistics: Callable[[np.ndarray, FloatArray], Any], smoothing: float = 0) -> Any:
        """Sum ``compute_statistics(frames, weights)`` over chunks, with one-hot weights plus `smoothing`."""
        weights = np.eye(self.state_count) + smoothing
        starts = range(0, len(self.frames), _PARTITION_CHUNK_LENGTH)
        chunks = (slice(start, start + _PARTITION_CHUNK_LENGTH) for start in starts)
        statistics = (compute_statistics(self.frames[chunk], weights[self.labels[chunk]]) for chunk in chunks)
        return reduce(operator.add, statistics)


@public("fastdtw.hmm")
class Emissions(ABC):
    """The emission distributions of a model's K states, as an immutable value.

    To add a family, write a frozen dataclass whose fields are arrays with a row per state, and name it in a subclass
    of `HiddenMarkovModel`. Inference needs only `log_densities`. Training also needs `initial`, `statistics` and
    `updated`, and sampling needs `sample`. The other methods have defaults, which the built-in families override in
    the same way as any subclass may.

    Frames are float arrays of shape (frames, n_features). They exclude missing frames, unless
    `supports_partial_frames` is true. For a model with lags or `covariates`, each frame is followed by further columns:
    the previous frames, latest first, and then its covariates.

    See Also
    --------
    HiddenMarkovModel : Connects a family to a model's attributes.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> import numpy as np
    >>> from fastdtw.hmm import Emissions
    >>> @dataclass(frozen=True)
    ... class ExponentialEmissions(Emissions):
    ...     rates: np.ndarray
    ...     def log_densities(self, frames):
    ...         return np.log(self.rates) - frames * self.rates
    >>> ExponentialEmissions(np.array([1.0, 2.0])).log_densities(np.array([[3.0]])).round(2).tolist()
    [[-3.0, -5.31]]
    """

    @abstractmethod
    def log_densities(self, frames: np.ndarray) -> FloatArray:
        """Compute the log-density of each frame in each state, of shape (frames, K)."""

    @classmethod
    def initial(cls, frames: np.ndarray, states: int) -> "Emissions":
        """Create any valid distributions for `frames`. All `states` may be equal; `fit_partition` separates them."""
        raise NotImplementedError(f"{cls.__name__} needs an `initial` method to be trained without initial parameters")

    def statistics(self, frames: np.ndarray, posteriors: FloatArray) -> Any:
        """Compute the sufficient statistics of `frames` for (frames, K) `posteriors`. They must support ``+``."""
        raise NotImplementedError(f"{type(self).__name__} needs a `statistics` method to be trained")

    def updated(self, statistics: Any, params: str) -> "Emissions":
        """Run the M-step, and return new emissions in which only the fields with a code in `params` have changed.

        It is called only if `params` has the code of at least one field. It may divide by zero for a state that has
        no frames, which then keeps its parameters.
        """
        raise NotImplementedError(f"{type(self).__name__} needs an `updated` method to be trained")

    def sample(self, states: IndexArray, rng: np.random.Generator) -> np.ndarray:
        """Sample one frame from each of `states`."""
        raise NotImplementedError(f"{type(self).__name__} needs a `sample` method to be sampled")

    def sample_sequence(self, states: IndexArray, covariates: FloatArray, rng: np.random.Generator) -> np.ndarray:
        """Sample consecutive frames, given (frames, n_covariates) `covariates`; by default, with `sample`."""
        return self.sample(states, rng)

    def compute_means(self) -> FloatArray:
        """Compute the (K, n_features) expected frame of each state, for exact forecasts."""
        raise NotImplementedError(f"{type(self).__name__} has no `compute_means` method")

    def compute_cdf(self, values: FloatArray) -> FloatArray:
        """Compute each channel's (n, K, n_features) cumulative probabilities at any finite (n, n_features) `values`."""
        raise NotImplementedError(f"{type(self).__name__} has no `compute_cdf` method")

    def forecast_frames(self, context: ForecastContext, quantiles: FloatArray) -> Forecast:
        """Forecast the mean and the `quantiles` of future frames. Override this if they depend on lags or covariates.

        By default it uses `compute_means` and `compute_cdf`, or estimates both from `sample` if one is not defined.
        """
        try:
            return forecast_mixture(context.probabilities, self.compute_means(), self.compute_cdf, quantiles)
        except NotImplementedError:
            state_count = len(context.filtered)
        frames = self.sample(np.repeat(np.arange(state_count), _FORECAST_SAMPLE_SIZE), context.rng)
        samples = np.sort(np.reshape(frames, (state_count, _FORECAST_SAMPLE_SIZE, -1)).transpose(0, 2, 1).astype(float))
        compute_cdf = partial(compute_empirical_cdf, samples)
        return forecast_mixture(context.probabilities, samples.mean(axis=2), compute_cdf, quantiles)

    def extrapolate_parameters(self, previous: Any, factor: float) -> "Emissions":
        """Continue the step from `previous` to these parameters by `factor` times its length; by default, not at all.

        This accelerates slow training, which discards a step that lowers the objective.
        """
        return self

    @property
    def free_parameters(self) -> int:
        """The parameter count for `aic` and `bic`; by default, the total size of the fields."""
        return sum(np.size(getattr(self, name)) for name in getattr(self, "__dataclass_fields__", vars(self)))

    @property
    def supports_partial_frames(self) -> bool:
        """Whether the family marginalizes missing channels itself; by default, False.

        If true, frames include their missing values, as NaN, and a fully missing frame must have log-density 0.
        """
        return False

    def get_channel_count(self) -> int | None:
        """Return the channel count that X must have; by default None, which means that of the training data."""
        return None

    def get_covariate_count(self) -> int:
        """Return the column count that `covariates` must have; by default, 0."""
        return 0

    def compute_log_prior(self) -> float:
        """Compute the log prior density that `updated` maximizes together with the likelihood; by default, 0."""
        return 0.0

    def evaluate_frames(self, sequences: Sequences) -> Evaluation:
        """Evaluate a block of frames, by default with `log_densities` and `statistics`.

        Override this to share intermediate results between the two. `updated` must then itself keep the parameters of
        a state that has no frames. Treat frames as independent: a block may be part of a sequence.
        """
        frames = sequences.frames

        def compute_statistics(posteriors: FloatArray) -> _OccupancyStatistics:
            return _OccupancyStatistics(posteriors.sum(axis=0), self.statistics(frames, posteriors))

        return Evaluation(self.log_densities(frames), compute_statistics)

    def embed_frames(self, frames: np.ndarray, rng: np.random.Generator) -> FloatArray:
        """Map consecutive frames to the (frames, dimensions) points that initialization clusters.

        The noise within a state should be about 1. By default, each channel is centered and divided by its noise.
        """
        return standardize_by_noise(frames)

    def fit_partition(self, partition: Partition, params: str, rng: np.random.Generator) -> "Emissions":
        """Return new emissions whose fields with a code in `params` are fitted to `partition`, by one M-step."""
        # A zero probability is a fixed point of EM, so each state also gets a total weight of 1 from all frames.
        statistics = partition.sum_statistics(self.statistics, smoothing=1 / len(partition.frames))
        return self.updated(statistics, params)


@dataclass(eq=False)
class _OccupancyStatistics:
    """A family's sufficient statistics, with the (K,) expected frame count of each state."""

    occupancy: FloatArray
    statistics: Any

    def __add__(self, other: "_OccupancyStatistics") -> "_OccupancyStatistics":
        return _OccupancyStatistics(self.occupancy + other.occupancy, self.statistics + other.statistics)


def update_emissions(emissions: Any, statistics: Any, params: str) -> Emissions:
    """Run the M-step on summed `Evaluation` statistics, keeping the parameters of states that have no frames."""
    if not isinstance(statistics, _OccupancyStatistics):
        return emissions.updated(statistics, params)
    empty_mask = statistics.occupancy <= MIN_OCCUPANCY
    if not empty_mask.any():
        return emissions.updated(statistics.statistics, params)
    with np.errstate(divide="ignore", invalid="ignore"):
        estimate = emissions.updated(statistics.statistics, params)
    restored_fields = {}
    for field in fields(emissions):
        old_values = getattr(emissions, field.name)
        new_values = getattr(estimate, field.name)
        if np.shape(new_values)[:1] == empty_mask.shape:
            restored_fields[field.name] = np.where(
                empty_mask & ~np.isfinite(new_values).T, old_values.T, new_values.T
            ).T
    return replace(estimate, **restored_fields)
