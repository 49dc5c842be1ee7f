"""Gaussian log-densities, mixtures and scatter matrices for many states at once, WIDTH states per vector.

They operate on differences from the means, so a large offset in the data loses no precision. A state's matrix has shape
(channel_count, channel_count), or (channel_count, 1) for its diagonal. With diagonals, NaN is marginalized.
"""

from cpython.object cimport PyObject
from libc.math cimport INFINITY

from fastdtw._kernels.common.elementary cimport compute_exp, compute_log, compute_scaled_log
from fastdtw._kernels.common.runtime cimport (
    Arena, InterruptPoller, allocate_doubles, allocate_filled, record_cells, release_arena,
)
from fastdtw._kernels.common.vectors cimport (
    WIDTH, ReadPointer, WritePointer, copy_doubles, fill_doubles, max_double, min_double, round_up,
    vectorize_inner_loop, zero_if,
)

cdef enum:
    FRAME_GROUP = 4
    VALUES_PER_CHUNK = 1024
    STUDENT_FRAMES = 64


cdef inline Py_ssize_t get_interleaved_index(Py_ssize_t state, Py_ssize_t item, Py_ssize_t item_count) noexcept nogil:
    """Return an index in the layout [block of states][item][state in block]."""
    return (state // WIDTH * item_count + item) * WIDTH + state % WIDTH


cdef double* interleave_states(Arena* arena, const double* values, Py_ssize_t state_count,
                               Py_ssize_t item_count) except NULL nogil:
    cdef double* out = allocate_filled(arena, round_up(state_count, WIDTH) * item_count, 0)
    cdef Py_ssize_t state, item
    for state in range(state_count):
        for item in range(item_count):
            out[get_interleaved_index(state, item, item_count)] = values[state * item_count + item]
    return out


cdef inline void compute_density_block(bint is_full, WritePointer out, Py_ssize_t padded_count, const double** frames,
                                       ReadPointer means, ReadPointer whitening, ReadPointer constants,
                                       WritePointer differences, Py_ssize_t channel_count) noexcept nogil:
    """Compute FRAME_GROUP frames at once, whose sums are independent."""
    cdef double squares[FRAME_GROUP * WIDTH]
    cdef double whitened[FRAME_GROUP * WIDTH]
    cdef double x[FRAME_GROUP]
    cdef double difference, square
    cdef Py_ssize_t c, other, k, f, index
    for k in range(WIDTH):
        for f in range(FRAME_GROUP):
            squares[f * WIDTH + k] = 0
    for c in range(channel_count):
        vectorize_inner_loop()
        for f in range(FRAME_GROUP):
            x[f] = frames[f][c]
        for k in range(WIDTH):
            for f in range(FRAME_GROUP):
                difference = x[f] - means[c * WIDTH + k]
                whitened[f * WIDTH + k] = 0 if is_full else difference * whitening[c * WIDTH + k]
                if is_full:
                    differences[(c * FRAME_GROUP + f) * WIDTH + k] = difference
        if is_full:
            for other in range(c + 1):
                vectorize_inner_loop()
                for k in range(WIDTH):
                    for f in range(FRAME_GROUP):
                        index = f * WIDTH + k
                        difference = differences[other * FRAME_GROUP * WIDTH + index]
                        whitened[index] += difference * whitening[(c * channel_count + other) * WIDTH + k]
        for k in range(WIDTH):
            for f in range(FRAME_GROUP):
                index = f * WIDTH + k
                square = squares[index] + whitened[index] * whitened[index]
                squares[index] = square if is_full else max_double(square, squares[index])
    for k in range(WIDTH):
        for f in range(FRAME_GROUP):  # overflow may have left NaN
            out[f * padded_count + k] = max_double(constants[k] - 0.5 * squares[f * WIDTH + k], -INFINITY)


cdef inline void copy_row(double* target, const double* source, Py_ssize_t count, bint can_overrun) noexcept nogil:
    """Copy a row, as whole vectors if allowed: a call to memcpy takes longer than a small model's arithmetic."""
    cdef Py_ssize_t block
    if can_overrun:
        for block in range(round_up(count, WIDTH) // WIDTH):
            copy_doubles(target + block * WIDTH, source + block * WIDTH, WIDTH)
    else:
        copy_doubles(target, source, count)


def compute_log_densities(const double[:, ::1] frames, const double[:, ::1] means, const double[:, :, ::1] whitening,
                          const double[::1] constants, double[:, ::1] out):
    """Set out[t, k] = constants[k] - |whitening[k] @ (frames[t] - means[k])| ** 2 / 2.

    Each whitening matrix is lower triangular.
    """
    cdef Py_ssize_t f, block, first
    cdef Py_ssize_t t = 0
    cdef Py_ssize_t count = frames.shape[0]
    cdef Py_ssize_t state_count = means.shape[0]
    cdef Py_ssize_t channel_count = means.shape[1]
    cdef Py_ssize_t item_count = channel_count * whitening.shape[2], padded_count = round_up(state_count, WIDTH)
    cdef Arena arena = Arena(NULL)
    cdef InterruptPoller poller = InterruptPoller(0, 0, <PyObject*>None)
    cdef double* centers
    cdef double* weights
    cdef double* offsets
    cdef double* differences
    cdef double* rows
    cdef const double* group[FRAME_GROUP]
    try:
        with nogil:
            centers = interleave_states(&arena, &means[0, 0], state_count, channel_count)
            weights = interleave_states(&arena, &whitening[0, 0, 0], state_count, item_count)
            offsets = interleave_states(&arena, &constants[0], state_count, 1)
            differences = allocate_doubles(&arena, FRAME_GROUP * channel_count * WIDTH)
            rows = allocate_doubles(&arena, FRAME_GROUP * padded_count)
            while t < count:
                for f in range(FRAME_GROUP):
                    group[f] = &frames[min(t + f, count - 1), 0]
                for block in range(padded_count // WIDTH):
                    first = block * WIDTH
                    if item_count > channel_count:
                        compute_density_block(True, rows + first, padded_count, group, centers + first * channel_count,
                                              weights + first * item_count, offsets + first, differences, channel_count)
                    else:
                        compute_density_block(False, rows + first, padded_count, group, centers + first * channel_count,
                                              weights + first * item_count, offsets + first, differences, channel_count)
                for f in range(min(FRAME_GROUP, count - t)):
                    copy_row(&out[t + f, 0], rows + f * padded_count, state_count, t + f + WIDTH < count)
                record_cells(&poller, FRAME_GROUP * padded_count * item_count, 0.2)
                t += FRAME_GROUP
    finally:
        release_arena(&arena)


cdef inline void add_scatter_block(bint is_full, bint allows_nan, WritePointer sums, const double** frames,
                                   ReadPointer means, ReadPointer weights, Py_ssize_t padded_count,
                                   WritePointer differences, Py_ssize_t channel_count) noexcept nogil:
    """Add FRAME_GROUP frames at once, which amortizes the load and store of each sum."""
    cdef double weighted[FRAME_GROUP * WIDTH]
    cdef double x[FRAME_GROUP]
    cdef double total, term, difference
    cdef Py_ssize_t c, other, k, f
    for c in range(channel_count):
        vectorize_inner_loop()
        for f in range(FRAME_GROUP):
            x[f] = frames[f][c]
        for k in range(WIDTH):
            total = 0
            for f in range(FRAME_GROUP):
                difference = x[f] - means[c * WIDTH + k]
                if is_full:
                    weighted[f * WIDTH + k] = difference * weights[f * padded_count + k]
                    differences[(c * FRAME_GROUP + f) * WIDTH + k] = difference
                else:
                    term = difference * weights[f * padded_count + k] * difference
                    total += max_double(term, 0) if allows_nan else term
            if not is_full:
                sums[c * WIDTH + k] += total
        if is_full:
            for other in range(c + 1):
                vectorize_inner_loop()
                for k in range(WIDTH):
                    total = 0
                    for f in range(FRAME_GROUP):
                        total += weighted[f * WIDTH + k] * differences[(other * FRAME_GROUP + f) * WIDTH + k]
                    sums[(c * channel_count + other) * WIDTH + k] += total


def compute_scatter(const double[:, ::1] frames, const double[:, ::1] weights, const double[:, ::1] means,
                    double[:, :, ::1] out, bint allows_nan):
    """Set out[k] to the sum over t of weights[t, k] * outer(frames[t] - means[k], frames[t] - means[k]).

    With `allows_nan`, a diagonal omits NaN values.
    """
    cdef Py_ssize_t t = 0, f, block, first, k, c, other, state_count = means.shape[0], channel_count = means.shape[1]
    cdef Py_ssize_t item_count = channel_count * out.shape[2], padded_count = round_up(state_count, WIDTH)
    cdef Arena arena = Arena(NULL)
    cdef InterruptPoller poller = InterruptPoller(0, 0, <PyObject*>None)
    cdef double* centers
    cdef double* sums
    cdef double* differences
    cdef double* rows
    cdef const double* group[FRAME_GROUP]
    try:
        with nogil:
            centers = interleave_states(&arena, &means[0, 0], state_count, channel_count)
            sums = allocate_filled(&arena, padded_count * item_count, 0)
            differences = allocate_doubles(&arena, FRAME_GROUP * channel_count * WIDTH)
            rows = allocate_filled(&arena, FRAME_GROUP * padded_count, 0)
            while t < frames.shape[0]:
                for f in range(FRAME_GROUP):
                    if t < frames.shape[0]:
                        group[f] = &frames[t, 0]
                        copy_row(rows + f * padded_count, &weights[t, 0], state_count, t + WIDTH < frames.shape[0])
                    else:
                        group[f] = group[0]
                        fill_doubles(rows + f * padded_count, state_count, 0)
                    t += 1
                for block in range(padded_count // WIDTH):
                    first = block * WIDTH
                    if item_count > channel_count:
                        add_scatter_block(True, False, sums + first * item_count, group,
                                          centers + first * channel_count, rows + first, padded_count, differences,
                                          channel_count)
                    elif allows_nan:
                        add_scatter_block(False, True, sums + first * item_count, group,
                                          centers + first * channel_count, rows + first, padded_count, differences,
                                          channel_count)
                    else:
                        add_scatter_block(False, False, sums + first * item_count, group,
                                          centers + first * channel_count, rows + first, padded_count, differences,
                                          channel_count)
                record_cells(&poller, FRAME_GROUP * padded_count * item_count, 0.2)
            for k in range(state_count):
                for c in range(channel_count):
                    for other in range(out.shape[2]):
                        first = max(c, other) * channel_count + min(c, other) if item_count > channel_count else c
                        out[k, c, other] = sums[get_interleaved_index(k, first, item_count)]
    finally:
        release_arena(&arena)


cdef inline void mix_chunk(WritePointer terms, WritePointer out, WritePointer maxima, ReadPointer log_weights,
                           Py_ssize_t frame_count, Py_ssize_t component_count, Py_ssize_t state_count,
                           bint write_responsibilities) noexcept nogil:
    """Mix a chunk of frames. Each exp and log loops over the whole chunk, since one row may not fill a vector."""
    cdef Py_ssize_t t, m, k, row
    fill_doubles(maxima, frame_count * state_count, -INFINITY)
    fill_doubles(out, frame_count * state_count, 0)
    for t in range(frame_count):
        for m in range(component_count):
            row = (t * component_count + m) * state_count
            for k in range(state_count):
                terms[row + k] += log_weights[m * state_count + k]
                maxima[t * state_count + k] = max_double(terms[row + k], maxima[t * state_count + k])
        for m in range(component_count):
            for k in range(state_count):
                terms[(t * component_count + m) * state_count + k] -= maxima[t * state_count + k]
    for k in range(frame_count * component_count * state_count):
        terms[k] = zero_if(terms[k] < -600, compute_exp(terms[k]))  # subnormal responsibilities would be slow
    for t in range(frame_count):
        for m in range(component_count):
            for k in range(state_count):
                out[t * state_count + k] += terms[(t * component_count + m) * state_count + k]
        if write_responsibilities:
            for m in range(component_count):
                for k in range(state_count):
                    terms[(t * component_count + m) * state_count + k] /= max_double(out[t * state_count + k], 1.0)
    for k in range(frame_count * state_count):
        out[k] = maxima[k] + compute_log(max_double(out[k], 1.0))


def mix_components(double[:, :, ::1] scores, const double[:, ::1] log_weights, double[:, ::1] out,
                   bint write_responsibilities):
    """Set out[t, k] to the log of the sum over m of exp(scores[t, m, k] + log_weights[m, k]).

    `scores` is overwritten: with `write_responsibilities`, by each term's fraction of its sum, or 0 if the sum is 0.
    """
    cdef Py_ssize_t t = 0, count = scores.shape[0], component_count = scores.shape[1], state_count = scores.shape[2]
    cdef Py_ssize_t chunk = 1 + VALUES_PER_CHUNK // (component_count * state_count)
    cdef Arena arena = Arena(NULL)
    cdef double* maxima = allocate_doubles(&arena, chunk * state_count)
    with nogil:
        while t < count:
            mix_chunk(&scores[t, 0, 0], &out[t, 0], maxima, &log_weights[0, 0], min(chunk, count - t), component_count,
                      state_count, write_responsibilities)
            t += chunk
    release_arena(&arena)


cdef inline void add_log_terms(WritePointer sums, WritePointer terms, ReadPointer values, double location,
                               double factor, double exponent) noexcept nogil:
    """Add one channel and state for STUDENT_FRAMES frames. Separate loops have shorter dependency chains."""
    cdef Py_ssize_t t
    cdef double z
    for t in range(STUDENT_FRAMES):
        z = factor * (values[t] - location)
        terms[t] = 1 + min_double(max_double(z * z, 0), 1e300)
    for t in range(STUDENT_FRAMES):
        sums[t] += exponent * compute_scaled_log(terms[t], -0.0)


def add_student_log_terms(const double[:, :] frames, const double[:, :, ::1] parameters, double[:, ::1] out):
    """Add the part of Student's log-density that depends on the frames to `out`. NaN values add nothing.

    `parameters` is [channel][location, factor, exponent][state], and each value adds
    exponent * log(1 + (factor * (value - location)) ** 2).
    """
    cdef Py_ssize_t t, c, k, count, first = 0, state_count = out.shape[1]
    cdef Arena arena = Arena(NULL)
    cdef double* values = allocate_filled(&arena, (state_count + 2) * STUDENT_FRAMES, 0)
    cdef double* terms = values + STUDENT_FRAMES
    cdef double* sums = terms + STUDENT_FRAMES  # [state][frame], since a row of states may not fill a vector
    with nogil:
        while first < frames.shape[0]:
            count = min(STUDENT_FRAMES, frames.shape[0] - first)
            fill_doubles(sums, state_count * STUDENT_FRAMES, 0)
            for c in range(frames.shape[1]):
                for t in range(count):
                    values[t] = frames[first + t, c]
                for k in range(state_count):
                    add_log_terms(sums + k * STUDENT_FRAMES, terms, values, parameters[c, 0, k], parameters[c, 1, k],
                                  parameters[c, 2, k])
            for t in range(count):
                for k in range(state_count):
                    out[first + t, k] += sums[k * STUDENT_FRAMES + t]
            first += count
    release_arena(&arena)
