"""The edit distance with real penalty."""

from dataclasses import dataclass

from fastdtw._public import public
from fastdtw.steps._base import MAX_WEIGHT, Measure


@public("fastdtw.steps")
@dataclass(frozen=True)
class ERP(Measure):
    """The edit distance with real penalty, which is a metric if the point cost is a norm.

    A match adds its point cost. A skipped frame, including a leading one, adds the point cost between it and `gap`.

    In the path, a frame that is skipped before the first match is paired with the first frame of the other series.

    Parameters
    ----------
    gap : float, default=0.0
        The reference value for skipped frames, in every channel.

    See Also
    --------
    EDR : An edit distance with unit costs.
    TWE : An edit distance that also penalizes time shifts.

    References
    ----------
    L. Chen and R. Ng, "On the marriage of Lp-norms and edit distance", VLDB, 2004.

    Examples
    --------
    >>> from fastdtw import dtw_distance
    >>> from fastdtw.steps import ERP
    >>> dtw_distance([2, 5, 1], [5, 1], steps=ERP())
    2.0
    """

    rule = "erp"
    averaging_method = "mean"
    min_parameter = -MAX_WEIGHT

    gap: float = 0.0
