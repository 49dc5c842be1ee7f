# Standard DTW: the point cost plus the minimum accumulated cost of the three predecessors.


cdef inline floating accumulate_standard(floating cost, floating first, floating second,
                                         floating latest) noexcept nogil:
    """Add `cost` to the minimum; rounding is monotonic, so one addition suffices. `latest` has the longest latency."""
    return cost + min_floating(min_floating(first, second), latest)


cdef inline CellResult compute_standard_cell(CellInputs inputs, ReadPointer parameters, double up, double left,
                                             double diagonal) noexcept nogil:
    cdef double cost = inputs.cost
    return CellResult(accumulate_standard(cost, diagonal, left, up), cost + up, cost + left, cost + diagonal, cost)


cdef inline int get_preferred_move(const Steps* steps) noexcept nogil:
    """Return UP or DIAGONAL. LEFT always ranks second."""
    return UP if steps.moves[0].columns == 0 else DIAGONAL


cdef inline int get_fallback_move(int preferred_move) noexcept nogil:
    """Return the lowest-ranked move. It is taken only if no other ties, so it is recorded without a comparison."""
    return UP + DIAGONAL - preferred_move
