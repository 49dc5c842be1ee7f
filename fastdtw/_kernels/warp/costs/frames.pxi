# Point costs for a block of lanes. Every traversal computes them here, in channel order, so all are bitwise identical.

cdef enum:
    BUFFERED = -1  # a value of `metric_type`: the costs of one step are precomputed
    TRANSPOSED = -2  # the costs of many steps are precomputed
    PERIODIC_OFFSET = 100  # added to a scalar cost's type if its one channel is periodic

cdef enum ChannelMode:  # a compile-time constant of the loops
    LINEAR
    PERIODIC  # differences are wrapped; prepared values lie within half a period of 0
    PARTIAL  # a channel with a NaN difference contributes the mean term of the others
    PERIODIC_PARTIAL


cdef inline bint has_single_term(const Metric* metric) noexcept nogil:
    return metric.channel_count == 1 and (metric.metric_type == CITYBLOCK or metric.metric_type == SQEUCLIDEAN)


cdef inline bint is_scalar_cost(const Metric* metric) noexcept nogil:
    """Return whether a cost is a single linear term, which is cheap enough to compute in the cell loop."""
    return has_single_term(metric) and metric.cost_periods == NULL


cdef inline floating compute_scalar_cost(int metric_type, floating difference) noexcept nogil:
    if metric_type == CITYBLOCK:
        return compute_cityblock_term(difference, 1)
    return compute_sqeuclidean_term(difference, 2)


cdef inline double estimate_cost_ns(const Metric* metric) noexcept nogil:
    """Return a pessimistic time per point cost in nanoseconds, for polling and routing."""
    return metric.channel_count * (5.0 if is_scaled(metric.metric_type) else 0.15)


cdef inline void copy_strided(double* out, Py_ssize_t stride, const double* frame, Py_ssize_t size) noexcept nogil:
    """Copy `size` values to `out` with a stride."""
    cdef Py_ssize_t c
    for c in range(size):
        out[c * stride] = frame[c]


cdef inline double scale_difference(double difference, double scale) noexcept nogil:
    return min_double(fabs(difference) / scale, 1.0)


cdef inline double get_period(const double* periods, Py_ssize_t channel) noexcept nogil:
    return periods[channel] if periods != NULL else INFINITY


cdef inline double subtract_values(ChannelMode mode, double a, double b, double period) noexcept nogil:
    """Return a - b or, if `mode` wraps differences, the distance around the circle."""
    return a - b if mode == LINEAR or mode == PARTIAL else min_double(period - fabs(a - b), fabs(a - b))


cdef inline void reduce_channel(int metric_type, ChannelMode mode, int row_count, int x_lane_count, bint is_first,
                                WritePointer totals, WritePointer counts, ReadPointer xs, ReadPointer ys,
                                ReadPointer scales, double power, double period) noexcept nogil:
    """Combine one channel's terms into `totals`. With partial frames, `counts` counts the observed channels."""
    cdef Py_ssize_t k, r, index
    cdef double difference, term
    cdef double logs[STRIP_ROWS]
    cdef bint is_missing
    if uses_logarithms(metric_type):  # separate loops have shorter dependency chains, which overlap better
        for r in range(row_count):
            for k in range(LANES):
                index = r * LANES + k
                difference = subtract_values(mode, xs[index if x_lane_count > 1 else r], ys[k], period)
                logs[index] = scale_difference(difference, scales[index])
        for index in range(row_count * LANES):
            logs[index] = compute_log(logs[index]) if logs[index] > 0 else -INFINITY
    for k in range(LANES):
        for r in range(row_count):
            index = r * LANES + k
            difference = subtract_values(mode, xs[index if x_lane_count > 1 else r], ys[k], period)
            is_missing = difference != difference
            if uses_logarithms(metric_type):
                difference = logs[index]
            elif is_scaled(metric_type):
                difference = scale_difference(difference, scales[index])
            term = compute_metric_term(metric_type, difference, power)
            if mode >= PARTIAL:
                term = zero_if(is_missing, term) if is_scaled(metric_type) else max_double(term, 0)
                counts[index] = (0 if is_first else counts[index]) + zero_if(is_missing, 1)
            if is_first:
                totals[index] = term
            else:
                totals[index] = max_double(totals[index], term) if uses_maximum(metric_type) else totals[index] + term


cdef inline void reduce_channels(int metric_type, ChannelMode mode, int row_count, int x_lane_count,
                                 WritePointer totals, WritePointer counts, ReadPointer xs, Py_ssize_t x_stride,
                                 ReadPointer ys, Py_ssize_t y_stride, ReadPointer scales,
                                 const Metric* metric) noexcept nogil:
    cdef Py_ssize_t c
    cdef double power = metric.power
    cdef const double* periods = metric.cost_periods
    reduce_channel(metric_type, mode, row_count, x_lane_count, True, totals, counts, xs, ys, scales, power,
                   get_period(periods, 0))
    for c in range(1, metric.channel_count):
        reduce_channel(metric_type, mode, row_count, x_lane_count, False, totals, counts, xs + c * x_stride,
                       ys + c * y_stride, scales, power, get_period(periods, c))


cdef inline void compute_metric_costs(int metric_type, ChannelMode mode, int row_count, int x_lane_count,
                                      WritePointer out, Py_ssize_t out_stride, ReadPointer xs, Py_ssize_t x_stride,
                                      ReadPointer ys, Py_ssize_t y_stride, const Metric* metric) noexcept nogil:
    """Set out[r][k] to the cost of xs[:, r, k] against ys[:, k]. With x_lane_count = 1, lanes share a row's frame.

    The cost is NaN if no channel is observed in both frames.
    """
    cdef double totals[STRIP_ROWS]
    cdef double counts[STRIP_ROWS]
    cdef double scales[STRIP_ROWS]
    cdef double total, cost, power = metric.power, channel_count = metric.channel_count
    cdef Py_ssize_t k, r, index
    if is_scaled(metric_type):
        reduce_channels(CHEBYSHEV, mode, row_count, x_lane_count, scales, counts, xs, x_stride, ys, y_stride, NULL,
                        metric)
    reduce_channels(metric_type, mode, row_count, x_lane_count, totals, counts, xs, x_stride, ys, y_stride, scales,
                    metric)
    for r in range(row_count):
        for k in range(LANES):
            index = r * LANES + k
            total = totals[index]
            if mode >= PARTIAL and not uses_maximum(metric_type):
                total *= channel_count / counts[index]
            cost = finalize_metric_cost(metric_type, total, power)
            if is_scaled(metric_type):
                cost = 0.0 if scales[index] == 0 else scales[index] * cost
            if mode >= PARTIAL and (uses_maximum(metric_type) or is_scaled(metric_type)):  # otherwise 0 * inf is NaN
                cost = cost if counts[index] > 0 else NAN
            out[r * out_stride + k] = cost


cdef inline void add_metric_derivatives(int metric_type, WritePointer x_sums, WritePointer y_sums, ReadPointer weights,
                                        ReadPointer xs, ReadPointer ys, ReadPointer costs, Py_ssize_t count,
                                        double power) noexcept nogil:
    """Add one channel's weighted cost derivatives with respect to x and to y, for `count` pairs of frames."""
    cdef Py_ssize_t block, k, index
    cdef double derivative
    for block in range(count // WIDTH):
        vectorize_inner_loop()
        for k in range(WIDTH):
            index = block * WIDTH + k
            derivative = weights[index] * compute_metric_derivative(metric_type, xs[index] - ys[index], costs[index],
                                                                    power)
            derivative = derivative if weights[index] > 0 else 0.0
            x_sums[index] += derivative
            if y_sums != NULL:
                y_sums[index] -= derivative
