"""The two functions of fastdtw 0.3.4, with identical results."""

from math import inf

import numpy as np

from fastdtw._engine.pairing import make_pair_from_metric
from fastdtw._inputs.metrics.parsing import parse_metric
from fastdtw._inputs.missing import MissingPolicy
from fastdtw._inputs.scalars import UNLIMITED, check_integer
from fastdtw._inputs.series import EmptySeriesError
from fastdtw._kernels import warp
from fastdtw._kernels.pairs import create_pair_fast
from fastdtw._public import public
from fastdtw._recursion import LEGACY_STEPS, restrict_by_recursion
from fastdtw._typing import Dist, SeriesLike

__all__ = ["dtw", "fastdtw"]


@public("fastdtw")
def fastdtw(
    x: SeriesLike, y: SeriesLike, radius: float = 1, dist: Dist = None
) -> tuple[np.float64, list[tuple[int, int]]]:
    """Approximate the DTW distance and path in linear time, by FastDTW.

    The result is never below the exact distance, may be far above it, and may change when x and y are swapped.
    Among equal predecessors the path takes ``(i-1, j)``, then ``(i, j-1)``, then the diagonal.

    Parameters
    ----------
    x, y : array-like of shape (n,) or (n, channels)
        The two series, with time on the first axis. Their lengths may differ.
    radius : int, default=1
        The number of coarse cells to search around the path found at half the resolution. A larger radius is slower
        and more accurate; ``inf`` is exact.
    dist : None, float, str or callable, default=None
        The point cost. None is the absolute difference, summed over channels. A number p is the p-norm.
        "euclidean", "sqeuclidean", "cityblock", "chebyshev" and "cosine", and SciPy's functions of those names,
        run compiled, as do a `scipy.LowLevelCallable` and a function that is equivalent to one of them, such as
        ``lambda a, b: abs(a - b)``. Any other callable is called with two frames, once per cell, and may return
        ``inf`` to forbid the cell.

    Returns
    -------
    distance : numpy.float64
        The sum of the point costs along the path, with no final root.
    path : list of (int, int)
        The matched indices of x and y, from ``(0, 0)`` to the two last indices.

    See Also
    --------
    dtw : The exact distance and path, with the same interface.
    align : Exact alignment, with windows, step patterns and open ends.

    References
    ----------
    S. Salvador and P. Chan, "Toward accurate dynamic time warping in linear time and space", Intelligent Data
    Analysis 11(5), 2007.

    Examples
    --------
    >>> from fastdtw import fastdtw
    >>> distance, path = fastdtw([1, 2, 3, 4, 5], [2, 3, 4])
    >>> float(distance), path
    (2.0, [(0, 0), (1, 0), (2, 1), (3, 2), (4, 2)])
    """
    radius = check_integer(radius, "radius")
    pair = create_pair_fast(x, y, dist)
    if pair is None:
        try:
            pair = make_pair_from_metric(x, y, parse_metric(dist), missing=MissingPolicy.LEGACY)
        except EmptySeriesError:
            if len(np.asarray(x)) == len(np.asarray(y)) == 0:
                return np.float64(0), []
            raise
    restrict_by_recursion(pair, radius, LEGACY_STEPS)
    warp.compute_paths(pair, LEGACY_STEPS)
    if pair.distance == inf:
        scope = f" in FastDTW's window of radius {radius}" if pair.get_window() else ""
        raise ValueError(f"no path{scope} has a finite cost: dist gives costs that are infinite, or that overflow")
    return np.float64(pair.distance), pair.get_path_tuples()


@public("fastdtw")
def dtw(x: SeriesLike, y: SeriesLike, dist: Dist = None) -> tuple[np.float64, list[tuple[int, int]]]:
    """Compute the exact DTW distance and path.

    Among equal predecessors the path takes ``(i-1, j)``, then ``(i, j-1)``, then the diagonal.

    Parameters
    ----------
    x, y : array-like of shape (n,) or (n, channels)
        The two series, with time on the first axis. Their lengths may differ.
    dist : None, float, str or callable, default=None
        The point cost: the order of a norm, the name of a metric, or a function of two frames. None is the absolute
        difference, summed over channels. `align` lists the names.

    Returns
    -------
    distance : numpy.float64
        The sum of the point costs along the path, with no final root.
    path : list of (int, int)
        The matched indices of x and y, from ``(0, 0)`` to the two last indices.

    See Also
    --------
    fastdtw : An approximation in linear time, with the same interface.
    align : Exact alignment, with windows, step patterns and open ends.

    Examples
    --------
    >>> from fastdtw import dtw
    >>> distance, path = dtw([0, 1, 2], [0, 0, 2])
    >>> float(distance), path
    (1.0, [(0, 0), (0, 1), (1, 2), (2, 2)])
    """
    return fastdtw(x, y, UNLIMITED, dist)
