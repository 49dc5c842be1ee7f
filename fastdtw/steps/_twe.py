"""The time warp edit distance."""

from dataclasses import dataclass

from fastdtw._public import public
from fastdtw.steps._base import Measure


@public("fastdtw.steps")
@dataclass(frozen=True)
class TWE(Measure):
    """The time warp edit distance, which is a metric if the point cost is a norm.

    Matching ``x[i]`` with ``y[j]`` adds their point cost, the point cost of the two previous frames, and
    ``2 nu abs(i - j)``. Deleting a frame adds the point cost between it and the previous frame, and ``nu + penalty``. A
    zero frame precedes each series. The paper's point cost is ``dist="euclidean"``.

    Parameters
    ----------
    nu : float, default=0.001
        The stiffness, which is the cost per unit of time shift.
    penalty : float, default=1.0
        The constant cost of a deletion (lambda in the paper).

    See Also
    --------
    MSM : An elastic metric with no cost for time shifts.
    ERP : An elastic metric with a fixed gap value.

    References
    ----------
    P.-F. Marteau, "Time warp edit distance with stiffness adjustment for time series matching", IEEE Transactions on
    Pattern Analysis and Machine Intelligence 31(2), 2009.

    Examples
    --------
    >>> from fastdtw import dtw_distance
    >>> from fastdtw.steps import TWE
    >>> dtw_distance([0, 5, 0], [0, 5, 5, 0], steps=TWE(nu=0.25))
    1.75
    """

    rule = "twe"
    averaging_method = "mean"

    nu: float = 0.001
    penalty: float = 1.0
