# DTW-AROW (Yurtman, Soenen, Meert and Blockeel, 2023): a missing frame costs 0, and is matched one to one.
#
# The point cost is NaN if either frame is missing. A skip is 0 if its frame and the previous one are observed, and is
# otherwise infinite or NaN. A move that would repeat or skip a missing frame is therefore never the minimum.


cdef inline CellResult compute_arow_cell(CellInputs inputs, ReadPointer parameters, double up, double left,
                                         double diagonal) noexcept nogil:
    cdef double cost = inputs.cost
    cdef double diagonal_cost = max_double(cost, 0) if inputs.is_nonnegative else zero_if(cost != cost, cost)
    up += inputs.x_skip
    left += inputs.y_skip
    diagonal += diagonal_cost
    return CellResult(min_double(cost + min_double(up, left), diagonal), cost + up, cost + left, diagonal,
                      diagonal_cost)
