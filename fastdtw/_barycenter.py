"""DTW barycenter averaging."""

import numpy as np

from fastdtw._engine.averaging import Members, compute_average, make_averaging_config
from fastdtw._inputs.collection import read_compatible_series
from fastdtw._inputs.labels import read_weights, rescale_weights
from fastdtw._inputs.scalars import check_integer
from fastdtw._public import public
from fastdtw._runtime.scheduling import get_thread_count
from fastdtw._typing import CollectionLike, Dist, FloatArray, SeriesLike
from fastdtw.steps import StepsLike
from fastdtw.windows import WindowLike


@public("fastdtw")
def barycenter(
    X: CollectionLike,
    *,
    init: SeriesLike = None,
    weights: SeriesLike = None,
    max_iter: int = 30,
    dist: Dist = "sqeuclidean",
    window: WindowLike = None,
    steps: StepsLike = None,
    missing: str | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> FloatArray:
    """Compute an average series by DTW barycenter averaging (DBA).

    Each iteration aligns the average, as x, with every series, as y. It then moves each point of the average to the
    mean of the points matched with it. The result is a local optimum, whose weighted sum of distances is never above
    that of `init`. That sum does not depend on when the average's features occur, so its timing is arbitrary and its
    shape may have spikes. `align_collection` gives an average with the series' mean timing.

    Under `SoftDTW` and `SoftDivergence` the average is optimized by L-BFGS-B instead. A mean minimizes only a sum of
    squared costs, so under other measures and point costs an update is kept only if it does not raise the sum. `LCSS`,
    `EDR` and `Frechet` have no average.

    Parameters
    ----------
    X : array-like of shape (count, n) or (count, n, ...), list of series or SeriesCollection
        The series to average. Their lengths may differ.
    init : array-like of shape (length,) or (length, channels), optional
        The initial average, which fixes the length of the result. The default is the medoid: exact for up to 200
        series, and estimated deterministically in linear time for more.
    weights : array-like of shape (count,), optional
        The weight of each series: nonnegative, and not all zero. By default they are equal.
    max_iter : int, default=30
        The maximum number of iterations. The optimization stops earlier if an iteration does not lower the cost.
    dist : None, float, str, PointMetric or callable, default="sqeuclidean"
        The point cost; see `align`. With ``PointMetric("sqeuclidean", period=360)`` or "haversine", periodic channels
        are averaged on the circle.
    window : Band, Itakura, Multiscale, Abstraction or Window, optional
        The cells that a path may visit; see `fastdtw.windows`. By default it may visit all.
    steps : str, StepPattern or elastic measure, default="symmetric1"
        The allowed moves and their costs; see `fastdtw.steps`.
    missing : {None, "ignore", "interpolate"}, default=None
        How to treat NaN and masked values; see `dtw_distance`. A series with no observed frame is omitted.
    n_jobs : int, optional
        The number of threads; -1 is one per core. Under `joblib.parallel_config` the work runs on that backend, such
        as a Dask cluster. The result does not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default a long job shows one on a terminal or in a notebook.

    Returns
    -------
    ndarray of shape (length, ...)
        The average. A channel that no series observes is NaN.

    See Also
    --------
    align_collection : An average with the series' mean timing.
    fastdtw.estimators.DTWKMeans : Clustering with one barycenter per cluster.

    References
    ----------
    F. Petitjean, A. Ketterlin and P. Gançarski, "A global averaging method for dynamic time warping, with applications
    to clustering", Pattern Recognition 44(3), 2011.

    M. Cuturi and M. Blondel, "Soft-DTW: a differentiable loss function for time-series", ICML, 2017.

    Examples
    --------
    >>> from fastdtw import barycenter
    >>> barycenter([[0, 4, 0, 0], [0, 0, 6, 0]]).tolist()
    [0.0, 5.0, 0.0, 0.0]
    """
    config = make_averaging_config(window, steps, dist, missing)
    max_iter = check_integer(max_iter, "max_iter")
    get_thread_count(n_jobs)  # Validate n_jobs even if the job is too small for workers.
    config, (series,) = config.read_collections({"X": X})
    weights = rescale_weights(read_weights(weights, "weights", series))
    initial_frames = None if init is None else read_compatible_series(series, init, "init")
    member_indices = np.flatnonzero(weights * ~series.unobserved_mask)
    if len(member_indices) == 0:
        raise ValueError("X must have a series with an observed frame and a positive weight, but all are missing")
    members = Members(series, np.zeros(len(series), np.intp), weights).take(member_indices)
    average = compute_average(config, members, initial_frames, max_iter, n_jobs, progress)
    if missing is not None:
        average.frames[:, np.isnan(members.series.pack_frames().frames).all(axis=0)] = np.nan
    return average.shaped_frames
