"""Base classes of the estimators that compare series by a DTW distance."""

from collections.abc import Callable
from copy import copy
from typing import Any

from fastdtw._engine.config import DistanceConfig
from fastdtw._inputs.collection import Collection, create_collection
from fastdtw._inputs.metrics.parsing import is_custom_metric, is_low_level_callable
from fastdtw._inputs.missing import MissingPolicy
from fastdtw._inputs.parameters import ParameterValue
from fastdtw._typing import Dist
from fastdtw.estimators._base import SeriesEstimator, check_any_observed
from fastdtw.metrics import replace_metric_parameters
from fastdtw.steps import StepsLike, replace_steps_parameters, restore_version_1_steps
from fastdtw.windows import WindowLike, replace_window_parameters

_DISTANCE_OPTIONS = ("dist", "window", "steps", "normalize", "missing")
_PARAMETER_REPLACERS: dict[str, Callable[[Any, dict[str, Any]], Any]] = {
    "dist": replace_metric_parameters,
    "window": replace_window_parameters,
    "steps": replace_steps_parameters,
}


class DistanceEstimator(SeriesEstimator):
    """Base class for estimators with the parameters `dist`, `window`, `steps` and `missing`."""

    dist: Dist
    window: WindowLike
    steps: StepsLike
    missing: str | None
    n_jobs: int | None
    progress: bool | None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name.

        Parameters
        ----------
        deep : bool, default=True
            Whether to include the parameters of `dist`, `window` and `steps`, such as ``window__radius``.
        """
        params = super().get_params(deep)
        for name in _PARAMETER_REPLACERS:
            if deep and isinstance(params[name], ParameterValue):
                params |= {f"{name}__{key}": value for key, value in params[name].get_parameters().items()}
        return params

    def set_params(self, **params: Any) -> Any:
        """Set parameters by name, and return this estimator.

        Parameters
        ----------
        **params
            The new values. A key such as ``window__radius``, ``steps__c`` or ``dist__weights`` replaces `window`,
            `steps` or `dist` with a modified copy.
        """
        for name, replace_parameters in _PARAMETER_REPLACERS.items():
            prefix = f"{name}__"
            changes = {key.removeprefix(prefix): params.pop(key) for key in list(params) if key.startswith(prefix)}
            if changes:
                params[name] = replace_parameters(params.get(name, getattr(self, name)), changes)
        return super().set_params(**params)

    def __sklearn_clone__(self) -> Any:
        if not is_low_level_callable(self.dist):
            return super().__sklearn_clone__()
        # A LowLevelCallable cannot be copied, but it is immutable, so the clone can share it.
        return copy(self).set_params(dist=None).__sklearn_clone__().set_params(dist=self.dist)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "missing" not in state and "steps" in state:  # Version 1 had no `missing`, and other defaults for measures.
            state = state | {"steps": restore_version_1_steps(state["steps"])}
        super().__setstate__(state)

    def _get_distance_options(self) -> dict[str, Any]:
        """Return the keyword arguments of `distance_matrix` that define the distance."""
        return {name: getattr(self, name) for name in _DISTANCE_OPTIONS if hasattr(self, name)}

    def _make_config(self) -> DistanceConfig:
        return DistanceConfig.from_options(**self._get_distance_options())

    def _get_missing_policy(self) -> MissingPolicy:
        return self._make_input_config().missing_policy

    def _allows_nan(self) -> bool:
        # scikit-learn requests the tags of estimators with invalid parameters too, so they are not parsed here.
        return self.missing is not None or is_custom_metric(self.dist)

    def _prepare_series(self, series: Collection) -> Collection:
        return self._make_input_config().prepare_collection(series)

    def _make_input_config(self) -> DistanceConfig:
        """Parse only the parameters that affect the reading of X, since `fit` may select the others."""
        return DistanceConfig.from_options(self.dist, None, None, missing=self.missing)


class ReferenceEstimator(DistanceEstimator):
    """Base class for estimators that store their training series as references for queries."""

    normalize: bool

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_is_flat" in state:  # Version 1 had no frames with several axes.
            state = dict(state)
            state["_frame_shape"] = () if state.pop("_is_flat") else state["_frames"].shape[1:]
        super().__setstate__(state)

    def _store_references(self, series: Collection) -> None:
        # Invalid parameters must raise in `fit`.
        DistanceConfig.from_options(self.dist, self.window, self.steps, missing=self.missing)
        if self.missing is not None:
            check_any_observed(series)
        self._frames = series.frames.copy()
        self._lengths = series.lengths
        self._frame_shape = series.frame_shape
        self.n_samples_fit_ = len(series)

    def _get_references(self) -> Collection:
        return create_collection(
            self._frames, self._lengths, "X_train", frame_shape=self._frame_shape, missing=self._get_missing_policy()
        )
