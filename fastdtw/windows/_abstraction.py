"""Data abstraction, which projects one coarse alignment directly to full resolution."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastdtw._inputs.scalars import check_integer
from fastdtw._kernels import warp
from fastdtw._kernels.pairs import PairBlock
from fastdtw._public import public
from fastdtw._typing import IndexArray
from fastdtw.windows._base import BaseWindow, StepsProtocol


@public("fastdtw.windows")
@dataclass(frozen=True)
class Abstraction(BaseWindow):
    """The neighborhood of the optimal path between the series, each downsampled to about sqrt(n) means.

    Parameters
    ----------
    radius : int, default=0
        The number of full-resolution cells to add on each side of the projected path.

    See Also
    --------
    Multiscale : Refine the path through several resolutions.

    References
    ----------
    S. Salvador and P. Chan, "Toward accurate dynamic time warping in linear time and space", Intelligent Data Analysis
    11(5), 2007.

    Examples
    --------
    >>> from fastdtw import align
    >>> from fastdtw.windows import Abstraction
    >>> align(range(100), range(100), window=Abstraction()).window.cells
    1000
    """

    is_multiresolution = True
    supports_multicell_moves = False

    radius: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "radius", check_integer(self.radius, "radius"))

    def constrain_pairs(self, pairs: PairBlock, steps: StepsProtocol) -> None:
        coarse_pairs = pairs.coarsen(*_compute_downsampling_factors(pairs.shape).tolist())
        warp.compute_paths(coarse_pairs, steps.coarse_compiled)
        pairs.limit_to_projection(coarse_pairs, self.radius)

    def compute_block_keys(self, x_lengths: IndexArray, y_lengths: IndexArray) -> IndexArray:
        return _compute_downsampling_factors(x_lengths) << 16 | _compute_downsampling_factors(y_lengths)

    def estimate_cells_per_row(self, column_count: float) -> float:
        return min(column_count, 2 * (column_count**0.5 + self.radius))


def _compute_downsampling_factors(lengths: Any) -> IndexArray:
    """Compute the number of points that are averaged into one coarse point, for each length."""
    return np.sqrt(lengths).astype(np.intp)
