"""Benchmarks of online alignment, of search in a stream, and of search in short, noisy or gapped series."""

import numpy as np

from asv_benchmarks.inputs import generate_walks
from fastdtw import find_subsequences
from fastdtw.streaming import OnlineAligner, StreamMatcher


class FollowPerformance:
    params = ([1_000, 100_000], [25, 250])
    param_names = ("reference_length", "radius")

    def setup(self, reference_length, radius):
        self.reference = np.random.default_rng(0).normal(size=(reference_length, 12)).cumsum(axis=0)
        self.aligner = OnlineAligner(self.reference, radius=radius)

    def time_single_frames(self, reference_length, radius):
        self.aligner.reset()
        for frame in self.reference[:1_000]:
            self.aligner.update(frame)


class MatchStream:
    params = ([1, 1_000], [False, True])
    param_names = ("chunk_length", "znormalize")

    def setup(self, chunk_length, znormalize):
        (series,) = generate_walks(1, 20_000)
        self.query = series[5_000:5_128]
        self.max_distance = find_subsequences(self.query, series, 5, znormalize=znormalize)[-1].distance
        self.chunks = np.split(series, len(series) // chunk_length)

    def time_updates(self, chunk_length, znormalize):
        matcher = StreamMatcher([self.query], self.max_distance, znormalize=znormalize)
        for chunk in self.chunks:
            matcher.update(chunk)


class SearchNoise:
    params = ([1, 5], [0.0, 0.002])
    param_names = ("k", "missing_fraction")

    def setup(self, k, missing_fraction):
        rng = np.random.default_rng(0)
        self.query = rng.normal(size=128)
        self.series = np.where(rng.random(30_000) < missing_fraction, np.nan, rng.normal(size=30_000))

    def time_znormalized_search(self, k, missing_fraction):
        find_subsequences(self.query, self.series, k, znormalize=True, dist="sqeuclidean")

    def time_variable_length_search(self, k, missing_fraction):
        find_subsequences(self.query, self.series, k)
