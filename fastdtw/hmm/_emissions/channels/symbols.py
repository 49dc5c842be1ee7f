"""The categorical distribution, for channels of integer symbols. Each channel has its own alphabet."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from fastdtw._models.probabilities import compute_log_probabilities
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._emissions.base import Evaluation, Partition
from fastdtw.hmm._emissions.categorical import CategoricalEmissions
from fastdtw.hmm._emissions.channels.base import ChannelEmissions
from fastdtw.hmm._sequences import Sequences


@dataclass(frozen=True, eq=False)
class SymbolEmissions(ChannelEmissions):
    """One `CategoricalEmissions` per channel, evaluated together through one table of log-probabilities.

    For each channel, the table has a row per symbol, a row for all larger symbols, and a row for a missing value.
    """

    probabilities: list[FloatArray]  # (K, symbol count) for each channel

    @classmethod
    def initial(cls, frames: FloatArray, states: int) -> "SymbolEmissions":
        return cls([np.tile(np.bincount(symbols) / len(frames), (states, 1)) for symbols in frames.T.astype(np.intp)])

    @property
    def free_parameters(self) -> int:
        return sum(channel.free_parameters for channel in self._channels)

    @cached_property
    def _channels(self) -> list[CategoricalEmissions]:
        return [CategoricalEmissions(probabilities) for probabilities in self.probabilities]

    @cached_property
    def _table(self) -> FloatArray:
        extra_rows = np.tile([[0.0], [1.0]], len(self.probabilities[0]))
        return compute_log_probabilities(np.vstack([part for p in self.probabilities for part in (p.T, extra_rows)]))

    @cached_property
    def _symbol_counts(self) -> IndexArray:
        return np.array([channel.symbol_count for channel in self._channels])

    @cached_property
    def _offsets(self) -> IndexArray:
        """The first row of each channel in `_table`."""
        return np.append(0, (self._symbol_counts[:-1] + 2).cumsum())

    def log_densities(self, frames: FloatArray, missing_mask: np.ndarray | None = None) -> FloatArray:
        return self._encode_one_hot(frames, missing_mask) @ self._table

    def evaluate_frames(self, sequences: Sequences) -> Evaluation:
        frames = sequences.frames
        if frames.shape[1] > 1 or len(self._table) > len(frames):  # the kernels preprocess every row that they get
            return super().evaluate_frames(sequences)
        compute_statistics = partial(self.statistics, frames, missing_mask=sequences.missing_mask)
        row_indices = self._compute_row_indices(frames, sequences.missing_mask)
        return Evaluation(self._table, compute_statistics, row_indices, check_input=False)

    def statistics(
        self, frames: FloatArray, posteriors: FloatArray, missing_mask: np.ndarray | None = None
    ) -> FloatArray:
        """Compute the expected count of each row of `_table` in each state."""
        return self._encode_one_hot(frames, missing_mask).T @ posteriors

    def updated(self, statistics: FloatArray, params: str) -> "SymbolEmissions":
        return _join_channels(
            channel.updated(statistics[offset : offset + channel.symbol_count].T, params)
            for channel, offset in zip(self._channels, self._offsets, strict=True)
        )

    def extrapolate_parameters(self, previous: Any, factor: float) -> "SymbolEmissions":
        pairs = zip(self._channels, previous._channels, strict=True)
        return _join_channels(channel.extrapolate_parameters(earlier, factor) for channel, earlier in pairs)

    def compute_means(self) -> FloatArray:
        return np.hstack([channel.compute_means() for channel in self._channels])

    def compute_cdf(self, values: FloatArray) -> FloatArray:
        return np.dstack([channel.compute_cdf(values[:, [index]]) for index, channel in enumerate(self._channels)])

    def sample(self, states: IndexArray, rng: np.random.Generator) -> IndexArray:
        return np.hstack([channel.sample(states, rng) for channel in self._channels])

    def embed_frames(self, frames: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Scale the context embedding of each channel, so that it weighs as much as a numeric one."""
        pairs = zip(self._channels, frames.T.astype(np.intp), strict=True)
        embeddings = [channel.embed_frames(symbols, rng) for channel, symbols in pairs]
        return np.hstack([points / (np.sqrt(points.var(axis=0).sum()) or 1) for points in embeddings])

    def fit_partition(self, partition: Partition, params: str, rng: np.random.Generator) -> "SymbolEmissions":
        return _join_channels(
            channel.fit_partition(replace(partition, frames=symbols), params, rng)
            for channel, symbols in zip(self._channels, partition.frames.T.astype(np.intp), strict=True)
        )

    def _compute_row_indices(self, frames: FloatArray, missing_mask: np.ndarray | None) -> IndexArray:
        """Compute the row in `_table` of each value, flattened."""
        if missing_mask is not None or frames.max() > self._symbol_counts.min():
            frames = np.fmin(np.minimum(frames, self._symbol_counts), self._symbol_counts + 1)  # fmin replaces NaN
        row_indices = frames.astype(np.intp)
        row_indices += self._offsets
        return row_indices.ravel()

    def _encode_one_hot(self, frames: FloatArray, missing_mask: np.ndarray | None) -> csr_array:
        row_starts = np.arange(0, frames.size + 1, frames.shape[1])
        arrays = (np.ones(frames.size), self._compute_row_indices(frames, missing_mask), row_starts)
        return csr_array(arrays, shape=(len(frames), len(self._table)))


def _join_channels(channels: Iterable[CategoricalEmissions]) -> SymbolEmissions:
    return SymbolEmissions([channel.probabilities for channel in channels])
