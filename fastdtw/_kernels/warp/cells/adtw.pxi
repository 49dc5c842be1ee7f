# Amerced DTW (Herrmann and Webb, 2023). Parameter: the penalty for a move off the diagonal.


cdef inline CellResult compute_adtw_cell(CellInputs inputs, ReadPointer parameters, double up, double left,
                                         double diagonal) noexcept nogil:
    cdef CellResult cell = compute_standard_cell(inputs, parameters, up + parameters[0], left + parameters[0], diagonal)
    # equivalent, with one addition fewer
    cell.minimum = inputs.cost + min_double(min_double(left, up) + parameters[0], diagonal)
    return cell
