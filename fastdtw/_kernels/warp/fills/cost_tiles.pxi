# Row-major costs, transposed for a strip's lanes in tiles of COST_TILE_STEPS steps. They come from a cost matrix, a
# low-level callable, or frames with many channels, which need fewer loads along rows.

cdef enum:
    STAGED_STRIDE = COST_TILE_STEPS + WIDTH
    STAGED_SIZE = LANES * STAGED_STRIDE  # the costs of one row of every lane
    MIN_TILED_CHANNELS = 12
    PREFETCH_STEPS = 3 * COST_TILE_STEPS


cdef inline bint needs_cost_tile(const FillContext* context) noexcept nogil:
    return (not is_built_in(&context.metric)
            or (context.metric.channel_count >= MIN_TILED_CHANNELS and not reads_frames(context.steps.rule)))


cdef int allocate_cost_tile(FillContext* context, Lanes* lanes) except -1 nogil:
    lanes.cost_tile = allocate_doubles(&context.scratch, STRIP_ROWS * COST_TILE_STEPS + LANE_ROWS * STAGED_SIZE)
    return 0


cdef inline void transpose_lanes(Lanes* lanes, Py_ssize_t r, const floating* costs, Py_ssize_t stride, Py_ssize_t count,
                                 bint should_prefetch) noexcept nogil:
    """Transpose row r of every lane from [lane][step]. `count` is a multiple of WIDTH."""
    cdef double* out
    cdef const floating* rows
    cdef Py_ssize_t group, k, line, block, per_line = 64 // sizeof(floating)
    for group in range(LANES // NATIVE_WIDTH):
        out = lanes.cost_tile + r * COST_TILE_STEPS * LANES + group * NATIVE_WIDTH
        rows = costs + group * NATIVE_WIDTH * stride
        if should_prefetch:  # too many streams for the hardware prefetcher
            for k in range(NATIVE_WIDTH):
                for line in range(COST_TILE_STEPS // per_line):
                    prefetch(rows + k * stride + PREFETCH_STEPS + line * per_line)
        for block in range(count // 4):
            if floating is float:
                transpose_floats(out + 4 * block * LANES, LANES, rows + 4 * block, stride)
            else:
                transpose_doubles(out + 4 * block * LANES, LANES, rows + 4 * block, stride)


cdef inline bint are_costs_bounded(ReadPointer costs, Py_ssize_t count) noexcept nogil:
    """Return whether the costs are finite and moderate, faster than `check_costs`."""
    cdef double sums[2 * LANES]
    cdef Py_ssize_t group, k, first, outlier_count = 0
    for k in range(LANES):
        sums[k] = sums[LANES + k] = 0
    for group in range(count // STRIP_ROWS):
        vectorize_inner_loop()
        first = group * STRIP_ROWS
        for k in range(LANES):
            sums[k] += fabs(costs[first + k]) + fabs(costs[first + LANES + k])
            sums[LANES + k] += fabs(costs[first + 2 * LANES + k]) + fabs(costs[first + 3 * LANES + k])
    for k in range(LANES):
        outlier_count += not sums[k] + sums[LANES + k] <= -COST_FLOOR
    return outlier_count == 0


cdef inline int read_matrix(FillContext* context, Lanes* lanes, const floating* costs,
                            Py_ssize_t count) except -1 nogil:
    """Load a tile from the cost matrix. A lane outside the matrix reads an adjacent row, which is masked later."""
    cdef Py_ssize_t r, m = context.pair.m, stride = LANE_ROWS * m - LAG
    for r in range(LANE_ROWS):
        transpose_lanes(lanes, r, costs + r * m, stride, count, True)
        if not are_costs_bounded(lanes.cost_tile + r * COST_TILE_STEPS * LANES, count * LANES):
            check_costs(context, lanes.cost_tile + r * COST_TILE_STEPS * LANES, count * LANES)
    return 0


cdef int stage_custom_costs(FillContext* context, const Lanes* lanes, Py_ssize_t r, Py_ssize_t begin, Py_ssize_t end,
                            double* staged) except -1 nogil:
    """Stage user-defined costs, evaluating only the cells inside the window."""
    cdef Py_ssize_t k, i, shift, start, stop
    fill_doubles(staged, STAGED_SIZE, INFINITY)
    for k in range(LANES):
        i = lanes.first_row + k * LANE_ROWS + r
        shift = begin - k * LAG
        if i < context.pair.n:
            start = max(get_row_start(context.pair, i), shift)
            stop = min(get_row_stop(context.pair, i), shift + end - begin)
            if start < stop:
                load_custom_costs(context, i, start, stop, staged + k * STAGED_STRIDE + start - shift)
    return 0


cdef void stage_built_in_costs(const FillContext* context, const Lanes* lanes, Py_ssize_t begin, Py_ssize_t end,
                               double* staged) noexcept nogil:
    cdef Py_ssize_t k, chunk, first, i
    for chunk in range((end - begin + LANES - 1) // LANES):
        for k in range(LANES):
            i = lanes.first_row + k * LANE_ROWS
            first = begin - k * LAG + chunk * LANES
            if (i < context.pair.n and get_row_start(context.pair, i) < first + LANES
                    and first < get_row_stop(context.pair, min(i + LANE_ROWS, context.pair.n) - 1)):
                dispatch_lane_costs(LANE_ROWS, 1, staged + k * STAGED_STRIDE + chunk * LANES, STAGED_SIZE,
                                    lanes.xs + k * context.layout.size * LANE_ROWS, LANE_ROWS, lanes.ys + SKEW + first,
                                    lanes.y_stride, &context.metric)
            else:
                for i in range(LANE_ROWS):
                    fill_doubles(staged + i * STAGED_SIZE + k * STAGED_STRIDE + chunk * LANES, LANES, INFINITY)


cdef int load_cost_tile(FillContext* context, Lanes* lanes, Py_ssize_t begin, Py_ssize_t end) except -1 nogil:
    cdef const Pair* pair = context.pair
    cdef Py_ssize_t r, count = round_up(end - begin, WIDTH), first = lanes.first_row * pair.m + begin
    cdef Py_ssize_t last = first + (STRIP_ROWS - 1) * pair.m - SKEW + count - 1
    cdef double* staged = lanes.cost_tile + STRIP_ROWS * COST_TILE_STEPS
    cdef bint is_inside = not context.border and pair.m >= LAG and last < pair.n * pair.m
    lanes.tile_step = begin
    if is_inside and context.metric.metric_type == FLOAT64_MATRIX:
        return read_matrix(context, lanes, pair.x + first, count)
    if is_inside and context.metric.metric_type == FLOAT32_MATRIX:
        return read_matrix(context, lanes, <const float*>pair.x + first, count)
    if is_built_in(&context.metric):
        stage_built_in_costs(context, lanes, begin, end, staged)
    for r in range(LANE_ROWS):
        if not is_built_in(&context.metric):
            stage_custom_costs(context, lanes, r, begin, end, staged + r * STAGED_SIZE)
        transpose_lanes(lanes, r, <const double*>staged + r * STAGED_SIZE, STAGED_STRIDE, count, False)
    return 0
