# Many pairs at once, one pair per lane. Lanes may differ in their lengths and windows.

cdef enum:
    MAX_BATCH_VALUES = 1 << 16  # in one y; a longer pair saturates the lanes alone
    MAX_RECORDED_STEPS = 1 << 15  # 4 MB of backpointers
    MAX_RESERVED_STEPS = 1 << 18  # backpointers are reserved for every cell, although a band touches few
    COLUMNS_PER_EDGE_CHECK = 16
    MIN_BOUNDED_WIDTH = 24  # cells per row, above which an envelope is cheap relative to the fill

cdef struct Batch:
    Pair* pairs[LANES]  # unused lanes repeat the last pair
    const double* loaded_ys[LANES]
    double loaded_max_lengths[LANES]  # the lengths for which the offset table was computed
    Py_ssize_t count, n, m, min_row_count  # n and m are the largest lengths
    Py_ssize_t row_capacity, column_capacity  # of the working memory
    bint has_same_x, has_same_window
    SweepFunction sweep
    Backpointers backpointers
    double* remaining_costs  # [row][lane]: a lower bound on the cost from that row on; followed by workspace


cdef Py_ssize_t compute_union_width(const Batch* batch, Py_ssize_t i) noexcept nogil:
    """Return the number of columns that the lanes must sweep in row i."""
    cdef Py_ssize_t k, start = batch.m, stop = 0
    for k in range(LANES):
        if i < batch.pairs[k].n:
            start = min(start, get_row_start(batch.pairs[k], i))
            stop = max(stop, get_row_stop(batch.pairs[k], i))
    return stop - start


cdef bint should_batch(const FillContext* context, Batch* batch, Py_ssize_t count) noexcept nogil:
    """Set the batch's summary fields, and return whether its pairs are similar enough to utilize the lanes."""
    cdef Py_ssize_t k, padded_cell_count
    cdef Py_ssize_t n = 0
    cdef Py_ssize_t m = 0
    cdef Py_ssize_t min_row_count = batch.pairs[0].n
    cdef Py_ssize_t cell_count = 0
    cdef Py_ssize_t max_cell_count = 0
    cdef const Pair* pair
    cdef const Pair* first = batch.pairs[0]
    cdef bint has_same_x = True, has_same_window = True
    for k in range(LANES):
        pair = batch.pairs[k] = batch.pairs[min(k, count - 1)]
        n = max(n, pair.n)
        m = max(m, pair.m)
        min_row_count = min(min_row_count, pair.n)
        has_same_x &= (pair.x == first.x) & (pair.n == first.n)
        has_same_window &= (pair.starts == first.starts) & (pair.n == first.n) & (pair.m == first.m)
        cell_count += pair.cell_count if k < count else 0
        max_cell_count = max(max_cell_count, pair.cell_count)
    batch.count = count
    batch.n = n
    batch.m = m
    batch.min_row_count = min_row_count
    batch.has_same_x = has_same_x
    batch.has_same_window = has_same_window
    if (max(n, m) if reads_offset(context.steps.rule) else m) * context.layout.size > MAX_BATCH_VALUES:
        return False
    if (max_cell_count >= COARSE_PATH_WIDTH_RATIO * THRESHOLDS.min_pruning_width * max(n, m)
            and context.steps.is_nondecreasing):
        return False  # alone, a pair this wide is pruned, and utilizes the lanes equally well
    padded_cell_count = (max_cell_count if batch.has_same_window
                         else batch.n * (compute_union_width(batch, batch.n // 4)
                                         + compute_union_width(batch, batch.n // 2)) // 2)
    if (context.needs_path
            and (padded_cell_count > LANE_ROWS * MAX_RECORDED_STEPS or n * m > LANE_ROWS * MAX_RESERVED_STEPS)):
        return False
    # Alone, a pair wastes about two strip widths of steps per row.
    return padded_cell_count * LANES < cell_count + count * min(2 * STRIP_ROWS * n, 8 * max_cell_count)


cdef void load_ys(const FillContext* context, Lanes* lanes, Batch* batch) noexcept nogil:
    """Load each lane's y unless it is unchanged, so callers should order pairs in groups of LANES ys."""
    cdef Py_ssize_t k
    cdef const Pair* pair
    for k in range(LANES):
        pair = batch.pairs[k]
        if batch.loaded_ys[k] != pair.y:
            batch.loaded_ys[k] = pair.y
            copy_strided(lanes.ys + k, LANES, pair.y, pair.m * context.layout.size)


cdef void load_offsets(const FillContext* context, Lanes* lanes, Batch* batch) noexcept nogil:
    cdef Py_ssize_t k, offset, count = max(batch.row_capacity, batch.column_capacity) + LANE_ROWS
    cdef bint is_loaded = True
    for k in range(LANES):
        is_loaded &= batch.loaded_max_lengths[k] == max(batch.pairs[k].n, batch.pairs[k].m)
        batch.loaded_max_lengths[k] = max(batch.pairs[k].n, batch.pairs[k].m)
    if not is_loaded:
        for offset in range(count):
            fill_doubles(lanes.offsets + offset * LANES, LANES, offset)
        apply_offsets(context.steps, lanes.offsets, count * LANES, batch.loaded_max_lengths)


cdef inline void load_xs(const FillContext* context, Lanes* lanes, const Batch* batch, Py_ssize_t first) noexcept nogil:
    cdef Py_ssize_t c, k, r, size = context.layout.size
    cdef const Pair* pair = batch.pairs[0]
    lanes.first_row = first
    if batch.has_same_x:
        for c in range(size):
            for r in range(LANE_ROWS):
                fill_doubles(lanes.xs + c * STRIP_ROWS + r * LANES, LANES,
                             pair.x[min(first + r, pair.n - 1) * size + c])
        return
    for k in range(LANES):
        pair = batch.pairs[k]
        for r in range(LANE_ROWS):
            if size == 1:
                lanes.xs[r * LANES + k] = pair.x[min(first + r, pair.n - 1)]
            else:
                copy_strided(lanes.xs + r * LANES + k, STRIP_ROWS, pair.x + min(first + r, pair.n - 1) * size, size)


cdef inline Span load_bounds(Lanes* lanes, const Batch* batch, Py_ssize_t first) noexcept nogil:
    """Load the window bounds of LANE_ROWS rows, and return the union of their columns."""
    cdef Span span = Span(batch.m, 0)
    cdef Py_ssize_t k, r, i, last
    cdef const Pair* pair
    lanes.unmasked_begin = 0
    lanes.unmasked_end = batch.m
    cdef bint is_standard = lanes.steps.rule == STANDARD  # other rules may read the bounds far from any edge
    if is_standard and batch.has_same_window and batch.pairs[0].starts == NULL:
        return Span(0, batch.m)
    for k in range(1 if batch.has_same_window else LANES):
        pair = batch.pairs[k]
        if first >= pair.n:
            continue
        last = min(first + LANE_ROWS, pair.n) - 1
        span = Span(min(span.begin, get_row_start(pair, first)), max(span.end, get_row_stop(pair, last)))
        lanes.unmasked_begin = max(lanes.unmasked_begin, get_row_start(pair, last))
        if get_row_stop(pair, first) < pair.m:
            lanes.unmasked_end = min(lanes.unmasked_end, get_row_stop(pair, first))
    if is_standard and lanes.unmasked_begin <= span.begin and lanes.unmasked_end >= span.end:
        return span
    for k in range(1 if batch.has_same_window else LANES):
        pair = batch.pairs[k]
        for r in range(LANE_ROWS):
            i = min(first + r, pair.n - 1)
            if batch.has_same_window:
                fill_doubles(lanes.begins + r * LANES, LANES, get_row_start(pair, i))
                fill_doubles(lanes.ends + r * LANES, LANES, get_row_stop(pair, i))
            else:
                lanes.begins[r * LANES + k] = get_row_start(pair, i)
                lanes.ends[r * LANES + k] = get_row_stop(pair, i)
    return span


cdef void sweep_to_last_cells(Lanes* lanes, Batch* batch, Py_ssize_t step, Py_ssize_t end) noexcept nogil:
    """Sweep rows in which some pairs end, pausing at each pair's last column to read its distance."""
    cdef Py_ssize_t k, stop, first = lanes.first_row
    cdef Pair* pair
    while step < end:
        stop = end
        if not batch.has_same_window:
            for k in range(LANES):
                pair = batch.pairs[k]
                if first < pair.n <= first + LANE_ROWS and pair.m > step:
                    stop = min(stop, pair.m)
        batch.sweep(lanes, step, stop)
        for k in range(LANES):
            pair = batch.pairs[k]
            if first < pair.n <= first + LANE_ROWS and pair.m == stop:
                pair.distance = lanes.lefts[(pair.n - 1 - first) * LANES + k]
        step = stop


cdef inline void begin_rows(const FillContext* context, Lanes* lanes, Py_ssize_t step) noexcept nogil:
    fill_doubles(lanes.lefts, STRIP_ROWS, INFINITY)
    if lanes.first_row > 0:
        copy_doubles(lanes.diagonals, lanes.row + (step - 1) * LANES, LANES)
        fill_doubles(lanes.row + (step - 1) * LANES, LANES, INFINITY)
    else:
        fill_doubles(lanes.diagonals, LANES, 0 if context.steps.rule == STANDARD else INFINITY)
    if context.steps.rule != STANDARD:
        fill_doubles(lanes.start_limits, LANES, lanes.first_row == 0)
        lanes.unmasked_begin = max(lanes.unmasked_begin, 1 if lanes.first_row == 0 else 0)


cdef bint supports_row_bounds(const FillContext* context, const Batch* batch) noexcept nogil:
    cdef const Pair* pair = batch.pairs[0]
    return (context.steps.adds_every_cost and is_scalar_cost(&context.metric) and batch.has_same_x
            and batch.has_same_window and pair.starts != NULL and pair.cell_count >= MIN_BOUNDED_WIDTH * pair.n
            and pair.n <= MAX_BATCH_VALUES)


cdef int bound_rows(FillContext* context, const Lanes* lanes, Batch* batch) except -1 nogil:
    """Compute the cumulative LB_Keogh bound from each row to the last, as in the UCR Suite."""
    cdef Py_ssize_t i, k, n = batch.n
    if batch.remaining_costs == NULL:
        batch.remaining_costs = allocate_doubles(&context.scratch,
                                                 (3 * batch.row_capacity + 2 * batch.column_capacity + LANE_ROWS
                                                  + 2) * LANES)
    cdef double* remaining_costs = batch.remaining_costs
    cdef double* ranges = remaining_costs + (n + LANE_ROWS) * LANES
    cdef double* workspace = ranges + 2 * n * LANES
    cdef double x, excess
    cdef bint is_squared = context.metric.metric_type == SQEUCLIDEAN
    context.pair = batch.pairs[0]
    compute_envelope(context, ranges, lanes.ys, LANES, workspace, workspace + 2 * batch.m * LANES)
    fill_doubles(remaining_costs + n * LANES, LANE_ROWS * LANES, 0)
    for i in range(n - 1, -1, -1):
        x = context.pair.x[i]
        for k in range(LANES):
            excess = x - clip_value(x, ranges[2 * i * LANES + k], ranges[(2 * i + 1) * LANES + k])
            workspace[k] = (compute_scalar_cost(SQEUCLIDEAN, excess) if is_squared
                            else compute_scalar_cost(CITYBLOCK, excess))
        for k in range(LANES):
            remaining_costs[i * LANES + k] = remaining_costs[(i + 1) * LANES + k] + workspace[k]
    return 0


cdef int fill_within_cutoffs(FillContext* context, Lanes* lanes, Batch* batch) except -1 nogil:
    """Sweep only the columns in which some lane may still be within its cutoff."""
    cdef double cutoffs[LANES]
    cdef double limits[LANES]
    cdef bint is_bounded = supports_row_bounds(context, batch)
    cdef Py_ssize_t k, step, stop, first = 0, begin = 0, active_end = 0
    cdef Span span
    for k in range(LANES):
        batch.pairs[k].distance = INFINITY
        cutoffs[k] = batch.pairs[k].cutoff * (1 + 8e-16 * (batch.n + batch.m))  # bounds are summed in another order
    if is_bounded:
        bound_rows(context, lanes, batch)
    while first < batch.n:
        if first > 0:
            while begin < active_end and not has_lane_within(lanes.row + begin * LANES, 1, limits):
                begin += 1
            if begin == active_end:
                break
        load_xs(context, lanes, batch, first)
        span = load_bounds(lanes, batch, first)
        step = begin = max(begin, span.begin)
        if first >= batch.min_row_count:
            for k in range(LANES):
                cutoffs[k] = cutoffs[k] if first < batch.pairs[k].n else -1
        for k in range(LANES):
            limits[k] = cutoffs[k] - (batch.remaining_costs[(first + LANE_ROWS) * LANES + k] if is_bounded else 0.0)
        begin_rows(context, lanes, step)
        stop = max(active_end, step) + LANE_ROWS + 1
        while step < span.end:
            stop = span.end if stop + LANE_ROWS >= span.end else stop
            if first + LANE_ROWS < batch.min_row_count:
                batch.sweep(lanes, step, stop)
            else:
                sweep_to_last_cells(lanes, batch, step, stop)
            step = stop
            stop = stop + COLUMNS_PER_EDGE_CHECK
            if step < span.end and not has_lane_within(lanes.lefts, LANE_ROWS, limits):
                break
        record_cells(&context.poller, (step - begin) * STRIP_ROWS, 0.2 + estimate_cost_ns(&context.metric))
        while step > active_end and not has_lane_within(lanes.row + (step - 1) * LANES, 1, limits):
            step -= 1
            fill_doubles(lanes.row + step * LANES, LANES, INFINITY)
        first = first + LANE_ROWS
        active_end = max(active_end, step)
    for k in range(LANES):
        if batch.pairs[k].distance > batch.pairs[k].cutoff:  # skipped cells may have inflated it
            batch.pairs[k].distance = INFINITY
    return 0


cdef void trace_batch(Batch* batch) noexcept nogil:
    cdef Backpointers backpointers = batch.backpointers
    cdef Py_ssize_t k
    cdef Pair* pair
    for k in range(batch.count):
        pair = batch.pairs[k]
        backpointers.codes = batch.backpointers.codes + 8 * k
        if confirm_path(pair):
            trace_back(pair, &backpointers, Cell(pair.n - 1, pair.m - 1), True)


cdef int fill_batch(FillContext* context, Lanes* lanes, Batch* batch) except -1 nogil:
    cdef Py_ssize_t k, r, origin, first = 0
    cdef bint can_abandon = (context.steps.is_nondecreasing and not context.needs_path
                             and (<PairBlock>context.pairs).has_cutoffs)
    cdef double estimated_ns = 0.2 + estimate_cost_ns(&context.metric)
    cdef Span span
    if can_abandon:
        for k in range(LANES):
            can_abandon &= batch.pairs[k].cutoff < INFINITY
    load_ys(context, lanes, batch)
    if reads_offset(context.steps.rule):
        load_offsets(context, lanes, batch)
    if reads_tolerance(context.steps.rule):
        for k in range(LANES):
            lanes.tolerances[k] = batch.pairs[k].parameter
    fill_doubles(lanes.row - LANES, (batch.m + 1) * LANES, INFINITY)
    if can_abandon:
        return fill_within_cutoffs(context, lanes, batch)
    lanes.ties = <double*>batch.backpointers.codes
    while first < batch.n:
        load_xs(context, lanes, batch, first)
        span = load_bounds(lanes, batch, first)
        begin_rows(context, lanes, span.begin)
        if context.needs_path:
            for r in range(LANE_ROWS):
                origin = <uint8_t*>lanes.ties - batch.backpointers.codes - span.begin * batch.backpointers.stride
                batch.backpointers.origins[first + r] = origin + get_byte_offset(r)
        if first + LANE_ROWS < batch.min_row_count:
            batch.sweep(lanes, span.begin, span.end)
        else:
            sweep_to_last_cells(lanes, batch, span.begin, span.end)
        record_cells(&context.poller, (span.end - span.begin) * STRIP_ROWS, estimated_ns)
        first += LANE_ROWS
    if context.needs_path:
        trace_batch(batch)
    return 0


cdef Lanes* reserve_batch(FillContext* context, Batch* batch) except NULL nogil:
    release_arena(&context.scratch)
    cdef Lanes* lanes = allocate_lanes(context)
    cdef Py_ssize_t k, n = max(batch.n, batch.row_capacity), m = max(batch.m, batch.column_capacity)
    batch.row_capacity = n
    batch.column_capacity = m
    batch.backpointers.codes = NULL
    batch.remaining_costs = NULL
    lanes.ys = allocate_filled(&context.scratch, m * context.layout.size * LANES, 0)
    lanes.y_stride = LANES
    lanes.row = allocate_doubles(&context.scratch, (m + 1) * LANES) + LANES
    if reads_offset(context.steps.rule):
        lanes.offsets = allocate_doubles(&context.scratch, (max(n, m) + LANE_ROWS) * LANES)
    if context.needs_path:
        allocate_backpointers(context, &batch.backpointers, n + LANE_ROWS, (n // LANE_ROWS + 1) * m)
    for k in range(LANES):
        batch.loaded_ys[k] = NULL
        batch.loaded_max_lengths[k] = 0
    return lanes


cdef inline void advance_batch(Batch* batch) noexcept nogil:
    """Advance to the next LANES pairs of a uniform block, whose summary fields do not change."""
    cdef Py_ssize_t k
    cdef Pair* first = batch.pairs[0] + LANES
    cdef bint has_same_x = True
    for k in range(LANES):
        batch.pairs[k] = first + k
        has_same_x &= first[k].x == first.x
    batch.has_same_x = has_same_x


cdef Py_ssize_t fill_by_batches(FillContext* context, Py_ssize_t* remaining) except -1 nogil:
    """Fill the pairs that batch efficiently. List the others in `remaining`, and return their count."""
    cdef Lanes* lanes = NULL
    cdef Batch batch
    cdef Py_ssize_t lane, k = 0, size = 0, remaining_count = 0
    batch.row_capacity = 0
    batch.column_capacity = 0
    batch.sweep = get_sweep_function(context.steps.rule, False)
    while k < context.count:
        context.pair = &context.items[k]
        if can_pair_overflow(context) or context.pair.has_equal_series:
            remaining[remaining_count] = k
            remaining_count += 1
        else:
            batch.pairs[size] = context.pair
            size += 1
        k += 1
        if size < LANES and (size == 0 or k < context.count):
            continue
        if should_batch(context, &batch, size):
            if batch.n > batch.row_capacity or batch.m > batch.column_capacity:
                lanes = reserve_batch(context, &batch)
            fill_batch(context, lanes, &batch)
            while (<PairBlock>context.pairs).is_uniform and k + LANES <= context.count:
                advance_batch(&batch)
                fill_batch(context, lanes, &batch)
                k += LANES
        else:
            for lane in range(size):
                remaining[remaining_count + lane] = batch.pairs[lane] - context.items
            remaining_count += size
        size = 0
    return remaining_count
