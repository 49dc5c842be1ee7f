# Emission scores, prepared in chunks of rows, off the frame-to-frame dependency chain. Each row's maximum is subtracted
# as its shift, so an outlier loses no precision.

cdef enum:
    VALUES_PER_CHUNK = 512

cdef struct Emissions:
    const double* log_emissions
    const Py_ssize_t* symbols  # if not NULL, the whole matrix is one chunk
    Py_ssize_t row_count, chunk_rows, chunk_start, state_count, stride
    bint needs_exp
    double* shifts
    double* logs  # minus the shift; `extended` and `linear` hold their exp
    ExtendedFloat extended
    double* linear


cdef inline Py_ssize_t get_emission_stride(const Chain* chain) noexcept nogil:
    """Return the row stride. With up to four states, two rows share a vector, whose upper lanes are padding."""
    return 4 if (chain.unroll_count or chain.state_count) <= 4 else chain.padded_count


cdef inline void shift_row(WritePointer row, Py_ssize_t padded_count, double shift) noexcept nogil:
    cdef Py_ssize_t block, k
    for block in range(padded_count // WIDTH):
        vectorize_inner_loop()
        for k in range(WIDTH):
            row[block * WIDTH + k] -= shift


cdef void load_chunk(Emissions* emissions, Py_ssize_t start) noexcept nogil:
    cdef Py_ssize_t t, k
    cdef Py_ssize_t stride = emissions.stride
    cdef Py_ssize_t chunk_row_count = min(emissions.chunk_rows, emissions.row_count - start)
    cdef double* row
    cdef double shift
    emissions.chunk_start = start
    if stride == emissions.state_count:
        copy_doubles(emissions.logs, emissions.log_emissions + start * stride, chunk_row_count * stride)
    else:
        for t in range(chunk_row_count):
            copy_doubles(emissions.logs + t * stride, emissions.log_emissions + (start + t) * emissions.state_count,
                         emissions.state_count)
    for t in range(chunk_row_count):
        row = emissions.logs + t * stride
        shift = (max_double(max_double(row[0], row[1]), max_double(row[2], row[3])) if stride == 4
                 else find_maximum(row, stride))
        emissions.shifts[t] = shift = shift if shift > -INFINITY else 0
        if stride == 4:
            for k in range(4):
                row[k] -= shift
        else:
            shift_row(row, stride, shift)
    if emissions.needs_exp:
        convert_to_extended(emissions.extended.mantissas, emissions.extended.exponents, emissions.logs,
                            chunk_row_count * stride, 0)
        convert_to_linear(emissions.linear, emissions.extended.mantissas, emissions.extended.exponents,
                          chunk_row_count * stride)


cdef int init_emissions(Emissions* emissions, Arena* arena, const Chain* chain, Task task, const double* log_emissions,
                        Py_ssize_t row_count, const Py_ssize_t* symbols) except -1 nogil:
    cdef Py_ssize_t chunk_row_count = (row_count if symbols != NULL
                                       else max(4, VALUES_PER_CHUNK // get_emission_stride(chain)))
    cdef Py_ssize_t size = chunk_row_count * get_emission_stride(chain) + WIDTH
    emissions.log_emissions = log_emissions
    emissions.row_count = row_count
    emissions.symbols = symbols
    emissions.chunk_rows = chunk_row_count
    emissions.state_count = chain.state_count
    emissions.stride = get_emission_stride(chain)
    emissions.needs_exp = task != DECODE
    emissions.shifts = allocate_doubles(arena, chunk_row_count)
    emissions.logs = allocate_filled(arena, size, -INFINITY)
    emissions.extended = ExtendedFloat(allocate_filled(arena, size, 1), allocate_filled(arena, size, 0))
    emissions.linear = allocate_filled(arena, size, 0)
    load_chunk(emissions, 0)
    return 0


cdef inline Py_ssize_t get_prepared_row(Emissions* emissions, Py_ssize_t frame) noexcept nogil:
    """Return the index of a frame's scores in the current chunk. Frames must be requested in order."""
    if emissions.symbols != NULL:
        return emissions.symbols[frame]
    if frame >= emissions.chunk_start + emissions.chunk_rows:
        load_chunk(emissions, frame)
    return frame - emissions.chunk_start


cdef inline const double* get_input_row(const Emissions* emissions, Py_ssize_t frame) noexcept nogil:
    return emissions.log_emissions + (emissions.symbols[frame] if emissions.symbols != NULL
                                      else frame) * emissions.state_count
