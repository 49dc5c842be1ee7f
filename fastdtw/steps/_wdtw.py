"""Weighted DTW."""

from dataclasses import dataclass

from fastdtw._public import public
from fastdtw.steps._base import Measure

_DEFAULT_RELATIVE_STEEPNESS = 10.0


@public("fastdtw.steps")
@dataclass(frozen=True)
class WDTW(Measure):
    """Weighted DTW, in which the weight of a cell increases with its distance from the diagonal.

    The point cost of cell ``(i, j)`` is multiplied by ``1 / (1 + exp(-g (abs(i - j) - max(n, m) / 2)))``. The
    minimum weight is 1e-261. The paper's point cost is ``dist="sqeuclidean"``.

    Parameters
    ----------
    g : float, optional
        The steepness of the logistic weight function. 0 gives half the DTW distance. The default is
        ``10 / max(n, m)``, so that the weights have the same range at every length. If ``g * max(n, m)`` exceeds about
        20, the weight near the diagonal vanishes, and so does the distance between any two series of equal length.

    See Also
    --------
    ADTW : Add a constant penalty for each non-diagonal move.

    References
    ----------
    Y.-S. Jeong, M. K. Jeong and O. A. Omitaomu, "Weighted dynamic time warping for time series classification", Pattern
    Recognition 44(9), 2011.

    Examples
    --------
    >>> from fastdtw import dtw_distance
    >>> from fastdtw.steps import WDTW
    >>> dtw_distance([0, 3, 6], [0, 1, 6], steps=WDTW(g=0))
    1.0
    """

    rule = "wdtw"
    averaging_method = "mean"

    g: float | None = None

    @property
    def rule_parameters(self) -> tuple[float, ...]:
        """The steepness per point, and the steepness per length of the longer series."""
        return (0.0, _DEFAULT_RELATIVE_STEEPNESS) if self.g is None else (self.g, 0.0)
