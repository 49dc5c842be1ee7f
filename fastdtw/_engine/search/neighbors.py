"""Find exact nearest neighbors tile by tile, without storing the distance matrix."""

from collections.abc import Generator
from contextlib import closing
from itertools import starmap
from math import inf, nan
from typing import Any, TypeAlias

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.pairwise.matrix import compute_tile
from fastdtw._engine.pairwise.scheduler import is_single_tile
from fastdtw._engine.pairwise.tiles import argsort_by_length, split_tiles
from fastdtw._engine.search.neighbor_pruning import TilePruner, should_try_pruning
from fastdtw._engine.search.neighbor_selection import gather_columns, partition_nearest, select_nearest
from fastdtw._inputs.collection import Collection
from fastdtw._kernels.pairs import LANES
from fastdtw._runtime import cost_model
from fastdtw._runtime.memory import allocate_matrix
from fastdtw._runtime.progress import ProgressBar
from fastdtw._runtime.scheduling import Callback, run_blocks, select_worker_count
from fastdtw._typing import FloatArray, IndexArray

Neighbors: TypeAlias = tuple[FloatArray, IndexArray]  # distances and indices, each (query_count, k), nearest first

_MAX_PAIRS_PER_TILE = 1 << 16
_TRIAL_TILE_WIDTH = 512


def find_neighbors(
    config: DistanceConfig,
    queries: Collection,
    candidates: Collection,
    k: int,
    n_jobs: int | None,
    progress: bool | None,
) -> Neighbors:
    """Find the k nearest candidates of each query. The index of a candidate at distance inf is -1.

    Under `config.missing`, a series with no observed frame is never a neighbor, and as a query has NaN distances.
    """
    config.check_collections(queries, candidates)
    if config.missing is None or not (queries.unobserved_mask.any() or candidates.unobserved_mask.any()):
        return _find_observed_neighbors(config, queries, candidates, k, n_jobs, progress)
    rows = np.flatnonzero(~queries.unobserved_mask)
    columns = np.flatnonzero(~candidates.unobserved_mask)
    distances = np.full((len(queries), k), nan)
    distances[rows] = inf
    indices = np.full((len(queries), k), -1, np.intp)
    if len(rows) and len(columns):
        count = min(k, len(columns))
        distances[rows, :count], observed_indices = _find_observed_neighbors(
            config, queries.take(rows), candidates.take(columns), count, n_jobs, progress
        )
        indices[rows, :count] = np.where(observed_indices < 0, -1, columns[observed_indices])
    return distances, indices


def _find_observed_neighbors(
    config: DistanceConfig,
    queries: Collection,
    candidates: Collection,
    k: int,
    n_jobs: int | None,
    progress: bool | None,
) -> Neighbors:
    """Find the neighbors among series that all have an observed frame."""
    with ProgressBar(progress, len(queries) * len(candidates), "pair") as bar:
        if is_single_tile(config, queries, candidates, n_jobs, cost_model.MIN_PRUNED_TILE_NS):
            distances, indices = select_nearest(_compute_tile_distances(config, queries, candidates, None), k)
        elif is_single_tile(config, queries, candidates, n_jobs):
            try_pruning = should_try_pruning(config, queries, candidates, k)
            all_indices = np.arange(len(candidates), dtype=np.intp)
            (distances, indices), _ = _search_tile(config, queries, candidates, all_indices, k, try_pruning, True, None)
        else:
            distances, indices = _search_all_tiles(config, queries, candidates, k, n_jobs, bar)
    if distances[:, -1].max() == inf:
        indices[distances == inf] = -1
    return distances, indices


def _search_all_tiles(
    config: DistanceConfig, queries: Collection, candidates: Collection, k: int, n_jobs: int | None, bar: ProgressBar
) -> Neighbors:
    """Search every tile, and merge the neighbors from the tiles of each row."""
    if queries.common_length:
        # Interleaving makes the first tile representative even if the queries are sorted.
        order = np.argsort(np.arange(len(queries)) % max(1, len(queries) // LANES), kind="stable")
    else:
        order = argsort_by_length(queries)
    distances = allocate_matrix((len(queries), k), "reduce k, or pass fewer queries at a time")
    indices = np.empty((len(queries), k), np.intp)
    is_index_order = candidates.common_length is not None
    row_results = []
    with closing(_iterate_tile_neighbors(config, queries.take(order), candidates, k, n_jobs)) as results:
        for rows, columns, neighbors in results:
            row_results.append(neighbors)
            if columns.stop >= len(candidates):  # This is the last tile of these rows.
                distances[order[rows]], indices[order[rows]] = _merge_neighbors(row_results, k, is_index_order)
                row_results = []
            bar.advance(len(neighbors[0]) * (min(columns.stop, len(candidates)) - columns.start))
    return distances, indices


def _iterate_tile_neighbors(
    config: DistanceConfig, queries: Collection, candidates: Collection, k: int, n_jobs: int | None
) -> Generator[tuple[slice, slice, Neighbors], None, None]:
    """Yield the rows, the columns and the neighbors of each tile. The first tile decides whether the others prune."""
    pair_count = len(queries) * len(candidates)
    pair_ns = config.estimate_pair_ns(queries, candidates)
    worker_count = select_worker_count(n_jobs, pair_count * pair_ns, config.metric.is_custom)
    try_pruning = should_try_pruning(config, queries, candidates, k)
    if try_pruning:
        pair_ns = cost_model.estimate_pruned_pair_ns(pair_ns)
    tile_size = cost_model.compute_tile_size(pair_count, pair_ns, worker_count, _MAX_PAIRS_PER_TILE)
    # Tiles are wide, since a query's best distance so far prunes only within a tile.
    tiles = list(split_tiles(len(queries), len(candidates), tile_size, min_height=LANES))
    if try_pruning:
        tiles[:1] = _split_trial_tile(*tiles[0], len(queries), len(candidates))
    if candidates.common_length:
        indices = np.arange(len(candidates), dtype=np.intp)
    else:
        indices = argsort_by_length(candidates)
        candidates = candidates.take(indices)

    def make_task(rows: slice, columns: slice) -> tuple[Any, ...]:
        tile_indices = indices[columns]
        has_all_columns = len(tile_indices) == len(candidates)
        return config, queries.take(rows), candidates.take(columns), tile_indices, k, try_pruning, has_all_columns

    tasks = starmap(make_task, tiles)
    with closing(run_blocks(_search_tile, tasks, worker_count)) as results:
        for (rows, columns), (neighbors, is_pruned) in zip(tiles, results, strict=True):
            if rows.start == columns.start == 0:
                try_pruning = is_pruned  # `tasks` is lazy, so later tasks read the new value.
            yield rows, columns, neighbors


def _search_tile(
    config: DistanceConfig,
    queries: Collection,
    candidates: Collection,
    indices: IndexArray,
    k: int,
    try_pruning: bool,
    has_all_columns: bool,
    callback: Callback,
) -> tuple[Neighbors, bool]:
    """Return the neighbors within one tile, identified by their entries in `indices`, and whether it was pruned.

    With `has_all_columns` they are sorted by distance, and otherwise by index.
    """
    distances = TilePruner(config, queries, candidates, k, callback).compute_distances() if try_pruning else None
    is_pruned = distances is not None
    if distances is None:
        distances = _compute_tile_distances(config, queries, candidates, callback)
    if not candidates.common_length:  # The candidates are sorted by length, but a tie goes to the lower index.
        order = indices.argsort()
        distances = distances.take(order, axis=1)
        indices = indices[order]
    if not has_all_columns and k >= len(indices):
        return (distances, np.broadcast_to(indices, distances.shape)), is_pruned
    nearest, columns = (select_nearest if has_all_columns else partition_nearest)(distances, k)
    if indices[-1] >= len(indices):  # Otherwise the ascending indices equal the columns.
        columns = indices[columns]
    return (nearest, columns), is_pruned


def _compute_tile_distances(
    config: DistanceConfig, queries: Collection, candidates: Collection, callback: Callback
) -> FloatArray:
    """Compute all distances of a tile, with inf for two series that observe no common channel."""
    distances = compute_tile(config, queries, candidates, False, callback)
    return distances if config.missing is None else np.fmin(distances, inf)


def _split_trial_tile(rows: slice, columns: slice, row_count: int, column_count: int) -> list[tuple[slice, slice]]:
    """Split a large first tile in two, to limit the cost of a failed attempt at pruning."""
    if min(rows.stop, row_count) >= 3 * LANES and columns.stop >= column_count:
        return [(slice(0, LANES), columns), (slice(LANES, rows.stop), columns)]
    if min(columns.stop, column_count) >= 3 * _TRIAL_TILE_WIDTH:
        return [(rows, slice(0, _TRIAL_TILE_WIDTH)), (rows, slice(_TRIAL_TILE_WIDTH, columns.stop))]
    return [(rows, columns)]


def _merge_neighbors(tile_results: list[Neighbors], k: int, is_index_order: bool) -> Neighbors:
    """Select the k nearest of the neighbors that the tiles of one row found. `is_index_order` describes the tiles."""
    if len(tile_results) == 1:
        return tile_results[0]
    distances, indices = (np.hstack(arrays) for arrays in zip(*tile_results, strict=True))
    if not is_index_order:
        order = indices.argsort(axis=1, kind="stable")  # This merges the tiles' sorted runs.
        distances = gather_columns(distances, order)
        indices = gather_columns(indices, order)
    nearest, columns = select_nearest(distances, k)
    return nearest, gather_columns(indices, columns)
