"""The discrete Fréchet distance."""

from dataclasses import dataclass

from fastdtw._public import public
from fastdtw.steps._base import Measure


@public("fastdtw.steps")
@dataclass(frozen=True)
class Frechet(Measure):
    """The discrete Fréchet distance, which is the minimum over paths of the maximum point cost on the path.

    See Also
    --------
    StepPattern : Minimize the sum of the point costs instead.

    References
    ----------
    T. Eiter and H. Mannila, "Computing discrete Fréchet distance", Technical Report CD-TR 94/64, TU Wien, 1994.

    Examples
    --------
    >>> from fastdtw import dtw_distance
    >>> from fastdtw.steps import Frechet
    >>> dtw_distance([0, 3, 6], [1, 1, 4, 6], steps=Frechet())
    1.0
    """

    rule = "frechet"
    normalization = "1"
    supports_open_ends = True
