"""Benchmarks of the elastic measures, and of soft-DTW and its gradient."""

from asv_benchmarks.inputs import generate_walks
from fastdtw import align, barycenter, distance_matrix, dtw_distance, steps
from fastdtw.soft import expected_alignment, gradient

MEASURES = ["ADTW", "WDTW", "MSM", "TWE", "ERP", "LCSS", "EDR", "Frechet"]


class ElasticPair:
    params = ([100, 1_000, 4_000], [1, 6], MEASURES)
    param_names = ("length", "channel_count", "measure")

    def setup(self, length, channel_count, measure):
        self.x, self.y = generate_walks(2, length, channel_count)
        self.steps = getattr(steps, measure)()

    def time_distance(self, length, channel_count, measure):
        dtw_distance(self.x, self.y, steps=self.steps)

    def time_align(self, length, channel_count, measure):
        align(self.x, self.y, steps=self.steps)


class ElasticMatrix:
    params = ([20, 200], [*MEASURES, "SoftDTW", "SoftDivergence"])
    param_names = ("series_count", "measure")

    def setup(self, series_count, measure):
        self.X = generate_walks(series_count, 150)
        self.steps = getattr(steps, measure)()

    def time_distance_matrix(self, series_count, measure):
        distance_matrix(self.X, steps=self.steps)


class SoftDTW:
    params = ([32, 256, 1_000],)
    param_names = ("length",)

    def setup(self, length):
        self.X = generate_walks(20, length)

    def time_distance(self, length):
        dtw_distance(self.X[0], self.X[1], steps=steps.SoftDTW())

    def time_gradient(self, length):
        gradient(self.X[0], self.X[1])

    def time_expected_alignment(self, length):
        expected_alignment(self.X[0], self.X[1])

    def time_barycenter(self, length):
        barycenter(self.X, steps=steps.SoftDTW(), max_iter=5)


class TorchLoss:
    params = ([8, 32], [32, 256])
    param_names = ("batch_size", "length")

    def setup(self, batch_size, length):
        try:
            import torch
        except ImportError as error:
            raise NotImplementedError from error  # asv skips a benchmark whose setup raises this
        from fastdtw.torch import SoftDTWLoss

        self.loss = SoftDTWLoss()
        self.x = torch.tensor(generate_walks(batch_size, length, 2), requires_grad=True)
        self.y = torch.tensor(generate_walks(batch_size, length, 2, seed=1))

    def time_forward_and_backward(self, batch_size, length):
        self.loss(self.x, self.y).sum().backward()
