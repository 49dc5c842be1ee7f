"""The longest common subsequence distance."""

from dataclasses import dataclass

from fastdtw._public import public
from fastdtw.steps._base import ThresholdMeasure


@public("fastdtw.steps")
@dataclass(frozen=True)
class LCSS(ThresholdMeasure):
    """The longest common subsequence distance, which ranges from 0 to 1.

    It is ``1 - length / min(n, m)``, where ``length`` is the maximum number of frames that can be matched in order. The
    matches are the path's diagonal moves into cells whose frames match.

    In the path, a frame that is skipped before the first match is paired with the first frame of the other series.

    Parameters
    ----------
    epsilon : float, optional
        The matching threshold: two frames match if their point cost is at most `epsilon`. The default follows the
        scale of each pair. It is the point cost of a difference of 0.2 standard deviations in every channel,
        for the series in which that cost is larger.

    See Also
    --------
    EDR : An edit distance with the same matching threshold.

    References
    ----------
    M. Vlachos, G. Kollios and D. Gunopulos, "Discovering similar multidimensional trajectories", ICDE, 2002.

    Examples
    --------
    >>> from fastdtw import dtw_distance
    >>> from fastdtw.steps import LCSS
    >>> dtw_distance([0, 5, 9, 2], [0, 9, 7, 2], steps=LCSS(epsilon=0.5))
    0.25
    """

    rule = "lcss"
    normalization = "1"
