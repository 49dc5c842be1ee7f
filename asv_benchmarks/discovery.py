"""Benchmarks of the matrix profile, motifs and discords, and of forced alignment with omitted speech."""

import numpy as np

from asv_benchmarks.inputs import generate_walks
from fastdtw import compute_matrix_profile, find_discords, find_motifs
from fastdtw.hmm import forced_align


class DiscoverPatterns:
    params = ([3_000, 10_000], [32, 128])
    param_names = ("series_length", "length")

    def setup(self, series_length, length):
        (self.series,) = generate_walks(1, series_length)

    def time_matrix_profile(self, series_length, length):
        compute_matrix_profile(self.series, length)

    def peakmem_matrix_profile(self, series_length, length):
        compute_matrix_profile(self.series, length)

    def time_top_motif(self, series_length, length):
        find_motifs(self.series, length)

    def time_top_discord(self, series_length, length):
        find_discords(self.series, length)


class AlignIncompleteTranscript:
    params = ([500, 30_000],)
    param_names = ("frame_count",)

    def setup(self, frame_count):
        rng = np.random.default_rng(0)
        self.log_probs = np.log(rng.dirichlet(np.ones(32), frame_count)).astype(np.float32)
        self.targets = rng.integers(1, 32, frame_count // 4)
        self.targets[len(self.targets) // 2] = -1

    def time_word_alignment(self, frame_count):
        forced_align(self.log_probs, self.targets, open_begin=True, open_end=True, wildcard=-1).merge_words(1)
