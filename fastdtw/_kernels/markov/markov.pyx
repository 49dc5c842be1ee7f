"""The Viterbi, forward and forward-backward algorithms on matrices of log scores, independent of any distribution.

States are processed in blocks of WIDTH. Each block visits only the range of states with a transition into it, so banded
models skip their zeros.

Each call takes stacked sequences, and returns two arrays with one entry per sequence: its log score, and the first
frame with zero probability, or -1. Frame t is scored by row t of `log_emissions`, or by row `symbols[t]`.
`log_transitions` is a matrix, or a `TransitionSource` (see the stub file) whose matrices vary by frame.
"""

from libc.math cimport INFINITY, M_LN2, log
from libc.stdint cimport uint8_t
from cpython.object cimport PyObject

from fastdtw._kernels.common.elementary cimport (
    compute_exp, compute_exp2, compute_exp_exponent, compute_exp_mantissa, compute_log, get_exponent, get_mantissa,
)
from fastdtw._kernels.common.runtime cimport (
    Arena, InterruptPoller, allocate, allocate_doubles, allocate_filled, allocate_indices, record_cells, release_arena,
)
from fastdtw._kernels.common.vectors cimport (
    WIDTH, ReadPointer, WritePointer, copy_doubles, fill_doubles, max_double, min_double, round_up,
    vectorize_inner_loop,
)

import numpy as np

cdef enum Task:
    DECODE
    SCORE
    FILTER
    SMOOTH

include "chain.pxi"
include "emissions.pxi"

cdef struct ForwardContext:
    Chain chain
    Emissions emissions
    Py_ssize_t first, length  # of the current sequence
    Py_ssize_t impossible_frame
    PyObject* chunk  # a TransitionChunk if the transitions vary by frame, otherwise NULL
    Arena scratch
    InterruptPoller poller


cdef inline int record_frame(ForwardContext* context, const Chain* chain, Py_ssize_t t) except -1 nogil:
    cdef size_t frame_count = 256 if chain.unroll_count else 1
    if <size_t>t % frame_count == 0:
        record_cells(&context.poller, min(<Py_ssize_t>frame_count, context.length - t), chain.ns_per_frame)
    return 0


include "varying.pxi"
include "viterbi.pxi"
include "forward.pxi"
include "smoothing.pxi"


def run_viterbi(log_emissions, symbols, lengths, log_transitions, log_start, log_end, Py_ssize_t[::1] states not None,
                callback=None):
    """Decode, writing the best path of each possible sequence into `states`. Ties go to the lower state."""
    return run_task(DECODE, log_emissions, symbols, lengths, log_transitions, log_start, log_end, states, None, None,
                    callback)


def run_forward(log_emissions, symbols, lengths, log_transitions, log_start, log_end, callback=None,
                double[:, ::1] filtered=None, double[::1] log_last=None):
    """Score. `filtered` receives P(state | frames so far), and `log_last` the log of its last row without underflow."""
    return run_task(SCORE if filtered is None else FILTER, log_emissions, symbols, lengths, log_transitions, log_start,
                    log_end, None, filtered, None, callback, log_last)


def run_forward_backward(log_emissions, symbols, lengths, log_transitions, log_start, log_end,
                         double[:, ::1] out not None, double[:, ::1] transition_counts=None, callback=None):
    """Smooth, writing each possible sequence's posteriors into `out` and adding its expected transition counts.

    A `TransitionSource` receives the counts of each frame instead, if `transition_counts` is not None.
    """
    return run_task(SMOOTH, log_emissions, symbols, lengths, log_transitions, log_start, log_end, None, out,
                    transition_counts, callback)


cdef run_task(Task task, const double[:, ::1] log_emissions, const Py_ssize_t[::1] symbols,
              const Py_ssize_t[::1] lengths, object transitions, const double[::1] log_start,
              const double[::1] log_end, Py_ssize_t[::1] states, double[:, ::1] out, double[:, ::1] transition_counts,
              object callback, double[::1] log_last=None):
    cdef Py_ssize_t s, max_length = 0, count = lengths.shape[0]
    score_array = np.empty(count)
    impossible_array = np.empty(count, np.intp)
    cdef double[::1] scores = score_array
    cdef Py_ssize_t[::1] impossible_frame = impossible_array
    cdef ForwardContext context
    cdef Trellis trellis
    cdef FilterState filter_state
    cdef Smoother smoother
    context.scratch.head = NULL
    context.poller = InterruptPoller(0, 0, <PyObject*>callback)
    context.first = 0
    context.chunk = NULL
    cdef TransitionChunk chunk = None
    if not isinstance(transitions, np.ndarray):
        chunk = TransitionChunk(transitions, np.sum(lengths), log_start.shape[0], transition_counts is not None)
        context.chunk = <PyObject*>chunk
        transitions = np.zeros((log_start.shape[0], log_start.shape[0]))  # every transition may be possible
    cdef const double[:, ::1] log_transitions = transitions
    if count == 0:
        return score_array, impossible_array
    try:
        with nogil:
            for s in range(count):
                max_length = max(max_length, lengths[s])
            init_chain(&context.chain, &context.scratch, task, &log_transitions[0, 0], &log_start[0], &log_end[0],
                       log_start.shape[0])
            init_emissions(&context.emissions, &context.scratch, &context.chain, task, &log_emissions[0, 0],
                           log_emissions.shape[0], &symbols[0] if symbols is not None else NULL)
            if task == DECODE:
                init_trellis(&context, &trellis, max_length)
            else:
                init_filter(&context, &filter_state, max_length if task == SMOOTH else 0)
            if task == SMOOTH:
                init_smoother(&context, &smoother, transition_counts is not None)
            for s in range(count):
                context.length = lengths[s]
                context.impossible_frame = -1
                if task == DECODE:
                    scores[s] = decode_sequence(&context, &trellis, &states[context.first])
                else:
                    scores[s] = filter_sequence(&context, &filter_state, task,
                                                &out[context.first, 0] if task != SCORE else NULL)
                if task == SMOOTH and context.impossible_frame < 0:
                    smooth_sequence(&context, &filter_state, &smoother, &out[context.first, 0])
                impossible_frame[s] = context.impossible_frame
                context.first += context.length
            if log_last is not None:
                write_log_probabilities(&context, filter_state.alpha, &log_last[0])
            if transition_counts is not None:
                add_counts(&context.chain, &smoother, &transition_counts[0, 0])
    finally:
        release_arena(&context.scratch)
    if chunk is not None:
        chunk.flush()
    return score_array, impossible_array
