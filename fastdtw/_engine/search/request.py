"""The input and the output of both subsequence searches."""

from typing import Any, NamedTuple

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._typing import Dist, FloatArray, IndexArray
from fastdtw.steps import StepsLike, parse_steps
from fastdtw.windows import Band, WindowLike

ARGUMENT_NAMES = ("query", "series")
DEFAULT_FIXED_LENGTH_WINDOW = Band(fraction=0.1)


class SearchRequest(NamedTuple):
    """The parsed arguments of `find_subsequences`."""

    query: FloatArray
    series: np.ndarray  # Any real dtype. It may not fit in memory, so each chunk is validated when it is read.
    k: int
    max_distance: float
    config: DistanceConfig
    max_shared_count: int = 0  # the number of points that two matches may share; less than the query's length


class Match(NamedTuple):
    """A subsequence and its alignment with the query. Columns are indices into the whole series."""

    distance: float
    path: IndexArray  # (path_length, 2)
    bounds: tuple[Any, Any]  # the start and stop columns of the searched window: scalars, or one per row


def make_search_config(dist: Dist, window: WindowLike, steps: StepsLike, znormalize: bool) -> DistanceConfig:
    """Parse the options of a search and apply its defaults. The result has no window if matches may have any length."""
    if znormalize and window is None:
        window = DEFAULT_FIXED_LENGTH_WINDOW
    config = DistanceConfig.from_options(dist, window, parse_steps(steps, has_open_ends=window is None))
    config.channel_steps.check_has_path()
    if znormalize and config.metric.is_periodic:
        raise ValueError(
            f"znormalize=True rescales each channel, which is undefined for the angles of dist={dist!r}; "
            "pass a window instead, or unwrap the angles with numpy.unwrap and omit the period"
        )
    return config
