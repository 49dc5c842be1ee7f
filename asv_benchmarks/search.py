"""Benchmarks of subsequence search."""

import numpy as np

from asv_benchmarks.inputs import generate_walks
from fastdtw import find_subsequences


class BestMatches:
    params = ([10_000, 1_000_000], [128, 1_024], [1, 10])
    param_names = ("series_length", "query_length", "k")

    def setup(self, series_length, query_length, k):
        (self.query,) = generate_walks(1, query_length, seed=1)
        (self.series,) = generate_walks(1, series_length)

    def time_variable_length_search(self, series_length, query_length, k):
        find_subsequences(self.query, self.series, k)

    def time_znormalized_search(self, series_length, query_length, k):
        find_subsequences(self.query, self.series, k, znormalize=True)

    def peakmem_znormalized_search(self, series_length, query_length, k):
        find_subsequences(self.query, self.series, k, znormalize=True)


class AllMatches:
    params = ([10, 100, 1_000],)
    param_names = ("period_count",)

    def setup(self, period_count):
        self.series = np.sin(np.arange(100 * period_count) * np.pi / 50)

    def time_periodic_search(self, period_count):
        find_subsequences(self.series[:100], self.series, None, max_distance=1)
