# Longest common subsequence (Vlachos, Kollios and Gunopulos, 2002). Frames match if their cost is within the tolerance.
# The accumulated cost is the number of unmatched frames, which is nondecreasing.


cdef inline CellResult compute_lcss_cell(CellInputs inputs, ReadPointer parameters, double up, double left,
                                         double diagonal) noexcept nogil:
    return compute_edit_cell(up, left, diagonal if inputs.cost <= inputs.tolerance else diagonal + 2)


cdef inline double finalize_lcss_distance(double unmatched_count, double n, double m) noexcept nogil:
    return 1 - (n + m - unmatched_count) / 2 / min_double(n, m)
