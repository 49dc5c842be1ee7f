# The backward pass. Each state's posterior is distributed to its predecessors in proportion to their contributions to
# its prediction. This needs no emissions, and handles only probabilities, whose underflow is harmless.

cdef struct Smoother:
    double* next_posteriors  # [state]: the posteriors of the next frame
    double* ratios  # [state]: those divided by their predictions
    double* contributions  # [source][lane]
    double* counts  # in a BlockedMatrix's layout, or NULL: expected transitions at frames in extended floats
    double* unweighted_counts  # the same at frames on the shared scale, before multiplication by the transitions


cdef int init_smoother(ForwardContext* context, Smoother* smoother, bint counts_transitions) except -1 nogil:
    cdef Py_ssize_t padded_count = context.chain.padded_count
    smoother.next_posteriors = allocate_doubles(&context.scratch, padded_count)
    smoother.ratios = allocate_doubles(&context.scratch, padded_count)
    smoother.contributions = allocate_filled(&context.scratch, padded_count * WIDTH, 0)
    smoother.counts = smoother.unweighted_counts = NULL
    if counts_transitions:
        smoother.counts = allocate_filled(&context.scratch, padded_count * padded_count, 0)
        smoother.unweighted_counts = allocate_filled(&context.scratch, padded_count * padded_count, 0)
    return 0


cdef inline void divide_rows(WritePointer out, ReadPointer a, ReadPointer b, Py_ssize_t padded_count) noexcept nogil:
    """Compute a / b, where a is 0 wherever b is."""
    cdef Py_ssize_t k
    for k in range(padded_count):
        out[k] = a[k] / max_double(b[k], 1e-300)


cdef inline void add_outer_product(WritePointer counts, ReadPointer sources, ReadPointer ratios, Py_ssize_t begin,
                                   Py_ssize_t end) noexcept nogil:
    cdef Py_ssize_t i, k
    for i in range(begin, end):
        vectorize_inner_loop()
        for k in range(WIDTH):
            counts[i * WIDTH + k] += sources[i] * ratios[k]


cdef inline void smooth_frame_shared(const Chain* chain, Smoother* smoother, double* workspace, const double* alpha,
                                     const double* predicted) noexcept nogil:
    cdef Py_ssize_t block
    if chain.unroll_count:
        multiply_transitions(False, chain, &chain.linear, workspace, alpha)
        predicted = workspace
    divide_rows(smoother.ratios, smoother.next_posteriors, predicted, chain.padded_count)
    multiply_transitions(False, chain, &chain.linear_transposed, workspace, smoother.ratios)
    multiply_rows(smoother.next_posteriors, alpha, workspace, chain.block_count)
    if smoother.counts != NULL:
        for block in range(chain.block_count):
            add_outer_product(get_block(chain, smoother.unweighted_counts, block), alpha,
                              smoother.ratios + block * WIDTH, get_source_begin(chain, &chain.linear, block),
                              get_source_end(chain, &chain.linear, block))


cdef inline void distribute_block(bint counts_transitions, WritePointer contributions, WritePointer counts,
                                  ReadPointer ratios, ReadPointer maxima, ReadPointer mantissas, ReadPointer exponents,
                                  ReadPointer weight_mantissas, ReadPointer weight_exponents, Py_ssize_t begin,
                                  Py_ssize_t end) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef double contribution
    for i in range(begin, end):
        vectorize_inner_loop()
        for k in range(WIDTH):
            contribution = ratios[k] * compute_extended_term(mantissas[i], exponents[i],
                                                             weight_mantissas[i * WIDTH + k],
                                                             weight_exponents[i * WIDTH + k], maxima[k])
            contributions[i * WIDTH + k] += contribution
            if counts_transitions:
                counts[i * WIDTH + k] += contribution


cdef inline void smooth_frame_extended(const Chain* chain, Smoother* smoother, ExtendedFloat predicted,
                                       ExtendedFloat alpha) noexcept nogil:
    cdef Py_ssize_t block, i, k
    cdef double total
    predict_extended(chain, predicted, alpha)
    divide_rows(smoother.ratios, smoother.next_posteriors, predicted.mantissas, chain.padded_count)
    for block in range(chain.block_count):
        distribute_block(smoother.counts != NULL, smoother.contributions,
                         get_block(chain, smoother.counts, block) if smoother.counts != NULL else NULL,
                         smoother.ratios + block * WIDTH, predicted.exponents + block * WIDTH, alpha.mantissas,
                         alpha.exponents, get_block(chain, chain.extended.mantissas, block),
                         get_block(chain, chain.extended.exponents, block), get_source_begin(chain, &chain.logs, block),
                         get_source_end(chain, &chain.logs, block))
    for i in range(chain.unroll_count or chain.state_count):
        total = 0
        for k in range(WIDTH):
            total += smoother.contributions[i * WIDTH + k]
        smoother.next_posteriors[i] = total if total > 1e-290 else 0  # subnormals are slow
    fill_doubles(smoother.contributions, (chain.unroll_count or chain.state_count) * WIDTH, 0)


cdef inline int smooth_unrolled(int unroll_count, ForwardContext* context, FilterState* filter_state,
                                Smoother* smoother, double* out) except -1 nogil:
    """Convert the alphas that the forward pass stored in `out` to posteriors."""
    cdef Chain chain = specialize_chain(&context.chain, unroll_count)
    cdef Py_ssize_t t
    cdef ExtendedFloat alpha
    copy_doubles(smoother.next_posteriors, filter_state.last_posteriors, chain.padded_count)
    for t in range(context.length - 1, -1, -1):
        alpha = ExtendedFloat(filter_state.alpha.mantissas, filter_state.frame_data + t * chain.padded_count)
        copy_states(&chain, alpha.mantissas, out + t * chain.state_count)
        if filter_state.on_shared_scale[t]:
            smooth_frame_shared(&chain, smoother, filter_state.next_predicted, alpha.mantissas,
                                filter_state.frame_data + t * chain.padded_count)
        elif t < context.length - 1:
            if context.chunk != NULL:
                load_transitions(context, t + 1, True)
            smooth_frame_extended(&chain, smoother, filter_state.predicted, alpha)
            if context.chunk != NULL and smoother.counts != NULL:
                move_frame_counts(context, smoother.counts, t + 1)
        copy_states(&chain, out + t * chain.state_count, smoother.next_posteriors)
        record_frame(context, &chain, t)
    return 0


cdef int smooth_sequence(ForwardContext* context, FilterState* filter_state, Smoother* smoother,
                         double* out) except -1 nogil:
    if context.chain.state_count <= 4:
        return smooth_unrolled(4, context, filter_state, smoother, out)
    if context.chain.state_count <= 8:
        return smooth_unrolled(8, context, filter_state, smoother, out)
    if context.chain.state_count <= 16:
        return smooth_unrolled(16, context, filter_state, smoother, out)
    return smooth_unrolled(0, context, filter_state, smoother, out)


cdef void add_counts(const Chain* chain, const Smoother* smoother, double* out) noexcept nogil:
    cdef Py_ssize_t i, j, index
    for i in range(chain.state_count):
        for j in range(chain.state_count):
            index = get_transition_index(chain, i, j)
            out[i * chain.state_count + j] += (smoother.counts[index]
                                               + smoother.unweighted_counts[index] * chain.linear.values[index])
