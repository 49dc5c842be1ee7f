# The last lower bound for z-normalized subsequences: their standard DTW in single precision, minus its rounding error.
# Envelopes eliminate nothing on noisy series. This costs a fraction of an exact alignment, since a vector holds twice
# as many lanes and consecutive subsequences need no transposition.

cdef extern from *:
    ctypedef float* FloatWritePointer "float *__restrict"
    ctypedef const float* FloatReadPointer "const float *__restrict"

cdef enum:
    MAX_WARPING_BOUND_VALUES = 1 << 16  # per subsequence; keeps the rounding error small
    ANTIDIAGONALS_PER_CHECK = 16

# For the subsequences that start in one chunk of `length` points. Arrays are [channel][index]
cdef struct LowerBoundState:
    Py_ssize_t length, channel_count, stride
    const double* query  # [point][channel]
    const Py_ssize_t* order  # the query's points, by decreasing expected contribution to the bound
    double* query_ranges  # [point][lower, upper][channel]
    double* values  # minus a point that all these subsequences share, so that an offset loses no precision
    double* lowers  # the envelope of `values`
    double* uppers
    double* means
    double* factors  # 1 / standard deviation; 0 if constant, and NaN if rounding makes that uncertain

cdef struct WarpingBound:
    Py_ssize_t radius
    float* query  # [point][channel]
    float* values  # [point][channel][lane], z-normalized
    float* remaining_costs  # [point][lane]: LB_Keogh of the points after this one
    float* cells  # [j - i][lane], for the last two antidiagonals; j - i runs from -radius - 1 to radius + 1


cdef int init_warping_bound(WarpingBound* bound, const LowerBoundState* state, Py_ssize_t radius,
                            Arena* arena) except -1 nogil:
    cdef Py_ssize_t size = state.length * state.channel_count
    bound.radius = radius
    bound.values = <float*>allocate(arena, (size + state.length + 2 * radius + 3) * LANES, sizeof(float))
    bound.remaining_costs = bound.values + size * LANES
    bound.cells = bound.remaining_costs + (state.length + radius + 1) * LANES
    return 0


cdef inline void normalize_point(int metric_type, FloatWritePointer out, FloatWritePointer totals, ReadPointer values,
                                 ReadPointer means, ReadPointer factors, float lower, float upper) noexcept nogil:
    """Z-normalize one value of each subsequence, and add its cost to the query's range."""
    cdef Py_ssize_t k
    cdef float point, nearest
    for k in range(LANES):
        out[k] = point = <float>((values[k] - means[k]) * factors[k])
        nearest = min_floating(point if point > lower else lower, upper)
        totals[k] += compute_scalar_cost(metric_type, point - nearest)


cdef inline void load_float_lanes(int metric_type, const WarpingBound* bound, const LowerBoundState* state,
                                  Py_ssize_t channel_count, Py_ssize_t first) noexcept nogil:
    cdef float totals[LANES]
    cdef Py_ssize_t j, c, k, index
    for k in range(LANES):
        totals[k] = 0
    for j in range(state.length - 1, -1, -1):
        vectorize_inner_loop()
        for k in range(LANES):
            bound.remaining_costs[j * LANES + k] = totals[k]
        for c in range(channel_count):
            index = c * state.stride + first
            normalize_point(metric_type, bound.values + (j * channel_count + c) * LANES, totals,
                            state.values + index + j, state.means + index, state.factors + index,
                            <float>state.query_ranges[2 * j * channel_count + c],
                            <float>state.query_ranges[(2 * j + 1) * channel_count + c])


cdef inline void fill_float_cell(int metric_type, FloatWritePointer cell, FloatReadPointer left, FloatReadPointer up,
                                 FloatReadPointer x, FloatReadPointer ys, Py_ssize_t channel_count) noexcept nogil:
    """Replace a cell with the next one on its diagonal."""
    cdef Py_ssize_t c, k
    cdef float costs[LANES]
    for k in range(LANES):
        costs[k] = compute_scalar_cost(metric_type, ys[k] - x[0])
    for c in range(1, channel_count):
        vectorize_inner_loop()
        for k in range(LANES):
            costs[k] += compute_scalar_cost(metric_type, ys[c * LANES + k] - x[c])
    for k in range(LANES):
        cell[k] = accumulate_standard(costs[k], left[k], up[k], cell[k])


cdef inline void update_minima(FloatWritePointer minima, FloatReadPointer cell, FloatReadPointer costs) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(LANES):
        minima[k] = min_floating(cell[k] + costs[k], minima[k])


cdef inline bint bound_by_warping(int metric_type, const WarpingBound* bound, const LowerBoundState* state,
                                  Py_ssize_t channel_count, Py_ssize_t first, WritePointer limits,
                                  WritePointer bounds) noexcept nogil:
    """Tighten `bounds` as `bound_lanes` does. An antidiagonal's cells are independent, which hides latency."""
    cdef float minima[LANES]
    cdef double totals[LANES]
    cdef Py_ssize_t i, k, d, t, reach, length = state.length, last = 2 * length - 2, radius = bound.radius
    cdef float* cells = bound.cells
    # No z-normalized value exceeds sqrt(length), and a path has fewer than `term_count` terms.
    cdef double term_count = 2.0 * length * channel_count
    cdef double factor = 1 - 1e-4 - term_count * FLT_EPSILON, slack = 2 * term_count * sqrt(length) * FLT_EPSILON
    load_float_lanes(metric_type, bound, state, channel_count, first)
    for k in range(-(radius + 1) * LANES, (radius + 2) * LANES):
        cells[k] = 0 if 0 <= k < LANES else INFINITY
    for t in range(last + 1):
        reach = min(t, last - t, radius - ((radius + t) & 1))
        for i in range((t - reach) >> 1, ((t + reach) >> 1) + 1):
            vectorize_inner_loop()
            d = t - 2 * i
            fill_float_cell(metric_type, cells + d * LANES, cells + (d - 1) * LANES, cells + (d + 1) * LANES,
                            bound.query + i * channel_count, bound.values + (t - i) * channel_count * LANES,
                            channel_count)
        if t % ANTIDIAGONALS_PER_CHECK != ANTIDIAGONALS_PER_CHECK - 1 and t < last:
            continue
        for k in range(LANES):
            minima[k] = INFINITY
        reach = min(t, last - t, radius)
        for d in range(-reach, reach + 1):  # every path passes through one of these cells
            vectorize_inner_loop()
            update_minima(minima, cells + d * LANES, bound.remaining_costs + ((t + d) >> 1) * LANES)
        for k in range(LANES):
            totals[k] = minima[k] * factor - slack
        if not has_lane_within(totals, 1, limits):
            return False
    for k in range(LANES):
        limits[k] = limits[k] if totals[k] <= limits[k] else -1.0
        bounds[k] = max_double(totals[k], bounds[k])
    return True
