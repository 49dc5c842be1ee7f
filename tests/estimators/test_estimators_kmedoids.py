"""Tests of DTWKMedoids against a reference swap loop and brute force."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pytest.importorskip("sklearn")

from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from fastdtw import distance_matrix
from fastdtw.estimators import DTWKMedoids, _kmedoids
from fastdtw.estimators._algorithms import medoid_search
from fastdtw.estimators._algorithms.pam import run_faster_pam
from fastdtw.windows import Band, Multiscale

OPTIONS = [
    {},
    {"dist": "sqeuclidean", "window": Band(2)},
    {"window": Multiscale(0)},
    {"steps": "symmetric2", "normalize": True},
    {"steps": "msm"},
    {"steps": "frechet"},
    {"steps": "softdtw"},
    {"dist": lambda a, b: abs(a - b) + 0.5 * (a > b) - 1},
]


def make_random_walks(count, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=length).cumsum() for length in rng.integers(6, 12, count)]


def run_reference_pam(matrix, weights, medoids):
    def compute_inertia(indices):
        return matrix[indices].min(axis=0) @ weights

    medoids = list(medoids)
    candidate = 0
    rejection_count = 0
    while rejection_count < len(matrix):
        best = min(([*medoids[:k], candidate, *medoids[k + 1 :]] for k in range(len(medoids))), key=compute_inertia)
        if compute_inertia(best) < compute_inertia(medoids) - 1e-9:
            medoids = best
            rejection_count = 0
        else:
            rejection_count += 1
        candidate = (candidate + 1) % len(matrix)
    return medoids


@pytest.mark.parametrize("seed", range(12))
def test_faster_pam_random_matrix_matches_reference(seed):
    rng = np.random.default_rng(seed)
    series_count = rng.integers(8, 150)
    cluster_count = seed % 6 + 1
    matrix = rng.normal(size=(series_count, series_count))
    weights = rng.random(series_count)
    initial_medoids = rng.choice(series_count, cluster_count, replace=False)
    assert run_faster_pam(matrix, weights, initial_medoids, 100)[0].tolist() == run_reference_pam(
        matrix, weights, initial_medoids
    )
    assert run_faster_pam(matrix, weights, initial_medoids, 1)[1] == 1


@pytest.mark.parametrize("options", OPTIONS)
def test_kmedoids_small_input_matches_brute_force(options):
    X = make_random_walks(14)
    model = DTWKMedoids(3, random_state=0, **options).fit(X)
    matrix = distance_matrix(X, **options)
    best = min(matrix[list(subset)].min(axis=0).sum() for subset in combinations(range(14), 3))
    assert_allclose([model.inertia_, -model.score(X)], best)
    assert_array_equal(model.transform(X), matrix[model.medoid_indices_].T)
    assert_array_equal(model.labels_, matrix[model.medoid_indices_].argmin(axis=0))
    for center, index in zip(model.cluster_centers_, model.medoid_indices_, strict=True):
        assert_array_equal(center, X[index])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("has_explicit_init", [True, False])
def test_kmedoids_integer_weights_match_repeated_series(seed, has_explicit_init):
    X = make_random_walks(60, seed)
    weights = np.random.default_rng(seed).integers(4, size=60)
    source_indices = np.repeat(range(60), weights)
    initial_medoids = np.flatnonzero(weights)[[9, 2, 5, 0]]
    inits = (initial_medoids, source_indices.searchsorted(initial_medoids)) if has_explicit_init else ("k-means++",) * 2
    weighted = DTWKMedoids(4, init=inits[0], random_state=0).fit(X, sample_weight=weights)
    repeated = DTWKMedoids(4, init=inits[1], random_state=0).fit([X[k] for k in source_indices])
    assert_array_equal(weighted.medoid_indices_, source_indices[repeated.medoid_indices_])
    assert_allclose([weighted.inertia_, -weighted.score(X, sample_weight=weights)], repeated.inertia_)


def test_kmedoids_explicit_init_preserves_cluster_order():
    X = np.repeat([0, 10, 20], 3)[:, None] + np.tile([-1, 0, 1], 3)[:, None]
    assert DTWKMedoids(3, init=[8, 0, 3]).fit(X).medoid_indices_.tolist() == [7, 1, 4]


@pytest.mark.parametrize("init", ["k-means++", [0, 1, 2, 3]])
def test_kmedoids_sampling_approximates_full_search(init, monkeypatch):
    X = make_random_walks(600)
    shapes = []
    unsampled = DTWKMedoids(4, random_state=0).fit(X)
    monkeypatch.setattr(_kmedoids, "_MAX_FULL_SEARCH_SIZE", 500)
    monkeypatch.setattr(_kmedoids, "_BASE_SAMPLE_SIZE", 130)
    monkeypatch.setattr(medoid_search, "allocate_matrix", lambda shape, _: shapes.append(shape) or np.empty(shape))
    sampled, threaded = (DTWKMedoids(4, init=init, random_state=0, n_jobs=n_jobs).fit(X) for n_jobs in (1, 2))
    assert max(shapes) <= (150, 150)
    assert sampled.inertia_ < 1.04 * unsampled.inertia_
    assert_allclose(sampled.inertia_, -sampled.score(X))
    assert_array_equal(sampled.medoid_indices_, threaded.medoid_indices_)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("init", ["k-means++", [0, 1, 2, 3]])
def test_kmedoids_sampling_finds_rare_distant_series(seed, init):
    X = np.random.default_rng(seed).normal(size=(5000, 4))
    outliers = [7, 2000, 4999]
    X[outliers] += [[1e4], [-1e4], [3e4]]
    model = DTWKMedoids(4, init=init, n_init=2, sample_size=50, random_state=seed).fit(X)
    assert set(outliers) < set(model.medoid_indices_)


def test_kmedoids_sampling_retains_high_weight_series():
    weights = np.r_[np.ones(299), 1e4]
    assert (
        299
        in DTWKMedoids(2, sample_size=20, random_state=0)
        .fit(make_random_walks(300), sample_weight=weights)
        .medoid_indices_
    )


@pytest.mark.parametrize("sample_size", [None, 3])
def test_kmedoids_slope_constraint_requires_path_to_one_medoid(sample_size):
    X = [np.zeros(4), np.full(5, 100), np.zeros(40), np.ones(44)]
    model = DTWKMedoids(2, steps="symmetricP1", sample_size=sample_size, random_state=0).fit(X)
    assert adjusted_rand_score([0, 0, 1, 1], model.labels_) == 1
    with pytest.raises(ValueError, match=r"no path from a center to X\[\d\].*symmetricP1"):
        model.set_params(n_clusters=1).fit(X)


def test_kmedoids_too_few_distinct_series_warns():
    with pytest.warns(ConvergenceWarning, match="only 2 of n_clusters=3"):
        model = DTWKMedoids(3, random_state=0).fit([[0, 0, 1], [0, 1, 1], [5, 5, 5], [5, 5, 5]])
    assert len(set(model.medoid_indices_)) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 21}, "n_clusters must be at most"),
        ({"n_init": 0}, "n_init must be"),
        ({"sample_size": 1}, "sample_size must be a number >= 2"),
        ({"init": "build"}, "init must be one of"),
        ({"init": [3, 3]}, "2 distinct indices below 20"),
        ({"init": [3, 20]}, "2 distinct indices below 20"),
        ({"init": make_random_walks(2)}, "2 distinct indices below 20"),
    ],
)
def test_kmedoids_invalid_parameter_raises(options, message):
    with pytest.raises(ValueError, match=message):
        DTWKMedoids(**{"n_clusters": 2} | options).fit(make_random_walks(20))
