"""Tests of DTWKMeans against scikit-learn's KMeans without warping, and against its definition with warping."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pytest.importorskip("sklearn")

from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from fastdtw import distance_matrix, dtw_distance
from fastdtw.estimators import DTWKMeans
from fastdtw.estimators._algorithms import lloyd
from fastdtw.steps import ADTW, MSM, SoftDivergence, SoftDTW
from fastdtw.windows import Band, Multiscale

MEASURES = [{"steps": steps} for steps in (ADTW(0.01), MSM(0.01), SoftDTW(0.1), SoftDivergence(0.1))]


def make_warped_waves(seed=0):
    """Generate eight time-warped series of varying length for each of one, two and three peaks."""
    rng = np.random.default_rng(seed)
    peak_counts = np.arange(24) % 3 + 1
    times = [np.pi * np.linspace(0, 1, rng.integers(30, 45)) ** rng.uniform(0.8, 1.25) for _ in peak_counts]
    X = [np.sin(k * t) ** 2 + rng.normal(0, 0.03, len(t)) for k, t in zip(peak_counts, times, strict=True)]
    return X, peak_counts


def make_noise(seed=0):
    return np.random.default_rng(seed).normal(size=(40, 12))


@pytest.mark.parametrize("seed", range(3))
def test_kmeans_zero_band_matches_sklearn(seed):
    X = make_noise(seed)
    actual = DTWKMeans(4, init=X[:4], window=Band(0), tol=0).fit(X)
    expected = KMeans(4, init=X[:4], tol=0).fit(X)
    assert_array_equal(actual.labels_, expected.labels_)
    assert_allclose(actual.cluster_centers_, expected.cluster_centers_, atol=1e-12)
    assert_allclose(actual.inertia_, expected.inertia_)
    assert_array_equal(X, make_noise(seed))


@pytest.mark.parametrize(
    "options", [{}, {"window": Band(8)}, {"window": Multiscale(1)}, {"steps": "asymmetric"}, *MEASURES]
)
def test_kmeans_warped_waves_recovers_clusters(options):
    X, peak_counts = make_warped_waves()
    model = DTWKMeans(3, random_state=0, **options).fit(X)
    assert adjusted_rand_score(peak_counts, model.labels_) == 1
    distances = np.array(
        [[dtw_distance(c, s, dist="sqeuclidean", **options) for c in model.cluster_centers_] for s in X]
    )
    assert_array_equal(model.transform(X), distances)
    assert_array_equal(model.labels_, distances.argmin(axis=1))
    assert_array_equal(model.predict(X), model.labels_)
    assert_allclose([model.inertia_, -model.score(X)], distances.min(axis=1).sum())


@pytest.mark.parametrize("parameter", ["max_iter", "n_init"])
def test_kmeans_more_iterations_never_increase_inertia(parameter):
    inertias = [
        DTWKMeans(5, random_state=0, **{parameter: value}).fit(make_noise()).inertia_ for value in (1, 2, 4, 12)
    ]
    assert inertias == sorted(inertias, reverse=True)
    assert inertias[-1] < inertias[0]


def test_kmeans_fixed_seed_is_reproducible():
    first, threaded, other = (
        DTWKMeans(4, n_init=1, random_state=seed, n_jobs=n_jobs).fit(make_noise().reshape(40, 6, 2)).cluster_centers_
        for seed, n_jobs in [(0, 1), (0, 2), (1, 1)]
    )
    assert first.shape == (4, 6, 2)
    assert_array_equal(first, threaded)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("seed", range(5))
def test_kmeans_initialization_finds_small_distant_clusters(seed):
    levels = np.repeat([0, 100, 200], [38, 1, 1])
    model = DTWKMeans(3, n_init=1, max_iter=1, random_state=seed).fit(make_noise() + levels[:, None])
    assert adjusted_rand_score(levels, model.labels_) == 1


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("has_explicit_init", [True, False])
def test_kmeans_integer_weights_match_repeated_series(seed, has_explicit_init):
    X, _ = make_warped_waves(seed)
    weights = np.random.default_rng(seed).integers(4, size=24)
    if not has_explicit_init:
        X = [series[:30] for series in X]  # A resampled center has a nonzero distance to its source series.
    model = DTWKMeans(4, init=X[:4] if has_explicit_init else "k-means++", random_state=0)
    repeated = clone(model).fit([X[k] for k in np.repeat(range(24), weights)])
    model.fit(X, sample_weight=weights)
    assert_array_equal(np.repeat(model.labels_, weights), repeated.labels_)
    assert_allclose(np.concatenate(model.cluster_centers_), np.concatenate(repeated.cluster_centers_), atol=1e-12)
    assert_allclose([model.inertia_, -model.score(X, sample_weight=weights)], repeated.inertia_)


@pytest.mark.parametrize("seed", range(3))
def test_kmeans_one_cluster_per_series_has_zero_inertia(seed):
    X = [[0, 5] * 4, [1, 2, 3], [9, 8]]
    model = DTWKMeans(3, random_state=seed).fit(X)
    assert model.inertia_ == 0
    assert [model.cluster_centers_[label].tolist() for label in model.labels_] == X


@pytest.mark.parametrize("seed", range(4))
def test_kmeans_center_lengths_follow_members(seed):
    rng = np.random.default_rng(seed)
    short = [np.sin(np.linspace(0, 3, length)) + rng.normal(0, 0.02, length) for length in [5, 90, *[30] * 18]]
    long = [np.sin(np.linspace(0, 100, 300)) + rng.normal(0, 0.02, 300) for _ in range(10)]
    model = DTWKMeans(2, n_init=1, random_state=seed).fit(short + long)
    assert [len(model.cluster_centers_[label]) for label in model.labels_] == [30] * 20 + [300] * 10


@pytest.mark.parametrize("seed", range(6))
def test_kmeans_center_length_is_in_interquartile_range_of_members(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(5, 60, 80)
    model = DTWKMeans(4, n_init=1, random_state=seed).fit([rng.normal(size=n).cumsum() for n in lengths])
    for label, center in enumerate(model.cluster_centers_):
        member_lengths = lengths[model.labels_ == label]
        assert (member_lengths < len(center)).mean() <= 0.75
        assert (member_lengths > len(center)).mean() <= 0.75


@pytest.mark.parametrize("seed", range(6))
def test_kmeans_seed_with_no_path_is_resampled(seed):
    X = [np.zeros(length) for length in (10, 11, 18, 30, 32)]
    assert len(DTWKMeans(1, steps="symmetricP1", random_state=seed).fit(X).cluster_centers_[0]) == 18
    X = [np.zeros(4), np.zeros(5), np.zeros(5), np.r_[0, [np.nan] * 7, 0]]
    assert len(DTWKMeans(1, missing="ignore", random_state=seed).fit(X).cluster_centers_[0]) == 9


def test_kmeans_explicit_centers_keep_lengths():
    X, _ = make_warped_waves()
    assert [len(center) for center in DTWKMeans(2, init=[X[0][:9], X[1][:20]]).fit(X).cluster_centers_] == [9, 20]


@pytest.mark.parametrize("seed", range(5))
def test_kmeans_single_cluster_has_no_other_center_to_compare(seed):
    """The assignment step then passes blocks of zero pairs to the kernels."""
    X = make_noise(seed)
    model = DTWKMeans(1, steps="msm", random_state=seed).fit(X)
    expected = sum(dtw_distance(model.cluster_centers_[0], x, dist="sqeuclidean", steps="msm") for x in X)
    assert model.inertia_ == pytest.approx(expected)


@pytest.mark.parametrize("max_iter", [1, 3, 50])
def test_kmeans_pruned_assignment_matches_distance_matrix(max_iter):
    X = np.random.default_rng(0).normal(size=(400, 40)).cumsum(axis=1)
    model = DTWKMeans(12, n_init=1, max_iter=max_iter, random_state=0).fit(X)
    matrix = distance_matrix(model.cluster_centers_, X, dist="sqeuclidean")
    assert_array_equal(model.labels_, matrix.argmin(axis=0))
    assert model.inertia_ == matrix.min(axis=0).sum()


@pytest.mark.thresholds("production")
def test_kmeans_minibatch_warm_up_reduces_iterations(monkeypatch):
    X = np.random.default_rng(0).normal(size=(2500, 16)).cumsum(axis=1)
    X[7] += 1000
    warm, threaded = (DTWKMeans(5, n_init=1, random_state=0, n_jobs=n_jobs).fit(X) for n_jobs in (1, 2))
    assert_array_equal(warm.cluster_centers_, threaded.cluster_centers_)
    assert (warm.labels_ == warm.labels_[7]).sum() == 1
    monkeypatch.setattr(lloyd, "_MIN_CLUSTER_SIZE_FOR_WARM_UP", np.inf)
    cold = DTWKMeans(5, n_init=1, random_state=0).fit(X)
    assert warm.n_iter_ < cold.n_iter_ < 50
    assert warm.inertia_ < 1.005 * cold.inertia_


def test_kmeans_empty_cluster_is_reinitialized():
    X, peak_counts = make_warped_waves()
    model = DTWKMeans(3, init=[X[0], np.full(30, 50), np.full(30, 60)]).fit(X)
    assert adjusted_rand_score(peak_counts, model.labels_) == 1


def test_kmeans_too_few_distinct_series_warns():
    with pytest.warns(ConvergenceWarning, match="only 2 of n_clusters=3"):
        model = DTWKMeans(3, random_state=0).fit([[0, 0, 1], [0, 1, 1], [5, 5, 5], [5, 5, 5]])
    assert model.inertia_ == 0


def test_kmeans_slope_constraint_requires_path_to_one_center():
    X = [np.zeros(4), np.ones(5), np.zeros(40), np.ones(44)]
    model = DTWKMeans(2, steps="symmetricP1", random_state=0).fit(X)
    assert adjusted_rand_score([0, 0, 1, 1], model.labels_) == 1
    with pytest.raises(ValueError, match=r"no path from a center to X\[0\].*symmetricP1"):
        model.predict([np.zeros(200)])
    with pytest.raises(ValueError, match=r"no path.*symmetricP1"):
        model.set_params(n_clusters=1).fit(X)


def test_kmeans_multiple_runs_show_one_progress_bar(capsys):
    DTWKMeans(2, n_init=2, max_iter=30, random_state=0, progress=True).fit(make_noise())
    stderr = capsys.readouterr().err
    assert "60/60" in stderr
    assert stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 41}, "n_clusters must be at most"),
        ({"n_clusters": 10**12}, "n_samples=40, got 1000000000000$"),
        ({"n_init": 0}, "n_init must be"),
        ({"max_iter_barycenter": 0.5}, "max_iter_barycenter must be"),
        ({"steps": "lcss"}, "no average.*DTWKMedoids"),
        ({"tol": -1}, "tol must be"),
        ({"init": "medoids"}, "init must be one of"),
        ({"init": np.eye(3)}, "init must have n_clusters=8 series, got 3"),
        ({"init": np.ones((8, 5, 2))}, "same channels"),
    ],
)
def test_kmeans_invalid_parameter_raises(options, message):
    with pytest.raises(ValueError, match=message):
        DTWKMeans(**options).fit(make_noise())
