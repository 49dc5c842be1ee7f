# The backward pass of soft-DTW. Each cell's path probability is distributed to its three predecessors by the softmin
# weights of the forward pass. Long pairs record the weights for one segment of antidiagonals at a time, from
# checkpoints.

cdef struct BackwardState:
    double* flows[3]  # antidiagonal d is in slot d % 3: [move][row], its probabilities times its weights
    Py_ssize_t size  # the stride between two moves
    double* probabilities  # of the current antidiagonal, from its first row
    double* x_sums  # in the layout of SoftState.xs and SoftState.ys
    double* y_sums  # or NULL
    double* expected  # NULL, or an (n, m) matrix that receives the probabilities


cdef inline void propagate_probabilities(WritePointer probabilities, WritePointer via_up, WritePointer via_left,
                                         WritePointer via_diagonal, ReadPointer weights, ReadPointer from_below,
                                         ReadPointer from_right, ReadPointer from_diagonal,
                                         Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t block, k, index
    cdef double probability
    for block in range(round_up(count, WIDTH) // WIDTH):
        vectorize_inner_loop()
        for k in range(WIDTH):
            index = block * WIDTH + k
            probability = (from_below[index + 1] + from_right[index]) + from_diagonal[index + 1]
            probability = probability if (probability > get_probability_floor()) & (index < count) else 0.0
            probabilities[index] = probability
            via_up[index] = probability * weights[3 * block * WIDTH + k]
            via_left[index] = probability * weights[(3 * block + 1) * WIDTH + k]
            via_diagonal[index] = probability * weights[(3 * block + 2) * WIDTH + k]


cdef int backpropagate_antidiagonal(FillContext* context, SoftState* soft, BackwardState* backward, Py_ssize_t number,
                                    Span rows, const double* weights) except -1 nogil:
    cdef Py_ssize_t c, k, i = rows.begin, count = rows.end - i, size = backward.size, m = context.pair.m
    cdef Py_ssize_t column = m - 1 - number + i  # in the reversed y
    cdef double* output = backward.flows[number % 3] + i
    cdef const double* following = backward.flows[(number + 1) % 3] + i
    propagate_probabilities(backward.probabilities, output, output + size, output + 2 * size, weights, following,
                            following + size, backward.flows[(number + 2) % 3] + i + 2 * size, count)
    for k in range(3):
        output[k * size - 1] = output[k * size + count] = 0
    if soft.is_mirrored and number % 2:  # the mirror image of a move to the left is a move up
        output[count] = output[size + count - 1]
    if backward.expected != NULL:
        for k in range(count):
            backward.expected[(i + k) * m + number - i - k] = backward.probabilities[k]
        return record_work(&context.poller, 5.0 * count)
    cdef const double* xs
    cdef const double* ys
    # The derivatives of these two metrics do not depend on the cost.
    if context.metric.metric_type != SQEUCLIDEAN and context.metric.metric_type != CITYBLOCK:
        compute_antidiagonal_costs(context, soft, number, rows)
    for c in range(context.layout.raw_channel_count):
        xs = soft.xs + c * soft.stride + i
        ys = soft.ys + c * soft.stride + column
        if context.metric.cost_periods != NULL:  # the forward pass's buffers are free, and hold x - y and 0
            for k in range(round_up(count, WIDTH)):
                soft.mantissas[k] = wrap_difference(xs[k] - ys[k], context.metric.cost_periods[c])
                soft.exponents[k] = 0
            xs = soft.mantissas
            ys = soft.exponents
        add_derivatives(backward.x_sums + c * soft.stride + i,
                        backward.y_sums + c * soft.stride + column if backward.y_sums != NULL else NULL,
                        backward.probabilities, xs, ys, soft.costs, round_up(count, WIDTH), &context.metric)
    return record_work(&context.poller, count * (1 + 2 * estimate_cost_ns(&context.metric)))


cdef void transfer_antidiagonals(SoftState* soft, const Span* rows, Py_ssize_t number, double* saved, Py_ssize_t size,
                                 bint is_saving) noexcept nogil:
    """Save or restore the two antidiagonals before `number`, with their padding. `rows` is offset by two."""
    cdef Py_ssize_t k, count
    cdef Antidiagonal* antidiagonal
    for k in range(2):
        antidiagonal = &soft.antidiagonals[(number + 1 + k) % 3]
        antidiagonal.rows = rows[number + k]
        count = antidiagonal.rows.end - antidiagonal.rows.begin + 2
        transfer_checkpoint(antidiagonal.mantissas + antidiagonal.rows.begin - 1, saved + 2 * k * size, count,
                            is_saving)
        transfer_checkpoint(antidiagonal.exponents + antidiagonal.rows.begin - 1, saved + (2 * k + 1) * size, count,
                            is_saving)


cdef int run_backward_pass(FillContext* context, SoftState* soft, BackwardState* backward) except -1 nogil:
    """Compute the distance and, if it is finite, backpropagate through every antidiagonal."""
    cdef Pair* pair = context.pair
    cdef Py_ssize_t number, segment, offset, max_width = 0, cell_count = 0, count = pair.n + pair.m - 1
    cdef Span* rows = <Span*>allocate(&context.scratch, count + 2, sizeof(Span))
    rows[0] = rows[1] = Span(0, 0)
    rows += 2
    for number in range(count):
        rows[number] = get_next_rows(pair, soft, rows[number - 1], number)
        max_width = max(max_width, round_up(rows[number].end - rows[number].begin, WIDTH))
        cell_count += round_up(rows[number].end - rows[number].begin, WIDTH)
    cdef Py_ssize_t length = count  # of a segment. If several are needed, short ones stay in the cache
    if cell_count > THRESHOLDS.max_soft_recorded_cells:
        length = min(max(THRESHOLDS.max_soft_recorded_cells // 16 // max_width, <Py_ssize_t>sqrt(count)), count)
    cdef Py_ssize_t segment_count = (count + length - 1) // length, saved_size = max_width + 2
    cdef double* saved = allocate_doubles(&context.scratch, segment_count * 4 * saved_size)
    cdef double* weights = allocate_doubles(&context.scratch, 3 * min(length * max_width, cell_count))
    for number in range((segment_count - 1) * length + 1):
        if number % length == 0:
            transfer_antidiagonals(soft, rows - 2, number, saved + number // length * 4 * saved_size, saved_size, True)
        if number < (segment_count - 1) * length:
            fill_antidiagonal(context, soft, number, NULL)
    backward.flows[(count + 1) % 3][2 * backward.size + pair.n] = 1  # into the last cell, from the corner after it
    for segment in range(segment_count - 1, -1, -1):
        transfer_antidiagonals(soft, rows - 2, segment * length, saved + segment * 4 * saved_size, saved_size, False)
        offset = 0
        for number in range(segment * length, min((segment + 1) * length, count)):
            fill_antidiagonal(context, soft, number, weights + offset)
            offset += 3 * round_up(rows[number].end - rows[number].begin, WIDTH)
        if segment == segment_count - 1:
            pair.distance = get_soft_cost(soft, count - 1, pair.n - 1)
        if pair.distance == INFINITY:
            return 0
        for number in range(min((segment + 1) * length, count) - 1, segment * length - 1, -1):
            offset -= 3 * round_up(rows[number].end - rows[number].begin, WIDTH)
            backpropagate_antidiagonal(context, soft, backward, number, rows[number], weights + offset)
    return 0


cdef void add_frame_gradient(const FillContext* context, double* out, double weight, const double* sums,
                             const double* prepared, Py_ssize_t stride, const double* source) noexcept nogil:
    """Add a frame's gradient to `out`. `sums` is relative to the `prepared` frame, which may be a unit vector."""
    cdef Py_ssize_t c, channel_count = context.layout.raw_channel_count
    cdef double projection = 0, length = 0, latitude, longitude, radial
    if uses_sphere(context.metric.metric_type):
        latitude = source[0] * RADIANS_PER_DEGREE
        longitude = source[1] * RADIANS_PER_DEGREE
        radial = sums[0] * cos(longitude) + sums[stride] * sin(longitude)
        out[0] += weight * RADIANS_PER_DEGREE * (sums[2 * stride] * cos(latitude) - radial * sin(latitude))
        out[1] += weight * RADIANS_PER_DEGREE * (sums[stride] * prepared[0] - sums[0] * prepared[stride])
        return
    if uses_unit_vectors(context.metric.metric_type):
        for c in range(channel_count):
            projection += prepared[c * stride] * sums[c * stride]
            length += prepared[c * stride] * source[c] * get_channel_scale(&context.metric, c)
        weight = weight / length if length > 0 else 0.0
    for c in range(channel_count):
        out[c] += (weight * get_channel_scale(&context.metric, c)
                   * (sums[c * stride] - projection * prepared[c * stride]))


cdef int compute_soft_gradient(FillContext* context, const Pair* source, double weight, double* dx, double* dy,
                               double* expected) except -1 nogil:
    """Add `weight` times the gradients to `dx` and `dy`, or write the expected alignment. Each may be NULL."""
    cdef Py_ssize_t k, j, channel_count = context.layout.raw_channel_count
    cdef Py_ssize_t input_size = context.input_channel_count
    cdef SoftState soft
    cdef BackwardState backward
    init_soft_state(context, &soft, dx != NULL and dx == dy)
    weight *= 2 if soft.is_mirrored else 1
    backward.size = round_up(source.n, LANES) + 2 * LANES
    backward.expected = expected
    backward.probabilities = allocate_rows(context, 10 * backward.size, 0)
    for k in range(3):
        backward.flows[k] = backward.probabilities + (3 * k + 1) * backward.size + LANES
    backward.x_sums = allocate_rows(context, 2 * channel_count * soft.stride, 0)
    backward.y_sums = backward.x_sums + channel_count * soft.stride if dy != NULL else NULL
    run_backward_pass(context, &soft, &backward)
    if dx != NULL:
        for k in range(source.n):
            add_frame_gradient(context, dx + k * input_size, weight, backward.x_sums + k, soft.xs + k, soft.stride,
                               source.x + k * input_size)
    if dy != NULL:
        for k in range(source.m):
            j = source.m - 1 - k
            add_frame_gradient(context, dy + k * input_size, weight, backward.y_sums + j, soft.ys + j, soft.stride,
                               source.y + k * input_size)
    return 0
