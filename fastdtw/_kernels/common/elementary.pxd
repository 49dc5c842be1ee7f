# Elementary functions. Unlike libm's, they vectorize and are bitwise identical on every instruction set.

from libc.math cimport INFINITY, M_LN2, M_LOG2E, M_PI_2, M_SQRT2, sqrt
from libc.stdint cimport uint64_t

from fastdtw._kernels.common.vectors cimport from_bits, max_double, min_double, to_bits


cdef inline double compute_exp2(double exponent) noexcept nogil:
    """Compute 2 ** exponent for an integer exponent up to 1023. The result is 0 below -1022 and for NaN."""
    # Adding 2 ** 52 moves the integer into the low bits.
    return from_bits(to_bits(max_double(exponent, -1023.0) + (4503599627370496.0 + 1023.0)) << 52)


cdef inline double get_exponent(double value) noexcept nogil:
    """Return floor(log2(value)) for a positive normal value."""
    return from_bits(to_bits(value) >> 52 | to_bits(4503599627370496.0)) - (4503599627370496.0 + 1023.0)


cdef inline double get_mantissa(double value) noexcept nogil:
    """Return value / 2 ** get_exponent(value), which lies in [1, 2)."""
    return from_bits(to_bits(value) & ((<uint64_t>1 << 52) - 1) | to_bits(1.0))


cdef inline double round_to_integer(double value) noexcept nogil:
    return (value + 6755399441055744.0) - 6755399441055744.0


cdef inline double compute_exp_reduced(double r) noexcept nogil:
    """Compute exp(r) for |r| <= ln(2) / 2."""
    cdef double r2 = r * r, r4 = r2 * r2
    # The Taylor series, in Estrin's scheme to shorten the dependency chain.
    cdef double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120))
    cdef double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880))
    cdef double high = (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600)
    return 1.0 + (r + r2 * (low + r4 * (middle + r4 * high)))


cdef inline double compute_exp_exponent(double x) noexcept nogil:
    """Compute the integer nearest to log2(exp(x))."""
    return round_to_integer(x * M_LOG2E)


cdef inline double compute_exp_mantissa(double x, double exponent) noexcept nogil:
    """Compute exp(x) / 2 ** exponent, given compute_exp_exponent(x). The result is always finite and positive."""
    # ln 2 in two parts, the first of which multiplies exactly.
    cdef double r = (x - exponent * 0.693147180369123816490) - exponent * 1.90821492927058770002e-10
    return compute_exp_reduced(min_double(max_double(r, -0.5), 0.5))


cdef inline double compute_scaled_log(double value, double exponent_offset) noexcept nogil:
    """Compute log(value * 2 ** exponent_offset) for a positive normal value."""
    cdef double exponent = get_exponent(value * M_SQRT2)
    cdef double mantissa = value * compute_exp2(-exponent)
    # The series of 2 atanh(s).
    cdef double s = (mantissa - 1.0) / (mantissa + 1.0), s2 = s * s, s4 = s2 * s2
    cdef double low = (1.0 / 3 + s2 * (1.0 / 5)) + s4 * (1.0 / 7 + s2 * (1.0 / 9))
    cdef double high = (1.0 / 11 + s2 * (1.0 / 13)) + s4 * ((1.0 / 15 + s2 * (1.0 / 17)) + s4 * (1.0 / 19))
    return (exponent + exponent_offset) * M_LN2 + 2.0 * (s + s * s2 * (low + s4 * s4 * high))


cdef inline double compute_log(double value) noexcept nogil:
    """Compute log(value) for a positive finite value."""
    cdef bint is_subnormal = value < 1e-300
    return compute_scaled_log(value * (18446744073709551616.0 if is_subnormal else 1.0), -64.0 if is_subnormal else 0.0)


cdef inline double compute_exp(double x) noexcept nogil:
    """Compute exp(x) for x < 709. The result is 0 where it would be subnormal, and for NaN."""
    cdef double exponent = compute_exp_exponent(x)
    return compute_exp_mantissa(x, exponent) * compute_exp2(exponent)


cdef inline double compute_asin(double x) noexcept nogil:
    """Compute asin(x) for 0 <= x <= 1."""
    cdef bint is_reflected = x > 0.5
    cdef double z = 0.5 * (1 - x) if is_reflected else x * x
    cdef double s = sqrt(z) if is_reflected else x
    cdef double z2 = z * z, z4 = z2 * z2
    # A Chebyshev fit of (asin(s) / s - 1) / z on 0 <= z <= 1/4, with an error of 2e-16.
    cdef double low = ((0.1666666666666665 + z * 0.07500000000020764)
                       + z2 * (0.044642857103423646 + z * 0.03038194736709848))
    cdef double middle = ((0.02237204763174451 + z * 0.017355259955786323)
                          + z2 * (0.013929652902326633 + z * 0.011875494382636922))
    cdef double high = ((0.0078029494773533175 + z * 0.01603551434914882)
                        + z2 * (-0.010749050339697808 + z * 0.028169218060881414))
    cdef double angle = s + s * z * (low + z4 * (middle + z4 * high))
    return M_PI_2 - 2 * angle if is_reflected else angle


cdef inline double compute_power(double base, double power) noexcept nogil:
    """Compute base ** power for 0 <= base < 1e300 and power > 0."""
    cdef double x = power * compute_log(base)
    cdef double result = INFINITY if compute_exp_exponent(x) > 1023 else compute_exp(x)
    return result if base > 0 else 0.0


cdef inline double compute_integer_power(double base, double power) noexcept nogil:
    """Compute base ** power for an integer power from 0 to 15 and a finite result."""
    cdef int bits = <int>power
    cdef double square = base * base, fourth = square * square
    cdef double low = select_factor(bits & 1, base) * select_factor(bits >> 1 & 1, square)
    cdef double high = select_factor(bits >> 2 & 1, fourth) * select_factor(bits >> 3, fourth * fourth)
    return low * high


cdef inline double select_factor(double flag, double value) noexcept nogil:
    """Return exactly `value` if `flag` is 1 and 1 if it is 0, without a branch that would prevent vectorization."""
    return flag * value + (1 - flag)
