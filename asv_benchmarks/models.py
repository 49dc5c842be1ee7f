"""Benchmarks of hidden Markov models, their inference algorithms, forced alignment and stochastic DTW."""

import numpy as np

from asv_benchmarks.inputs import generate_hmm_spec, generate_split, generate_transcript
from fastdtw import hmm
from fastdtw.stochastic import StochasticDTW

FRAME_COUNT = 20_000


class Emissions:
    params = ([4, 16, 64], ["spherical", "diag", "tied", "full", "categorical", "poisson", "mixture"])
    param_names = ("state_count", "emission_type")

    def setup(self, state_count, emission_type):
        self.spec = generate_hmm_spec(emission_type, state_count)
        self.model = self.spec.build_model(hmm)
        self.X, _ = self.model.sample(FRAME_COUNT, 0)

    def time_log_emissions(self, state_count, emission_type):
        self.model.log_emissions(self.X)

    def time_score(self, state_count, emission_type):
        self.model.score(self.X)

    def time_decode(self, state_count, emission_type):
        self.model.decode(self.X)

    def time_em_step(self, state_count, emission_type):
        self.spec.build_model(hmm, n_iter=1).fit(self.X)

    def time_sample(self, state_count, emission_type):
        self.model.sample(FRAME_COUNT, 0)


class Inference:
    params = ([1, 100, 200_000], [4, 64])
    param_names = ("frame_count", "state_count")

    def setup(self, frame_count, state_count):
        self.model = generate_hmm_spec("diag", state_count).build_model(hmm)
        self.X, _ = self.model.sample(frame_count, 0)

    def time_predict(self, frame_count, state_count):
        self.model.predict(self.X)

    def time_predict_proba(self, frame_count, state_count):
        self.model.predict_proba(self.X)

    def time_score_samples(self, frame_count, state_count):
        self.model.score_samples(self.X)

    def time_score_sequences(self, frame_count, state_count):
        self.model.score_sequences(self.X)

    def time_aic_and_bic(self, frame_count, state_count):
        self.model.aic(self.X)
        self.model.bic(self.X)

    def time_filter(self, frame_count, state_count):
        self.model.filter(self.X)

    def peakmem_score(self, frame_count, state_count):
        self.model.score(self.X)


class MarkovChains:
    params = ([4, 64, 256],)
    param_names = ("state_count",)

    def setup(self, state_count):
        self.model = generate_hmm_spec("diag", state_count).build_model(hmm)
        rng = np.random.default_rng(0)
        shapes = (FRAME_COUNT, state_count), (state_count, state_count), (state_count,)
        self.log_scores = [-rng.exponential(size=shape) for shape in shapes]

    def time_forecast(self, state_count):
        self.model.forecast(self.model.startprob_, 100)

    def time_stationary_distribution(self, state_count):
        self.model.get_stationary_distribution()

    def time_viterbi(self, state_count):
        hmm.viterbi(*self.log_scores)

    def time_forward(self, state_count):
        hmm.forward(*self.log_scores)

    def time_posteriors(self, state_count):
        hmm.posteriors(*self.log_scores)


class Training:
    params = ([1_000, 20_000], [2, 8])
    param_names = ("frame_count", "state_count")

    def setup(self, frame_count, state_count):
        model = generate_hmm_spec("diag", state_count, channel_count=3).build_model(hmm)
        self.X, self.states = model.sample(frame_count, 0)

    def time_default_fit(self, frame_count, state_count):
        hmm.GaussianHMM(state_count, random_state=0).fit(self.X)

    def time_supervised_fit(self, frame_count, state_count):
        hmm.GaussianHMM(state_count, random_state=0).fit(self.X, states=self.states)

    def track_log_likelihood_per_frame(self, frame_count, state_count):
        return hmm.GaussianHMM(state_count, random_state=0).fit(self.X).score(self.X) / frame_count


class ForcedAlignment:
    params = ([500, 5_000, 50_000],)
    param_names = ("frame_count",)

    def setup(self, frame_count):
        self.log_probs, self.targets = generate_transcript(frame_count, frame_count // 4)

    def time_forced_align(self, frame_count):
        hmm.forced_align(self.log_probs, self.targets)

    def time_forced_align_no_blank(self, frame_count):
        hmm.forced_align(self.log_probs, self.targets, blank=None)

    def peakmem_forced_align(self, frame_count):
        hmm.forced_align(self.log_probs, self.targets)


class StochasticTemplates:
    params = ([30, 300], ["frames", "states"])
    param_names = ("length", "scoring")

    def setup(self, length, scoring):
        X_train, y_train, _ = generate_split(200, length, 13)
        self.X = X_train[y_train == 0]
        self.model = StochasticDTW(scoring=scoring).fit(self.X)

    def time_fit(self, length, scoring):
        self.model.fit(self.X)

    def time_score(self, length, scoring):
        self.model.score(self.X[0])

    def time_score_sequences(self, length, scoring):
        self.model.score_sequences(self.X)

    def time_align(self, length, scoring):
        self.model.align(self.X[0])

    def time_log_densities(self, length, scoring):
        self.model.log_densities(self.X[0])


class StateGraphs:
    params = ([30, 300],)
    param_names = ("length",)

    def setup(self, length):
        self.model = StochasticDTW().fit(generate_split(8, length).X_train)

    def time_state_graph(self, length):
        self.model.state_graph()
