# One pass over a series determines whether it is finite, and whether its squared differences stay in range.

cdef Py_ssize_t MAX_LENGTH = (<Py_ssize_t>1 << (4 * sizeof(Py_ssize_t) - 1)) - 1  # so that a count of cells fits
MAX_SERIES_LENGTH = MAX_LENGTH


cdef MagnitudeClass classify_values(const double* values, Py_ssize_t count) noexcept nogil:
    # Magnitudes are ordered like their bit patterns, and integer sign tests vectorize on every instruction set.
    cdef uint64_t bits, extreme_bits = 0, not_finite_bits = 0
    cdef Py_ssize_t k
    for k in range(count):
        bits = to_bits(fabs(values[k]))
        extreme_bits |= (to_bits(1e100) - bits) | ((bits - to_bits(1e-100)) & -bits)
    if not extreme_bits >> 63:
        return ORDINARY
    for k in range(count):
        not_finite_bits |= to_bits(INFINITY) - 1 - to_bits(fabs(values[k]))
    return NOT_FINITE if not_finite_bits >> 63 else EXTREME


cdef MagnitudeClass classify_series(const double* values, Py_ssize_t count, bint allows_nan) noexcept nogil:
    """Classify `values`, ignoring NaN if it is allowed."""
    cdef MagnitudeClass magnitude = classify_values(values, count)
    cdef Py_ssize_t k, extreme_count = 0, infinite_count = 0
    cdef double value
    if magnitude != NOT_FINITE or not allows_nan:
        return magnitude
    for k in range(count):
        value = fabs(values[k])
        extreme_count += (value > 1e100) | ((0 < value) & (value < 1e-100))
        infinite_count += value == INFINITY
    if infinite_count:
        return NOT_FINITE
    return EXTREME if extreme_count else ORDINARY


def classify_magnitudes(const double[:, ::1] frames, const Py_ssize_t[::1] lengths, unsigned char[::1] magnitudes,
                        bint allows_nan=False):
    """Write the `MagnitudeClass` of each series stacked in `frames`."""
    cdef Py_ssize_t k, offset = 0
    with nogil:
        for k in range(lengths.shape[0]):
            magnitudes[k] = classify_series(&frames[offset, 0], lengths[k] * frames.shape[1], allows_nan)
            offset += lengths[k]
