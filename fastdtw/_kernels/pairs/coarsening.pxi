# Downsampling of series, for the coarse levels of FastDTW.


cdef inline void average_groups(WritePointer out, ReadPointer values, Py_ssize_t length, Py_ssize_t channel_count,
                                Py_ssize_t factor, double scale) noexcept nogil:
    """Write `length` frames, each the mean of `factor` input frames. Sums are scaled by `scale` against overflow."""
    cdef Py_ssize_t i, c, k
    cdef double total
    for i in range(length):
        for c in range(channel_count):
            total = values[i * factor * channel_count + c] * scale
            for k in range(1, factor):
                total += values[(i * factor + k) * channel_count + c] * scale
            out[i * channel_count + c] = total / (factor * scale)


cdef void coarsen_series(double* out, const double* values, Py_ssize_t length, Py_ssize_t channel_count,
                         Py_ssize_t factor, bint is_extreme) noexcept nogil:
    if factor == 2 and channel_count == 1:
        average_groups(out, values, length, 1, 2, 1)
    elif factor == 2:
        average_groups(out, values, length, channel_count, 2, 1)
    else:
        average_groups(out, values, length, channel_count, factor, 1)
    if is_extreme and classify_values(out, length * channel_count) == NOT_FINITE:
        average_groups(out, values, length, channel_count, factor, 1.0 / 2147483648.0)


cdef void average_angles(double* out, const double* values, Py_ssize_t length, Py_ssize_t factor,
                         const Metric* metric) noexcept nogil:
    """Overwrite the periodic channels of a coarsened series with means that wrap around each group's first value."""
    cdef Py_ssize_t i, c, k, channel_count = metric.channel_count
    cdef const double* group
    cdef double total
    for c in range(channel_count):
        if metric.periods[c] == INFINITY:
            continue
        for i in range(length):
            group = values + i * factor * channel_count + c
            total = 0
            for k in range(1, factor):
                total += reduce_angle(group[k * channel_count] - group[0], metric.periods[c])
            out[i * channel_count + c] = group[0] + total / factor


cdef bint are_series_equal(const Pair* pair, Py_ssize_t channel_count) noexcept nogil:
    cdef Py_ssize_t k
    if pair.n != pair.m:
        return False
    for k in range(pair.n * channel_count):
        if pair.x[k] != pair.y[k]:
            return False
    return True


cdef void init_coarse_block(PairBlock coarse, PairBlock fine, Py_ssize_t x_factor, Py_ssize_t y_factor) noexcept:
    coarse.metric = fine.metric
    coarse.callback = fine.callback
    coarse.is_coarse = True
    coarse.ends = fine.ends
    coarse.thread_count = fine.thread_count
    coarse.x_factor = x_factor
    coarse.y_factor = y_factor
    coarse.owners = fine
    coarse.root_current_index = fine.root_current_index


cdef int coarsen_block(PairBlock fine, PairBlock coarse) except -1 nogil:
    cdef Py_ssize_t k, n, m, frame_count = 0, channel_count = fine.metric.channel_count
    cdef const Pair* pair
    for k in range(fine.count):
        frame_count += fine.items[k].n // coarse.x_factor + fine.items[k].m // coarse.y_factor
    cdef double* out = allocate_doubles(&coarse.arena, frame_count * channel_count)
    for k in range(fine.count):
        pair = &fine.items[k]
        n = pair.n // coarse.x_factor
        m = pair.m // coarse.y_factor
        coarsen_series(out, pair.x, n, channel_count, coarse.x_factor, pair.is_extreme)
        coarsen_series(out + n * channel_count, pair.y, m, channel_count, coarse.y_factor, pair.is_extreme)
        if fine.metric.periods != NULL:
            average_angles(out, pair.x, n, coarse.x_factor, &fine.metric)
            average_angles(out + n * channel_count, pair.y, m, coarse.y_factor, &fine.metric)
        add_pair(coarse, out, n, out + n * channel_count, m, pair.is_extreme)
        out += (n + m) * channel_count
        coarse.items[k].has_equal_series = (pair.has_equal_series if fine.is_coarse
                                            else are_series_equal(pair, channel_count))
    return 0
