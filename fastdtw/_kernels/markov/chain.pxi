# A model's transition matrix, in the layouts that the algorithms read.

cdef double MIN_EXPONENT = -500  # an exponent below which a term cannot affect a sum on the shared scale

cdef struct BlockedMatrix:  # [block of targets][source][target in block]
    double* values
    Py_ssize_t* begins  # for each block, a range of sources that holds all with a transition into it
    Py_ssize_t* ends  # a range is never empty, and both its limits are even

cdef struct ExtendedFloat:  # numbers with a separate exponent, which never underflow; zero has the exponent -inf
    double* mantissas
    double* exponents

cdef struct Chain:
    Py_ssize_t state_count, padded_count, block_count
    Py_ssize_t unroll_count  # 0 or, in a copy from `specialize_chain`, the number of sources that every block visits
    double ns_per_frame
    double* log_start
    double* log_end
    const double* log_transitions  # as given: [source][target]
    BlockedMatrix logs
    ExtendedFloat extended  # exp(logs - shift), in the same layout
    double shift
    BlockedMatrix linear, linear_transposed  # `extended` as doubles, and its transpose
    double* unreachable  # 1 for a state with no incoming transition, including padding


cdef inline double* get_block(const Chain* chain, double* values, Py_ssize_t block) noexcept nogil:
    return values + block * chain.padded_count * WIDTH


cdef inline Py_ssize_t get_transition_index(const Chain* chain, Py_ssize_t source, Py_ssize_t target) noexcept nogil:
    return (target // WIDTH * chain.padded_count + source) * WIDTH + target % WIDTH


cdef inline Chain specialize_chain(const Chain* chain, int unroll_count) noexcept nogil:
    """Copy `chain` with constant sizes, so that loops unroll. `unroll_count` is a constant 4, 8 or 16, or 0."""
    cdef Chain local = chain[0]
    local.unroll_count = unroll_count
    if unroll_count:
        local.padded_count = round_up(unroll_count, WIDTH)
        local.block_count = round_up(unroll_count, WIDTH) // WIDTH
    return local


cdef inline Py_ssize_t get_source_begin(const Chain* chain, const BlockedMatrix* matrix,
                                        Py_ssize_t block) noexcept nogil:
    return 0 if chain.unroll_count else matrix.begins[block]


cdef inline Py_ssize_t get_source_end(const Chain* chain, const BlockedMatrix* matrix, Py_ssize_t block) noexcept nogil:
    return chain.unroll_count if chain.unroll_count else matrix.ends[block]


cdef inline void copy_states(const Chain* chain, double* target, const double* source) noexcept nogil:
    if chain.unroll_count == chain.state_count:
        copy_doubles(target, source, chain.unroll_count)  # a constant size, so not a call
    else:
        copy_doubles(target, source, chain.state_count)


cdef inline double find_maximum(ReadPointer values, Py_ssize_t padded_count) noexcept nogil:
    cdef double maxima[WIDTH]
    cdef Py_ssize_t block, k
    for k in range(WIDTH):
        maxima[k] = values[k]
    for block in range(1, padded_count // WIDTH):
        vectorize_inner_loop()
        for k in range(WIDTH):
            maxima[k] = max_double(maxima[k], values[block * WIDTH + k])
    return max_double(max_double(max_double(maxima[0], maxima[1]), max_double(maxima[2], maxima[3])),
                      max_double(max_double(maxima[4], maxima[5]), max_double(maxima[6], maxima[7])))


cdef void convert_to_extended(WritePointer mantissas, WritePointer exponents, ReadPointer logs, Py_ssize_t count,
                              double shift) noexcept nogil:
    """Compute exp(logs - shift) as extended floats."""
    cdef Py_ssize_t k
    for k in range(count):
        exponents[k] = compute_exp_exponent(logs[k] - shift)
        mantissas[k] = compute_exp_mantissa(logs[k] - shift, exponents[k])


cdef void convert_to_linear(WritePointer values, ReadPointer mantissas, ReadPointer exponents,
                            Py_ssize_t count) noexcept nogil:
    """Convert extended floats to doubles, flushing negligible values to 0 to avoid slow subnormals."""
    cdef Py_ssize_t k
    cdef double min_exponent = MIN_EXPONENT
    for k in range(count):
        values[k] = mantissas[k] * compute_exp2(exponents[k] if exponents[k] > min_exponent else -INFINITY)


cdef inline int allocate_extended(ExtendedFloat* extended, Arena* arena, Py_ssize_t count) except -1 nogil:
    extended.mantissas = allocate_doubles(arena, count)
    extended.exponents = allocate_doubles(arena, count)
    return 0


cdef int find_source_ranges(const Chain* chain, BlockedMatrix* matrix, Arena* arena, double zero) except -1 nogil:
    cdef Py_ssize_t block, begin, end
    cdef const double* values
    matrix.begins = allocate_indices(arena, chain.block_count)
    matrix.ends = allocate_indices(arena, chain.block_count)
    for block in range(chain.block_count):
        values = get_block(chain, matrix.values, block)
        begin = 0
        end = chain.state_count * WIDTH
        while begin + 1 < end and values[begin] == zero:
            begin += 1
        while begin + 1 < end and values[end - 1] == zero:
            end -= 1
        matrix.begins[block] = begin // (2 * WIDTH) * 2
        matrix.ends[block] = round_up(end, 2 * WIDTH) // WIDTH
    return 0


cdef double* copy_padded(const Chain* chain, Arena* arena, const double* logs) except NULL nogil:
    cdef double* values = allocate_filled(arena, chain.padded_count, -INFINITY)
    copy_doubles(values, logs, chain.state_count)
    return values


cdef int init_chain(Chain* chain, Arena* arena, Task task, const double* log_transitions, const double* log_start,
                    const double* log_end, Py_ssize_t state_count) except -1 nogil:
    cdef Py_ssize_t i, j, index, padded_count = round_up(state_count, WIDTH), size = padded_count * padded_count
    chain.state_count = state_count
    chain.padded_count = padded_count
    chain.block_count = padded_count // WIDTH
    chain.unroll_count = 0
    chain.ns_per_frame = 30 + 0.2 * size
    chain.log_transitions = log_transitions
    chain.log_start = copy_padded(chain, arena, log_start)
    chain.log_end = copy_padded(chain, arena, log_end)
    chain.logs.values = allocate_filled(arena, size, -INFINITY)
    chain.unreachable = allocate_filled(arena, chain.padded_count, 1)
    for i in range(state_count):
        for j in range(state_count):
            if log_transitions[i * state_count + j] > -INFINITY:
                chain.logs.values[get_transition_index(chain, i, j)] = log_transitions[i * state_count + j]
                chain.unreachable[j] = 0
    find_source_ranges(chain, &chain.logs, arena, -INFINITY)
    if task == DECODE:
        return 0
    chain.shift = find_maximum(chain.logs.values, size)
    chain.shift = chain.shift if chain.shift > -INFINITY else 0
    allocate_extended(&chain.extended, arena, size)
    convert_to_extended(chain.extended.mantissas, chain.extended.exponents, chain.logs.values, size, chain.shift)
    chain.linear = BlockedMatrix(allocate_doubles(arena, size), chain.logs.begins, chain.logs.ends)
    convert_to_linear(chain.linear.values, chain.extended.mantissas, chain.extended.exponents, size)
    if task == SMOOTH:
        chain.linear_transposed.values = allocate_filled(arena, size, 0)
        for i in range(state_count):
            for j in range(state_count):
                index = get_transition_index(chain, i, j)
                chain.linear_transposed.values[get_transition_index(chain, j, i)] = chain.linear.values[index]
        find_source_ranges(chain, &chain.linear_transposed, arena, 0)
    return 0


cdef inline void add_source(bint is_max_plus, bint is_first, WritePointer totals, double source,
                            ReadPointer weights) noexcept nogil:
    cdef Py_ssize_t k
    cdef double term
    for k in range(WIDTH):
        term = source + weights[k] if is_max_plus else source * weights[k]
        if is_first:
            totals[k] = term
        else:
            totals[k] = max_double(totals[k], term) if is_max_plus else totals[k] + term


cdef inline void multiply_block(bint is_max_plus, WritePointer out, ReadPointer sources, ReadPointer weights,
                                Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    """Multiply a vector by a block of a matrix, in the max-plus semiring if `is_max_plus` is set."""
    # Separate accumulators for even and odd sources halve the dependency chain.
    cdef double even[WIDTH]
    cdef double odd[WIDTH]
    cdef Py_ssize_t k, i = begin + 2
    add_source(is_max_plus, True, even, sources[begin], weights + begin * WIDTH)
    add_source(is_max_plus, True, odd, sources[begin + 1], weights + (begin + 1) * WIDTH)
    while i < end:
        add_source(is_max_plus, False, even, sources[i], weights + i * WIDTH)
        add_source(is_max_plus, False, odd, sources[i + 1], weights + (i + 1) * WIDTH)
        i += 2
    for k in range(WIDTH):
        out[k] = max_double(even[k], odd[k]) if is_max_plus else even[k] + odd[k]


cdef inline void multiply_transitions(bint is_max_plus, const Chain* chain, const BlockedMatrix* matrix, double* out,
                                      const double* sources) noexcept nogil:
    cdef Py_ssize_t block
    for block in range(chain.block_count):
        multiply_block(is_max_plus, out + block * WIDTH, sources, get_block(chain, matrix.values, block),
                       get_source_begin(chain, matrix, block), get_source_end(chain, matrix, block))


cdef inline void multiply_four_states(bint is_max_plus, WritePointer out, ReadPointer sources,
                                      ReadPointer weights) noexcept nogil:
    """Multiply like `multiply_block`, for four states in registers, which halves the latency per frame."""
    cdef double terms[4]
    cdef Py_ssize_t i, k
    for k in range(4):
        for i in range(4):
            terms[i] = sources[i] + weights[i * WIDTH + k] if is_max_plus else sources[i] * weights[i * WIDTH + k]
        out[k] = (max_double(max_double(terms[0], terms[2]), max_double(terms[1], terms[3])) if is_max_plus
                  else (terms[0] + terms[2]) + (terms[1] + terms[3]))
