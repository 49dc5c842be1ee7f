"""Align a query with a range of a long series, with both ends open, resuming from the costs at the range's boundary."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import floor, inf, isclose

import numpy as np

from fastdtw._engine.pairing import make_native_pair, make_pair_from_arrays
from fastdtw._engine.search.request import ARGUMENT_NAMES
from fastdtw._engine.search.subsequences import read_frames
from fastdtw._inputs.metrics.parsing import Metric
from fastdtw._inputs.series import read_array_like
from fastdtw._kernels import warp
from fastdtw._kernels.pairs import PairBlock
from fastdtw._runtime.scheduling import Callback
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.steps import BaseSteps, StepPattern

NO_MATCH = (inf, 0)
# The points of a read, and the rows of accumulated costs over them, stay in the L2 cache.
_VALUES_PER_READ = 1 << 15
_MIN_READ_LENGTH = 1 << 10  # points
_MAX_READ_LENGTH = 1 << 13
_MAX_EXACT_TRACE_LENGTH = 1 << 12


def check_variable_length_steps(steps: BaseSteps) -> None:
    """Raise ValueError if `steps` cannot compare matches of different lengths."""
    if steps.is_independent:
        raise ValueError(
            f"steps={steps!r} would match each channel with a different span; pass a window or znormalize=True"
        )
    if steps.penalty_lengths:
        raise ValueError("penalties that vary by column need matches of one length; pass a window, or use align")
    steps.check_open_ends()


def compute_slope_range(steps: BaseSteps) -> tuple[float, float]:
    """Compute the minimum and the maximum number of series points that a path advances per query point."""
    if not isinstance(steps, StepPattern):
        return 0, inf
    slopes = [move.columns / move.rows if move.rows else inf for move in steps.moves]
    return min(slopes) if min(slopes) < inf else 0, max(slopes)


@dataclass(slots=True)
class Scanner:
    """The open-ended alignment of a query with a series. All indices refer to the whole series.

    A boundary is the last `boundary_width` columns of accumulated costs, as the bytes of a (len(query), width) array.
    None stands for a boundary that no path crosses. No path includes a missing frame.
    """

    query: FloatArray
    series: np.ndarray  # the points from index `offset` on, in any real dtype
    offset: int
    metric: Metric
    steps: BaseSteps
    boundary_width: int = field(init=False)
    min_match_length: int = field(init=False)

    def __post_init__(self) -> None:
        self.boundary_width = self.steps.compiled.max_column_step or 1
        min_slope, _ = compute_slope_range(self.steps)
        self.min_match_length = floor(min_slope * (len(self.query) - 1)) + 1

    @property
    def boundary_size(self) -> int:
        """The number of accumulated costs in a boundary."""
        return len(self.query) * self.boundary_width

    def scan_range(
        self, start: int, stop: int, boundary: bytes | None, callback: Callback = None
    ) -> tuple[tuple[float, int], bytes | None]:
        """Return the distance and the last index of the best match that ends in the range, and the next boundary."""
        best_match = NO_MATCH
        read_length = min(max(_VALUES_PER_READ // self.series[0].size, _MIN_READ_LENGTH), _MAX_READ_LENGTH)
        read_length = max(read_length, self.boundary_width)
        for first in range(start, stop, read_length):
            last = min(first + read_length, stop)
            read_start = first if boundary is None else first - self.boundary_width
            values, missing_mask = self._read_range(read_start, last)
            entry_boundary = boundary
            boundary = None
            for run_start, run_stop in self._split_at_gaps(missing_mask, first - read_start, last - read_start):
                if run_start > first - read_start:
                    entry_boundary = None
                column_offset = run_start if entry_boundary is None else 0
                pair = self._make_pair(values[column_offset:run_stop])
                if callback is not None:
                    callback(0)
                    pair.callback = callback
                distance, column, exit_boundary = warp.search_chunk(pair, self.steps.compiled, entry_boundary)
                if distance < best_match[0]:
                    best_match = distance, read_start + column_offset + column
                if run_stop == len(values):
                    boundary = exit_boundary
        return best_match, boundary

    def trace_path(self, distance: float, end: int, min_start: int) -> IndexArray:
        """Recover the path with this distance and last index, widening the range before it until the path fits."""
        width = 2 * len(self.query)
        while True:
            start = max(end + 1 - width, min_start)
            values, missing_mask = self._read_range(start, end + 1)
            if missing_mask is not None:
                start = min_start = start + int(np.flatnonzero(missing_mask)[-1]) + 1
            pair = self._make_pair(values[start - end - 1 :])
            pair.set_open_ends(True, False)
            warp.compute_paths(pair, self.steps.compiled)
            # Extreme values change how the costs of a range are rounded, so the exact distance may never recur.
            is_close = width > _MAX_EXACT_TRACE_LENGTH and isclose(pair.distance, distance, rel_tol=1e-14)
            if pair.distance == distance or start == min_start or is_close:
                path = pair.get_path()
                path[:, 1] += start
                return path
            width *= 4

    def check_overflow(self) -> None:
        """Raise OverflowError if the first points have a path whose cost overflows, which a scan reports as inf."""
        values, _ = self._read_range(self.offset, self.offset + 4 * self.boundary_size)
        pair = self._make_pair(values)
        pair.set_open_ends(True, True)
        warp.compute_distances(pair, self.steps.compiled)

    def _read_range(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the points from `start` to `stop`, and the mask of the missing ones if there are any."""
        values = self.series[start - self.offset : stop - self.offset]
        if self.metric.allows_nan:
            return read_array_like(values, ARGUMENT_NAMES[1]).values, None
        frames = read_frames(values, ARGUMENT_NAMES[1], start)
        return frames.values.reshape(values.shape), frames.missing_mask

    def _split_at_gaps(self, missing_mask: np.ndarray | None, start: int, stop: int) -> Iterator[tuple[int, int]]:
        """Iterate over the runs of observed frames in a range, except inner runs that are too short for a match."""
        if missing_mask is None:
            return iter([(start, stop)])
        edges = start + np.flatnonzero(np.diff(missing_mask[start:], prepend=True, append=True))
        starts = edges[::2]
        stops = edges[1::2]
        is_kept = (stops - starts >= self.min_match_length) | (starts == start) | (stops == stop)
        return zip(starts[is_kept].tolist(), stops[is_kept].tolist(), strict=True)

    def _make_pair(self, values: np.ndarray) -> PairBlock:
        # Weights and coordinates need validation, whose errors name the arguments.
        pair = None if self.metric.has_channel_options else make_native_pair(self.query, values, self.metric)
        return pair or make_pair_from_arrays(self.query, values, self.metric, ARGUMENT_NAMES)
