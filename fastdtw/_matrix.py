"""The distances between all pairs of series, or between corresponding series."""

from typing import Any

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.pairwise.matrix import compute_matrix, compute_paired_distances
from fastdtw._engine.pairwise.output import check_output_array, write_matrix
from fastdtw._inputs.dataframes.ids import pair_series_by_id
from fastdtw._public import public
from fastdtw._runtime.progress import ProgressBar
from fastdtw._typing import CollectionLike, Dist, FloatArray
from fastdtw.steps import StepsLike
from fastdtw.windows import WindowLike


@public("fastdtw")
def distance_matrix(
    X: CollectionLike,
    Y: CollectionLike = None,
    *,
    dist: Dist = None,
    window: WindowLike = None,
    steps: StepsLike = None,
    normalize: bool = False,
    out: Any = None,
    missing: str | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> FloatArray:
    """Compute the DTW distance from each series of X to each series of Y.

    Entry ``[a, b]`` is bitwise identical to ``dtw_distance(X[a], Y[b], ...)``.

    Parameters
    ----------
    X : array-like of shape (count, n) or (count, n, ...), list of series or SeriesCollection
        The series of the rows. Their lengths may differ.
    Y : array-like of shape (count, n) or (count, n, ...), list of series or SeriesCollection, optional
        The series of the columns. By default X is compared with itself, and for a symmetric distance only one triangle
        is computed.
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
    out : array of shape (len(X), len(Y)), optional
        The array to write the result to, and to return: any float32 or float64 array with slice assignment, such as a
        `numpy.memmap`, a Zarr array or an HDF5 dataset.
    missing : {None, "ignore", "interpolate"}, default=None
        How to treat NaN and masked values; see `dtw_distance`. A series with no observed frame has NaN distances.
    n_jobs : int, optional
        The number of threads; -1 is one per core. Under `joblib.parallel_config` the work runs on that backend, such
        as a Dask cluster. The result does not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default a long job shows one on a terminal or in a notebook.

    Returns
    -------
    ndarray of shape (len(X), len(Y))
        The distances, with ``inf`` where there is no path.

    See Also
    --------
    paired_distances : The distances between corresponding series only.
    nearest_neighbors : The smallest entries of each row, without computing the whole matrix.

    Examples
    --------
    >>> from fastdtw import distance_matrix
    >>> distance_matrix([[0, 1, 2], [0, 0, 1, 2], [2, 2]])
    array([[0., 0., 3.],
           [0., 0., 5.],
           [3., 5., 0.]])
    """
    config = DistanceConfig.from_options(dist, window, steps, normalize, missing)
    config, collections = config.read_collections({"X": X} if Y is None else {"X": X, "Y": Y})
    xs = collections[0]
    ys = collections[-1]
    config.check_collections(xs, ys)
    if out is not None:
        check_output_array(out, (len(xs), len(ys)), xs, ys)
    with ProgressBar(progress, len(xs) * len(ys), "pair") as bar:
        if out is None:
            return compute_matrix(config, xs, None if Y is None else ys, n_jobs, bar)
        write_matrix(config, xs, None if Y is None else ys, n_jobs, bar, out)
    return out


@public("fastdtw")
def paired_distances(
    X: CollectionLike,
    Y: CollectionLike,
    *,
    dist: Dist = None,
    window: WindowLike = None,
    steps: StepsLike = None,
    normalize: bool = False,
    out: Any = None,
    missing: str | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> FloatArray:
    """Compute the DTW distance from each series of X to the series at the same index of Y.

    Entry k is bitwise identical to ``dtw_distance(X[k], Y[k], ...)``. If X and Y have the same ids, as two dicts may,
    the series are paired by id, in the order of X.

    Parameters
    ----------
    X, Y : array-like of shape (count, n) or (count, n, ...), list of series or SeriesCollection
        Two collections with the same number of series. The lengths may differ.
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
    out : array of shape (count,), optional
        The array to write the result to, and to return: any float32 or float64 array with slice assignment.
    missing : {None, "ignore", "interpolate"}, default=None
        How to treat NaN and masked values; see `dtw_distance`. A series with no observed frame has NaN distances.
    n_jobs : int, optional
        The number of threads; -1 is one per core. Under `joblib.parallel_config` the work runs on that backend, such
        as a Dask cluster. The result does not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default a long job shows one on a terminal or in a notebook.

    Returns
    -------
    ndarray of shape (count,)
        The distances, with ``inf`` where there is no path.

    See Also
    --------
    distance_matrix : The distances between all pairs.

    Examples
    --------
    >>> from fastdtw import paired_distances
    >>> paired_distances([[0, 1, 2], [2, 2]], [[0, 0, 1, 2], [0, 1, 2]])
    array([0., 3.])
    """
    config = DistanceConfig.from_options(dist, window, steps, normalize, missing)
    config, (xs, ys) = config.read_collections({"X": X, "Y": Y})
    if len(xs) != len(ys):
        raise ValueError(
            f"X and Y must have the same number of series, got {len(xs)} and {len(ys)}; "
            "distance_matrix compares every series with every other"
        )
    ys = pair_series_by_id(xs, ys)
    config.check_collections(xs, ys)
    if out is not None:
        check_output_array(out, (len(xs),), xs, ys)
    with ProgressBar(progress, len(xs), "pair") as bar:
        distances = compute_paired_distances(config, xs, ys, n_jobs, bar)
    if out is None:
        return distances
    out[:] = distances
    return out
