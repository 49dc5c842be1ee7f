"""Support for scikit-learn's pipelines and metadata routing, which pass `lengths` and covariates by keyword."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Any, TypeVar, cast

from fastdtw._inputs.scalars import check_choice
from fastdtw._models.base import ParametersMixin

Method = TypeVar("Method", bound=Callable[..., Any])
Model = TypeVar("Model", bound="MetadataRoutingMixin")

_ROUTED_METHODS = ("fit", "score", "predict", "predict_proba")


def ignore_target(method: Method) -> Method:
    """Let a method with the parameters ``(X, lengths)`` accept ``(X, y, lengths=lengths)``, as a pipeline calls it."""

    @wraps(method)
    def call_without_target(self: Any, *arguments: Any, **keywords: Any) -> Any:
        if "lengths" in keywords and len(arguments) == 2:
            arguments = arguments[:1]
        return method(self, *arguments, **keywords)

    return cast(Method, call_without_target)


class MetadataRoutingMixin(ParametersMixin):
    """Mixin that requests every keyword of the routed methods, since omitting one would change the result."""

    _routing_requests: dict[str, dict[str, bool | str | None]] | None = None  # by method, if the user has set any

    def __sklearn_clone__(self: Model) -> Model:
        """Create an unfitted copy with the same routing requests. Only scikit-learn calls this."""
        from sklearn import clone

        model = type(self)(**clone(self.get_params(), safe=False))
        if self._routing_requests is not None:
            model._routing_requests = self._routing_requests
        return model

    def get_metadata_routing(self) -> Any:
        """Return the metadata that each method requests, for scikit-learn's metadata routing."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        for method in _ROUTED_METHODS:
            for name, alias in self._get_requests(method).items():
                getattr(request, method).add_request(param=name, alias=alias)
        request.score.add_request(param="sample_weight", alias=None)  # `Pipeline.score` always routes it, as None
        return request

    def set_fit_request(self: Model, **requests: bool | str | None) -> Model:
        """Set whether, or under which alias, scikit-learn routes each keyword to `fit`; by default, it routes all."""
        return self._set_requests("fit", requests)

    def set_score_request(self: Model, **requests: bool | str | None) -> Model:
        """Set whether, or under which alias, scikit-learn routes each keyword to `score`."""
        return self._set_requests("score", requests)

    def set_predict_request(self: Model, **requests: bool | str | None) -> Model:
        """Set whether, or under which alias, scikit-learn routes each keyword to `predict`."""
        return self._set_requests("predict", requests)

    def set_predict_proba_request(self: Model, **requests: bool | str | None) -> Model:
        """Set whether, or under which alias, scikit-learn routes each keyword to `predict_proba`."""
        return self._set_requests("predict_proba", requests)

    def _get_requests(self, method: str) -> dict[str, bool | str | None]:
        parameters = signature(getattr(self, method)).parameters
        defaults = {name: True for name, parameter in parameters.items() if parameter.default is not Parameter.empty}
        return defaults | (self._routing_requests or {}).get(method, {})

    def _set_requests(self: Model, method: str, requests: dict[str, bool | str | None]) -> Model:
        current_requests = self._get_requests(method)
        for name in requests:
            check_choice(name, f"a keyword of set_{method}_request", tuple(current_requests))
        self._routing_requests = (self._routing_requests or {}) | {method: current_requests | requests}
        return self
