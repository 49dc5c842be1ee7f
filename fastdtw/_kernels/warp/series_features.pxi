# The values that preparation derives from one series: transformed frames, and the extra inputs of the cell rules.

cdef enum:
    SPHERE_CHANNELS = 3

cdef double RADIANS_PER_DEGREE = M_PI / 180


cdef inline bint transforms_channels(const Metric* metric) noexcept nogil:
    return metric.scales != NULL or metric.cost_periods != NULL or uses_sphere(metric.metric_type)


cdef inline double get_channel_scale(const Metric* metric, Py_ssize_t channel) noexcept nogil:
    return metric.scales[channel] if metric.scales != NULL else 1.0


cdef const double* transform_channels(FillContext* context, const double* source,
                                      Py_ssize_t length) except NULL nogil:
    """Return the frames with periods and scales applied or, for a metric on the sphere, as unit vectors."""
    cdef const Metric* metric = &context.metric
    cdef Py_ssize_t i, c, channel_count = context.layout.raw_channel_count
    cdef double latitude, longitude, period, scale
    if not transforms_channels(metric):
        return source
    cdef double* out = allocate_doubles(&context.scratch, length * channel_count)
    if uses_sphere(metric.metric_type):
        for i in range(length):
            latitude = source[2 * i] * RADIANS_PER_DEGREE
            longitude = reduce_angle(source[2 * i + 1], 360) * RADIANS_PER_DEGREE
            out[SPHERE_CHANNELS * i] = cos(latitude) * cos(longitude)
            out[SPHERE_CHANNELS * i + 1] = cos(latitude) * sin(longitude)
            out[SPHERE_CHANNELS * i + 2] = sin(latitude)
    elif metric.periods == NULL:
        for i in range(length):
            for c in range(channel_count):
                out[i * channel_count + c] = source[i * channel_count + c] * metric.scales[c]
    else:
        for c in range(channel_count):
            period = metric.periods[c]
            scale = get_channel_scale(metric, c)
            for i in range(length):
                out[i * channel_count + c] = reduce_angle(source[i * channel_count + c], period) * scale
    return out


cdef void write_unit_vector(double* out, const double* frame, Py_ssize_t channel_count) noexcept nogil:
    """Write the frame's unit vector, and an extra channel that marks a zero frame."""
    cdef Py_ssize_t c
    cdef double max_magnitude = 0, squares = 0, scale
    for c in range(channel_count):
        max_magnitude = max_double(max_magnitude, fabs(frame[c]))
    out[channel_count] = 0.0 if max_magnitude > 0 else 4.0
    max_magnitude = max_magnitude if max_magnitude > 0 else 1.0
    for c in range(channel_count):
        out[c] = frame[c] / max_magnitude
        squares += out[c] * out[c]
    scale = 1.0 / sqrt(max_double(squares, 1.0))
    for c in range(channel_count):
        out[c] *= scale


cdef inline void write_direction(double* out, const double* frame, const double* previous, Py_ssize_t channel_count,
                                 const double* periods) noexcept nogil:
    """Write frame - previous, scaled exactly so that its products with differences stay in range."""
    cdef Py_ssize_t c
    cdef double max_magnitude = 0
    for c in range(channel_count):
        out[c] = wrap_difference(frame[c] - previous[c], get_period(periods, c))
        max_magnitude = max_double(max_magnitude, fabs(out[c]))
    for c in range(channel_count):
        out[c] *= compute_exp2(-min_double(get_exponent(max_magnitude), 1000))


cdef int write_neighbor_features(FillContext* context, double* frames, const double* source,
                                 Py_ssize_t length) except -1 nogil:
    """Write the parts of each prepared frame that depend on the previous frame. These rules have no gap frame."""
    cdef FrameLayout layout = context.layout
    cdef Py_ssize_t i, channel_count = layout.raw_channel_count
    cdef const double* frame
    cdef double* out
    for i in range(length):
        frame = source + i * channel_count
        out = frames + i * layout.size
        if reads_diagonal_cost(context.steps.rule):
            copy_strided(out + layout.previous, 1, out - layout.size if i > 0 else out, layout.skip)
        if reads_turns(context.steps.rule):
            write_direction(out + layout.direction, frame, frame - channel_count if i > 0 else frame, channel_count,
                            context.metric.cost_periods)
            copy_strided(out + layout.raw, 1, frame, channel_count if layout.raw else 0)
        record_work(&context.poller, 5.0 * layout.size)
    return 0


cdef int write_skips(FillContext* context, double* frames, Py_ssize_t length, bint is_y) except -1 nogil:
    """Write each frame's skip cost. The first frame's is 0: it is the gap frame, or has no predecessor."""
    cdef Py_ssize_t i, size = context.layout.size, stride = 0 if reads_gaps(context.steps.rule) else size
    cdef double* skips = frames + context.layout.skip
    cdef double* skip_costs
    cdef const double* gap = NULL
    cdef const double* frame
    skips[0] = 0
    if is_built_in(&context.metric):
        sum_pointwise_costs(context, frames + size, frames, stride, length - 1, skips + size)
    elif context.metric.metric_type == LOW_LEVEL:
        for i in range(1, length):
            frame = frames + (i - 1) * stride
            if is_y:
                skips[i * size] = call_low_level_cost(context, frame, frames + i * size, -1, i - context.border)
            else:
                skips[i * size] = call_low_level_cost(context, frames + i * size, frame, i - context.border, -1)
    else:
        skip_costs = allocate_doubles(&context.scratch, length)
        if reads_gaps(context.steps.rule):
            gap = &context.steps.parameters[0]
        with gil:
            (<PairBlock>context.pairs).compute_skip_costs(is_y, gap, skip_costs + context.border)
        for i in range(1, length):
            skips[i * size] = skip_costs[i]
    return 0


cdef Py_ssize_t mark_missing_frames(FillContext* context, double* frames, const double* source,
                                    Py_ssize_t length) noexcept nogil:
    """Write each frame's skip: NaN if it is missing, inf if the previous one is, else 0. Return the observed count."""
    cdef Py_ssize_t i, c, nan_count, observed_count = 0, channel_count = context.layout.raw_channel_count
    cdef bint is_missing, follows_missing = False
    cdef bint needs_all_channels = (uses_unit_vectors(context.metric.metric_type)
                                    or uses_sphere(context.metric.metric_type))
    cdef double* frame
    if context.layout.skip == channel_count == 1 and is_built_in(&context.metric):
        # Random gaps would make branches mispredict.
        frames[1] = 0 * source[0]
        observed_count = source[0] == source[0]
        for i in range(1, length):
            frames[2 * i + 1] = 0 * source[i] + zero_if(source[i - 1] == source[i - 1], INFINITY)
            observed_count += source[i] == source[i]
        return observed_count
    for i in range(length):
        frame = frames + i * context.layout.size
        nan_count = 0
        for c in range(channel_count):
            nan_count += source[i * channel_count + c] != source[i * channel_count + c]
        is_missing = nan_count > 0 if needs_all_channels else nan_count == channel_count
        context.metric.has_partial_frames |= nan_count > 0 and not is_missing
        if is_missing:
            fill_doubles(frame, context.layout.skip + 1, NAN)
        else:
            frame[context.layout.skip] = INFINITY if follows_missing else 0
            observed_count += 1
        follows_missing = is_missing
    return observed_count


cdef double compute_scale_cost(FillContext* context, const double* frames, Py_ssize_t length,
                               double fraction) except? -1 nogil:
    """Return the cost from the mean of prepared `frames` to a frame `fraction` standard deviations above it."""
    cdef Py_ssize_t i, c, size = context.layout.size, channel_count = context.metric.channel_count
    cdef double* means = allocate_doubles(&context.scratch, 2 * channel_count)
    cdef double* shifted = means + channel_count
    cdef double* deviations = allocate_doubles(&context.scratch, length)
    cdef double period, mean, variance, scale
    for c in range(channel_count):
        period = get_period(context.metric.cost_periods, c)
        mean = variance = 0
        scale = 1e-300  # deviations are divided by their maximum, so that no square leaves the range
        deviations[0] = 0
        for i in range(1, length):
            deviations[i] = wrap_difference(frames[i * size + c] - frames[c], period)
            scale = max_double(fabs(deviations[i]), scale)
        for i in range(length):
            deviations[i] /= scale
            mean += deviations[i]
        mean /= length
        for i in range(length):
            variance += (deviations[i] - mean) * (deviations[i] - mean)
        # A built-in cost depends only on the difference, which an origin at 0 keeps exact.
        means[c] = 0 if is_built_in(&context.metric) else frames[c] + scale * mean
        shifted[c] = means[c] + fraction * scale * sqrt(variance / length)
    if is_built_in(&context.metric):
        return sum_pointwise_costs(context, means, shifted, 0, 1, NULL)
    return call_low_level_cost(context, means, shifted, -1, -1)
