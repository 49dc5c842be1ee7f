# The discrete Fréchet distance (Eiter and Mannila, 1994): the maximum point cost on the path.


cdef inline CellResult compute_frechet_cell(CellInputs inputs, ReadPointer parameters, double up, double left,
                                            double diagonal) noexcept nogil:
    cdef double cost = inputs.cost
    return CellResult(max_double(cost, min_double(min_double(diagonal, left), up)), max_double(cost, up),
                      max_double(cost, left), max_double(cost, diagonal), cost)
