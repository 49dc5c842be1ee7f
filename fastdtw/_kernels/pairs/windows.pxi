# The column range of each row, for a band, a parallelogram and a projected path.

from libc.math cimport ceil


cdef void count_cells(Pair* pair) noexcept nogil:
    cdef Py_ssize_t i, cell_count = 0
    for i in range(pair.n):
        cell_count += pair.stops[i] - pair.starts[i]
    pair.cell_count = cell_count


cdef void compute_band_stops(Py_ssize_t* stops, Py_ssize_t n, Py_ssize_t m, Py_ssize_t radius) noexcept nogil:
    """Write the right edge of the band |i (m - 1) - j (n - 1)| <= radius (max(n, m) - 1).

    Radius 0 is treated as 1/2, which gives the narrowest connected window.
    """
    cdef Py_ssize_t i, max_index = max(n, m) - 1
    cdef Py_ssize_t max_offset = min(radius, max_index) * max_index if radius > 0 else max_index // 2
    # A running quotient and remainder: exact, and without a division per row.
    cdef Py_ssize_t column = max_offset // (n - 1), remainder = max_offset % (n - 1)
    cdef Py_ssize_t quotient_step = (m - 1) // (n - 1), remainder_step = (m - 1) % (n - 1)
    cdef bint carry
    if remainder_step == 0:  # as with equal lengths; this loop has no serial dependency
        for i in range(n):
            stops[i] = min(column + i * quotient_step + 1, m)
        return
    for i in range(n):
        stops[i] = min(column + 1, m)
        remainder += remainder_step
        carry = remainder >= n - 1
        column += quotient_step + carry
        remainder -= carry * (n - 1)


cdef Py_ssize_t compute_min_radius(const Pair* pair) noexcept nogil:
    cdef Py_ssize_t step, offset, max_offset = 0, max_index = max(pair.n, pair.m) - 1
    for step in range(pair.path_length):
        offset = pair.path[2 * step] * (pair.m - 1) - pair.path[2 * step + 1] * (pair.n - 1)
        max_offset = max(max_offset, offset, -offset)
    return 0 if max_offset <= max_index // 2 else (max_offset + max_index - 1) // max_index


cdef void widen_to_parallelogram(Py_ssize_t* stops, Py_ssize_t n, Py_ssize_t m, double max_slope) noexcept nogil:
    cdef double aspect = (m - 1.0) / (n - 1.0), edge
    cdef double slope = min(max_slope, max(n, m))  # a steeper slope allows the same cells
    cdef Py_ssize_t i
    for i in range(n - 1):
        edge = min(i * aspect * slope, m - 1 - (n - 1 - i) * aspect / slope)
        # A cell on the edge is inside, but the last column is excluded regardless of rounding.
        stops[i] = max(stops[i], min(<Py_ssize_t>(edge + m * 1e-14) + 1, m - 1))


cdef int set_geometric_windows(PairBlock pairs, Py_ssize_t radius, double fraction, double max_slope) except -1:
    cdef Py_ssize_t i, k, n, m
    cdef Py_ssize_t* starts
    cdef Py_ssize_t* stops
    cdef Pair* pair = NULL
    cdef Pair* previous
    pairs.has_symmetric_window = True
    for k in range(pairs.count):
        previous = pair
        pair = &pairs.items[k]
        n = pair.n
        m = pair.m
        if previous != NULL and n == previous.n and m == previous.m:
            pair.starts = previous.starts
            pair.stops = previous.stops
            pair.cell_count = previous.cell_count
        elif n > 1 and m > 1:
            starts = allocate_indices(&pairs.arena, 2 * n)
            stops = starts + n
            # 0.07 * 100 rounds to slightly above 7, and must not become 8.
            compute_band_stops(stops, n, m, radius + <Py_ssize_t>ceil(fraction * max(n, m) * (1 - 1e-14)))
            if max_slope > 1:
                widen_to_parallelogram(stops, n, m, max_slope)
            for i in range(n):  # both shapes are symmetric under reversal of both series
                starts[i] = m - stops[n - 1 - i]
            pair.starts = starts
            pair.stops = stops
            count_cells(pair)
    return 0


cdef inline void project_rows(Py_ssize_t* starts, Py_ssize_t* stops, const Pair* fine, const Pair* coarse,
                              Py_ssize_t x_factor, Py_ssize_t y_factor, Py_ssize_t radius) noexcept nogil:
    """Project the coarse path and dilate it. Requires `radius` rows of padding before `stops` and after `starts`.

    Dilating a monotonic shape by a square shifts its left edge down and left, and its right edge up and right.
    """
    cdef Py_ssize_t i, k, step, edge = 0, n = fine.n, m = fine.m, covered_rows = coarse.n * x_factor
    cdef Py_ssize_t row_radius = min(radius, n), last_column = coarse.m - 1
    cdef const Py_ssize_t* path = coarse.path
    # The last write takes effect: a row's first cell for `starts`, and its last cell for `stops`.
    for step in range(coarse.path_length - 1, -1, -1):
        i = path[2 * step] * x_factor + row_radius
        edge = max(path[2 * step + 1] * y_factor - radius, 0)
        for k in range(x_factor):
            starts[i + k] = edge
    for step in range(coarse.path_length):
        i = path[2 * step] * x_factor - row_radius
        edge = min((path[2 * step + 1] + 1) * y_factor + radius, m)
        edge = m if path[2 * step + 1] == last_column else edge  # trailing frames belong to the last coarse cell
        for k in range(x_factor):
            stops[i + k] = edge
    for i in range(row_radius):
        starts[i] = max(path[1] * y_factor - radius, 0)
    for i in range(covered_rows + row_radius, n):
        starts[i] = starts[i - 1]
    for i in range(max(covered_rows - row_radius, 0), n):
        stops[i] = edge


cdef void project_path(Py_ssize_t* starts, Py_ssize_t* stops, const Pair* fine, const Pair* coarse, Py_ssize_t x_factor,
                       Py_ssize_t y_factor, Py_ssize_t radius) noexcept nogil:
    if x_factor == 2 and y_factor == 2:
        project_rows(starts, stops, fine, coarse, 2, 2, radius)
    else:
        project_rows(starts, stops, fine, coarse, x_factor, y_factor, radius)


cdef int project_block(PairBlock fine, PairBlock coarse, Py_ssize_t radius) except -1 nogil:
    cdef Py_ssize_t k, size = 0
    cdef Py_ssize_t* starts
    cdef Py_ssize_t* stops
    cdef Pair* pair
    for k in range(fine.count):
        size += 2 * fine.items[k].n + min(radius, fine.items[k].n)
    cdef Py_ssize_t* next_free = allocate_indices(&fine.arena, size)
    for k in range(fine.count):
        pair = &fine.items[k]
        if coarse.items[k].path == NULL:  # forbidden cells block the coarse level, so there is no path to project
            continue
        starts = next_free
        stops = next_free + pair.n + min(radius, pair.n)
        next_free = stops + pair.n
        project_path(starts, stops, pair, &coarse.items[k], coarse.x_factor, coarse.y_factor, radius)
        pair.starts = starts
        pair.stops = stops
        count_cells(pair)
    return 0
