"""The collection functions give identical results on a local Dask cluster of worker processes."""

import os
import pickle
import warnings
from unittest import mock

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastdtw import barycenter, distance_matrix, nearest_neighbors, paired_distances, silhouette_samples
from fastdtw._engine.pairwise import matrix
from fastdtw._runtime import cost_model
from fastdtw._runtime.scheduling import get_worker_count, run_blocks
from fastdtw.windows import Band, Multiscale

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.thresholds("zero")


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},  # any free port
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def count_executed_tasks(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def run_on_cluster(client, function, *args, **options):
    """Call `function` on the Dask backend regardless of the job's size, and assert that the cluster ran tasks."""
    initial_task_count = count_executed_tasks(client)
    with joblib.parallel_config(backend="dask"), mock.patch.object(cost_model, "MIN_MULTIPROCESS_JOB_NS", 0):
        result = function(*args, n_jobs=-1, **options)
    assert count_executed_tasks(client) > initial_task_count
    return result


def generate_series(count, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=(length, 2)) for length in rng.integers(20, 40, count)]


@pytest.mark.parametrize("options", [{}, {"window": Multiscale(1)}, {"window": Band(4), "steps": "symmetricP1"}])
def test_distance_matrix_on_dask_matches_serial(client, options):
    X = generate_series(30)
    assert_array_equal(run_on_cluster(client, distance_matrix, X, **options), distance_matrix(X, **options))


def test_nearest_neighbors_on_dask_matches_serial(client):
    queries = generate_series(9, seed=1)
    X = generate_series(25) * 2  # every distance is tied, across blocks
    assert_array_equal(run_on_cluster(client, nearest_neighbors, queries, X, 3), nearest_neighbors(queries, X, 3))


def test_barycenter_on_dask_matches_serial(client):
    X = generate_series(1100)
    options = {"init": np.eye(30, 2), "weights": np.arange(1100), "max_iter": 3}
    assert_array_equal(run_on_cluster(client, barycenter, X, **options), barycenter(X, **options))


def test_silhouette_and_paired_distances_on_dask_match_serial(client):
    X = generate_series(150)
    labels = np.arange(150) % 4
    assert_array_equal(run_on_cluster(client, silhouette_samples, X, labels), silhouette_samples(X, labels))
    assert_array_equal(run_on_cluster(client, paired_distances, X, X[::-1]), paired_distances(X, X[::-1]))


@pytest.mark.parametrize(
    ("name", "options", "attribute"),
    [
        ("DTWKMeans", {"n_clusters": 2, "init": generate_series(2), "max_iter": 1}, "inertia_"),
        ("DTWKMedoids", {"n_clusters": 3, "steps": "msm", "random_state": 0}, "medoid_indices_"),
        ("DTWKNeighborsClassifierCV", {"tune": "window"}, "scores_"),
        ("DTWKNeighborsClassifierCV", {"tune": "penalty"}, "scores_"),
    ],
)
def test_estimator_on_dask_matches_serial(client, name, options, attribute):
    def fit_attribute(n_jobs=None):
        model = getattr(pytest.importorskip("fastdtw.estimators"), name)(n_jobs=n_jobs, **options)
        return getattr(model.fit(generate_series(20), np.arange(20) % 3), attribute)

    assert_array_equal(run_on_cluster(client, fit_attribute), fit_attribute())


def test_distance_matrix_on_dask_runs_in_worker_processes(client):
    process_ids = run_on_cluster(client, distance_matrix, np.zeros((12, 1)), dist=lambda a, b: os.getpid())
    assert set(process_ids.flat) <= set(client.run(os.getpid).values()) - {os.getpid()}


def test_block_pickle_contains_only_selected_series(client, monkeypatch):
    X = np.random.default_rng(0).normal(size=(64, 500))
    sizes = []

    def record_block_sizes(function, blocks, worker_count):
        blocks = list(blocks)
        sizes.extend((len(pickle.dumps(block)), (len(block[1]) + len(block[2])) * X[0].nbytes) for block in blocks)
        return run_blocks(function, blocks, worker_count)

    monkeypatch.setattr(matrix, "run_blocks", record_block_sizes)
    run_on_cluster(client, distance_matrix, X, window=Band(2))
    assert len(sizes) > 4
    for pickle_size, frames_size in sizes:
        assert frames_size <= pickle_size < frames_size + 3000 < X.nbytes


def test_worker_error_on_dask_names_pair(client):
    def compute_cost(a, b):
        if (a, b) == (7, 3):
            raise ZeroDivisionError("no cost")
        return 0

    X = np.arange(10.0)[:, None]
    with pytest.raises(ZeroDivisionError, match=r"no cost \(while comparing X\[7\] with Y\[3\]\)"):
        run_on_cluster(client, distance_matrix, X, X, dist=compute_cost)


def test_nested_job_on_dask_stays_in_worker_process(client):
    def run_nested_job():
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            process_ids = distance_matrix(np.zeros((12, 1)), dist=lambda a, b: os.getpid(), n_jobs=2)
            return set(process_ids.flat) == {os.getpid()}, get_worker_count(None), get_worker_count(2)

    with joblib.parallel_config(backend="dask"):
        assert (
            joblib.Parallel(-1, batch_size=1)(joblib.delayed(run_nested_job)() for _ in range(2)) == [(True, 1, 2)] * 2
        )
    assert client.submit(run_nested_job).result() == (True, 1, 2)


def test_small_job_on_dask_runs_locally(client):
    estimators = pytest.importorskip("fastdtw.estimators", exc_type=ImportError)
    X = generate_series(40)
    y = np.arange(40) % 2
    with joblib.parallel_config(backend="dask"), mock.patch.object(joblib, "Parallel", side_effect=AssertionError):
        nearest_neighbors(X, X)
        barycenter(X)
        estimators.DTWKMeans(3).fit(X).predict(X)
        estimators.DTWKMedoids(3).fit(X).predict(X)
        estimators.DTWKNeighborsClassifierCV().fit(X, y).predict(X)
        assert distance_matrix(X, n_jobs=-1).shape == (40, 40)
