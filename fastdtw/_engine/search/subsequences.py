"""The frames of a chunk, and its subsequences of one length: gaps, z-normalization and lower bounds."""

from math import inf
from typing import Any, NamedTuple

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.pairwise.blocks import make_block
from fastdtw._inputs.collection import Collection
from fastdtw._inputs.missing import check_no_infinity, fill_masked
from fastdtw._kernels import warp
from fastdtw._kernels.pairs import LANES, MagnitudeClass, MetricType, PairBlock, classify_magnitudes
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.windows import parse_window

FIRST_INDEX = np.zeros(1, np.intp)
BOUND_TOLERANCE = 1e-6  # relative, and absolute per z-normalized point; far above the rounding error of a bound
SKIP_FRAME_HINT = "replace it with NaN to skip that frame"
_MIN_BOUNDED_LENGTH = LANES
_MAX_GRID_STRIDE = 16
_ORDINARY, _EXTREME, _NOT_FINITE = map(int, MagnitudeClass)


class Frames(NamedTuple):
    """Consecutive frames of a series, in the form that the kernels read."""

    values: FloatArray  # (frame_count, channel_count); zeros in each missing frame
    frame_shape: tuple[int, ...]  # of the input
    magnitude: int  # the `MagnitudeClass` of `values`
    missing_mask: np.ndarray | None  # (frame_count,), or None if no frame is missing
    name: str  # of the parameter, for error messages
    offset: int  # the index of the first frame in the whole series

    @property
    def is_ordinary(self) -> bool:
        """Whether all values are finite, and no squared difference can overflow or underflow."""
        return self.magnitude == _ORDINARY


def read_frames(values: np.ndarray, name: str, offset: int = 0, allows_gaps: bool = True) -> Frames:
    """Convert a nonempty array of any real dtype. A frame with a NaN or masked channel is missing.

    Infinity raises ValueError. With ``allows_gaps=False``, all values are kept for a custom metric, masked ones as NaN.
    """
    array = np.ascontiguousarray(fill_masked(values), float)
    if not array.flags.aligned:
        array = array.copy()
    frames = array.reshape(len(array), -1)
    magnitude = _classify_frames(frames)
    missing_mask = None
    if magnitude == _NOT_FINITE and allows_gaps:
        check_no_infinity(array, name, SKIP_FRAME_HINT, offset)
        missing_mask = np.isnan(frames).any(axis=1)
        frames = np.where(missing_mask[:, None], 0.0, frames)
        magnitude = _classify_frames(frames)
    return Frames(frames, values.shape[1:], magnitude, missing_mask, name, offset)


def find_gap_free_starts(frames: Frames, length: int) -> np.ndarray:
    """Return a mask of the starts whose subsequence of `length` frames has no missing frame."""
    if frames.missing_mask is None:
        return np.ones(len(frames.values) - length + 1, bool)
    missing_counts = np.append(0, frames.missing_mask.cumsum())
    return missing_counts[length:] == missing_counts[:-length]


def extract_subsequences(frames: Frames, starts: IndexArray, length: int, znormalize: bool) -> Collection:
    """Return the subsequences at these indices of `frames`: views, or z-normalized copies."""
    values = frames.values
    offsets = starts
    magnitude = frames.magnitude
    if znormalize:
        normalized = np.empty((len(starts), length, values.shape[1]))
        warp.normalize_subsequences(values, starts, magnitude == _EXTREME, normalized)
        values = normalized.reshape(-1, values.shape[1])
        offsets = np.arange(0, len(values), length, dtype=np.intp)
        magnitude = _ORDINARY
    return Collection(
        values,
        offsets,
        np.full(len(starts), length, np.intp),
        np.full(len(starts), magnitude, np.uint8),
        frame_shape=frames.frame_shape,
        name=frames.name,
        source_indices=starts + frames.offset,
    )


def add_bound_tolerance(cutoff: Any, length: int) -> Any:
    """Raise a cutoff, or an array of them, so that a rounded lower bound above it proves that the distance is too."""
    return cutoff * (1 + BOUND_TOLERANCE) + BOUND_TOLERANCE * length


class LowerBounds:
    """LB_Kim, both forms of LB_Keogh and a single-precision DTW, from queries to every subsequence of a chunk.

    `query` has series of one length, already z-normalized if `znormalize` is set. The last bound needs
    z-normalization and one path for all channels; the others also hold under `Independent`.
    """

    def __init__(self, config: DistanceConfig, query: Collection, znormalize: bool):
        self._config = config
        self._query = query
        self._znormalize = znormalize
        self._length = int(query.lengths[0])
        self._prototype = self._make_prototype()
        if self._prototype is not None:
            self._values = query.frames[query.offsets[:, None] + np.arange(self._length)]
            # The corners are summed first. Adjacent points are correlated, so the others go from a coarse grid to a
            # fine one. Within a grid, the points far from the mean add most to a bound.
            deviations = abs(self._values - self._values.mean(axis=1, keepdims=True)).sum(axis=2)
            strides = np.gcd(np.arange(self._length), _MAX_GRID_STRIDE)
            strides[0] = strides[-1] = _MAX_GRID_STRIDE + 1
            self._orders = np.lexsort((-deviations, np.broadcast_to(-strides, deviations.shape)))

    def __reduce__(self) -> tuple[Any, ...]:
        return LowerBounds, (self._config, self._query, self._znormalize)

    def compute(self, frames: Frames, cutoff: float, use_warping: bool = True) -> FloatArray:
        """Bound each subsequence's distance from the first query, up to rounding.

        The bound is inf if the subsequence has a gap or exceeds `cutoff`, and 0 if no bound applies.
        ``use_warping=False`` omits the last bound, which is the tightest and the slowest.
        """
        bounds = np.zeros(len(frames.values) - self._length + 1)
        if self._prototype is not None and cutoff < inf and frames.is_ordinary and self._is_metric_compiled(frames):
            use_warping = use_warping and not self._config.steps.is_independent
            warp.bound_subsequences(
                self._prototype, self._orders[0], frames.values, self._znormalize, cutoff, bounds, use_warping
            )
        if frames.missing_mask is not None:
            bounds[~find_gap_free_starts(frames, self._length)] = inf
        return bounds

    def compute_pairs(self, frames: Frames, query_cutoffs: FloatArray, start_cutoffs: FloatArray) -> FloatArray:
        """Bound the distance from each query to each subsequence, under the larger of their two cutoffs.

        The bound is inf if it exceeds that cutoff, and 0 if no bound applies. Gaps are not excluded.
        """
        shape = len(query_cutoffs), len(start_cutoffs)
        if self._prototype is None or not frames.is_ordinary or not self._is_metric_compiled(frames):
            return np.zeros(shape)
        bounds = np.empty(shape)
        warp.bound_subsequence_pairs(
            self._prototype,
            self._values,
            self._orders,
            frames.values,
            self._znormalize,
            query_cutoffs,
            start_cutoffs,
            bounds,
            not self._config.steps.is_independent,
        )
        return bounds

    def _is_metric_compiled(self, frames: Frames) -> bool:
        """Return whether the metric is built in, or is a callable that equals a built-in one on these frames."""
        if not self._config.metric.is_custom:
            return True
        chunk = extract_subsequences(frames, FIRST_INDEX, len(frames.values), False)
        return not self._config.compile_metric(self._query, chunk).metric.is_custom

    def _make_prototype(self) -> PairBlock | None:
        """Create the pair that holds the query, the metric and the window, or return None if no bound is valid."""
        query = self._query
        metric = self._config.compile_metric(query).metric
        steps = self._config.channel_steps
        window = parse_window(self._config.window)
        is_separable = metric.metric_type in (MetricType.CITYBLOCK, MetricType.SQEUCLIDEAN) or (
            query.channel_count == 1 and metric.metric_type in (MetricType.EUCLIDEAN, MetricType.CHEBYSHEV)
        )
        if (
            not is_separable
            or metric.is_periodic
            or self._length < _MIN_BOUNDED_LENGTH
            or not steps.compiled.adds_every_cost
            or window.is_multiresolution
            or query.magnitudes[0] != _ORDINARY
        ):
            return None
        prototype = make_block(metric, query, query, FIRST_INDEX, FIRST_INDEX)
        window.constrain_pairs(prototype, steps)
        return prototype


def _classify_frames(frames: FloatArray) -> int:
    magnitudes = np.empty(1, np.uint8)
    classify_magnitudes(frames, np.array([len(frames)], np.intp), magnitudes)
    return magnitudes.item()
