"""The edit distance on real sequences."""

from dataclasses import dataclass

from fastdtw._public import public
from fastdtw.steps._base import ThresholdMeasure


@public("fastdtw.steps")
@dataclass(frozen=True)
class EDR(ThresholdMeasure):
    """The edit distance on real sequences.

    It is the minimum number of frame insertions, deletions and substitutions that make the series match.

    In the path, a frame that is skipped before the first match is paired with the first frame of the other series.

    Parameters
    ----------
    epsilon : float, optional
        The matching threshold: two frames match if their point cost is at most `epsilon`. The default follows the
        scale of each pair. It is the point cost of a difference of 0.2 standard deviations in every channel,
        for the series in which that cost is larger.

    See Also
    --------
    ERP : An edit distance with real-valued costs.
    LCSS : A distance that counts only the matched frames.

    References
    ----------
    L. Chen, M. T. Özsu and V. Oria, "Robust and fast similarity search for moving object trajectories", SIGMOD, 2005.

    Examples
    --------
    >>> from fastdtw import dtw_distance
    >>> from fastdtw.steps import EDR
    >>> dtw_distance([7, 0, 5, 9], [0, 5, 2], steps=EDR(epsilon=0.5))
    2.0
    """

    rule = "edr"
