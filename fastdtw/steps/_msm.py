"""The move-split-merge distance."""

from dataclasses import dataclass

from fastdtw._public import public
from fastdtw.steps._base import Measure


@public("fastdtw.steps")
@dataclass(frozen=True)
class MSM(Measure):
    """The move-split-merge distance, which is a metric on univariate series.

    A diagonal move adds the point cost. A split or a merge adds `c` if the new frame lies between the previous frame
    and the other series' frame. Otherwise it also adds the point cost to the nearer of those two. With several
    channels, "between" means inside the Euclidean ball that has the two frames as a diameter.

    Parameters
    ----------
    c : float, default=1.0
        The minimum cost of a split or a merge.

    See Also
    --------
    TWE : An elastic metric that also penalizes time shifts.
    ERP : An elastic metric with a fixed gap value.

    References
    ----------
    A. Stefan, V. Athitsos and G. Das, "The move-split-merge metric for time series", IEEE Transactions on Knowledge and
    Data Engineering 25(6), 2013.

    Examples
    --------
    >>> from fastdtw import dtw_distance
    >>> from fastdtw.steps import MSM
    >>> dtw_distance([0, 5, 0], [0, 5, 5, 0], steps=MSM(c=0.5))
    0.5
    """

    rule = "msm"
    averaging_method = "mean"
    supports_open_ends = True

    c: float = 1.0
