"""Base classes that implement the scikit-learn estimator protocol without importing scikit-learn."""

from inspect import signature
from typing import Any, TypeVar

import numpy as np

from fastdtw._inputs.scalars import check_choice

ModelT = TypeVar("ModelT", bound="ParametersMixin")


class PickleDefaultsMixin:
    """Mixin that gives default values to the constructor parameters that an older pickle lacks."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        defaults = {
            name: parameter.default
            for name, parameter in signature(type(self)).parameters.items()
            if parameter.default is not parameter.empty
        }
        # scikit-learn's BaseEstimator has a __setstate__ of its own, which checks the pickle's version.
        set_state = getattr(super(), "__setstate__", vars(self).update)
        set_state(defaults | state)


class ParametersMixin(PickleDefaultsMixin):
    """Mixin for cloning and tuning a class whose constructor stores each argument under its own name."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor parameters by name; `deep` is accepted for scikit-learn and ignored."""
        return {name: getattr(self, name) for name in signature(type(self)).parameters}

    def set_params(self: ModelT, **params: Any) -> ModelT:
        """Set constructor parameters by name, and return this model."""
        for name in params:
            check_choice(name, f"a parameter of {type(self).__name__}", tuple(self.get_params()))
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        parameters = signature(type(self)).parameters
        arguments = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(parameters[name].default)
        )
        return f"{type(self).__name__}({', '.join(arguments)})"


class DensityModel(ParametersMixin):
    """Base class of sequence models that act as scikit-learn density estimators.

    Users may assign the fitted attributes or modify them in place. A subclass therefore caches their validated form
    in `_cache`, keyed by `compute_fingerprint`.
    """

    __slots__ = ("_cache",)  # a slot is not in `vars`, so pickles contain only plain data

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def __sklearn_tags__(self) -> Any:
        """Return the tags that model selection requires. Only scikit-learn calls this."""
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type="density_estimator", target_tags=TargetTags(required=False))


def compute_fingerprint(values: Any) -> Any:
    """Compute a cache key that is equal for two array-likes only if their shapes, dtypes and bytes are equal.

    `values` may also be a list of dicts of array-likes.
    """
    if type(values) is list and values and all(type(item) is dict for item in values):
        return [{name: compute_fingerprint(value) for name, value in item.items()} for item in values]
    try:
        array = values if type(values) is np.ndarray else np.asanyarray(values)
    except ValueError:  # ragged input; a unique key forces the validation that reports it
        return object()
    return object() if array.dtype.hasobject else (array.shape, array.dtype, array.tobytes())
