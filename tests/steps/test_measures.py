"""Tests of the elastic measures against peers and brute force. The property tests are in tests/kernels."""

import copy
import pickle
from functools import cache
from itertools import combinations, product

import numpy as np
import pytest
from helpers import elastic
from helpers.reference import compute_point_costs

from fastdtw import accumulated_costs, align, align_costs, barycenter, distance_matrix, dtw_distance, find_subsequences
from fastdtw.steps import ADTW, EDR, ERP, LCSS, MSM, TWE, WDTW, Frechet, SoftDivergence, SoftDTW
from fastdtw.windows import Band, Multiscale

ELASTIC_MEASURES = [ADTW(0.3), WDTW(0.2), MSM(0.3), TWE(0.05, 0.3), ERP(0.4), LCSS(0.7), EDR(0.7), Frechet()]
SOFT_MEASURES = [SoftDTW(0.3), SoftDivergence(0.3)]
parametrize_measures = pytest.mark.parametrize("measure", ELASTIC_MEASURES + SOFT_MEASURES, ids=repr)


def generate_pairs(channel_count, lengths=((1, 6), (2, 2), (30, 30), (70, 41), (19, 66))):
    rng = np.random.default_rng(channel_count)
    return [(rng.normal(size=(n, channel_count)), rng.normal(size=(m, channel_count))) for n, m in lengths]


def generate_labeled_bumps():
    """Generate two classes of series, with a peak or a trough at a random position."""
    rng = np.random.default_rng(0)
    labels = np.arange(20) % 2
    shapes = np.exp(-(((np.arange(30) - rng.uniform(12, 18, (20, 1))) / 3) ** 2))
    return (6 * labels[:, None] - 3) * shapes + 0.05 * rng.normal(size=(20, 30)), labels


@pytest.mark.parametrize("channel_count", [1, 3])
@pytest.mark.parametrize(
    ("measure", "dist", "name", "options"),
    [
        (ADTW(0.3), "sqeuclidean", "adtw", {"warp_penalty": 0.3}),
        (WDTW(0.2), "sqeuclidean", "wdtw", {"g": 0.2}),
        (MSM(0.3), "sqeuclidean", "msm", {"c": 0.3, "independent": False}),
        (TWE(0.05, 0.3), "euclidean", "twe", {"nu": 0.05, "lmbda": 0.3}),
        (LCSS(0.7), "euclidean", "lcss", {"epsilon": 0.7}),
    ],
)
def test_distance_elastic_measure_matches_aeon(measure, dist, name, options, channel_count):
    peer = getattr(pytest.importorskip("aeon.distances"), f"{name}_distance")
    if (name, channel_count) == ("msm", 1):
        dist = None
        options = {"c": 0.3}
    for x, y in generate_pairs(channel_count):
        expected = peer(x.T.copy(), y.T.copy(), **options)
        assert dtw_distance(x, y, steps=measure, dist=dist) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("channel_count", [1, 3])
def test_distance_lcss_and_frechet_match_tslearn(channel_count):
    peer = pytest.importorskip("tslearn.metrics")
    for x, y in generate_pairs(channel_count):
        assert dtw_distance(x, y, steps=LCSS(0.7), dist="euclidean") == pytest.approx(1 - peer.lcss(x, y, eps=0.7))
        assert dtw_distance(x, y, steps=Frechet(), dist="euclidean") == pytest.approx(peer.frechet(x, y), rel=1e-12)


@cache
def enumerate_matchings(n, m):
    """Enumerate the order-preserving enumerate_matchings between subsets of n and m frames."""
    sizes = range(min(n, m) + 1)
    return [
        matching for k in sizes for matching in product(*(map(list, combinations(range(size), k)) for size in (n, m)))
    ]


@pytest.mark.parametrize("channel_count", [1, 2])
def test_distance_edit_measures_match_enumeration(channel_count):
    for x, y in generate_pairs(channel_count, product(range(1, 7), range(2, 6))):
        n = len(x)
        m = len(y)
        costs = compute_point_costs(x, y)
        x_gaps, y_gaps = (abs(series - 0.4).sum(axis=1) for series in (x, y))
        erp = min(
            costs[i, j].sum() + np.delete(x_gaps, i).sum() + np.delete(y_gaps, j).sum()
            for i, j in enumerate_matchings(n, m)
        )
        edr = min((costs[i, j] > 0.7).sum() + n + m - 2 * len(i) for i, j in enumerate_matchings(n, m))
        lcs_length = max(len(i) for i, j in enumerate_matchings(n, m) if (costs[i, j] <= 0.7).all())
        assert dtw_distance(x, y, steps=ERP(0.4)) == pytest.approx(erp, rel=1e-12)
        assert dtw_distance(x, y, steps=EDR(0.7)) == edr
        assert dtw_distance(x, y, steps=LCSS(0.7)) == pytest.approx(1 - lcs_length / min(n, m))


def test_twe_single_frame_series_matches_paper():
    assert dtw_distance([3], [1, 5, 4], steps=TWE(nu=0.5, penalty=2)) == 2 + (4 + 2.5) + (1 + 2.5)


@pytest.mark.parametrize("measure", [*ELASTIC_MEASURES[:1], *ELASTIC_MEASURES[2:], SOFT_MEASURES[0]], ids=repr)
def test_accumulated_costs_each_cell_equals_prefix_distance(measure):
    [(x, y)] = generate_pairs(1, [(7, 9)])
    expected = [[elastic.compute_distance(x[: i + 1], y[: j + 1], measure) for j in range(9)] for i in range(7)]
    np.testing.assert_allclose(accumulated_costs(x, y, steps=measure), expected, rtol=1e-12, atol=1e-15)


@parametrize_measures
def test_measure_copied_is_equal_and_immutable(measure):
    x, y = generate_pairs(1)[2]
    distance = dtw_distance(x, y, steps=measure)
    for duplicate in pickle.loads(pickle.dumps(measure)), copy.deepcopy(measure), eval(repr(measure)):
        assert (duplicate, hash(duplicate), dtw_distance(x, y, steps=duplicate)) == (measure, hash(measure), distance)
    assert (ELASTIC_MEASURES + SOFT_MEASURES).count(measure) == 1
    assert type(measure).__module__ == "fastdtw.steps"
    with pytest.raises(AttributeError):
        measure.penalty = 2


@parametrize_measures
def test_parse_steps_measure_name_gives_defaults(measure):
    x, y = generate_pairs(1)[2]
    measure_type = type(measure)
    for name in measure_type.__name__, measure_type.__name__.lower():
        assert dtw_distance(x, y, steps=name) == dtw_distance(x, y, steps=measure_type())
    for invalid_dist in measure_type.__name__.lower(), measure_type, measure:
        with pytest.raises((TypeError, ValueError), match="steps="):
            dtw_distance(x, y, dist=invalid_dist)
    with pytest.raises(TypeError, match=rf"pass an instance, such as {measure_type.__name__}\(\)"):
        dtw_distance(x, y, steps=measure_type)


@pytest.mark.parametrize(
    ("measure_type", "name"),
    [(ADTW, "penalty"), (WDTW, "g"), (MSM, "c"), (TWE, "nu"), (TWE, "penalty"), (EDR, "epsilon"), (SoftDTW, "gamma")],
)
@pytest.mark.parametrize(
    ("value", "error"),
    [(-1, ValueError), (np.nan, ValueError), (np.inf, ValueError), ("1", TypeError), ([1], TypeError)],
)
def test_measure_invalid_parameter_raises(measure_type, name, value, error):
    with pytest.raises(error, match=f"{name} must be a number"):
        measure_type(**{name: value})


@pytest.mark.parametrize(
    ("call", "measures", "message"),
    [
        (lambda x, s: align(x, x, steps=s, open_end=True), "wdtw twe erp lcss edr", "does not support open ends"),
        (lambda x, s: find_subsequences(x, x, steps=s), "wdtw twe erp lcss edr", "a window or znormalize=True"),
        (lambda x, s: align_costs(np.outer(x, x), steps=s), "msm twe erp", "a cost matrix has none"),
        (lambda x, s: barycenter([x, x], steps=s), "lcss edr frechet", "no average"),
        (lambda x, s: align(x, x, steps=s), "softdtw softdivergence", "has no optimal path"),
        (lambda x, s: align_costs(np.outer(x, x), steps=s), "softdtw softdivergence", "has no optimal path"),
        (lambda x, s: accumulated_costs(x, x, steps=s), "softdivergence", "three matrices"),
        (lambda x, s: distance_matrix([x, x], steps=s, window=Multiscale()), "softdivergence", "with itself"),
    ],
)
def test_measure_unsupported_operation_raises(call, measures, message):
    for name in measures.split():
        with pytest.raises(ValueError, match=message):
            call(np.arange(5.0), name)


@parametrize_measures
def test_estimators_cloned_and_pickled_preserve_measure(measure):
    clone = pytest.importorskip("sklearn.base").clone
    from fastdtw.estimators import DTWKMeans, DTWKMedoids, DTWKNeighborsClassifier

    X, labels = generate_labeled_bumps()
    options = {"steps": measure, "window": Band(8), "dist": "sqeuclidean"}
    classifier = pickle.loads(pickle.dumps(clone(DTWKNeighborsClassifier(1, **options)).fit(X[:10], labels[:10])))
    assert classifier.steps == measure
    assert classifier.predict(X[10:]).tolist() == labels[10:].tolist()
    clusterers = [DTWKMedoids(2, **options, random_state=0)]
    if not isinstance(measure, LCSS | EDR | Frechet):
        clusterers.append(DTWKMeans(2, steps=measure, window=Band(8), random_state=0))
    for clusterer in clusterers:
        model = pickle.loads(pickle.dumps(clone(clusterer).fit(X)))
        assert len(set(model.labels_ ^ labels)) == 1
        assert model.inertia_ == pytest.approx(distance_matrix(model.cluster_centers_, X, **options).min(axis=0).sum())


def test_grid_search_over_measures_selects_best():
    search = pytest.importorskip("sklearn.model_selection").GridSearchCV
    from fastdtw.estimators import DTWKNeighborsClassifier

    grid = {"steps": [LCSS(100), "msm", *ELASTIC_MEASURES, *SOFT_MEASURES]}  # LCSS(100) matches every pair of frames
    results = search(DTWKNeighborsClassifier(1), grid, cv=2, error_score="raise").fit(*generate_labeled_bumps())
    assert results.cv_results_["mean_test_score"].tolist() == [0.5] + [1] * 11
    assert results.best_params_ == {"steps": "msm"}


@pytest.mark.parametrize("measure", ELASTIC_MEASURES, ids=repr)
def test_plot_path_elastic_measure_shows_accumulated_costs(measure):
    figure = pytest.importorskip("matplotlib.figure").Figure()
    from fastdtw.plot import plot_path

    x, y = generate_pairs(1)[3]
    ax = plot_path(x, y, steps=measure, background="accumulated", ax=figure.subplots())
    assert ax.lines[0].get_xydata().tolist() == align(x, y, steps=measure).path.tolist()
    np.testing.assert_array_equal(ax.images[0].get_array().T, accumulated_costs(x, y, steps=measure))


@pytest.mark.parametrize(("steps", "expected"), [("lcss", 0.25), ("frechet", 5)])
def test_normalize_length_independent_measure_keeps_distance(steps, expected):
    x = [0, 5, 9, 2]
    y = [0, 9, 14, 2, 2, 2]
    assert dtw_distance(x, y, steps=steps, normalize=True) == dtw_distance(x, y, steps=steps) == expected
    assert distance_matrix([x], [y], steps=steps, normalize=True).item() == expected
    assert align(x, y, steps=steps).normalized_distance == expected
