# Traceback through strips in bounded memory. The first pass checkpoints the edges of square tiles; the tiles that the
# path crosses are then refilled with backpointers. Memory grows as cell_count ** (2 / 3).

cdef enum:
    NARROW_STRIP_STEPS = 300  # up to this width the path crosses most tiles, so one recorded pass is faster
    MAX_SINGLE_PASS_STEPS = 1 << 15  # 4 MB of backpointers


cdef inline Py_ssize_t get_top_size(const StripPass* strips, Py_ssize_t strip) noexcept nogil:
    cdef Span span = strips.items[strip].span
    return span.end + LAG - (span.begin - 1) if strip * STRIP_ROWS % strips.tile_steps == 0 else 0


cdef inline Py_ssize_t get_snapshot_size(const StripPass* strips, Py_ssize_t strip) noexcept nogil:
    cdef Span span = strips.items[strip].span
    return ((span.end - 1) // strips.tile_steps - span.begin // strips.tile_steps) * SNAPSHOT


cdef int reserve_edges(FillContext* context, StripPass* strips) except -1 nogil:
    """Allocate all checkpoints at once, to fail before any work. Pages that pruning skips are never touched."""
    cdef Py_ssize_t strip, size = 0
    for strip in range(strips.count):
        size += get_top_size(strips, strip) + get_snapshot_size(strips, strip)
    cdef double* next_free = allocate_doubles(&context.scratch, size)
    for strip in range(strips.count):
        size = get_top_size(strips, strip)
        strips.items[strip].top = next_free if size else NULL
        strips.items[strip].snapshots = next_free + size
        next_free += size + get_snapshot_size(strips, strip)
    return 0


cdef void restore_top(const Strip* strip, double* row, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t first = max(start, strip.span.begin - 1), count = min(stop, strip.span.end + LAG) - first
    if stop > start:
        fill_doubles(row + start, stop - start, INFINITY)
    if count > 0:
        copy_doubles(row + first, strip.top + (first - (strip.span.begin - 1)), count)


cdef int record_tile(FillContext* context, Lanes* lanes, const StripPass* strips, Backpointers* backpointers,
                     Cell last_cell) except -1 nogil:
    """Fill from the first row and step of `backpointers` to `last_cell`, recording moves."""
    cdef Py_ssize_t strip, i, begin, end, origin, row_origin
    cdef Span span
    lanes.ties = <double*>backpointers.codes
    for strip in range(backpointers.first_row // STRIP_ROWS, last_cell.i // STRIP_ROWS + 1):
        span = strips.items[strip].span
        begin = max(span.begin, backpointers.first_step)
        end = min(span.end, get_strip_step(min(get_last_row(context.pair, strip), last_cell.i), last_cell.j) + 1)
        origin = <uint8_t*>lanes.ties - backpointers.codes - begin * backpointers.stride
        for i in range(STRIP_ROWS):
            row_origin = origin + i // LANE_ROWS * (LAG * backpointers.stride + 8) + get_byte_offset(i % LANE_ROWS)
            backpointers.origins[strip * STRIP_ROWS + i - backpointers.first_row] = row_origin
        if begin >= end:
            continue
        load_strip(context, lanes, strip)
        if begin == span.begin:
            begin_strip(lanes, begin)
        else:
            transfer_snapshot(strips, lanes, strip, begin, False)
            feed_ring(lanes, begin)
        sweep_strip(context, lanes, begin, end)
    return 0


cdef int allocate_backpointers(FillContext* context, Backpointers* backpointers, Py_ssize_t row_count,
                               Py_ssize_t step_count) except -1 nogil:
    backpointers[0] = Backpointers(<uint8_t*>allocate(&context.scratch, step_count, LANES * 8),
                                   allocate_indices(&context.scratch, row_count), LANES * 8,
                                   context.steps.preferred_moves, 0, 0)
    return 0


cdef inline bint should_use_single_pass(const FillContext* context, const StripPass* strips) noexcept nogil:
    if strips.step_count > MAX_SINGLE_PASS_STEPS:
        return False
    if is_cost_matrix(&context.metric):  # a refill must transpose its costs again
        return strips.step_count <= strips.count * 2 * NARROW_STRIP_STEPS
    return needs_cost_tile(context) or strips.step_count <= strips.count * NARROW_STRIP_STEPS


cdef int trace_single_pass(FillContext* context, Lanes* lanes, StripPass* strips) except -1 nogil:
    cdef Pair* pair = context.pair
    cdef Backpointers backpointers
    allocate_backpointers(context, &backpointers, strips.count * STRIP_ROWS, strips.step_count)
    record_tile(context, lanes, strips, &backpointers, Cell(pair.n - 1, pair.m - 1))
    lanes.row[get_row_stop(pair, pair.n - 1) - 1] = lanes.lefts[lanes.output_index]
    select_end(context, lanes.row)
    if confirm_path(pair):
        trace_back(pair, &backpointers, Cell(pair.n - 1, pair.last_column), True)
    return 0


cdef int reserve_tiles(FillContext* context, StripPass* strips, Backpointers* backpointers) except -1 nogil:
    """Choose the tile size, and allocate the backpointers of one tile and the checkpoints of all."""
    cdef Py_ssize_t tile_size = STRIP_ROWS * max(1, <Py_ssize_t>(cbrt(<double>strips.step_count * STRIP_ROWS) / 80))
    strips.tile_steps = tile_size
    allocate_backpointers(context, backpointers, tile_size, tile_size // STRIP_ROWS * (tile_size + SKEW))
    return reserve_edges(context, strips)


cdef int trace_tiled_path(FillContext* context, Lanes* lanes, StripPass* strips,
                          Backpointers backpointers) except -1 nogil:
    cdef Pair* pair = context.pair
    cdef Py_ssize_t top, tile_size = strips.tile_steps
    if run_pass(context, lanes, strips):
        select_end(context, lanes.row)
    cdef Cell cell = Cell(pair.n - 1, pair.last_column)
    while confirm_path(pair) and cell.i >= 0:
        top = cell.i // tile_size * tile_size
        backpointers.first_row = top
        backpointers.first_step = get_strip_step(cell.i, cell.j) // tile_size * tile_size
        restore_top(&strips.items[top // STRIP_ROWS], lanes.row, backpointers.first_step - 1, cell.j + 1)
        record_tile(context, lanes, strips, &backpointers, cell)
        cell = trace_back(pair, &backpointers, cell, True)
    return 0
