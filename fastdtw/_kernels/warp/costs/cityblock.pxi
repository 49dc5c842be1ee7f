# The sum of the absolute differences.


cdef inline floating compute_cityblock_term(floating difference, double power) noexcept nogil:
    return abs(difference)


cdef inline double finalize_cityblock_cost(double total, double power) noexcept nogil:
    return total


cdef inline double compute_cityblock_derivative(double difference, double cost, double power) noexcept nogil:
    return (1.0 if difference > 0 else 0.0) - (1.0 if difference < 0 else 0.0)
