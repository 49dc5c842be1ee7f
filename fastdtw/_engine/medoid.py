"""Find the most central series of a collection."""

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.pairwise.matrix import compute_matrix
from fastdtw._inputs.collection import Collection
from fastdtw._inputs.sparsity import compute_sparsity_penalties
from fastdtw._models.sampling import draw_priority_sample
from fastdtw._runtime.progress import ProgressBar
from fastdtw._typing import FloatArray

_MAX_EXACT_SERIES_COUNT = 200
_MIN_SAMPLE_SIZE = 16


def find_medoid(
    config: DistanceConfig, series: Collection, weights: FloatArray, n_jobs: int | None, progress: bool | None
) -> int:
    """Return the index of the series with the minimum weighted sum of distances, or of an approximation to it.

    In a large collection, all candidates are scored on one sample, and the best eighth are scored again on a sample
    four times as large (after Baharav and Tse, 2019). That computes about 32 distances per series.
    """
    penalties = compute_sparsity_penalties(series, config.missing, weights)
    if len(series) <= _MAX_EXACT_SERIES_COUNT:
        with ProgressBar(progress, len(series) ** 2, "pair") as bar:
            distances = compute_matrix(config, series, None, n_jobs, bar)
        return int(((distances * weights).sum(axis=1) * penalties).argmin())
    candidates = np.arange(len(series))
    rng = np.random.default_rng(0)
    sample_size = max(_MIN_SAMPLE_SIZE, _MAX_EXACT_SERIES_COUNT**2 // 4 // len(series))
    with ProgressBar(progress, 2 * sample_size * len(series), "pair") as bar:
        while len(candidates) > 1:
            sample, sample_weights = draw_priority_sample(weights, sample_size, rng)
            distances = compute_matrix(config, series.take(candidates), series.take(sample), n_jobs, bar)
            ranking = np.argsort((distances * sample_weights).sum(axis=1) * penalties[candidates], kind="stable")
            candidates = candidates[ranking[: -(-len(candidates) // 8)]]
            sample_size *= 4
    return int(candidates[0])
