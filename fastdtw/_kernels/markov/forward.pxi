# The forward algorithm. While all predicted probabilities have similar magnitudes, a frame is an ordinary matrix
# product on a shared scale. A frame at which that could underflow uses extended floats instead.

cdef double MIN_SHARED_EXPONENT = -100  # the minimum exponent with which predictions move to the shared scale
# predictions remain on the shared scale within these bounds, far above MIN_EXPONENT
cdef double MIN_SHARED_VALUE = 1e-90
cdef double MAX_SHARED_VALUE = 1e30
cdef double ENCODING_EXPONENT = -1000  # of the filtered probability below which values are compressed

cdef struct FilterState:
    ExtendedFloat predicted  # of each state, before the frame's emission
    double* next_predicted
    ExtendedFloat alpha  # of each state, after the frame's emission
    uint8_t* on_shared_scale  # [frame], for smoothing
    double* frame_data  # [frame][state], for smoothing: alpha's exponents or, on the shared scale, the predictions
    ExtendedFloat start, end
    double* last_posteriors


cdef int init_filter(ForwardContext* context, FilterState* filter_state, Py_ssize_t stored_frame_count) except -1 nogil:
    cdef Py_ssize_t padded_count = context.chain.padded_count
    cdef Arena* arena = &context.scratch
    allocate_extended(&filter_state.predicted, arena, padded_count)
    allocate_extended(&filter_state.alpha, arena, padded_count)
    allocate_extended(&filter_state.start, arena, padded_count)
    allocate_extended(&filter_state.end, arena, padded_count)
    convert_to_extended(filter_state.start.mantissas, filter_state.start.exponents, context.chain.log_start,
                        padded_count, 0)
    convert_to_extended(filter_state.end.mantissas, filter_state.end.exponents, context.chain.log_end, padded_count, 0)
    filter_state.next_predicted = allocate_doubles(arena, padded_count)
    filter_state.last_posteriors = allocate_doubles(arena, padded_count)
    filter_state.on_shared_scale = <uint8_t*>allocate(arena, stored_frame_count, 1)
    filter_state.frame_data = allocate_doubles(arena, stored_frame_count * padded_count)
    return 0


cdef inline ExtendedFloat offset_extended(ExtendedFloat extended, Py_ssize_t offset) noexcept nogil:
    return ExtendedFloat(extended.mantissas + offset, extended.exponents + offset)


cdef inline void multiply_rows(WritePointer out, ReadPointer a, ReadPointer b, Py_ssize_t block_count) noexcept nogil:
    cdef Py_ssize_t block, k
    for block in range(block_count):
        vectorize_inner_loop()
        for k in range(WIDTH):
            out[block * WIDTH + k] = a[block * WIDTH + k] * b[block * WIDTH + k]


cdef inline bint are_all_between(ReadPointer values, ReadPointer exempt, Py_ssize_t padded_count, double min_value,
                                 double max_value) noexcept nogil:
    cdef Py_ssize_t k, outside = 0
    for k in range(padded_count):
        outside += ((values[k] < min_value) & (exempt[k] == 0)) | (values[k] > max_value)
    return outside == 0


cdef inline void multiply_extended(WritePointer mantissas, WritePointer exponents, ReadPointer a_mantissas,
                                   ReadPointer a_exponents, ReadPointer b_mantissas, ReadPointer b_exponents,
                                   Py_ssize_t padded_count) noexcept nogil:
    cdef Py_ssize_t k
    cdef double product, exponent
    for k in range(padded_count):
        product = a_mantissas[k] * b_mantissas[k]
        exponent = a_exponents[k] + b_exponents[k] + get_exponent(product)
        mantissas[k] = get_mantissa(product)
        exponents[k] = exponent if product > 0 else -INFINITY


cdef inline double multiply_and_rescale(ExtendedFloat out, ExtendedFloat a, ExtendedFloat b,
                                        Py_ssize_t padded_count) noexcept nogil:
    """Set out = a * b, subtract its maximum exponent, and return that exponent."""
    multiply_extended(out.mantissas, out.exponents, a.mantissas, a.exponents, b.mantissas, b.exponents, padded_count)
    cdef double max_exponent = find_maximum(out.exponents, padded_count)
    shift_row(out.exponents, padded_count, max_exponent)
    return max_exponent


cdef inline double compute_extended_term(double mantissa, double exponent, double weight_mantissa,
                                         double weight_exponent, double max_exponent) noexcept nogil:
    """Multiply two extended floats, in units of 2 ** max_exponent."""
    return mantissa * weight_mantissa * compute_exp2(exponent + weight_exponent - max_exponent)


cdef inline void sum_block(WritePointer out, ReadPointer maxima, ReadPointer mantissas, ReadPointer exponents,
                           ReadPointer weight_mantissas, ReadPointer weight_exponents, Py_ssize_t begin,
                           Py_ssize_t end) noexcept nogil:
    cdef double totals[WIDTH]
    cdef Py_ssize_t i, k
    for k in range(WIDTH):
        totals[k] = 0
    for i in range(begin, end):
        vectorize_inner_loop()
        for k in range(WIDTH):
            totals[k] += compute_extended_term(mantissas[i], exponents[i], weight_mantissas[i * WIDTH + k],
                                               weight_exponents[i * WIDTH + k], maxima[k])
    for k in range(WIDTH):
        out[k] = totals[k]


cdef inline void predict_extended(const Chain* chain, ExtendedFloat predicted, ExtendedFloat alpha) noexcept nogil:
    """Predict the next frame. Each state sums its incoming terms on the scale of the largest."""
    cdef Py_ssize_t block
    cdef BlockedMatrix exponents = BlockedMatrix(chain.extended.exponents, chain.logs.begins, chain.logs.ends)
    multiply_transitions(True, chain, &exponents, predicted.exponents, alpha.exponents)
    for block in range(chain.block_count):
        sum_block(predicted.mantissas + block * WIDTH, predicted.exponents + block * WIDTH, alpha.mantissas,
                  alpha.exponents, get_block(chain, chain.extended.mantissas, block),
                  get_block(chain, chain.extended.exponents, block), get_source_begin(chain, &exponents, block),
                  get_source_end(chain, &exponents, block))


cdef inline bint convert_to_shared_scale(const Chain* chain, ExtendedFloat predicted) noexcept nogil:
    cdef Py_ssize_t k
    if not are_all_between(predicted.exponents, chain.unreachable, chain.padded_count, MIN_SHARED_EXPONENT, INFINITY):
        return False
    for k in range(chain.padded_count):
        predicted.mantissas[k] *= compute_exp2(predicted.exponents[k])
        predicted.exponents[k] = 0
    return True


cdef double finalize_sequence(ForwardContext* context, FilterState* filter_state, ExtendedFloat alpha) noexcept nogil:
    """Apply the end weights, and return the log of the remaining probability."""
    cdef Py_ssize_t k, padded_count = context.chain.padded_count
    cdef double total = 0
    cdef double max_exponent = multiply_and_rescale(filter_state.predicted, alpha, filter_state.end, padded_count)
    if max_exponent == -INFINITY:
        context.impossible_frame = context.length - 1
        return max_exponent
    convert_to_linear(filter_state.last_posteriors, filter_state.predicted.mantissas, filter_state.predicted.exponents,
                      padded_count)
    for k in range(padded_count):
        total += filter_state.last_posteriors[k]
    for k in range(padded_count):
        filter_state.last_posteriors[k] /= total
    return log(total) + max_exponent * M_LN2


cdef inline void write_probabilities(const Chain* chain, WritePointer out, ReadPointer weights) noexcept nogil:
    cdef Py_ssize_t k
    cdef double sums[WIDTH]
    cdef Py_ssize_t block
    for k in range(4 if chain.unroll_count == 4 else WIDTH):
        sums[k] = weights[k]
    for block in range(1, chain.block_count):
        vectorize_inner_loop()
        for k in range(WIDTH):
            sums[k] += weights[block * WIDTH + k]
    cdef double total = (sums[0] + sums[1]) + (sums[2] + sums[3])
    if chain.unroll_count != 4:
        total += (sums[4] + sums[5]) + (sums[6] + sums[7])
    if chain.unroll_count == 4 or chain.unroll_count == chain.state_count:  # a constant count
        for k in range(chain.unroll_count):
            if k < chain.state_count:
                out[k] = weights[k] / total
    else:
        for k in range(chain.state_count):
            out[k] = weights[k] / total


cdef void encode_small_probabilities(const Chain* chain, ExtendedFloat alpha, double* weights,
                                     double* out) noexcept nogil:
    """Rewrite the probabilities in `out` that may have underflowed, in the encoding of hmm/_filtering.py.

    `weights` holds alpha as doubles, and is overwritten.
    """
    cdef Py_ssize_t k, small_count = 0
    cdef double log_value, value, total = 0, log_threshold = ENCODING_EXPONENT * M_LN2
    for k in range(chain.state_count):
        total += weights[k]
        small_count += (out[k] < 1e-100) & (alpha.exponents[k] > -INFINITY)
    if small_count == 0:
        return
    for k in range(chain.padded_count):
        log_value = compute_log(alpha.mantissas[k] / total) + alpha.exponents[k] * M_LN2
        value = compute_exp(max_double(log_value, log_threshold))
        weights[k] = value / (1 + compute_log(1 + min_double(max_double(log_threshold - log_value, 0), 1e300)))
    for k in range(chain.state_count):
        if out[k] < 1e-100 and alpha.exponents[k] > -INFINITY:
            out[k] = weights[k]


cdef void write_log_probabilities(const ForwardContext* context, ExtendedFloat alpha, double* out) noexcept nogil:
    cdef Py_ssize_t k
    cdef double total = 0
    for k in range(context.chain.state_count):
        total += alpha.mantissas[k] * compute_exp2(alpha.exponents[k])
    for k in range(context.chain.state_count):
        out[k] = (log(alpha.mantissas[k] / total) + alpha.exponents[k] * M_LN2 if context.impossible_frame < 0
                  else -INFINITY)


cdef inline Py_ssize_t filter_four_states(ForwardContext* context, const Chain* chain, FilterState* filter_state,
                                          Task task, double* out, Py_ssize_t t, double* shift) except -1 nogil:
    """Process frames of up to four states while they remain on the shared scale, and return the next frame index."""
    cdef double predicted[4]
    cdef double alpha[4]
    cdef double following[4]
    cdef double min_value, max_value, shifts = shift[0]
    cdef Py_ssize_t k, row
    for k in range(4):
        predicted[k] = filter_state.predicted.mantissas[k]
    while t < context.length - 1:
        row = get_prepared_row(&context.emissions, context.first + t)
        for k in range(4):
            alpha[k] = predicted[k] * context.emissions.linear[4 * row + k]
        multiply_four_states(False, following, alpha, chain.linear.values)
        min_value = min_double(min_double(following[0] + chain.unreachable[0], following[1] + chain.unreachable[1]),
                               min_double(following[2] + chain.unreachable[2], following[3] + chain.unreachable[3]))
        max_value = max_double(max_double(following[0], following[1]), max_double(following[2], following[3]))
        if min_value < MIN_SHARED_VALUE or max_value > MAX_SHARED_VALUE:
            break
        if task == FILTER:
            write_probabilities(chain, out + t * chain.state_count, alpha)
        elif task == SMOOTH:
            filter_state.on_shared_scale[t] = True
            for k in range(4):
                if k < chain.state_count:
                    out[t * chain.state_count + k] = alpha[k]
        for k in range(4):
            predicted[k] = following[k]
        shifts += context.emissions.shifts[row]
        record_frame(context, chain, t)
        t += 1
    for k in range(4):
        filter_state.predicted.mantissas[k] = predicted[k]
    shift[0] = shifts
    return t


cdef inline double filter_unrolled(int unroll_count, ForwardContext* context, FilterState* filter_state, Task task,
                                   double* out) except? 1e308 nogil:
    """Run the forward pass. `out` receives each frame's probabilities or, for smoothing, the mantissas of alpha."""
    cdef Chain chain = specialize_chain(&context.chain, unroll_count)
    cdef Py_ssize_t row
    cdef Py_ssize_t t = -1
    cdef Py_ssize_t padded_count = chain.padded_count
    cdef Py_ssize_t stride = get_emission_stride(&chain)
    cdef Py_ssize_t last = context.length - 1
    cdef ExtendedFloat alpha = filter_state.alpha
    cdef double max_exponent, shift = last * chain.shift, exponent = 0
    cdef double* swapped
    cdef bint is_shared = False
    copy_doubles(filter_state.predicted.mantissas, filter_state.start.mantissas, padded_count)
    copy_doubles(filter_state.predicted.exponents, filter_state.start.exponents, padded_count)
    while t < last:
        t += 1
        if unroll_count == 4 and is_shared:
            t = filter_four_states(context, &chain, filter_state, task, out, t, &shift)
        record_frame(context, &chain, t)
        row = get_prepared_row(&context.emissions, context.first + t)
        shift += context.emissions.shifts[row]
        if unroll_count != 4 and is_shared and t < last:
            multiply_rows(alpha.mantissas, filter_state.predicted.mantissas, context.emissions.linear + row * stride,
                          chain.block_count)
            multiply_transitions(False, &chain, &chain.linear, filter_state.next_predicted, alpha.mantissas)
            if are_all_between(filter_state.next_predicted, chain.unreachable, padded_count, MIN_SHARED_VALUE,
                               MAX_SHARED_VALUE):
                swapped = filter_state.predicted.mantissas
                filter_state.predicted.mantissas = filter_state.next_predicted
                filter_state.next_predicted = swapped
                if task == FILTER:
                    write_probabilities(&chain, out + t * chain.state_count, alpha.mantissas)
                elif task == SMOOTH:
                    filter_state.on_shared_scale[t] = True
                    if not unroll_count:  # for a small model, recomputing is faster than loading
                        copy_doubles(filter_state.frame_data + t * padded_count, filter_state.predicted.mantissas,
                                     padded_count)
                    copy_states(&chain, out + t * chain.state_count, alpha.mantissas)
                continue
        max_exponent = multiply_and_rescale(alpha, filter_state.predicted,
                                            offset_extended(context.emissions.extended, row * stride), padded_count)
        if max_exponent == -INFINITY:
            context.impossible_frame = t
            return max_exponent
        exponent += max_exponent
        if task == FILTER:
            convert_to_linear(filter_state.next_predicted, alpha.mantissas, alpha.exponents, padded_count)
            write_probabilities(&chain, out + t * chain.state_count, filter_state.next_predicted)
            encode_small_probabilities(&context.chain, alpha, filter_state.next_predicted, out + t * chain.state_count)
        elif task == SMOOTH:
            filter_state.on_shared_scale[t] = False
            copy_states(&chain, out + t * chain.state_count, alpha.mantissas)
            copy_doubles(filter_state.frame_data + t * padded_count, alpha.exponents, padded_count)
        if t < last:
            if context.chunk != NULL:
                load_transitions(context, t + 1, True)
            predict_extended(&chain, filter_state.predicted, alpha)
            is_shared = context.chunk == NULL and convert_to_shared_scale(&chain, filter_state.predicted)
    return shift + exponent * M_LN2 + finalize_sequence(context, filter_state, alpha)


cdef double filter_sequence(ForwardContext* context, FilterState* filter_state, Task task,
                            double* out) except? 1e308 nogil:
    if context.chain.state_count <= 4:
        return filter_unrolled(4, context, filter_state, task, out)
    if context.chain.state_count <= 8:
        return filter_unrolled(8, context, filter_state, task, out)
    if context.chain.state_count <= 16:
        return filter_unrolled(16, context, filter_state, task, out)
    return filter_unrolled(0, context, filter_state, task, out)
