# The general traversal: one row at a time, keeping as many rows as a move spans. For a path, segments of rows are
# refilled from checkpoints, recording backpointers.

cdef enum:
    MAX_RECORDED_CELLS = 1 << 25
    TILE_ROWS = 32
    TILE_COLUMNS = 512  # the rows of a tile stay in the L1 cache


cdef inline void clear_columns(double* row, Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    fill_doubles(row + begin, end - begin, INFINITY)


cdef int fill_pattern_row(FillContext* context, RowHistory* history, Py_ssize_t i, uint8_t* codes) except -1 nogil:
    """Fill row i within `history.columns`. If `codes` is not NULL, it receives the best move into each such cell."""
    cdef double* row = get_history_row(history, history.accumulated, i)
    cdef Span span = intersect_spans(get_row_span(context, i), history.columns)
    cdef Span stale = intersect_spans(get_row_span(context, i - history.depth), history.columns)
    cdef Py_ssize_t boundary_width = get_boundary_width(context), start_limit = 0
    cdef bint has_input = context.ends.input_boundary != NULL and span.begin == 0 < span.end
    if i == 0 or history.allows_start:
        start_limit = span.end if context.ends.open_begin else min(span.end, 1)
    load_costs(context, history, i)
    clear_columns(row, stale.begin, min(stale.end, span.begin))
    clear_columns(row, max(stale.begin, span.end), stale.end)
    if has_input:
        copy_doubles(row, context.ends.input_boundary + i * boundary_width, boundary_width)
        span.begin = boundary_width
    if span.begin < span.end and context.steps.is_measure:
        dispatch_measure_row(context, history, i, span, start_limit, codes)
    elif span.begin < span.end:
        fill_row_by_moves(context, history, i, span, start_limit, codes)
    if has_input:  # a fused row overwrites the rest of its first vector
        copy_doubles(row, context.ends.input_boundary + i * boundary_width, boundary_width)
    if context.ends.output_boundary != NULL and history.columns.begin < context.pair.m <= history.columns.end:
        copy_doubles(context.ends.output_boundary + i * boundary_width, row + context.pair.m - boundary_width,
                     boundary_width)
    return record_cells(&context.poller, span.end - span.begin,
                        context.steps.term_count + estimate_cost_ns(&context.metric))


cdef Span compute_column_hull(const FillContext* context, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
    """Return the smallest span that contains the windows of rows `first` to `stop`."""
    cdef Span hull = Span(context.pair.m, 0)
    cdef Py_ssize_t i
    for i in range(max(first, 0), stop):
        hull = Span(min(hull.begin, get_row_start(context.pair, i)), max(hull.end, get_row_stop(context.pair, i)))
    return hull


cdef int fill_row_range(FillContext* context, RowHistory* history, Py_ssize_t first, Py_ssize_t stop) except -1 nogil:
    """Fill rows `first` to `stop`, in tiles if they are wide.

    Each row of a tile is shifted LANES columns left of the row above. It therefore overwrites, in its slot, only
    columns that the next tile does not read.
    """
    cdef Py_ssize_t i, tile_stop, begin, n = context.pair.n
    cdef Py_ssize_t striped_count = (stop - max(first, 1)) // LANE_ROWS * LANE_ROWS
    if history.stripes.ys != NULL and striped_count > 0:
        for i in range(first, stop - striped_count):
            fill_pattern_row(context, history, i, NULL)
        return fill_striped_rows(context, history, stop - striped_count, stop)
    cdef Span hull
    cdef bint uses_tiles = (is_scalar_cost(&context.metric) and context.steps.max_column_step <= LANES
                            and context.pair.cell_count > 2 * TILE_COLUMNS * n)
    while uses_tiles and first < stop:
        tile_stop = min(first + TILE_ROWS, stop)
        hull = compute_column_hull(context, first - history.depth, min(tile_stop + history.depth, n))
        begin = (hull.begin // LANES - 1) * LANES
        while begin - TILE_ROWS * LANES < hull.end:
            for i in range(first, tile_stop):
                history.columns.begin = begin - (i - first) * LANES
                history.columns.end = history.columns.begin + TILE_COLUMNS
                if history.columns.end > hull.begin - LANES and history.columns.begin < hull.end:
                    fill_pattern_row(context, history, i, NULL)
            begin += TILE_COLUMNS
        first = tile_stop
    history.columns = Span(0, context.pair.m)
    for i in range(first, stop):
        fill_pattern_row(context, history, i, NULL)
    return 0


cdef int init_history(FillContext* context, RowHistory* history) except -1 nogil:
    init_row_source(context, &history.source)
    history.depth = context.steps.max_row_step + 1
    history.phase = history.depth
    history.columns = Span(0, context.pair.m)
    history.stripes.ys = NULL
    history.allows_start = False
    history.start_cost = 0
    history.margin = round_up(context.steps.max_column_step + 1, 8)
    history.stride = history.margin + history.source.stride
    history.accumulated = allocate_rows(context, history.depth * history.stride, INFINITY)
    history.costs = allocate_rows(context, history.depth * history.stride, 0)
    history.choices = allocate_doubles(&context.scratch, 2 * history.stride)
    history.partial = history.choices + history.stride
    if reads_offset(context.steps.rule):
        history.offsets = build_offset_table(context, 0, 1, round_up(max(context.pair.n, context.pair.m), LANES))
    return 0


cdef int write_distances(FillContext* context, double* accumulated, Py_ssize_t i,
                         const double* accumulated_row) except -1 nogil:
    """Write row i of the accumulated cost matrix: the distances between prefixes of the series."""
    cdef Py_ssize_t j, border = context.border, m = context.pair.m - border
    cdef int rule = context.steps.rule
    if i < border:
        return 0
    cdef double* row = accumulated + (i - border) * m
    copy_doubles(row, accumulated_row + border, m)
    if has_distance(rule):
        for j in range(m):
            row[j] = finalize_distance(rule, row[j], i - border + 1, j + 1)
    return record_work(&context.poller, 2.0 * m)


cdef int record_segment(FillContext* context, RowHistory* history, Backpointers* backpointers,
                        Py_ssize_t stop) except -1 nogil:
    cdef Py_ssize_t i, offset = 0
    cdef Span span
    for i in range(backpointers.first_row, stop):
        span = intersect_spans(get_row_span(context, i), history.columns)
        backpointers.origins[i - backpointers.first_row] = offset - span.begin
        fill_pattern_row(context, history, i, backpointers.codes + offset)
        offset += span.end - span.begin
    return 0


cdef int save_checkpoint(FillContext* context, const RowHistory* history, Py_ssize_t next_row,
                         double* saved) except -1 nogil:
    """Save the windows of the rows that a move into `next_row` can start from."""
    cdef Py_ssize_t i
    cdef Span span
    for i in range(next_row - context.steps.max_row_step, next_row):
        span = get_row_span(context, i)
        copy_doubles(saved, get_history_row(history, history.accumulated, i) + span.begin, span.end - span.begin)
        saved += span.end - span.begin
    return 0


cdef int restore_checkpoint(FillContext* context, RowHistory* history, Py_ssize_t next_row,
                            const double* saved) except -1 nogil:
    """Reset `history.columns` of every slot to the state before `next_row`."""
    cdef Py_ssize_t i
    cdef Span span, restored, columns = history.columns
    for i in range(history.depth):
        clear_columns(get_history_row(history, history.accumulated, i), columns.begin - history.margin, columns.end)
        fill_doubles(get_history_row(history, history.costs, i) + columns.begin, columns.end - columns.begin, 0)
    for i in range(max(next_row - context.steps.max_row_step, 0), next_row):
        span = get_row_span(context, i)
        restored = intersect_spans(span, columns)
        if restored.begin < restored.end:
            copy_doubles(get_history_row(history, history.accumulated, i) + restored.begin,
                         saved + restored.begin - span.begin, restored.end - restored.begin)
        saved += span.end - span.begin
        load_costs(context, history, i)
    return 0


cdef inline Py_ssize_t get_cone_width(const FillContext* context, Py_ssize_t row_count) noexcept nogil:
    """Return a bound on the columns that a path spans in `row_count` rows and the move that enters them."""
    cdef const Steps* steps = context.steps
    return <Py_ssize_t>min(steps.max_slope * (row_count + steps.max_row_step) + steps.max_column_step + 1,
                           <double>context.pair.m)


cdef Py_ssize_t choose_segment_height(const FillContext* context, bint refills_cones) noexcept nogil:
    cdef const Pair* pair = context.pair
    cdef Py_ssize_t height
    if refills_cones:  # the refill is a small fraction of the cells, so short segments are cheap
        height = max(16, <Py_ssize_t>sqrt(pair.cell_count // pair.n), pair.cell_count // pair.n // 128,
                     <Py_ssize_t>sqrt(pair.n) // 2)
        return min(round_up(height, LANE_ROWS), pair.n)
    # A callable's costs are too expensive to compute twice, and a cost matrix is already larger than its backpointers.
    if pair.cell_count > MAX_RECORDED_CELLS and is_built_in(&context.metric):
        return <Py_ssize_t>sqrt(8.0 * (context.steps.max_row_step + 1) * pair.n)
    return pair.n


cdef int trace_segmented_path(FillContext* context, RowHistory* history) except -1 nogil:
    """Compute the path. With a bounded slope, only the cone of cells that can reach the path is refilled."""
    cdef Pair* pair = context.pair
    cdef const Steps* steps = context.steps
    cdef bint refills_cones = (steps.max_slope < INFINITY and pair.cell_count > 64 * pair.n
                               and (is_scalar_cost(&context.metric) or is_cost_matrix(&context.metric)
                                    or is_built_in(&context.metric) and pair.cell_count > 256 * pair.n))
    cdef Py_ssize_t height = choose_segment_height(context, refills_cones)
    cdef Py_ssize_t segment_count = (pair.n + height - 1) // height, max_width = get_cone_width(context, height)
    cdef Py_ssize_t i, segment, first, stop, cell_count, max_cell_count = 0
    cdef Py_ssize_t* offsets = allocate_indices(&context.scratch, segment_count + 1)
    cdef Span span
    offsets[0] = 0
    for segment in range(segment_count):
        first = segment * height
        offsets[segment + 1] = offsets[segment]
        cell_count = 0
        for i in range(first - steps.max_row_step, min(first + height, pair.n)):
            span = get_row_span(context, i)
            if i < first:
                offsets[segment + 1] += span.end - span.begin
            else:
                cell_count += min(span.end - span.begin, max_width if refills_cones else pair.m)
        max_cell_count = max(max_cell_count, cell_count)
    cdef double* checkpoints = allocate_doubles(&context.scratch, offsets[segment_count])
    cdef const Move* moves = steps.moves
    if steps.is_measure:
        moves = steps.preferred_moves
    cdef uint8_t* codes = <uint8_t*>allocate(&context.scratch, max_cell_count, 1)
    cdef Py_ssize_t* origins = allocate_indices(&context.scratch, height)
    cdef Backpointers backpointers = Backpointers(codes, origins, 1, moves, (segment_count - 1) * height, 0)
    for segment in range(segment_count):
        first = segment * height
        stop = min(first + height, pair.n)
        save_checkpoint(context, history, first, checkpoints + offsets[segment])
        if stop < pair.n or refills_cones:
            fill_row_range(context, history, first, stop)
        else:
            record_segment(context, history, &backpointers, stop)
    select_end(context, get_history_row(history, history.accumulated, pair.n - 1))
    if not confirm_path(pair):
        return 0
    cdef Cell cell = Cell(pair.n - 1, pair.last_column)
    if not refills_cones:
        cell = trace_back(pair, &backpointers, cell, False)
    while cell.i >= 0:
        segment = cell.i // height
        backpointers.first_row = first = segment * height
        span = compute_column_hull(context, first - steps.max_row_step, cell.i + 1)
        history.columns = Span(max(span.begin - steps.max_column_step, 0), cell.j + 1)
        history.columns.begin = max(history.columns.begin, cell.j + 1 - get_cone_width(context, cell.i + 1 - first))
        restore_checkpoint(context, history, first, checkpoints + offsets[segment])
        record_segment(context, history, &backpointers, cell.i + 1)
        cell = trace_back(pair, &backpointers, cell, False)
    return 0


cdef int limit_to_reachable(FillContext* context, Pair* pair) except -1 nogil:
    """Narrow the window to the cells that the pattern's slopes connect to each closed end."""
    cdef const Steps* steps = context.steps
    cdef Py_ssize_t* starts = allocate_indices(&context.scratch, 2 * pair.n)
    cdef Py_ssize_t* stops = starts + pair.n
    cdef Py_ssize_t i, rows_below, last_column = pair.m - 1, window_cell_count = pair.cell_count
    cdef double first, last, max_slope = min(steps.max_slope, <double>pair.m)
    cdef double slack = 0.5 if steps.max_slope < INFINITY else pair.m  # for rounding, or for horizontal moves
    for i in range(pair.n):
        first = get_row_start(pair, i)
        last = get_row_stop(pair, i) - 1
        rows_below = pair.n - 1 - i
        if not context.ends.open_begin:
            first = max_double(first, steps.min_slope * i)
            last = min_double(last, max_slope * i + slack)
        if not context.ends.open_end:
            first = max_double(first, last_column - max_slope * rows_below - slack)
            last = min_double(last, last_column - steps.min_slope * rows_below + 0.5)
        starts[i] = <Py_ssize_t>min_double(first, get_row_stop(pair, i) - 1)
        stops[i] = <Py_ssize_t>max_double(last, starts[i]) + 1
    pair.starts = starts
    pair.stops = stops
    count_cells(pair)
    context.poller.cell_count += window_cell_count - pair.cell_count
    return 0


cdef int fill_pattern_rows(FillContext* context, double* accumulated) except -1 nogil:
    cdef Py_ssize_t i, last_feasible_row = -1, n = context.pair.n
    cdef RowHistory history
    cdef const double* row
    cdef Span span
    init_history(context, &history)
    if supports_stripes(context) and accumulated == NULL:
        init_stripes(context, &history)
    if context.needs_path:
        return trace_segmented_path(context, &history)
    if accumulated == NULL and context.cutoff == INFINITY:
        fill_row_range(context, &history, 0, n)
    else:
        for i in range(n):
            fill_pattern_row(context, &history, i, NULL)
            span = get_row_span(context, i)
            row = get_history_row(&history, history.accumulated, i)
            if accumulated != NULL:
                write_distances(context, accumulated, i, row)
            elif has_value_within(row, span.begin, span.end, context.cutoff):
                last_feasible_row = i
            elif i - last_feasible_row >= context.steps.max_row_step:  # no move can jump the gap
                return 0
    select_end(context, get_history_row(&history, history.accumulated, n - 1))
    return 0


cdef int fill_by_patterns(FillContext* context, double* accumulated) except -1 nogil:
    """Fill the pair. If `accumulated` is not NULL, that (n, m) matrix receives the accumulated costs."""
    cdef Pair* pair = context.pair
    cdef Pair original = pair[0]
    cdef const Steps* steps = context.steps
    cdef bint has_bounded_slope = 0 < steps.min_slope < INFINITY or steps.max_slope < INFINITY
    # User-defined costs keep the whole window, since reading them also validates them.
    if (has_bounded_slope and accumulated == NULL and is_built_in(&context.metric)
            and not (context.ends.open_begin and context.ends.open_end) and not supports_stripes(context)):
        limit_to_reachable(context, pair)
    try:
        fill_pattern_rows(context, accumulated)
    finally:
        pair.starts = original.starts
        pair.stops = original.stops
        pair.cell_count = original.cell_count
    return 0
