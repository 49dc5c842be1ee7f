"""Amerced DTW."""

from dataclasses import dataclass

from fastdtw._public import public
from fastdtw.steps._base import Measure


@public("fastdtw.steps")
@dataclass(frozen=True)
class ADTW(Measure):
    """Amerced DTW, which adds a penalty for each non-diagonal move.

    The paper's point cost is ``dist="sqeuclidean"``.

    Parameters
    ----------
    penalty : float, default=1.0
        The cost of a non-diagonal move. 0 gives DTW, and a large value prevents warping.

    See Also
    --------
    WDTW : Weight each cell by its distance from the diagonal.
    fastdtw.estimators.DTWKNeighborsClassifierCV : Select the penalty by cross-validation.

    References
    ----------
    M. Herrmann and G. I. Webb, "Amercing: an intuitive and effective constraint for dynamic time warping", Pattern
    Recognition 137, 2023.

    Examples
    --------
    >>> from fastdtw import dtw_distance
    >>> from fastdtw.steps import ADTW
    >>> dtw_distance([0, 5, 0, 0], [0, 0, 5, 0], steps=ADTW(penalty=0.5))
    1.0
    """

    rule = "adtw"
    averaging_method = "mean"
    supports_open_ends = True

    penalty: float = 1.0
