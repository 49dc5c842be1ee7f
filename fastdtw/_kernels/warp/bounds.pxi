# Lower bounds. LB_Keogh sums the cost from each point of x to its envelope, the range of y in that row of the window.
# Bounds add the distance's own point costs in path order, so rounding cannot raise them above the distance.

cdef double SCALED_MARGIN = 1 - 1e-11  # a scaled norm may round a smaller difference to a larger cost


cdef inline void merge_ranges(double* out, const double* lower, const double* upper, const double* other_lower,
                              const double* other_upper, Py_ssize_t width) noexcept nogil:
    """Write the union of two ranges. A range is `width` lower limits followed by `width` upper limits."""
    cdef Py_ssize_t k
    for k in range(width):
        out[k] = min_double(lower[k], other_lower[k])
    for k in range(width):
        out[width + k] = max_double(upper[k], other_upper[k])


cdef inline int compute_envelope(FillContext* context, WritePointer ranges, ReadPointer values, Py_ssize_t width,
                                 WritePointer suffixes, WritePointer running_range) except -1 nogil:
    """Write the range of values[start:stop] for each row of the window. `suffixes` has capacity for m ranges.

    This is van Herk's method: a row is a tabulated suffix plus a running prefix. It takes constant time per row, with
    no data-dependent branch.
    """
    cdef Pair pair = context.pair[0]
    cdef Py_ssize_t i, j, start = 0, split = 0, stop = 0
    cdef const double* row
    cdef double* suffix
    for i in range(pair.n):
        # No path goes left of an earlier start. A decreasing stop is widened, which only loosens the bound.
        start = max(start, get_row_start(&pair, i))
        for j in range(stop, get_row_stop(&pair, i) if start < split else 0):
            row = values + j * width
            merge_ranges(running_range, running_range, running_range + width, row, row, width)
        stop = max(stop, get_row_stop(&pair, i))
        if start >= split:
            split = stop
            row = values + (stop - 1) * width
            merge_ranges(running_range, row, row, row, row, width)
            copy_doubles(suffixes + 2 * (stop - 1) * width, running_range, 2 * width)
            for j in range(stop - 2, start - 1, -1):
                row = values + j * width
                suffix = suffixes + 2 * j * width
                merge_ranges(suffix, suffix + 2 * width, suffix + 3 * width, row, row, width)
        suffix = suffixes + 2 * start * width
        merge_ranges(ranges + 2 * i * width, suffix, suffix + width, running_range, running_range + width, width)
    return record_work(&context.poller, (pair.n + pair.m) * width)


cdef inline double clip_value(double value, double lower, double upper) noexcept nogil:
    return min_double(max_double(value, lower), upper)


cdef double compute_kim_bound(FillContext* context) except -1 nogil:
    cdef const Pair* pair = context.pair
    cdef Py_ssize_t channel_count = context.metric.channel_count
    cdef double first = sum_pointwise_costs(context, pair.x, pair.y, 0, 1, NULL)
    if pair.n == pair.m == 1:
        return first
    return first + sum_pointwise_costs(context, pair.x + (pair.n - 1) * channel_count,
                                       pair.y + (pair.m - 1) * channel_count, 0, 1, NULL)


cdef inline double compute_keogh_bound(FillContext* context, Py_ssize_t channel_count) except -1 nogil:
    cdef const Pair* pair = context.pair
    cdef double* ranges = allocate_doubles(&context.scratch, 2 * (pair.n + pair.m + 1) * channel_count)
    cdef double* suffixes = ranges + 2 * pair.n * channel_count
    cdef double running_range[2]
    cdef Py_ssize_t i, c
    if channel_count == 1:
        compute_envelope(context, ranges, pair.y, 1, suffixes, running_range)
    else:
        compute_envelope(context, ranges, pair.y, channel_count, suffixes, suffixes + 2 * pair.m * channel_count)
    for i in range(pair.n):  # the nearest point of each range overwrites the ranges already read
        for c in range(channel_count):
            ranges[i * channel_count + c] = clip_value(pair.x[i * channel_count + c], ranges[2 * i * channel_count + c],
                                                       ranges[(2 * i + 1) * channel_count + c])
    return sum_pointwise_costs(context, pair.x, ranges, channel_count, pair.n,
                               NULL) * (1 if is_monotonic(context.metric.metric_type) else SCALED_MARGIN)


def compute_lower_bound(PairBlock pairs not None, CompiledSteps steps not None, bint use_envelope):
    """Compute LB_Keogh for the first pair or, without `use_envelope`, the cost of its first and last cells."""
    cdef FillContext context
    cdef double bound
    pairs.check_not_empty()
    init_context(&context, pairs, steps, False)
    try:
        with nogil:
            prepare_pairs(&context, pairs)
            select_pair(&context, pairs, 0)
            if not use_envelope or uses_unit_vectors(context.metric.metric_type) or context.metric.cost_periods != NULL:
                bound = compute_kim_bound(&context)
            elif context.metric.channel_count == 1:
                bound = compute_keogh_bound(&context, 1)
            else:
                bound = compute_keogh_bound(&context, context.metric.channel_count)
            if bound == INFINITY:
                raise_overflow(&context)
    finally:
        release_context(&context)
    return bound


cdef inline void sum_envelope_costs(int metric_type, FillContext* context, WritePointer out, const double** xs,
                                    ReadPointer ranges, WritePointer excesses, ReadPointer zeros) noexcept nogil:
    """Set out[r][k] to the bound of xs[r] against the envelope in lane k."""
    cdef double totals[STRIP_ROWS]
    cdef double costs[STRIP_ROWS]
    cdef double x[LANE_ROWS]
    cdef double excess
    cdef Py_ssize_t i, c, k, r, index, channel_count = context.metric.channel_count if metric_type == BUFFERED else 1
    for k in range(STRIP_ROWS):
        totals[k] = 0
    for i in range(context.pair.n):
        for c in range(channel_count):
            index = (2 * i * channel_count + c) * LANES
            for r in range(LANE_ROWS):
                x[r] = xs[r][i * channel_count + c] * get_channel_scale(&context.metric, c)
            for k in range(LANES):
                for r in range(LANE_ROWS):
                    excess = x[r] - clip_value(x[r], ranges[index + k], ranges[index + channel_count * LANES + k])
                    if metric_type == BUFFERED:
                        excesses[c * STRIP_ROWS + r * LANES + k] = excess
                    else:
                        totals[r * LANES + k] += compute_scalar_cost(metric_type, excess)
        if metric_type == BUFFERED:
            compute_block_costs(costs, excesses, zeros, 0, &context.metric)
            for k in range(STRIP_ROWS):
                totals[k] += costs[k]
    for k in range(STRIP_ROWS):
        out[k] = totals[k]


def compute_keogh_bounds(PairBlock template not None, const double[:, ::1] x_frames, const Py_ssize_t[::1] x_offsets,
                         const double[:, ::1] y_frames, const Py_ssize_t[::1] y_offsets, double[:, ::1] out):
    """Set out[b, a] to LB_Keogh of series a of x against the envelope of series b of y, one envelope per lane.

    Every pair has the lengths, the window and the metric of the first pair of `template`. The metric may have scales,
    but no periods, and may not use unit vectors or the sphere.
    """
    template.check_not_empty()
    cdef FillContext context
    cdef Py_ssize_t group, x_group, a, b, j, k, r, x_count = x_offsets.shape[0], y_count = y_offsets.shape[0]
    cdef Py_ssize_t channel_count = template.metric.channel_count
    cdef Py_ssize_t n = template.items.n * channel_count
    cdef Py_ssize_t m = template.items.m * channel_count
    cdef const double* xs[LANE_ROWS]
    cdef const double* y
    cdef double totals[STRIP_ROWS]
    cdef double* ys
    cdef double* ranges
    cdef double* workspace
    cdef double* zeros
    init_context(&context, template, None, False)
    try:
        with nogil:
            ys = allocate_filled(&context.scratch, m * LANES, 0)
            zeros = allocate_filled(&context.scratch, LANES, 0)
            ranges = allocate_doubles(&context.scratch, 2 * n * LANES)
            workspace = allocate_doubles(&context.scratch, 2 * m * LANES + channel_count * STRIP_ROWS)
            for group in range((y_count + LANES - 1) // LANES):
                b = group * LANES
                for k in range(min(LANES, y_count - b)):
                    y = &y_frames[y_offsets[b + k], 0]
                    for j in range(m):
                        ys[j * LANES + k] = y[j]
                    if context.metric.scales != NULL:
                        for j in range(m):
                            ys[j * LANES + k] *= context.metric.scales[j % channel_count]
                compute_envelope(&context, ranges, ys, channel_count * LANES, workspace, workspace + 2 * m * LANES)
                for x_group in range((x_count + LANE_ROWS - 1) // LANE_ROWS):
                    a = x_group * LANE_ROWS
                    for r in range(LANE_ROWS):
                        xs[r] = &x_frames[x_offsets[min(a + r, x_count - 1)], 0]
                    if not is_scalar_cost(&context.metric):
                        sum_envelope_costs(BUFFERED, &context, totals, xs, ranges, workspace, zeros)
                    elif context.metric.metric_type == CITYBLOCK:
                        sum_envelope_costs(CITYBLOCK, &context, totals, xs, ranges, workspace, zeros)
                    else:
                        sum_envelope_costs(SQEUCLIDEAN, &context, totals, xs, ranges, workspace, zeros)
                    for k in range(min(LANES, y_count - b)):
                        for r in range(min(LANE_ROWS, x_count - a)):
                            out[b + k, a + r] = totals[r * LANES + k]
                    record_cells(&context.poller, n * STRIP_ROWS, 0.2)
    finally:
        release_context(&context)
