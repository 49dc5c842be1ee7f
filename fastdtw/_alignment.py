"""The result of aligning two series."""

from typing import Any

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.pairing import check_pair_sorted, read_series_pair
from fastdtw._engine.path_costs import compute_path_costs
from fastdtw._engine.warping import has_length, map_positions, read_positions, warp_values
from fastdtw._inputs.adapters import unwrap_input
from fastdtw._inputs.dataframes.time_order import check_time_sorted
from fastdtw._inputs.metrics.parsing import is_custom_metric, parse_metric
from fastdtw._inputs.scalars import check_choice
from fastdtw._public import public
from fastdtw._typing import Dist, FloatArray, IndexArray, SeriesLike
from fastdtw.steps import BaseSteps, compute_divisor
from fastdtw.windows import Window

UNKNOWN_COST: Any = ...  # Unlike other sentinels, Ellipsis keeps its identity in a pickle.


@public("fastdtw")
class Alignment:
    """An immutable warping path and its cost.

    Attributes
    ----------
    distance : float
        The sum of the point costs along the path, with the step pattern's weights and penalties.
    normalized_distance : float
        `distance` divided by the step pattern's normalization factor, or by n + m if it has none. With open ends, m
        counts only the matched subsequence of y. Under `LCSS` and `Frechet` it equals `distance`.
    path : ndarray of shape (path_length, 2)
        The matched indices of x and y, in order.
    shape : (int, int)
        The lengths of x and y.
    span : (int, int)
        The start and the stop of the matched subsequence, ``y[start:stop]``.
    window : Window
        The cells that were searched.
    dist : None, float, str, PointMetric or callable
        The point cost, as it was passed. A pickle omits a custom callable.
    steps : StepPattern, elastic measure or None
        The steps that the path follows. It is None for a pickle of version 1.
    missing : {None, "ignore", "interpolate"}
        The treatment of gaps.

    See Also
    --------
    align : Align two series.
    find_subsequences : Find several matches of a query in a long series.

    Examples
    --------
    >>> from fastdtw import align
    >>> alignment = align([0, 5, 9], [0, 0, 5, 9])
    >>> alignment.warp([10, 20, 30, 40]).tolist()
    [15.0, 30.0, 40.0]
    >>> alignment.warp(["low", "mid", "top"], onto="y", reduce="first").tolist()
    ['low', 'low', 'mid', 'top']
    """

    # Read-only properties over slots, because constructing a frozen dataclass takes longer than a short alignment.
    __slots__ = ("_bounds", "_dist", "_distance", "_missing", "_normalization", "_path", "_shape", "_steps")

    def __init__(
        self,
        distance: float,
        path: IndexArray,
        shape: tuple[int, int],
        normalization: str | None,
        bounds: Any,
        dist: Dist = UNKNOWN_COST,
        steps: BaseSteps | None = None,
        missing: str | None = None,
    ):
        self._distance = distance
        self._path = path
        self._shape = shape
        self._normalization = normalization
        self._bounds = bounds  # None, a Window, or (starts, stops), each a scalar or one entry per row
        self._dist = dist
        self._steps = steps
        self._missing = missing

    @property
    def distance(self) -> float:
        return self._distance

    @property
    def normalized_distance(self) -> float:
        start, stop = self.span
        return self._distance / compute_divisor(self._normalization, self._shape[0], stop - start)

    @property
    def path(self) -> IndexArray:
        self._path.setflags(write=False)
        return self._path

    @property
    def shape(self) -> tuple[int, int]:
        return self._shape

    @property
    def span(self) -> tuple[int, int]:
        return self._path.item(1), self._path.item(-1) + 1

    @property
    def window(self) -> Window:
        if not isinstance(self._bounds, Window):
            n, m = self._shape
            starts, stops = self._bounds or (0, m)
            self._bounds = Window(np.broadcast_to(starts, n), np.broadcast_to(stops, n))
        return self._bounds

    @property
    def dist(self) -> Dist:
        return None if self._dist is UNKNOWN_COST else self._dist

    @property
    def steps(self) -> BaseSteps | None:
        return self._steps

    @property
    def missing(self) -> str | None:
        return self._missing

    def __reduce__(self) -> tuple[Any, ...]:
        # A custom cost may be unpicklable, or undefined in the program that loads the alignment.
        dist = UNKNOWN_COST if is_custom_metric(self._dist) else self._dist
        geometry = self._path, self._shape, self._normalization, self._bounds
        return Alignment, (self._distance, *geometry, dist, self._steps, self._missing)

    def __repr__(self) -> str:
        n, m = self._shape
        span = "" if self.span == (0, m) else f", span {self.span}"
        return f"<Alignment of {n} and {m} points in {len(self._path)} cells{span}, at distance {self._distance:g}>"

    def compute_costs(
        self, x: SeriesLike, y: SeriesLike, *, per_channel: bool = False, dist: Dist = None
    ) -> FloatArray:
        """Compute the point cost of each cell of the path, to find where the series differ.

        The costs have no step weights or penalties, so under "symmetric1" they sum to `distance`. With
        ``missing="ignore"``, a missing value costs 0, and `distance` also includes the factor for missing frames.

        Parameters
        ----------
        x, y : array-like of shape (n, ...) and (m, ...)
            The aligned series.
        per_channel : bool, default=False
            Whether to return the cost of each channel alone. Under "cityblock" and "sqeuclidean", these sum to the cost
            of a complete frame. "cosine", "haversine" and custom costs do not support it.
        dist : float, str, PointMetric or callable, optional
            A point cost to use instead of the recorded one. It is required if none is recorded.

        Returns
        -------
        ndarray of shape (path_length,) or (path_length, ...)
            The costs, in the order of `path`.

        Examples
        --------
        >>> from fastdtw import align
        >>> x, y = [[0, 0], [4, 1], [9, 9]], [[0, 0], [0, 1], [4, 4], [9, 9]]
        >>> alignment = align(x, y)
        >>> alignment.compute_costs(x, y).tolist()
        [0.0, 1.0, 3.0, 0.0]
        >>> alignment.compute_costs(x, y, per_channel=True).sum(axis=0).tolist()
        [0.0, 4.0]
        """
        if dist is None and self._dist is UNKNOWN_COST:
            raise ValueError(
                "this alignment records no point cost, so pass dist=; none is recorded for a cost matrix, "
                "a z-normalized match, a pickled custom cost or a pickle of version 1"
            )
        config = DistanceConfig.from_options(self._dist if dist is None else dist, None, None, missing=self._missing)
        check_pair_sorted(x, y)
        x, y = read_series_pair(x, y, config.metric, self._missing)
        if (len(x), len(y)) != self._shape:
            raise ValueError(f"x and y must have the aligned lengths {self._shape}, got {(len(x), len(y))}")
        return compute_path_costs(config, x, y, self._path, per_channel)

    def warp(self, values: Any, onto: str = "x", reduce: str = "mean") -> np.ndarray:
        """Map an array from the time axis of one series onto that of the other.

        Parameters
        ----------
        values : array-like
            One entry per point of y if `onto` is "x", and per point of x if it is "y". It may end in NaN padding.
        onto : {"x", "y"}, default="x"
            The series whose time axis the result follows.
        reduce : {"mean", "first"}, default="mean"
            How to combine several values that are aligned with one point. "first" keeps the dtype, so it suits labels
            and pitch tracks. Under a periodic point cost, "mean" averages on the circle if `values` have the channels
            of the series and span at most one period.

        Returns
        -------
        ndarray
            One entry per point of `onto`; with open ends and ``onto="y"``, per point of the matched subsequence.
            A point that the path skips gets the entry of the nearest point that it visits.

        See Also
        --------
        Alignment.locate : Map positions instead of values.
        """
        sources, targets, source_name, source_length = self._orient_path(onto)
        check_choice(reduce, "reduce", ("mean", "first"))
        check_time_sorted(values, "values")
        values = np.asanyarray(unwrap_input(values))
        if not has_length(values, source_length):
            raise ValueError(
                f"values must run along {source_name}, which has {source_length} points, to be warped onto {onto}; "
                f"got shape {values.shape}"
            )
        metric = None if self._dist is UNKNOWN_COST else parse_metric(self._dist)
        return warp_values(values, sources, targets, 0 if onto == "x" else targets[0], reduce, metric)

    def locate(self, positions: Any, onto: str = "y") -> Any:
        """Map positions, such as the times of annotations, from one series to the other.

        A point maps to the mean index of the points that it is matched with, and a position between two points is
        interpolated linearly. The mapping is nondecreasing.

        Parameters
        ----------
        positions : float or array-like
            Real indices into x if `onto` is "y", and into y if it is "x", from 0 to the length of that series.
            Positions outside the matched subsequence map like its nearer end. NaN stays NaN.
        onto : {"x", "y"}, default="y"
            The series that the result indexes.

        Returns
        -------
        float or ndarray
            Real indices into `onto`, in the shape of `positions`.

        See Also
        --------
        Alignment.warp : Map values instead of positions.

        Examples
        --------
        >>> from fastdtw import align
        >>> alignment = align([0, 5, 9], [7, 7, 0, 5, 5, 9], open_begin=True)
        >>> alignment.span
        (2, 6)
        >>> alignment.locate([0, 1, 1.5]).tolist()
        [2.0, 3.5, 4.25]
        """
        sources, targets, source_name, source_length = self._orient_path(onto)
        return map_positions(read_positions(positions, source_name, source_length), sources, targets)

    def _orient_path(self, onto: str) -> tuple[IndexArray, IndexArray, str, int]:
        """Return the source and target columns of the path, and the name and length of the source series."""
        check_choice(onto, "onto", ("x", "y"))
        x_indices, y_indices = self.path.T
        n, m = self._shape
        return (y_indices, x_indices, "y", m) if onto == "x" else (x_indices, y_indices, "x", n)
