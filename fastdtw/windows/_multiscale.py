"""The multiresolution window of FastDTW."""

from dataclasses import dataclass

import numpy as np

from fastdtw._inputs.scalars import check_integer
from fastdtw._kernels.pairs import PairBlock
from fastdtw._public import public
from fastdtw._recursion import count_levels, restrict_by_recursion
from fastdtw._typing import IndexArray
from fastdtw.windows._base import BaseWindow, StepsProtocol


@public("fastdtw.windows")
@dataclass(frozen=True)
class Multiscale(BaseWindow):
    """The FastDTW window, which is the neighborhood of the path found recursively at half the resolution.

    The distance equals that of ``fastdtw(x, y, radius)``. It takes linear time, is not symmetric, and may be much
    greater than the exact distance. With open ends, the recursion stops as soon as an exact alignment is inexpensive,
    because a very coarse level cannot locate the match. A slope-constrained step pattern applies at every level, and
    widens the window by twice its longest move.

    Parameters
    ----------
    radius : int, default=1
        The number of coarse cells to add on each side of the path. Radius r corresponds to 2r in the paper.

    See Also
    --------
    Abstraction : Project a single coarse path.
    fastdtw.plot.plot_levels : Plot the window and the path at each resolution.

    References
    ----------
    S. Salvador and P. Chan, "Toward accurate dynamic time warping in linear time and space", Intelligent Data Analysis
    11(5), 2007.

    Examples
    --------
    >>> from fastdtw import dtw_distance
    >>> from fastdtw.windows import Multiscale
    >>> x, y = [7, 8, 7, 5, 3, 5, 8, 4], [0, 4, 8, 9, 0, 9]
    >>> dtw_distance(x, y, window=Multiscale(1)), dtw_distance(x, y)
    (28.0, 27.0)
    """

    is_multiresolution = True
    supports_open_ends = True

    radius: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "radius", check_integer(self.radius, "radius"))

    def constrain_pairs(self, pairs: PairBlock, steps: StepsProtocol) -> None:
        restrict_by_recursion(pairs, self.radius, steps.coarse_compiled, steps.projection_margin)

    def compute_block_keys(self, x_lengths: IndexArray, y_lengths: IndexArray) -> IndexArray:
        return count_levels(np.minimum(x_lengths, y_lengths), self.radius)

    def estimate_cells_per_row(self, column_count: float) -> float:
        return min(column_count, 8 * self.radius + 12)
