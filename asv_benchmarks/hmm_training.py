"""Benchmarks of whole default HMM fits. `hmm_fit_quality` has the full study of their quality."""

import numpy as np

from asv_benchmarks.hmm_fit_quality import FAMILIES, TOPOLOGIES, compute_reference_score, generate_problem
from fastdtw import hmm


class DefaultFit:
    params = (list(FAMILIES), list(TOPOLOGIES))
    param_names = ("family", "topology")

    def setup(self, family, topology):
        self.problem = generate_problem(2 * list(FAMILIES).index(family) + list(TOPOLOGIES).index(topology))

    def time_fit(self, family, topology):
        self.problem.create_model(random_state=0).fit(self.problem.X, self.problem.lengths)

    def track_shortfall(self, family, topology):
        problem = self.problem
        model = problem.create_model(random_state=0).fit(problem.X, problem.lengths)
        return compute_reference_score(problem) - model.score(problem.X, problem.lengths)

    track_shortfall.unit = "nats"


class LongSequenceFit:
    params = ([1, 2],)
    param_names = ("n_jobs",)

    def setup(self, n_jobs):
        rng = np.random.default_rng(0)
        self.X = rng.normal(2 * rng.integers(4, size=5000).repeat(40))

    def time_fit(self, n_jobs):
        hmm.GaussianHMM(4, random_state=0, n_jobs=n_jobs).fit(self.X)


class PoissonFit:
    def setup(self):
        self.X = np.random.default_rng(0).poisson(3, (1_000_000, 20)).astype(float)

    def peakmem_fit(self):
        hmm.PoissonHMM(3, n_init=1, n_iter=2, tol=-1).fit(self.X)
