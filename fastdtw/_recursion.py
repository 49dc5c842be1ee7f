"""The FastDTW recursion (Salvador and Chan, 2007), which `fastdtw`, `Multiscale` and `plot_levels` share."""

from typing import Any

import numpy as np

from fastdtw._kernels import warp
from fastdtw._kernels.pairs import CompiledSteps, PairBlock
from fastdtw._typing import IndexArray

# Unit steps in the tie order of fastdtw 0.3.4: up, left, diagonal.
LEGACY_STEPS = CompiledSteps([(rows, columns, [(0, 0, 1)], 0) for rows, columns in ((1, 0), (0, 1), (1, 1))])
_MIN_OPEN_END_LENGTH = 256
_MAX_OPEN_END_EXACT_CELLS = 1 << 24


def restrict_by_recursion(pairs: PairBlock, radius: int, steps: CompiledSteps, margin: int = 0) -> None:
    """Restrict the pairs to FastDTW's window: Figure 7 of the paper, except for the last refinement.

    The pairs of a block are coarsened together, so `count_levels` must be equal for all of them. `margin`
    widens each projection by that many fine cells.
    """
    if pairs.min_length < radius + 2 or (pairs.has_open_ends and _is_open_end_base_case(pairs)):
        return  # base case: search every cell
    coarse = pairs.coarsen(2, 2)  # coarsening
    restrict_by_recursion(coarse, radius, steps, margin)
    warp.compute_paths(coarse, steps)  # refinement
    pairs.limit_to_projection(coarse, 2 * radius + margin)  # projection


def count_levels(lengths: Any, radius: int) -> IndexArray:
    """Count how many times `restrict_by_recursion` coarsens pairs whose shorter series have these lengths."""
    return np.frexp(lengths // (radius + 2))[1].astype(np.intp)


def _is_open_end_base_case(pair: PairBlock) -> bool:
    """Return whether to stop early: with open ends, a short coarse series matches almost anywhere, irrecoverably."""
    return pair.min_length < 2 * _MIN_OPEN_END_LENGTH or pair.cell_count <= _MAX_OPEN_END_EXACT_CELLS
