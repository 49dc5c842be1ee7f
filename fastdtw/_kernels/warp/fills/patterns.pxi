# One row, for any steps and window. A pattern's moves from earlier rows are vectorized, and only moves within the row
# need a scalar scan. An elastic measure's row is entirely scalar.

cdef enum:
    MAX_FUSED_MOVES = 5
    MAX_FUSED_TERMS = 3

cdef struct Stripes:  # see stripes.pxi. Each array is [column in a slice][lane]
    double* ys  # NULL if the pair is not striped
    double* rows[2]  # the accumulated costs of the two rows before `next_row`
    Py_ssize_t length, next_row

cdef struct RowHistory:
    Py_ssize_t depth  # the number of rows kept; row i is in slot (i + phase) % depth
    Py_ssize_t phase  # at least `depth`, so that rows above the matrix have slots too
    Span columns  # no cell outside these columns is filled
    bint allows_start  # a path may start in the current row, although it is not row 0
    double start_cost  # added to a path that starts in the current row
    Py_ssize_t stride, margin  # each row has `margin` columns before the first
    double* accumulated
    double* costs
    double* choices  # the best move into each cell of the current row
    double* partial  # accumulated costs at a move's intermediate cells
    const double* offsets  # CellInputs.offset_term for each |i - j|
    RowSource source
    Stripes stripes


cdef inline double* get_history_row(const RowHistory* history, double* rows, Py_ssize_t i) noexcept nogil:
    cdef size_t slot = i + history.phase
    if history.depth == 2:  # constant divisors avoid a slow division
        slot %= 2
    elif history.depth == 3:
        slot %= 3
    else:
        slot %= history.depth
    return rows + slot * history.stride + history.margin


cdef inline const double* get_term_costs(const RowHistory* history, const Term* cell, Py_ssize_t i) noexcept nogil:
    return get_history_row(history, history.costs, i - cell.rows_back) - cell.columns_back


cdef inline double get_penalty(const double* column_penalties, double penalty, Py_ssize_t j) noexcept nogil:
    return column_penalties[j] if column_penalties != NULL else penalty


cdef inline void relax_cells(bint is_recorded, bint ties_only, WritePointer accumulated, WritePointer choices,
                             ReadPointer sources, ReadPointer costs, double weight, ReadPointer column_penalties,
                             double penalty, double code, Span span) noexcept nogil:
    """Add the cost of a move's destination, and take the move where it is better. NaN, from 0 * inf, never is."""
    cdef Py_ssize_t j
    cdef double candidate, best, choice
    for j in range(span.begin, span.end):
        candidate = extend_path(sources[j], weight, costs[j], get_penalty(column_penalties, penalty, j))
        best = accumulated[j]
        if is_recorded:
            choice = choices[j]
            if ties_only:
                choices[j] = min_double(code, choice) if candidate <= best else choice
            else:
                choices[j] = code if candidate < best else choice
        if not ties_only:
            accumulated[j] = min_double(candidate, best)


cdef void apply_move(RowHistory* history, const Move* move, Py_ssize_t i, double code, Span span,
                     bint is_recorded) noexcept nogil:
    cdef double* accumulated = get_history_row(history, history.accumulated, i)
    cdef const double* sources = get_history_row(history, history.accumulated, i - move.rows) - move.columns
    cdef const double* costs
    cdef double* partial = history.partial
    cdef double weight
    cdef Py_ssize_t t, j
    for t in range(move.term_count - 1):
        costs = get_term_costs(history, &move.terms[t], i)
        weight = move.terms[t].weight
        for j in range(span.begin, span.end):
            partial[j] = extend_path(sources[j], weight, costs[j], 0)
        sources = partial
    costs = get_history_row(history, history.costs, i)
    weight = move.terms[move.term_count - 1].weight
    if move.rows == 0:
        relax_cells(True, True, accumulated, history.choices, sources, costs, weight, move.column_penalties,
                    move.penalty, code, span)
    elif is_recorded:
        relax_cells(True, False, accumulated, history.choices, sources, costs, weight, move.column_penalties,
                    move.penalty, code, span)
    else:
        relax_cells(False, False, accumulated, NULL, sources, costs, weight, move.column_penalties, move.penalty, code,
                    span)


cdef struct MoveInputs:  # the rows that a move reads, each shifted so that index j is for a destination in column j
    const double* sources
    const double* costs[MAX_FUSED_TERMS - 1]  # of the intermediate cells
    double weights[MAX_FUSED_TERMS]


cdef inline MoveInputs get_move_inputs(int term_count, const RowHistory* history, const Move* move,
                                       Py_ssize_t i) noexcept nogil:
    cdef MoveInputs inputs = MoveInputs(NULL, [NULL, NULL], [0, 0, 0])
    cdef int t
    if term_count > 0:
        inputs.sources = get_history_row(history, history.accumulated, i - move.rows) - move.columns
    for t in range(term_count - 1):
        inputs.costs[t] = get_term_costs(history, &move.terms[t], i)
    for t in range(term_count):
        inputs.weights[t] = move.terms[t].weight
    return inputs


cdef inline double extend_by_move(int term_count, MoveInputs move, Py_ssize_t j, double cost) noexcept nogil:
    """Return the accumulated cost of reaching column j by the move. Adding a penalty of -0.0 compiles to nothing."""
    cdef int t
    cdef double accumulated = move.sources[j]
    for t in range(term_count - 1):
        accumulated = extend_path(accumulated, move.weights[t], move.costs[t][j], -0.0)
    return extend_path(accumulated, move.weights[term_count - 1], cost, -0.0)


cdef inline double relax_by_move(int term_count, MoveInputs move, Py_ssize_t j, double cost,
                                 double best) noexcept nogil:
    return min_double(extend_by_move(term_count, move, j, cost), best) if term_count > 0 else best


cdef inline int get_term_count(int shape, int move) noexcept nogil:
    """Return the digit of `shape` for a move that is counted from the last, or 0 if there is no such move."""
    cdef int[MAX_FUSED_MOVES] powers = [1, 10, 100, 1000, 10000]
    return shape // powers[move] % 10


cdef inline void fill_fused_block(int shape, bint is_masked, WritePointer accumulated, ReadPointer costs,
                                  const MoveInputs* moves, Py_ssize_t first, Span span) noexcept nogil:
    """Fill WIDTH columns from `first`. If `is_masked`, those outside `span` become infinite."""
    cdef double results[WIDTH]
    cdef double best, begin = span.begin - first, end = span.end - first
    cdef double[WIDTH] lanes = [0, 1, 2, 3, 4, 5, 6, 7]
    cdef Py_ssize_t k
    for k in range(WIDTH):
        best = extend_by_move(get_term_count(shape, 0), moves[0], first + k, costs[first + k])
        best = relax_by_move(get_term_count(shape, 1), moves[1], first + k, costs[first + k], best)
        best = relax_by_move(get_term_count(shape, 2), moves[2], first + k, costs[first + k], best)
        best = relax_by_move(get_term_count(shape, 3), moves[3], first + k, costs[first + k], best)
        best = relax_by_move(get_term_count(shape, 4), moves[4], first + k, costs[first + k], best)
        results[k] = best if not is_masked or (begin <= lanes[k]) & (lanes[k] < end) else INFINITY
    for k in range(WIDTH):
        accumulated[first + k] = results[k]


cdef inline void fill_fused_row(int shape, RowHistory* history, const Steps* steps, Py_ssize_t i,
                                Span span) noexcept nogil:
    """Apply all moves in one pass. `shape` is a compile-time constant, so the moves and terms are unrolled."""
    cdef double* accumulated = get_history_row(history, history.accumulated, i)
    cdef const double* costs = get_history_row(history, history.costs, i)
    cdef const Move* last = steps.moves + steps.move_count - 1
    cdef Py_ssize_t block, first_block = span.begin // WIDTH, last_block = (span.end - 1) // WIDTH
    cdef MoveInputs moves[MAX_FUSED_MOVES]
    moves[0] = get_move_inputs(get_term_count(shape, 0), history, last, i)
    moves[1] = get_move_inputs(get_term_count(shape, 1), history, last - 1, i)
    moves[2] = get_move_inputs(get_term_count(shape, 2), history, last - 2, i)
    moves[3] = get_move_inputs(get_term_count(shape, 3), history, last - 3, i)
    moves[4] = get_move_inputs(get_term_count(shape, 4), history, last - 4, i)
    fill_fused_block(shape, True, accumulated, costs, moves, first_block * WIDTH, span)
    for block in range(first_block + 1, last_block):
        vectorize_inner_loop()
        fill_fused_block(shape, False, accumulated, costs, moves, block * WIDTH, span)
    fill_fused_block(shape, True, accumulated, costs, moves, last_block * WIDTH, span)


cdef inline bint dispatch_fused_row(RowHistory* history, const Steps* steps, Py_ssize_t i, Span span) noexcept nogil:
    """Fill the row in one pass if the pattern has the shape of a published one, and return whether it has."""
    if steps.shape == 111:
        fill_fused_row(111, history, steps, i, span)
    elif steps.shape == 212:
        fill_fused_row(212, history, steps, i, span)
    elif steps.shape == 313:
        fill_fused_row(313, history, steps, i, span)
    elif steps.shape == 2211:
        fill_fused_row(2211, history, steps, i, span)
    elif steps.shape == 32123:
        fill_fused_row(32123, history, steps, i, span)
    else:
        return False
    return True


cdef void scan_row(RowHistory* history, const Steps* steps, Py_ssize_t i, Span span) noexcept nogil:
    """Apply the moves that stay in the row."""
    cdef double* accumulated = get_history_row(history, history.accumulated, i)
    cdef const double* costs = get_history_row(history, history.costs, i)
    cdef const Move* move
    cdef Move horizontal
    cdef Py_ssize_t j, k, t, count = 0
    cdef double running_cost = accumulated[span.begin - 1], weight
    for k in range(steps.move_count):
        if steps.moves[k].rows == 0:
            horizontal = steps.moves[k]
            count = count + 1
    if count == 1 and horizontal.columns == 1:  # the common case, with the running cost in a register
        weight = horizontal.terms[0].weight
        for j in range(span.begin, span.end):
            running_cost = extend_path(running_cost, weight, costs[j],
                                       get_penalty(horizontal.column_penalties, horizontal.penalty, j))
            accumulated[j] = running_cost = min_double(running_cost, accumulated[j])
    elif count > 0:
        for j in range(span.begin, span.end):
            for k in range(steps.move_count):
                move = &steps.moves[k]
                if move.rows == 0:
                    running_cost = accumulated[j - move.columns]
                    for t in range(move.term_count - 1):
                        running_cost = extend_path(running_cost, move.terms[t].weight,
                                                   costs[j - move.terms[t].columns_back], 0)
                    running_cost = extend_path(running_cost, move.terms[move.term_count - 1].weight, costs[j],
                                               get_penalty(move.column_penalties, move.penalty, j))
                    accumulated[j] = min_double(running_cost, accumulated[j])


cdef inline Span get_row_span(const FillContext* context, Py_ssize_t i) noexcept nogil:
    """Return the columns in which row i may be finite; the span is empty above the matrix."""
    return Span(get_row_start(context.pair, i), get_row_stop(context.pair, i)) if i >= 0 else Span(0, 0)


cdef inline int load_costs(FillContext* context, RowHistory* history, Py_ssize_t i) except -1 nogil:
    """Compute the costs in row i that any move adds, which may lie outside the window."""
    cdef Span required = get_row_span(context, i), destination
    cdef const Move* move
    cdef Py_ssize_t k, t
    if context.pair.starts != NULL:
        for k in range(context.steps.move_count):
            move = &context.steps.moves[k]
            for t in range(move.term_count - 1):
                if i + move.terms[t].rows_back < context.pair.n:
                    destination = get_row_span(context, i + move.terms[t].rows_back)
                    required = Span(max(0, min(required.begin, destination.begin - move.terms[t].columns_back)),
                                    max(required.end, destination.end - move.terms[t].columns_back))
    required = intersect_spans(required, history.columns)
    if required.begin == required.end:
        return 0
    return load_row_costs(context, &history.source, i, 1, required.begin, required.end,
                          get_history_row(history, history.costs, i))


cdef void record_horizontal_moves(RowHistory* history, const Steps* steps, Py_ssize_t i, Span span) noexcept nogil:
    """Record the moves within the row. `history.partial` holds the row from before the scan."""
    cdef const double* accumulated = get_history_row(history, history.accumulated, i)
    cdef const double* unscanned = history.partial
    cdef double* choices = history.choices
    cdef double choice
    cdef Py_ssize_t j, k
    cdef bint is_first = True
    for k in range(steps.move_count):
        if steps.moves[k].rows == 0:
            for j in range(span.begin, span.end if is_first else 0):
                choice = choices[j]
                choices[j] = START if accumulated[j] < unscanned[j] else choice
            is_first = False
            apply_move(history, &steps.moves[k], i, k, span, True)


cdef void fill_row_by_moves(const FillContext* context, RowHistory* history, Py_ssize_t i, Span span,
                            Py_ssize_t start_limit, uint8_t* codes) noexcept nogil:
    cdef const Steps* steps = context.steps
    cdef double* accumulated = get_history_row(history, history.accumulated, i)
    cdef const double* costs = get_history_row(history, history.costs, i)
    cdef const double* choices = history.choices
    cdef Py_ssize_t j, k
    cdef double start_cost = history.start_cost
    if codes != NULL or not dispatch_fused_row(history, steps, i, span):
        fill_doubles(accumulated + span.begin, span.end - span.begin, INFINITY)
        if codes != NULL:
            fill_doubles(history.choices + span.begin, span.end - span.begin, START)
        for k in range(steps.move_count):
            if steps.moves[k].rows > 0:
                apply_move(history, &steps.moves[k], i, k, span, codes != NULL)
    for j in range(span.begin, start_limit):  # a path's first cell has weight 1
        accumulated[j] = min_double(start_cost + costs[j], accumulated[j])
    if steps.max_slope == INFINITY:
        if codes != NULL:
            copy_doubles(history.partial + span.begin, accumulated + span.begin, span.end - span.begin)
        scan_row(history, steps, i, span)
    if codes == NULL:
        return
    record_horizontal_moves(history, steps, i, span)
    for j in range(span.begin, span.end):
        codes[j - span.begin] = <uint8_t><int>choices[j]
    for j in range(span.begin, start_limit):
        if is_tied(costs[j], accumulated[j]):
            codes[j - span.begin] = START


cdef inline void fill_row_by_rule(int rule, const FillContext* context, RowHistory* history, Py_ssize_t i, Span span,
                                  Py_ssize_t start_limit, uint8_t* codes) noexcept nogil:
    cdef double* accumulated = get_history_row(history, history.accumulated, i)
    cdef const double* above = get_history_row(history, history.accumulated, i - 1)
    cdef const double* costs = get_history_row(history, history.costs, i)
    cdef const double* costs_above = get_history_row(history, history.costs, i - 1)
    cdef const double* x = NULL
    cdef const double* y = NULL
    cdef FrameLayout layout = context.layout
    cdef CellInputs inputs = CellInputs(0, 0, 0, 0, 0, 0, 0, context.pair.parameter, False)
    cdef CellResult cell
    cdef double difference, left = accumulated[span.begin - 1]
    cdef Py_ssize_t j, c
    cdef bint is_start
    for j in range(span.begin, span.end):
        inputs.cost = costs[j]
        inputs.diagonal_cost = costs_above[j - 1]
        if reads_offset(rule):
            inputs.offset_term = history.offsets[max(i - j, j - i)]
        if reads_frames(rule):
            x = context.pair.x + i * layout.size
            y = context.pair.y + j * layout.size
            inputs.x_skip = x[layout.skip]
            inputs.y_skip = y[layout.skip]
            inputs.x_turn = 0
            inputs.y_turn = 0
        if reads_turns(rule):
            for c in range(layout.raw_channel_count):
                difference = x[layout.raw + c] - y[layout.raw + c]
                if context.metric.cost_periods != NULL:
                    difference = wrap_difference(difference, context.metric.cost_periods[c])
                inputs.x_turn = accumulate_turn(inputs.x_turn, x[layout.direction + c], difference)
                inputs.y_turn = accumulate_turn(inputs.y_turn, -y[layout.direction + c], difference)
        cell = compute_cell(rule, inputs, context.steps.parameters, above[j], left, above[j - 1])
        cell.as_start += history.start_cost
        is_start = j < start_limit and is_tied(cell.as_start, cell.minimum)
        accumulated[j] = left = cell.as_start if is_start else cell.minimum
        if codes != NULL:
            codes[j - span.begin] = (0 if is_start
                                     else (UP * is_tied(cell.via_up, left) + LEFT * is_tied(cell.via_left, left)
                                           + DIAGONAL * is_tied(cell.via_diagonal, left)))
