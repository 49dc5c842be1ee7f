"""Subsequence search in a stream."""

from collections.abc import Mapping
from threading import RLock
from typing import Any, NamedTuple

import numpy as np

from fastdtw._engine.search.request import make_search_config
from fastdtw._engine.search.subsequences import SKIP_FRAME_HINT
from fastdtw._engine.search.trackers import FixedLengthTracker, VariableLengthTracker
from fastdtw._inputs.collection import read_collection
from fastdtw._inputs.missing import MissingPolicy, check_finite, check_no_infinity
from fastdtw._inputs.scalars import check_real
from fastdtw._public import public
from fastdtw._typing import CollectionLike, Dist, FloatArray
from fastdtw.steps import StepsLike
from fastdtw.streaming._chunks import CHUNK_NAME, ChunkReader, is_in_safe_range
from fastdtw.windows import WindowLike

_MIN_SPARE_VALUE_COUNT = 1 << 13


@public("fastdtw.streaming")
class StreamMatch(NamedTuple):
    """An occurrence of a query in a stream.

    Attributes
    ----------
    query : int or id
        The index of the query, or its id if the queries have ids, such as the keys of a dict.
    span : (int, int)
        The start and the stop of the match, counted from the first frame of the stream.
    distance : float
        The distance between the query and the match.

    Examples
    --------
    >>> from fastdtw.streaming import StreamMatcher
    >>> StreamMatcher([[1, 5, 1]], max_distance=0).update([0, 1, 5, 1])
    [StreamMatch(query=0, span=(1, 4), distance=0.0)]
    """

    query: Any
    span: tuple[int, int]
    distance: float


@public("fastdtw.streaming")
class StreamMatcher:
    """Find the occurrences of several queries in an endless stream.

    For each query, it reports exactly the matches of ``find_subsequences(query, stream, None, max_distance=...)``,
    however the stream is split into chunks. Each is reported once later frames cannot displace it. Matches of
    different queries may overlap. A matcher can be pickled between updates.

    Parameters
    ----------
    queries : collection of series
        The templates, of any lengths: a list, a dict, a `SeriesCollection` or an array of shape (count, n, ...).
    max_distance : float, or one float per query
        The maximum distance of a match: a number, a sequence in the order of `queries`, or a dict by id.
    znormalize : bool, default=False
        Whether to scale each channel of a query, and of each subsequence, to mean 0 and standard deviation 1.
    dist : None, float, str, PointMetric or callable, default=None
        The point cost, as in `fastdtw.align`. None is the absolute difference, summed over channels.
    window : Band, Itakura, Multiscale, Abstraction or Window, optional
        With a window or `znormalize`, a match is as long as its query. Otherwise it may have any length.
    steps : str, StepPattern or elastic measure, optional
        The allowed moves. The default is "asymmetricP1" for matches of any length, and otherwise "symmetric1".

    Attributes
    ----------
    frame_count : int
        The number of frames received.

    See Also
    --------
    fastdtw.find_subsequences : Search a complete recording.
    OnlineAligner : Follow one performance through a reference.

    Examples
    --------
    >>> from fastdtw.streaming import StreamMatcher
    >>> matcher = StreamMatcher({"peak": [1, 5, 1], "dip": [0, -4, 0]}, max_distance=1)
    >>> matcher.update([0, 1, 4, 1, 0, 0, -4])
    [StreamMatch(query='peak', span=(1, 4), distance=1.0)]
    >>> matcher.update(0.5) + matcher.flush()
    [StreamMatch(query='dip', span=(5, 8), distance=0.5)]
    """

    _buffer: FloatArray  # its first `_size` frames are the stream from index `_offset` on
    _size: int
    _offset: int
    _deadline: int  # the frame count at which a tracker may next have a match

    def __init__(
        self,
        queries: CollectionLike,
        max_distance: Any,
        *,
        znormalize: bool = False,
        dist: Dist = None,
        window: WindowLike = None,
        steps: StepsLike = None,
    ):
        config = make_search_config(dist, window, steps, znormalize)
        allows_nan = config.metric.allows_nan and not znormalize
        missing = MissingPolicy.PASS_THROUGH if allows_nan else MissingPolicy.ALLOW_UNPADDED
        collection = read_collection(queries, "queries", missing=missing)
        config.metric.check_layout(collection.columns, collection.frame_shape, "queries")
        for index, query in enumerate(collection):
            config.metric.check_frames(query, collection.format_label(index))
            if not allows_nan:
                check_finite(query, collection.format_label(index))
        ids = list(range(len(collection))) if collection.ids is None else collection.ids.tolist()
        self.__setstate__(
            {
                "queries": [query.copy() for query in collection],
                "ids": ids,
                "columns": collection.columns,
                "unit": collection.unit,
                "max_distances": _read_max_distances(max_distance, ids),
                "znormalize": bool(znormalize),
                "dist": dist,
                "window": config.window,
                "steps": config.steps,
            }
        )

    @property
    def frame_count(self) -> int:
        return self._offset + self._size

    def update(self, frames: Any) -> list[StreamMatch]:
        """Process the next frames. If this raises an exception, the matcher is unchanged.

        Parameters
        ----------
        frames : array-like of shape (count, ...), or one frame
            Frames with the shape of the queries'. A frame with a NaN or masked channel is a gap, which no match spans.

        Returns
        -------
        list of StreamMatch
            The matches that have become final, in order of position.
        """
        values = self._reader.read_chunk(frames)
        if len(values) == 0:
            return []
        if self._metric.has_channel_options:
            self._metric.check_frames(values, CHUNK_NAME)
        # A gap can make matches final. A frame that makes a cost fail must be rejected by the call that passes it.
        forces_search = self._metric.is_custom or not is_in_safe_range(values)
        if forces_search and (self._options["znormalize"] or not self._metric.allows_nan):
            check_no_infinity(values, CHUNK_NAME, SKIP_FRAME_HINT)
        with self._lock:
            if self._size + len(values) > len(self._buffer):
                self._reallocate_buffer(len(values))
            size = self._size + len(values)
            self._buffer[self._size : size] = values
            if self._offset + size < self._deadline and not forces_search:
                self._size = size
                return []
            return self._advance_trackers(size, forces_search, False)

    def flush(self) -> list[StreamMatch]:
        """End the recording. Later frames start a new one, whose indices continue from `frame_count`.

        Returns
        -------
        list of StreamMatch
            The matches not yet reported, in order of position.
        """
        with self._lock:
            matches = self._advance_trackers(self._size, True, True)
            self._restart_trackers([self.frame_count] * len(self._trackers))
        return matches

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            offset = self._find_first_required_index()
            frames = self._buffer[offset - self._offset : self._size].copy()
            return {**self._options, "progress": (frames, offset, [tracker.origin for tracker in self._trackers])}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._options = {key: value for key, value in state.items() if key != "progress"}
        self._lock = RLock()
        queries = state["queries"]
        config = make_search_config(state["dist"], state["window"], state["steps"], state["znormalize"])
        self._metric = config.metric
        self._reader = ChunkReader(queries[0].shape[1:], state["columns"], state["unit"], "the queries", self._metric)
        self._trackers = [
            VariableLengthTracker(query, config, max_distance)
            if config.window is None
            else FixedLengthTracker(query, config, state["znormalize"], max_distance)
            for query, max_distance in zip(queries, state["max_distances"], strict=True)
        ]
        # The frames before index 0 are on no path, but the metric must accept them.
        margin = self._trackers[0].margin
        initial_progress = queries[0][:1].repeat(margin, axis=0), -margin, [0] * len(queries)
        frames, self._offset, origins = state.get("progress", initial_progress)
        self._buffer = np.array(frames)
        self._size = len(frames)
        self._restart_trackers(origins)

    def __repr__(self) -> str:
        return f"<StreamMatcher of {len(self._trackers)} queries, after {self.frame_count} frames>"

    def _advance_trackers(self, size: int, forces_search: bool, is_final: bool) -> list[StreamMatch]:
        """Search the first `size` frames of the buffer, and accept them if that succeeds."""
        frames = self._buffer[:size]
        origins = [tracker.origin for tracker in self._trackers]
        matches = []
        try:
            for index, tracker in enumerate(self._trackers):
                if forces_search or tracker.deadline <= self._offset + size:
                    for start, stop, distance in tracker.advance(frames, self._offset, is_final):
                        matches.append(((start, stop), index, distance))
        except BaseException:
            self._restart_trackers(origins)
            raise
        self._size = size
        self._deadline = min([tracker.deadline for tracker in self._trackers])
        return [StreamMatch(self._options["ids"][index], span, distance) for span, index, distance in sorted(matches)]

    def _restart_trackers(self, origins: list[int]) -> None:
        for tracker, origin in zip(self._trackers, origins, strict=True):
            tracker.restart(origin)
        self._deadline = min(tracker.deadline for tracker in self._trackers)

    def _find_first_required_index(self) -> int:
        return min([tracker.origin - tracker.margin for tracker in self._trackers])

    def _reallocate_buffer(self, new_count: int) -> None:
        """Drop the frames that no tracker needs, and reserve capacity for at least `new_count` more."""
        offset = self._find_first_required_index()
        retained = self._buffer[offset - self._offset : self._size]
        spare_count = max(len(retained), _MIN_SPARE_VALUE_COUNT // self._options["queries"][0][0].size)
        buffer = np.empty((len(retained) + new_count + spare_count, *retained.shape[1:]))
        buffer[: len(retained)] = retained
        self._buffer, self._offset, self._size = buffer, offset, len(retained)


def _read_max_distances(max_distance: Any, ids: list[Any]) -> list[float]:
    """Return one threshold per query. Thresholds with keys are looked up by id, never by position."""
    if isinstance(max_distance, Mapping) or hasattr(max_distance, "iloc"):
        thresholds = dict(max_distance)
        if missing_ids := [query_id for query_id in ids if query_id not in thresholds]:
            raise ValueError(f"max_distance must have an entry for each query, but has none for {missing_ids}")
        values = [thresholds[query_id] for query_id in ids]
    elif np.ndim(max_distance) == 0:
        values = [max_distance] * len(ids)
    else:
        values = list(max_distance)
    if len(values) != len(ids):
        raise ValueError(f"max_distance must be a number, or one for each of the {len(ids)} queries; got {len(values)}")
    return [check_real(value, "max_distance") for value in values]
