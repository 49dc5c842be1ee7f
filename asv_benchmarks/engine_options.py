"""Benchmarks of gaps, independent channels, wide cosine costs, large neighbor counts and collection alignment."""

import numpy as np

from fastdtw import align, align_collection, barycenter, distance_matrix, dtw_distance, nearest_neighbors, soft
from fastdtw.steps import Independent, SoftDTW


class Gaps:
    params = ([None, "ignore", "interpolate"], [1, 6])
    param_names = ("missing", "channel_count")

    def setup(self, missing, channel_count):
        rng = np.random.default_rng(0)
        self.X = rng.normal(size=(200, 100, channel_count)).cumsum(axis=1)
        if missing is not None:
            self.X[rng.random(self.X.shape) < 0.2] = np.nan

    def time_matrix(self, missing, channel_count):
        distance_matrix(self.X, missing=missing)

    def time_matrix_independent(self, missing, channel_count):
        distance_matrix(self.X, missing=missing, steps=Independent())

    def time_align(self, missing, channel_count):
        align(self.X[0], self.X[1], missing=missing)

    def time_barycenter(self, missing, channel_count):
        barycenter(self.X, missing=missing)

    def time_align_collection(self, missing, channel_count):
        align_collection(self.X, missing=missing)


class WideCosine:
    params = ([300, 1_000, 3_000], [128, 768])
    param_names = ("length", "channel_count")

    def setup(self, length, channel_count):
        self.x, self.y = np.random.default_rng(0).normal(size=(2, length, channel_count))

    def time_align(self, length, channel_count):
        align(self.x, self.y, dist="cosine")

    def time_distance(self, length, channel_count):
        dtw_distance(self.x, self.y, dist="cosine")


class WideCosineNeighbors:
    def setup(self):
        rng = np.random.default_rng(0)
        self.X = np.tile(rng.normal(size=(8, 260, 128)), (4, 1, 1)) + 0.2 * rng.normal(size=(32, 260, 128))

    def time_neighbors(self):
        nearest_neighbors(self.X[:4], self.X[4:], dist="cosine")


class ManyNeighbors:
    params = ([1, 50, 1_000, 4_000],)
    param_names = ("k",)

    def setup(self, k):
        self.X = np.random.default_rng(0).normal(size=(4_000, 24)).cumsum(axis=1)

    def time_neighbors(self, k):
        nearest_neighbors(self.X[:250], self.X, k)


class UnequalSoftGradient:
    def setup(self):
        rng = np.random.default_rng(0)
        self.x = rng.normal(size=50)
        self.y = rng.normal(size=1_000_000)

    def time_constant_target(self):
        soft.gradient(self.x, self.y[:10_000], constant="y")

    def peakmem_long_series_first(self):
        soft.gradient(self.y, self.x, steps=SoftDTW())
