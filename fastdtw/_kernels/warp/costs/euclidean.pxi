# The root of the sum of the squared differences.


cdef inline double compute_euclidean_term(double difference, double power) noexcept nogil:
    return difference * difference


cdef inline double finalize_euclidean_cost(double total, double power) noexcept nogil:
    return sqrt(total)


cdef inline double compute_euclidean_derivative(double difference, double cost, double power) noexcept nogil:
    return difference / cost if cost > 0 else 0.0
