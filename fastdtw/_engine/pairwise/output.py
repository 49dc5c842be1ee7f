"""Write distances to the caller's array, which may be stored in chunks on disk."""

from typing import Any

import numpy as np

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.pairwise.matrix import compute_matrix
from fastdtw._engine.pairwise.tiles import split_tiles
from fastdtw._inputs.collection import Collection
from fastdtw._runtime.progress import ProgressBar

# A chunked array rewrites every chunk that a write touches, so each write covers many tiles. This takes 34 MB.
_PAIRS_PER_WRITE = 2048 * 2048


def check_output_array(out: Any, shape: tuple[int, ...], xs: Collection, ys: Collection) -> None:
    """Raise unless `out` is a writable floating-point array of this shape that does not overlap the series."""
    if not (hasattr(out, "__setitem__") and isinstance(getattr(out, "dtype", None), np.dtype)):
        raise TypeError(
            f"out must be an array of shape {shape} with a NumPy dtype and slice assignment, got {type(out).__name__}"
        )
    if tuple(out.shape) != shape or out.dtype.kind != "f" or out.dtype.itemsize < 4:
        raise ValueError(
            f"out must be a float32 or float64 array of shape {shape}, got {out.dtype} of shape {out.shape}"
        )
    if not isinstance(out, np.ndarray):
        return
    if not out.flags.writeable:
        raise ValueError("out must be writable, but is read-only")
    if np.shares_memory(out, xs.frames) or np.shares_memory(out, ys.frames):
        raise ValueError("out must not share memory with the series")


def write_matrix(
    config: DistanceConfig, xs: Collection, ys: Collection | None, n_jobs: int | None, bar: ProgressBar, out: Any
) -> None:
    """Write the distance matrix to `out`. Any array but NumPy's receives only assignments to large rectangles."""
    if isinstance(out, np.ndarray):
        compute_matrix(config, xs, ys, n_jobs, bar, out)
        return
    is_triangular = ys is None and config.is_symmetric
    if ys is None:
        ys = xs
    for rows, columns in split_tiles(len(xs), len(ys), _PAIRS_PER_WRITE, is_triangular):
        is_diagonal = is_triangular and rows == columns
        distances = compute_matrix(config, xs.take(rows), None if is_diagonal else ys.take(columns), n_jobs, bar)
        out[rows, columns] = distances
        if is_triangular and not is_diagonal:
            out[columns, rows] = distances.T
            bar.advance(distances.size)
