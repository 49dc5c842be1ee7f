# Sakoe and Chiba's symmetric form: the weighted rule with a diagonal weight of 2, in fewer operations.


cdef inline CellResult compute_symmetric2_cell(CellInputs inputs, ReadPointer parameters, double up, double left,
                                               double diagonal) noexcept nogil:
    cdef double cost = inputs.cost
    cdef CellResult cell = select_best_move(up + cost, left + cost, diagonal + 2 * cost, cost)
    cell.minimum = min_double(min_double(left, up) + cost, cell.via_diagonal)  # equivalent, with one addition fewer
    return cell
