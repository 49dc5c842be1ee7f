# The state that all traversals share.

cdef enum:
    LANE_ROWS = 4  # rows that each lane keeps in registers
    STRIP_ROWS = LANE_ROWS * LANES
    LAG = 4  # steps by which each lane of a strip trails the lane above, which hides store latency
    PREVIOUS = -1  # the index of the padding before a row

cdef struct Span:  # of columns, or of a strip's steps
    Py_ssize_t begin, end

cdef struct FrameLayout:  # of a prepared frame: the metric's channels, then the extra inputs of the cell rule
    Py_ssize_t size
    Py_ssize_t skip  # the cost to the frame before, or to the gap frame
    Py_ssize_t previous  # the metric's channels of the frame before
    Py_ssize_t direction  # the difference from the previous frame, scaled by a power of two
    Py_ssize_t raw, raw_channel_count  # the frame after scaling and wrapping, but before normalization

cdef struct FillContext:
    Pair* items  # some of the block's pairs, or copies of them whose frames have been prepared
    Py_ssize_t first_index, count  # their range in the block
    Pair* pair  # the current pair
    Metric metric
    Py_ssize_t input_channel_count  # before preparation
    FrameLayout layout
    Py_ssize_t frame_stride  # the layout's size, negated while a pair is traversed in reverse
    Py_ssize_t border  # 1 if each series begins with a gap frame, otherwise 0
    const Steps* steps
    Endpoints ends
    bint needs_path, has_irregular_window
    bint is_upper_bound_pass  # such a pass is not reported as progress
    double cutoff  # infinite unless accumulated costs are nondecreasing
    Py_ssize_t thread_count
    PyObject* pairs
    Arena scratch  # for the current pair
    Arena arena  # for `items`
    InterruptPoller poller


cdef inline bint reads_skips(int rule) noexcept nogil:
    return reads_steps(rule) | reads_gaps(rule) | reads_missing(rule)


cdef inline FrameLayout make_frame_layout(int rule, Py_ssize_t cost_channel_count, Py_ssize_t raw_channel_count,
                                          bint shares_raw_channels) noexcept nogil:
    cdef FrameLayout layout
    layout.skip = cost_channel_count
    layout.raw_channel_count = raw_channel_count
    layout.previous = layout.skip + reads_skips(rule)
    layout.direction = layout.previous + reads_diagonal_cost(rule) * cost_channel_count
    layout.size = layout.direction + reads_turns(rule) * raw_channel_count
    layout.raw = 0 if shares_raw_channels else layout.size
    layout.size += 0 if shares_raw_channels else reads_turns(rule) * raw_channel_count
    return layout


cdef inline Py_ssize_t get_strip_step(Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    """Return the step at which a strip's sweep reaches cell (i, j)."""
    return j + <Py_ssize_t>(<size_t>i % STRIP_ROWS // LANE_ROWS) * LAG


cdef inline bint reads_frames(int rule) noexcept nogil:
    return reads_skips(rule) | reads_diagonal_cost(rule) | reads_turns(rule)


cdef inline bint is_built_in(const Metric* metric) noexcept nogil:
    """Return whether the metric is in the registry, which implies nonnegative costs."""
    return metric.metric_type < FLOAT64_MATRIX


cdef inline bint can_pair_overflow(const FillContext* context) noexcept nogil:
    return is_built_in(&context.metric) and (context.pair.is_extreme or can_overflow(context.metric.metric_type))


cdef int raise_overflow(const FillContext* context) except -1 with gil:
    subject = "the distance, or its ratio to gamma," if context.steps.rule == SOFT else "the distance"
    raise OverflowError(f"{subject} is too large for float64; scale both series down")


cdef inline Py_ssize_t get_boundary_width(const FillContext* context) noexcept nogil:
    """Return the width of `Endpoints.input_boundary` and `Endpoints.output_boundary`."""
    return max(context.steps.max_column_step, 1)


cdef double* allocate_rows(FillContext* context, Py_ssize_t count, double value) except NULL nogil:
    """Allocate and fill scratch memory as long as a series, polling for interrupts during the page faults."""
    cdef double* values = allocate_doubles(&context.scratch, count)
    cdef Py_ssize_t offset = 0, size
    while offset < count:
        size = min(count - offset, 1 << 20)
        fill_doubles(values + offset, size, value)
        record_work(&context.poller, 4.0 * size)
        offset += size
    return values


cdef inline Py_ssize_t compute_padded_stride(Py_ssize_t count) noexcept nogil:
    """Return a stride of at least `count` doubles that is an odd number of cache lines, to avoid set conflicts."""
    return round_up(count, 8) | 8


cdef inline void transfer_checkpoint(double* live, double* saved, Py_ssize_t count, bint is_saving) noexcept nogil:
    copy_doubles(saved if is_saving else live, live if is_saving else saved, count)


cdef inline Span intersect_spans(Span a, Span b) noexcept nogil:
    """Return the common part of two spans. An empty result has `end` equal to `begin`."""
    cdef Py_ssize_t begin = max(a.begin, b.begin)
    return Span(begin, max(min(a.end, b.end), begin))
