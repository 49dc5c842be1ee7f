"""Soft-DTW and its divergence."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastdtw._kernels.pairs import CompiledSteps
from fastdtw._public import public
from fastdtw._runtime import cost_model
from fastdtw.steps._base import Measure, WindowProtocol
from fastdtw.steps._pattern import StepPattern

_RELATIVE_TOLERANCE = 1e-12


@dataclass(frozen=True)
class SoftMeasure(Measure):
    """Base class of the measures that replace the minimum with a soft minimum."""

    rule = "soft"
    averaging_method = "gradient"
    has_path = False
    min_parameter = 1e-50

    gamma: float = 1.0

    @property
    def coarse_compiled(self) -> CompiledSteps:
        # A coarse level must produce a path, so it uses standard DTW.
        return StepPattern.named("symmetric1").coarse_compiled

    def estimate_cell_ns(self) -> float:
        return cost_model.SOFT_STEPS_CELL_NS


@public("fastdtw.steps")
@dataclass(frozen=True)
class SoftDTW(SoftMeasure):
    """Soft-DTW, which replaces the minimum in DTW with ``-gamma log sum exp(-a / gamma)``.

    It is differentiable. It can be negative, and a series does not minimize the distance to itself; `SoftDivergence`
    corrects this bias. The paper's point cost is ``dist="sqeuclidean"``.

    Parameters
    ----------
    gamma : float, default=1.0
        The smoothing parameter, in the units of the point cost. The limit as it approaches 0 is DTW.

    See Also
    --------
    SoftDivergence : The debiased form, which is 0 for equal series.
    fastdtw.soft.expected_alignment : Compute the probability that the path visits each cell.

    References
    ----------
    M. Cuturi and M. Blondel, "Soft-DTW: a differentiable loss function for time-series", ICML, 2017.

    Examples
    --------
    >>> from fastdtw import dtw_distance
    >>> from fastdtw.steps import SoftDTW
    >>> round(dtw_distance([0, 0], [0, 0], steps=SoftDTW()), 4)  # three paths, each of cost 0
    -1.0986
    """


@public("fastdtw.steps")
@dataclass(frozen=True)
class SoftDivergence(SoftMeasure):
    """The soft-DTW divergence, ``s(x, y) - (s(x, x) + s(y, y)) / 2``, where s is `SoftDTW`.

    It is exactly 0 for equal series. The paper's point cost is ``dist="sqeuclidean"``.

    For unequal lengths, a narrow window may allow more paths between x and y than between each series and itself. The
    divergence can then be negative.

    Parameters
    ----------
    gamma : float, default=1.0
        The smoothing parameter, in the units of the point cost. The limit as it approaches 0 is DTW.

    See Also
    --------
    SoftDTW : The measure without the debiasing terms.

    References
    ----------
    M. Blondel, A. Mensch and J.-P. Vert, "Differentiable divergences between time series", AISTATS, 2021.

    Examples
    --------
    >>> from fastdtw import dtw_distance
    >>> from fastdtw.steps import SoftDivergence
    >>> dtw_distance([0, 3, 1], [0, 3, 1], steps=SoftDivergence())
    0.0
    """

    is_divergence = True

    def check_window(self, window: WindowProtocol) -> None:
        if not window.is_symmetric:
            raise ValueError(
                f"steps={self!r} also compares each series with itself, but window={window!r} is specific to one pair; "
                "use a Band or Itakura window, or SoftDTW"
            )

    def compute_divergence(self, xy_cost: Any, xx_cost: Any, yy_cost: Any) -> Any:
        bias = xx_cost / 2 + yy_cost / 2
        is_finite = bias < np.inf
        bias = np.where(is_finite, bias, 0)
        divergence = np.where(is_finite, xy_cost, np.inf) - bias
        # Rounding can make nearly equal series slightly negative, which square roots and scikit-learn reject.
        tolerance = _RELATIVE_TOLERANCE * (abs(bias) + self.gamma)
        return np.where((divergence < 0) & (divergence > -tolerance), 0.0, divergence)
