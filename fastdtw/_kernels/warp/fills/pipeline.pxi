# A pass over all strips of a pair. Strips are assigned to threads round-robin, and each trails the strip above.
#
# With limits, a strip begins below the first accumulated cost within the limit, and ends when none of its own is.
# Skipped cells are on no optimal path. Each filled value is the cost of some path, so it is never too low.

cdef enum:
    SNAPSHOT = STRIP_ROWS + (LAG + 1) * LANES  # doubles: the state from which a strip can resume
    STEPS_PER_SYNC = 512  # between threads
    STEPS_PER_EDGE_CHECK = 32
    SPINS_PER_YIELD = 2000

cdef Py_ssize_t FINISHED = PY_SSIZE_T_MAX

cdef struct Strip:  # one cache line
    Span span  # ends are nondecreasing, so a row holds no stale value from an earlier strip
    Py_ssize_t progress  # the next step, or FINISHED
    Py_ssize_t cumulative_steps  # including the steps of the strips above
    double limit  # a cell of the strip with a higher accumulated cost is on no optimal path
    double minimum  # of its last row, if `tracks_minimum` is set
    double* top  # unless NULL, receives the accumulated costs above, from the column before the span
    double* snapshots  # unless NULL, receives the state at each multiple of `tile_steps` inside the span

cdef struct StripPass:
    Strip* items
    Py_ssize_t count, step_count  # the strips, and their steps inside the window
    Py_ssize_t tile_steps
    bint has_limits, tracks_minimum
    Py_ssize_t thread_count
    Py_ssize_t is_stopped

cdef struct Worker:
    FillContext context
    Lanes* lanes
    StripPass* strips
    Py_ssize_t index, is_running


cdef int init_pass(FillContext* context, StripPass* strips) except -1 nogil:
    cdef Py_ssize_t strip, count = count_strips(context.pair)
    cdef Strip* items = <Strip*>allocate(&context.scratch, count, sizeof(Strip))
    strips[0] = StripPass(items, count, count_strip_steps(context.pair), 0, False, False, 1, 0)
    for strip in range(count):
        strips.items[strip] = Strip(get_strip_span(context.pair, strip), 0, 0, INFINITY, 0, NULL, NULL)
    if context.thread_count > 1 and is_built_in(&context.metric):
        # Threads run concurrently only where their strips' columns overlap.
        strips.thread_count = max(1,
                                  min(context.thread_count,
                                      strips.step_count // (context.pair.m + count * THRESHOLDS.min_threading_width)))
    return 0


cdef void transfer_snapshot(const StripPass* strips, Lanes* lanes, Py_ssize_t strip, Py_ssize_t step,
                            bint is_saving) noexcept nogil:
    cdef Py_ssize_t k, index = step // strips.tile_steps - strips.items[strip].span.begin // strips.tile_steps - 1
    cdef double* saved = strips.items[strip].snapshots + index * SNAPSHOT
    transfer_checkpoint(lanes.lefts, saved, STRIP_ROWS, is_saving)
    for k in range(LAG + 1):
        transfer_checkpoint(get_ring_slot(lanes.ring, step - 1 - k), saved + STRIP_ROWS + k * LANES, LANES, is_saving)


cdef inline Py_ssize_t wait_for_column(FillContext* context, StripPass* strips, Py_ssize_t strip,
                                       Py_ssize_t column) except -1 nogil:
    """Wait until the row above `strip` is final up to `column`. Return the progress above, or 0 if canceled."""
    cdef Py_ssize_t progress, spin_count = 0
    while strip > 0:
        progress = load_acquire(&strips.items[strip - 1].progress)
        if progress > column + SKEW:
            return progress
        if load_acquire(&strips.is_stopped):
            return 0
        spin_count += 1
        if spin_count % SPINS_PER_YIELD == 0:
            yield_thread()
            record_work(&context.poller, 2.0 * SPINS_PER_YIELD)
    return FINISHED


cdef bint skip_columns_above_limit(FillContext* context, StripPass* strips, const double* row,
                                   Py_ssize_t strip) except -1 nogil:
    """Advance the beginning of a strip's span. Return False if no path within the limit remains."""
    cdef const Strip* above = &strips.items[strip - 1]
    cdef Span* span = &strips.items[strip].span
    cdef Py_ssize_t stop, j = span.begin - 1, progress = wait_for_column(context, strips, strip, j)
    while progress:
        j = max(j, above.span.begin)
        stop = (above.span.end if progress == FINISHED else progress) - SKEW
        while j < stop and not row[j] <= above.limit:
            j += 1
        if j < stop:
            span.begin = max(span.begin, j)
            return True
        progress = 0 if progress == FINISHED else wait_for_column(context, strips, strip, j)
    return False


cdef inline bint is_bound_effective(const StripPass* strips, const Strip* current_strip) noexcept nogil:
    """Return whether the backward pass is projected to reach its limit within a quarter of the window."""
    cdef double allowed_fraction = 0.02 + 0.25 * current_strip.minimum / max_double(current_strip.limit, 1e-300)
    return current_strip.cumulative_steps < strips.step_count * allowed_fraction


cdef bint fill_strip(FillContext* context, Lanes* lanes, StripPass* strips, Py_ssize_t strip) except -1 nogil:
    """Fill one strip, and return False if the pass should stop."""
    cdef Strip* current_strip = &strips.items[strip]
    cdef Py_ssize_t stop, progress, active_end, start, width = current_strip.span.end - current_strip.span.begin
    cdef bint can_end_early = strips.has_limits and strip < strips.count - 1
    cdef double minimum = INFINITY
    if strips.has_limits and strip > 0 and not skip_columns_above_limit(context, strips, lanes.row, strip):
        return False
    cdef Py_ssize_t begin = current_strip.span.begin, step = begin, end = current_strip.span.end
    load_strip(context, lanes, strip)
    while step < end:
        stop = end if strips.thread_count == 1 else min(end, step + STEPS_PER_SYNC)
        if current_strip.snapshots != NULL:
            stop = min(stop, round_up(step + 1, strips.tile_steps))
        progress = wait_for_column(context, strips, strip, stop + LAG)
        if progress == 0 or load_acquire(&strips.is_stopped):
            return False
        if can_end_early and progress == FINISHED:
            active_end = max(strips.items[strip - 1].span.end if strip > 0 else 0, begin + SKEW + 1)
            if step >= active_end and not has_path_within(lanes, step, current_strip.limit):
                break
            stop = min(stop, max(active_end, step) + STEPS_PER_EDGE_CHECK)
        if current_strip.top != NULL:
            start = step + LAG if step > begin else begin - 1
            copy_doubles(current_strip.top + start - (begin - 1), lanes.row + start, stop + LAG - start)
        if step == begin:
            begin_strip(lanes, step)
        elif current_strip.snapshots != NULL and step % strips.tile_steps == 0:
            transfer_snapshot(strips, lanes, strip, step, True)
        if context.ends.output_boundary != NULL:
            sweep_with_boundaries(context, lanes, step, stop)
        else:
            sweep_strip(context, lanes, step, stop)
        if strips.tracks_minimum:
            minimum = min_double(minimum, find_minimum(lanes.row + step - SKEW, stop - step))
        step = stop
        store_release(&current_strip.progress, step)
    current_strip.span.end = step
    current_strip.minimum = minimum
    current_strip.cumulative_steps = step - begin + (strips.items[strip - 1].cumulative_steps if strip > 0 else 0)
    if strip == strips.count - 1:
        lanes.row[get_row_stop(context.pair, context.pair.n - 1) - 1] = lanes.lefts[lanes.output_index]
    store_release(&current_strip.progress, FINISHED)
    context.poller.cell_count += 0 if context.is_upper_bound_pass else width * STRIP_ROWS * strips.thread_count
    return not strips.tracks_minimum or is_bound_effective(strips, current_strip)


cdef int fill_partition(FillContext* context, Lanes* lanes, StripPass* strips, Py_ssize_t index) except -1 nogil:
    while index < strips.count:
        if not fill_strip(context, lanes, strips, index):
            store_release(&strips.is_stopped, True)
            break
        index += strips.thread_count
    return 0


cdef void run_worker(void* argument) noexcept nogil:
    """Fill a worker's strips. This neither allocates nor polls, so it cannot fail."""
    cdef Worker* worker = <Worker*>argument
    fill_partition(&worker.context, worker.lanes, worker.strips, worker.index)
    store_release(&worker.is_running, False)


cdef int start_worker(FillContext* context, const Lanes* shared, Worker* worker) except -1 with gil:
    cdef Lanes* lanes = allocate_lanes(context)
    lanes.ys = shared.ys
    lanes.row = shared.row
    lanes.offsets = shared.offsets
    lanes.offset_stride = shared.offset_stride
    lanes.y_stride = shared.y_stride
    lanes.phase_stride = shared.phase_stride
    lanes.last_step = shared.last_step
    if shared.cost_tile != NULL:
        allocate_cost_tile(context, lanes)
    worker.context = context[0]
    worker.lanes = lanes
    worker.is_running = True
    worker.context.poller.estimated_ns = -INFINITY
    if start_thread(run_worker, worker) == <unsigned long>-1:
        worker.is_running = False
        raise RuntimeError("cannot start a thread; pass a smaller n_jobs")
    return 0


cdef bint run_pass(FillContext* context, Lanes* lanes, StripPass* strips) except -1 nogil:
    """Fill all strips, and return whether the pass reached the last row."""
    if strips.thread_count == 1:
        fill_partition(context, lanes, strips, 0)
        return not strips.is_stopped
    cdef Worker** workers = <Worker**>allocate(&context.scratch, strips.thread_count, sizeof(Worker*))
    cdef Py_ssize_t index, started_count = 0
    cdef bint has_failed = True
    try:
        for index in range(1, strips.thread_count):
            workers[started_count] = <Worker*>allocate(&context.scratch, 1, sizeof(Worker))
            workers[started_count].strips = strips
            workers[started_count].index = index
            start_worker(context, lanes, workers[started_count])
            started_count += 1
        fill_partition(context, lanes, strips, 0)
        wait_for_column(context, strips, strips.count, context.pair.m)  # wait here, where signals are still polled
        has_failed = False
    finally:
        if has_failed:
            store_release(&strips.is_stopped, True)
        for index in range(started_count):
            while load_acquire(&workers[index].is_running):
                yield_thread()
    return not strips.is_stopped
