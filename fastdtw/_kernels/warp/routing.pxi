# Selection of a traversal for each pair of a block.


cdef bint supports_lanes(const FillContext* context) noexcept nogil:
    if (context.steps.rule == PATTERN or context.steps.rule == SOFT or context.has_irregular_window
            or context.metric.metric_type >= PYTHON_CALLABLE):
        return False
    # A zero weight times an infinite cost is NaN, which only the traversal by patterns ignores.
    return is_built_in(&context.metric) or not (context.steps.has_zero_weight or reads_frames(context.steps.rule))


cdef bint supports_batches(const FillContext* context) noexcept nogil:
    if (not supports_lanes(context) or not is_built_in(&context.metric) or context.ends.open_begin
            or context.ends.open_end):
        return False
    return not (context.needs_path and context.steps.rule == STANDARD and get_preferred_move(context.steps) == UP)


cdef bint is_strip_faster_than_rows(const FillContext* context) noexcept nogil:
    """Return whether enough of each step's STRIP_ROWS cells lie in the window."""
    cdef double break_even_cells = (6 if context.needs_path or context.ends.open_end else 0) + 4 + 48 // NATIVE_WIDTH
    if not is_built_in(&context.metric):
        break_even_cells += 16
    elif not is_scalar_cost(&context.metric):  # the scalar traversal also vectorizes these costs, and computes fewer
        break_even_cells += 36.0 * context.metric.channel_count / (context.metric.channel_count + 12)
    # Large, wide windows must always use strips, the only traversal here with sublinear memory for backpointers.
    return context.pair.cell_count > min(break_even_cells, 52.0) * (count_strip_steps(context.pair) + 40)


cdef bint is_strip_faster_than_segments(const FillContext* context) noexcept nogil:
    """Compare rough times in nanoseconds. A strip computes every cell of a step, in the window or not."""
    cdef const Pair* pair = context.pair
    cdef double cost_ns = 0 if is_scalar_cost(&context.metric) else 0.15 + estimate_cost_ns(&context.metric) / 4
    cdef double rule_ns = 96.0 if context.needs_path or context.ends.open_end else 48.0
    cdef double step_ns = rule_ns / NATIVE_WIDTH + STRIP_ROWS * cost_ns
    return count_strip_steps(pair) * step_ns < pair.cell_count * (1.5 + cost_ns) + pair.n * (40 + 8 * cost_ns)


cdef inline bint is_diagonal_only(const FillContext* context) noexcept nogil:
    """Return whether only a distance is needed, in a window that is exactly the diagonal."""
    if context.needs_path or not is_built_in(&context.metric) or context.ends.open_begin or context.ends.open_end:
        return False
    return context.pair.cell_count == context.pair.n == context.pair.m


cdef int fill_pair(FillContext* context) except -1 nogil:
    cdef Pair* pair = context.pair
    cdef bint supports_rows = context.steps.rule == STANDARD and not context.has_irregular_window
    if context.steps.rule == SOFT:
        return fill_soft(context, NULL)
    if supports_rows and is_diagonal_only(context):
        pair.distance = sum_pointwise_costs(context, pair.x, pair.y, context.frame_stride, pair.n, NULL)
        return 0
    if supports_lanes(context) and not (context.steps.has_zero_weight and can_pair_overflow(context)):
        if is_strip_faster_than_rows(context) if supports_rows else is_strip_faster_than_segments(context):
            return fill_by_strips(context, True)
    return fill_by_rows(context) if supports_rows else fill_by_patterns(context, NULL)


cdef int check_overflow(FillContext* context) except -1 nogil:
    """Raise OverflowError if the distance is infinite although a path exists and there is no cutoff."""
    cdef Pair* pair = context.pair
    cdef bint needs_path = context.needs_path
    if pair.distance < INFINITY or pair.cutoff < INFINITY or not can_pair_overflow(context):
        return 0
    if context.metric.has_partial_frames:  # frames with no observed channel in common may block every path
        return 0
    if context.steps.rule == PATTERN or reads_missing(context.steps.rule):
        if context.ends.output_boundary != NULL:  # a chunk of a longer y may contain no complete path
            return 0
        context.metric.metric_type = ZERO_COST
        context.needs_path = False
        fill_by_patterns(context, NULL)
        context.needs_path = needs_path
        if pair.distance == INFINITY:
            return 0
    return raise_overflow(context)


cdef inline void begin_pair(FillContext* context, PairBlock pairs, Py_ssize_t k) noexcept nogil:
    release_arena(&context.scratch)
    select_pair(context, pairs, k)
    context.cutoff = (context.pair.cutoff if context.steps.is_nondecreasing and is_built_in(&context.metric)
                      else INFINITY)
    context.pair.distance = INFINITY


cdef int fill_items(FillContext* context, PairBlock pairs) except -1 nogil:
    cdef Py_ssize_t k, count = context.count
    cdef Py_ssize_t* remaining = NULL
    if context.needs_path:
        allocate_paths(context.items, context.count, &pairs.arena)
    if count > 1 and supports_batches(context):
        remaining = allocate_indices(&context.arena, count)
        count = fill_by_batches(context, remaining)
    for k in range(count):
        begin_pair(context, pairs, k if remaining == NULL else remaining[k])
        if context.pair.has_equal_series:
            trace_diagonal(context.pair)
        else:
            fill_pair(context)
            check_overflow(context)
    return 0


cdef int fill_block(FillContext* context, PairBlock pairs) except -1 nogil:
    while has_remaining_pairs(context, pairs):
        prepare_pairs(context, pairs)
        fill_items(context, pairs)
        copy_results(context, pairs)
    return 0
