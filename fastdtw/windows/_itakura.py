"""The Itakura parallelogram."""

from dataclasses import dataclass

from fastdtw._inputs.scalars import check_real
from fastdtw._kernels.pairs import PairBlock
from fastdtw._public import public
from fastdtw.windows._base import BaseWindow, StepsProtocol


@public("fastdtw.windows")
@dataclass(frozen=True)
class Itakura(BaseWindow):
    """The Itakura parallelogram.

    With both axes scaled to [0, 1], it allows the cells whose slope from each corner is between ``1 / max_slope`` and
    ``max_slope``. It always includes a connected path between the corners, and swapping the series transposes it.

    Parameters
    ----------
    max_slope : float, default=2.0
        The slope of the steeper sides, which must be at least 1.

    See Also
    --------
    Band : Limit the distance from the diagonal instead.

    References
    ----------
    F. Itakura, "Minimum prediction residual principle applied to speech recognition", IEEE Transactions on Acoustics,
    Speech, and Signal Processing 23(1), 1975.

    Examples
    --------
    >>> from fastdtw import align
    >>> from fastdtw.windows import Itakura
    >>> align(range(7), range(7), window=Itakura()).window.stops.tolist()
    [1, 3, 5, 5, 6, 6, 7]
    """

    is_symmetric = True

    max_slope: float = 2.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "max_slope", check_real(self.max_slope, "max_slope", minimum=1))

    def constrain_pairs(self, pairs: PairBlock, steps: StepsProtocol) -> None:
        pairs.limit_to_parallelogram(self.max_slope)
