# One pair on the lane loop, in strips of STRIP_ROWS rows: their layout, loading and sweep.


cdef inline Py_ssize_t count_strips(const Pair* pair) noexcept nogil:
    return (pair.n + STRIP_ROWS - 1) // STRIP_ROWS


cdef inline Py_ssize_t get_last_row(const Pair* pair, Py_ssize_t strip) noexcept nogil:
    return min((strip + 1) * STRIP_ROWS, pair.n) - 1


cdef inline Span get_strip_span(const Pair* pair, Py_ssize_t strip) noexcept nogil:
    cdef Py_ssize_t last = get_last_row(pair, strip)
    return Span(get_row_start(pair, strip * STRIP_ROWS), get_strip_step(last, get_row_stop(pair, last)))


cdef Py_ssize_t count_strip_steps(const Pair* pair) noexcept nogil:
    cdef Py_ssize_t strip, step_count = 0
    cdef Span span
    for strip in range(count_strips(pair)):
        span = get_strip_span(pair, strip)
        step_count += span.end - span.begin
    return step_count


cdef Lanes* init_strip_lanes(FillContext* context) except NULL nogil:
    cdef const Pair* pair = context.pair
    cdef Lanes* lanes = allocate_lanes(context)
    cdef Py_ssize_t j, stride = context.frame_stride
    cdef Py_ssize_t last_step = pair.m + SKEW, phase_stride = (last_step + SKEW) // LAG + 1
    lanes.last_step = last_step
    lanes.phase_stride = phase_stride
    lanes.y_stride = compute_padded_stride(LAG * phase_stride)
    if needs_cost_tile(context):
        lanes.y_stride = compute_padded_stride(SKEW + last_step + LANES)
        allocate_cost_tile(context, lanes)
    lanes.ys = allocate_rows(context, (context.layout.size if is_built_in(&context.metric) else 1) * lanes.y_stride, 0)
    if lanes.cost_tile != NULL:
        if is_built_in(&context.metric):
            for j in range(pair.m):
                copy_strided(lanes.ys + SKEW + j, lanes.y_stride, pair.y + j * stride, context.layout.size)
    elif context.layout.size == 1:
        for j in range(pair.m):
            lanes.ys[get_skewed_index(j, last_step, phase_stride)] = pair.y[j * stride]
    else:
        for j in range(pair.m):
            copy_strided(lanes.ys + get_skewed_index(j, last_step, phase_stride), lanes.y_stride, pair.y + j * stride,
                         context.layout.size)
    if reads_offset(context.steps.rule):
        lanes.offset_stride = round_up((pair.n + LANE_ROWS + last_step) // OFFSET_PHASES + LANES + 1, LANES)
        lanes.offsets = build_offset_table(context, -last_step, OFFSET_PHASES, lanes.offset_stride)
    lanes.row = allocate_rows(context, pair.m + 2 * (SKEW + LAG), INFINITY) + SKEW + LAG
    if context.steps.rule == STANDARD:
        init_start_row(context, lanes.row)
    return lanes


cdef void load_strip(const FillContext* context, Lanes* lanes, Py_ssize_t strip) noexcept nogil:
    """Load a strip's frames and window bounds into the lanes. A short strip repeats its last row."""
    cdef const Pair* pair = context.pair
    cdef Py_ssize_t k, r, i, first = strip * STRIP_ROWS, last = get_last_row(pair, strip), stride = context.frame_stride
    cdef Py_ssize_t size = context.layout.size if is_built_in(&context.metric) else 0
    if lanes.first_row == first:
        return
    cdef bint needs_masks = pair.starts != NULL or context.steps.rule != STANDARD
    for r in range(LANE_ROWS):
        for k in range(LANES):
            i = min(first + k * LANE_ROWS + r, last)
            if size == 1:
                lanes.xs[r * LANES + k] = pair.x[i * stride]
            elif size > 1 and lanes.cost_tile != NULL:
                copy_strided(lanes.xs + k * size * LANE_ROWS + r, LANE_ROWS, pair.x + i * stride, size)
            elif size > 1:
                copy_strided(lanes.xs + r * LANES + k, STRIP_ROWS, pair.x + i * stride, size)
            if needs_masks:
                lanes.begins[r * LANES + k] = get_row_start(pair, i) + k * LAG
                lanes.ends[r * LANES + k] = get_row_stop(pair, i) + k * LAG
    lanes.first_row = first
    lanes.output_index = last % LANE_ROWS * LANES + (last - first) // LANE_ROWS
    lanes.needs_last_row = context.ends.open_end and last == pair.n - 1
    # Cells left of the whole strip stay infinite without a mask, and those right of the matrix are never read.
    lanes.unmasked_begin = (0 if get_row_start(pair, last) == get_row_start(pair, first)
                            else get_strip_step(last, get_row_start(pair, last)))
    lanes.unmasked_end = lanes.last_step if get_row_stop(pair, first) == pair.m else get_row_stop(pair, first)
    if context.steps.rule != STANDARD:
        fill_doubles(lanes.start_limits, LANES, 0)
        if strip == 0:
            lanes.start_limits[0] = get_row_stop(pair, 0) if context.ends.open_begin else 1
            lanes.unmasked_begin = max(lanes.unmasked_begin, <Py_ssize_t>lanes.start_limits[0])


cdef void feed_ring(Lanes* lanes, Py_ssize_t step) noexcept nogil:
    """Preload the ring buffer with the accumulated costs above the first lane."""
    cdef Py_ssize_t column
    for column in range(step - 1, step + LAG):
        get_ring_slot(lanes.ring, column - LAG)[PREVIOUS] = lanes.row[column]


cdef void begin_strip(Lanes* lanes, Py_ssize_t step) noexcept nogil:
    fill_doubles(lanes.lefts, STRIP_ROWS, INFINITY)
    fill_doubles(lanes.ring, RING * SLOT, INFINITY)
    feed_ring(lanes, step)


cdef int sweep_strip(FillContext* context, Lanes* lanes, Py_ssize_t begin, Py_ssize_t end) except -1 nogil:
    cdef double estimated_ns = STRIP_ROWS * (0.2 + estimate_cost_ns(&context.metric))
    cdef Py_ssize_t stop
    cdef Py_ssize_t max_step_count = (COST_TILE_STEPS if lanes.cost_tile != NULL
                                      else 1 + <Py_ssize_t>(1e6 / estimated_ns))
    cdef SweepFunction sweep = get_sweep_function(context.steps.rule, True)
    while begin < end:
        stop = min(end, begin + max_step_count)
        if lanes.cost_tile != NULL:
            load_cost_tile(context, lanes, begin, stop)
        sweep(lanes, begin, stop)
        record_work(&context.poller, (stop - begin) * estimated_ns)
        begin = stop
    return 0


cdef bint has_path_within(Lanes* lanes, Py_ssize_t step, double limit) noexcept nogil:
    """Return whether any of the strip's accumulated costs that later steps read is at most `limit`."""
    cdef double limits[LANES]
    cdef Py_ssize_t lag
    fill_doubles(limits, LANES, limit)
    cdef bint is_within = has_lane_within(lanes.lefts, LANE_ROWS, limits)
    for lag in range(1, LAG + 2):
        is_within |= has_lane_within(get_ring_slot(lanes.ring, step - lag), 1, limits)
    return is_within


cdef int sweep_with_boundaries(FillContext* context, Lanes* lanes, Py_ssize_t begin, Py_ssize_t end) except -1 nogil:
    """Sweep a chunk of a longer y, pausing to exchange boundary values when a lane is in the first or last column."""
    cdef Py_ssize_t k, r, stop, row_count, m = context.pair.m
    while begin < end:
        stop = end if begin >= m + SKEW else m + round_up(max(begin + 1 - m, 0), LAG)
        if context.ends.input_boundary != NULL and begin <= SKEW:
            stop = min(stop, round_up(begin, LAG) + 1)
        stop = min(stop, end)
        sweep_strip(context, lanes, begin, stop)
        k = (stop - 1) // LAG
        begin = stop
        if context.ends.input_boundary != NULL and (stop - 1) % LAG == 0 and k < LANES:
            for r in range(min(LANE_ROWS, context.pair.n - lanes.first_row - k * LANE_ROWS)):
                lanes.lefts[r * LANES + k] = context.ends.input_boundary[lanes.first_row + k * LANE_ROWS + r]
            get_ring_slot(lanes.ring, stop - 1)[k] = lanes.lefts[(LANE_ROWS - 1) * LANES + k]
            if k == LANES - 1 and not lanes.needs_last_row:
                write_boundary(lanes.ring, lanes.row, stop - 1)
        k = (stop - m) // LAG
        row_count = (min(LANE_ROWS, context.pair.n - lanes.first_row - k * LANE_ROWS) if stop >= m
                     and (stop - m) % LAG == 0 else 0)
        for r in range(row_count):
            context.ends.output_boundary[lanes.first_row + k * LANE_ROWS + r] = lanes.lefts[r * LANES + k]
    return 0
