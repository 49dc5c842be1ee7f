"""The matrix profile, the motifs and the discords of a seeded join.

The profile searches every row. Motifs need only the pairs below one global cutoff, as in SWAMP (Alaee, Kamgar and
Keogh, 2020). Discords need only the rows whose upper bound exceeds the best discord so far, as in HOT SAX (Keogh, Lin
and Fu, 2005).
"""

from contextlib import closing
from math import inf

import numpy as np

from fastdtw._engine.search.join import SubsequenceJoin
from fastdtw._engine.search.join_seeding import propagate_from_rows
from fastdtw._runtime.progress import ProgressBar
from fastdtw._typing import FloatArray, IndexArray

_DISCORD_CANDIDATES_PER_WORKER = 16


def complete_profile(join: SubsequenceJoin, bar: ProgressBar, motif_count: int | None = None) -> None:
    """Make the rows exact: all of them, or those up to the estimated distance of motif number `motif_count`.

    The bar advances by one per row.
    """
    join.max_distance = inf
    if motif_count is not None:
        _lower_max_distance(join, motif_count)
    with closing(join.search_all()) as fractions:
        for fraction in fractions:
            bar.advance(round(fraction * len(join.distances)))
            if motif_count is not None:
                _lower_max_distance(join, motif_count)


def select_motifs(join: SubsequenceJoin, k: int, bar: ProgressBar) -> tuple[FloatArray, IndexArray]:
    """Return the distances and the (row, column) pairs of up to k motifs, best first."""
    distances: list[float] = []
    pairs: list[tuple[int, int]] = []
    is_exhausted = False
    while len(pairs) < k and not is_exhausted:  # It repeats only if the estimated cutoff admits too few motifs.
        join.reset_rows(_find_stale_rows(join))
        complete_profile(join, bar, k - len(pairs))
        while len(pairs) < k and (row := _find_best_row(join)) is not None:
            distances.append(join.distances[row])
            pairs.append((row, int(join.indices[row])))
            _exclude_zone(join.row_mask, row, join.exclusion)
            _exclude_zone(join.column_mask, join.indices[row], join.exclusion)
        is_exhausted = join.max_distance == inf
    return np.array(distances, float), np.array(pairs, np.intp).reshape(-1, 2)


def select_discords(join: SubsequenceJoin, k: int, bar: ProgressBar) -> tuple[FloatArray, IndexArray]:
    """Return the distances and the rows of up to k discords, best first. A row without a neighbor is no discord."""
    available_mask = join.row_mask.copy()
    exact_mask = np.zeros_like(available_mask)
    discords: list[int] = []
    while len(discords) < k and available_mask.any():
        upper_bounds = np.where(available_mask, join.distances, -inf)
        top_row = int(upper_bounds.argmax())
        if exact_mask[top_row]:
            discords.append(top_row)
            _exclude_zone(available_mask, top_row, join.exclusion)
            bar.advance(1)
            continue
        best_distance = upper_bounds.max(where=exact_mask, initial=-inf)
        upper_bounds[exact_mask | (upper_bounds < best_distance)] = -inf
        rows = _find_peaks(upper_bounds, join.length, _DISCORD_CANDIDATES_PER_WORKER * join.worker_count)
        join.search_rows(rows, best_distance)
        exact_mask[rows] = join.distances[rows] >= best_distance
        available_mask[rows] = join.indices[rows] >= 0
        propagate_from_rows(join, rows)
    return join.distances[discords], np.array(discords, np.intp)


def _lower_max_distance(join: SubsequenceJoin, motif_count: int) -> None:
    """Lower the cutoff to the last distance of a greedy selection among the pairs found so far, if there are enough."""
    (rows,) = (join.row_mask & (join.indices >= 0) & (join.distances <= join.max_distance)).nonzero()
    row_mask = join.row_mask.copy()
    column_mask = row_mask if join.column_mask is join.row_mask else join.column_mask.copy()
    for _ in range(motif_count):
        rows = rows[row_mask[rows] & column_mask.take(join.indices[rows], mode="clip")]
        if len(rows) == 0:
            return
        best_row = rows[join.distances[rows].argmin()]
        _exclude_zone(row_mask, best_row, join.exclusion)
        _exclude_zone(column_mask, join.indices[best_row], join.exclusion)
    join.max_distance = float(join.distances[best_row])


def _find_best_row(join: SubsequenceJoin) -> int | None:
    """Return the row of the closest remaining pair, or None if no pair is within ``join.max_distance``."""
    # A stale row's distance is a lower bound, so the row needs a new search only if it could still be the best.
    stale_rows = _find_stale_rows(join)
    distances = np.where(join.row_mask, join.distances, inf)
    distances[stale_rows] = inf
    stale_rows = stale_rows[join.distances[stale_rows] <= min(distances.min(), join.max_distance)]
    if len(stale_rows):
        join.reset_rows(stale_rows)
        join.search_rows(stale_rows)
        distances[stale_rows] = join.distances[stale_rows]
    row = int(distances.argmin())
    return row if distances[row] <= join.max_distance and distances[row] < inf else None


def _find_stale_rows(join: SubsequenceJoin) -> IndexArray:
    """Return the remaining rows whose neighbor has been excluded."""
    return np.flatnonzero(join.row_mask & (join.indices >= 0) & ~join.column_mask[join.indices])


def _find_peaks(values: FloatArray, region_size: int, count: int) -> IndexArray:
    """Return the indices of the `count` largest regional maxima above -inf. Ties go to the earlier index."""
    regions = np.append(values, np.full(-len(values) % region_size, -inf)).reshape(-1, region_size)
    peaks = regions.argmax(axis=1) + np.arange(0, regions.size, region_size)
    peaks = peaks[np.argsort(-values[peaks], kind="stable")[:count]]
    return peaks[values[peaks] > -inf]


def _exclude_zone(mask: np.ndarray, center: int, exclusion: int) -> None:
    mask[max(int(center) - exclusion + 1, 0) : int(center) + exclusion] = False
