"""Parsing of the `steps` parameter."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from fastdtw.steps._adtw import ADTW
from fastdtw.steps._base import BaseSteps
from fastdtw.steps._edr import EDR
from fastdtw.steps._erp import ERP
from fastdtw.steps._frechet import Frechet
from fastdtw.steps._lcss import LCSS
from fastdtw.steps._msm import MSM
from fastdtw.steps._named_patterns import NAMES
from fastdtw.steps._pattern import StepPattern
from fastdtw.steps._soft import SoftDivergence, SoftDTW
from fastdtw.steps._twe import TWE
from fastdtw.steps._wdtw import WDTW

StepsLike: TypeAlias = BaseSteps | str | None

SYMMETRIC1 = StepPattern.named("symmetric1")
# With open ends, symmetric1 can match the whole query to one point. This pattern limits the slope to [1/2, 2].
ASYMMETRIC_P1 = StepPattern.named("asymmetricP1")

_DEFAULT_MEASURES = {
    measure_type.__name__.lower(): measure_type()
    for measure_type in (ADTW, EDR, ERP, LCSS, MSM, TWE, WDTW, Frechet, SoftDTW, SoftDivergence)
}
_VERSION_1_MEASURES = {"edr": EDR(epsilon=1.0), "lcss": LCSS(epsilon=1.0), "wdtw": WDTW(g=0.05)}


def parse_steps(steps: StepsLike, has_open_ends: bool = False) -> BaseSteps:
    """Convert the `steps` parameter to a step pattern or a measure.

    The name of a measure, such as "msm" or "soft_dtw", selects that measure with its default parameters.
    """
    if steps is None:
        return ASYMMETRIC_P1 if has_open_ends else SYMMETRIC1
    if isinstance(steps, BaseSteps):
        return steps
    if isinstance(steps, str):
        if steps in NAMES:
            return StepPattern.named(steps)
        if (measure := _DEFAULT_MEASURES.get(_normalize_name(steps))) is not None:
            return measure

    valid_names = ", ".join((*NAMES, *_DEFAULT_MEASURES))
    message = f"steps must be a StepPattern, a measure such as MSM(), or one of {valid_names}; got {steps!r}"
    if isinstance(steps, str):
        raise ValueError(message)
    if isinstance(steps, type) and issubclass(steps, BaseSteps) and steps is not StepPattern:
        message += f"; pass an instance, such as {steps.__name__}()"
    raise TypeError(message)


def replace_steps_parameters(steps: StepsLike, changes: Mapping[str, Any]) -> BaseSteps:
    """Apply grid keys such as ``steps__c`` to the `steps` parameter."""
    return parse_steps(steps).replace(**changes)


def restore_version_1_steps(steps: StepsLike) -> StepsLike:
    """Replace a measure's name in a pickle of version 1 with the measure that the name selected in that version."""
    return _VERSION_1_MEASURES.get(_normalize_name(steps), steps) if isinstance(steps, str) else steps


def _normalize_name(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")
