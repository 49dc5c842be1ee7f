"""Jobs on collections: distance matrices, nearest neighbors, barycenters and clustering."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from asv_benchmarks.comparison.job import (
    Case,
    CaseLoader,
    Comparison,
    Implementation,
    Job,
    PreparedCall,
    make_collection_loader,
    wrap_function,
)
from asv_benchmarks.comparison.peers import clustering, create_peers
from asv_benchmarks.comparison.peers import dtw as peers
from asv_benchmarks.inputs import Split, generate_ragged_walks, generate_walks, list_ucr_datasets
from fastdtw import barycenter, distance_matrix, nearest_neighbors
from fastdtw.estimators import DTWKMeans, DTWKMedoids, DTWKNeighborsClassifier, DTWTransformer
from fastdtw.windows import Band, Multiscale

_BARYCENTER_ITERATION_COUNT = 3


def create_jobs(legacy_directory: Path, ucr_directory: Path | None, wildboar_interpreter: str) -> Iterator[Job]:
    yield from _create_matrix_jobs(legacy_directory)
    yield from _create_neighbor_jobs(ucr_directory, wildboar_interpreter)
    yield from _create_barycenter_jobs()
    yield from _create_clustering_jobs()


def _create_matrix_job(
    name: str, load_cases: CaseLoader, comparison: Comparison, *, include_threads: bool = False, **options: Any
) -> Job:
    """Create a job with `comparison`, a row for `DTWTransformer` and, optionally, a row for two threads."""
    implementation = wrap_function(distance_matrix, name="`distance_matrix`", **options)
    estimator = wrap_function(lambda X: DTWTransformer(**options).fit_transform(X), name="`DTWTransformer`")
    comparisons = [comparison, Comparison([implementation], estimator, group="`DTWTransformer`", is_internal=True)]
    if include_threads:
        threaded = wrap_function(distance_matrix, name="`n_jobs=2`", n_jobs=2, **options)
        comparisons.append(Comparison([implementation], threaded, is_internal=True))
    return Job(f"`distance_matrix`, {name}", load_cases, implementation, comparisons)


def _create_exact_matrix_job(name: str, load_cases: CaseLoader, radius: int | None = None, **options: Any) -> Job:
    comparison = Comparison(create_peers(peers.prepare_aeon_matrix, peers.prepare_dtaidistance_matrix, radius=radius))
    window = None if radius is None else Band(radius)
    return _create_matrix_job(name, load_cases, comparison, dist="sqeuclidean", window=window, **options)


def _create_matrix_jobs(legacy_directory: Path) -> Iterator[Job]:
    for series_count, length in ((200, 150), (100, 500)):
        load_cases = make_collection_loader(series_count, length)
        yield _create_exact_matrix_job(f"{series_count} series of {length}", load_cases, include_threads=length == 500)
        yield _create_exact_matrix_job(f"{series_count} series of {length}, 10% band", load_cases, radius=length // 10)
    yield _create_exact_matrix_job("10 series of 10", lambda: [(X,) for X in np.split(generate_walks(1000, 10), 100)])
    yield _create_exact_matrix_job("1,000 series of 24", make_collection_loader(1000, 24))
    yield _create_exact_matrix_job("100 series of 100, 6 channels", make_collection_loader(100, 100, 6))
    yield _create_exact_matrix_job("100 series of 100 to 455", lambda: [(generate_ragged_walks(100, 100, 455),)])
    yield _create_matrix_job(
        "100 series of 1,000, `Multiscale(1)`",
        make_collection_loader(100, 1000),
        Comparison([peers.create_legacy_loop_peer(legacy_directory)]),
        include_threads=True,
        window=Multiscale(1),
    )


def _build_neighbor_options(length: int, window_percent: int | None) -> dict[str, Any]:
    window = None if window_percent is None else Band(ceil(window_percent * length / 100))
    return {"dist": "sqeuclidean", "window": window}


def _prepare_neighbor_search(X_train, y_train, X_test, window_percent: int | None) -> PreparedCall:
    options = _build_neighbor_options(X_train.shape[1], window_percent)
    return PreparedCall(partial(nearest_neighbors, X_test, X_train, **options), lambda result: y_train[result[1]])


def _prepare_classification(X_train, y_train, X_test, window_percent: int | None) -> PreparedCall:
    options = _build_neighbor_options(X_train.shape[1], window_percent)
    return PreparedCall(lambda: DTWKNeighborsClassifier(**options).fit(X_train, y_train).predict(X_test))


def _create_neighbor_jobs(ucr_directory: Path | None, wildboar_interpreter: str) -> Iterator[Job]:
    for window_name in ("learned band", "no window"):
        group = f"1-NN, {window_name}"
        for name, learned_window_percent, load_split in list_ucr_datasets(ucr_directory):
            options = {"window_percent": learned_window_percent if window_name == "learned band" else None}
            search = Implementation("`nearest_neighbors`", partial(_prepare_neighbor_search, **options))
            estimator = Implementation("`DTWKNeighborsClassifier`", partial(_prepare_classification, **options))
            (wildboar,) = create_peers(peers.prepare_wildboar_classification, **options)
            comparisons = [
                Comparison([replace(wildboar, interpreter=wildboar_interpreter)], group=group),
                Comparison([search], estimator, group=f"{group}, {estimator.name}", is_internal=True),
            ]
            yield Job(f"{group}, {name}", lambda load_split=load_split: [load_split()], search, comparisons)


def _create_barycenter_jobs() -> Iterator[Job]:
    barycenter_peers = create_peers(
        peers.prepare_tslearn_barycenter,
        peers.prepare_aeon_barycenter,
        peers.prepare_dtaidistance_barycenter,
        iteration_count=_BARYCENTER_ITERATION_COUNT,
    )
    implementation = wrap_function(lambda X: barycenter(X, init=X[0], max_iter=_BARYCENTER_ITERATION_COUNT))
    for length in (150, 500):
        name = f"`barycenter`, 100 series of {length}, {_BARYCENTER_ITERATION_COUNT} iterations"
        yield Job(name, make_collection_loader(100, length), implementation, [Comparison(barycenter_peers)])


def _prepare_clustering(X, cluster_count: int, compute_inertia: Callable, *, make_estimator: Callable) -> PreparedCall:
    estimator = make_estimator(cluster_count, n_init=1, random_state=0)
    return PreparedCall(partial(estimator.fit, X), lambda model: compute_inertia(model.cluster_centers_))


def _load_clustering_cases(load_split: Callable[[], Split], **options: Any) -> list[Case]:
    """Load one case: the training series, their class count, and a function from centers to inertia."""
    X, labels, _ = load_split()
    return [(X, labels.max() + 1, lambda centers: distance_matrix(X, list(centers), **options).min(axis=1).sum())]


def _is_inertia_comparable(inertia: np.ndarray, peer_inertia: np.ndarray) -> bool:
    """Allow an inertia 25% above the peer's, because single initializations reach different local minima."""
    return bool((inertia <= 1.25 * peer_inertia).all())


def _create_clustering_comparison(clustering_peers: list[Implementation]) -> Comparison:
    return Comparison([replace(peer, check_output=_is_inertia_comparable) for peer in clustering_peers])


def _create_clustering_jobs() -> Iterator[Job]:
    kmeans = Implementation("fastdtw", partial(_prepare_clustering, make_estimator=DTWKMeans))
    kmeans_comparisons = [
        _create_clustering_comparison(create_peers(clustering.prepare_tslearn_kmeans, clustering.prepare_aeon_kmeans)),
        _create_clustering_comparison([Implementation("aeon's KASBA", clustering.prepare_aeon_kasba)]),
    ]
    kmedoids = Implementation("fastdtw", partial(_prepare_clustering, make_estimator=partial(DTWKMedoids, steps="msm")))
    kmedoids_comparisons = [_create_clustering_comparison(create_peers(clustering.prepare_aeon_kmedoids))]
    # Only the two default datasets, because the peers take seconds on each.
    for name, _, load_split in list_ucr_datasets(None):
        load_cases = partial(_load_clustering_cases, load_split, dist="sqeuclidean")
        yield Job(f"`DTWKMeans`, {name}", load_cases, kmeans, kmeans_comparisons)
        load_cases = partial(_load_clustering_cases, load_split, steps="msm")
        yield Job(f"`DTWKMedoids`, MSM, {name}", load_cases, kmedoids, kmedoids_comparisons)
