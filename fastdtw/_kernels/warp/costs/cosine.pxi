# One minus the cosine, which is half the squared distance between unit vectors.


cdef inline double compute_cosine_term(double difference, double power) noexcept nogil:
    return difference * difference


cdef inline double finalize_cosine_cost(double total, double power) noexcept nogil:
    # Unit vectors are at most 2 apart, so a larger total means that one frame is zero.
    return 1.0 if total > 8.0 else 0.5 * total


cdef inline double compute_cosine_derivative(double difference, double cost, double power) noexcept nogil:
    return difference
