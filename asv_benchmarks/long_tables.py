"""Conversion of long tables, and interpolation of gaps."""

from importlib import import_module

import numpy as np

from fastdtw import SeriesCollection, paired_distances


class FromLong:
    params = (["pandas", "polars"], [10**5, 10**7])
    param_names = ("library", "row_count")

    def setup(self, library, row_count):
        rng = np.random.default_rng(0)
        ids, days = np.divmod(rng.permutation(row_count), 1000)
        columns = {"id": ids, "time": days.astype("M8[D]").astype("M8[us]"), "value": rng.random(row_count)}
        self.table = import_module(library).DataFrame(columns)

    def time_from_long(self, library, row_count):
        SeriesCollection.from_long(self.table, id="id", time="time")

    def time_from_long_shared_time(self, library, row_count):
        SeriesCollection.from_long(self.table, id="id", time="time", shared_time=True)


class Interpolation:
    params = ([0.01, 0.4],)
    param_names = ("missing_fraction",)

    def setup(self, missing_fraction):
        rng = np.random.default_rng(0)
        self.X = rng.random((50_000, 24))
        self.X[rng.random(self.X.shape) < missing_fraction] = np.nan

    def time_paired_distances(self, missing_fraction):
        paired_distances(self.X, self.X, missing="interpolate")
