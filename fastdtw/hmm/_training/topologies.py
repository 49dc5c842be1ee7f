"""What the search for a good optimum needs from each topology: partitions of the frames, and moves between them.

A partition is one label per frame of a sample of the training data. It implies the initial parameters of a run.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastdtw._typing import FloatArray, IndexArray
from fastdtw.hmm._chain import MarkovChain
from fastdtw.hmm._clustering import compute_ranks, find_farthest_points, standardize_by_noise
from fastdtw.hmm._counts import count_pairs
from fastdtw.hmm._emissions.base import Emissions, Partition
from fastdtw.hmm._inference import evaluate_block
from fastdtw.hmm._sequences import Sequences, select_frames
from fastdtw.hmm._training import clustering_methods as methods
from fastdtw.hmm._training.segmentation import label_segments, segment_sequences

_MIN_SAMPLE_SIZE = 4096  # frames
_SAMPLE_SIZE_PER_STATE = 128  # frames
_SEGMENT_LENGTH = 64  # consecutive frames
_SAMPLE_SEQUENCE_COUNT = 32
_MAX_DEFAULT_N_INIT = 16
_MAX_SEGMENTED_STATE_COUNT = 64  # the time of optimal segmentation is cubic in the state count

_CLUSTERING_CYCLE = (
    methods.cluster_by_local_scale,
    methods.cluster_by_local_mean,
    methods.cluster_by_rank,
    methods.cluster_by_nearest_seed,
    methods.cluster_by_local_mean_and_scale,
    methods.cluster_by_value,
)

Initialization = tuple[MarkovChain, Partition]


@dataclass(eq=False)
class Topology(ABC):
    """The training data, with missing values imputed, and the means to partition it."""

    sequences: Sequences
    emissions: Emissions
    state_count: int
    has_preset_emissions: bool  # whether the user has set the primary emission parameter
    rng: np.random.Generator

    @property
    @abstractmethod
    def default_n_init(self) -> int:
        """The number of initializations if `n_init` is None."""

    @abstractmethod
    def generate_initializations(self) -> Iterator[Initialization]:
        """Yield initializations for as long as they can differ, which may be indefinitely."""

    @abstractmethod
    def estimate_chain(self, labels: IndexArray) -> MarkovChain:
        """Estimate a chain from the labels of `sample`. Every transition that the topology allows is positive."""

    @abstractmethod
    def list_merges(self, losses: FloatArray) -> list[tuple[int, int]]:
        """List pairs of states to merge, lower index first, given the (K, K) loss of replacing a state by another."""

    @abstractmethod
    def generate_splits(self, rows: IndexArray) -> Iterator[IndexArray]:
        """Yield ways to label the `rows` of `sample`, which form one state, with 0 and 1."""

    @abstractmethod
    def _select_sample(self) -> tuple[IndexArray, IndexArray]:
        """Return the rows of the sample, and the lengths of its sequences."""

    @cached_property
    def sample(self) -> Sequences:
        """The frames that are partitioned, which bounds the time of that for large data."""
        rows, lengths = self._select_sample()
        sample = select_frames(self.sequences, rows)
        sample.lengths = lengths
        if self.sequences.known_states is not None:
            sample.known_states = self.sequences.known_states[rows]
        return sample

    @cached_property
    def points(self) -> FloatArray:
        """The embedding of `sample`."""
        return self.emissions.embed_frames(self.sample.frames, self.rng)

    @property
    def is_searchable(self) -> bool:
        """Whether partitions can lead to different optima."""
        known_states = self.sequences.known_states
        is_fully_labeled = known_states is not None and known_states.min() >= 0
        return self.state_count > 1 and not self.has_preset_emissions and not is_fully_labeled

    def create_initialization(
        self, labels: IndexArray, is_by_location: bool = False, is_random: bool = False
    ) -> Initialization:
        """Create the chain and the partition that the labels of `sample` imply. Known states override them."""
        labels = _apply_known_states(labels, self.sample.known_states)
        partition = Partition(self.sample.frames, labels, self.state_count, is_by_location, is_random)
        return self.estimate_chain(labels), partition

    def align_labels(self, labels: IndexArray) -> IndexArray:
        """Renumber the labels of `sample` to agree with the known states, if the topology allows that."""
        return labels


class ErgodicTopology(Topology):
    """Any state may follow any other, so partitions come from clustering."""

    @property
    def default_n_init(self) -> int:
        return min(3 * self.state_count - 1, _MAX_DEFAULT_N_INIT)  # more states have more local optima

    def generate_initializations(self) -> Iterator[Initialization]:
        state_count = self.state_count
        known_states = self.sequences.known_states
        if known_states is not None and not self.has_preset_emissions:
            is_fully_labeled = known_states.min() >= 0
            if is_fully_labeled or len(np.unique(known_states)) > state_count:  # every state occurs, besides -1
                rows = np.flatnonzero(known_states >= 0)
                partition = Partition(self.sequences.frames[rows], known_states[rows], state_count, False)
                yield self.estimate_chain(known_states), partition
            if is_fully_labeled:
                return
        if not self.is_searchable:
            labels = evaluate_block(self.emissions, self.sample, state_count).expand_rows().argmax(axis=1)
            yield MarkovChain.create_uniform(state_count), self.create_initialization(labels, is_by_location=True)[1]
            return
        for cluster_points in itertools.chain([methods.cluster_by_value], itertools.cycle(_CLUSTERING_CYCLE)):
            labels = self.align_labels(cluster_points(self.points, state_count, self.rng))
            is_by_location = cluster_points in (methods.cluster_by_value, methods.cluster_by_nearest_seed)
            yield self.create_initialization(labels, is_by_location, is_random=True)

    def estimate_chain(self, labels: IndexArray) -> MarkovChain:
        state_count = self.state_count
        rows = np.flatnonzero((labels[:-1] >= 0) & (labels[1:] >= 0))
        counts = count_pairs(labels[rows], labels[rows + 1], (state_count, state_count))
        counts += (1 + 0.05 * counts.sum(axis=1, keepdims=True)) / state_count
        return MarkovChain(np.full(state_count, 1 / state_count), counts / counts.sum(axis=1, keepdims=True))

    def list_merges(self, losses: FloatArray) -> list[tuple[int, int]]:
        nearest_states = (losses + np.diag(np.full(self.state_count, np.inf))).argmin(axis=1)
        return sorted({(min(pair), max(pair)) for pair in enumerate(nearest_states.tolist())})

    def generate_splits(self, rows: IndexArray) -> Iterator[IndexArray]:
        points = self.emissions.embed_frames(self.sample.frames[rows], self.rng)  # in units of this state's noise
        for cluster_points in (methods.cluster_by_value, methods.cluster_by_local_mean_and_scale):
            yield cluster_points(points, 2, self.rng)

    def align_labels(self, labels: IndexArray) -> IndexArray:
        known_states = self.sample.known_states
        if known_states is None:
            return labels
        from scipy.optimize import linear_sum_assignment  # slow to import

        known_mask = known_states >= 0
        confusion_matrix = count_pairs(labels[known_mask], known_states[known_mask], (self.state_count,) * 2)
        _, permutation = linear_sum_assignment(confusion_matrix, maximize=True)
        return permutation[labels]

    def _select_sample(self) -> tuple[IndexArray, IndexArray]:
        """Sample segments at random, plus those around outliers and known states, so that rare states are included."""
        sequences = self.sequences
        frame_count = len(sequences.frames)
        sample_size = max(_MIN_SAMPLE_SIZE, _SAMPLE_SIZE_PER_STATE * self.state_count)
        if frame_count <= sample_size:
            return np.arange(frame_count), sequences.lengths
        segments = [self.rng.choice(frame_count // _SEGMENT_LENGTH, sample_size // _SEGMENT_LENGTH, replace=False)]
        if sequences.frames.ndim == 2:
            outlier_rows = find_farthest_points(standardize_by_noise(sequences.frames), 2 * self.state_count)
            segments.append(outlier_rows // _SEGMENT_LENGTH)
        if sequences.known_states is not None:
            _, first_rows = np.unique(sequences.known_states, return_index=True)
            segments.append(first_rows // _SEGMENT_LENGTH)
        rows = (np.unique(np.concatenate(segments))[:, None] * _SEGMENT_LENGTH + np.arange(_SEGMENT_LENGTH)).ravel()
        rows = rows[rows < frame_count]
        return rows, np.array([len(rows)])


class LeftToRightTopology(Topology):
    """A sequence visits the states in order, so partitions come from segmentation."""

    @property
    def default_n_init(self) -> int:
        return 3 if self.state_count <= _MAX_SEGMENTED_STATE_COUNT else 1

    @property
    def is_searchable(self) -> bool:
        return super().is_searchable and self.sequences.lengths.max() >= self.state_count

    def generate_initializations(self) -> Iterator[Initialization]:
        yield self._segment_uniformly()
        if not self.is_searchable:
            return
        lengths = self.sample.lengths
        if self.state_count <= _MAX_SEGMENTED_STATE_COUNT:
            yield self.create_initialization(segment_sequences(self.points, lengths, self.state_count))
            yield self.create_initialization(segment_sequences(compute_ranks(self.points), lengths, self.state_count))
        while True:
            fractions = np.r_[0, np.sort(self.rng.random(self.state_count - 1)), 1]
            spare_lengths = lengths[:, None] - self.state_count  # after one frame for each state
            boundaries = np.rint(fractions * spare_lengths).astype(np.intp) + np.arange(self.state_count + 1)
            yield self.create_initialization(label_segments(boundaries), is_random=True)

    def estimate_chain(self, labels: IndexArray) -> MarkovChain:
        mean_durations = np.bincount(labels, minlength=self.state_count) / len(self.sample.lengths)
        advance_probabilities = np.append(1 / np.maximum(mean_durations[:-1], 2), 0)
        transitions = np.diag(1 - advance_probabilities) + np.diag(advance_probabilities[:-1], k=1)
        return MarkovChain(np.eye(self.state_count)[0], transitions)

    def list_merges(self, losses: FloatArray) -> list[tuple[int, int]]:
        return list(itertools.pairwise(range(self.state_count)))

    def generate_splits(self, rows: IndexArray) -> Iterator[IndexArray]:
        _, durations = np.unique(self.sample.offsets.searchsorted(rows, side="right"), return_counts=True)
        divisible_mask = np.repeat(durations > 1, durations)
        if not divisible_mask.any():
            return
        labels = np.zeros(len(rows), np.intp)
        points = self.emissions.embed_frames(self.sample.frames[rows[divisible_mask]], self.rng)
        labels[divisible_mask] = segment_sequences(points, durations[durations > 1], 2)
        yield labels

    def _segment_uniformly(self) -> Initialization:
        """Divide each sequence into equal segments. One with fewer frames than states advances on every frame."""
        sequences = self.sequences
        lengths = sequences.lengths
        times = np.arange(len(sequences.frames)) - np.repeat(sequences.offsets, lengths)
        labels = times * self.state_count // np.repeat(np.maximum(lengths, self.state_count), lengths)
        labels = _apply_known_states(labels, sequences.known_states)
        partition = Partition(sequences.frames, labels, self.state_count, is_by_location=sequences.known_states is None)
        return MarkovChain.create_left_to_right(self.state_count, lengths.mean()), partition

    def _select_sample(self) -> tuple[IndexArray, IndexArray]:
        """Select evenly spaced sequences among those that are long enough to visit every state."""
        lengths = self.sequences.lengths
        indices = np.flatnonzero(lengths >= self.state_count)
        indices = indices[:: -(-len(indices) // _SAMPLE_SEQUENCE_COUNT)]
        rows = np.flatnonzero(np.repeat(np.isin(np.arange(len(lengths)), indices), lengths))
        return rows, lengths[indices]


def _apply_known_states(labels: IndexArray, known_states: IndexArray | None) -> IndexArray:
    return labels if known_states is None else np.where(known_states >= 0, known_states, labels)
