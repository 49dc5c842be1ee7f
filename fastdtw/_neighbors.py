"""Exact nearest neighbors under DTW."""

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.search.neighbors import find_neighbors
from fastdtw._inputs.scalars import check_integer
from fastdtw._public import public
from fastdtw._typing import CollectionLike, Dist, FloatArray, IndexArray
from fastdtw.steps import StepsLike
from fastdtw.windows import WindowLike


@public("fastdtw")
def nearest_neighbors(
    queries: CollectionLike,
    X: CollectionLike,
    k: int = 1,
    *,
    dist: Dist = None,
    window: WindowLike = None,
    steps: StepsLike = None,
    normalize: bool = False,
    missing: str | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> tuple[FloatArray, IndexArray]:
    """Find the k series of X that are nearest to each query.

    The result equals that of sorting each row of ``distance_matrix(queries, X, ...)``, with ties going to the lower
    index. The matrix is never stored, and lower bounds and early abandoning skip most of it when some series are much
    nearer than others.

    Parameters
    ----------
    queries, X : array-like of shape (count, n) or (count, n, ...), list of series or SeriesCollection
        The queries and the candidates. The lengths may differ.
    k : int, default=1
        The number of neighbors, at most ``len(X)``.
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
    missing : {None, "ignore", "interpolate"}, default=None
        How to treat NaN and masked values; see `dtw_distance`. A series with no observed frame is never a
        neighbor, and as a query it gets NaN distances and the index -1.
    n_jobs : int, optional
        The number of threads; -1 is one per core. Under `joblib.parallel_config` the work runs on that backend, such
        as a Dask cluster. The result does not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default a long job shows one on a terminal or in a notebook.

    Returns
    -------
    distances, indices : ndarray of shape (len(queries), k)
        The neighbors, nearest first. If fewer than k series have a path, the rest have distance ``inf`` and index -1.

    See Also
    --------
    distance_matrix : The distances between all pairs.
    find_subsequences : The best matches of a query within one long series.

    References
    ----------
    E. Keogh and C. A. Ratanamahatana, "Exact indexing of dynamic time warping", Knowledge and Information Systems
    7(3), 2005.

    Examples
    --------
    >>> from fastdtw import nearest_neighbors
    >>> distances, indices = nearest_neighbors([[0, 1, 1, 2]], [[2, 2], [0, 1, 2], [0, 2]], k=2)
    >>> distances.tolist(), indices.tolist()
    ([[0.0, 2.0]], [[1, 2]])
    """
    config = DistanceConfig.from_options(dist, window, steps, normalize, missing)
    config, (query_series, candidates) = config.read_collections({"queries": queries, "X": X})
    neighbor_count = check_integer(k, "k", minimum=1)
    if neighbor_count > len(candidates):
        raise ValueError(f"k must be at most the {len(candidates)} series in X, got {k}")
    return find_neighbors(config, query_series, candidates, neighbor_count, n_jobs, progress)
