# The largest absolute difference.


cdef inline double compute_chebyshev_term(double difference, double power) noexcept nogil:
    return fabs(difference)


cdef inline double finalize_chebyshev_cost(double total, double power) noexcept nogil:
    return total


cdef inline double compute_chebyshev_derivative(double difference, double cost, double power) noexcept nogil:
    return compute_cityblock_derivative(difference, cost, power) if fabs(difference) >= cost else 0.0
