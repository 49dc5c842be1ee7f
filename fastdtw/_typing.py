"""Type aliases shared by the whole package."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np


class SupportsMetric(Protocol):
    """A configured point cost, such as `fastdtw.metrics.PointMetric`."""

    def get_metric(self) -> Any: ...


FloatArray: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
IndexArray: TypeAlias = np.ndarray[Any, np.dtype[np.intp]]
SeriesLike: TypeAlias = Any  # convertible to an array of shape (n,) or (n, *frame_shape)
# (count, n, *frame_shape), a sequence or mapping of series, a table or a SeriesCollection
CollectionLike: TypeAlias = Any
# the `dist` parameter, before parsing
Dist: TypeAlias = float | str | Callable[[Any, Any], Any] | SupportsMetric | None
