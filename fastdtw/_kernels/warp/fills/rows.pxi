# The scalar traversal, for the standard rule. Two rows with equal bounds, as in FastDTW's windows, share a loop, which
# hides the latency of each.


cdef inline uint8_t encode_tied_moves(int preferred_move, double cell, double cost, double up, double diagonal,
                                      double left) noexcept nogil:
    return (preferred_move * is_tied(cost + (up if preferred_move == UP else diagonal), cell)
            + LEFT * is_tied(cost + left, cell) + get_fallback_move(preferred_move))


cdef inline void fill_row_group(int metric_type, int preferred_move, int row_count, WritePointer row, ReadPointer xs,
                                Py_ssize_t i, ReadPointer ys, Py_ssize_t cost_stride, Py_ssize_t start, Py_ssize_t stop,
                                uint8_t* codes, const Endpoints* ends) noexcept nogil:
    """Advance `row` by 1, 2 or, without backpointers, LANE_ROWS rows. For BUFFERED, `ys` holds their costs.

    `ends` is NULL unless boundaries are carried between chunks of y.
    """
    cdef double lefts[LANE_ROWS]
    cdef double x[LANE_ROWS]
    cdef double next_diagonal = row[start - 1], diagonal, up, cell, cost
    cdef Py_ssize_t j, r
    cdef bint is_continued = ends != NULL and ends.input_boundary != NULL
    for r in range(row_count):
        lefts[r] = ends.input_boundary[i + r] if is_continued else INFINITY
        x[r] = 0 if metric_type == BUFFERED else xs[i + r]
    row[start - 1] = lefts[row_count - 1]
    for j in range(start, stop):
        up = row[j]
        diagonal = next_diagonal
        next_diagonal = up
        for r in range(row_count):
            cost = (ys[r * cost_stride + j] if metric_type == BUFFERED
                    else compute_scalar_cost(metric_type, x[r] - ys[j]))
            cell = accumulate_standard(cost, diagonal, up, lefts[r])
            if preferred_move != UNRECORDED:
                codes[2 * (j - start) + r] = encode_tied_moves(preferred_move, cell, cost, up, diagonal, lefts[r])
            up = cell
            diagonal = lefts[r]
            lefts[r] = cell
        row[j] = cell
    if ends != NULL:
        for r in range(row_count):
            ends.output_boundary[i + r] = lefts[r]


cdef inline bint fill_rows(int metric_type, int preferred_move, FillContext* context, double* row,
                           Backpointers* backpointers) except -1 nogil:
    """Fill all rows, and return False if the cutoff was exceeded."""
    cdef Pair pair = context.pair[0]
    cdef RowSource source
    cdef double* costs = NULL
    cdef const double* ys = pair.y
    cdef uint8_t* codes = backpointers.codes
    cdef Py_ssize_t* origins = backpointers.origins
    cdef Py_ssize_t i = 0, offset = 0, pending_cells = 0, start, stop, row_count
    cdef double cutoff = context.cutoff, estimated_ns = 1 + estimate_cost_ns(&context.metric)
    cdef Py_ssize_t cells_per_poll = 0 if metric_type == BUFFERED else 100_000
    cdef const Endpoints* ends = (&context.ends if preferred_move == UNRECORDED and context.ends.output_boundary != NULL
                                  else NULL)
    source.stride = 0
    if metric_type == BUFFERED:
        init_row_source(context, &source)
        ys = costs = allocate_doubles(&context.scratch, 2 * source.stride)
    while i < pair.n:
        start = get_row_start(&pair, i)
        stop = get_row_stop(&pair, i)
        row_count = (2 if i + 1 < pair.n and get_row_start(&pair, i + 1) == start and get_row_stop(&pair, i + 1) == stop
                     else 1)
        start += ends != NULL and ends.input_boundary != NULL
        if metric_type == BUFFERED:
            load_row_costs(context, &source, i, row_count, start, stop, costs)
        if metric_type != BUFFERED and preferred_move == UNRECORDED and pair.starts == NULL and i + LANE_ROWS <= pair.n:
            row_count = LANE_ROWS
            fill_row_group(metric_type, UNRECORDED, LANE_ROWS, row, pair.x, i, ys, 0, start, stop, NULL, ends)
        elif row_count == 2:
            fill_row_group(metric_type, preferred_move, 2, row, pair.x, i, ys, source.stride, start, stop,
                           NULL if preferred_move == UNRECORDED else codes + offset, ends)
        else:
            fill_row_group(metric_type, preferred_move, 1, row, pair.x, i, ys, source.stride, start, stop,
                           NULL if preferred_move == UNRECORDED else codes + offset, ends)
        if preferred_move != UNRECORDED:
            origins[i] = offset - 2 * start
            origins[i + 1] = offset - 2 * start + 1
            offset += 2 * (stop - start)
        elif cutoff < INFINITY and not has_value_within(row, start, stop, cutoff):
            return False
        pending_cells += row_count * (stop - start)
        if pending_cells > cells_per_poll or i + row_count == pair.n:
            record_cells(&context.poller, pending_cells, estimated_ns)
            pending_cells = 0
        i += row_count
    return True


cdef inline bint fill_rows_for_metric(int metric_type, FillContext* context, double* row,
                                      Backpointers* backpointers) except -1 nogil:
    if not context.needs_path:
        return fill_rows(metric_type, UNRECORDED, context, row, backpointers)
    if get_preferred_move(context.steps) == UP:
        return fill_rows(metric_type, UP, context, row, backpointers)
    return fill_rows(metric_type, DIAGONAL, context, row, backpointers)


cdef bint has_legacy_coarse_path(const FillContext* context, const Backpointers* backpointers) noexcept nogil:
    """Return whether fastdtw 0.3.4 finds a path to project at a coarse level whose last cell is infinite.

    All moves tie in an infinite cell, so its traceback ascends the last column, and succeeds if it meets a finite cell.
    """
    cdef const Pair* pair = context.pair
    cdef Py_ssize_t i = pair.n - 1, j = pair.m - 1
    if pair.distance < INFINITY or context.ends.open_end or not (<PairBlock>context.pairs).is_coarse:
        return False
    while i >= 0 and get_row_stop(pair, i) == pair.m:
        if not backpointers.codes[backpointers.origins[i] + j * backpointers.stride] & UP:
            return get_preferred_move(context.steps) == UP
        i -= 1
    return False


cdef int fill_by_rows(FillContext* context) except -1 nogil:
    cdef Pair* pair = context.pair
    cdef double* row = allocate_filled(&context.scratch, pair.m + 1, INFINITY) + 1
    cdef Backpointers backpointers = Backpointers(NULL, NULL, 2, context.steps.preferred_moves, 0, 0)
    cdef bint is_complete
    if context.needs_path:
        backpointers.codes = <uint8_t*>allocate(&context.scratch, pair.cell_count, 2)
        backpointers.origins = allocate_indices(&context.scratch, pair.n + 1)
    init_start_row(context, row)
    if not is_scalar_cost(&context.metric):
        is_complete = fill_rows_for_metric(BUFFERED, context, row, &backpointers)
    elif context.metric.metric_type == CITYBLOCK:
        is_complete = fill_rows_for_metric(CITYBLOCK, context, row, &backpointers)
    else:
        is_complete = fill_rows_for_metric(SQEUCLIDEAN, context, row, &backpointers)
    if is_complete:
        select_end(context, row)
    if context.needs_path and (has_legacy_coarse_path(context, &backpointers) or confirm_path(pair)):
        trace_back(pair, &backpointers, Cell(pair.n - 1, pair.last_column), True)
    return 0
