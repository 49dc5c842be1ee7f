"""k-means and k-medoids, each with one seeded initialization. The output is the inertia of the model centers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from asv_benchmarks.comparison.job import PreparedCall
from asv_benchmarks.comparison.peers import convert_to_aeon_layout


def _prepare_fit(
    make_estimator: Callable[[int], Any], X: np.ndarray, cluster_count: int, compute_inertia: Callable
) -> PreparedCall:
    make_estimator(2).fit(X[:8].copy())  # triggers Numba's compilation
    fit = partial(make_estimator(cluster_count).fit, X)
    return PreparedCall(fit, lambda model: compute_inertia(model.cluster_centers_.squeeze()))


def prepare_tslearn_kmeans(X, cluster_count, compute_inertia) -> PreparedCall:
    from tslearn.clustering import TimeSeriesKMeans

    return _prepare_fit(partial(TimeSeriesKMeans, metric="dtw", random_state=0), X, cluster_count, compute_inertia)


def prepare_aeon_kmeans(X, cluster_count, compute_inertia) -> PreparedCall:
    from aeon.clustering import TimeSeriesKMeans

    make_estimator = partial(TimeSeriesKMeans, init="kmeans++", distance="dtw", n_init=1, max_iter=50, random_state=0)
    return _prepare_fit(make_estimator, convert_to_aeon_layout(X), cluster_count, compute_inertia)


def prepare_aeon_kasba(X, cluster_count, compute_inertia) -> PreparedCall:
    from aeon.clustering import KASBA

    return _prepare_fit(partial(KASBA, random_state=0), convert_to_aeon_layout(X), cluster_count, compute_inertia)


def prepare_aeon_kmedoids(X, cluster_count, compute_inertia) -> PreparedCall:
    from aeon.clustering import TimeSeriesKMedoids

    return _prepare_fit(
        partial(TimeSeriesKMedoids, n_init=1, random_state=0), convert_to_aeon_layout(X), cluster_count, compute_inertia
    )
