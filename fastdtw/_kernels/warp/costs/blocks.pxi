# Bulk computation of point costs: for a block of lanes, along rows, or frame by frame.

cdef enum:
    # With many channels y exceeds the cache, so each chunk of y is used for many rows before it is evicted.
    MIN_CACHED_CHANNELS = 96
    CACHED_ROWS = 32


cdef void compute_block_costs(WritePointer out, ReadPointer xs, ReadPointer ys, Py_ssize_t y_stride,
                              const Metric* metric) noexcept nogil:
    dispatch_lane_costs(LANE_ROWS, LANES, out, LANES, xs, STRIP_ROWS, ys, y_stride, metric)


cdef void compute_lane_costs(WritePointer out, ReadPointer xs, ReadPointer ys, Py_ssize_t stride,
                             const Metric* metric) noexcept nogil:
    """Compute the costs of LANES frames of x, each against the corresponding frame of y."""
    dispatch_lane_costs(1, LANES, out, 0, xs, stride, ys, stride, metric)


cdef inline double call_low_level_cost(FillContext* context, const double* a, const double* b, Py_ssize_t i,
                                       Py_ssize_t j) except? -1 nogil:
    cdef double cost = context.metric.function(a, b, context.metric.channel_count, context.metric.data)
    record_work(&context.poller, 200.0 * context.metric.channel_count)  # a pessimistic estimate
    if not cost >= COST_FLOOR:
        with gil:
            raise_invalid_cost(cost, i, j, "")
    return cost


cdef inline int check_costs(const FillContext* context, ReadPointer costs, Py_ssize_t count) except -1 nogil:
    """Validate costs as they are read from a matrix, since a separate pass would take as long as the fill."""
    cdef Py_ssize_t k, part, quarter = (count + 3) // 4
    cdef uint64_t bits, signs = 0
    cdef double min_cost = COST_FLOOR
    for k in range(quarter):
        for part in range(4):  # four independent, possibly overlapping streams hide the latency
            bits = to_bits(costs[part * (count - quarter) // 3 + k] - min_cost)
            signs |= bits | (to_bits(INFINITY) - bits)
    if signs >> 63:
        with gil:
            (<PairBlock>context.pairs).check_cost_matrix()
    return 0


cdef inline bint is_cost_matrix(const Metric* metric) noexcept nogil:
    return metric.metric_type == FLOAT64_MATRIX or metric.metric_type == FLOAT32_MATRIX


cdef int load_custom_costs(FillContext* context, Py_ssize_t i, Py_ssize_t start, Py_ssize_t stop,
                           double* out) except -1 nogil:
    """Write the user-defined costs of row i from `start` to `stop`. A missing frame's are NaN, without a call."""
    cdef Py_ssize_t j, size = context.frame_stride, skip = context.layout.skip
    if not reads_missing(context.steps.rule):
        return evaluate_custom_costs(context, i, start, stop, out)
    for j in range(start, stop):
        if isnan(context.pair.x[i * size + skip] + context.pair.y[j * size + skip]):
            out[j - start] = NAN
        else:
            evaluate_custom_costs(context, i, j, j + 1, out + j - start)
    return 0


cdef int evaluate_custom_costs(FillContext* context, Py_ssize_t i, Py_ssize_t start, Py_ssize_t stop,
                               double* out) except -1 nogil:
    """Read the matrix or call the function for row i from `start` to `stop`. Costs against a gap frame are 0."""
    cdef const Pair* pair = context.pair
    cdef Py_ssize_t j, border = context.border, size = context.frame_stride
    if context.metric.metric_type == ZERO_COST or i < border:
        fill_doubles(out, stop - start, 0)
        return 0
    if start < border:
        out[0] = 0
        out += 1
        start += 1
    cdef Py_ssize_t first = (i - border) * (pair.m - border) + start - border
    cdef const float* float32_costs = <const float*>pair.x
    if context.metric.metric_type == FLOAT64_MATRIX:
        copy_doubles(out, pair.x + first, stop - start)
        check_costs(context, out, stop - start)
    elif context.metric.metric_type == FLOAT32_MATRIX:
        for j in range(stop - start):
            out[j] = float32_costs[first + j]
        check_costs(context, out, stop - start)
    elif context.metric.metric_type == LOW_LEVEL:
        for j in range(start, stop):
            out[j - start] = call_low_level_cost(context, pair.x + i * size, pair.y + j * size, i - border, j - border)
    else:
        with gil:
            (<PairBlock>context.pairs).compute_row_costs(i - border, start - border, stop - border, out)
        record_work(&context.poller, 20_000.0 * (stop - start))  # a pessimistic estimate
    return 0


cdef struct RowSource:
    double* xs  # the frames of the current rows, channel-major
    double* ys  # all of y, channel-major
    Py_ssize_t stride  # between the channels of `ys`, and between two rows of costs
    double* cached_costs  # for many channels, otherwise NULL: the costs of CACHED_ROWS rows, in the rectangle below
    Py_ssize_t first_row, stop_row, start, stop


cdef inline bint should_cache_rows(const FillContext* context) noexcept nogil:
    if not is_built_in(&context.metric):
        return False
    return (context.metric.channel_count >= MIN_CACHED_CHANNELS
            and context.pair.cell_count > 2 * CACHED_ROWS * context.pair.n)


cdef int init_row_source(FillContext* context, RowSource* source) except -1 nogil:
    cdef const Pair* pair = context.pair
    cdef Py_ssize_t j, channel_count = context.metric.channel_count
    source.stride = compute_padded_stride(pair.m + LANES)
    source.cached_costs = NULL
    source.stop_row = 0
    if not is_built_in(&context.metric):
        return 0
    if should_cache_rows(context):
        source.cached_costs = allocate_doubles(&context.scratch, CACHED_ROWS * source.stride)
    source.xs = allocate_doubles(&context.scratch, (CACHED_ROWS if source.cached_costs != NULL else 2) * channel_count)
    source.ys = allocate_rows(context, channel_count * source.stride, 0)
    if context.frame_stride == 1:
        copy_doubles(source.ys, pair.y, pair.m)
        return 0
    for j in range(pair.m):
        copy_strided(source.ys + j, source.stride, pair.y + j * context.frame_stride, channel_count)
    return 0


cdef inline void compute_scalar_row(int metric_type, WritePointer out, double x, ReadPointer ys, Py_ssize_t start,
                                    Py_ssize_t stop) noexcept nogil:
    """Compute one row of scalar costs, in whole aligned groups of LANES columns."""
    cdef Py_ssize_t group, k
    for group in range(start // LANES, (stop + LANES - 1) // LANES):
        vectorize_inner_loop()
        for k in range(LANES):
            out[group * LANES + k] = compute_scalar_cost(metric_type, x - ys[group * LANES + k])


cdef int compute_cost_rows_in_pairs(FillContext* context, const RowSource* source, Py_ssize_t i, Py_ssize_t row_count,
                                    Py_ssize_t start, Py_ssize_t stop, double* out) except -1 nogil:
    """Compute rows of built-in costs two at a time. `source.xs` is [row pair][channel][row]."""
    cdef Py_ssize_t r, j = start, stride = source.stride, channel_count = context.metric.channel_count
    for r in range(row_count):
        copy_strided(source.xs + r // 2 * 2 * channel_count + r % 2, 2, context.pair.x + (i + r) * context.frame_stride,
                     channel_count)
    while j < stop:
        for r in range(0, row_count - 1, 2):
            dispatch_lane_costs(2, 1, out + r * stride + j, stride, source.xs + r * channel_count, 2, source.ys + j,
                                stride, &context.metric)
        if row_count % 2:
            dispatch_lane_costs(1, 1, out + (row_count - 1) * stride + j, stride,
                                source.xs + (row_count - 1) * channel_count, 2, source.ys + j, stride, &context.metric)
        if row_count > 2:
            record_work(&context.poller, row_count * LANES * estimate_cost_ns(&context.metric))
        j += LANES
    return 0


cdef const double* get_cached_row(FillContext* context, RowSource* source, Py_ssize_t i, Py_ssize_t start,
                                  Py_ssize_t stop) except NULL nogil:
    cdef Py_ssize_t row
    if not (i < source.stop_row and source.first_row <= i and source.start <= start and stop <= source.stop):
        source.first_row = i
        source.stop_row = min(i + CACHED_ROWS, context.pair.n)
        source.start = start
        source.stop = stop
        for row in range(i, source.stop_row):  # give each row's window the same margin as row i's
            source.start = min(source.start,
                               max(get_row_start(context.pair, row) + start - get_row_start(context.pair, i), 0))
            source.stop = max(source.stop,
                              min(get_row_stop(context.pair, row) + stop - get_row_stop(context.pair, i),
                                  context.pair.m))
        compute_cost_rows_in_pairs(context, source, i, source.stop_row - i, source.start, source.stop,
                                   source.cached_costs)
    return source.cached_costs + (i - source.first_row) * source.stride


cdef inline int load_row_costs(FillContext* context, RowSource* source, Py_ssize_t i, int row_count, Py_ssize_t start,
                               Py_ssize_t stop, double* out) except -1 nogil:
    """Set out[r * source.stride + j] to the cost of cell (i + r, j), for 1 or 2 rows. May write more columns."""
    cdef Py_ssize_t r
    cdef double* row
    cdef double x
    if is_scalar_cost(&context.metric) and row_count == 1:
        x = context.pair.x[i * context.frame_stride]
        if context.metric.metric_type == CITYBLOCK:
            compute_scalar_row(CITYBLOCK, out, x, source.ys, start, stop)
        else:
            compute_scalar_row(SQEUCLIDEAN, out, x, source.ys, start, stop)
        return 0
    if is_built_in(&context.metric) and source.cached_costs == NULL:
        return compute_cost_rows_in_pairs(context, source, i, row_count, start, stop, out)
    for r in range(row_count):
        row = out + r * source.stride + start
        if is_built_in(&context.metric):
            copy_doubles(row, get_cached_row(context, source, i + r, start, stop) + start, stop - start)
        else:
            load_custom_costs(context, i + r, start, stop, row)
    return 0


cdef double sum_pointwise_costs(FillContext* context, const double* x, const double* y, Py_ssize_t y_stride,
                                Py_ssize_t count, double* out) except -1 nogil:
    """Sum the built-in costs of x[k] against y[k], in the order of a diagonal path.

    Unless `out` is NULL, it receives each cost, with a stride of one frame.
    """
    cdef Py_ssize_t k, lane_count
    cdef Py_ssize_t first = 0
    cdef Py_ssize_t channel_count = context.metric.channel_count
    cdef Py_ssize_t x_stride = context.frame_stride
    cdef double costs[LANES]
    cdef double total = 0
    if is_scalar_cost(&context.metric) and out == NULL:
        for k in range(count):
            total += compute_scalar_cost(context.metric.metric_type, x[k * x_stride] - y[k * y_stride])
        return total
    cdef double* frames = allocate_filled(&context.scratch, 2 * channel_count * LANES, 0)
    while first < count:
        lane_count = min(count - first, LANES)
        for k in range(lane_count):
            copy_strided(frames + k, LANES, x + (first + k) * x_stride, channel_count)
            copy_strided(frames + channel_count * LANES + k, LANES, y + (first + k) * y_stride, channel_count)
        compute_lane_costs(costs, frames, frames + channel_count * LANES, LANES, &context.metric)
        for k in range(lane_count):
            total += costs[k]
        if out != NULL:
            for k in range(lane_count):
                out[(first + k) * x_stride] = costs[k]
        record_work(&context.poller, 4 * lane_count * estimate_cost_ns(&context.metric))
        first += lane_count
    return total
