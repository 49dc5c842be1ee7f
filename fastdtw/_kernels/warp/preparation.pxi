# Some metrics and rules need derived values per frame, or a gap frame before each series. The traversals then work on
# prepared copies of the pairs, and need no special cases.

cdef enum:  # a block is prepared in chunks of this size
    MAX_PREPARED_PAIRS = 1 << 12
    MAX_PREPARED_VALUES = 1 << 19

cdef struct PreparedSeries:  # a hash table entry; a series occurs in many pairs of a block
    const double* source
    Py_ssize_t key
    const double* frames
    double statistic  # the count of observed frames, or the cost of the series' scale, if the rule needs either


cdef inline bint has_relative_tolerance(const Steps* steps) noexcept nogil:
    return reads_tolerance(steps.rule) and steps.parameters[1] > 0


cdef int prepare_series(FillContext* context, PreparedSeries* series, Py_ssize_t length, bint is_y) except -1 nogil:
    """Set `series.frames` and `series.statistic`. `length` includes the gap frame, if there is one."""
    cdef FrameLayout layout = context.layout
    cdef Py_ssize_t i, border = context.border, channel_count = layout.raw_channel_count
    cdef int rule = context.steps.rule
    cdef double* frames = allocate_doubles(&context.arena, length * layout.size)
    cdef const double* source = transform_channels(context, series.source, length - border)
    cdef const double* gap = allocate_filled(&context.scratch, context.input_channel_count,
                                             context.steps.parameters[0] if reads_gaps(rule) else 0)
    cdef const double* frame
    gap = transform_channels(context, gap, 1)
    if uses_unit_vectors(context.metric.metric_type):
        for i in range(length):
            frame = gap if i < border else source + (i - border) * channel_count
            write_unit_vector(frames + i * layout.size, frame, channel_count)
            record_work(&context.poller, 5.0 * channel_count)
    elif layout.skip == 1:  # one strided copy is much faster than a loop of loops
        frames[0] = gap[0]
        copy_strided(frames + border * layout.size, layout.size, source, length - border)
    else:
        for i in range(length):
            frame = gap if i < border else source + (i - border) * channel_count
            copy_strided(frames + i * layout.size, 1, frame, layout.skip)
            record_work(&context.poller, 5.0 * channel_count)
    if reads_diagonal_cost(rule) or reads_turns(rule):
        write_neighbor_features(context, frames, source, length)
    if reads_missing(rule):
        series.statistic = mark_missing_frames(context, frames, source, length)
    elif reads_skips(rule):
        write_skips(context, frames, length, is_y)
    elif has_relative_tolerance(context.steps):
        series.statistic = compute_scale_cost(context, frames + border * layout.size, length - border,
                                              context.steps.parameters[1])
    release_arena(&context.scratch)
    series.frames = frames
    return 0


cdef const PreparedSeries* get_prepared_series(FillContext* context, PreparedSeries* table, size_t size,
                                               const double* source, Py_ssize_t length, bint is_y,
                                               Py_ssize_t* value_count) except NULL nogil:
    cdef Py_ssize_t key = 4 * length + 2 * context.pair.is_extreme + (is_y and not is_built_in(&context.metric))
    cdef size_t index = (<uint64_t><size_t>source * <uint64_t>0x9E3779B97F4A7C15 >> 32) % size
    while table[index].source != NULL and (table[index].source != source or table[index].key != key):
        index = (index + 1) % size
    if table[index].source == NULL:
        table[index] = PreparedSeries(source, key, NULL, 0)
        prepare_series(context, &table[index], length, is_y)
        value_count[0] += length * context.layout.size
    return &table[index]


cdef double compute_pair_parameter(const FillContext* context, double x_statistic, double y_statistic) noexcept nogil:
    """Return `Pair.parameter`, from the `PreparedSeries.statistic` of both series."""
    if reads_tolerance(context.steps.rule):
        return context.steps.parameters[0] + max_double(x_statistic, y_statistic)
    if x_statistic == 0 or y_statistic == 0:
        return NAN
    return (context.pair.n + context.pair.m) / (x_statistic + y_statistic)


cdef inline bint needs_preparation(const Metric* metric, int rule) noexcept nogil:
    if uses_unit_vectors(metric.metric_type) or transforms_channels(metric):
        return True
    return reads_frames(rule) or has_borders(rule)


cdef int add_borders(FillContext* context, Pair* pair) except -1 nogil:
    """Add a border row and column. A window includes the border wherever it touches the first row or column."""
    cdef Py_ssize_t i, n = pair.n
    pair.n += 1
    pair.m += 1
    pair.cell_count = pair.n * pair.m
    if pair.starts == NULL:
        return 0
    cdef Py_ssize_t* starts = allocate_indices(&context.arena, 2 * (n + 1))
    cdef Py_ssize_t* stops = starts + n + 1
    starts[0] = 0
    stops[0] = pair.stops[0] + 1
    for i in range(n):
        starts[i + 1] = pair.starts[i] + (pair.starts[i] > 0)
        stops[i + 1] = pair.stops[i] + 1
    pair.starts = starts
    pair.stops = stops
    count_cells(pair)
    return 0


cdef inline void select_pair(FillContext* context, PairBlock pairs, Py_ssize_t k) noexcept nogil:
    context.pair = &context.items[k]
    context.metric.metric_type = pairs.metric.metric_type
    pairs.root_current_index[0] = context.first_index + k
    if context.pair.is_extreme and context.metric.metric_type == EUCLIDEAN:
        context.metric.metric_type = SCALED_EUCLIDEAN


cdef int prepare_pairs(FillContext* context, PairBlock pairs) except -1 nogil:
    """Set `context.items` to the next chunk of the block: all remaining pairs, unless they need preparation."""
    cdef int metric_type = pairs.metric.metric_type, rule = context.steps.rule
    cdef Py_ssize_t k, value_count = 0
    cdef Py_ssize_t channel_count = SPHERE_CHANNELS if uses_sphere(metric_type) else context.input_channel_count
    context.first_index += context.count
    context.items = pairs.items + context.first_index
    context.count = pairs.count - context.first_index
    if not needs_preparation(&pairs.metric, rule):
        return 0
    release_arena(&context.arena)
    context.count = min(context.count, MAX_PREPARED_PAIRS)
    context.metric.channel_count = channel_count + uses_unit_vectors(metric_type)
    context.layout = make_frame_layout(rule, 0 if metric_type == PYTHON_CALLABLE else context.metric.channel_count,
                                       channel_count,
                                       metric_type != PYTHON_CALLABLE and not uses_unit_vectors(metric_type))
    context.frame_stride = context.layout.size
    context.border = has_borders(rule)
    context.items = <Pair*>allocate(&context.arena, context.count, sizeof(Pair))
    cdef bint has_frames = is_built_in(&context.metric) or metric_type == LOW_LEVEL or reads_frames(rule)
    cdef size_t size = 3 * context.count
    cdef PreparedSeries* table = <PreparedSeries*>allocate(&context.arena, size, sizeof(PreparedSeries))
    cdef const Pair* source
    cdef Pair* pair
    cdef PreparedSeries x, y
    x.statistic = y.statistic = 0
    memset(table, 0, size * sizeof(PreparedSeries))
    for k in range(context.count):
        if value_count > MAX_PREPARED_VALUES and k % LANES == 0:
            context.count = k
            break
        source = &pairs.items[context.first_index + k]
        pair = &context.items[k]
        pair[0] = source[0]
        pair.is_extreme |= reads_gaps(rule) and 0 < fabs(context.steps.parameters[0]) < 1e-100
        select_pair(context, pairs, k)
        if context.border and k > 0 and source.starts != NULL and source.starts == (source - 1).starts:
            pair.n = context.items[k - 1].n
            pair.m = context.items[k - 1].m
            pair.cell_count = context.items[k - 1].cell_count
            pair.starts = context.items[k - 1].starts
            pair.stops = context.items[k - 1].stops
        elif context.border:
            add_borders(context, pair)
        pair.last_column = pair.m - 1
        if has_distance(rule):  # the cutoff applies to the final distance, not to the accumulated cost
            pair.cutoff = INFINITY
        if has_frames:
            x = get_prepared_series(context, table, size, source.x, pair.n, False, &value_count)[0]
            y = get_prepared_series(context, table, size, source.y, pair.m, True, &value_count)[0]
            pair.x = x.frames
            pair.y = y.frames
        elif has_relative_tolerance(context.steps):
            with gil:
                x.statistic = pairs.compute_scale_cost(False, context.steps.parameters[1])
                y.statistic = pairs.compute_scale_cost(True, context.steps.parameters[1])
        pair.parameter = compute_pair_parameter(context, x.statistic, y.statistic)
    context.metric.metric_type = metric_type
    return 0


cdef void remove_borders(Pair* pair) noexcept nogil:
    """Remove the borders from a path. Frames skipped before the first match pair with the other series' first frame."""
    cdef Py_ssize_t step, i, j, kept_count = 0
    cdef Py_ssize_t* path = pair.path
    for step in range(pair.path_length):
        i = max(path[2 * step] - 1, 0)
        j = max(path[2 * step + 1] - 1, 0)
        if kept_count == 0 or i != path[2 * kept_count - 2] or j != path[2 * kept_count - 1]:
            path[2 * kept_count] = i
            path[2 * kept_count + 1] = j
            kept_count += 1
    pair.path_length = kept_count


cdef void copy_results(const FillContext* context, PairBlock pairs) noexcept nogil:
    cdef Py_ssize_t k
    cdef Pair* pair
    if context.items != pairs.items + context.first_index:
        for k in range(context.count):
            pair = &pairs.items[context.first_index + k]
            pair.distance = finalize_distance(context.steps.rule, context.items[k].distance, pair.n, pair.m)
            if reads_missing(context.steps.rule):
                pair.distance *= context.items[k].parameter
            pair.last_column = context.items[k].last_column - context.border
            pair.path = context.items[k].path
            pair.path_length = context.items[k].path_length
            if context.border and context.needs_path and pair.path != NULL:
                remove_borders(pair)


cdef inline bint has_remaining_pairs(const FillContext* context, PairBlock pairs) noexcept nogil:
    return context.first_index + context.count < pairs.count


cdef int init_context(FillContext* context, PairBlock pairs, CompiledSteps steps, bint needs_path) except -1:
    """Initialize `context`. The caller must call `prepare_pairs` next, and always `release_context`."""
    if steps is not None and reads_frames(steps.steps.rule):
        pairs.expose_frames()
    context.pairs = <PyObject*>pairs
    context.metric = pairs.metric
    context.input_channel_count = pairs.metric.channel_count
    context.ends = pairs.ends
    context.steps = &steps.steps if steps is not None else NULL
    context.first_index = 0
    context.count = 0
    context.pair = pairs.items
    context.thread_count = pairs.thread_count
    context.needs_path = needs_path
    context.has_irregular_window = pairs.has_irregular_window
    context.is_upper_bound_pass = False
    context.layout = make_frame_layout(STANDARD, context.metric.channel_count, context.metric.channel_count, True)
    context.border = 0
    context.frame_stride = context.layout.size
    context.cutoff = INFINITY
    context.scratch.head = NULL
    context.arena.head = NULL
    context.poller = InterruptPoller(0, 0, <PyObject*>pairs.callback)
    return 0


cdef inline void release_context(FillContext* context) noexcept nogil:
    release_arena(&context.scratch)
    release_arena(&context.arena)
