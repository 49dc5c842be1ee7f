"""The interface that step patterns and elastic measures implement for the engine."""

from dataclasses import astuple, dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Literal, Protocol

from fastdtw._inputs.parameters import ParameterValue
from fastdtw._inputs.scalars import check_real
from fastdtw._kernels.pairs import CellRule, CompiledSteps
from fastdtw._runtime import cost_model

MAX_WEIGHT = 1e50  # accumulated costs overflow only if the series have extreme values too
INTERPOLATION_HINT = "pass missing='interpolate'"
# In standard deviations. Chen, Özsu and Oria (2005) suggest 0.25, which has a slightly higher 1-NN error on UCR data.
_DEFAULT_RELATIVE_TOLERANCE = 0.2
_UNIT_MOVES = [(rows, columns, [(0, 0, 1.0)], 0.0) for rows, columns in ((1, 1), (0, 1), (1, 0))]


class WindowProtocol(Protocol):
    """The attributes of a window that determine its compatibility with steps."""

    is_symmetric: ClassVar[bool]
    is_multiresolution: ClassVar[bool]
    supports_multicell_moves: ClassVar[bool]


class BaseSteps(ParameterValue):
    """Base class of step patterns and elastic measures.

    A subclass must implement `compiled`. The other members have conservative defaults.
    """

    # The barycenter update, or None if barycenters are undefined.
    averaging_method: ClassVar[Literal["mean", "gradient"] | None] = None
    supports_open_ends: ClassVar[bool] = False
    # With open_end but not open_begin, the last column minimizes the normalized cost.
    normalizes_open_end: ClassVar[bool] = False
    has_path: ClassVar[bool] = True
    # The distance subtracts each series' cost with itself; see `compute_divergence`.
    is_divergence: ClassVar[bool] = False
    # The distance is the sum over the channels under `channel_steps`; see `Independent`.
    is_independent: ClassVar[bool] = False
    normalization: str | None = None

    @property
    def compiled(self) -> CompiledSteps:
        """The representation that the kernels use."""
        raise NotImplementedError

    @property
    def coarse_compiled(self) -> CompiledSteps:
        """The representation that the kernels use at the coarse levels of a multiresolution window."""
        return self.compiled

    @property
    def projection_margin(self) -> int:
        """The number of cells by which a projected coarse path must be widened, so that these steps can follow it."""
        return 0

    @property
    def allows_nan(self) -> bool:
        """Whether the cell rule treats NaN as missing data."""
        return False

    @property
    def is_symmetric(self) -> bool:
        """Whether the distance, normalized or not, is invariant to swapping the series."""
        return False

    @property
    def penalty_lengths(self) -> set[int]:
        """The lengths of the per-column penalty arrays, each of which must equal the length of y."""
        return set()

    def ignore_missing(self) -> "BaseSteps":
        """Return the steps that replace these under ``missing="ignore"``, or raise ValueError if there are none."""
        raise ValueError(
            f"missing='ignore' is defined only for standard DTW (steps='symmetric1'), got steps={self!r}; "
            f"{INTERPOLATION_HINT}"
        )

    def estimate_cell_ns(self) -> float:
        """Estimate the time per cell in nanoseconds, excluding the point cost."""
        return cost_model.GENERAL_STEPS_CELL_NS

    def normalizer(self, n: Any, m: Any) -> Any:
        """Compute the divisor that normalizes a distance, for lengths `n` and `m` (integers or arrays)."""
        return compute_divisor(self.normalization, n, m)

    def compute_divergence(self, xy_cost: Any, xx_cost: Any, yy_cost: Any) -> Any:
        """Combine the accumulated costs of (x, y), (x, x) and (y, y) into the divergence.

        Only steps with `is_divergence` implement this. The result is infinite if any of the costs is.
        """
        raise NotImplementedError

    def check_shape(self, n: int, m: int) -> None:
        """Raise ValueError if these steps cannot align series of lengths `n` and `m`."""

    def check_window(self, window: WindowProtocol) -> None:
        """Raise ValueError if these steps are incompatible with `window`."""

    def check_open_ends(self) -> None:
        """Raise ValueError if these steps do not support open ends."""
        if not self.supports_open_ends:
            raise ValueError(
                f"steps={self!r} does not support open ends, because its costs depend on the endpoints of both series; "
                "to search with it, give find_subsequences a window or znormalize=True"
            )

    def check_has_path(self) -> None:
        """Raise ValueError if these steps define no optimal path."""
        if not self.has_path:
            raise ValueError(
                f"steps={self!r} sums over all paths, so it has no optimal path; "
                "use dtw_distance for its value, or fastdtw.soft.expected_alignment for each cell's probability"
            )


@dataclass(frozen=True)
class Measure(BaseSteps):
    """Base class of elastic measures.

    A subclass names a cell rule of the kernels. Its dataclass fields are the parameters of that rule, in order. A field
    whose default is None adapts to each pair, and its subclass overrides `rule_parameters`.
    """

    rule: ClassVar[str]  # a key of `_kernels.registry.RULES`
    min_parameter: ClassVar[float] = 0.0

    def __post_init__(self) -> None:
        for field in fields(self):
            if field.default is None and getattr(self, field.name) is None:
                continue
            value = check_real(getattr(self, field.name), field.name, minimum=self.min_parameter, maximum=MAX_WEIGHT)
            object.__setattr__(self, field.name, value)

    @property
    def rule_parameters(self) -> tuple[float, ...]:
        """The parameters of the cell rule."""
        return astuple(self)

    @cached_property
    def compiled(self) -> CompiledSteps:
        return CompiledSteps(_UNIT_MOVES, CellRule[self.rule.upper()], self.rule_parameters)

    @property
    def is_symmetric(self) -> bool:
        return True

    def estimate_cell_ns(self) -> float:
        return cost_model.ELASTIC_STEPS_CELL_NS

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), astuple(self)


@dataclass(frozen=True)
class ThresholdMeasure(Measure):
    """Base class of the measures in which two frames match if their point cost is at most `epsilon`."""

    epsilon: float | None = None

    @property
    def rule_parameters(self) -> tuple[float, ...]:
        """The absolute tolerance, and the tolerance in standard deviations."""
        return (0.0, _DEFAULT_RELATIVE_TOLERANCE) if self.epsilon is None else (self.epsilon, 0.0)


def compute_divisor(normalization: str | None, n: Any, m: Any) -> Any:
    """Compute the divisor that `normalization` names, for lengths `n` and `m` (integers or arrays)."""
    if normalization == "1":  # for measures that do not grow with the lengths
        return 1
    if normalization == "n":
        return n
    if normalization == "m":
        return m
    return n + m
