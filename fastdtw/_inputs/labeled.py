"""The contents of a `SeriesCollection`, and the conversion of its times."""

from typing import Any, NamedTuple

import numpy as np

from fastdtw._inputs.dataframes.sort_keys import IdContext
from fastdtw._inputs.dataframes.time_order import compute_sort_keys
from fastdtw._typing import FloatArray, IndexArray


class LabeledSeries(NamedTuple):
    """Concatenated series in time order, with their labels."""

    frames: FloatArray  # (frame_count, *frame_shape), with NaN for missing values
    lengths: IndexArray
    dtype: np.dtype  # before conversion
    ids: np.ndarray  # of objects
    channel_names: list[Any] | None
    time_name: Any
    times: np.ndarray  # of each frame, or of each frame of one series if `has_shared_time`
    has_shared_time: bool
    id_context: IdContext


def convert_time_index(index: Any, description: str) -> tuple[np.ndarray, np.ndarray]:
    """Convert a pandas index of times to an array and its sort keys. Dates become UTC, and periods their start."""
    keys = compute_sort_keys(index)
    if keys is None:
        raise create_text_time_error(description, index[0])
    if index.dtype.name == "category":
        index = index.categories[index.codes]
    if hasattr(index, "to_timestamp"):
        index = index.to_timestamp()
    elif getattr(index, "tz", None) is not None:
        index = index.tz_convert(None)
    return np.asarray(index), keys


def create_text_time_error(description: str, example: Any) -> ValueError:
    """Create the error for times that are text, whose alphabetical order need not be chronological."""
    return ValueError(
        f"{description} must contain numbers, dates or durations, but contains text, such as {example!r}; "
        "parse it with pd.to_datetime, or with str.to_datetime in polars"
    )
