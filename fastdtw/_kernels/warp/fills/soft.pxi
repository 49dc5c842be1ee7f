# Soft-DTW (Cuturi and Blondel, 2017), by antidiagonals. A cell stores exp(-accumulated cost / gamma) as a mantissa and
# an exponent. Its one exp is therefore off the dependency chain, nothing underflows, and a single log gives the result.

cdef struct Antidiagonal:  # indexed by row, with zeros on both sides of `rows`
    double* mantissas
    double* exponents
    Span rows

cdef struct SoftState:
    Antidiagonal antidiagonals[3]  # antidiagonal d is in slot d % 3
    double* xs  # [channel][i]
    double* ys  # [channel][m - 1 - j], so that a diagonal's frames are adjacent
    Py_ssize_t stride
    double* costs  # of the current antidiagonal, from its first row
    double* mantissas  # exp(-cost / gamma) of those
    double* exponents
    double gamma
    bint is_mirrored  # a series is compared with itself, so only cells with i <= j are filled


cdef inline double get_probability_floor() noexcept nogil:
    """Return the probability below which values are flushed to 0, so that no product is a slow subnormal."""
    return 1e-120


cdef int init_soft_state(FillContext* context, SoftState* soft, bint allows_mirroring) except -1 nogil:
    cdef const Pair* pair = context.pair
    cdef Py_ssize_t k, size = round_up(pair.n, LANES) + 2 * LANES
    cdef Py_ssize_t channel_count = context.metric.channel_count if is_built_in(&context.metric) else 0
    cdef double* buffer = allocate_rows(context, 9 * size, 1) + LANES
    for k in range(3):
        soft.antidiagonals[k] = Antidiagonal(buffer + 2 * k * size, buffer + (2 * k + 1) * size, Span(0, 0))
        fill_doubles(soft.antidiagonals[k].exponents - LANES, size, -INFINITY)
    soft.antidiagonals[1].exponents[PREVIOUS] = 0  # the corner before the first cell
    soft.costs = buffer + 6 * size
    soft.mantissas = buffer + 7 * size
    soft.exponents = buffer + 8 * size
    soft.is_mirrored = (allows_mirroring and is_built_in(&context.metric) and pair.x == pair.y and pair.n == pair.m
                        and (pair.starts == NULL or (<PairBlock>context.pairs).has_symmetric_window))
    soft.gamma = context.steps.parameters[0]
    soft.stride = compute_padded_stride(max(pair.n, pair.m) + LANES)
    soft.xs = allocate_rows(context, 2 * channel_count * soft.stride, 0)
    soft.ys = soft.xs + channel_count * soft.stride
    if channel_count:
        for k in range(pair.n):
            copy_strided(soft.xs + k, soft.stride, pair.x + k * channel_count, channel_count)
    if channel_count:
        for k in range(pair.m):
            copy_strided(soft.ys + pair.m - 1 - k, soft.stride, pair.y + k * channel_count, channel_count)
    return 0


cdef inline Span get_next_rows(const Pair* pair, const SoftState* soft, Span rows, Py_ssize_t diagonal) noexcept nogil:
    """Advance each end of `rows` by at most 1. For an irregular window, this covers every reachable cell."""
    if rows.end < pair.n and rows.end + get_row_start(pair, rows.end) <= diagonal:
        rows.end += not soft.is_mirrored or 2 * rows.end <= diagonal
    if rows.begin < rows.end and rows.begin + get_row_stop(pair, rows.begin) <= diagonal:
        rows.begin += 1
    return rows


cdef inline void compute_scalar_costs(int metric_type, WritePointer costs, ReadPointer xs, ReadPointer ys,
                                      Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t block, k
    for block in range(count // WIDTH):
        vectorize_inner_loop()
        for k in range(WIDTH):
            costs[block * WIDTH + k] = compute_scalar_cost(metric_type, xs[block * WIDTH + k] - ys[block * WIDTH + k])


cdef inline void gather_antidiagonal(WritePointer costs, const floating* first, Py_ssize_t stride,
                                     Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        costs[k] = first[k * stride]


cdef int compute_antidiagonal_costs(FillContext* context, SoftState* soft, Py_ssize_t diagonal,
                                    Span rows) except -1 nogil:
    cdef const Pair* pair = context.pair
    cdef Py_ssize_t i, count = rows.end - rows.begin
    cdef Py_ssize_t first_cell = rows.begin * (pair.m - 1) + diagonal
    cdef bint calls_function = not (is_built_in(&context.metric) or is_cost_matrix(&context.metric))
    cdef const double* xs = soft.xs + rows.begin
    cdef const double* ys = soft.ys + pair.m - 1 - diagonal + rows.begin
    if is_scalar_cost(&context.metric) and context.metric.metric_type == CITYBLOCK:
        compute_scalar_costs(CITYBLOCK, soft.costs, xs, ys, round_up(count, WIDTH))
    elif is_scalar_cost(&context.metric):
        compute_scalar_costs(SQEUCLIDEAN, soft.costs, xs, ys, round_up(count, WIDTH))
    elif is_built_in(&context.metric):
        for i in range((count + LANES - 1) // LANES):
            compute_lane_costs(soft.costs + i * LANES, xs + i * LANES, ys + i * LANES, soft.stride, &context.metric)
    elif context.metric.metric_type == FLOAT64_MATRIX:
        gather_antidiagonal(soft.costs, pair.x + first_cell, pair.m - 1, count)
    elif context.metric.metric_type == FLOAT32_MATRIX:
        gather_antidiagonal(soft.costs, <const float*>pair.x + first_cell, pair.m - 1, count)
    if is_cost_matrix(&context.metric):
        check_costs(context, soft.costs, count)
    if not (context.has_irregular_window or calls_function):
        return 0
    for i in range(rows.begin, rows.end):
        if not get_row_start(pair, i) <= diagonal - i < get_row_stop(pair, i):
            soft.costs[i - rows.begin] = INFINITY
        elif calls_function:
            load_custom_costs(context, i, diagonal - i, diagonal - i + 1, soft.costs + i - rows.begin)
    return 0


cdef inline void exponentiate_costs(WritePointer mantissas, WritePointer exponents, ReadPointer costs, double gamma,
                                    Py_ssize_t count) noexcept nogil:
    """Compute exp(-cost / gamma). An infinite cost gives the exponent -inf and an arbitrary mantissa."""
    cdef Py_ssize_t block, k, index
    cdef double binary_log, exponent, factor = -M_LOG2E / gamma
    for block in range(count // WIDTH):
        vectorize_inner_loop()
        for k in range(WIDTH):
            index = block * WIDTH + k
            binary_log = costs[index] * factor
            exponents[index] = exponent = round_to_integer(binary_log)
            mantissas[index] = (binary_log - exponent) * M_LN2
    for block in range(count // WIDTH):  # separate loops have shorter dependency chains, which overlap better
        vectorize_inner_loop()
        for k in range(WIDTH):
            mantissas[block * WIDTH + k] = compute_exp_reduced(mantissas[block * WIDTH + k])


cdef inline void compute_soft_cells(bint is_recorded, WritePointer mantissas, WritePointer exponents,
                                    WritePointer weights, ReadPointer cost_mantissas, ReadPointer cost_exponents,
                                    ReadPointer previous_mantissas, ReadPointer previous_exponents,
                                    ReadPointer second_mantissas, ReadPointer second_exponents,
                                    Py_ssize_t count) noexcept nogil:
    """Compute an antidiagonal. `weights` receives the softmin weights of up, left and diagonal, in groups of WIDTH."""
    cdef Py_ssize_t block, k, index
    cdef double max_exponent, up, left, diagonal, total, product, inverse
    for block in range(count // WIDTH):
        vectorize_inner_loop()
        for k in range(WIDTH):
            index = block * WIDTH + k
            max_exponent = max_double(max_double(previous_exponents[index - 1], previous_exponents[index]),
                                      second_exponents[index - 1])
            up = previous_mantissas[index - 1] * compute_exp2(previous_exponents[index - 1] - max_exponent)
            left = previous_mantissas[index] * compute_exp2(previous_exponents[index] - max_exponent)
            diagonal = second_mantissas[index - 1] * compute_exp2(second_exponents[index - 1] - max_exponent)
            total = (up + left) + diagonal  # this order is bitwise symmetric in the two series
            product = total * cost_mantissas[index]
            mantissas[index] = get_mantissa(product)
            exponents[index] = get_exponent(product) + (max_exponent + cost_exponents[index])
            if is_recorded:
                inverse = 1 / max_double(total, 1.0)
                weights[3 * block * WIDTH + k] = up * inverse if up > get_probability_floor() else 0.0
                weights[(3 * block + 1) * WIDTH + k] = left * inverse if left > get_probability_floor() else 0.0
                weights[(3 * block + 2) * WIDTH + k] = diagonal * inverse if diagonal > get_probability_floor() else 0.0


cdef int fill_antidiagonal(FillContext* context, SoftState* soft, Py_ssize_t number, double* weights) except -1 nogil:
    cdef Antidiagonal* output = &soft.antidiagonals[number % 3]
    cdef const Antidiagonal* previous = &soft.antidiagonals[(number + 2) % 3]
    cdef const Antidiagonal* second_previous = &soft.antidiagonals[(number + 1) % 3]
    cdef Span rows = get_next_rows(context.pair, soft, previous.rows, number)
    cdef Py_ssize_t i = rows.begin, count = round_up(rows.end - i, WIDTH)
    compute_antidiagonal_costs(context, soft, number, rows)
    exponentiate_costs(soft.mantissas, soft.exponents, soft.costs, soft.gamma, count)
    if weights == NULL:
        compute_soft_cells(False, output.mantissas + i, output.exponents + i, NULL, soft.mantissas, soft.exponents,
                           previous.mantissas + i, previous.exponents + i, second_previous.mantissas + i,
                           second_previous.exponents + i, count)
    else:
        compute_soft_cells(True, output.mantissas + i, output.exponents + i, weights, soft.mantissas, soft.exponents,
                           previous.mantissas + i, previous.exponents + i, second_previous.mantissas + i,
                           second_previous.exponents + i, count)
    output.rows = rows
    output.exponents[i - 1] = output.exponents[rows.end] = -INFINITY
    if soft.is_mirrored and number % 2:
        output.mantissas[rows.end] = output.mantissas[rows.end - 1]
        output.exponents[rows.end] = output.exponents[rows.end - 1]
    return record_cells(&context.poller, rows.end - i, 1 + estimate_cost_ns(&context.metric))


cdef inline double get_soft_cost(const SoftState* soft, Py_ssize_t number, Py_ssize_t i) noexcept nogil:
    cdef const Antidiagonal* antidiagonal = &soft.antidiagonals[number % 3]
    if not antidiagonal.rows.begin <= i < antidiagonal.rows.end:
        return INFINITY
    return 0.0 - soft.gamma * (compute_log(antidiagonal.mantissas[i]) + antidiagonal.exponents[i] * M_LN2)


cdef int fill_soft(FillContext* context, double* accumulated) except -1 nogil:
    """Compute soft-DTW. If `accumulated` is not NULL, that (n, m) matrix receives the accumulated costs."""
    cdef Py_ssize_t i, number, n = context.pair.n, m = context.pair.m
    cdef SoftState soft
    init_soft_state(context, &soft, accumulated == NULL)
    for number in range(n + m - 1):
        fill_antidiagonal(context, &soft, number, NULL)
        for i in range(max(number - m + 1, 0), min(number + 1, n) if accumulated != NULL else 0):
            accumulated[i * m + number - i] = get_soft_cost(&soft, number, i)
        record_work(&context.poller, 0 if accumulated == NULL else 10.0 * min(n, m))
    context.pair.distance = get_soft_cost(&soft, n + m - 2, n - 1)
    return 0
