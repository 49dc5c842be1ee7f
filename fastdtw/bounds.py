"""Fast lower bounds on the DTW distance under the default steps."""

from fastdtw._engine.constraints import apply_constraints
from fastdtw._engine.pairing import make_pair
from fastdtw._kernels import warp
from fastdtw._kernels.pairs import PairBlock
from fastdtw._typing import Dist, SeriesLike
from fastdtw.steps import SYMMETRIC1
from fastdtw.windows import WindowLike, parse_window

__all__ = ["lb_keogh", "lb_kim"]


def lb_kim(x: SeriesLike, y: SeriesLike, *, dist: Dist = None, window: WindowLike = None) -> float:
    """Compute Kim's lower bound in its usual form: the costs of the two corner cells, which every path includes.

    Parameters
    ----------
    x, y : array-like of shape (n,) or (n, ...)
        The two series, with time on the first axis. Their lengths may differ.
    dist : None, float, str or PointMetric, default=None
        A built-in point cost. None is the absolute difference, summed over channels. A custom callable is rejected,
        since its costs might be negative.
    window : Band, Itakura, Multiscale, Abstraction or Window, optional
        The window of the distance to bound; see `fastdtw.windows`.

    Returns
    -------
    float
        At most ``dtw_distance(x, y, dist=dist, window=window)``.

    See Also
    --------
    lb_keogh : A bound that uses every point of x.

    References
    ----------
    S.-W. Kim, S. Park and W. W. Chu, "An index-based approach for similarity search supporting time warping in large
    sequence databases", ICDE, 2001.

    Examples
    --------
    >>> from fastdtw.bounds import lb_kim
    >>> lb_kim([1, 9, 4], [0, 0, 7])
    4.0
    """
    pair = _make_boundable_pair(x, y, dist)
    parse_window(window).check_compatibility(SYMMETRIC1, pair.shape)
    return warp.compute_lower_bound(pair, SYMMETRIC1.compiled, False)


def lb_keogh(x: SeriesLike, y: SeriesLike, *, dist: Dist = None, window: WindowLike = None) -> float:
    """Compute Keogh's lower bound: the cost from each point of x to the envelope of y in that row of the window.

    The bound tightens as the window narrows, and is not symmetric in x and y. An envelope does not bound an angle, so
    for the cosine distance and for a `PointMetric` with a period the result is that of `lb_kim`.

    Parameters
    ----------
    x, y : array-like of shape (n,) or (n, ...)
        The two series, with time on the first axis. Their lengths may differ.
    dist : None, float, str or PointMetric, default=None
        A built-in point cost. None is the absolute difference, summed over channels. A custom callable is rejected,
        since its costs might be negative.
    window : Band, Itakura, Multiscale, Abstraction or Window, optional
        The window of the distance to bound; see `fastdtw.windows`.

    Returns
    -------
    float
        At most ``dtw_distance(x, y, dist=dist, window=window)``.

    See Also
    --------
    lb_kim : A bound from the two corner cells alone.
    fastdtw.nearest_neighbors : Exact search that applies this bound automatically.

    References
    ----------
    E. Keogh and C. A. Ratanamahatana, "Exact indexing of dynamic time warping", Knowledge and Information Systems
    7(3), 2005.

    Examples
    --------
    >>> from fastdtw.bounds import lb_keogh
    >>> from fastdtw.windows import Band
    >>> lb_keogh([5, 0, 0, 0], [0, 0, 0, 5], window=Band(1))
    5.0
    """
    pair = _make_boundable_pair(x, y, dist)
    apply_constraints(pair, window, SYMMETRIC1)
    return warp.compute_lower_bound(pair, SYMMETRIC1.compiled, True)


def _make_boundable_pair(x: SeriesLike, y: SeriesLike, dist: Dist) -> PairBlock:
    """Create the pair, or raise ValueError if the kernels do not compute its point costs."""
    pair = make_pair(x, y, dist)
    if pair.has_custom_costs:
        raise ValueError(f"no lower bound holds for a custom callable; dist must be built in, got dist={dist!r}")
    return pair
