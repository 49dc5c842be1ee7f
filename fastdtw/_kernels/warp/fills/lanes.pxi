# The vectorized inner loop. Each of LANES lanes sweeps LANE_ROWS rows from left to right, one column per step. In a
# batch the lanes hold different pairs. In a strip they hold consecutive rows of one pair, and each trails the lane
# above by LAG columns, reading its results from a ring buffer.

cdef enum:
    SKEW = (LANES - 1) * LAG
    RING = 8  # slots, each with one step's results from the last row of every lane
    SLOT = 2 * LANES  # the value before the lanes is from the row above the strip
    OFFSET_PHASES = LANE_ROWS + LAG  # by which i - j grows from one lane of a strip to the next
    COST_TILE_STEPS = 32  # steps per transposed tile of costs

cdef struct Lanes:
    double lefts[STRIP_ROWS]  # [row][lane]: the most recent accumulated cost
    double diagonals[LANES]  # for a batch: the accumulated costs above the most recent ones
    double ring[RING * SLOT]
    double start_limits[LANES]  # a path may start in the lane's first row before this step. Unused by the standard rule
    double begins[STRIP_ROWS]  # [row][lane]: the steps at which the row enters and leaves its window
    double ends[STRIP_ROWS]
    double diagonal_costs[STRIP_ROWS]  # with buffered costs, for a rule that reads them
    double tolerances[LANES]
    double x_turns[STRIP_ROWS]
    double y_turns[STRIP_ROWS]
    double* xs  # [frame index][row][lane]; with a tile of built-in costs, [lane][channel][row]
    double* ys  # for a batch, [column][frame index][lane]; for a strip, see `get_skewed_index`
    Py_ssize_t y_stride, phase_stride, last_step
    double* offsets  # CellInputs.offset_term; see `get_offset_index`
    Py_ssize_t offset_stride, first_row
    double* cost_tile  # if not NULL, the costs, as [row][step - tile_step][lane]
    Py_ssize_t tile_step
    double* row  # the accumulated costs above, overwritten by the last row's; for a batch, [column][lane]
    double* ties  # if not NULL, receives [step][lane], with a byte of move bits per row
    Py_ssize_t output_index  # the index in `lefts` of a strip's last row
    bint needs_last_row  # every column of that row is needed, even if it is not in the last lane
    Py_ssize_t unmasked_begin, unmasked_end  # the steps that are clear of window edges and path starts
    const Metric* metric
    const FrameLayout* layout
    const Steps* steps

ctypedef void (*SweepFunction)(Lanes* lanes, Py_ssize_t begin, Py_ssize_t end) noexcept nogil


cdef inline Py_ssize_t get_skewed_index(Py_ssize_t column, Py_ssize_t last_step,
                                        Py_ssize_t phase_stride) noexcept nogil:
    """Return a column's index in a strip's y, which is reversed and split into LAG phases to make lanes adjacent."""
    cdef size_t from_end = last_step - column
    return from_end % LAG * phase_stride + from_end // LAG


cdef inline Py_ssize_t get_offset_index(bint is_skewed, const Lanes* lanes, Py_ssize_t offset) noexcept nogil:
    """Return the table index for i - j in the first lane. A batch's table is [|i - j|][lane]; a strip's is phased."""
    cdef size_t shifted = offset + lanes.last_step
    if is_skewed:
        return shifted % OFFSET_PHASES * lanes.offset_stride + shifted // OFFSET_PHASES
    return max(offset, -offset) * LANES


cdef inline double* get_ring_slot(double* ring, Py_ssize_t step) noexcept nogil:
    return ring + <size_t>step % RING * SLOT + (SLOT - LANES)


cdef inline void write_boundary(double* ring, double* row, Py_ssize_t step) noexcept nogil:
    """Write the last lane's result for the next strip. Reading it less than LAG steps later would stall the loop."""
    row[step - SKEW] = get_ring_slot(ring, step)[LANES - 1]


cdef inline void advance_lanes(int rule, int metric_type, bint is_skewed, bint is_masked, int preferred_move,
                               double step, WritePointer lefts, WritePointer diagonals, ReadPointer heads,
                               ReadPointer xs, ReadPointer ys, Py_ssize_t y_stride, FrameLayout layout,
                               ReadPointer diagonal_costs, ReadPointer x_turns, ReadPointer y_turns,
                               ReadPointer offsets, const Py_ssize_t* offset_indices, ReadPointer above,
                               ReadPointer above_left, WritePointer below, ReadPointer begins, ReadPointer ends,
                               ReadPointer start_limits, ReadPointer tolerances, ReadPointer parameters,
                               WritePointer ties) noexcept nogil:
    """Advance every lane one step. `heads` is the first channel of `xs` or, for BUFFERED and TRANSPOSED, the costs."""
    cdef Py_ssize_t k, r, index
    cdef double up, diagonal, left, difference, x_previous, accumulated, move_bits, previous_bits
    cdef bint is_inside, is_start
    cdef CellInputs inputs = CellInputs(0, 0, 0, 0, 0, 0, 0, 0, metric_type >= 0)
    cdef CellResult cell
    for k in range(LANES):
        if is_skewed:
            up = above[k]
            diagonal = above_left[k]
        else:
            up = below[k]
            diagonal = diagonals[k]
            diagonals[k] = up
        move_bits = from_bits(get_fallback_move(preferred_move) * 0x01010101 if rule == STANDARD else 0)
        for r in range(LANE_ROWS):
            index = r * LANES + k
            left = lefts[index]
            difference = 0 if metric_type < 0 else heads[index] - ys[k]
            if metric_type == TRANSPOSED:
                inputs.cost = heads[r * COST_TILE_STEPS * LANES + k]
            elif metric_type == BUFFERED:
                inputs.cost = heads[index]
            elif metric_type >= PERIODIC_OFFSET:
                difference = subtract_values(PERIODIC, heads[index], ys[k], parameters[0])
                inputs.cost = compute_scalar_cost(metric_type - PERIODIC_OFFSET, difference)
            else:
                inputs.cost = compute_scalar_cost(metric_type, difference)
            if reads_tolerance(rule):
                inputs.tolerance = tolerances[k]
            if reads_skips(rule):
                inputs.x_skip = xs[layout.skip * STRIP_ROWS + index]
                inputs.y_skip = ys[layout.skip * y_stride + k]
            if reads_diagonal_cost(rule) and metric_type == BUFFERED:
                inputs.diagonal_cost = diagonal_costs[index]
            elif reads_diagonal_cost(rule):
                x_previous = xs[layout.previous * STRIP_ROWS + index]
                inputs.diagonal_cost = compute_scalar_cost(metric_type, x_previous - ys[layout.previous * y_stride + k])
            if reads_turns(rule):
                inputs.x_turn = (x_turns[index] if metric_type == BUFFERED
                                 else xs[layout.direction * STRIP_ROWS + index] * difference)
                inputs.y_turn = (y_turns[index] if metric_type == BUFFERED
                                 else -ys[layout.direction * y_stride + k] * difference)
            if reads_offset(rule):
                inputs.offset_term = offsets[offset_indices[r] + k]
            is_inside = (begins[index] <= step) & (step < ends[index]) if is_masked else True
            if masks_by_cost(rule):  # keeps the mask off the dependency chain
                inputs.cost = inputs.cost if is_inside else INFINITY
            cell = compute_cell(rule, inputs, parameters, up, left, diagonal)
            accumulated = cell.minimum
            is_start = False
            if is_masked and rule != STANDARD and r == 0:
                is_start = (step < start_limits[k]) & is_tied(cell.as_start, accumulated)
                accumulated = cell.as_start if is_start else accumulated
            if not masks_by_cost(rule):
                accumulated = accumulated if is_inside else INFINITY
            if preferred_move != UNRECORDED:
                previous_bits = move_bits
                move_bits = set_code_bits(move_bits, LEFT << 8 * r, is_tied(cell.via_left, accumulated))
                if rule != STANDARD or preferred_move == UP:
                    move_bits = set_code_bits(move_bits, UP << 8 * r, is_tied(cell.via_up, accumulated))
                if rule != STANDARD or preferred_move == DIAGONAL:
                    move_bits = set_code_bits(move_bits, DIAGONAL << 8 * r, is_tied(cell.via_diagonal, accumulated))
                move_bits = previous_bits if is_start else move_bits
            lefts[index] = accumulated
            up = accumulated
            diagonal = left
        below[k] = accumulated
        if preferred_move != UNRECORDED:
            ties[k] = move_bits


cdef inline void buffer_costs(int rule, WritePointer costs, Lanes* lanes, const double* ys,
                              Py_ssize_t step) noexcept nogil:
    cdef Py_ssize_t r, previous = lanes.layout.previous
    if lanes.cost_tile != NULL:
        for r in range(LANE_ROWS):
            copy_doubles(costs + r * LANES, lanes.cost_tile + (r * COST_TILE_STEPS + step - lanes.tile_step) * LANES,
                         LANES)
        return
    compute_block_costs(costs, lanes.xs, ys, lanes.y_stride, lanes.metric)
    if reads_diagonal_cost(rule):
        compute_block_costs(lanes.diagonal_costs, lanes.xs + previous * STRIP_ROWS, ys + previous * lanes.y_stride,
                            lanes.y_stride, lanes.metric)
    if reads_turns(rule):
        compute_block_turns(lanes.x_turns, lanes.y_turns, lanes.xs, ys, lanes.y_stride, lanes.layout,
                            lanes.metric.cost_periods)


cdef inline void run_steps(int rule, int metric_type, bint is_skewed, bint is_masked, int preferred_move, Lanes* lanes,
                           double* lefts, double* diagonals, double* heads, const double* parameters, Py_ssize_t begin,
                           Py_ssize_t end) noexcept nogil:
    cdef double* row = lanes.row
    cdef double* below
    cdef const double* ys
    cdef const double* y_base = lanes.ys
    cdef double* ties = lanes.ties
    cdef FrameLayout layout = lanes.layout[0] if metric_type == BUFFERED else make_frame_layout(rule, 1, 1, True)
    cdef Py_ssize_t r, step
    cdef Py_ssize_t last_step = lanes.last_step
    cdef Py_ssize_t phase_stride = lanes.phase_stride
    cdef Py_ssize_t output_index = lanes.output_index
    cdef Py_ssize_t y_stride = lanes.y_stride if is_skewed else LANES
    cdef Py_ssize_t offset_indices[LANE_ROWS]
    for step in range(begin, end):
        ys = y_base + (get_skewed_index(step, last_step, phase_stride) if is_skewed else step * layout.size * LANES)
        below = get_ring_slot(lanes.ring, step) if is_skewed else row + step * LANES
        if metric_type == BUFFERED:
            buffer_costs(rule, heads, lanes, ys, step)
        elif metric_type == TRANSPOSED:
            heads = lanes.cost_tile + (step - lanes.tile_step) * LANES
        if reads_offset(rule):
            for r in range(LANE_ROWS):
                offset_indices[r] = get_offset_index(is_skewed, lanes, lanes.first_row + r - step)
        advance_lanes(rule, metric_type, is_skewed, is_masked, preferred_move, step, lefts, diagonals, heads, lanes.xs,
                      ys, y_stride, layout, lanes.diagonal_costs, lanes.x_turns, lanes.y_turns, lanes.offsets,
                      offset_indices, get_ring_slot(lanes.ring, step - LAG) - 1,
                      get_ring_slot(lanes.ring, step - LAG - 1) - 1, below, lanes.begins, lanes.ends,
                      lanes.start_limits, lanes.tolerances, parameters, ties)
        if is_skewed:
            below[PREVIOUS] = row[step + LAG]
            if metric_type == BUFFERED:
                row[step - output_index % LANES * LAG] = lefts[output_index]
            else:
                write_boundary(lanes.ring, row, step - LAG)
        if preferred_move != UNRECORDED:
            ties += LANES
    if preferred_move != UNRECORDED:
        lanes.ties = ties


cdef inline void copy_block(WritePointer target, ReadPointer source) noexcept nogil:
    """Copy STRIP_ROWS values, in two short loops because they unroll and one long loop would not."""
    cdef Py_ssize_t k, r
    for k in range(LANES):
        for r in range(LANE_ROWS):
            target[r * LANES + k] = source[r * LANES + k]


cdef inline void sweep_variant(int rule, int metric_type, bint is_skewed, int preferred_move, Lanes* lanes,
                               Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    # Local copies, which the compiler can keep in registers.
    cdef double lefts[STRIP_ROWS]
    cdef double diagonals[LANES]
    cdef double heads[STRIP_ROWS]
    cdef double parameters[MAX_PARAMETER_COUNT]
    cdef Py_ssize_t k, stop, step = begin
    # Skipping the masks far from a window's edges gains little with buffered costs, except for the standard rule.
    cdef bint can_skip_masks = rule == STANDARD or metric_type >= 0
    copy_block(lefts, lanes.lefts)
    copy_doubles(parameters, lanes.steps.parameters, MAX_PARAMETER_COUNT)
    if metric_type >= PERIODIC_OFFSET:  # the standard rule has no parameters of its own
        parameters[0] = lanes.metric.cost_periods[0]
    if metric_type >= 0:
        copy_block(heads, lanes.xs)
    if not is_skewed:
        for k in range(LANES):
            diagonals[k] = lanes.diagonals[k]
    while step < end:
        if can_skip_masks and lanes.unmasked_begin <= step < lanes.unmasked_end:
            stop = min(end, lanes.unmasked_end)
            run_steps(rule, metric_type, is_skewed, False, preferred_move, lanes, lefts, diagonals, heads, parameters,
                      step, stop)
        else:
            stop = min(end, lanes.unmasked_begin) if step < lanes.unmasked_begin < lanes.unmasked_end else end
            run_steps(rule, metric_type, is_skewed, True, preferred_move, lanes, lefts, diagonals, heads, parameters,
                      step, stop)
        step = stop
    if is_skewed and metric_type != BUFFERED:
        for step in range(end - LAG, end):
            write_boundary(lanes.ring, lanes.row, step)
    copy_block(lanes.lefts, lefts)
    if not is_skewed:
        for k in range(LANES):
            lanes.diagonals[k] = diagonals[k]


cdef inline void sweep_for_metric(int rule, int metric_type, bint is_skewed, Lanes* lanes, Py_ssize_t begin,
                                  Py_ssize_t end) noexcept nogil:
    if lanes.ties == NULL or (not records_inline(rule) and metric_type >= 0):
        sweep_variant(rule, metric_type, is_skewed, UNRECORDED, lanes, begin, end)
    elif rule == STANDARD and is_skewed and get_preferred_move(lanes.steps) == UP:
        sweep_variant(rule, metric_type, is_skewed, UP, lanes, begin, end)
    else:  # other rules test every move, regardless of preference
        sweep_variant(rule, metric_type, is_skewed, DIAGONAL, lanes, begin, end)


cdef inline void sweep_by_rule(int rule, bint is_skewed, Lanes* lanes, Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    """Run steps `begin` to `end`. Each variant enlarges the build, so rare cases share the buffered one."""
    if is_skewed and not reads_frames(rule) and lanes.cost_tile != NULL and not lanes.needs_last_row:
        sweep_for_metric(rule, TRANSPOSED, is_skewed, lanes, begin, end)
    elif (rule == STANDARD and has_single_term(lanes.metric) and lanes.metric.cost_periods != NULL
          and not lanes.needs_last_row):
        if lanes.metric.metric_type == CITYBLOCK:
            sweep_for_metric(rule, PERIODIC_OFFSET + <int>CITYBLOCK, is_skewed, lanes, begin, end)
        else:
            sweep_for_metric(rule, PERIODIC_OFFSET + <int>SQEUCLIDEAN, is_skewed, lanes, begin, end)
    elif lanes.needs_last_row or not is_scalar_cost(lanes.metric) or (not records_inline(rule) and lanes.ties != NULL):
        sweep_for_metric(rule, BUFFERED, is_skewed, lanes, begin, end)
    elif lanes.metric.metric_type == CITYBLOCK:
        sweep_for_metric(rule, CITYBLOCK, is_skewed, lanes, begin, end)
    else:
        sweep_for_metric(rule, SQEUCLIDEAN, is_skewed, lanes, begin, end)


cdef Lanes* allocate_lanes(FillContext* context) except NULL nogil:
    cdef Py_ssize_t size = round_up(sizeof(Lanes), 64) // sizeof(double)
    cdef Lanes* lanes = <Lanes*>allocate_doubles(&context.scratch, size + context.layout.size * STRIP_ROWS)
    lanes.xs = <double*>lanes + size
    lanes.metric = &context.metric
    lanes.layout = &context.layout
    lanes.steps = context.steps
    lanes.ties = lanes.cost_tile = lanes.offsets = NULL
    lanes.output_index = lanes.last_step = lanes.phase_stride = lanes.needs_last_row = 0
    lanes.first_row = -1
    fill_doubles(lanes.tolerances, LANES, context.pair.parameter)
    return lanes


cdef inline bint has_lane_within(ReadPointer totals, Py_ssize_t row_count, ReadPointer limits) noexcept nogil:
    cdef Py_ssize_t k, r, is_within = 0
    for k in range(LANES):
        for r in range(row_count):
            is_within |= totals[r * LANES + k] <= limits[k]
    return is_within
