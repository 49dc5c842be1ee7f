# Declarations of a block of pairs; see block.pyx.

from libc.math cimport INFINITY, fabs, remainder
from libc.stdint cimport intptr_t

from fastdtw._kernels.common.memory cimport Arena

cdef enum:
    LANES = 16  # independent cells computed side by side: two AVX-512 vectors

cpdef enum MagnitudeClass:  # of the values in a series
    ORDINARY
    EXTREME
    NOT_FINITE

ctypedef double (*CostFunction)(const double* a, const double* b, intptr_t channel_count, void* data) noexcept nogil

cdef struct Metric:
    int metric_type
    double power
    Py_ssize_t channel_count
    CostFunction function  # for LOW_LEVEL, with its user data
    void* data
    const double* scales  # NULL, or a factor per input channel, which is how weights are applied
    const double* periods  # NULL, or a period per input channel, which is infinite for a linear channel
    const double* cost_periods  # `periods` times `scales`; NULL unless the cost wraps differences
    bint has_partial_frames  # some prepared frames have NaN in some channels only

cdef struct Endpoints:
    bint open_begin, open_end
    double per_row, per_column  # unless both are 0, an open end minimizes cost / (per_row * n + per_column * (j + 1))
    # For a chunk of a longer y, otherwise NULL: the accumulated costs of the first columns, which overlap the previous
    # chunk, and a buffer for those of the last columns. Each is [row][column], as wide as the longest move.
    const double* input_boundary
    double* output_boundary

cdef struct Pair:
    const double* x  # n frames, time first
    const double* y  # m frames
    Py_ssize_t n, m
    const Py_ssize_t* starts  # the window: row i allows starts[i] <= j < stops[i]; NULL allows every cell
    const Py_ssize_t* stops
    Py_ssize_t cell_count  # in the window
    double cutoff  # early abandoning: the distance may be reported as infinite if it exceeds this
    double distance
    Py_ssize_t last_column
    Py_ssize_t* path  # (i, j) for each cell, written backwards; NULL without a path
    Py_ssize_t path_length
    bint is_extreme, has_equal_series
    double parameter  # of a cell rule that depends on both series: a matching tolerance, or a factor on the distance


cdef class Thresholds:
    cdef public Py_ssize_t min_pruning_width, min_threading_width, max_soft_recorded_cells
    cdef public double bound_factor


cdef class PairBlock:
    cdef Pair* items
    cdef Pair inline_item  # `items` for a block of one
    cdef Py_ssize_t count
    cdef Metric metric
    cdef Endpoints ends
    cdef Arena arena
    cdef object owners  # the arrays that `items` points into
    cdef bint is_coarse, has_irregular_window
    cdef bint is_uniform  # the pairs have the same lengths and window, and ordinary values
    cdef bint has_cutoffs
    cdef bint has_symmetric_window  # swapping the series would transpose it
    cdef Py_ssize_t x_factor, y_factor
    cdef readonly Py_ssize_t min_length
    # the pair being filled, at any resolution; identifies the pair after an error
    cdef readonly Py_ssize_t current_index
    cdef Py_ssize_t* root_current_index
    cdef public object callback
    cdef public Py_ssize_t thread_count  # the number that one long pair may use, if above 1

    cdef int reserve(self, Py_ssize_t count) except -1
    cdef int compute_row_costs(self, Py_ssize_t i, Py_ssize_t start, Py_ssize_t stop, double* out) except -1
    cdef int compute_skip_costs(self, bint is_y, const double* gap, double* out) except -1
    cdef double compute_scale_cost(self, bint is_y, double fraction) except? -1
    cdef int expose_frames(self) except -1
    cdef int replace_x(self, object frames, Py_ssize_t row_offset) except -1
    cdef int check_not_empty(self) except -1


cdef Thresholds THRESHOLDS
cdef double COST_FLOOR

cdef int raise_invalid_cost(double cost, Py_ssize_t i, Py_ssize_t j, object level) except -1
cdef void coarsen_series(double* out, const double* values, Py_ssize_t length, Py_ssize_t channel_count,
                         Py_ssize_t factor, bint is_extreme) noexcept nogil
cdef void count_cells(Pair* pair) noexcept nogil
cdef void project_path(Py_ssize_t* starts, Py_ssize_t* stops, const Pair* fine, const Pair* coarse, Py_ssize_t x_factor,
                       Py_ssize_t y_factor, Py_ssize_t radius) noexcept nogil


cdef inline Pair make_pair(const double* x, Py_ssize_t n, const double* y, Py_ssize_t m,
                           bint is_extreme) noexcept nogil:
    """Make a pair with no window, cutoff or result."""
    return Pair(x, y, n, m, NULL, NULL, n * m, INFINITY, INFINITY, m - 1, NULL, 0, is_extreme, False, 0)


cdef inline double wrap_difference(double difference, double period) noexcept nogil:
    """Map a difference from [-period, period] to [-period / 2, period / 2]. The period may be infinite."""
    cdef double lowered = difference - period if difference > 0.5 * period else difference
    return difference + period if difference < -0.5 * period else lowered


cdef inline double reduce_angle(double value, double period) noexcept nogil:
    """Map any value exactly to [-period / 2, period / 2]. The period may be infinite."""
    return remainder(value, period) if fabs(value) > period else wrap_difference(value, period)


cdef inline Py_ssize_t get_row_start(const Pair* pair, Py_ssize_t i) noexcept nogil:
    return pair.starts[i] if pair.starts != NULL else 0


cdef inline Py_ssize_t get_row_stop(const Pair* pair, Py_ssize_t i) noexcept nogil:
    return pair.stops[i] if pair.starts != NULL else pair.m


cdef inline bint should_keep_gil(PairBlock pairs) noexcept:
    """Return whether the block is one small pair, which takes less time than reacquiring a contended GIL."""
    return pairs.count == 1 and pairs.items.n + pairs.items.m < 4000
