"""DTW-AROW, which ``missing="ignore"`` selects."""

from dataclasses import dataclass

from fastdtw._public import public
from fastdtw.steps._base import INTERPOLATION_HINT, BaseSteps, Measure, WindowProtocol


@public("fastdtw.steps")
@dataclass(frozen=True)
class AROW(Measure):
    """DTW with additional restrictions on warping, which equals standard DTW on complete series.

    A missing frame costs 0 and is matched one to one. The accumulated cost is multiplied by ``n + m`` and divided by
    the number of observed frames.

    References
    ----------
    A. Yurtman, J. Soenen, W. Meert and H. Blockeel, "Estimating dynamic time warping distance between time series with
    missing data", ECML PKDD, 2023.
    """

    rule = "arow"
    averaging_method = "mean"

    @property
    def allows_nan(self) -> bool:
        return True

    def ignore_missing(self) -> BaseSteps:
        return self

    def check_window(self, window: WindowProtocol) -> None:
        if window.is_multiresolution:
            raise ValueError(
                f"missing='ignore' does not support window={window!r}, which averages adjacent frames; "
                f"use a Band, or {INTERPOLATION_HINT}"
            )

    def check_open_ends(self) -> None:
        raise ValueError(
            f"missing='ignore' does not support open ends, because a gap would match at no cost; {INTERPOLATION_HINT}"
        )
