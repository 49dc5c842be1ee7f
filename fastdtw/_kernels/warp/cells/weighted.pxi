# A step pattern with the three unit moves. Parameters: the weights of up, left and diagonal, then their penalties.


cdef inline double extend_path(double accumulated, double weight, double cost, double penalty) noexcept nogil:
    """Return a path's accumulated cost after one more cell, under any step pattern."""
    return accumulated + (weight * cost + penalty)


cdef inline CellResult compute_weighted_cell(CellInputs inputs, ReadPointer parameters, double up, double left,
                                             double diagonal) noexcept nogil:
    return select_best_move(extend_path(up, parameters[0], inputs.cost, parameters[3]),
                            extend_path(left, parameters[1], inputs.cost, parameters[4]),
                            extend_path(diagonal, parameters[2], inputs.cost, parameters[5]), inputs.cost)
