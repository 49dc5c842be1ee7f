# asymmetricP1, the default with open ends, for wide rows of scalar costs. Rows are stored in Farrar's striped layout:
# lane k holds the k-th slice of the columns, so the previous column is the previous vector, and LANE_ROWS rows advance
# together in registers. Each lane first recomputes HALO columns of the slice before it, which replaces any exchange
# between lanes. The sums are those of `extend_by_move`, so results are bitwise identical.

cdef enum:
    HALO = 2 * LANE_ROWS  # the columns that LANE_ROWS rows can span
    MIN_STRIPED_COLUMNS = 32 * WIDTH

cdef struct StripeState:  # [row][lane], for the most recent column
    double accumulated[(LANE_ROWS + 2) * WIDTH]  # begins with the two rows above
    double half_moves[LANE_ROWS * WIDTH]  # a diagonal move at half the cost, which a horizontal one must follow


cdef bint supports_stripes(const FillContext* context) noexcept nogil:
    cdef const Pair* pair = context.pair
    return (context.steps.is_asymmetric_p1 and is_scalar_cost(&context.metric) and pair.starts == NULL
            and pair.m >= MIN_STRIPED_COLUMNS and (context.ends.open_begin or context.ends.open_end))


cdef inline void advance_stripes(int metric_type, WritePointer accumulated, WritePointer half_moves, ReadPointer xs,
                                 ReadPointer ys, WritePointer second_last, WritePointer last) noexcept nogil:
    """Advance one column. `xs` begins with the row above, and the last two rows replace the two above in memory."""
    cdef Py_ssize_t k, r
    cdef double cost, diagonal, via_diagonal, via_diagonal_above, via_left, best
    for k in range(WIDTH):
        via_diagonal_above = accumulated[k] + compute_scalar_cost(metric_type, xs[0] - ys[k])
        diagonal = accumulated[WIDTH + k]
        accumulated[k] = second_last[k]
        accumulated[WIDTH + k] = last[k]
        for r in range(LANE_ROWS):
            cost = compute_scalar_cost(metric_type, xs[r + 1] - ys[k])
            via_left = half_moves[r * WIDTH + k] + 0.5 * cost
            via_diagonal = diagonal + cost
            best = min_double(min_double(via_left, via_diagonal), via_diagonal_above + cost)
            half_moves[r * WIDTH + k] = diagonal + 0.5 * cost
            via_diagonal_above = via_diagonal
            diagonal = accumulated[(r + 2) * WIDTH + k]
            accumulated[(r + 2) * WIDTH + k] = best
        second_last[k] = accumulated[LANE_ROWS * WIDTH + k]
        last[k] = best


cdef inline void sweep_stripes_for_metric(int metric_type, StripeState* state, const Stripes* stripes, const double* x,
                                          Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    # Local copies, which the compiler can keep in registers.
    cdef double accumulated[(LANE_ROWS + 2) * WIDTH]
    cdef double half_moves[LANE_ROWS * WIDTH]
    cdef double xs[LANE_ROWS + 1]
    cdef Stripes local = stripes[0]
    cdef Py_ssize_t step, k, r
    copy_doubles(xs, x, LANE_ROWS + 1)
    for k in range(WIDTH):
        accumulated[k] = state.accumulated[k]
        accumulated[WIDTH + k] = state.accumulated[WIDTH + k]
        for r in range(LANE_ROWS):
            accumulated[(r + 2) * WIDTH + k] = state.accumulated[(r + 2) * WIDTH + k]
            half_moves[r * WIDTH + k] = state.half_moves[r * WIDTH + k]
    for step in range(begin, end):
        advance_stripes(metric_type, accumulated, half_moves, xs, local.ys + step * WIDTH,
                        local.rows[0] + step * WIDTH, local.rows[1] + step * WIDTH)
    for k in range(WIDTH):
        state.accumulated[k] = accumulated[k]
        state.accumulated[WIDTH + k] = accumulated[WIDTH + k]
        for r in range(LANE_ROWS):
            state.accumulated[(r + 2) * WIDTH + k] = accumulated[(r + 2) * WIDTH + k]
            state.half_moves[r * WIDTH + k] = half_moves[r * WIDTH + k]


cdef void sweep_stripes(const FillContext* context, StripeState* state, const Stripes* stripes, Py_ssize_t i,
                        Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    if context.metric.metric_type == CITYBLOCK:
        sweep_stripes_for_metric(CITYBLOCK, state, stripes, context.pair.x + i - 1, begin, end)
    else:
        sweep_stripes_for_metric(SQEUCLIDEAN, state, stripes, context.pair.x + i - 1, begin, end)


cdef inline void copy_halo(double* striped, Py_ssize_t length, double first_lane) noexcept nogil:
    """Precede each lane's slice with the end of the previous lane's."""
    cdef Py_ssize_t step
    copy_doubles(striped - HALO * WIDTH, striped + (length - HALO) * WIDTH - 1, HALO * WIDTH)
    for step in range(-HALO, 0):
        striped[step * WIDTH] = first_lane


cdef void stripe_row(WritePointer striped, ReadPointer row, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t step, k
    for step in range(length):
        for k in range(WIDTH):
            striped[step * WIDTH + k] = row[k * length + step]


cdef void unstripe_row(WritePointer row, ReadPointer striped, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t step, k
    for k in range(WIDTH):
        for step in range(length):
            row[k * length + step] = striped[step * WIDTH + k]


cdef int init_stripes(FillContext* context, RowHistory* history) except -1 nogil:
    cdef Stripes* stripes = &history.stripes
    stripes.length = (context.pair.m + WIDTH - 1) // WIDTH
    cdef Py_ssize_t size = (HALO + stripes.length) * WIDTH
    stripes.ys = allocate_doubles(&context.scratch, 3 * size) + HALO * WIDTH
    stripes.rows[0] = stripes.ys + size
    stripes.rows[1] = stripes.ys + 2 * size
    stripes.next_row = -1
    stripe_row(stripes.ys, history.source.ys, stripes.length)
    copy_halo(stripes.ys, stripes.length, 0)
    return 0


cdef void fill_stripe_group(const FillContext* context, Stripes* stripes, Py_ssize_t i) noexcept nogil:
    """Fill LANE_ROWS rows from row i, pausing after the columns of a chunk's boundaries to exchange their values."""
    cdef StripeState state
    cdef Py_ssize_t r, column, stop, lane, step = -HALO, length = stripes.length
    cdef Endpoints ends = context.ends
    fill_doubles(state.accumulated, (LANE_ROWS + 2) * WIDTH, INFINITY)
    fill_doubles(state.half_moves, LANE_ROWS * WIDTH, INFINITY)
    copy_halo(stripes.rows[0], length, INFINITY)
    copy_halo(stripes.rows[1], length, INFINITY)
    if ends.input_boundary != NULL:
        for column in range(2):
            sweep_stripes(context, &state, stripes, i, step, column + 1)
            step = column + 1
            for r in range(LANE_ROWS):
                state.accumulated[(r + 2) * WIDTH] = ends.input_boundary[2 * (i + r) + column]
            for r in range(2):
                stripes.rows[r][column * WIDTH] = state.accumulated[(LANE_ROWS + r) * WIDTH]
    if ends.output_boundary != NULL:
        lane = WIDTH - 1  # slices are much longer than the padding, so both columns are in the last
        for column in range(2):
            stop = context.pair.m - 1 + column - lane * length
            sweep_stripes(context, &state, stripes, i, step, stop)
            step = stop
            for r in range(LANE_ROWS):
                ends.output_boundary[2 * (i + r) + column] = state.accumulated[(r + 2) * WIDTH + lane]
    sweep_stripes(context, &state, stripes, i, step, length)


cdef int fill_striped_rows(FillContext* context, RowHistory* history, Py_ssize_t first,
                           Py_ssize_t stop) except -1 nogil:
    """Fill whole groups of rows from `first`, which is at least 1, and leave the last two in `history`."""
    cdef Stripes* stripes = &history.stripes
    cdef Py_ssize_t r, group
    if stripes.next_row != first:
        for r in range(2):
            stripe_row(stripes.rows[r], get_history_row(history, history.accumulated, first - 2 + r), stripes.length)
    for group in range((stop - first) // LANE_ROWS):
        fill_stripe_group(context, stripes, first + group * LANE_ROWS)
        record_cells(&context.poller, LANE_ROWS * context.pair.m, 0.5)
    for r in range(2):
        unstripe_row(get_history_row(history, history.accumulated, stop - 2 + r), stripes.rows[r], stripes.length)
    stripes.next_row = stop
    return load_costs(context, history, stop - 1)
