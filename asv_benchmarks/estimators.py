"""Benchmarks of every estimator, on series of 100 points."""

from asv_benchmarks.inputs import generate_split
from fastdtw import estimators
from fastdtw.windows import Band

_BAND = Band(fraction=0.1)
_ESTIMATOR_OPTIONS = {
    "DTWKMeans": {"n_clusters": 4, "window": _BAND, "random_state": 0},
    "DTWKMedoids": {"n_clusters": 4, "window": _BAND, "random_state": 0},
    "DTWKNeighborsClassifier": {"n_neighbors": 5, "window": _BAND},
    "DTWKNeighborsRegressor": {"n_neighbors": 5, "window": _BAND},
    "DTWTransformer": {"window": _BAND},
    "HMMClassifier": {"random_state": 0},
}


class _FittedEstimator:
    param_names = ("series_count", "estimator")

    def setup(self, series_count, estimator):
        self.X_train, self.y_train, self.X_test = generate_split(series_count, 100, 3)
        self.model = getattr(estimators, estimator)(**_ESTIMATOR_OPTIONS.get(estimator, {}))
        self.model.fit(self.X_train, self.y_train)

    def time_fit(self, series_count, estimator):
        self.model.fit(self.X_train, self.y_train)


class Classifiers(_FittedEstimator):
    params = ([40, 400], ["DTWKNeighborsClassifier", "HMMClassifier", "StochasticDTWClassifier"])

    def time_predict(self, series_count, estimator):
        self.model.predict(self.X_test)

    def time_predict_proba(self, series_count, estimator):
        self.model.predict_proba(self.X_test)

    def time_score(self, series_count, estimator):
        self.model.score(self.X_train, self.y_train)


class Regressors(_FittedEstimator):
    params = ([40, 400], ["DTWKNeighborsRegressor"])

    def time_predict(self, series_count, estimator):
        self.model.predict(self.X_test)

    def time_kneighbors(self, series_count, estimator):
        self.model.kneighbors(self.X_test)

    def time_score(self, series_count, estimator):
        self.model.score(self.X_train, self.y_train)


class Clusterers(_FittedEstimator):
    params = ([40, 400, 2_000], ["DTWKMeans", "DTWKMedoids"])

    def time_predict(self, series_count, estimator):
        self.model.predict(self.X_test)

    def time_transform(self, series_count, estimator):
        self.model.transform(self.X_test)

    def time_score(self, series_count, estimator):
        self.model.score(self.X_test)

    def track_inertia(self, series_count, estimator):
        return self.model.inertia_


class Transformers(_FittedEstimator):
    params = ([40, 400], ["DTWTransformer", "SeriesScaler", "SeriesDerivative"])

    def time_transform(self, series_count, estimator):
        self.model.transform(self.X_test)

    def time_fit_transform(self, series_count, estimator):
        self.model.fit_transform(self.X_train)


class CrossValidation:
    params = ([40, 200], ["window", "penalty"])
    param_names = ("series_count", "tune")

    def setup(self, series_count, tune):
        self.X_train, self.y_train, _ = generate_split(series_count, 100)

    def time_fit(self, series_count, tune):
        estimators.DTWKNeighborsClassifierCV(tune=tune).fit(self.X_train, self.y_train)
