"""The Sakoe-Chiba band."""

from dataclasses import dataclass
from typing import Any

from fastdtw._inputs.scalars import check_integer, check_real
from fastdtw._kernels.pairs import PairBlock
from fastdtw._public import public
from fastdtw.windows._base import BaseWindow, StepsProtocol


@public("fastdtw.windows")
@dataclass(frozen=True, init=False, repr=False)
class Band(BaseWindow):
    """The Sakoe-Chiba band around the diagonal of the cost matrix.

    It allows ``|i (m - 1) - j (n - 1)| <= radius (max(n, m) - 1)``, which is ``|i - j| <= radius`` for equal
    lengths. It always includes a connected path between the corners, and swapping the series transposes it.

    Parameters
    ----------
    radius : int, optional
        The half-width of the band, in points.
    fraction : float, optional
        The radius as a fraction of the longer length, rounded up. Pass exactly one of `radius` and `fraction`.

    See Also
    --------
    Itakura : Limit the slope of the path instead.

    References
    ----------
    H. Sakoe and S. Chiba, "Dynamic programming algorithm optimization for spoken word recognition", IEEE Transactions
    on Acoustics, Speech, and Signal Processing 26(1), 1978.

    Examples
    --------
    >>> from fastdtw import dtw_distance
    >>> from fastdtw.windows import Band
    >>> x, y = [0, 5, 0, 0, 0], [0, 0, 0, 5, 0]
    >>> dtw_distance(x, y, window=Band(1)), dtw_distance(x, y, window=Band(fraction=0.4))
    (10.0, 0.0)
    """

    is_symmetric = True

    radius: int | None
    fraction: float | None

    def __init__(self, radius: float | None = None, *, fraction: float | None = None):
        if (radius is None) == (fraction is None):
            raise TypeError(f"Band takes either radius or fraction, got radius={radius!r} and fraction={fraction!r}")
        if isinstance(radius, float) and 0 < radius < 1:
            raise ValueError(f"radius must be an integer, got {radius}; did you mean Band(fraction={radius})?")
        if radius is None:
            fraction = check_real(fraction, "fraction", minimum=0, maximum=1)
        else:
            radius = check_integer(radius, "radius")
        object.__setattr__(self, "radius", radius)
        object.__setattr__(self, "fraction", fraction)

    def __repr__(self) -> str:
        return f"Band({self.radius})" if self.fraction is None else f"Band(fraction={self.fraction})"

    def replace(self, **changes: Any) -> "Band":
        """Return a band with the given `radius` or `fraction`, either of which replaces the other."""
        self._check_parameter_names(changes)
        return Band(**changes) if changes else self

    def constrain_pairs(self, pairs: PairBlock, steps: StepsProtocol) -> None:
        pairs.limit_to_band(self.radius or 0, self.fraction or 0)

    def estimate_cells_per_row(self, column_count: float) -> float:
        radius = self.radius or (self.fraction or 0) * column_count
        return min(column_count, 2 * radius + 8)
