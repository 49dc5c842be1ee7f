"""Online alignment of a stream with a reference."""

from math import inf
from threading import RLock
from typing import Any

import numpy as np

from fastdtw._engine.constraints import apply_constraints
from fastdtw._engine.pairing import make_pair_from_arrays
from fastdtw._inputs.dataframes.time_order import check_time_sorted
from fastdtw._inputs.metrics.parsing import parse_metric
from fastdtw._inputs.missing import check_finite, strip_padding
from fastdtw._inputs.scalars import check_integer, check_real
from fastdtw._inputs.series import check_not_empty, read_series
from fastdtw._kernels import warp
from fastdtw._public import public
from fastdtw._typing import Dist, FloatArray, IndexArray, SeriesLike
from fastdtw.steps import StepsLike, parse_steps
from fastdtw.streaming._chunks import CHUNK_NAME, ChunkReader, is_in_safe_range

_REFERENCE_NAME = "reference"


@public("fastdtw.streaming")
class OnlineAligner:
    """Follow a performance through a reference, frame by frame.

    With no `radius` and no `jump_penalty`, the index after each frame is the last one of
    ``align(frames_so_far, reference, open_end=True)``. No result depends on how the frames are split into chunks.
    An aligner can be pickled between updates.

    Parameters
    ----------
    reference : array-like of shape (m,) or (m, ...)
        The series to follow, with time on the first axis. It is copied.
    dist : None, float, str, PointMetric or callable, default=None
        The point cost, as in `fastdtw.align`. None is the absolute difference, summed over channels.
    steps : str, StepPattern or elastic measure, default="asymmetricP1"
        The allowed moves. The default follows between half and twice the reference's speed; "asymmetric" also allows
        a pause of any length.
    radius : int, optional
        Compare each frame only with the reference frames within this distance of the current index, so that the time
        per frame does not depend on m. By default, each frame is compared with all of them.
    open_begin : bool, default=False
        Whether the performance may start anywhere in the reference. `radius` then applies after `radius` frames.
    jump_penalty : float, optional
        The cost of continuing at any other index within `radius`, as after a repeat or a skip. By default there are
        no jumps. A jump is taken once staying has cost this much more; try three times the cost of unrelated frames.

    Attributes
    ----------
    cost : float
        The accumulated cost of the best path so far, including jump penalties. It is inf if `steps` allows no path,
        as when the performance outlasts the reference; the index then stays where it was.
    frame_count : int
        The number of frames received.

    See Also
    --------
    fastdtw.align : Align two complete series.
    StreamMatcher : Find occurrences of templates in a stream.

    Examples
    --------
    >>> from fastdtw.streaming import OnlineAligner
    >>> aligner = OnlineAligner([0, 2, 4, 6, 8, 10])
    >>> aligner.update([0, 2, 2, 4]).tolist()
    [0, 1, 1, 2]
    >>> aligner.update(8).tolist()
    [4]
    >>> aligner.cost
    1.0
    """

    def __init__(
        self,
        reference: SeriesLike,
        *,
        dist: Dist = None,
        steps: StepsLike = None,
        radius: int | None = None,
        open_begin: bool = False,
        jump_penalty: float | None = None,
    ):
        check_time_sorted(reference, _REFERENCE_NAME)
        series = read_series(reference, _REFERENCE_NAME)
        values = series.values
        check_not_empty(values, _REFERENCE_NAME)
        metric = parse_metric(dist)
        metric.check_layout(series.columns, values.shape[1:], _REFERENCE_NAME)
        if not metric.allows_nan:
            values = strip_padding(values)
            check_finite(values, _REFERENCE_NAME)
        self.__setstate__(
            {
                "reference": np.array(np.ma.filled(values, np.nan)),
                "columns": series.columns,
                "unit": series.unit,
                "dist": dist,
                "steps": parse_steps(steps, has_open_ends=True),
                "radius": None if radius is None else check_integer(radius, "radius", minimum=1),
                "open_begin": bool(open_begin),
                "jump_penalty": inf if jump_penalty is None else check_real(jump_penalty, "jump_penalty", minimum=0),
            }
        )

    @property
    def cost(self) -> float:
        return self._fill.cost

    @property
    def frame_count(self) -> int:
        return self._fill.frame_count

    def update(self, frames: Any) -> IndexArray:
        """Process the next frames. If this raises an exception, the aligner is unchanged.

        Parameters
        ----------
        frames : array-like of shape (count, ...), or one frame
            Frames with the shape of the reference's. As in `fastdtw.align`, a missing value raises ValueError.

        Returns
        -------
        ndarray of shape (count,)
            The index into the reference after each frame.
        """
        values = self._reader.read_chunk(frames)
        if len(values) == 0:
            return np.empty(0, np.intp)
        if self._metric.has_channel_options:
            self._metric.check_frames(values, CHUNK_NAME)
        with self._lock:
            if self._has_custom_costs:
                return self._fill_rows_or_roll_back(values.copy(), False)  # A callable may write to its arguments.
            if not is_in_safe_range(values):
                check_finite(values, CHUNK_NAME, "the aligner is unchanged, so omit that frame or impute it")
                return self._fill_rows_or_roll_back(values, True)
            return self._fill_rows(values) if len(values) == 1 else self._fill_rows_or_roll_back(values, False)

    def reset(self) -> None:
        """Discard all frames, to follow another performance."""
        options = self._options
        steps = options["steps"]
        reference = options["reference"]
        steps.check_has_path()
        pair = make_pair_from_arrays(reference, reference, self._metric, (_REFERENCE_NAME, _REFERENCE_NAME))
        apply_constraints(pair, None, steps, options["open_begin"], True)
        radius = -1 if options["radius"] is None else min(options["radius"], 1 << 30)
        with self._lock:
            self._fill = warp.OnlineFill(pair, steps.compiled, radius, options["jump_penalty"])
            self._has_custom_costs = pair.has_custom_costs
            self._reads_previous_frame = steps.compiled.reads_previous_frame
            self._previous_frame: FloatArray | None = None

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return {**self._options, "progress": self._get_progress()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._options = {key: value for key, value in state.items() if key != "progress"}
        self._lock = RLock()
        self._metric = parse_metric(state["dist"])
        self._reader = ChunkReader(
            state["reference"].shape[1:], state["columns"], state["unit"], "the reference", self._metric
        )
        self.reset()
        if "progress" in state:
            self._set_progress(state["progress"])

    def __repr__(self) -> str:
        length = len(self._options["reference"])
        return f"<OnlineAligner at index {self._fill.column} of {length}, after {self.frame_count} frames>"

    def _fill_rows(self, values: FloatArray) -> IndexArray:
        if not self._reads_previous_frame:
            return self._fill.update(values)
        if self._previous_frame is None:
            indices = self._fill.update(values)
        else:
            indices = self._fill.update(np.concatenate([self._previous_frame, values]), 1)
        self._previous_frame = values[-1:].copy()
        return indices

    def _fill_rows_or_roll_back(self, values: FloatArray, may_overflow: bool) -> IndexArray:
        """Process frames during which a callable may raise, a cost may overflow, or Ctrl-C may arrive."""
        progress = self._get_progress()
        had_path = self.cost < inf
        try:
            indices = self._fill_rows(values)
            if may_overflow and had_path and self.cost == inf:
                raise OverflowError(f"the accumulated cost of {CHUNK_NAME} overflows float64; rescale the series")
        except BaseException:
            self._set_progress(progress)
            raise
        return indices

    def _get_progress(self) -> tuple[Any, ...]:
        return self._fill.get_state(), self._previous_frame

    def _set_progress(self, progress: tuple[Any, ...]) -> None:
        fill_state, self._previous_frame = progress
        self._fill.set_state(fill_state)
