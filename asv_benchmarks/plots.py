"""Benchmarks of the plots, including rasterization."""

from matplotlib import pyplot

from asv_benchmarks.inputs import generate_hmm_spec, generate_walks, generate_warped_pair
from fastdtw import align, find_subsequences, hmm, plot
from fastdtw.estimators import DTWKMeans
from fastdtw.windows import Multiscale


def _render_figure():
    pyplot.gcf().canvas.draw()
    pyplot.close()


class LongSeries:
    params = ([1_000, 100_000],)
    param_names = ("length",)

    def setup(self, length):
        self.x, self.y = generate_warped_pair(length)
        self.alignment = align(self.x, self.y, window=Multiscale(10))
        self.matches = find_subsequences(self.x[:50], self.y, k=10)
        self.model = generate_hmm_spec("diag", 4, channel_count=1).build_model(hmm)
        self.frames, _ = self.model.sample(length, 0)

    def time_plot_warping(self, length):
        plot.plot_warping(self.x, self.y, self.alignment)
        _render_figure()

    def time_plot_path(self, length):
        plot.plot_path(self.x, self.y, self.alignment)
        _render_figure()

    def time_plot_levels(self, length):
        plot.plot_levels(self.x, self.y)
        _render_figure()

    def time_plot_matches(self, length):
        plot.plot_matches(self.x[:50], self.y, self.matches)
        _render_figure()

    def time_plot_states(self, length):
        plot.plot_states(self.model, self.frames)
        _render_figure()


class ManySeries:
    params = ([100, 10_000],)
    param_names = ("series_count",)

    def setup(self, series_count):
        self.X = generate_walks(series_count, 48)
        self.model = DTWKMeans(4, n_init=1, max_iter=3, random_state=0).fit(self.X)

    def time_plot_clusters(self, series_count):
        plot.plot_clusters(self.X, self.model)
        _render_figure()
