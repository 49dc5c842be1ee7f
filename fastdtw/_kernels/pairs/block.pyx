"""A block of pairs of series, each with its window and, after a fill, its distance and path.

A single pair is a block of size 1. One kernel call processes the whole block, so threads rarely need the GIL.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, fabs
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from fastdtw._kernels.common.runtime cimport allocate, allocate_doubles, allocate_indices, release_arena
from fastdtw._kernels.common.vectors cimport ReadPointer, WritePointer, to_bits
from fastdtw._kernels.pairs.traits cimport (
    CITYBLOCK, FLOAT32_MATRIX, FLOAT64_MATRIX, LOW_LEVEL, PYTHON_CALLABLE, is_norm, uses_sphere,
)

from fastdtw._kernels.registry import METRICS, select_by_trait

cnp.import_array()

cdef enum:
    MAX_CONVERTED_SIZE = 1 << 12  # values; above this, the overhead of the general input path is negligible

cdef dict METRIC_TYPES_BY_NAME = {name: list(METRICS).index(name) for name in select_by_trait(METRICS, "has_name")}
METRIC_TYPES_BY_NAME[None] = <int>CITYBLOCK

globals()["LANES"] = LANES
COST_FLOOR = MIN_COST = -1e240  # no weighted sum of such costs reaches -inf

include "magnitudes.pxi"
include "coarsening.pxi"
include "windows.pxi"
include "tuples.pxi"
include "selection.pxi"


cdef class Thresholds:
    """The sizes at which the kernels switch algorithms. None affects a result; tests lower them to verify that."""

    def __init__(self):
        self.min_pruning_width = 4500  # cells per row, above which the upper-bound pass is cheap relative to the fill
        self.min_threading_width = 1500  # cells per row and thread
        self.max_soft_recorded_cells = 340_000  # recorded at once for a soft-DTW gradient: 8 MB
        self.bound_factor = 1  # loosens the bound that pruning finds


thresholds = THRESHOLDS = Thresholds()


@cython.freelist(8)
@cython.no_gc  # it cannot be part of a reference cycle
cdef class PairBlock:
    """A block of pairs, made by the `create_*` functions. Methods that return one result read the first pair."""

    def __dealloc__(self):
        release_arena(&self.arena)

    def __len__(self):
        return self.count

    cdef int reserve(self, Py_ssize_t count) except -1:
        """Allocate `items`. An empty block has one zeroed item, so reading the first result is always safe."""
        self.items = &self.inline_item if count <= 1 else <Pair*>allocate(&self.arena, count, sizeof(Pair))
        self.root_current_index = &self.current_index
        return 0

    cdef int compute_row_costs(self, Py_ssize_t i, Py_ssize_t start, Py_ssize_t stop, double* out) except -1:
        raise NotImplementedError

    cdef int compute_skip_costs(self, bint is_y, const double* gap, double* out) except -1:
        raise NotImplementedError

    cdef int expose_frames(self) except -1:
        """Point each pair's `x` and `y` at its frames, for a cell rule that reads them."""
        if self.count > 0 and self.items.y == NULL:
            raise ValueError("these steps read the series themselves, and a cost matrix has none; use align")
        return 0

    cdef double compute_scale_cost(self, bint is_y, double fraction) except? -1:
        raise ValueError(
            "epsilon=None follows the scale of the series, and a cost matrix has no series; pass a number as epsilon"
        )

    cdef int replace_x(self, object frames, Py_ssize_t row_offset) except -1:
        """Make row i of a callable's costs refer to frames[i + row_offset]. Other costs read `Pair.x`."""
        return 0

    cdef int check_not_empty(self) except -1:
        """Guard an entry point that operates on the first pair."""
        if self.count == 0:
            raise ValueError("this kernel needs one pair, but the block is empty")
        return 0

    def coarsen(self, Py_ssize_t x_factor, Py_ssize_t y_factor):
        """Return the pairs downsampled by averaging groups of frames. Incomplete trailing groups are dropped."""
        cdef PairBlock coarse = PairBlock.__new__(PairBlock)
        coarse.reserve(self.count)
        init_coarse_block(coarse, self, x_factor, y_factor)
        if should_keep_gil(self):
            coarsen_block(self, coarse)
        else:
            with nogil:
                coarsen_block(self, coarse)
        return coarse

    def limit_to_projection(self, PairBlock coarse, Py_ssize_t radius):
        """Restrict each window to the cells within `radius` fine cells of the projected coarse path."""
        self.has_symmetric_window = self.is_uniform = False
        if should_keep_gil(self):
            project_block(self, coarse, radius)
        else:
            with nogil:
                project_block(self, coarse, radius)

    def limit_to_band(self, Py_ssize_t radius, double fraction):
        """Restrict each window to a band whose radius is `radius` plus `fraction` of the longer length."""
        set_geometric_windows(self, radius, fraction, 1)

    def limit_to_parallelogram(self, double max_slope):
        """Restrict each window to the Itakura parallelogram with slope `max_slope`."""
        set_geometric_windows(self, 0, 0, max_slope)

    def limit_to_rows(self, const Py_ssize_t[::1] starts, const Py_ssize_t[::1] stops):
        """Set every pair's window to these column ranges, which must match its shape."""
        cdef Py_ssize_t i, k, cell_count = 0
        self.owners = (self.owners, starts, stops)
        self.has_symmetric_window = False
        for i in range(starts.shape[0]):
            cell_count += stops[i] - starts[i]
            self.has_irregular_window |= i > 0 and (starts[i] < starts[i - 1] or stops[i] < stops[i - 1])
        for k in range(self.count):
            self.items[k].starts = &starts[0]
            self.items[k].stops = &stops[0]
            self.items[k].cell_count = cell_count

    def set_open_ends(self, bint open_begin, bint open_end, double per_row=0, double per_column=0):
        """Set the endpoint constraints; `Endpoints` describes the normalization by `per_row` and `per_column`."""
        self.ends = Endpoints(open_begin, open_end, per_row, per_column, NULL, NULL)

    def set_low_level_callable(self, size_t function, size_t data):
        self.metric.function = <CostFunction>function
        self.metric.data = <void*>data

    def set_channel_options(self, const double[::1] scales, const double[::1] periods):
        """Multiply each channel by its scale, and wrap its differences by its period. Either array may be None.

        A linear channel has an infinite period. For a metric on the sphere, periods affect only averages.
        """
        cdef Py_ssize_t c, k, channel_count = self.metric.channel_count
        cdef double* values = allocate_doubles(&self.arena, 3 * channel_count)
        cdef bint is_extreme = False
        for c in range(channel_count):
            values[c] = 1 if scales is None else scales[c]
            values[channel_count + c] = INFINITY if periods is None else periods[c]
            values[2 * channel_count + c] = values[c] * values[channel_count + c] if values[c] > 0 else INFINITY
            is_extreme |= values[c] > 1e25 or 0 < values[c] < 1e-25
        if scales is not None:
            self.metric.scales = values
        if periods is not None:
            self.metric.periods = values + channel_count
        if periods is not None and not uses_sphere(self.metric.metric_type):
            self.metric.cost_periods = values + 2 * channel_count
        if is_extreme:
            self.is_uniform = False
            for k in range(self.count):
                self.items[k].is_extreme = True

    def check_cost_matrix(self):
        """Raise ValueError for the first cost that is NaN or below MIN_COST. A fill checks only the costs it reads."""
        cdef Py_ssize_t k, m = self.items.m
        cdef double cost
        for k in range(self.items.n * m):
            cost = self.items.x[k] if self.metric.metric_type == FLOAT64_MATRIX else (<const float*>self.items.x)[k]
            if not cost >= COST_FLOOR:
                raise ValueError(
                    f"costs must be numbers from {COST_FLOOR} up, or inf to forbid a cell, "
                    f"but costs[{k // m}, {k % m}] is {'NaN or masked' if cost != cost else cost}"
                )

    def set_cutoff(self, double cutoff):
        self.items.cutoff = cutoff

    def set_cutoffs(self, const double[::1] cutoffs):
        cdef Py_ssize_t k
        for k in range(self.count):
            self.items[k].cutoff = cutoffs[k]
        self.has_cutoffs = True

    @property
    def shape(self):
        return self.items.n, self.items.m

    @property
    def cell_count(self):
        return self.items.cell_count

    @property
    def distance(self):
        return self.items.distance

    @property
    def last_column(self):
        return self.items.last_column

    @property
    def has_custom_costs(self):
        """Whether the costs are user-defined, and so may be negative or infinite."""
        return self.metric.metric_type >= FLOAT64_MATRIX

    @property
    def has_open_ends(self):
        return self.ends.open_begin or self.ends.open_end

    def get_distances(self):
        cdef cnp.npy_intp k, count = self.count
        cdef cnp.ndarray distances = cnp.PyArray_EMPTY(1, &count, cnp.NPY_DOUBLE, 0)
        for k in range(count):
            (<double*>cnp.PyArray_DATA(distances))[k] = self.items[k].distance
        return distances

    def get_path(self):
        """Return the path as a (length, 2) array."""
        cdef cnp.npy_intp[2] shape = [self.items.path_length, 2]
        return copy_to_array(self.items.path, 2, shape)

    def get_path_tuples(self):
        return build_tuple_list(self.items.path, self.items.path_length)

    def get_window(self):
        """Return `(starts, stops)`, or None if every cell is allowed."""
        cdef cnp.npy_intp row_count = self.items.n
        if self.items.starts == NULL:
            return None
        return copy_to_array(self.items.starts, 1, &row_count), copy_to_array(self.items.stops, 1, &row_count)

    def compute_path_radii(self):
        """Compute, for each pair, the minimum radius of a band that contains its path."""
        cdef cnp.npy_intp k, count = self.count
        cdef cnp.ndarray radii = cnp.PyArray_EMPTY(1, &count, cnp.NPY_INTP, 0)
        for k in range(count):
            (<Py_ssize_t*>cnp.PyArray_DATA(radii))[k] = compute_min_radius(&self.items[k])
        return radii


cdef inline void add_pair(PairBlock pairs, const double* x, Py_ssize_t n, const double* y, Py_ssize_t m,
                          bint is_extreme) noexcept nogil:
    pairs.items[pairs.count] = make_pair(x, n, y, m, is_extreme)
    pairs.min_length = min(n, m) if pairs.count == 0 else min(n, m, pairs.min_length)
    pairs.count += 1


cdef cnp.ndarray copy_to_array(const Py_ssize_t* indices, int ndim, cnp.npy_intp* shape):
    cdef cnp.ndarray array = cnp.PyArray_EMPTY(ndim, shape, cnp.NPY_INTP, 0)
    if indices != NULL:
        memcpy(cnp.PyArray_DATA(array), indices, cnp.PyArray_NBYTES(array))
    return array


cdef Metric make_metric(int metric_type, double power, Py_ssize_t channel_count) noexcept:
    if channel_count == 1 and is_norm(metric_type):
        metric_type = CITYBLOCK
    return Metric(metric_type, power, channel_count, NULL, NULL, NULL, NULL, NULL, False)


cdef Py_ssize_t get_native_channel_count(object series) noexcept:
    """Return the channel count if the kernels can read `series` without conversion, otherwise 0."""
    if not cnp.PyArray_CheckExact(series):
        return 0
    cdef cnp.ndarray array = <cnp.ndarray>series
    if cnp.PyArray_TYPE(array) != cnp.NPY_DOUBLE or not cnp.PyArray_ISCARRAY_RO(array):
        return 0
    if not 1 <= cnp.PyArray_NDIM(array) <= 2 or not 0 < cnp.PyArray_DIM(array, 0) <= MAX_LENGTH:
        return 0
    return 1 if cnp.PyArray_NDIM(array) == 1 else cnp.PyArray_DIM(array, 1)


cpdef PairBlock create_pair(x, y, int metric_type, double power, bint allows_nan=False):
    """Create a pair, or return None unless both series are contiguous float64 with equal channel counts.

    Values must also be finite, or NaN if that is allowed. A low-level callable accepts any value.
    """
    cdef Py_ssize_t channel_count = get_native_channel_count(x)
    if channel_count == 0 or channel_count != get_native_channel_count(y):
        return None
    cdef const double* x_values = <double*>cnp.PyArray_DATA(<cnp.ndarray>x)
    cdef const double* y_values = <double*>cnp.PyArray_DATA(<cnp.ndarray>y)
    cdef Py_ssize_t n = cnp.PyArray_DIM(<cnp.ndarray>x, 0), m = cnp.PyArray_DIM(<cnp.ndarray>y, 0)
    cdef MagnitudeClass magnitudes = max(classify_series(x_values, n * channel_count, allows_nan),
                                         classify_series(y_values, m * channel_count, allows_nan))
    if magnitudes == NOT_FINITE and metric_type != LOW_LEVEL:
        return None
    cdef PairBlock pairs = PairBlock.__new__(PairBlock)
    pairs.reserve(1)
    pairs.owners = (x, y)
    pairs.metric = make_metric(metric_type, power, channel_count)
    add_pair(pairs, x_values, n, y_values, m, magnitudes == EXTREME)
    return pairs


cdef object convert_short_series(object series):
    """Convert a short real array, or a short list of floats and small ints, to float64. Return other input as is."""
    if cnp.PyArray_CheckExact(series):
        if cnp.PyArray_TYPE(series) > cnp.NPY_DOUBLE or cnp.PyArray_SIZE(series) > MAX_CONVERTED_SIZE:
            return series
    elif type(series) is not list or len(<list>series) > MAX_CONVERTED_SIZE:
        return series
    else:
        for item in <list>series:
            if not (type(item) is float or (type(item) is int and -MAX_LENGTH < item < MAX_LENGTH)):
                return series
    return cnp.PyArray_FROM_OTF(series, cnp.NPY_DOUBLE, cnp.NPY_ARRAY_IN_ARRAY)


def create_pair_fast(x, y, dist):
    """Create a pair for the common case, or return None: `dist` is None or a name, and the layout is unambiguous."""
    metric_type = METRIC_TYPES_BY_NAME.get(dist) if dist is None or type(dist) is str else None
    if metric_type is None:
        return None
    cdef PairBlock pair = create_pair(x, y, metric_type, 0)
    if pair is None:
        pair = create_pair(convert_short_series(x), convert_short_series(y), metric_type, 0)
    return pair if pair is not None and pair.items.n > 1 else None


def create_cost_matrix_pair(cnp.ndarray costs):
    """Create a pair from a contiguous float32 or float64 cost matrix."""
    cdef PairBlock pairs = PairBlock.__new__(PairBlock)
    pairs.reserve(1)
    pairs.owners = costs
    pairs.metric = make_metric(FLOAT32_MATRIX if cnp.PyArray_TYPE(costs) == cnp.NPY_FLOAT else FLOAT64_MATRIX, 0, 1)
    add_pair(pairs, <double*>cnp.PyArray_DATA(costs), costs.shape[0], NULL, costs.shape[1], False)
    return pairs


def create_block(xs, ys, const Py_ssize_t[::1] x_indices, const Py_ssize_t[::1] y_indices, int metric_type,
                 double power):
    """Create a block that pairs series x_indices[k] of `xs` with series y_indices[k] of `ys`, both validated."""
    cdef const double[:, ::1] x_frames = xs.frames, y_frames = ys.frames
    cdef const Py_ssize_t[::1] x_offsets = xs.offsets, y_offsets = ys.offsets
    cdef const Py_ssize_t[::1] x_lengths = xs.lengths, y_lengths = ys.lengths
    cdef const unsigned char[::1] x_magnitudes = xs.magnitudes, y_magnitudes = ys.magnitudes
    cdef Py_ssize_t k, x_index, y_index, n, m, min_length = MAX_LENGTH, differences = 0
    cdef bint is_extreme
    cdef PairBlock pairs = PairBlock.__new__(PairBlock)
    pairs.reserve(x_indices.shape[0])
    cdef Pair* items = pairs.items
    pairs.owners = (xs, ys)
    pairs.metric = make_metric(metric_type, power, x_frames.shape[1])
    with nogil:
        for k in range(x_indices.shape[0]):
            x_index = x_indices[k]
            y_index = y_indices[k]
            n = x_lengths[x_index]
            m = y_lengths[y_index]
            is_extreme = (x_magnitudes[x_index] == EXTREME) | (y_magnitudes[y_index] == EXTREME)
            items[k] = make_pair(&x_frames[x_offsets[x_index], 0], n, &y_frames[y_offsets[y_index], 0], m, is_extreme)
            min_length = min(min_length, n, m)
            differences |= (n ^ items.n) | (m ^ items.m) | is_extreme
    pairs.count = x_indices.shape[0]
    pairs.min_length = min_length
    pairs.is_uniform = not differences
    return pairs


include "callables.pxi"
