# The inputs and the result of a cell rule.

cdef enum:
    UNRECORDED = 0  # a value of `preferred_move`: no backpointers are recorded

cdef struct CellInputs:  # of cell (i, j). Besides `cost`, only the fields that the rule's traits request are set
    double cost
    double diagonal_cost  # of (i - 1, j - 1)
    double x_skip, y_skip  # from x[i], and from y[j], to the frame before or to the gap frame
    double x_turn, y_turn  # positive if x[i] lies outside the ball with x[i - 1] and y[j] as a diameter; and vice versa
    double offset_term  # a function of |i - j| and of the longer length
    double tolerance  # the maximum cost of a match
    bint is_nonnegative  # a compile-time constant: the cost is known not to be negative

cdef struct CellResult:
    double minimum
    double via_up, via_left, via_diagonal
    double as_start  # the accumulated cost if the path starts at this cell


cdef inline CellResult select_best_move(double via_up, double via_left, double via_diagonal,
                                        double as_start) noexcept nogil:
    # In the lane loop, the cell above is the most recent result, so it enters last to minimize latency.
    return CellResult(min_double(min_double(via_left, via_diagonal), via_up), via_up, via_left, via_diagonal, as_start)


cdef inline CellResult compute_edit_cell(double up, double left, double via_diagonal) noexcept nogil:
    """Compute a cell of an edit distance, in which skipping a frame costs 1."""
    return CellResult(min_double(min_double(left, up) + 1, via_diagonal), up + 1, left + 1, via_diagonal, 0)


cdef inline bint is_tied(double candidate, double cell) noexcept nogil:
    """Compare moves after the point cost is added, as fastdtw 0.3.4 and dtw-python do."""
    return candidate <= cell
