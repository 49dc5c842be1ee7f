"""Alignment and distance for one pair of series."""

from math import inf, nan

import numpy as np

from fastdtw._alignment import UNKNOWN_COST, Alignment
from fastdtw._engine.config import DistanceConfig, select_steps
from fastdtw._engine.constraints import apply_constraints
from fastdtw._engine.cosine import MIN_CELL_COUNT, select_faster_pair
from fastdtw._engine.distance import (
    compute_fastest_distance,
    compute_pair_distance,
    compute_series_distance,
    has_unobserved_series,
    make_series_pair,
)
from fastdtw._engine.errors import make_pair_no_path_error
from fastdtw._engine.pairing import (
    check_pair_sorted,
    make_cost_matrix_pair,
    make_native_pair,
    make_pair,
    read_series_pair,
)
from fastdtw._engine.warping import make_linear_path
from fastdtw._inputs.metrics.parsing import parse_metric
from fastdtw._inputs.scalars import check_real
from fastdtw._kernels import warp
from fastdtw._kernels.pairs import PairBlock, create_pair_fast
from fastdtw._public import public
from fastdtw._runtime.memory import allocate_matrix
from fastdtw._runtime.progress import ProgressBar
from fastdtw._runtime.scheduling import get_thread_count
from fastdtw._typing import Dist, FloatArray, SeriesLike
from fastdtw.steps import SYMMETRIC1, BaseSteps, StepsLike, parse_steps
from fastdtw.windows import WindowLike, parse_window

# Short series take about a microsecond, so `align` and `dtw_distance` first try to skip reading and option parsing.
_DEFAULT_COMPILED_STEPS = SYMMETRIC1.compiled


@public("fastdtw")
def align(
    x: SeriesLike,
    y: SeriesLike,
    *,
    dist: Dist = None,
    window: WindowLike = None,
    steps: StepsLike = None,
    open_begin: bool = False,
    open_end: bool = False,
    missing: str | None = None,
    n_jobs: int | None = None,
    progress: bool | None = False,
) -> Alignment:
    """Find the optimal warping path between two series.

    The path is exact within the window. Under "symmetric1", ties go to the diagonal, then to ``(i, j-1)``, then
    to ``(i-1, j)``. Unless `dist` is a Python callable, memory grows much more slowly than the number of cells.

    Parameters
    ----------
    x, y : array-like of shape (n,) or (n, ...)
        The two series, with time on the first axis and channels on all others. Their lengths may differ.
    dist : None, float, str, PointMetric or callable, default=None
        The point cost. None is the absolute difference, summed over channels. A number p is the p-norm.
        "euclidean", "sqeuclidean", "cityblock", "chebyshev" and "cosine", and SciPy's functions of those names,
        run compiled. So do "haversine", a `fastdtw.metrics.PointMetric`, a `scipy.LowLevelCallable` and a function that
        is equivalent to a named metric, such as ``lambda a, b: abs(a - b)``. Any other callable is called with two
        frames, once per cell, and may return ``inf`` to forbid the cell.
    window : Band, Itakura, Multiscale, Abstraction or Window, optional
        The cells that a path may visit; see `fastdtw.windows`. By default it may visit all.
    steps : str, StepPattern or elastic measure, optional
        The allowed moves and their costs; see `fastdtw.steps`. The default is "symmetric1", or with an open end
        "asymmetricP1", whose match has from half to twice the length of x and so cannot collapse to a point.
    open_begin, open_end : bool, default=False
        Whether that end of y may stay unmatched; all of x is still matched. With `open_begin`, the path starts in any
        cell of the first row, with weight 1, and minimizes the accumulated cost. With `open_end` alone, step patterns
        other than "symmetric1" minimize the normalized cost. The windows `Multiscale` and `Window` support open ends.
    missing : {None, "ignore", "interpolate"}, default=None
        How to treat NaN and masked values; see `dtw_distance`. If a series has no observed frame, the distance is NaN
        and the path is the straight line between the corners.
    n_jobs : int, optional
        The number of threads for a long pair; -1 is one per core. The result does not depend on it.
    progress : bool or None, default=False
        Whether to show a progress bar. With None, a long job shows one on a terminal or in a notebook.

    Returns
    -------
    Alignment
        The path and its distance.

    Raises
    ------
    ValueError
        If the window and the steps allow no path.

    See Also
    --------
    dtw_distance : The distance alone, in linear memory.
    align_costs : Alignment from a matrix of point costs.
    find_subsequences : Several matches of a query in a long series.

    References
    ----------
    H. Sakoe and S. Chiba, "Dynamic programming algorithm optimization for spoken word recognition", IEEE Transactions
    on Acoustics, Speech, and Signal Processing 26(1), 1978.

    Examples
    --------
    >>> from fastdtw import align
    >>> alignment = align([1, 2, 3], [9, 1, 2, 2, 3, 9], open_begin=True, open_end=True)
    >>> alignment.distance, alignment.path.tolist()
    (0.0, [[0, 1], [1, 2], [1, 3], [2, 4]])
    """
    pair = create_pair_fast(x, y, dist) or make_native_pair(x, y, parse_metric(dist), missing == "ignore")
    has_open_ends = open_begin or open_end
    has_default_path = window is None and steps is None and missing is None and not has_open_ends
    if has_default_path and pair is not None and n_jobs is None and progress is False:
        if dist is not None and pair.cell_count >= MIN_CELL_COUNT:
            pair = select_faster_pair(pair, x, y, parse_metric(dist), None, SYMMETRIC1)
        return _compute_alignment(pair, None, SYMMETRIC1, dist, None)

    steps = select_steps(steps, missing, has_open_ends)
    steps.check_has_path()
    if pair is None or (missing == "ignore" and has_unobserved_series(np.asarray(x), np.asarray(y))):
        check_pair_sorted(x, y)
        config = DistanceConfig.from_options(dist, window, steps, False, missing)
        x, y = read_series_pair(x, y, config.metric, missing)
        if missing is not None and has_unobserved_series(x, y):
            shape = len(x), len(y)
            return Alignment(nan, make_linear_path(*shape), shape, steps.normalization, None, dist, steps, missing)
        pair = make_series_pair(config, x, y)
    if dist is not None and pair.cell_count >= MIN_CELL_COUNT:
        pair = select_faster_pair(pair, x, y, parse_metric(dist), window, steps)
    if n_jobs is not None:
        pair.thread_count = get_thread_count(n_jobs)
    apply_constraints(pair, window, steps, open_begin, open_end)
    if progress is False:
        return _compute_alignment(pair, window, steps, dist, missing)
    with ProgressBar(progress, pair.cell_count, "cell") as bar:
        pair.callback = bar.advance
        return _compute_alignment(pair, window, steps, dist, missing)


@public("fastdtw")
def align_costs(
    costs: SeriesLike,
    *,
    window: WindowLike = None,
    steps: StepsLike = None,
    open_begin: bool = False,
    open_end: bool = False,
) -> Alignment:
    """Find the optimal warping path through a matrix of point costs.

    Parameters
    ----------
    costs : array-like of shape (n, m)
        The cost of each cell. ``inf`` forbids a cell. Convert a similarity of at most 1 with ``1 - similarity``:
        negative costs are allowed, but they reward long paths.
    window : Band, Itakura or Window, optional
        The cells that a path may visit; see `fastdtw.windows`. By default it may visit all.
    steps : str, StepPattern or elastic measure, optional
        The allowed moves and their costs; see `fastdtw.steps`. The default is "symmetric1", or with an open end
        "asymmetricP1", whose match has from half to twice the length of x and so cannot collapse to a point.
    open_begin, open_end : bool, default=False
        Whether the path may start, or end, in any column. It still covers every row.

    Returns
    -------
    Alignment
        The path and its distance.

    See Also
    --------
    align : Alignment of two series, with the rules for ties and open ends.

    Examples
    --------
    >>> import numpy as np
    >>> from fastdtw import align_costs
    >>> similarity = np.array([[0.9, 0.8, -0.1], [-0.2, -0.1, 0.7]])
    >>> align_costs(1 - similarity).path.tolist()
    [[0, 0], [0, 1], [1, 2]]
    """
    if parse_window(window).is_multiresolution:
        raise ValueError(f"{window!r} needs the series, to coarsen them, and a cost matrix has none; use align")
    pair = make_cost_matrix_pair(costs, has_window=window is not None)
    steps = parse_steps(steps, open_begin or open_end)
    steps.check_has_path()
    apply_constraints(pair, window, steps, open_begin, open_end)
    return _compute_alignment(pair, window, steps, UNKNOWN_COST, None)


@public("fastdtw")
def accumulated_costs(
    x: SeriesLike, y: SeriesLike, *, dist: Dist = None, window: WindowLike = None, steps: StepsLike = None
) -> FloatArray:
    """Compute the cost of the optimal path from ``(0, 0)`` to each cell.

    Parameters
    ----------
    x, y : array-like of shape (n,) or (n, ...)
        The two series, with time on the first axis and channels on all others. Their lengths may differ.
    dist : None, float, str, PointMetric or callable, default=None
        The point cost: the order of a norm, the name of a metric, or a function of two frames. None is the absolute
        difference, summed over channels. `align` lists the names.
    window : Band, Itakura, Multiscale, Abstraction or Window, optional
        The cells that a path may visit; see `fastdtw.windows`. By default it may visit all.
    steps : str, StepPattern or elastic measure, default="symmetric1"
        The allowed moves and their costs; see `fastdtw.steps`.

    Returns
    -------
    ndarray of shape (n, m)
        The accumulated costs, with ``inf`` in unreachable cells. The last entry is the distance.

    See Also
    --------
    align : The optimal path, without storing this matrix.
    dtw_distance : The last entry alone, in linear memory.

    Examples
    --------
    >>> from fastdtw import accumulated_costs
    >>> accumulated_costs([0, 2], [0, 1, 2])
    array([[0., 1., 3.],
           [2., 1., 1.]])
    """
    check_pair_sorted(x, y)
    pair = make_pair(x, y, dist)
    parsed_steps = parse_steps(steps)
    if parsed_steps.is_divergence:
        raise ValueError(f"{parsed_steps!r} combines three matrices of accumulated costs; pass SoftDTW to get one")
    matrix = allocate_matrix(pair.shape, "align finds the path, and dtw_distance the distance, without it")
    if window is not None or steps is not None:
        apply_constraints(pair, window, parsed_steps)
    warp.compute_accumulated_costs(pair, parsed_steps.compiled, matrix)
    return matrix


@public("fastdtw")
def dtw_distance(
    x: SeriesLike,
    y: SeriesLike,
    *,
    dist: Dist = None,
    window: WindowLike = None,
    steps: StepsLike = None,
    normalize: bool = False,
    cutoff: float = inf,
    missing: str | None = None,
    n_jobs: int | None = None,
) -> float:
    """Compute the DTW distance in linear memory.

    The distance is the sum of the point costs along the optimal path, with no final root. The function can be passed
    as ``metric=`` to scikit-learn and SciPy.

    Parameters
    ----------
    x, y : array-like of shape (n,) or (n, ...)
        The two series, with time on the first axis and channels on all others. Their lengths may differ.
    dist : None, float, str, PointMetric or callable, default=None
        The point cost: the order of a norm, the name of a metric, or a function of two frames. None is the absolute
        difference, summed over channels. `align` lists the names.
    window : Band, Itakura, Multiscale, Abstraction or Window, optional
        The cells that a path may visit; see `fastdtw.windows`. By default it may visit all.
    steps : str, StepPattern or elastic measure, default="symmetric1"
        The allowed moves and their costs; see `fastdtw.steps`.
    normalize : bool, default=False
        Whether to divide by the step pattern's normalization factor, or by n + m if it has none. `LCSS` and `Frechet`
        do not grow with the lengths, so they are not divided.
    cutoff : float, default=inf
        A distance above this is returned as ``inf``, often by early abandoning. Other distances are unchanged.
    missing : {None, "ignore", "interpolate"}, default=None
        How to treat NaN and masked values. None strips them from the end as padding, and rejects any others. "ignore"
        is DTW-AROW: a missing frame costs 0 and is matched one to one, and the sum is divided by the fraction of
        frames that are observed. It needs the default steps and closed ends. "interpolate" fills each channel linearly,
        with a constant at the ends. With either, trailing NaN is missing data and not padding.
    n_jobs : int, optional
        The number of threads for a long pair; -1 is one per core. The result does not depend on it.

    Returns
    -------
    float
        The distance. It is ``inf`` if there is no path, and NaN if a series has no observed frame.

    See Also
    --------
    align : The distance and the warping path.
    distance_matrix : The distances between all pairs of two collections.

    References
    ----------
    H. Sakoe and S. Chiba, "Dynamic programming algorithm optimization for spoken word recognition", IEEE Transactions
    on Acoustics, Speech, and Signal Processing 26(1), 1978.

    A. Yurtman, J. Soenen, W. Meert and H. Blockeel, "Estimating dynamic time warping distance between time series with
    missing data", ECML PKDD, 2023.

    Examples
    --------
    >>> from fastdtw import dtw_distance
    >>> dtw_distance([0, 3, 6], [0, 1, 6], dist="sqeuclidean")
    4.0
    >>> dtw_distance([0, 3, 6], [0, 1, 6], cutoff=1.5)
    inf
    >>> dtw_distance([0, None, 6], [0, 1, 6], missing="interpolate")
    2.0
    """
    pair = create_pair_fast(x, y, dist) or make_native_pair(x, y, parse_metric(dist), missing == "ignore")
    if pair is not None and steps is None and missing is None and not normalize and cutoff is inf and n_jobs is None:
        if window is not None:
            apply_constraints(pair, window, SYMMETRIC1)
        elif dist is not None and pair.cell_count >= MIN_CELL_COUNT:
            pair = select_faster_pair(pair, x, y, parse_metric(dist), None, SYMMETRIC1)
        return warp.compute_distances(pair, _DEFAULT_COMPILED_STEPS)

    steps = select_steps(steps, missing)
    if cutoff is not inf:
        cutoff = check_real(cutoff, "cutoff")
    if pair is None or steps.is_divergence or steps.is_independent:
        config = DistanceConfig.from_options(dist, window, steps, normalize, missing)
        distance = compute_series_distance(config, *read_series_pair(x, y, config.metric, missing), cutoff, n_jobs)
    elif dist is not None and pair.cell_count >= MIN_CELL_COUNT:
        config = DistanceConfig(parse_metric(dist), window, steps, normalize, missing)
        distance = compute_fastest_distance(config, pair, x, y, cutoff, n_jobs)
    else:
        distance = compute_pair_distance(pair, window, steps, normalize, cutoff, n_jobs)
    return inf if distance > cutoff else distance


def _compute_alignment(
    pair: PairBlock, window: WindowLike, steps: BaseSteps, dist: Dist, missing: str | None
) -> Alignment:
    """Align a pair whose constraints are already applied."""
    warp.compute_paths(pair, steps.compiled)
    if (distance := pair.distance) == inf:
        raise make_pair_no_path_error(pair, window, steps)
    return Alignment(
        distance, pair.get_path(), pair.shape, steps.normalization, pair.get_window(), dist, steps, missing
    )
