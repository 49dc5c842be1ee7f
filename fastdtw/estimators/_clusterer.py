"""The base class of k-means and k-medoids."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning

from fastdtw._engine.config import DistanceConfig
from fastdtw._engine.pairwise.matrix import compute_matrix
from fastdtw._inputs.collection import Collection, read_collection
from fastdtw._inputs.dataframes.ids import check_label_order
from fastdtw._inputs.labels import read_weights
from fastdtw._inputs.scalars import check_integer
from fastdtw._matrix import distance_matrix
from fastdtw._typing import CollectionLike, FloatArray, IndexArray, SeriesLike
from fastdtw.estimators._algorithms.assignment import find_nearest_centers
from fastdtw.estimators._base import DistanceFeaturesMixin
from fastdtw.estimators._distance_base import DistanceEstimator


class Clusterer(DistanceFeaturesMixin, TransformerMixin, ClusterMixin, DistanceEstimator):
    """Base class for estimators that assign each series to its nearest center.

    A subclass implements `fit`. In each distance, the center is x and the series is y.
    """

    n_clusters: int

    def transform(self, X: CollectionLike) -> FloatArray:
        """Compute the distances from the centers, of shape (len(X), n_clusters), with ``inf`` for no path."""
        series = self._read_queries(X)
        return self._attach_id_index(self._compute_center_distances(series).T, series)

    def fit_transform(self, X: CollectionLike, y: Any = None, sample_weight: SeriesLike = None) -> FloatArray:
        """Cluster the series X, and compute their distances from the centers."""
        with self._read_training_series(X) as series:
            check_label_order(series, y, "y")
            self.fit(series, sample_weight=sample_weight)
        return self._attach_id_index(self._compute_center_distances(series).T, series)

    def predict(self, X: CollectionLike) -> IndexArray:
        """Return the index of the nearest center to each series, or -1 if it has no observed frame.

        Ties go to the lowest index.
        """
        labels, _ = self._assign_series(self._read_queries(X))
        return labels

    def score(self, X: CollectionLike, y: Any = None, sample_weight: SeriesLike = None) -> float:
        """Compute the negative inertia of X, so that a higher score is better."""
        series = self._read_queries(X)
        weights = read_weights(sample_weight, "sample_weight", series)
        _, min_distances = self._assign_series(series)
        return -float(np.nansum(min_distances * weights))

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _read_training_weights(self, sample_weight: SeriesLike, series: Collection) -> FloatArray:
        """Read `sample_weight`, and give weight zero to the series with no observed frame."""
        weights = read_weights(sample_weight, "sample_weight", series)
        return weights if self.missing is None else np.where(series.unobserved_mask, 0, weights)

    def _validate_cluster_count(self, weights: FloatArray) -> int:
        cluster_count = check_integer(self.n_clusters, "n_clusters", minimum=1)
        series_count = np.count_nonzero(weights)
        if cluster_count > series_count:
            subject = "series"
            if series_count < len(weights):
                subject += (
                    " with nonzero weight" if self.missing is None else " with nonzero weight and observed frames"
                )
            raise ValueError(
                f"n_clusters must be at most the number of {subject}, n_samples={series_count}, got {self.n_clusters}"
            )
        return cluster_count

    def _store_clustering(
        self,
        config: DistanceConfig,
        centers: Collection,
        series: Collection,
        weights: FloatArray,
        distances: FloatArray | None,
    ) -> None:
        """Set `cluster_centers_`, `labels_` and `inertia_`.

        `distances`, of shape (len(centers), len(series)), is computed if None. Only its column minima must be exact.
        """
        if distances is None:
            distances = compute_matrix(config, centers, series, self.n_jobs)
        labels, min_distances = find_nearest_centers(config, series, distances)
        nonempty_count = np.count_nonzero(np.bincount(labels[labels >= 0]))
        if nonempty_count < len(centers):
            warnings.warn(
                f"only {nonempty_count} of n_clusters={len(centers)} clusters are nonempty; "
                "X has too few distinct series",
                ConvergenceWarning,
                stacklevel=3,
            )
        copies = [center.reshape(-1, *series.frame_shape).copy() for center in centers]
        self.cluster_centers_ = np.stack(copies) if series.common_length and centers.common_length else copies
        self.labels_ = labels
        self.inertia_ = float(np.nansum(min_distances * weights))

    def _assign_series(self, series: Collection) -> tuple[IndexArray, FloatArray]:
        """Return the index of each series' nearest center, and the distance from that center."""
        return find_nearest_centers(self._make_config(), series, self._compute_center_distances(series))

    def _compute_center_distances(self, series: Collection) -> FloatArray:
        """Compute the distances from the fitted centers, of shape (n_clusters, len(series))."""
        centers = read_collection(self.cluster_centers_, "cluster_centers_", missing=self._get_missing_policy())
        options = self._get_distance_options()
        return distance_matrix(centers, series, **options, n_jobs=self.n_jobs, progress=self.progress)
