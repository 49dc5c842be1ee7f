"""Compute distance matrices and paired distances on workers."""

from collections.abc import Generator
from contextlib import closing

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.pairwise.blocks import compute_distances
from fastdtw._engine.pairwise.scheduler import is_single_tile, plan_tiles
from fastdtw._engine.pairwise.tiles import (
    argsort_by_length,
    argsort_by_shape,
    compute_lane_order,
    split_batches,
    split_tiles,
)
from fastdtw._inputs.collection import Collection
from fastdtw._runtime.memory import allocate_matrix
from fastdtw._runtime.progress import ProgressBar
from fastdtw._runtime.scheduling import Callback, run_blocks
from fastdtw._typing import FloatArray


def compute_matrix(
    config: DistanceConfig,
    xs: Collection,
    ys: Collection | None,
    n_jobs: int | None,
    bar: ProgressBar | None = None,
    out: FloatArray | None = None,
) -> FloatArray:
    """Compute the (len(xs), len(ys)) distance matrix. With ``ys=None``, compare `xs` with itself."""
    is_triangular = ys is None and config.is_symmetric
    if ys is None:
        ys = xs
    if out is None:
        if is_single_tile(config, xs, ys, n_jobs):
            return compute_tile(config, xs, ys, is_triangular, None)
        out = allocate_matrix((len(xs), len(ys)), "pass a numpy.memmap as out=, or use nearest_neighbors")
    is_ragged = not (xs.common_length and ys.common_length)
    if is_ragged:
        x_order = argsort_by_length(xs)
        y_order = argsort_by_length(ys)
        xs = xs.take(x_order)
        ys = ys.take(y_order)
    with closing(iterate_tiles(config, xs, ys, is_triangular, n_jobs, bar)) as tiles:
        for rows, columns, tile in tiles:
            if is_ragged:
                out[np.ix_(x_order[rows], y_order[columns])] = tile
            else:
                out[rows, columns] = tile
    return out


def iterate_tiles(
    config: DistanceConfig,
    xs: Collection,
    ys: Collection,
    is_triangular: bool,
    n_jobs: int | None,
    bar: ProgressBar | None,
    *,
    fixed_tiles: bool = False,
) -> Generator[tuple[slice, slice, FloatArray], None, None]:
    """Yield the rows, the columns and the distances of each tile. Each row gets its columns from left to right.

    With `is_triangular`, a tile below the diagonal is the transpose of one above it. With `fixed_tiles`, the tiles do
    not depend on `n_jobs`, so neither does the rounding of their sums. Use the generator inside `contextlib.closing`.
    """
    pair_count = len(xs) * len(ys)
    if is_triangular:
        pair_count = (pair_count + len(xs)) // 2
    worker_count, tile_size = plan_tiles(config, xs, ys, pair_count, n_jobs, fixed_tiles=fixed_tiles)
    layout = len(xs), len(ys), tile_size, is_triangular
    tasks = (
        (config, xs.take(rows), ys.take(columns), is_triangular and rows == columns)
        for rows, columns in split_tiles(*layout)
    )
    with closing(run_blocks(compute_tile, tasks, worker_count)) as results:
        for (rows, columns), tile in zip(split_tiles(*layout), results, strict=True):
            yield rows, columns, tile
            is_mirrored = is_triangular and rows != columns
            if is_mirrored:
                yield columns, rows, tile.T
            if bar is not None:
                bar.advance(2 * tile.size if is_mirrored else tile.size)


def compute_tile(
    config: DistanceConfig, xs: Collection, ys: Collection, is_triangular: bool, callback: Callback
) -> FloatArray:
    """Compute all (len(xs), len(ys)) distances on this thread. With `is_triangular`, mirror the upper triangle."""
    rows, columns, flat_indices = compute_lane_order(len(xs), len(ys), is_triangular)
    distances = compute_distances(config, xs, ys, rows, columns, callback)
    tile = np.empty((len(xs), len(ys)))
    tile.reshape(-1)[flat_indices] = distances
    if is_triangular:
        tile.reshape(-1)[columns * len(ys) + rows] = distances
    return tile


def compute_paired_distances(
    config: DistanceConfig, xs: Collection, ys: Collection, n_jobs: int | None, bar: ProgressBar
) -> FloatArray:
    """Compute the distance between ``xs[k]`` and ``ys[k]``, for each k."""
    out = np.empty(len(xs))
    order = argsort_by_shape(xs.lengths, ys.lengths)
    worker_count, batch_size = plan_tiles(config, xs, ys, len(xs), n_jobs)
    batches = [order[batch] for batch in split_batches(len(xs), batch_size)]
    tasks = ((config, xs.take(batch), ys.take(batch)) for batch in batches)
    with closing(run_blocks(_compute_paired_batch, tasks, worker_count)) as results:
        for batch, distances in zip(batches, results, strict=True):
            out[batch] = distances
            bar.advance(len(batch))
    return out


def _compute_paired_batch(config: DistanceConfig, xs: Collection, ys: Collection, callback: Callback) -> FloatArray:
    indices = np.arange(len(xs), dtype=np.intp)
    return compute_distances(config, xs, ys, indices, indices, callback)
