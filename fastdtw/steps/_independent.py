"""Independent warping of each channel."""

from dataclasses import dataclass
from typing import Any

from fastdtw._kernels.pairs import CompiledSteps
from fastdtw._public import public
from fastdtw.steps._base import BaseSteps, WindowProtocol
from fastdtw.steps._parsing import StepsLike, parse_steps

_NESTED_PREFIX = "steps__"


@public("fastdtw.steps")
@dataclass(frozen=True)
class Independent(BaseSteps):
    """The sum of the channels' own distances, so that each channel has its own warping path.

    By default all channels share one path. Use this measure when they lag each other by varying amounts. It has no
    single path, so it defines distances but no alignment. A `fastdtw.metrics.PointMetric` gives each channel its own
    weight and period.

    Parameters
    ----------
    steps : str, StepPattern or measure, optional
        The steps with which each channel is compared. The default is standard DTW.

    See Also
    --------
    fastdtw.metrics.PointMetric : Weight the channels.

    References
    ----------
    M. Shokoohi-Yekta, B. Hu, H. Jin, J. Wang and E. Keogh, "Generalizing DTW to the multi-dimensional case requires an
    adaptive approach", Data Mining and Knowledge Discovery 31(1), 2017.

    Examples
    --------
    >>> from fastdtw import dtw_distance
    >>> from fastdtw.steps import Independent
    >>> x, y = [[0, 0], [5, 0], [0, 5], [0, 0]], [[0, 0], [0, 5], [5, 0], [0, 0]]
    >>> dtw_distance(x, y), dtw_distance(x, y, steps=Independent())
    (10.0, 0.0)
    """

    is_independent = True
    has_path = False

    steps: StepsLike = None

    def __post_init__(self) -> None:
        if self.channel_steps.is_independent:
            raise ValueError(f"Independent compares single channels, so it cannot be nested; got steps={self.steps!r}")
        object.__setattr__(self, "normalization", self.channel_steps.normalization)

    @property
    def channel_steps(self) -> BaseSteps:
        """The parsed steps of one channel."""
        return parse_steps(self.steps)

    @property
    def compiled(self) -> CompiledSteps:
        raise ValueError(
            f"steps={self!r} warps each channel separately, which this function does not support; "
            "call it once per channel"
        )

    @property
    def is_symmetric(self) -> bool:
        return self.channel_steps.is_symmetric

    @property
    def allows_nan(self) -> bool:
        return self.channel_steps.allows_nan

    @property
    def penalty_lengths(self) -> set[int]:
        return self.channel_steps.penalty_lengths

    def ignore_missing(self) -> BaseSteps:
        return Independent(self.channel_steps.ignore_missing())

    def estimate_cell_ns(self) -> float:
        return self.channel_steps.estimate_cell_ns()

    def check_shape(self, n: int, m: int) -> None:
        self.channel_steps.check_shape(n, m)

    def check_window(self, window: WindowProtocol) -> None:
        self.channel_steps.check_window(window)

    def check_open_ends(self) -> None:
        raise ValueError(f"steps={self!r} does not support open ends, because each channel would match elsewhere")

    def check_has_path(self) -> None:
        raise ValueError(
            f"steps={self!r} has one path per channel, so it has no single optimal path; "
            "use dtw_distance for its value, or align each channel separately"
        )

    def get_parameters(self) -> dict[str, Any]:
        nested = {_NESTED_PREFIX + name: value for name, value in self.channel_steps.get_parameters().items()}
        return {"steps": self.steps, **nested}

    def replace(self, **changes: Any) -> "Independent":
        result = Independent(changes.pop("steps", self.steps))
        result._check_parameter_names(changes)
        nested = {name.removeprefix(_NESTED_PREFIX): value for name, value in changes.items()}
        return Independent(result.channel_steps.replace(**nested)) if nested else result

    def __reduce__(self) -> tuple[Any, ...]:
        return Independent, (self.steps,)
