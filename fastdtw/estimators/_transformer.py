"""DTW distances as features."""

from typing import Any

from sklearn.base import TransformerMixin

from fastdtw._inputs.collection import Collection
from fastdtw._inputs.dataframes.ids import check_label_order
from fastdtw._matrix import distance_matrix
from fastdtw._public import public
from fastdtw._typing import CollectionLike, Dist, FloatArray
from fastdtw.estimators._base import DistanceFeaturesMixin
from fastdtw.estimators._distance_base import ReferenceEstimator
from fastdtw.steps import StepsLike
from fastdtw.windows import WindowLike


@public("fastdtw.estimators")
class DTWTransformer(DistanceFeaturesMixin, TransformerMixin, ReferenceEstimator):
    """Transform each series into its DTW distances to the training series.

    Use it in a pipeline before an estimator that takes ``metric="precomputed"``, or that takes distances as features.
    With `missing`, a series with no observed frame has NaN distances.

    Parameters
    ----------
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
    fastdtw.distance_matrix : Compute the same distances without an estimator.

    Examples
    --------
    >>> from sklearn.cluster import DBSCAN
    >>> from sklearn.pipeline import make_pipeline
    >>> from fastdtw.estimators import DTWTransformer
    >>> model = make_pipeline(DTWTransformer(), DBSCAN(eps=1, min_samples=2, metric="precomputed"))
    >>> model.fit_predict([[0, 5, 0], [0, 0, 5, 0], [3, 3], [3, 3, 3]]).tolist()
    [0, 0, 1, 1]
    """

    def __init__(
        self,
        *,
        dist: Dist = None,
        window: WindowLike = None,
        steps: StepsLike = None,
        normalize: bool = False,
        missing: str | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ):
        self.dist = dist
        self.window = window
        self.steps = steps
        self.normalize = normalize
        self.missing = missing
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: CollectionLike, y: Any = None) -> "DTWTransformer":
        """Store a copy of the series X."""
        with self._read_training_series(X) as series:
            self._store_references(series)
        return self

    def transform(self, X: CollectionLike) -> FloatArray:
        """Compute the distances, of shape ``(len(X), n_samples_fit_)``, with ``inf`` where there is no path."""
        return self._compute_distances(self._read_queries(X), self._get_references())

    def fit_transform(self, X: CollectionLike, y: Any = None) -> FloatArray:
        """Return ``fit(X).transform(X)``, computing only one triangle if the distance is symmetric."""
        with self._read_training_series(X) as series:
            check_label_order(series, y, "y")
            self._store_references(series)
        return self._compute_distances(series, None)

    def _compute_distances(self, series: Collection, references: Collection | None) -> FloatArray:
        options = self._get_distance_options()
        distances = distance_matrix(series, references, **options, n_jobs=self.n_jobs, progress=self.progress)
        return self._attach_id_index(distances, series)

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_
