# The Viterbi algorithm. Only scores are stored; the traceback recomputes the predecessor of one state per frame.

cdef struct Trellis:
    double* arrivals  # [frame][state]: the best score before the frame's emission
    double* shifts  # [frame]
    double* scores  # [state]: after the most recent emission


cdef int init_trellis(ForwardContext* context, Trellis* trellis, Py_ssize_t max_length) except -1 nogil:
    trellis.arrivals = allocate_doubles(&context.scratch, max_length * context.chain.padded_count)
    trellis.shifts = allocate_doubles(&context.scratch, max_length)
    trellis.scores = allocate_doubles(&context.scratch, context.chain.padded_count)
    return 0


cdef inline void add_rows(WritePointer out, ReadPointer a, ReadPointer b, Py_ssize_t block_count) noexcept nogil:
    cdef Py_ssize_t block, k
    for block in range(block_count):
        vectorize_inner_loop()
        for k in range(WIDTH):
            out[block * WIDTH + k] = a[block * WIDTH + k] + b[block * WIDTH + k]


cdef inline double get_state_score(const ForwardContext* context, const Trellis* trellis, Py_ssize_t t,
                                   Py_ssize_t state) noexcept nogil:
    return (trellis.arrivals[t * context.chain.padded_count + state]
            + (get_input_row(&context.emissions, context.first + t)[state] - trellis.shifts[t]))


cdef Py_ssize_t find_impossible_frame(const ForwardContext* context, const Trellis* trellis) noexcept nogil:
    cdef Py_ssize_t t, state
    for t in range(context.length):
        for state in range(context.chain.state_count):
            if get_state_score(context, trellis, t, state) > -INFINITY:
                break
        else:
            return t
    return context.length - 1  # only the end is impossible


cdef inline bint is_predecessor(double score, double weight, double arrival) noexcept nogil:
    return score + weight >= arrival


cdef inline Py_ssize_t find_predecessor(const ForwardContext* context, const Chain* chain, const Trellis* trellis,
                                        Py_ssize_t t, Py_ssize_t state) noexcept nogil:
    """Return the first source state whose score attains the arrival score of `state` at frame t."""
    cdef const double* arrivals = trellis.arrivals + t * chain.padded_count
    cdef const double* weights = chain.logs.values
    cdef Py_ssize_t k, source
    cdef Py_ssize_t choices[WIDTH]
    cdef double score
    if chain.unroll_count == 4:  # all four predecessors fit one vector, and do not depend on `state`
        for k in range(WIDTH):
            choices[k] = 3
        for source in range(2, -1, -1):
            score = get_state_score(context, trellis, t - 1, min(source, chain.state_count - 1))
            for k in range(WIDTH):
                choices[k] = source if is_predecessor(score, weights[source * WIDTH + k], arrivals[k]) else choices[k]
        return choices[state]
    source = get_source_begin(chain, &chain.logs, state // WIDTH)
    weights += get_transition_index(chain, 0, state)
    while not is_predecessor(get_state_score(context, trellis, t - 1, source), weights[source * WIDTH],
                             arrivals[state]):
        source += 1
    return source


cdef inline double advance_four_states(ForwardContext* context, const Chain* chain,
                                       Trellis* trellis) except? 1e308 nogil:
    """Run the forward recursion for up to four states, and return the sum of the shifts."""
    cdef double arrivals[4]
    cdef double scores[4]
    cdef double shift = 0
    cdef Py_ssize_t t, k, row
    for k in range(4):
        arrivals[k] = scores[k] = chain.log_start[k]
    for t in range(context.length):
        row = get_prepared_row(&context.emissions, context.first + t)
        for k in range(4):
            trellis.arrivals[t * WIDTH + k] = arrivals[k]
            scores[k] = arrivals[k] + context.emissions.logs[4 * row + k]
        multiply_four_states(True, arrivals, scores, chain.logs.values)
        trellis.shifts[t] = context.emissions.shifts[row]
        shift += context.emissions.shifts[row]
        record_frame(context, chain, t)
    for k in range(4):
        trellis.scores[k] = scores[k]
    return shift


cdef inline double decode_unrolled(int unroll_count, ForwardContext* context, Trellis* trellis,
                                   Py_ssize_t* path) except? 1e308 nogil:
    cdef Chain chain = specialize_chain(&context.chain, unroll_count)
    cdef Py_ssize_t t, row, source, state = 0
    cdef double* arrivals = trellis.arrivals
    cdef double* scores = trellis.scores
    cdef double shift = 0, best = -INFINITY
    copy_doubles(arrivals, chain.log_start, chain.padded_count)
    if unroll_count == 4:
        shift = advance_four_states(context, &chain, trellis)
    if unroll_count != 4:
        for t in range(context.length):
            if t > 0 and unroll_count == 0 and context.chunk != NULL:
                load_transitions(context, t, False)
            if t > 0:
                multiply_transitions(True, &chain, &chain.logs, arrivals + t * chain.padded_count, scores)
            row = get_prepared_row(&context.emissions, context.first + t)
            add_rows(scores, arrivals + t * chain.padded_count,
                     context.emissions.logs + row * get_emission_stride(&chain), chain.block_count)
            trellis.shifts[t] = context.emissions.shifts[row]
            shift += trellis.shifts[t]
            record_frame(context, &chain, t)
    for source in range(chain.state_count):
        if scores[source] + chain.log_end[source] > best:
            state = source
            best = scores[source] + chain.log_end[source]
    if best == -INFINITY:
        context.impossible_frame = find_impossible_frame(context, trellis)
        return best
    for t in range(context.length - 1, 0, -1):
        path[t] = state
        if unroll_count == 0 and context.chunk != NULL:
            load_transitions(context, t, False)
        state = find_predecessor(context, &chain, trellis, t, state)
    path[0] = state
    return best + shift


cdef double decode_sequence(ForwardContext* context, Trellis* trellis, Py_ssize_t* path) except? 1e308 nogil:
    if context.chunk != NULL:
        return decode_unrolled(0, context, trellis, path)
    if context.chain.state_count <= 4:
        return decode_unrolled(4, context, trellis, path)
    if context.chain.state_count <= 8:
        return decode_unrolled(8, context, trellis, path)
    if context.chain.state_count <= 16:
        return decode_unrolled(16, context, trellis, path)
    return decode_unrolled(0, context, trellis, path)
