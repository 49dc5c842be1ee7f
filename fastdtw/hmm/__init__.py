"""Hidden Markov models, their inference algorithms on matrices of log scores, and CTC forced alignment.

A model is a Markov chain over states and an `Emissions` distribution for each state. Both are immutable values, built
from the model's attributes and validated again whenever those change. Input of any form is read into `Sequences`.
Inference evaluates the emissions one block of sequences at a time and passes the log-densities to the kernels, and one
EM loop trains every emission family.
"""

from fastdtw.hmm._base import HiddenMarkovModel
from fastdtw.hmm._categorical import CategoricalHMM
from fastdtw.hmm._emissions.base import Emissions, Evaluation, Partition
from fastdtw.hmm._forced_alignment import forced_align
from fastdtw.hmm._forced_alignment_result import ForcedAlignment, WordAlignment
from fastdtw.hmm._forecast import Forecast, ForecastContext
from fastdtw.hmm._gaussian import GaussianHMM
from fastdtw.hmm._gmm import GMMHMM
from fastdtw.hmm._independent import IndependentHMM
from fastdtw.hmm._multinomial import MultinomialHMM
from fastdtw.hmm._poisson import PoissonHMM
from fastdtw.hmm._regression import RegressionHMM
from fastdtw.hmm._sequences import Sequences
from fastdtw.hmm._tables import forward, posteriors, viterbi

__all__ = [
    "GMMHMM",
    "CategoricalHMM",
    "Emissions",
    "Evaluation",
    "ForcedAlignment",
    "Forecast",
    "ForecastContext",
    "GaussianHMM",
    "HiddenMarkovModel",
    "IndependentHMM",
    "MultinomialHMM",
    "Partition",
    "PoissonHMM",
    "RegressionHMM",
    "Sequences",
    "WordAlignment",
    "forced_align",
    "forward",
    "posteriors",
    "viterbi",
]
