"""
From DTW to an HMM
==================

Find the same path in three ways: by DTW, by stochastic DTW, and by the Viterbi algorithm on a hidden Markov model.

This follows Chunsheng Fang, "From Dynamic Time Warping (DTW) to Hidden Markov Model (HMM)" (2009).
Needs matplotlib.
"""

import matplotlib.pyplot as plt
import numpy as np

from fastdtw import align
from fastdtw.hmm import viterbi
from fastdtw.plot import plot_warping
from fastdtw.steps import rabiner_juang
from fastdtw.stochastic import StochasticDTW


def decode_states(model: StochasticDTW, x: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the score and each frame's state, by the Viterbi algorithm on the model's state graph."""
    graph = model.state_graph()
    log_emissions = model.log_densities(x)[:, graph.states]
    score, nodes = viterbi(log_emissions, graph.log_transitions, graph.log_start, graph.log_end)
    return score, graph.states[nodes]


def print_result(name: str, score: float, states: np.ndarray) -> None:
    """Print one method's log-likelihood and state sequence."""
    print(f"  {name:15} {score:11.6f}  ", *states)


rng = np.random.default_rng(0)
template = 3 * np.sin(np.linspace(0, 6, 12))
x = 3 * np.sin(6 * np.linspace(0, 1, 16) ** 1.5) + rng.normal(0, 0.3, 16)
states = np.arange(len(template))

# These probabilities sum to 1 and add log(p) per frame. Equal probabilities would favor paths with fewer moves.
p = np.sqrt(2) - 1
model = StochasticDTW()
model.means_ = template
model.variances_ = np.ones(len(template))
model.move_probabilities_ = np.tile([p**2, p, p], (len(template), 1))

alignment = align(x, template, dist="sqeuclidean", steps=rabiner_juang(2, "c"))
constant = (len(x) - 1) * np.log(p) - len(x) / 2 * np.log(2 * np.pi)
print("With unit variances, all three agree on the log-likelihood and on each frame's state:")
print_result("DTW", constant - alignment.distance / 2, alignment.warp(states, reduce="first"))
print_result("stochastic DTW", model.score(x), model.align(x).warp(states, reduce="first"))
print_result("Viterbi", *decode_states(model, x))
plot_warping(x, template, alignment).set_title("The frames (x), matched with their states (y)")
plt.show()

model.variances_ = rng.uniform(0.1, 4, len(template))
model.move_probabilities_ = rng.dirichlet([1, 1, 1], len(template))
print("With any other variances and probabilities, it is no longer standard DTW, but still an HMM:")
print_result("stochastic DTW", model.score(x), model.align(x).warp(states, reduce="first"))
print_result("Viterbi", *decode_states(model, x))
