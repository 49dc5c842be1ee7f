"""Fill the window of each pair in a block, with the fastest traversal that supports it.

rows      scalar, for standard DTW in narrow windows, and for costs that come from a Python callable
strips    one pair on the vector lanes, for full matrices and wide windows; pruned, and on threads, when it is long
batches   one pair per vector lane, for many pairs
segments  any steps in any window, a row at a time; asymmetricP1 with open ends advances four rows at a time (stripes)
soft      soft-DTW, along antidiagonals

They share the point costs, the cell rules and the traceback, so the choice never changes a result.
"""

cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.object cimport PyObject
from cpython.pyport cimport PY_SSIZE_T_MAX
from cython cimport floating
from libc.float cimport DBL_EPSILON, FLT_EPSILON
from libc.math cimport INFINITY, M_LN2, M_LOG2E, M_PI, NAN, cbrt, cos, fabs, isnan, sin, sqrt
from libc.stdint cimport uint64_t, uint8_t
from libc.string cimport memset

from fastdtw._kernels.common.threads cimport load_acquire, start_thread, store_release, yield_thread
from fastdtw._kernels.common.elementary cimport (
    compute_exp2, compute_exp_reduced, compute_log, get_exponent, get_mantissa, round_to_integer,
)
from fastdtw._kernels.common.runtime cimport (
    Arena, InterruptPoller, allocate, allocate_doubles, allocate_filled, allocate_indices, record_cells, record_work,
    release_arena,
)
from fastdtw._kernels.common.transpose cimport transpose_doubles, transpose_floats
from fastdtw._kernels.common.vectors cimport (
    NATIVE_WIDTH, WIDTH, ReadPointer, WritePointer, copy_doubles, fill_doubles, from_bits, interleave_four_rows,
    max_double, min_double, min_floating, prefetch, round_up, to_bits, vectorize_inner_loop, zero_if,
)
from fastdtw._kernels.pairs.block cimport (
    COST_FLOOR, LANES, THRESHOLDS, Endpoints, Metric, Pair, PairBlock, coarsen_series, count_cells, get_row_start,
    get_row_stop, make_pair, project_path, raise_invalid_cost, reduce_angle, should_keep_gil, wrap_difference,
)
from fastdtw._kernels.pairs.steps cimport (
    DIAGONAL, LEFT, MAX_PARAMETER_COUNT, START, UP, CompiledSteps, Move, Steps, Term,
)
from fastdtw._kernels.pairs.traits cimport *  # a name for each entry and each trait of the registry

import numpy as np

cnp.import_array()

# Each file uses only those before it. A file that does not exist in this directory is generated from a `.tp` template.
include "context.pxi"
include "metrics.pxi"
include "costs/frames.pxi"
include "metric_dispatch.pxi"
include "costs/blocks.pxi"
include "cells/interface.pxi"
include "rules.pxi"
include "cells/features.pxi"
include "series_features.pxi"
include "preparation.pxi"
include "endpoints.pxi"
include "traceback.pxi"
include "bounds.pxi"
include "fills/rows.pxi"
include "fills/lanes.pxi"
include "fills/patterns.pxi"
include "rule_dispatch.pxi"
include "fills/stripes.pxi"
include "fills/segments.pxi"
include "fills/cost_tiles.pxi"
include "fills/strips.pxi"
include "fills/pipeline.pxi"
include "fills/tiles.pxi"
include "fills/pruning.pxi"
include "fills/batches.pxi"
include "fills/soft.pxi"
include "fills/soft_gradient.pxi"
include "routing.pxi"
include "averaging.pxi"
include "online.pxi"
include "warping_bound.pxi"
include "subsequences.pxi"
include "forced_alignment.pxi"


cdef int run_fill(PairBlock pairs, CompiledSteps steps, bint needs_path) except -1:
    cdef FillContext context
    init_context(&context, pairs, steps, needs_path)
    try:
        if (pairs.metric.metric_type == PYTHON_CALLABLE
                or (should_keep_gil(pairs) and pairs.items.cell_count < 20_000 // pairs.metric.channel_count)):
            fill_block(&context, pairs)
        else:
            with nogil:
                fill_block(&context, pairs)
    finally:
        release_context(&context)
    return 0


def compute_distances(PairBlock pairs not None, CompiledSteps steps not None):
    """Compute each pair's distance in linear memory, and return the first."""
    run_fill(pairs, steps, False)
    return pairs.items.distance


def compute_paths(PairBlock pairs not None, CompiledSteps steps not None):
    """Compute each pair's distance and, where it is finite, its path."""
    if steps.steps.rule == SOFT:
        raise ValueError("soft-DTW weighs every path, so it has no best one; see fastdtw.soft.expected_alignment")
    run_fill(pairs, steps, True)


def search_chunk(PairBlock pair not None, CompiledSteps steps not None, bytes input_boundary):
    """Search a chunk of a longer y with both ends open. Return the minimum cost, its column and the boundary.

    That boundary is the `input_boundary` of the next chunk, which must begin with this chunk's last
    `max(steps.max_column_step, 1)` frames. Pass None for the first chunk.
    """
    pair.check_not_empty()
    cdef Py_ssize_t boundary_size = pair.items.n * max(steps.steps.max_column_step, 1)
    cdef bytes output_boundary = PyBytes_FromStringAndSize(NULL, boundary_size * sizeof(double))
    cdef const char* boundary_data = NULL if input_boundary is None else PyBytes_AS_STRING(input_boundary)
    pair.ends = Endpoints(True, True, 0, 0, <const double*>boundary_data, <double*>PyBytes_AS_STRING(output_boundary))
    try:
        run_fill(pair, steps, False)
    finally:
        pair.ends.input_boundary = pair.ends.output_boundary = NULL
    return pair.items.distance, pair.items.last_column, output_boundary


def compute_accumulated_costs(PairBlock pairs not None, CompiledSteps steps not None, cnp.ndarray out not None):
    """Write the accumulated cost of each cell of the first pair, into a contiguous float64 matrix."""
    cdef double* accumulated = <double*>cnp.PyArray_DATA(out)  # creating a memoryview takes longer than a small fill
    cdef FillContext context
    pairs.check_not_empty()
    init_context(&context, pairs, steps, False)
    try:
        with nogil:
            prepare_pairs(&context, pairs)
            begin_pair(&context, pairs, 0)
            if context.steps.rule == SOFT:
                fill_soft(&context, accumulated)
            else:
                fill_by_patterns(&context, accumulated)
            check_overflow(&context)
    finally:
        release_context(&context)


def compute_expected_alignment(PairBlock pairs not None, CompiledSteps steps not None, double[:, ::1] out):
    """Compute the first pair's soft-DTW, and write the probability of each cell of its window."""
    cdef FillContext context
    pairs.check_not_empty()
    init_context(&context, pairs, steps, False)
    try:
        with nogil:
            prepare_pairs(&context, pairs)
            begin_pair(&context, pairs, 0)
            compute_soft_gradient(&context, pairs.items, 1, NULL, NULL, &out[0, 0])
            check_overflow(&context)
            copy_results(&context, pairs)
    finally:
        release_context(&context)


def sum_gradients(PairBlock pairs not None, CompiledSteps steps not None, const double[::1] weights,
                  const Py_ssize_t[::1] x_rows, double[:, ::1] dx, const Py_ssize_t[::1] y_rows, double[:, ::1] dy):
    """Compute each pair's soft-DTW, and add weights[k] times pair k's gradients to `dx` and `dy`.

    They start at rows x_rows[k] and y_rows[k]. `dy` may be None, or `dx` itself. The metric must be built in.
    """
    cdef Py_ssize_t k
    cdef FillContext context
    init_context(&context, pairs, steps, False)
    try:
        with nogil:
            while has_remaining_pairs(&context, pairs):
                prepare_pairs(&context, pairs)
                for k in range(context.first_index, context.first_index + context.count):
                    begin_pair(&context, pairs, k - context.first_index)
                    compute_soft_gradient(&context, &pairs.items[k], weights[k], &dx[x_rows[k], 0],
                                          NULL if dy is None else &dy[y_rows[k], 0], NULL)
                    check_overflow(&context)
                copy_results(&context, pairs)
    finally:
        release_context(&context)
