"""Benchmarks of weights, periods, haversine and gaps, beside the unweighted cost on complete series."""

import numpy as np

from asv_benchmarks.inputs import generate_walks
from fastdtw import align, distance_matrix, dtw_distance
from fastdtw.metrics import PointMetric
from fastdtw.steps import Independent
from fastdtw.windows import Multiscale

OPTIONS = {
    "unweighted": {},
    "weights": {"dist": PointMetric(weights=[1, 3])},
    "periods": {"dist": PointMetric(period=360)},
    "haversine": {"dist": "haversine"},
    "missing frames": {"missing": "ignore"},
    "missing values": {"missing": "ignore"},
    "independent": {"steps": Independent()},
}


class ChannelOptions:
    params = ([100, 1_000], list(OPTIONS))
    param_names = ("length", "option")

    def setup(self, length, option):
        self.X = np.array(generate_walks(20, length, 2)) / 100
        if option.startswith("missing"):
            shape = self.X.shape if option == "missing values" else self.X.shape[:2]
            self.X[np.random.default_rng(0).random(shape) < 0.1] = np.nan

    def time_distance(self, length, option):
        dtw_distance(self.X[0], self.X[1], **OPTIONS[option])

    def time_distance_matrix(self, length, option):
        distance_matrix(self.X, **OPTIONS[option])


class MultiscaleSteps:
    params = ([10_000, 100_000], ["symmetric1", "asymmetricP1"])
    param_names = ("length", "steps")

    def setup(self, length, steps):
        self.x, self.y = generate_walks(2, length)

    def time_align(self, length, steps):
        align(self.x, self.y, window=Multiscale(10), steps=steps)
