# Pairs whose point costs come from a Python callable.

from cpython.float cimport PyFloat_AS_DOUBLE

import numpy as np


cdef int raise_invalid_cost(double cost, Py_ssize_t i, Py_ssize_t j, object level) except -1:
    raise ValueError(
        f"dist returned {cost} for cell ({i}, {j}){level}; "
        f"a cost must be a number from {COST_FLOOR} up, or inf to forbid the cell"
    )


cdef double convert_cost(object result, Py_ssize_t i, Py_ssize_t j) except? -1:
    if isinstance(result, int):
        return result
    array = np.asanyarray(result)
    if array.size != 1 or array.dtype.kind not in "biufO" or array.item() is None:
        raise TypeError(f"dist must return one real number, but returned {result!r} for cell ({i}, {j})")
    return np.nan if np.ma.is_masked(array) else float(array.item())


cdef class CallablePair(PairBlock):
    """A pair of float64 arrays, possibly masked, whose frames may have any shape."""

    cdef object x, y, function
    cdef list y_frames
    cdef Py_ssize_t row_offset

    def __init__(self, x, y, function):
        self.reserve(1)
        self.metric = make_metric(PYTHON_CALLABLE, 0, 1)
        add_pair(self, NULL, len(x), NULL, len(y), False)
        self.x = x
        self.y = y
        self.function = function
        self.y_frames = list(y)

    def coarsen(self, Py_ssize_t x_factor, Py_ssize_t y_factor):
        cdef CallablePair coarse = CallablePair(coarsen_array(self.x, x_factor), coarsen_array(self.y, y_factor),
                                                self.function)
        init_coarse_block(coarse, self, x_factor, y_factor)
        coarse.items.has_equal_series = (self.items.has_equal_series if self.is_coarse
                                         else are_equal_arrays(self.x, self.y))
        return coarse

    cdef inline double call_function(self, object a, object b, Py_ssize_t i, Py_ssize_t j) except? -1:
        PyErr_CheckSignals()  # a callable implemented in C never checks for signals
        result = self.function(a, b)
        cdef double cost = PyFloat_AS_DOUBLE(result) if isinstance(result, float) else convert_cost(result, i, j)
        if not cost >= COST_FLOOR:
            level = f" of the series averaged down to {len(self.x)} and {len(self.y)} points" * self.is_coarse
            raise_invalid_cost(cost, i, j, level)
        return cost

    cdef int compute_row_costs(self, Py_ssize_t i, Py_ssize_t start, Py_ssize_t stop, double* out) except -1:
        cdef Py_ssize_t j
        i += self.row_offset
        frame = self.x[i]
        for j in range(start, stop):
            out[j - start] = self.call_function(frame, self.y_frames[j], i, j)
        return 0

    cdef int compute_skip_costs(self, bint is_y, const double* gap, double* out) except -1:
        """Write the cost from each frame of one series to the gap frame or, if `gap` is NULL, to the previous frame."""
        cdef Py_ssize_t i
        series = self.y if is_y else self.x
        for i in range(len(series)):
            other = series[max(i - 1, 0)] if gap == NULL else np.full(np.shape(series[i]), gap[0])[()]
            out[i] = (self.call_function(other, series[i], -1, i) if is_y
                      else self.call_function(series[i], other, i, -1))
        return 0

    cdef double compute_scale_cost(self, bint is_y, double fraction) except? -1:
        """Return the cost from one series' mean frame to a frame `fraction` standard deviations above it."""
        series = self.y if is_y else self.x
        mean = np.nanmean(series, axis=0)
        return self.call_function(mean, mean + fraction * np.nanstd(series, axis=0), -1, -1)

    cdef int replace_x(self, object frames, Py_ssize_t row_offset) except -1:
        self.x = frames
        self.row_offset = row_offset
        return 0

    cdef int expose_frames(self) except -1:
        cdef const double[::1] x = flatten_values(self.x), y = flatten_values(self.y)
        if x.shape[0] // self.items.n != y.shape[0] // self.items.m:
            raise ValueError(f"these steps need frames of one size, got shapes {self.x.shape} and {self.y.shape}")
        self.owners = self.owners, x, y
        self.items.x = &x[0]
        self.items.y = &y[0]
        self.metric.channel_count = x.shape[0] // self.items.n
        return 0


cdef class StreamedPair(PairBlock):
    cdef object compute_cost_rows
    cdef const double[:, ::1] cached_rows
    cdef Py_ssize_t first_row, stop_row

    cdef int compute_row_costs(self, Py_ssize_t i, Py_ssize_t start, Py_ssize_t stop, double* out) except -1:
        if not self.first_row <= i < self.stop_row:
            self.cached_rows = self.compute_cost_rows(i)
            self.first_row = i
            self.stop_row = i + self.cached_rows.shape[0]
        memcpy(out, &self.cached_rows[i - self.first_row, start], (stop - start) * sizeof(double))
        return 0


def create_streamed_pair(Py_ssize_t n, Py_ssize_t m, compute_cost_rows):
    """Create a pair whose cost matrix is produced in chunks: `compute_cost_rows(i)` returns rows from i on."""
    cdef StreamedPair pair = StreamedPair.__new__(StreamedPair)
    pair.reserve(1)
    pair.metric = make_metric(PYTHON_CALLABLE, 0, 1)
    pair.compute_cost_rows = compute_cost_rows
    add_pair(pair, NULL, n, NULL, m, False)
    return pair


cdef object coarsen_array(object series, Py_ssize_t factor):
    """Average groups of `factor` frames like `average_groups`, but in NumPy, which preserves masks."""
    cdef Py_ssize_t k, stop = len(series) // factor * factor
    total = series[:stop:factor]
    for k in range(1, factor):
        total = total + series[k:stop:factor]
    return total / factor


cdef bint are_equal_arrays(object x, object y) except -1:
    if x.size != y.size or len(x) != len(y):
        return False
    return np.array_equal(flatten_values(x), flatten_values(y), equal_nan=True)


cdef object flatten_values(object series):
    return (series if cnp.PyArray_CheckExact(series) else np.ma.filled(series, np.nan)).ravel()
