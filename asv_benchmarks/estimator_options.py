"""Benchmarks of the estimators on gaps, unequal lengths and samples of a large collection."""

import numpy as np

from asv_benchmarks.inputs import generate_split, generate_walks
from fastdtw.estimators import DTWKMeans, DTWKMedoids, DTWKNeighborsClassifier, SeriesScaler


class Gaps:
    params = (["ignore", "interpolate"],)
    param_names = ("missing",)

    def setup(self, missing):
        X_train, self.y_train, X_test = generate_split(400, 100, 3)
        rng = np.random.default_rng(0)
        self.X_train, self.X_test = (np.where(rng.random(np.shape(X)) < 0.2, np.nan, X) for X in (X_train, X_test))

    def time_classify(self, missing):
        DTWKNeighborsClassifier(missing=missing).fit(self.X_train, self.y_train).predict(self.X_test)

    def time_kmeans(self, missing):
        DTWKMeans(4, missing=missing, random_state=0).fit(self.X_train)


class Scaling:
    params = (["series", "channel"],)
    param_names = ("per",)

    def setup(self, per):
        self.X = generate_walks(10_000, 100)

    def time_fit_transform(self, per):
        SeriesScaler(per).fit_transform(self.X)


class ClusteringQuality:
    unit = "inertia"

    def track_kmeans_unequal_lengths(self):
        X = [*generate_walks(50, 30), *generate_walks(30, 300)]
        return DTWKMeans(4, random_state=0).fit(X).inertia_

    def track_kmedoids_rare_outliers(self):
        X = generate_walks(50_000, 8)
        X[:3] += 50_000
        return DTWKMedoids(4, random_state=0).fit(X).inertia_
