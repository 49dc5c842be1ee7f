"""A product of emission families, each of which models some of the channels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._emissions.base import Emissions, Evaluation, Partition
from fastdtw.hmm._forecast import Forecast, ForecastContext
from fastdtw.hmm._sequences import Sequences

_ALL_PARAMS = "emcl"  # the parameter codes of every family that can be a factor


class ChannelGroup(NamedTuple):
    """The channels that one family models."""

    name: str
    channels: list[int]

    def select_columns(self, array: np.ndarray) -> np.ndarray:
        """Return this group's columns of `array`, contiguous."""
        return array if len(self.channels) == array.shape[1] else array.take(self.channels, axis=1)


@dataclass(eq=False)
class _FactorStatistics:
    """The sufficient statistics of each factor."""

    items: list[Any]

    def __add__(self, other: "_FactorStatistics") -> "_FactorStatistics":
        return _FactorStatistics([first + second for first, second in zip(self.items, other.items, strict=True)])


@dataclass(frozen=True, eq=False)
class IndependentEmissions(Emissions):
    """One factor per group of channels. Each factor marginalizes its missing values, and handles empty states."""

    groups: list[ChannelGroup]
    factors: list[Emissions]

    @property
    def free_parameters(self) -> int:
        return sum(factor.free_parameters for factor in self.factors)

    @property
    def supports_partial_frames(self) -> bool:
        return True

    def get_channel_count(self) -> int:
        return sum(len(group.channels) for group in self.groups)

    def log_densities(self, frames: FloatArray) -> FloatArray:
        return self.evaluate_frames(Sequences(frames, np.array([len(frames)]), np.isnan(frames))).expand_rows()

    def evaluate_frames(self, sequences: Sequences) -> Evaluation:
        evaluations = [self._evaluate_factor(group, factor, sequences) for group, factor in self._get_pairs()]
        functions = [evaluation.compute_statistics for evaluation in evaluations]

        def compute_statistics(posteriors: FloatArray) -> _FactorStatistics:
            return _FactorStatistics([function(posteriors) for function in functions])

        if len(evaluations) == 1:
            return evaluations[0]._replace(compute_statistics=compute_statistics)
        log_densities = evaluations[0].expand_rows()
        for evaluation in evaluations[1:]:
            log_densities += evaluation.expand_rows()
        return Evaluation(log_densities, compute_statistics, check_input=False)

    def updated(self, statistics: _FactorStatistics, params: str) -> "IndependentEmissions":
        return self._replace_factors(
            factor.updated(item, _ALL_PARAMS) for factor, item in zip(self.factors, statistics.items, strict=True)
        )

    def extrapolate_parameters(self, previous: Any, factor: float) -> "IndependentEmissions":
        pairs = zip(self.factors, previous.factors, strict=True)
        return self._replace_factors(current.extrapolate_parameters(earlier, factor) for current, earlier in pairs)

    def sample(self, states: IndexArray, rng: np.random.Generator) -> FloatArray:
        return self._merge_channels([factor.sample(states, rng) for factor in self.factors])

    def forecast_frames(self, context: ForecastContext, quantiles: FloatArray) -> Forecast:
        forecasts = [
            factor.forecast_frames(replace(context, frames=group.select_columns(context.frames)), quantiles)
            for group, factor in self._get_pairs()
        ]
        return Forecast(*map(self._merge_channels, zip(*forecasts, strict=True)))

    def embed_frames(self, frames: FloatArray, rng: np.random.Generator) -> FloatArray:
        return np.hstack(
            [factor.embed_frames(group.select_columns(frames), rng) for group, factor in self._get_pairs()]
        )

    def fit_partition(self, partition: Partition, params: str, rng: np.random.Generator) -> "IndependentEmissions":
        return self._replace_factors(
            factor.fit_partition(replace(partition, frames=group.select_columns(partition.frames)), _ALL_PARAMS, rng)
            for group, factor in self._get_pairs()
        )

    def _get_pairs(self) -> Iterable[tuple[ChannelGroup, Emissions]]:
        return zip(self.groups, self.factors, strict=True)

    def _replace_factors(self, factors: Iterable[Emissions]) -> "IndependentEmissions":
        return IndependentEmissions(self.groups, list(factors))

    def _evaluate_factor(self, group: ChannelGroup, factor: Emissions, sequences: Sequences) -> Evaluation:
        frames = group.select_columns(sequences.frames)
        missing_mask = None if sequences.missing_mask is None else group.select_columns(sequences.missing_mask)
        if missing_mask is not None and not missing_mask.any():
            missing_mask = None
        return factor.evaluate_frames(Sequences(frames, sequences.lengths, missing_mask))

    def _merge_channels(self, arrays: Iterable[np.ndarray]) -> FloatArray:
        """Join one array per group along the last axis, in the order of the channels."""
        order = np.argsort([channel for group in self.groups for channel in group.channels])
        return np.concatenate(list(arrays), axis=-1, dtype=float).take(order, axis=-1)
