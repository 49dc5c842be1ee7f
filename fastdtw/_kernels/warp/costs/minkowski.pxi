# The norm of any order.

from fastdtw._kernels.common.elementary cimport compute_exp, compute_power


cdef inline double compute_minkowski_term(double log_difference, double power) noexcept nogil:
    return compute_exp(power * log_difference)


cdef inline double finalize_minkowski_cost(double total, double power) noexcept nogil:
    return compute_power(total, 1.0 / power)


cdef inline double compute_minkowski_derivative(double difference, double cost, double power) noexcept nogil:
    cdef double derivative = compute_power(fabs(difference) / cost, power) * cost / difference
    return derivative if difference != 0 else 0.0
