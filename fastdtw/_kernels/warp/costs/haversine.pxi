# The great-circle distance in kilometers, from the chord between two unit vectors.

from fastdtw._kernels.common.elementary cimport compute_asin

cdef extern from *:
    const double EARTH_RADIUS_KM "6371.0088"  # the IUGG mean radius


cdef inline double compute_haversine_term(double difference, double power) noexcept nogil:
    return difference * difference


cdef inline double finalize_haversine_cost(double total, double power) noexcept nogil:
    return 2 * EARTH_RADIUS_KM * compute_asin(min_double(1.0, 0.5 * sqrt(total)))


cdef inline double compute_haversine_derivative(double difference, double cost, double power) noexcept nogil:
    cdef double sine = sin(cost / EARTH_RADIUS_KM)
    return EARTH_RADIUS_KM * difference / sine if sine > 0 else 0.0
