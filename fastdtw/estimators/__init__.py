"""scikit-learn estimators whose samples are whole series.

X is a `fastdtw.SeriesCollection`, an array of shape ``(count, n)`` or ``(count, n, ...)``, a list or dict of series of
any lengths, or a DataFrame grouped by id.
Query series may differ in length from the training series, but must have the same channels.
"""

try:
    import sklearn  # noqa: F401
except ImportError as error:
    raise ImportError("fastdtw.estimators needs scikit-learn; install it with `pip install scikit-learn`") from error

from fastdtw.estimators._derivative import SeriesDerivative
from fastdtw.estimators._generative import HMMClassifier, StochasticDTWClassifier
from fastdtw.estimators._kmeans import DTWKMeans
from fastdtw.estimators._kmedoids import DTWKMedoids
from fastdtw.estimators._neighbors import DTWKNeighborsClassifier, DTWKNeighborsRegressor
from fastdtw.estimators._neighbors_cv import DTWKNeighborsClassifierCV
from fastdtw.estimators._scaler import SeriesScaler
from fastdtw.estimators._transformer import DTWTransformer

__all__ = [
    "DTWKMeans",
    "DTWKMedoids",
    "DTWKNeighborsClassifier",
    "DTWKNeighborsClassifierCV",
    "DTWKNeighborsRegressor",
    "DTWTransformer",
    "HMMClassifier",
    "SeriesDerivative",
    "SeriesScaler",
    "StochasticDTWClassifier",
]
