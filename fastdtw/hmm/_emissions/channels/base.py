"""The base classes of the channel distributions, which marginalize missing values. Scalar parameters are (K, m)."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from fastdtw._models.scale import RobustScale
from fastdtw._typing import FloatArray
from fastdtw.hmm._counts import extrapolate_positive
from fastdtw.hmm._emissions.base import Emissions, Evaluation
from fastdtw.hmm._sequences import Sequences

MIN_PROBABILITY = 1e-10  # keeps an outcome possible in a state that never produced it in training
MIN_PARTITION_SIZE = 5  # frames; a state with fewer starts with the scale of all frames
_CHUNK_SIZE = 1 << 13  # values; keeps the temporary arrays in the CPU cache


class ChannelEmissions(Emissions):
    """Independent channels, whose methods take frames with NaN and an optional `missing_mask` that marks it."""

    positive_fields: ClassVar[tuple[str, ...]] = ()  # the parameters that `extrapolate_parameters` moves in log space

    @property
    def supports_partial_frames(self) -> bool:
        return True

    @abstractmethod
    def log_densities(self, frames: FloatArray, missing_mask: np.ndarray | None = None) -> FloatArray:
        """Compute the (frames, K) log-densities of the observed channels."""

    def statistics(self, frames: FloatArray, posteriors: FloatArray, missing_mask: np.ndarray | None = None) -> Any:
        """Keep the frames and their posteriors, for a family that has no sufficient statistics of fixed size."""
        return WeightedFrames([(frames, posteriors.T.copy())])

    def evaluate_frames(self, sequences: Sequences) -> Evaluation:
        log_densities = self.log_densities(sequences.frames, sequences.missing_mask)
        compute_statistics = partial(self.statistics, sequences.frames, missing_mask=sequences.missing_mask)
        return Evaluation(log_densities, compute_statistics, check_input=False)

    def extrapolate_parameters(self: Any, previous: Any, factor: float) -> Emissions:
        fields = {
            name: extrapolate_positive(getattr(self, name), getattr(previous, name), factor)
            for name in self.positive_fields
        }
        return replace(self, **fields)


@dataclass(eq=False)
class WeightedFrames:
    """Blocks of (frames, m) values, each with its (K, frames) posteriors."""

    blocks: list[tuple[FloatArray, FloatArray]] = field(default_factory=list)

    def __add__(self, other: "WeightedFrames") -> "WeightedFrames":
        return WeightedFrames(self.blocks + other.blocks)

    def generate_channels(self) -> Iterator[tuple[FloatArray, FloatArray]]:
        """Yield the (n,) observed values of each channel, with their (K, n) weights."""
        weights = np.hstack([weights for _, weights in self.blocks])
        for values in np.hstack([frames.T for frames, _ in self.blocks]):
            observed_mask = ~np.isnan(values)
            yield values[observed_mask], weights if observed_mask.all() else weights.compress(observed_mask, axis=1)


class ExponentialFamilyEmissions(ChannelEmissions):
    """Log-densities that are linear in f features of each value, whose sums are therefore sufficient statistics."""

    feature_count: ClassVar[int]

    @abstractmethod
    def write_features(self, values: FloatArray, out: FloatArray) -> None:
        """Write the (f, m, n) features of (m, n) `values`, which may be NaN, to `out`."""

    @abstractmethod
    def compute_coefficients(self) -> FloatArray:
        """Compute the (f, K, m) weights of the features. That of an indicator feature may be -inf."""

    @cached_property
    def _coefficients(self) -> tuple[FloatArray, FloatArray | None]:
        """The finite (f * m, K) coefficients, and indicators of those that were -inf, if any were."""
        coefficients = np.hstack(list(self.compute_coefficients())).T
        impossible_mask = np.isneginf(coefficients)
        indicators = impossible_mask.astype(float) if impossible_mask.any() else None
        return np.where(impossible_mask, 0, coefficients), indicators

    def log_densities(self, frames: FloatArray, missing_mask: np.ndarray | None = None) -> FloatArray:
        coefficients, impossible = self._coefficients
        log_densities = np.empty((len(frames), coefficients.shape[1]))
        for rows, features in self._generate_features(frames, missing_mask):
            with np.errstate(over="ignore"):  # an extreme value has log-density -inf
                np.matmul(features.T, coefficients, out=log_densities[rows])
            if impossible is not None and features[impossible.any(axis=1)].any():
                log_densities[rows][features.T @ impossible > 0] = -np.inf
        return log_densities

    def statistics(
        self, frames: FloatArray, posteriors: FloatArray, missing_mask: np.ndarray | None = None
    ) -> FloatArray:
        """Compute the (f, K, m) weighted sums of the features."""
        sums = np.zeros((self.feature_count * frames.shape[1], posteriors.shape[1]))
        for rows, features in self._generate_features(frames, missing_mask):
            sums += features @ posteriors[rows]
        return sums.reshape(self.feature_count, frames.shape[1], -1).transpose(0, 2, 1)

    def _generate_features(
        self, frames: FloatArray, missing_mask: np.ndarray | None
    ) -> Iterator[tuple[slice, FloatArray]]:
        """Yield the rows and the (f * m, n) features of each chunk. Those of a missing value are 0."""
        chunk_length = 1 + _CHUNK_SIZE // frames.shape[1]
        for start in range(0, len(frames), chunk_length):
            rows = slice(start, start + chunk_length)
            values = np.ascontiguousarray(frames[rows].T)
            features = np.empty((self.feature_count, *values.shape))
            self.write_features(values, features)
            if missing_mask is not None:
                features.reshape(self.feature_count, -1)[:, np.flatnonzero(missing_mask[rows].T)] = 0
            yield rows, features.reshape(-1, values.shape[1])


def estimate_scale(frames: FloatArray) -> RobustScale:
    """Estimate the center, the scale and the variance floor of training frames that have no missing values."""
    return RobustScale.from_frames(frames, np.array([len(frames)]), "X")
