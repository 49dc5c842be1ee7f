# Transition matrices that vary by frame. A Python object supplies them in chunks, and receives each frame's expected
# transitions in the same chunks, so memory does not grow with the frame count.

cdef enum:
    TRANSITIONS_PER_CHUNK = 1 << 17


cdef class TransitionChunk:
    """The current chunk of `source`, which has the methods of `TransitionSource` in the stub file."""

    cdef object source
    cdef const double[:, :, ::1] log_transitions
    cdef double[:, :, ::1] counts
    cdef Py_ssize_t start, stop, frame_count, state_count
    cdef bint counts_transitions

    def __cinit__(self, source, Py_ssize_t frame_count, Py_ssize_t state_count, bint counts_transitions):
        self.source = source
        self.frame_count = frame_count
        self.state_count = state_count
        self.counts_transitions = counts_transitions

    cdef int load(self, Py_ssize_t frame) except -1:
        """Make the chunk that contains `frame` current."""
        cdef Py_ssize_t size = max(TRANSITIONS_PER_CHUNK // (self.state_count * self.state_count), 1)
        self.flush()
        self.start = frame // size * size
        self.stop = min(self.start + size, self.frame_count)
        self.log_transitions = self.source.compute_log_transitions(self.start, self.stop)
        if self.counts_transitions:
            self.counts = np.zeros((self.stop - self.start, self.state_count, self.state_count))
        return 0

    cdef int flush(self) except -1:
        if self.counts_transitions and self.start < self.stop:
            self.source.add_counts(self.start, np.asarray(self.counts))
        return 0


cdef int load_transitions(ForwardContext* context, Py_ssize_t t, bint needs_extended) except -1 nogil:
    """Overwrite the chain's matrix with the one for the move into frame t of the current sequence."""
    cdef Chain* chain = &context.chain
    cdef Py_ssize_t i, j, block, offset, frame = context.first + t, state_count = chain.state_count
    if not (<TransitionChunk>context.chunk).start <= frame < (<TransitionChunk>context.chunk).stop:
        with gil:
            (<TransitionChunk>context.chunk).load(frame)
    frame -= (<TransitionChunk>context.chunk).start
    cdef const double* logs = &(<TransitionChunk>context.chunk).log_transitions[frame, 0, 0]
    for i in range(state_count):
        for j in range(state_count):
            chain.logs.values[get_transition_index(chain, i, j)] = logs[i * state_count + j]
    if needs_extended:
        for block in range(chain.block_count):
            offset = block * chain.padded_count * WIDTH
            convert_to_extended(chain.extended.mantissas + offset, chain.extended.exponents + offset,
                                chain.logs.values + offset, state_count * WIDTH, 0)
    return 0


cdef void move_frame_counts(ForwardContext* context, double* counts, Py_ssize_t t) noexcept nogil:
    """Move the expected transitions into frame t from `counts`, in a BlockedMatrix's layout, to the current chunk."""
    cdef Py_ssize_t i, j, index, state_count = context.chain.state_count
    cdef Py_ssize_t frame = context.first + t - (<TransitionChunk>context.chunk).start
    cdef double* out = &(<TransitionChunk>context.chunk).counts[frame, 0, 0]
    for i in range(state_count):
        for j in range(state_count):
            index = get_transition_index(&context.chain, i, j)
            out[i * state_count + j] = counts[index]
            counts[index] = 0
