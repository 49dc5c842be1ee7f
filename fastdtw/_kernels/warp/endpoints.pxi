# Endpoint constraints: where a path may begin and end.


cdef inline bint has_value_within(const double* row, Py_ssize_t start, Py_ssize_t stop, double cutoff) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(start, stop):
        if row[j] <= cutoff:
            return True
    return False


cdef inline double find_minimum(ReadPointer values, Py_ssize_t count) noexcept nogil:
    cdef double minima[LANES]
    cdef Py_ssize_t j, k
    for k in range(LANES):
        minima[k] = INFINITY
    for j in range(count // LANES):
        vectorize_inner_loop()
        for k in range(LANES):
            minima[k] = min_double(values[j * LANES + k], minima[k])
    for j in range(count // LANES * LANES, count):
        minima[0] = min_double(values[j], minima[0])
    for k in range(1, LANES):
        minima[0] = min_double(minima[k], minima[0])
    return minima[0]


cdef Py_ssize_t find_argmin(const double* row, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Return the index of the first minimum of row[start:stop]."""
    cdef double minimum = find_minimum(row + start, stop - start)
    while start + 1 < stop and not row[start] <= minimum:
        start += 1
    return start


cdef void init_start_row(const FillContext* context, double* row) noexcept nogil:
    """Turn a row of infinities into the virtual row above the first, which starts paths under the standard rule."""
    if context.ends.open_begin:
        fill_doubles(row + get_row_start(context.pair, 0),
                     get_row_stop(context.pair, 0) - get_row_start(context.pair, 0), 0)
    else:
        row[PREVIOUS] = 0


cdef inline void select_end(FillContext* context, const double* last_row) noexcept nogil:
    select_end_after(context, last_row, context.pair.n)


cdef void select_end_after(FillContext* context, const double* last_row, Py_ssize_t row_count) noexcept nogil:
    """Set the pair's distance and last column. Ties between open ends go to the lowest column."""
    cdef Pair* pair = context.pair
    cdef Endpoints ends = context.ends
    cdef Py_ssize_t j
    cdef Py_ssize_t best_column = pair.m - 1
    cdef Py_ssize_t start = get_row_start(pair, pair.n - 1)
    cdef Py_ssize_t stop = get_row_stop(pair, pair.n - 1)
    cdef double normalized_cost, best_cost = INFINITY
    if ends.input_boundary != NULL:
        start = min(get_boundary_width(context), stop)
    if ends.open_end and ends.per_column == 0:
        best_column = find_argmin(last_row, start, stop)
    elif ends.open_end:
        for j in range(start, stop):
            normalized_cost = last_row[j] / (ends.per_row * row_count + ends.per_column * (j + 1))
            if normalized_cost < best_cost:
                best_column = j
                best_cost = normalized_cost
    pair.last_column = best_column
    pair.distance = last_row[best_column]
