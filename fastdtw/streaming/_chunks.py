"""Conversion of the chunks of a stream."""

from math import prod
from typing import Any, NamedTuple

import numpy as np

from fastdtw._inputs.dataframes.columns import check_columns
from fastdtw._inputs.dataframes.time_order import check_time_sorted
from fastdtw._inputs.dataframes.times import convert_unit
from fastdtw._inputs.metrics.metric import Metric
from fastdtw._inputs.missing import fill_masked
from fastdtw._inputs.series import LAYOUT_HINT, read_series
from fastdtw._typing import FloatArray

CHUNK_NAME = "frames"
_FLOAT64 = np.dtype(np.float64)
_MAX_SUM_OF_SQUARES = 1e200


class ChunkReader(NamedTuple):
    """The layout that every chunk must share with the reference or the queries."""

    frame_shape: tuple[int, ...]
    columns: list[Any] | None
    unit: str | None
    owner: str  # the parameter that defines the layout
    metric: Metric

    def read_chunk(self, frames: Any) -> FloatArray:
        """Convert one frame, or any number, to a contiguous (count, *frame_shape) array. Masked values become NaN."""
        if type(frames) is np.ndarray and frames.dtype is _FLOAT64 and frames.flags.carray:
            values = frames
        elif isinstance(frames, float):
            values = np.array([frames])
        else:
            values = self._convert_values(frames)
        if values.ndim and values.shape[1:] == self.frame_shape:
            return values
        if values.shape == self.frame_shape:
            return values[None]
        channel_count = prod(self.frame_shape)
        is_flattened = values.shape[1:] == (channel_count,) or (channel_count == 1 and values.ndim <= 1)
        if is_flattened or values.shape == (0,):
            return values.reshape(-1, *self.frame_shape)
        raise ValueError(
            f"{CHUNK_NAME} must be one frame of shape {self.frame_shape}, as in {self.owner}, or an array of such "
            f"frames, got shape {values.shape}; {LAYOUT_HINT}"
        )

    def _convert_values(self, frames: Any) -> FloatArray:
        if not hasattr(frames, "__len__") or getattr(frames, "ndim", None) == 0:
            frames = [np.nan if frames is np.ma.masked else frames]
        check_time_sorted(frames, CHUNK_NAME)
        series = read_series(frames, CHUNK_NAME)
        columns = series.columns
        if series.values.shape == self.frame_shape and hasattr(frames, "iloc"):  # one row of a pandas DataFrame
            columns = list(frames.index)
        check_columns(columns, self.columns, (CHUNK_NAME, self.owner))
        self.metric.check_layout(columns, self.frame_shape, CHUNK_NAME)
        values = fill_masked(series.values)
        return convert_unit(values, series.unit, self.unit, CHUNK_NAME)


def is_in_safe_range(values: FloatArray) -> bool:
    """Return whether all values are finite, and too small to overflow a cost. This is one pass with no allocation."""
    return bool(np.vdot(values, values) < _MAX_SUM_OF_SQUARES)
