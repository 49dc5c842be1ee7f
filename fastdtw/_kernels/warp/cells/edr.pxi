# Edit distance on real sequences (Chen, Özsu and Oria, 2005). Frames match if their cost is within the tolerance.


cdef inline CellResult compute_edr_cell(CellInputs inputs, ReadPointer parameters, double up, double left,
                                        double diagonal) noexcept nogil:
    return compute_edit_cell(up, left, diagonal if inputs.cost <= inputs.tolerance else diagonal + 1)
