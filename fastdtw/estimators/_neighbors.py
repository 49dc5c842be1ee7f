"""k-nearest-neighbor classification and regression under DTW."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import MultiOutputMixin

from fastdtw._engine.errors import make_no_path_error
from fastdtw._inputs.collection import Collection
from fastdtw._inputs.dataframes.ids import reorder_by_id
from fastdtw._inputs.scalars import check_integer
from fastdtw._inputs.series import to_finite_array
from fastdtw._public import public
from fastdtw._typing import CollectionLike, Dist, FloatArray, IndexArray
from fastdtw.estimators._algorithms.penalized_neighbors import find_penalized_neighbors
from fastdtw.estimators._algorithms.voting import (
    NeighborWeights,
    check_neighbor_weights,
    compute_class_probabilities,
    compute_neighbor_weights,
    select_majority_classes,
)
from fastdtw.estimators._distance_base import ReferenceEstimator
from fastdtw.estimators._targets import SeriesClassifierMixin, SeriesRegressorMixin, check_target_count, encode_classes
from fastdtw.steps import StepsLike
from fastdtw.windows import WindowLike


class _KNeighbors(ReferenceEstimator):
    """Base class for estimators that predict from the nearest training series."""

    def __init__(
        self,
        n_neighbors: int = 1,
        *,
        weights: NeighborWeights = "uniform",
        dist: Dist = None,
        window: WindowLike = None,
        steps: StepsLike = None,
        normalize: bool = False,
        missing: str | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ):
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.dist = dist
        self.window = window
        self.steps = steps
        self.normalize = normalize
        self.missing = missing
        self.n_jobs = n_jobs
        self.progress = progress

    def kneighbors(
        self, X: CollectionLike = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[FloatArray, IndexArray] | IndexArray:
        """Find the nearest training series to each series of X.

        Parameters
        ----------
        X : collection of series, optional
            The queries. By default they are the training series, and each is excluded from its own neighbors.
        n_neighbors : int, optional
            The number of neighbors. The default is the estimator's `n_neighbors`.
        return_distance : bool, default=True
            Whether to return the distances as well as the indices.

        Returns
        -------
        distances, indices : ndarray of shape (len(X), n_neighbors)
            The neighbors, sorted by distance and then by index, with ``inf`` and -1 where there is no path. A query
            with no observed frame has NaN and -1. With ``missing="ignore"``, the distances to a training series with
            less than half of the median observed fraction include a penalty factor.
        """
        distances, indices = self._find_neighbors(X, self.n_neighbors if n_neighbors is None else n_neighbors)
        return (distances, indices) if return_distance else indices

    def _store_references(self, series: Collection) -> None:
        self._check_voting_parameters()
        super()._store_references(series)

    def _check_voting_parameters(self) -> None:
        check_neighbor_weights(self.weights)
        check_integer(self.n_neighbors, "n_neighbors", minimum=1)

    def _find_neighbors(self, X: CollectionLike, n_neighbors: int) -> tuple[FloatArray, IndexArray]:
        self._check_fitted()
        k = check_integer(n_neighbors, "n_neighbors", minimum=1)
        excludes_self = X is None
        candidate_count = self.n_samples_fit_ - excludes_self
        if k > candidate_count:
            subject = "other training series" if excludes_self else "training series"
            raise ValueError(f"n_neighbors must be at most the {candidate_count} {subject}, got {n_neighbors}")
        references = self._get_references()
        queries = references if excludes_self else self._read_queries(X)
        config = self._make_config().compile_metric(queries, references)
        distances, indices = find_penalized_neighbors(
            config, queries, references, k + excludes_self, self.n_jobs, self.progress
        )
        if not excludes_self:
            return distances, indices
        is_other = indices != np.arange(len(indices))[:, None]
        # Duplicates can displace a series from its own neighbors; its last neighbor is then dropped instead.
        is_other[is_other.all(axis=1), -1] = False
        return distances[is_other].reshape(-1, k), indices[is_other].reshape(-1, k)

    def _predict_from_neighbors(
        self, X: CollectionLike, predict: Callable[[FloatArray, IndexArray], np.ndarray], fill_value: float
    ) -> np.ndarray:
        """Apply `predict` to the distances and indices of the neighbors of X.

        A query with no observed frame gets `fill_value`. One with no path to any training series raises ValueError.
        """
        distances, indices = self._find_neighbors(X, self.n_neighbors)
        if indices[:, 0].min() >= 0:
            return predict(distances, indices)
        is_unreachable = distances[:, 0] == np.inf
        if is_unreachable.any():
            config = self._make_config()
            endpoints = f"from X[{is_unreachable.argmax()}] to a training series"
            raise make_no_path_error(config.window, config.steps, endpoints, config.metric.is_custom)
        is_observed = indices[:, 0] >= 0
        # Placeholder neighbors give the results their shape, even if no query is observed.
        distances[~is_observed] = 1
        indices[~is_observed] = 0
        results = predict(distances, indices)
        results[~is_observed] = fill_value
        return results


@public("fastdtw.estimators")
class DTWKNeighborsClassifier(SeriesClassifierMixin, _KNeighbors):
    """Classify series by a vote of their nearest training series under DTW.

    The search is exact. A tied vote goes to the class that sorts first. Training series with no path to the query do
    not vote; if there is no path to any of them, prediction raises `ValueError`. The UCR archive's published error
    rates use ``dist="sqeuclidean"``.

    Parameters
    ----------
    n_neighbors : int, default=1
        The number of neighbors.
    weights : "uniform", "distance" or callable, default="uniform"
        The weighting of the neighbors. "distance" uses inverse distances; if any neighbors are at distance zero, only
        those count. A callable maps distances of shape ``(count, n_neighbors)`` to weights of the same shape.
    dist : None, float, str, PointMetric or callable, default=None
        The point cost: a p-norm, a metric name, or a function of two frames. None is the sum of absolute differences.
    window : Band, Itakura, Multiscale, Abstraction or Window, optional
        The constraint on the warping path; see `fastdtw.windows`.
    steps : str, StepPattern or elastic measure, default="symmetric1"
        The allowed moves and their costs; see `fastdtw.steps`.
    normalize : bool, default=False
        Whether to divide each distance by the normalization factor of `steps`, which depends on the series' lengths.
    missing : {None, "ignore", "interpolate"}, default=None
        Whether NaN and masked values raise an error, are skipped, or are interpolated; see `fastdtw.align`.
    n_jobs : int, optional
        The number of workers; -1 is one per core. Results do not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default, a long job shows one on a terminal or in a notebook.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_samples_fit_ : int
        The number of training series.
    ids_ : ndarray of shape (count,) or None
        The ids of the training series, or None if X had no ids.
    n_channels_in_ : int
        The number of channels in the training series.

    See Also
    --------
    DTWKNeighborsClassifierCV : Select the window or the warping penalty by cross-validation.
    DTWKNeighborsRegressor : Predict continuous targets.
    fastdtw.nearest_neighbors : Find neighbors without an estimator.

    Examples
    --------
    >>> from fastdtw.estimators import DTWKNeighborsClassifier
    >>> model = DTWKNeighborsClassifier().fit([[0, 3, 0], [0, -3, -3, 0]], ["peak", "dip"])
    >>> model.predict([[0, 0, 0, 2, 0]]).tolist()
    ['peak']
    """

    def fit(self, X: CollectionLike, y: Any) -> "DTWKNeighborsClassifier":
        """Store a copy of the series X and their labels y."""
        with self._read_training_series(X) as series:
            classes, codes = encode_classes(y, series)
            self._store_references(series)
            self.classes_ = classes
            self._codes = codes
        return self

    def predict(self, X: CollectionLike) -> np.ndarray:
        """Predict the label of each series. ``X=None`` gives leave-one-out predictions for the training series.

        If a series has no observed frame, the result is a masked array in which its label is masked. Code that
        ignores masks reads the most frequent class there.
        """

        def select_classes(distances: FloatArray, indices: IndexArray) -> IndexArray:
            return select_majority_classes(self.weights, distances, self._codes[indices])

        codes = self._predict_from_neighbors(X, select_classes, -1)
        is_unobserved = codes < 0
        if not is_unobserved.any():
            return self.classes_[codes]
        codes[is_unobserved] = np.bincount(self._codes).argmax()
        return np.ma.masked_array(self.classes_[codes], is_unobserved)

    def predict_proba(self, X: CollectionLike) -> FloatArray:
        """Compute each class's fraction of the vote, of shape (len(X), n_classes), in the order of `classes_`.

        The row of a series with no observed frame is NaN.
        """

        def compute_probabilities(distances: FloatArray, indices: IndexArray) -> FloatArray:
            return compute_class_probabilities(self.weights, distances, self._codes[indices], len(self.classes_))

        return self._predict_from_neighbors(X, compute_probabilities, np.nan)


@public("fastdtw.estimators")
class DTWKNeighborsRegressor(MultiOutputMixin, SeriesRegressorMixin, _KNeighbors):
    """Predict the mean target of the nearest training series under DTW.

    The search is exact. Training series with no path to the query have weight zero; if there is no path to any of
    them, prediction raises `ValueError`.

    Parameters
    ----------
    n_neighbors : int, default=1
        The number of neighbors.
    weights : "uniform", "distance" or callable, default="uniform"
        The weighting of the neighbors. "distance" uses inverse distances; if any neighbors are at distance zero, only
        those count. A callable maps distances of shape ``(count, n_neighbors)`` to weights of the same shape.
    dist : None, float, str, PointMetric or callable, default=None
        The point cost: a p-norm, a metric name, or a function of two frames. None is the sum of absolute differences.
    window : Band, Itakura, Multiscale, Abstraction or Window, optional
        The constraint on the warping path; see `fastdtw.windows`.
    steps : str, StepPattern or elastic measure, default="symmetric1"
        The allowed moves and their costs; see `fastdtw.steps`.
    normalize : bool, default=False
        Whether to divide each distance by the normalization factor of `steps`, which depends on the series' lengths.
    missing : {None, "ignore", "interpolate"}, default=None
        Whether NaN and masked values raise an error, are skipped, or are interpolated; see `fastdtw.align`.
    n_jobs : int, optional
        The number of workers; -1 is one per core. Results do not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default, a long job shows one on a terminal or in a notebook.

    Attributes
    ----------
    n_samples_fit_ : int
        The number of training series.
    ids_ : ndarray of shape (count,) or None
        The ids of the training series, or None if X had no ids.
    n_channels_in_ : int
        The number of channels in the training series.

    See Also
    --------
    DTWKNeighborsClassifier : Predict class labels.
    fastdtw.nearest_neighbors : Find neighbors without an estimator.

    Examples
    --------
    >>> from fastdtw.estimators import DTWKNeighborsRegressor
    >>> model = DTWKNeighborsRegressor(2).fit([[0, 1, 0], [0, 0, 3, 0], [0, 9, 0]], [10, 30, 90])
    >>> model.predict([[0, 2, 0, 0]]).tolist()
    [20.0]
    """

    def fit(self, X: CollectionLike, y: Any) -> "DTWKNeighborsRegressor":
        """Store a copy of the series X and their targets y, of shape (count,) or (count, n_outputs)."""
        with self._read_training_series(X) as series:
            if y is None:
                raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
            targets = to_finite_array(reorder_by_id(series, y, "y"), "y").copy()
            if targets.ndim > 2:
                raise ValueError(f"y must have shape (count,) or (count, n_outputs), got {targets.shape}")
            check_target_count(targets, len(series))
            self._store_references(series)
            self._targets = targets
        return self

    def predict(self, X: CollectionLike) -> FloatArray:
        """Predict the target of each series. ``X=None`` gives leave-one-out predictions for the training series.

        The prediction for a series with no observed frame is NaN.
        """

        def average_targets(distances: FloatArray, indices: IndexArray) -> FloatArray:
            weights = compute_neighbor_weights(self.weights, distances)
            return np.einsum("qk,qk...->q...", weights, self._targets[indices])

        return self._predict_from_neighbors(X, average_targets, np.nan)
