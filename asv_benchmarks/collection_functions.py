"""Benchmarks of distance matrices, nearest neighbors, barycenters and silhouettes."""

import numpy as np

from asv_benchmarks.inputs import generate_ragged_walks, generate_walks
from fastdtw import barycenter, distance_matrix, nearest_neighbors, paired_distances, silhouette_samples
from fastdtw.windows import Band, Multiscale


class AllPairs:
    params = ([10, 100, 500], [24, 150, 500])
    param_names = ("series_count", "length")

    def setup(self, series_count, length):
        self.X = generate_walks(series_count, length)
        self.queries = generate_walks(series_count, length, seed=1)
        self.X_ragged = generate_ragged_walks(series_count, length // 2, length)
        self.band = Band(fraction=0.1)

    def time_distance_matrix(self, series_count, length):
        distance_matrix(self.X)

    def time_distance_matrix_two_threads(self, series_count, length):
        distance_matrix(self.X, n_jobs=2)

    def time_distance_matrix_band(self, series_count, length):
        distance_matrix(self.X, window=self.band)

    def time_distance_matrix_multiscale(self, series_count, length):
        distance_matrix(self.X, window=Multiscale(1))

    def time_distance_matrix_ragged(self, series_count, length):
        distance_matrix(self.X_ragged)

    def time_nearest_neighbors(self, series_count, length):
        nearest_neighbors(self.queries, self.X)

    def time_nearest_neighbors_band(self, series_count, length):
        nearest_neighbors(self.queries, self.X, window=self.band)

    def time_silhouette_samples(self, series_count, length):
        silhouette_samples(self.X, np.arange(series_count) % 3)


class PerSeries:
    params = ([10, 1_000, 20_000], [48, 150])
    param_names = ("series_count", "length")

    def setup(self, series_count, length):
        self.X = generate_walks(series_count, length)
        self.Y = generate_walks(series_count, length, seed=1)

    def time_paired_distances(self, series_count, length):
        paired_distances(self.X, self.Y)

    def time_barycenter(self, series_count, length):
        barycenter(self.X, max_iter=5)

    def peakmem_barycenter(self, series_count, length):
        barycenter(self.X, max_iter=5)
