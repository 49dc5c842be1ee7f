"""Step patterns and elastic measures, which are the values of the ``steps`` parameter."""

from fastdtw.steps._adtw import ADTW
from fastdtw.steps._arow import AROW as AROW
from fastdtw.steps._base import BaseSteps as BaseSteps
from fastdtw.steps._base import Measure as Measure
from fastdtw.steps._base import compute_divisor as compute_divisor
from fastdtw.steps._edr import EDR
from fastdtw.steps._erp import ERP
from fastdtw.steps._frechet import Frechet
from fastdtw.steps._independent import Independent
from fastdtw.steps._lcss import LCSS
from fastdtw.steps._msm import MSM
from fastdtw.steps._named_patterns import NAMES
from fastdtw.steps._parsing import ASYMMETRIC_P1 as ASYMMETRIC_P1
from fastdtw.steps._parsing import SYMMETRIC1 as SYMMETRIC1
from fastdtw.steps._parsing import StepsLike as StepsLike
from fastdtw.steps._parsing import parse_steps as parse_steps
from fastdtw.steps._parsing import replace_steps_parameters as replace_steps_parameters
from fastdtw.steps._parsing import restore_version_1_steps as restore_version_1_steps
from fastdtw.steps._pattern import Move, StepPattern, rabiner_juang
from fastdtw.steps._soft import SoftDivergence, SoftDTW
from fastdtw.steps._twe import TWE
from fastdtw.steps._wdtw import WDTW

__all__ = [
    "ADTW",
    "EDR",
    "ERP",
    "LCSS",
    "MSM",
    "NAMES",
    "TWE",
    "WDTW",
    "Frechet",
    "Independent",
    "Move",
    "SoftDTW",
    "SoftDivergence",
    "StepPattern",
    "rabiner_juang",
]
