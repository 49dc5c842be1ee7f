"""Benchmarks on one pair of series: distances, paths, point costs, windows, step patterns and lower bounds."""

import numpy as np

from asv_benchmarks.inputs import generate_walks, generate_warped_pair
from fastdtw import accumulated_costs, align, align_costs, dtw_distance
from fastdtw.bounds import lb_keogh, lb_kim
from fastdtw.steps import Move, StepPattern, rabiner_juang
from fastdtw.windows import Abstraction, Band, Itakura, Multiscale, Window


class IndependentSeries:
    params = ([24, 150, 1_000, 20_000],)
    param_names = ("length",)

    def setup(self, length):
        self.x, self.y = generate_walks(2, length)
        self.cutoff = dtw_distance(self.x, self.y) / 10

    def time_distance(self, length):
        dtw_distance(self.x, self.y)

    def time_distance_early_abandoning(self, length):
        dtw_distance(self.x, self.y, cutoff=self.cutoff)

    def time_align(self, length):
        align(self.x, self.y)

    def time_align_open_ends(self, length):
        align(self.x[: length // 2], self.y, open_begin=True, open_end=True)


class SimilarSeries:
    """Long, similar series, for which pruning is effective."""

    params = ([20_000, 100_000], [1, 12], [1, 2])
    param_names = ("length", "channel_count", "n_jobs")
    timeout = 300

    def setup(self, length, channel_count, n_jobs):
        self.x, self.y = generate_warped_pair(length, channel_count)

    def time_distance(self, length, channel_count, n_jobs):
        dtw_distance(self.x, self.y, n_jobs=n_jobs)

    def time_align(self, length, channel_count, n_jobs):
        align(self.x, self.y, n_jobs=n_jobs)

    def peakmem_align(self, length, channel_count, n_jobs):
        align(self.x, self.y, n_jobs=n_jobs)


class PointCosts:
    params = ([2, 13, 80, 768], ["cityblock", "sqeuclidean", "euclidean", "chebyshev", "cosine", 3])
    param_names = ("channel_count", "dist")

    def setup(self, channel_count, dist):
        self.x, self.y = generate_walks(2, 500, channel_count)

    def time_distance(self, channel_count, dist):
        dtw_distance(self.x, self.y, dist=dist)


class Windows:
    params = ([1_000, 20_000], ["Band", "Itakura", "Multiscale", "Abstraction", "Window"])
    param_names = ("length", "window")

    def setup(self, length, window):
        self.x, self.y = generate_walks(2, length)
        row_indices = np.arange(length)
        self.window = {
            "Band": Band(fraction=0.05),
            "Itakura": Itakura(),
            "Multiscale": Multiscale(10),
            "Abstraction": Abstraction(10),
            "Window": Window(np.maximum(row_indices - 50, 0), np.minimum(row_indices + 51, length)),
        }[window]

    def time_distance(self, length, window):
        dtw_distance(self.x, self.y, window=self.window)

    def time_align(self, length, window):
        align(self.x, self.y, window=self.window)


class StepPatterns:
    params = ([100, 1_000, 4_000], ["symmetric2", "asymmetric", "symmetricP1", "rabiner_juang", "penalized"])
    param_names = ("length", "steps")

    def setup(self, length, steps):
        self.x, self.y = generate_walks(2, length)
        penalized = StepPattern([Move(1, 1), Move(0, 1, penalty=0.5), Move(1, 0, penalty=0.5)])
        self.steps = {"rabiner_juang": rabiner_juang(4, "c"), "penalized": penalized}.get(steps, steps)

    def time_distance(self, length, steps):
        dtw_distance(self.x, self.y, steps=self.steps)

    def time_align(self, length, steps):
        align(self.x, self.y, steps=self.steps)


class CostMatrices:
    params = ([10, 500, 4_000],)
    param_names = ("length",)

    def setup(self, length):
        self.x, self.y = generate_walks(2, length)
        self.costs = abs(self.x[:, None] - self.y)
        self.costs_float32 = self.costs.astype(np.float32)

    def time_accumulated_costs(self, length):
        accumulated_costs(self.x, self.y)

    def time_align_costs(self, length):
        align_costs(self.costs)

    def time_align_costs_float32(self, length):
        align_costs(self.costs_float32)


class AlignmentMethods:
    params = ([100, 10_000, 1_000_000],)
    param_names = ("length",)

    def setup(self, length):
        self.x, self.y = generate_warped_pair(length)
        self.alignment = align(self.x, self.y, window=Multiscale(1))
        self.positions = np.linspace(0, length - 1, 100)

    def time_warp(self, length):
        self.alignment.warp(self.y)

    def time_locate(self, length):
        self.alignment.locate(self.positions)


class LowerBounds:
    params = ([100, 1_000, 10_000], [5, 50])
    param_names = ("length", "radius")

    def setup(self, length, radius):
        self.x, self.y = generate_walks(2, length)
        self.band = Band(radius)

    def time_lb_kim(self, length, radius):
        lb_kim(self.x, self.y, window=self.band)

    def time_lb_keogh(self, length, radius):
        lb_keogh(self.x, self.y, window=self.band)
