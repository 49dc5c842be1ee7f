# The Euclidean distance, for values whose squares leave the range of a double.


cdef inline double compute_scaled_euclidean_term(double difference, double power) noexcept nogil:
    return compute_euclidean_term(difference, power)


cdef inline double finalize_scaled_euclidean_cost(double total, double power) noexcept nogil:
    return finalize_euclidean_cost(total, power)


cdef inline double compute_scaled_euclidean_derivative(double difference, double cost, double power) noexcept nogil:
    return compute_euclidean_derivative(difference, cost, power)
