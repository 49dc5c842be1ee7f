"""Benchmarks of `fastdtw` and `dtw`, the interface of fastdtw 0.3.4."""

import numpy as np

from asv_benchmarks.inputs import generate_walks
from fastdtw import dtw, fastdtw


class FastDTW:
    params = ([10, 1_000, 100_000, 1_000_000], [1, 20, 100])
    param_names = ("length", "radius")

    def setup(self, length, radius):
        self.x, self.y = generate_walks(2, length)

    def time_fastdtw(self, length, radius):
        fastdtw(self.x, self.y, radius)

    def peakmem_fastdtw(self, length, radius):
        fastdtw(self.x, self.y, radius)


class CallableMetrics:
    params = ([100, 1_000], [2, 13])
    param_names = ("length", "channel_count")

    def setup(self, length, channel_count):
        self.x, self.y = generate_walks(2, length, channel_count)

    def time_recognized_lambda(self, length, channel_count):
        fastdtw(self.x, self.y, dist=lambda a, b: np.linalg.norm(a - b))

    def time_python_callable(self, length, channel_count):
        fastdtw(self.x, self.y, dist=lambda a, b: abs(a[0] - b[-1]))


class ExactDTW:
    params = ([10, 100, 1_000, 10_000, 100_000],)
    param_names = ("length",)

    def setup(self, length):
        self.x, self.y = generate_walks(2, length)

    def time_dtw(self, length):
        dtw(self.x, self.y)

    def peakmem_dtw(self, length):
        dtw(self.x, self.y)
