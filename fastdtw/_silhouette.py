"""The silhouette coefficients of a clustering under DTW."""

from typing import Any

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.pairwise.silhouette import compute_silhouettes
from fastdtw._inputs.labels import encode_labels
from fastdtw._public import public
from fastdtw._runtime.progress import ProgressBar
from fastdtw._typing import CollectionLike, Dist, FloatArray
from fastdtw.steps import StepsLike
from fastdtw.windows import WindowLike


@public("fastdtw")
def silhouette_samples(
    X: CollectionLike,
    labels: Any,
    *,
    dist: Dist = None,
    window: WindowLike = None,
    steps: StepsLike = None,
    normalize: bool = False,
    missing: str | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> FloatArray:
    """Compute the silhouette coefficient of each series, from -1 to 1.

    The coefficient is ``(b - a) / max(a, b)``, where a is the mean distance from the series to the rest of its cluster,
    and b is the minimum mean distance to another cluster. A series alone in its cluster scores 0, and the mean scores
    the whole clustering. The result is scikit-learn's for ``distance_matrix(X, ...)``. Every distance is computed, but
    memory is linear in the number of series.

    Parameters
    ----------
    X : array-like of shape (count, n) or (count, n, ...), list of series or SeriesCollection
        The clustered series. Their lengths may differ.
    labels : array-like of shape (count,), DTWKMeans or DTWKMedoids
        The cluster of each series, with 2 to ``count - 1`` distinct values. A fitted clusterer assigns the clusters,
        and supplies `dist`, `window`, `steps`, `normalize` and `missing`.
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
        How to treat NaN and masked values; see `dtw_distance`. A series with no observed frame scores NaN,
        and does not affect the others.
    n_jobs : int, optional
        The number of threads; -1 is one per core. Under `joblib.parallel_config` the work runs on that backend, such
        as a Dask cluster. The result does not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default a long job shows one on a terminal or in a notebook.

    Returns
    -------
    ndarray of shape (count,)
        The coefficients. Higher is better.

    See Also
    --------
    fastdtw.estimators.DTWKMeans : Clustering around barycenters.
    fastdtw.estimators.DTWKMedoids : Clustering under any measure.

    References
    ----------
    P. J. Rousseeuw, "Silhouettes: a graphical aid to the interpretation and validation of cluster analysis", Journal
    of Computational and Applied Mathematics 20, 1987.

    Examples
    --------
    >>> from fastdtw import silhouette_samples
    >>> silhouette_samples([[0, 4, 0], [0, 0, 5, 0], [0, -4, 0], [0, -4, -4, 0]], [0, 0, 1, 1]).round(2).tolist()
    [0.9, 0.91, 1.0, 1.0]
    """
    options: dict[str, Any] = {
        "dist": dist,
        "window": window,
        "steps": steps,
        "normalize": normalize,
        "missing": missing,
    }
    clusterer = labels if hasattr(labels, "_get_distance_options") else None
    if clusterer is not None:
        if names := [name for name, value in options.items() if value is not None and value is not False]:
            raise ValueError(
                f"a clusterer defines its own distance, so {' and '.join(names)} must not be passed with it; "
                "to score its clusters under another distance, pass its labels_"
            )
        options |= clusterer._get_distance_options()
    config, (series,) = DistanceConfig.from_options(**options).read_collections({"X": X})
    config.check_collections(series, series)
    if clusterer is not None:
        labels = clusterer.predict(series)
    _, all_cluster_indices = encode_labels(labels, "labels", series)
    observed = np.arange(len(series)) if config.missing is None else np.flatnonzero(~series.unobserved_mask)
    clusters, cluster_indices = np.unique(all_cluster_indices[observed], return_inverse=True)
    if not 1 < len(clusters) < len(observed):
        raise ValueError(
            f"labels must name at least 2 clusters, and fewer than the {len(observed)} series; got {len(clusters)}"
        )
    scores = np.full(len(series), np.nan)
    with ProgressBar(progress, len(observed) ** 2, "pair") as bar:
        scores[observed] = compute_silhouettes(config, series.take(observed), cluster_indices, n_jobs, bar)
    return scores
