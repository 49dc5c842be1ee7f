# Time warp edit distance (Marteau, 2009). Parameters: the stiffness nu, and the penalty for a deletion.


cdef inline double compute_twe_offset_term(ReadPointer parameters, double offset, double max_length) noexcept nogil:
    return 2 * parameters[0] * offset


cdef inline CellResult compute_twe_cell(CellInputs inputs, ReadPointer parameters, double up, double left,
                                        double diagonal) noexcept nogil:
    cdef double deletion = parameters[0] + parameters[1]
    return select_best_move(up + (inputs.x_skip + deletion), left + (inputs.y_skip + deletion),
                            diagonal + (inputs.cost + inputs.diagonal_cost + inputs.offset_term), inputs.cost)
