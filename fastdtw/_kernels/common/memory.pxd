cdef struct Allocation:  # the header that precedes each buffer
    Allocation* previous
    size_t size

cdef struct Arena:  # a linked list of allocations that are freed together
    Allocation* head

cdef void* allocate(Arena* arena, Py_ssize_t count, Py_ssize_t item_size) except NULL nogil
cdef void free_allocations(Arena* arena) noexcept nogil


cdef inline void release_arena(Arena* arena) noexcept nogil:
    if arena.head != NULL:
        free_allocations(arena)
