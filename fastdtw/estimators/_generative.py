"""Generative classifiers, which train one model per class and apply Bayes' rule."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import closing
from copy import deepcopy
from functools import partial
from inspect import signature
from typing import Any, TypeVar

import numpy as np
from scipy.special import log_softmax

from fastdtw._inputs.collection import Collection
from fastdtw._inputs.missing import MissingPolicy
from fastdtw._models.cancellation import call_with_cancellation
from fastdtw._models.random_state import RandomStateLike, make_generator
from fastdtw._models.scale import RobustScale, compute_channel_variances
from fastdtw._public import public
from fastdtw._runtime import cost_model
from fastdtw._runtime.progress import ProgressBar
from fastdtw._runtime.scheduling import get_worker_count, run_blocks
from fastdtw._typing import CollectionLike, FloatArray
from fastdtw.estimators._base import SeriesEstimator
from fastdtw.estimators._targets import SeriesClassifierMixin, encode_classes
from fastdtw.hmm import CategoricalHMM, GaussianHMM, HiddenMarkovModel
from fastdtw.stochastic import StochasticDTW

_ClassifierT = TypeVar("_ClassifierT", bound="_GenerativeClassifier")
_Task = Callable[[], Any]


class _GenerativeClassifier(SeriesClassifierMixin, SeriesEstimator, ABC):
    """Base class for classifiers with one density model per class."""

    n_jobs: int | None
    progress: bool | None

    @abstractmethod
    def _make_training_tasks(self, series: Collection, series_by_class: list[Collection]) -> list[_Task]:
        """Return one function per class, which trains and returns that class's model."""

    @staticmethod
    def _score_sequences(model: Any, series: Collection) -> FloatArray:
        """Compute the log-likelihood of each series under one class's model."""
        return model.score_sequences(series)

    def fit(self: _ClassifierT, X: CollectionLike, y: Any) -> _ClassifierT:
        """Train one model for each class in y, on that class's series in X."""
        with self._read_training_series(X) as series:
            classes, codes = encode_classes(y, series)
            series_by_class = [series.take(np.flatnonzero(codes == code)).pack_frames() for code in range(len(classes))]
            tasks = self._make_training_tasks(series, series_by_class)
            self.models_ = self._run_tasks(tasks, cost_model.estimate_training_ns(series.frames.size))
            self.classes_ = classes
            self.class_prior_ = np.bincount(codes) / len(codes)
        return self

    def predict(self, X: CollectionLike) -> np.ndarray:
        """Predict the most probable label of each series."""
        codes = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[codes]

    def predict_proba(self, X: CollectionLike) -> FloatArray:
        """Compute the posterior class probabilities, of shape (len(X), n_classes), in the order of `classes_`.

        The models assume that frames are independent given the state, so the probabilities are usually overconfident.
        """
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: CollectionLike) -> FloatArray:
        """Compute the logarithm of `predict_proba`, which still ranks classes whose probabilities underflow to 0."""
        series = self._read_queries(X)
        tasks: list[_Task] = [partial(self._score_sequences, model, series) for model in self.models_]
        estimated_ns = cost_model.estimate_scoring_ns(series.frames.size, len(tasks))
        scores = np.column_stack(self._run_tasks(tasks, estimated_ns))
        max_scores = scores.max(axis=1, keepdims=True)
        if max_scores.min() == -np.inf:
            raise ValueError(
                f"{series.format_label(int(max_scores.argmin()))} has zero likelihood under the model of every class, "
                f"so it cannot be classified; {self._get_zero_likelihood_hint()}"
            )
        return log_softmax(scores - max_scores + np.log(self.class_prior_), axis=1)

    def _get_zero_likelihood_hint(self) -> str:
        if isinstance(self.models_[0], CategoricalHMM):
            return "to allow symbols that are absent from a class, set a prior such as emissionprob_prior=1.1"
        return "check that it has the same units as the training series"

    def _get_model_params(self) -> dict[str, Any]:
        """Return the parameters for each class's model. The classifier handles `n_jobs` and `progress` itself."""
        params = self.get_params(deep=False)
        del params["n_jobs"]
        return params | {"progress": False}

    def _run_tasks(self, tasks: list[_Task], estimated_ns: float) -> list[Any]:
        """Run one task per class, in parallel if `estimated_ns` justifies it, and return the results in order."""
        worker_count = min(get_worker_count(self.n_jobs, estimated_ns), len(tasks))
        pending_results = run_blocks(call_with_cancellation, ((task,) for task in tasks), worker_count)
        results = []
        with ProgressBar(self.progress, len(tasks), "class") as bar, closing(pending_results):
            for result in pending_results:
                results.append(result)
                bar.advance(1)
        return results


@public("fastdtw.estimators")
class HMMClassifier(_GenerativeClassifier):
    """Classify series by their likelihood, marginalized over state paths, under one hidden Markov model per class.

    NaN or a mask marks a missing value.

    Parameters
    ----------
    n_components : int, default=5
        The number of states in each model.
    topology : {"left-to-right", "ergodic"}, default="left-to-right"
        The allowed transitions. Use left-to-right if each state is visited once, and ergodic if states recur.
    covariance_type : {"diag", "spherical", "tied", "full"}, default="diag"
        The covariance of a state: one variance per channel, one variance, a shared matrix, or a separate matrix.
    min_covar : float, optional
        The variance floor, in the data's squared units. By default it is derived from each channel's scale.
    n_init : int, optional
        The number of initializations per class. Unless it is 1, split-and-merge moves refine the best one. The default
        is 3 for the left-to-right topology, and otherwise ``3 * n_components - 1``, up to 16.
    n_iter : int, default=1000
        The maximum number of EM iterations.
    tol : float, default=1e-2
        The convergence threshold for the gain in log-likelihood.
    random_state : int, numpy.random.Generator or numpy.random.RandomState, optional
        The seed or generator for initialization. The default left-to-right initializations are not random.
    model : HiddenMarkovModel, optional
        A model that is copied and trained for each class, instead of a `GaussianHMM` with the parameters above.
    n_jobs : int, optional
        The number of classes to process in parallel; -1 is one per core. Results do not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default, a long job shows one on a terminal or in a notebook.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    class_prior_ : ndarray of shape (n_classes,)
        The fraction of the training series in each class.
    ids_ : ndarray of shape (count,) or None
        The ids of the training series, or None if they have none.
    models_ : list of HiddenMarkovModel
        The trained models, in the order of `classes_`.

    See Also
    --------
    StochasticDTWClassifier : Classify by the best path through a template.
    fastdtw.hmm.GaussianHMM : The default model of each class.

    References
    ----------
    L. R. Rabiner, "A tutorial on hidden Markov models and selected applications in speech recognition", Proceedings
    of the IEEE, 1989.

    Examples
    --------
    >>> from fastdtw.estimators import HMMClassifier
    >>> X = [[0, 1, 8, 9], [1, 0, 0, 9, 8], [9, 8, 1, 0], [8, 9, 0]]
    >>> HMMClassifier(2).fit(X, ["up", "up", "down", "down"]).predict([[9, 9, 9, 8, 1, 1]]).tolist()
    ['down']
    """

    def __init__(
        self,
        n_components: int = 5,
        *,
        topology: str = "left-to-right",
        covariance_type: str = "diag",
        min_covar: float | None = None,
        n_init: int | None = None,
        n_iter: int = 1000,
        tol: float = 1e-2,
        random_state: RandomStateLike = None,
        model: HiddenMarkovModel | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ):
        self.n_components = n_components
        self.topology = topology
        self.covariance_type = covariance_type
        self.min_covar = min_covar
        self.n_init = n_init
        self.n_iter = n_iter
        self.tol = tol
        self.random_state = random_state
        self.model = model
        self.n_jobs = n_jobs
        self.progress = progress

    def _get_missing_policy(self) -> MissingPolicy:
        return MissingPolicy.ALLOW_UNPADDED

    def _make_training_tasks(self, series: Collection, series_by_class: list[Collection]) -> list[_Task]:
        prototype = self._make_prototype()
        _check_training_values(series, series_by_class)
        prototype.set_params(**_infer_shared_params(prototype, series, series_by_class))
        rng = make_generator(prototype.random_state if self.random_state is None else self.random_state)
        seeds = rng.integers(2**31, size=len(series_by_class)).tolist()
        models = [deepcopy(prototype).set_params(random_state=seed, progress=False) for seed in seeds]
        infers_alphabet = isinstance(self.model, CategoricalHMM) and self.model.get_params()["n_features"] is None
        return [
            partial(_fit_model, model, members, infers_alphabet)
            for model, members in zip(models, series_by_class, strict=True)
        ]

    def _make_prototype(self) -> HiddenMarkovModel:
        """Create the model that is copied for each class."""
        params = self._get_model_params()
        if params.pop("model") is None:
            return GaussianHMM(**params)
        if not isinstance(self.model, HiddenMarkovModel):
            raise TypeError(f"model must be one of fastdtw.hmm's models, or None, got {self.model!r:.80}")
        declared_params = signature(HMMClassifier).parameters
        for name in params.keys() - {"random_state", "progress"}:
            if params[name] != declared_params[name].default:
                raise ValueError(f"{name}={params[name]!r} would be ignored, since model is set; set {name} on model")
        return deepcopy(self.model)


@public("fastdtw.estimators")
class StochasticDTWClassifier(_GenerativeClassifier):
    """Classify series by the likelihood of their best path under one `StochasticDTW` template per class.

    A series that is too short or too long for a template is resampled to the nearest feasible length. Each score is
    then scaled to one term per frame of the series, so that templates of different lengths are comparable.

    Parameters
    ----------
    n_states : int, optional
        The number of states in each template. The default is the median length of the class's series.
    scoring : {"frames", "states"}, default="frames"
        Whether a path scores every frame once or every state once.
    variance_floor : float, default=0.1
        The minimum variance of a state, as a fraction of the channel's variance in the class.
    shared_variances : bool, default=False
        Whether all states of a template share one variance per channel.
    n_iter : int, default=50
        The maximum number of training iterations.
    tol : float, default=1e-3
        The convergence threshold for the gain in log-likelihood per frame.
    n_jobs : int, optional
        The number of classes to process in parallel; -1 is one per core. For short series, processes are faster than
        threads; see `joblib.parallel_config`.
    progress : bool, optional
        Whether to show a progress bar. By default, a long job shows one on a terminal or in a notebook.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    class_prior_ : ndarray of shape (n_classes,)
        The fraction of the training series in each class.
    ids_ : ndarray of shape (count,) or None
        The ids of the training series, or None if they have none.
    models_ : list of StochasticDTW
        The trained templates, in the order of `classes_`.

    See Also
    --------
    HMMClassifier : Classify by the likelihood over all state paths.
    fastdtw.stochastic.StochasticDTW : The model of each class.

    Examples
    --------
    >>> from fastdtw.estimators import StochasticDTWClassifier
    >>> model = StochasticDTWClassifier().fit([[0, 3, 0], [0, 4, 3, 0], [0, -3, 0]], ["peak", "peak", "dip"])
    >>> model.predict([[0, 0, 0, 2, 3, 3, 2, 0, 0]]).tolist()
    ['peak']
    """

    def __init__(
        self,
        n_states: int | None = None,
        *,
        scoring: str = "frames",
        variance_floor: float = 0.1,
        shared_variances: bool = False,
        n_iter: int = 50,
        tol: float = 1e-3,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ):
        self.n_states = n_states
        self.scoring = scoring
        self.variance_floor = variance_floor
        self.shared_variances = shared_variances
        self.n_iter = n_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.progress = progress

    def _make_training_tasks(self, series: Collection, series_by_class: list[Collection]) -> list[_Task]:
        # The pooled variances set the scale of a channel that is constant within a class.
        pooled_variances = compute_channel_variances(series, 1.0)
        return [
            partial(StochasticDTW(**self._get_model_params()).fit, members, fallback_variances=pooled_variances)
            for members in series_by_class
        ]

    @staticmethod
    def _score_sequences(model: StochasticDTW, series: Collection) -> FloatArray:
        return model.score_sequences(series, drop_frames=True)


def _fit_model(model: HiddenMarkovModel, series: Collection, infers_alphabet: bool) -> HiddenMarkovModel:
    """Train one class's model. An inferred alphabet is then unset, so that a larger symbol has probability zero."""
    model.fit(series)
    return model.set_params(n_features=None) if infers_alphabet else model


def _check_training_values(series: Collection, series_by_class: list[Collection]) -> None:
    """Raise ValueError for an infinite value, or for a channel that has no observed value in some class."""
    frames = series.frames
    if np.isinf(frames).any():
        frame_index = np.isinf(frames).any(axis=1).argmax()
        series_index = int(series.offsets.searchsorted(frame_index, side="right")) - 1
        raise ValueError(
            f"{series.format_label(series_index)} must be finite, but it contains inf; "
            "replace the value, or use NaN to mark it as missing"
        )
    if not np.isnan(frames).any():
        return
    for members in series_by_class:
        is_unobserved = np.isnan(members.frames).all(axis=0)
        if is_unobserved.any():
            raise ValueError(
                f"channel {is_unobserved.argmax()} has only missing values in the class of {members.format_label(0)}, "
                "so its distribution cannot be estimated; remove that channel or that class"
            )


def _infer_shared_params(
    model: HiddenMarkovModel, series: Collection, series_by_class: list[Collection]
) -> dict[str, Any]:
    """Infer the parameters that must come from all classes together: the alphabet size or the variance floor."""
    params = model.get_params()
    frames = series.frames
    if isinstance(model, CategoricalHMM) and params["n_features"] is None:
        return {"n_features": max(model.n_features or 1, int(np.nanmax(frames)) + 1)}
    if "min_covar" not in params:
        return {}
    imputed_frames = np.where(np.isnan(frames), np.nan_to_num(np.fmin.reduce(frames)), frames)
    robust_scale = RobustScale.from_frames(imputed_frames, series.lengths, "X")
    is_varying = robust_scale.scale > 0
    class_ranges = np.array(
        [np.fmax.reduce(members.frames) - np.fmin.reduce(members.frames) for members in series_by_class]
    )
    if params["min_covar"] is None and not class_ranges[:, is_varying].all():
        # A channel that is constant within a class has no scale there, so its default floor could exceed its variance
        # in the other classes.
        return {"min_covar": float(robust_scale.compute_variance_floor(None)[is_varying].min())}
    return {}
