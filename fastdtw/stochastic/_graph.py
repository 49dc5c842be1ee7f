"""Conversion of a template to the state graph of an equivalent hidden Markov model."""

from typing import NamedTuple

import numpy as np

from fastdtw._public import public
from fastdtw._runtime.memory import allocate_matrix
from fastdtw._typing import FloatArray, IndexArray
from fastdtw.stochastic._template import DIAGONAL_MOVE, REPEAT_MOVE, SKIP_MOVE


@public("fastdtw.stochastic")
class StateGraph(NamedTuple):
    """A template as a graph in which each node emits one frame.

    Attributes
    ----------
    states : ndarray of shape (nodes,)
        The template state that supplies each node's emission distribution.
    log_transitions : ndarray of shape (nodes, nodes)
        The log-weight of the edge from the row's node to the column's node. The probabilities are normalized over the
        moves into a state, so rows need not sum to 1.
    log_start, log_end : ndarray of shape (nodes,)
        0 for the nodes at which a path may start or end, and ``-inf`` for the others.

    See Also
    --------
    StochasticDTW.state_graph : Build the graph of a model.
    fastdtw.hmm.viterbi : Decode a sequence with these weights.
    """

    states: IndexArray
    log_transitions: FloatArray
    log_start: FloatArray
    log_end: FloatArray


def build_state_graph(log_move_probabilities: FloatArray) -> StateGraph:
    """Build the graph of a template from its (state_count, 3) log move probabilities."""
    node_states = [0]
    edges: list[tuple[int, int, float]] = []
    exit_nodes = [[0]]  # for each state, the nodes at which a move into it ends
    for state in range(1, len(log_move_probabilities)):
        log_weights = log_move_probabilities[state]
        repeat_node, main_node, skip_node = range(len(node_states), len(node_states) + 3)
        node_states += [state, state]
        edges += [(node, repeat_node, log_weights[REPEAT_MOVE]) for node in exit_nodes[state - 1]]
        edges.append((repeat_node, main_node, 0))
        edges += [(node, main_node, log_weights[DIAGONAL_MOVE]) for node in exit_nodes[state - 1]]
        exit_nodes.append([main_node])
        if state >= 2:
            node_states.append(state - 1)  # a skip move emits from the previous state, and not from this one
            edges += [(node, skip_node, log_weights[SKIP_MOVE]) for node in exit_nodes[state - 2]]
            exit_nodes[state].append(skip_node)

    node_count = len(node_states)
    log_transitions = allocate_matrix((node_count, node_count), "use fewer states")
    log_transitions.fill(-np.inf)
    for source, target, log_weight in edges:
        log_transitions[source, target] = log_weight
    log_start = np.full(node_count, -np.inf)
    log_start[0] = 0
    log_end = np.full(node_count, -np.inf)
    log_end[exit_nodes[-1]] = 0
    return StateGraph(np.array(node_states, np.intp), log_transitions, log_start, log_end)
