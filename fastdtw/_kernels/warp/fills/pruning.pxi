# Exact pruning. The cost of any path is an upper bound on the distance. A backward pass, up to half that bound, gives a
# lower bound on the remaining cost below each row. The forward pass then keeps only cells whose accumulated cost plus
# that lower bound is within the upper bound. Every optimal path is kept, so distances and ties are bitwise identical.

cdef enum:
    BEAM_RADIUS = 48
    MIN_COARSENING_FACTOR = 32  # frames per coarse frame
    MAX_COARSE_LENGTH = 8192  # of the shorter series, which bounds the memory of the coarse path
    COARSE_PATH_WIDTH_RATIO = 3  # the coarse path is used for windows this many times the minimum pruning width


cdef inline bint should_prune(const FillContext* context) noexcept nogil:
    if (context.ends.open_begin or context.ends.open_end
            or not (context.steps.is_nondecreasing and is_built_in(&context.metric))):
        return False
    return (context.pair.n > STRIP_ROWS
            and context.pair.cell_count >= THRESHOLDS.min_pruning_width * max(context.pair.n, context.pair.m))


cdef double compute_beam_bound(FillContext* context, const StripPass* strips, double bound) except -1 nogil:
    """Return the cost of the best path in a beam around each strip's minimum, or `bound` if that is lower."""
    cdef const Pair* pair = context.pair
    cdef Py_ssize_t strip
    cdef Py_ssize_t center = 0
    cdef Py_ssize_t lookahead = 3 * STRIP_ROWS * max(pair.m, pair.n) // (2 * pair.n) + BEAM_RADIUS + SKEW
    cdef Span beam = Span(0, 0), span
    cdef Lanes* lanes = init_strip_lanes(context)
    for strip in range(strips.count):
        span = strips.items[strip].span
        if strip > 0:
            center = find_argmin(lanes.row, max(beam.begin, span.begin - 1), beam.end - SKEW)
            if not lanes.row[center] < bound:
                return bound
        beam.begin = max(beam.begin, span.begin, center - BEAM_RADIUS)
        if strip + 1 < strips.count:
            beam.end = min(span.end, max(beam.end, center + lookahead, strips.items[strip + 1].span.begin + SKEW + 1))
        else:
            beam.end = span.end
        load_strip(context, lanes, strip)
        begin_strip(lanes, beam.begin)
        sweep_strip(context, lanes, beam.begin, beam.end)
    return min_double(lanes.lefts[lanes.output_index], bound)


cdef int coarsen_pair(FillContext* context, const Pair* fine, Pair* coarse, Py_ssize_t factor) except -1 nogil:
    cdef Py_ssize_t i, n = fine.n // factor, m = fine.m // factor, size = context.layout.size
    cdef double* frames = allocate_doubles(&context.scratch, (n + m) * size)
    coarsen_series(frames, fine.x, n, size, factor, fine.is_extreme)
    coarsen_series(frames + n * size, fine.y, m, size, factor, fine.is_extreme)
    coarse[0] = make_pair(frames, n, frames + n * size, m, fine.is_extreme)
    coarse.parameter = fine.parameter
    if fine.starts == NULL:
        return 0
    cdef Py_ssize_t* starts = allocate_indices(&context.scratch, 2 * n)
    for i in range(n):
        starts[i] = min(fine.starts[i * factor] // factor, m - 1)
        starts[n + i] = min(fine.stops[(i + 1) * factor - 1] // factor + 1, m) if i < n - 1 else m
    coarse.starts = starts
    coarse.stops = starts + n
    count_cells(coarse)
    return 0


cdef void clip_window(Py_ssize_t* starts, Py_ssize_t* stops, const Pair* pair) noexcept nogil:
    """Clip a window to the pair's window, keeping it connected."""
    cdef Py_ssize_t i
    for i in range(pair.n):
        starts[i] = max(min(starts[i], pair.stops[max(i - 1, 0)] - 1), pair.starts[i])
        stops[i] = min(max(stops[i], starts[i] + 1), pair.stops[i])
        if i > 0:
            stops[i - 1] = max(stops[i - 1], starts[i])


cdef double compute_coarse_path_bound(FillContext* context) except -1 nogil:
    """Return the cost of the best path near the exact path of the coarsened series, as in FastDTW."""
    cdef Pair* fine = context.pair
    cdef Pair coarse, corridor = fine[0]
    cdef Py_ssize_t factor = max(MIN_COARSENING_FACTOR, min(fine.n, fine.m) // MAX_COARSE_LENGTH), radius = 2 * factor
    if min(fine.n, fine.m) < 2 * factor:
        return INFINITY
    coarsen_pair(context, fine, &coarse, factor)
    allocate_paths(&coarse, 1, &context.scratch)
    context.pair = &coarse
    context.needs_path = True
    fill_by_strips(context, True)
    if coarse.path == NULL:
        return INFINITY
    cdef Py_ssize_t* starts = allocate_indices(&context.scratch, 2 * fine.n + radius)
    cdef Py_ssize_t* stops = starts + fine.n + radius
    project_path(starts, stops, fine, &coarse, factor, factor, radius)
    if fine.starts != NULL:
        clip_window(starts, stops, fine)
    corridor.starts = starts
    corridor.stops = stops
    corridor.distance = INFINITY
    context.pair = &corridor
    context.needs_path = False
    fill_by_strips(context, False)
    return corridor.distance


cdef int tighten_limits(FillContext* context, StripPass* forward, double bound) except -1 nogil:
    """Subtract from each strip's limit a lower bound on the cost of the rows below it."""
    cdef Pair backward = context.pair[0]
    cdef Py_ssize_t i, strip, completed_count = 0, n = backward.n, m = backward.m
    cdef Py_ssize_t* starts
    cdef double remaining_cost = 0
    cdef StripPass strips
    backward.x = backward.x + (n - 1) * context.frame_stride
    backward.y = backward.y + (m - 1) * context.frame_stride
    if backward.starts != NULL:
        starts = allocate_indices(&context.scratch, 2 * n)
        for i in range(n):
            starts[i] = m - backward.stops[n - 1 - i]
            starts[n + i] = m - backward.starts[n - 1 - i]
        backward.starts = starts
        backward.stops = starts + n
    context.pair = &backward
    context.frame_stride = -context.frame_stride
    init_pass(context, &strips)
    strips.has_limits = strips.tracks_minimum = True
    for strip in range(strips.count):
        strips.items[strip].limit = bound / 2
    run_pass(context, init_strip_lanes(context), &strips)
    for strip in range(forward.count - 1, -1, -1):
        while ((completed_count + 1) * STRIP_ROWS <= n - (strip + 1) * STRIP_ROWS
               and strips.items[completed_count].progress == FINISHED):
            remaining_cost = min_double(strips.items[completed_count].minimum, bound / 2)
            completed_count += 1
        forward.items[strip].limit -= remaining_cost
    return 0


cdef inline void begin_upper_bound_pass(FillContext* context, FillContext* saved) noexcept nogil:
    saved[0] = context[0]
    context.scratch.head = NULL
    context.is_upper_bound_pass = True
    context.cutoff = INFINITY


cdef inline void end_upper_bound_pass(FillContext* context, FillContext* saved) noexcept nogil:
    release_arena(&context.scratch)
    saved.poller = context.poller
    context[0] = saved[0]


cdef int set_pruning_limits(FillContext* context, StripPass* strips) except -1 nogil:
    """Set each strip's limit on the accumulated cost."""
    cdef Py_ssize_t strip, max_length = max(context.pair.n, context.pair.m)
    cdef double bound = INFINITY
    cdef FillContext saved
    # With a cutoff the fill may be abandoned early, so only the cheaper bound is computed.
    if (context.cutoff == INFINITY
            and context.pair.cell_count >= COARSE_PATH_WIDTH_RATIO * THRESHOLDS.min_pruning_width * max_length):
        begin_upper_bound_pass(context, &saved)
        try:
            bound = compute_coarse_path_bound(context)
        finally:
            end_upper_bound_pass(context, &saved)
    begin_upper_bound_pass(context, &saved)
    try:
        bound = compute_beam_bound(context, strips, min_double(bound, saved.cutoff)) * THRESHOLDS.bound_factor
    finally:
        end_upper_bound_pass(context, &saved)
    if not bound < 1e300:
        return 0
    bound *= 1 + 8e-16 * (context.pair.n + context.pair.m)  # the two sweeps add a path's costs in different orders
    strips.has_limits = True
    for strip in range(strips.count):
        strips.items[strip].limit = bound
    if is_reversible(context.steps.rule):
        begin_upper_bound_pass(context, &saved)
        try:
            tighten_limits(context, strips, bound)
        finally:
            end_upper_bound_pass(context, &saved)
    return 0


cdef int fill_by_strips(FillContext* context, bint allows_pruning) except -1 nogil:
    cdef Py_ssize_t strip
    cdef StripPass strips
    cdef Backpointers backpointers
    init_pass(context, &strips)
    if context.needs_path and should_use_single_pass(context, &strips) and not should_prune(context):
        context.poller.cell_count += 0 if context.is_upper_bound_pass else context.pair.cell_count
        return trace_single_pass(context, init_strip_lanes(context), &strips)
    if context.needs_path:  # first, so that a lack of memory is reported before any work
        reserve_tiles(context, &strips, &backpointers)
    if allows_pruning and should_prune(context):
        set_pruning_limits(context, &strips)
    elif context.cutoff < INFINITY:
        strips.has_limits = True
        for strip in range(strips.count):
            strips.items[strip].limit = context.cutoff
    if context.needs_path:
        return trace_tiled_path(context, init_strip_lanes(context), &strips, backpointers)
    cdef Lanes* lanes = init_strip_lanes(context)
    if run_pass(context, lanes, &strips):
        select_end(context, lanes.row)
    if context.pair.distance > context.cutoff:  # skipped cells may have inflated it
        context.pair.distance = INFINITY
    return 0
