# The sum of the squared differences.


cdef inline floating compute_sqeuclidean_term(floating difference, double power) noexcept nogil:
    return difference * difference


cdef inline double finalize_sqeuclidean_cost(double total, double power) noexcept nogil:
    return total


cdef inline double compute_sqeuclidean_derivative(double difference, double cost, double power) noexcept nogil:
    return 2 * difference
