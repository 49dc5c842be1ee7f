"""The base class of the transformers that map each series to a series of the same shape."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin, clone
from sklearn.utils import Tags

from fastdtw._inputs.collection import Collection
from fastdtw._inputs.dataframes.groups import is_group_by, is_long_table, is_series_iterator
from fastdtw._inputs.dataframes.ids import reorder_by_id
from fastdtw._inputs.missing import MissingPolicy
from fastdtw._inputs.scalars import check_choice
from fastdtw._inputs.stacking import sort_collection_by_time
from fastdtw._typing import CollectionLike, FloatArray
from fastdtw.estimators._base import SeriesEstimator
from fastdtw.estimators._output_format import restore_input_format


# scikit-learn's output wrapping is disabled, since it fails on collections that are not two-dimensional.
class PerSeriesTransformer(OneToOneFeatureMixin, TransformerMixin, SeriesEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Base class for transformers that preserve shapes and missing values.

    A subclass implements `_transform_frames`. One that learns from X also overrides `_requires_fit` and `_fit_series`.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self._requires_fit()
        return tags

    def fit(self, X: CollectionLike, y: Any = None) -> Any:
        """Validate X, and record its channels and any statistics that `transform` needs."""
        with self._read_training_series(X) as series:
            self._fit_series(series)
        return self

    def transform(self, X: CollectionLike) -> CollectionLike:
        """Return a transformed float64 copy of X, in the same format."""
        if not hasattr(self, "n_channels_in_") and not self._requires_fit():
            return clone(self).fit_transform(X)
        X = _prepare_input(X)
        return self._transform_collection(X, self._read_queries(X))

    def fit_transform(self, X: CollectionLike, y: Any = None) -> CollectionLike:
        """Return ``fit(X).transform(X)``, reading X only once."""
        X = _prepare_input(X)
        with self._read_training_series(X) as series:
            if is_group_by(X):
                # The result is a dict, in which the next step of a pipeline could not detect an ambiguous order of y.
                reorder_by_id(series, y, "y")
            self._fit_series(series)
            return self._transform_collection(X, series)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output columns, which are those of the input.

        Parameters
        ----------
        input_features : array-like of str, optional
            The names of the input columns: one per point in time, or one for a column that contains whole series.
        """
        if input_features is not None and len(input_features) == 1 and not hasattr(self, "feature_names_in_"):
            return np.asarray(input_features, object)
        return super().get_feature_names_out(input_features)

    def set_output(self, *, transform: str | None = None) -> Any:
        """Set the DataFrame library for results of shape ``(count, n)``. Other results keep their format.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            The output library. None leaves the setting unchanged.
        """
        check_choice(transform, "transform", (None, "default", "pandas", "polars"))
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}  # `clone` copies the attribute of this name.
        return self

    def _get_missing_policy(self) -> MissingPolicy:
        return MissingPolicy.IGNORE

    def _requires_fit(self) -> bool:
        return False

    def _fit_series(self, series: Collection) -> None:
        """Validate the parameters, and store the statistics of the training series."""

    def _transform_frames(self, series: Collection) -> FloatArray:
        """Return a new array with the shape of ``series.frames``."""
        raise NotImplementedError

    def _transform_collection(self, X: CollectionLike, series: Collection) -> CollectionLike:
        """Transform `series`, which was read from X, and convert the result to the output format."""
        result = restore_input_format(X, replace(series, frames=self._transform_frames(series)))
        library = self._get_output_library()
        if library == "default" or getattr(result, "ndim", None) != 2 or is_long_table(result):
            return result
        if library == "pandas" and hasattr(result, "iloc"):
            return result
        import narwhals  # Deferred, since the import is slow.

        columns = series.time_columns or [f"x{index}" for index in range(result.shape[1])]
        return narwhals.from_numpy(np.asarray(result), list(map(str, columns)), backend=library).to_native()


def _prepare_input(X: CollectionLike) -> CollectionLike:
    """Return X in a form that can be iterated again and whose labels are in time order, as the result's are."""
    if is_series_iterator(X):
        X = list(X)
    return sort_collection_by_time(X, "X")
