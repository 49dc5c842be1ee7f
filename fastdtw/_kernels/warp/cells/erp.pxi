# Edit distance with real penalty (Chen and Ng, 2004). Parameter: the gap frame's value.


cdef inline CellResult compute_erp_cell(CellInputs inputs, ReadPointer parameters, double up, double left,
                                        double diagonal) noexcept nogil:
    return select_best_move(up + inputs.x_skip, left + inputs.y_skip, diagonal + inputs.cost, 0)
