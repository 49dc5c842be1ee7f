"""The base class of the estimators: input validation, the fitted schema and scikit-learn's tags.

scikit-learn's validation takes longer than a small search, so it runs only on input that has already been rejected.
"""

from collections.abc import Iterator, Sequence, ValuesView
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from fastdtw._inputs.collection import Collection, read_collection, read_collections
from fastdtw._inputs.missing import MissingPolicy
from fastdtw._inputs.schema import FittedSchema
from fastdtw._inputs.stacking import is_keyed_or_nested
from fastdtw._models.base import PickleDefaultsMixin
from fastdtw._typing import CollectionLike, FloatArray


class SeriesEstimator(PickleDefaultsMixin, BaseEstimator):
    """Base class for estimators whose samples are series.

    `fit` runs inside `_read_training_series`, and the other methods call `_read_queries`.

    Attributes
    ----------
    ids_ : ndarray of shape (count,) or None
        The ids of the training series, in the order of the results. None if X had no ids.
    n_channels_in_ : int
        The number of channels in the training series.
    n_features_in_ : int
        The length of the longest training series. Queries may have any length.
    channel_names_in_ : ndarray of shape (n_channels_in_,)
        The column names. Defined only if the training series were DataFrames.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names. Defined only if X was a single DataFrame whose column names are all strings.
    time_unit_ : str
        The unit of centers and distances, such as "timedelta64[ms]", to which queries are converted. Defined only if
        the training series held dates or durations.
    """

    _time_names: Any = None  # The column names that `feature_names_in_` cannot hold, such as dates, as strings.

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = self._allows_nan()
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "n_channels_in_" in state:
            state = {"ids_": None} | state  # Version 1 did not store the ids.
        super().__setstate__(state)

    def _get_missing_policy(self) -> MissingPolicy:
        """Return the policy for NaN in X."""
        return MissingPolicy.REJECT

    def _allows_nan(self) -> bool:
        return self._get_missing_policy() is not MissingPolicy.REJECT

    def _prepare_series(self, series: Collection) -> Collection:
        """Apply the validation and preprocessing that depend on the estimator's parameters."""
        return series

    @contextmanager
    def _read_training_series(self, X: CollectionLike) -> Iterator[Collection]:
        """Yield the validated X, which may share the caller's memory, and store its schema if the block succeeds."""
        with _translate_input_errors(X):
            (series,) = read_collections({"X": X}, missing=self._get_missing_policy())
        series = self._prepare_series(series)
        yield series
        self._store_schema(series)

    def _store_schema(self, series: Collection) -> None:
        """Set the attributes that describe the training series, and delete those that no longer apply."""
        self.ids_ = None if series.ids is None else series.ids.copy()
        self.n_channels_in_ = series.channel_count
        self.n_features_in_ = int(series.lengths.max())
        feature_names = None
        time_names = None
        if series.time_columns and all(isinstance(name, str) for name in series.time_columns):
            feature_names = series.time_columns
        elif series.time_columns is not None:
            time_names = list(map(str, series.time_columns))
        optional_attributes = {
            "channel_names_in_": series.columns,
            "feature_names_in_": feature_names,
            "_time_names": time_names,
            "time_unit_": series.unit,
        }
        for name, value in optional_attributes.items():
            if value is not None:
                setattr(self, name, np.fromiter(value, object) if isinstance(value, list) else value)
            elif name in vars(self):
                delattr(self, name)

    def _read_queries(self, X: CollectionLike) -> Collection:
        """Validate X against the fitted schema, and convert dates and durations to `time_unit_`."""
        self._check_fitted()
        with _translate_input_errors(X):
            series = read_collection(X, "X", missing=self._get_missing_policy())
        schema = FittedSchema(
            self.n_channels_in_,
            columns=getattr(self, "channel_names_in_", None),
            unit=getattr(self, "time_unit_", None),
            time_columns=getattr(self, "feature_names_in_", self._time_names),
            owner="the training data",
        )
        return self._prepare_series(schema.conform_collection(series, X))

    def _get_output_library(self) -> Any:
        """Return the value passed to `set_output`, or else scikit-learn's global ``transform_output``."""
        return getattr(self, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"])

    def _attach_id_index(self, rows: FloatArray, series: Collection) -> Any:
        """Index `rows` by the series' ids if the output library is pandas.

        scikit-learn would otherwise copy the index of a long-format input, which has one row per frame. Version 1.6
        would also drop the index of a column of series.
        """
        if (series.ids is None and series.row_index is None) or self._get_output_library() != "pandas":
            return rows
        import pandas

        index = series.row_index if series.ids is None else pandas.Index(series.ids.tolist())
        return pandas.DataFrame(rows, index=index)

    def _check_fitted(self) -> None:
        if not hasattr(self, "n_channels_in_"):
            check_is_fitted(self, "n_channels_in_")


class DistanceFeaturesMixin(ClassNamePrefixFeaturesOutMixin):
    """Mixin that names the outputs of a transformer whose features are distances."""

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output columns: the lowercase class name, followed by an index.

        Parameters
        ----------
        input_features : array-like of str, optional
            Validated against `feature_names_in_` if that is defined. Otherwise it is ignored, since it may name a
            column that contains whole series.
        """
        return super().get_feature_names_out(input_features if hasattr(self, "feature_names_in_") else None)


def check_any_observed(series: Collection) -> None:
    """Raise ValueError if no series has an observed frame."""
    if series.unobserved_mask.all():
        raise ValueError(f"{series.name} must have a series with an observed frame, but all of its values are missing")


@contextmanager
def _translate_input_errors(X: CollectionLike) -> Iterator[None]:
    """Use scikit-learn's exception type, and append its message, if it also rejects the array X."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if isinstance(X, (Collection, Sequence, Iterator, ValuesView)) or is_keyed_or_nested(X):
            raise
        try:
            check_array(X, dtype=np.float64, allow_nd=True, ensure_all_finite=False)
        except (TypeError, ValueError) as sklearn_error:
            raise type(sklearn_error)(f"{error}\n{sklearn_error}") from None
        raise
