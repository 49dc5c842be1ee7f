"""Benchmarks of FastDTW's approximation error."""

import numpy as np

from asv_benchmarks.inputs import generate_pairs
from fastdtw import dtw_distance, fastdtw


class ApproximationError:
    """The relative error of FastDTW's distance, on 50 pairs of random walks."""

    params = ([1_000, 10_000], [0, 1, 5, 10, 20, 30])
    param_names = ("length", "radius")
    unit = "percent"

    def setup(self, length, radius):
        pairs = generate_pairs(50, length)
        self.errors = [100 * (fastdtw(x, y, radius)[0] / dtw_distance(x, y) - 1) for x, y in pairs]

    def track_mean_error(self, length, radius):
        return float(np.mean(self.errors))

    def track_max_error(self, length, radius):
        return float(max(self.errors))
