# The fields of CellInputs that depend on more than one frame.


cdef void apply_offsets(const Steps* steps, WritePointer values, Py_ssize_t count,
                        ReadPointer max_length) noexcept nogil:
    """Replace each i - j by `CellInputs.offset_term`. `count` is a multiple of LANES; `max_length` is per lane."""
    cdef Py_ssize_t block, k
    cdef int rule = steps.rule
    cdef double parameters[MAX_PARAMETER_COUNT]
    copy_doubles(parameters, steps.parameters, MAX_PARAMETER_COUNT)
    for block in range(count // LANES):
        vectorize_inner_loop()
        for k in range(LANES):
            values[block * LANES + k] = compute_offset_term(rule, parameters, fabs(values[block * LANES + k]),
                                                            max_length[k])


cdef double* build_offset_table(FillContext* context, Py_ssize_t first, Py_ssize_t phase_count,
                                Py_ssize_t stride) except NULL nogil:
    """Tabulate offset terms: entry [phase][q] is for i - j = first + q * phase_count + phase.

    `stride`, the distance between phases, is a multiple of LANES.
    """
    cdef double* table = allocate_doubles(&context.scratch, phase_count * stride)
    cdef double max_length[LANES]
    cdef Py_ssize_t phase, q
    fill_doubles(max_length, LANES, max(context.pair.n, context.pair.m))
    for phase in range(phase_count):
        for q in range(stride):
            table[phase * stride + q] = first + q * phase_count + phase
    apply_offsets(context.steps, table, phase_count * stride, max_length)
    return table


cdef inline double accumulate_turn(double partial_sum, double direction, double difference) noexcept nogil:
    """Add one channel to a dot product, which is positive exactly if a frame is outside the ball on two others."""
    return partial_sum + direction * difference


cdef inline void sum_block_turns(WritePointer x_turns, WritePointer y_turns, ReadPointer xs, ReadPointer ys,
                                 Py_ssize_t y_stride, const FrameLayout* layout, const double* periods) noexcept nogil:
    cdef double turns[2 * STRIP_ROWS]
    cdef Py_ssize_t c, k, r, index, raw = layout.raw, direction = layout.direction
    cdef double difference, period
    for k in range(LANES):
        for r in range(LANE_ROWS):
            turns[r * LANES + k] = turns[STRIP_ROWS + r * LANES + k] = 0
    for c in range(layout.raw_channel_count):
        vectorize_inner_loop()
        period = get_period(periods, c)
        for k in range(LANES):
            for r in range(LANE_ROWS):
                index = r * LANES + k
                difference = xs[(raw + c) * STRIP_ROWS + index] - ys[(raw + c) * y_stride + k]
                if periods != NULL:
                    difference = wrap_difference(difference, period)
                turns[index] = accumulate_turn(turns[index], xs[(direction + c) * STRIP_ROWS + index], difference)
                turns[STRIP_ROWS + index] = accumulate_turn(turns[STRIP_ROWS + index],
                                                            -ys[(direction + c) * y_stride + k], difference)
    for k in range(LANES):
        for r in range(LANE_ROWS):
            x_turns[r * LANES + k] = turns[r * LANES + k]
            y_turns[r * LANES + k] = turns[STRIP_ROWS + r * LANES + k]


cdef void compute_block_turns(WritePointer x_turns, WritePointer y_turns, ReadPointer xs, ReadPointer ys,
                              Py_ssize_t y_stride, const FrameLayout* layout, const double* periods) noexcept nogil:
    if periods == NULL:  # a constant argument removes the wrapping from the loop
        sum_block_turns(x_turns, y_turns, xs, ys, y_stride, layout, NULL)
    else:
        sum_block_turns(x_turns, y_turns, xs, ys, y_stride, layout, periods)
