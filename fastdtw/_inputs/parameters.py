"""Named access to the parameters of immutable values, for grid keys such as ``window__radius``."""

from collections.abc import Iterable
from typing import Any, TypeVar

Value = TypeVar("Value", bound="ParameterValue")


class ParameterValue:
    """Base class of windows, steps and point metrics, whose dataclass fields are their constructor parameters.

    These values may be shared between estimators, so they do not implement scikit-learn's mutating ``set_params``.
    """

    def get_parameters(self) -> dict[str, Any]:
        """Return the parameters that `replace` accepts, by name."""
        return {name: getattr(self, name) for name in getattr(self, "__match_args__", ())}

    def replace(self: Value, **changes: Any) -> Value:
        """Return a copy with the parameters in `changes` replaced."""
        self._check_parameter_names(changes)
        return type(self)(**self.get_parameters() | changes) if changes else self

    def _check_parameter_names(self, names: Iterable[str]) -> None:
        valid_names = self.get_parameters()
        for name in names:
            if name not in valid_names:
                hint = f"its parameters are {', '.join(valid_names)}" if valid_names else "replace the whole value"
                raise ValueError(f"{self!r} has no parameter {name!r}; {hint}")
