"""The matrix profile, motifs and discords, against greedy selection from the matrix of all distances."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

from fastdtw import compute_matrix_profile, distance_matrix, find_discords, find_motifs, find_subsequences
from fastdtw._engine.search import join, join_seeding
from fastdtw.metrics import PointMetric
from fastdtw.windows import Band, Itakura, Window


@pytest.fixture
def small_tiles(monkeypatch):
    """Make short series span several tiles, batches and seeding tasks."""
    monkeypatch.setattr(join, "_ROWS_PER_TILE", 37)
    monkeypatch.setattr(join, "_MIN_COLUMNS_PER_TILE", 50)
    monkeypatch.setattr(join, "_MAX_VALUES_PER_BATCH", 1 << 12)
    monkeypatch.setattr(join_seeding, "_MAX_SEARCHED_COLUMN_COUNT", 100)
    monkeypatch.setattr(join_seeding, "_SEEDED_ROWS_PER_TASK", 5)


def generate_walk(length, seed=0, channel_count=1):
    return np.random.default_rng(seed).normal(size=(length, channel_count)).cumsum(axis=0)


def list_subsequences(x, length, znormalize):
    """Return all subsequences, with zeros for those that have a gap, and the mask of the latter."""
    subsequences = np.stack([x[start : start + length] for start in range(len(x) - length + 1)]).astype(float)
    gap_mask = np.isnan(subsequences).any(axis=(1, 2))
    subsequences[gap_mask] = 0
    if znormalize:
        is_constant = np.ptp(subsequences, axis=1, keepdims=True) == 0
        subsequences -= subsequences.mean(axis=1, keepdims=True)
        subsequences /= np.where(is_constant, np.inf, subsequences.std(axis=1, keepdims=True))
    return subsequences, gap_mask


def compute_all_distances(x, length, other=None, znormalize=True, dist="sqeuclidean", window=None, exclusion=None):
    queries, query_gaps = list_subsequences(x, length, znormalize)
    candidates, candidate_gaps = list_subsequences(x if other is None else other, length, znormalize)
    distances = distance_matrix(queries, candidates, dist=dist, window=window or Band(fraction=0.1))
    distances[query_gaps] = distances[:, candidate_gaps] = np.inf
    if other is None:
        starts = np.arange(len(queries))
        distances[abs(starts - starts[:, None]) < (exclusion or length)] = np.inf
    return distances


def select_motifs(distances, k, exclusion, is_self_join):
    distances = distances.copy()
    motifs = []
    while len(motifs) < k and distances.min() < np.inf:
        row, column = np.unravel_index(distances.argmin(), distances.shape)
        motifs.append((distances[row, column], [row, column]))
        for axis, start in [(0, row), (1, column), *([(0, column), (1, row)] if is_self_join else [])]:
            distances.swapaxes(0, axis)[max(start - exclusion + 1, 0) : start + exclusion] = np.inf
    return motifs


def select_discords(profile, k, exclusion):
    discords = []
    for start in np.argsort(-profile, kind="stable"):
        if profile[start] < np.inf and all(abs(start - chosen) >= exclusion for _, chosen in discords):
            discords.append((profile[start], start))
    return discords[:k]


def assert_matches_brute_force(x, length, **options):
    distances = compute_all_distances(x, length, **options)
    expected_profile = distances.min(axis=1)
    profile = compute_matrix_profile(x, length, **options)
    assert_allclose(profile.distances, expected_profile, rtol=1e-9, atol=1e-12)
    assert_array_equal(profile.indices, np.where(expected_profile < np.inf, distances.argmin(axis=1), -1))
    exclusion = options.get("exclusion", length)
    for k in (1, 3, 1000):
        for actual, expected in [
            (find_motifs(x, length, k, **options), select_motifs(distances, k, exclusion, "other" not in options)),
            (find_discords(x, length, k, **options), select_discords(expected_profile, k, exclusion)),
        ]:
            assert_allclose(actual.distances, [distance for distance, _ in expected], rtol=1e-9, atol=1e-12)
            assert actual.indices.tolist() == [indices for _, indices in expected]


@pytest.mark.usefixtures("small_tiles")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"znormalize": False},
        {"exclusion": 7},
        {"exclusion": 150},
        {"other": generate_walk(170, 9, 2)},
        {"other": generate_walk(24, 9, 2), "znormalize": False},
        {"dist": "cityblock", "window": Band(0)},
        {"dist": "euclidean", "window": Itakura()},
        {"dist": PointMetric("sqeuclidean", weights=[3, 0.5])},
        {"window": Window(np.arange(24), np.minimum(np.arange(24) + 5, 24))},
    ],
    ids=lambda options: "-".join(options),
)
def test_discovery_with_gaps_and_channels_matches_brute_force(options):
    x = generate_walk(260, channel_count=2)
    x[[0, 100, 259], [0, 1, 0]] = np.nan
    assert_matches_brute_force(x, 24, **options)


@pytest.mark.usefixtures("small_tiles")
@pytest.mark.parametrize("seed", range(8))
def test_discovery_random_series_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    x = generate_walk(rng.integers(150, 400), seed)
    assert_matches_brute_force(np.diff(x, seed % 2, axis=0), int(rng.integers(5, 50)))


@pytest.mark.usefixtures("small_tiles")
@pytest.mark.parametrize("length", [1, 4, 16])
def test_discovery_ties_select_earliest_starts(length):
    x = np.random.default_rng(length).integers(2, size=(120, 1))
    x[40:100] = 1
    assert_matches_brute_force(x, length, znormalize=False)


def test_discovery_negative_asymmetric_callable_matches_brute_force():
    assert_matches_brute_force(generate_walk(24), 4, znormalize=False, dist=lambda a, b: a[0] - 2 * b[0])


def test_matrix_profile_constant_subsequences_normalize_to_zeros():
    x = generate_walk(300)
    x[20:60] = 0.1
    x[200:240] = -7e6
    profile = compute_matrix_profile(x, 32)
    assert_allclose(profile.distances, compute_all_distances(x, 32).min(axis=1), rtol=1e-6, atol=1e-12)
    assert_equal(find_motifs(x, 32), ([0], [[20, 200]]))


def test_matrix_profile_long_series_matches_find_subsequences():
    x = generate_walk(5000)
    profile = compute_matrix_profile(x, 64)
    for start in range(0, len(profile.distances), 307):
        masked = x.copy()
        masked[start : start + 64] = np.nan
        (match,) = find_subsequences(x[start : start + 64], masked, znormalize=True, dist="sqeuclidean")
        assert (profile.distances[start], profile.indices[start]) == (match.distance, match.span[0])
    assert find_motifs(x, 64).indices[0, 0] == profile.distances.argmin()
    assert find_discords(x, 64).indices[0] == profile.distances.argmax()


@pytest.mark.usefixtures("small_tiles")
@pytest.mark.parametrize("function", [compute_matrix_profile, find_motifs, find_discords])
def test_discovery_threads_and_input_forms_give_equal_results(function):
    pd = pytest.importorskip("pandas")
    x = generate_walk(400).ravel()
    x[-3:] = np.nan
    arguments = (20,) if function is compute_matrix_profile else (20, 4)
    expected = function(x, *arguments)
    assert_equal(function(x, *arguments, n_jobs=3), expected)
    assert_equal(pickle.loads(pickle.dumps(expected)), expected)
    for converted in (x.tolist(), pd.Series(x), np.ma.masked_invalid(x), x[:, None, None], x * 2.0**600):
        assert_equal(function(converted, *arguments), expected)


def test_discovery_only_gaps_finds_nothing():
    x = np.full(50, np.nan)
    assert_equal(compute_matrix_profile(x, 20), (np.full(31, np.inf), np.full(31, -1)))
    assert find_motifs(x, 20).indices.shape == (0, 2)
    assert find_discords(x, 20).indices.shape == (0,)


def test_matrix_profile_memory_is_far_below_quadratic():
    x = generate_walk(6000)
    tracemalloc.start()
    try:
        compute_matrix_profile(x, 32)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < len(x) ** 2 / 2


def test_matrix_profile_progress_reports_subsequences(capsys):
    compute_matrix_profile(generate_walk(100), 20, progress=True)
    assert "81/81" in capsys.readouterr().err


def test_find_discords_internal_bleeding_covers_labeled_anomaly():
    datasets = pytest.importorskip("aeon.datasets")
    x, labels = datasets.load_kdd_tsad_135()
    anomaly = np.flatnonzero(labels)
    period = 183
    (start,) = find_discords(x, period).indices
    assert start <= anomaly[0] < anomaly[-1] < start + period
    for length in (32, 64, 128):  # A shorter discord starts inside the anomaly.
        assert find_discords(x, length).indices[0] in anomaly


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"length": 1}, "length must be"),
        ({"length": 2.5}, "length must be an integer"),
        ({"length": 30}, r"at least length \+ exclusion = 30 \+ 30 points"),
        ({"k": 0}, "k must be"),
        ({"exclusion": 0}, "exclusion must be"),
        ({"other": np.zeros(5)}, "at least length=10 points, got 50 and 5"),
        ({"other": np.zeros((50, 2))}, "channel"),
        ({"other": np.full(50, np.inf)}, r"other\[0\] is inf"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_find_motifs_invalid_input_raises(options, message):
    with pytest.raises(ValueError, match=message):
        find_motifs(generate_walk(50), **{"length": 10, **options})
