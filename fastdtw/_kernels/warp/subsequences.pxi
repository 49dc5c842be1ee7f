# Fixed-length subsequences of a series: z-normalization, and pruning by lower bounds as in the UCR Suite (Rakthanmanon
# et al., 2012). Consecutive subsequences share the lanes, so their points are loaded contiguously.

# a standard deviation below this fraction of the mean is rounding error
cdef double CONSTANT_TOLERANCE = 4 * DBL_EPSILON


cdef inline double sum_deviations(bint is_squared, ReadPointer values, Py_ssize_t count, double shift) noexcept nogil:
    cdef double sums[LANES]
    cdef Py_ssize_t j, k
    for k in range(LANES):
        sums[k] = 0
    for j in range(count // LANES):
        vectorize_inner_loop()
        for k in range(LANES):
            sums[k] += (values[j * LANES + k] - shift) * (values[j * LANES + k] - shift if is_squared else 1.0)
    for j in range(count // LANES * LANES, count):
        sums[0] += (values[j] - shift) * (values[j] - shift if is_squared else 1.0)
    for k in range(1, LANES):
        sums[0] += sums[k]
    return sums[0]


cdef inline void normalize_channel(WritePointer out, ReadPointer values, Py_ssize_t count, Py_ssize_t stride,
                                   bint is_extreme) noexcept nogil:
    cdef Py_ssize_t j
    cdef double max_magnitude = 0, scale = 1
    if is_extreme:
        for j in range(count):
            max_magnitude = max_double(max_magnitude, fabs(values[j * stride]))
        scale = compute_exp2(-min_double(get_exponent(max_magnitude), 1000))
    cdef double pivot = values[0] * scale
    for j in range(count):
        out[j] = values[j * stride] * scale - pivot
    cdef double mean = sum_deviations(False, out, count, 0) / count
    cdef double std = sqrt(sum_deviations(True, out, count, mean) / count)
    cdef double factor = 1 / std if std > CONSTANT_TOLERANCE * fabs(pivot + mean) else 0.0
    for j in range(count):
        out[j] = (out[j] - mean) * factor


def normalize_subsequences(const double[:, ::1] frames, const Py_ssize_t[::1] starts, bint is_extreme,
                           double[:, :, ::1] out):
    """Set out[k] to the z-normalized subsequence from starts[k]. A constant channel becomes zeros."""
    cdef Py_ssize_t k, c, length = out.shape[1], channel_count = out.shape[2]
    cdef Arena arena = Arena(NULL)
    cdef double* channel = allocate_doubles(&arena, length)
    with nogil:
        for k in range(starts.shape[0]):
            if channel_count == 1:
                normalize_channel(&out[k, 0, 0], &frames[starts[k], 0], length, 1, is_extreme)
                continue
            for c in range(channel_count):
                normalize_channel(channel, &frames[starts[k], c], length, channel_count, is_extreme)
                copy_strided(&out[k, 0, c], channel_count, channel, length)
    release_arena(&arena)


cdef void compute_sliding_moments(WritePointer means, WritePointer factors, ReadPointer values, Py_ssize_t length,
                                  double pivot) noexcept nogil:
    """Compute each subsequence's mean and scale as a suffix sum plus a prefix sum, which avoids cancellation."""
    cdef Py_ssize_t s
    cdef double total = 0, squares = 0, mean, variance, min_std, factor
    for s in range(length - 1, -1, -1):
        total = total + values[s]
        squares = squares + values[s] * values[s]
        means[s] = total
        factors[s] = squares
    total = squares = 0
    for s in range(1, length):
        total = total + values[length - 1 + s]
        squares = squares + values[length - 1 + s] * values[length - 1 + s]
        means[s] = means[s] + total
        factors[s] = factors[s] + squares
    cdef double inverse_length = 1.0 / length, tolerance = 4 * CONSTANT_TOLERANCE
    for s in range(length):
        mean = means[s] * inverse_length
        squares = factors[s] * inverse_length
        variance = squares - mean * mean
        min_std = tolerance * (pivot + mean)
        factor = 1 / sqrt(variance) if variance > min_std * min_std else NAN
        means[s] = mean
        factors[s] = 0.0 if squares == 0 else factor


cdef inline void add_envelope_costs(int metric_type, bint is_reversed, WritePointer totals, ReadPointer values,
                                    ReadPointer uppers, ReadPointer means, ReadPointer factors, double lower,
                                    double upper) noexcept nogil:
    """Add the cost from each subsequence's point to the query's range or, if reversed, from `lower` to their ranges."""
    cdef Py_ssize_t k
    cdef double point
    for k in range(LANES):
        point = (values[k] - means[k]) * factors[k]
        if is_reversed:
            totals[k] += compute_scalar_cost(metric_type,
                                             lower - clip_value(lower, point, (uppers[k] - means[k]) * factors[k]))
        else:
            totals[k] += compute_scalar_cost(metric_type, point - clip_value(point, lower, upper))


cdef inline bint bound_lanes(int metric_type, bint is_reversed, const LowerBoundState* state, Py_ssize_t first,
                             WritePointer limits, WritePointer bounds) noexcept nogil:
    """Compute LB_Keogh, abandoning it once every lane is pruned. A pruned lane gets the limit -1."""
    cdef double totals[LANES]
    cdef Py_ssize_t k, c, j, rank, point_count = 0, channel_count = state.channel_count, index
    for k in range(LANES):
        totals[k] = 0
    while point_count < state.length:
        for c in range(channel_count):
            index = c * state.stride + first
            for rank in range(point_count, min(point_count + 8, state.length)):
                vectorize_inner_loop()
                j = state.order[rank]
                add_envelope_costs(metric_type, is_reversed, totals,
                                   (state.lowers if is_reversed else state.values) + index + j,
                                   state.uppers + index + j, state.means + index, state.factors + index,
                                   state.query[j * channel_count + c] if is_reversed
                                   else state.query_ranges[2 * j * channel_count + c],
                                   state.query_ranges[(2 * j + 1) * channel_count + c])
        point_count += 8
        if not has_lane_within(totals, 1, limits):
            return False
    for k in range(LANES):
        limits[k] = limits[k] if totals[k] <= limits[k] else -1.0
        bounds[k] = max_double(totals[k], bounds[k])
    return True


cdef int compute_band_envelope(FillContext* context, double* ranges, const double* values, Py_ssize_t count,
                               Py_ssize_t width, Py_ssize_t radius, Py_ssize_t* bounds,
                               double* workspace) except -1 nogil:
    cdef Pair band = make_pair(NULL, count, NULL, count, False)
    cdef Pair* pair = context.pair
    cdef Py_ssize_t i
    for i in range(count):
        bounds[i] = max(i - radius, 0)
        bounds[count + i] = min(i + radius + 1, count)
    band.starts = bounds
    band.stops = bounds + count
    context.pair = &band
    if width == 1:
        compute_envelope(context, ranges, values, 1, workspace, workspace + 2 * count)
    else:
        compute_envelope(context, ranges, values, width, workspace, workspace + 2 * count * width)
    context.pair = pair
    return 0


cdef inline int bound_chunk(int metric_type, FillContext* context, LowerBoundState* state, Py_ssize_t count,
                            Py_ssize_t radius, double limit, ReadPointer start_limits, bint* has_envelope,
                            Py_ssize_t* rows, double* workspace, const WarpingBound* warping,
                            double* out) except -1 nogil:
    cdef double limits[LANES]
    cdef double bounds[LANES]
    cdef Py_ssize_t group, first, k, c, j, point_count = count + state.length - 1
    cdef bint has_candidate
    fill_doubles(out, count, INFINITY)
    for group in range((count + LANES - 1) // LANES):
        first = group * LANES
        for k in range(LANES):
            limits[k] = max_double(limit, start_limits[first + k]) if first + k < count else -1.0
            bounds[k] = 0
        has_candidate = bound_lanes(metric_type, False, state, first, limits, bounds)
        if has_candidate and not has_envelope[0]:
            for c in range(state.channel_count):
                compute_band_envelope(context, workspace, state.values + c * state.stride, point_count, 1, radius, rows,
                                      workspace + 2 * point_count)
                for j in range(point_count):
                    state.lowers[c * state.stride + j] = workspace[2 * j]
                    state.uppers[c * state.stride + j] = workspace[2 * j + 1]
                has_envelope[0] = True
        has_candidate = has_candidate and bound_lanes(metric_type, True, state, first, limits, bounds)
        if has_candidate and warping.values != NULL:
            if state.channel_count == 1:
                has_candidate = bound_by_warping(metric_type, warping, state, 1, first, limits, bounds)
            else:
                has_candidate = bound_by_warping(metric_type, warping, state, state.channel_count, first, limits,
                                                 bounds)
            record_work(&context.poller, 2.0 * (2 * radius + 1) * state.length * state.channel_count)
        if has_candidate:
            for k in range(min(LANES, count - first)):
                out[first + k] = bounds[k] if limits[k] >= 0 else INFINITY
        record_work(&context.poller, 5.0 * state.length * state.channel_count)
    return 0


cdef inline double add_cutoff_tolerance(double cutoff, Py_ssize_t length, bint normalize) noexcept nogil:
    cdef double tolerance = 1e-9 + 1e-14 * length * length
    return cutoff * (1 + tolerance) + (tolerance if normalize else 0)


cdef int bound_queries(PairBlock template, const double* queries, const Py_ssize_t* orders, Py_ssize_t query_count,
                       const double[:, ::1] frames, bint normalize, const double* query_cutoffs,
                       const double* start_cutoffs, double* out, Py_ssize_t start_count, bint use_warping) except -1:
    """Do the work of `bound_subsequence_pairs`. `start_cutoffs` may be NULL."""
    template.check_not_empty()
    cdef Py_ssize_t q, c, j, chunk, first, count, radius = 0, length = template.items.n, channel_count = frames.shape[1]
    cdef Py_ssize_t query_size = length * channel_count
    cdef Py_ssize_t stride = compute_padded_stride(2 * length + LANES), size = channel_count * stride
    cdef LowerBoundState state = LowerBoundState(length, channel_count, stride, NULL, NULL, NULL, NULL, NULL, NULL,
                                                 NULL, NULL)
    cdef double pivot, scale, limit
    cdef bint has_envelope
    cdef Py_ssize_t* rows
    cdef double* workspace
    cdef double* start_limits
    cdef const double* scaled_queries
    cdef double* bounds
    cdef double* all_ranges
    cdef double* ranges
    cdef float* float_queries = NULL
    cdef WarpingBound warping = WarpingBound(0, NULL, NULL, NULL, NULL)
    cdef FillContext context
    init_context(&context, template, None, False)
    try:
        with nogil:
            state.values = allocate_filled(&context.scratch, 5 * size, 0)
            state.lowers = state.values + size
            state.uppers = state.values + 2 * size
            state.means = state.values + 3 * size
            state.factors = state.values + 4 * size
            start_limits = allocate_filled(&context.scratch, length + LANES, -INFINITY)
            scaled_queries = transform_channels(&context, queries, query_count * length)
            all_ranges = allocate_doubles(&context.scratch, 2 * query_count * query_size)
            rows = allocate_indices(&context.scratch, 4 * length)
            workspace = allocate_doubles(&context.scratch, 5 * size)
            for j in range(length):
                radius = max(radius, j - get_row_start(context.pair, j), get_row_stop(context.pair, j) - 1 - j)
            for q in range(query_count):
                state.query = scaled_queries + q * query_size
                ranges = all_ranges + 2 * q * query_size
                compute_band_envelope(&context, ranges, state.query, length, channel_count, radius, rows, workspace)
                for c in range(2):  # every path includes the first and the last cell, which gives LB_Kim
                    copy_doubles(ranges + c * channel_count, state.query, channel_count)
                    copy_doubles(ranges + (2 * length - 2 + c) * channel_count,
                                 state.query + (length - 1) * channel_count, channel_count)
            if use_warping and normalize and context.metric.scales == NULL and query_size <= MAX_WARPING_BOUND_VALUES:
                init_warping_bound(&warping, &state, radius, &context.scratch)
                float_queries = <float*>allocate(&context.scratch, query_count * query_size, sizeof(float))
                for j in range(query_count * query_size):
                    float_queries[j] = <float>scaled_queries[j]
            for chunk in range((start_count + length - 1) // length):
                first = chunk * length
                count = min(length, start_count - first)
                for c in range(channel_count):
                    pivot = frames[first + length - 1, c] if normalize else 0
                    for j in range(count + length - 1):
                        state.values[c * stride + j] = frames[first + j, c] - pivot
                    if normalize:
                        compute_sliding_moments(state.means + c * stride, state.factors + c * stride,
                                                state.values + c * stride, length, pivot)
                    scale = get_channel_scale(&context.metric, c)
                    if not normalize:
                        fill_doubles(state.factors + c * stride, length, scale)
                    elif scale != 1:
                        for j in range(length):
                            state.factors[c * stride + j] *= scale
                if start_cutoffs != NULL:
                    for j in range(count):
                        start_limits[j] = add_cutoff_tolerance(start_cutoffs[first + j], length, normalize)
                has_envelope = False
                for q in range(query_count):
                    state.query = scaled_queries + q * query_size
                    state.order = orders + q * length
                    state.query_ranges = all_ranges + 2 * q * query_size
                    if float_queries != NULL:
                        warping.query = float_queries + q * query_size
                    limit = add_cutoff_tolerance(query_cutoffs[q], length, normalize)
                    bounds = out + q * start_count + first
                    if context.metric.metric_type == CITYBLOCK:
                        bound_chunk(CITYBLOCK, &context, &state, count, radius, limit, start_limits, &has_envelope,
                                    rows, workspace, &warping, bounds)
                    else:
                        bound_chunk(SQEUCLIDEAN, &context, &state, count, radius, limit, start_limits, &has_envelope,
                                    rows, workspace, &warping, bounds)
                for c in range(channel_count):
                    for j in range(count):
                        if not state.factors[c * stride + j] >= 0:  # too close to constant for the bound to be valid
                            for q in range(query_count):
                                out[q * start_count + first + j] = 0
    finally:
        release_context(&context)
    return 0


def bound_subsequence_pairs(PairBlock template not None, const double[:, :, ::1] queries,
                            const Py_ssize_t[:, ::1] orders, const double[:, ::1] frames, bint normalize,
                            const double[::1] query_cutoffs, const double[::1] start_cutoffs, double[:, ::1] out,
                            bint use_warping):
    """Set out[q, s] to an approximate lower bound from query q to the subsequence from s.

    It is inf if the distance provably exceeds both query_cutoffs[q] and start_cutoffs[s]. The first pair of `template`
    has the length and the window. Its metric must be a sum over channels, with no periods, and no value may be extreme.
    `use_warping` adds a bound that needs all channels to share one path.
    """
    bound_queries(template, &queries[0, 0, 0], &orders[0, 0], queries.shape[0], frames, normalize, &query_cutoffs[0],
                  &start_cutoffs[0], &out[0, 0], out.shape[1], use_warping)


def bound_subsequences(PairBlock template not None, const Py_ssize_t[::1] order, const double[:, ::1] frames,
                       bint normalize, double cutoff, double[::1] out, bint use_warping=False):
    """Bound one query, the x of the first pair of `template`, as `bound_subsequence_pairs` does."""
    bound_queries(template, template.items.x, &order[0], 1, frames, normalize, &cutoff, NULL, &out[0], out.shape[0],
                  use_warping)
