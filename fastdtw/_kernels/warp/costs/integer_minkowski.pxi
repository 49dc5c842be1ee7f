# The norm of an integer order below 16, whose terms need only multiplications.

from fastdtw._kernels.common.elementary cimport compute_integer_power


cdef inline double compute_integer_minkowski_term(double difference, double power) noexcept nogil:
    return compute_integer_power(difference, power)


cdef inline double finalize_integer_minkowski_cost(double total, double power) noexcept nogil:
    return finalize_minkowski_cost(total, power)


cdef inline double compute_integer_minkowski_derivative(double difference, double cost, double power) noexcept nogil:
    return compute_minkowski_derivative(difference, cost, power)
