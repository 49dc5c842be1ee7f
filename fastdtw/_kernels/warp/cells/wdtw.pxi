# Weighted DTW (Jeong, Jeong and Omitaomu, 2011). The steepness g of the logistic weight is parameter 0, plus
# parameter 1 divided by the longer length.

from fastdtw._kernels.common.elementary cimport compute_exp


cdef inline double compute_wdtw_offset_term(ReadPointer parameters, double offset, double max_length) noexcept nogil:
    cdef double steepness = parameters[0] + parameters[1] / max_length
    # The cap prevents a zero weight, which would turn a forbidden cell into NaN, and slow subnormal products.
    cdef double x = min_double(-steepness * (offset - 0.5 * max_length), 600.0)
    return 1.0 / (1.0 + compute_exp(x))


cdef inline CellResult compute_wdtw_cell(CellInputs inputs, ReadPointer parameters, double up, double left,
                                         double diagonal) noexcept nogil:
    inputs.cost *= inputs.offset_term
    return compute_standard_cell(inputs, parameters, up, left, diagonal)
