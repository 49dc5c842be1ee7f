"""Working memory for kernels that run without the GIL.

The system allocator unmaps medium-sized buffers when they are freed, and the page faults on reuse slow some calls by
half. A few buffers of each size class are therefore cached, 48 MB at most. The cache is lock-free, and so fork-safe.
"""

cimport numpy as cnp
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from cpython.pyport cimport PY_SSIZE_T_MAX

from fastdtw._kernels.common.threads cimport swap_pointer

cnp.import_array()

cdef extern from *:
    const bint SANITIZED "FASTDTW_SANITIZED"  # disables padding and reuse, which would hide overruns

cdef enum:
    CACHE_LINE = 64
    MIN_CACHED_BYTES = 1 << 15
    SIZE_CLASS_COUNT = 10  # each class holds buffers up to twice as large as the previous one
    MAX_CACHED_BYTES = MIN_CACHED_BYTES << (SIZE_CLASS_COUNT - 1)
    SLOTS_PER_CLASS = 4
    BYTES_PER_CLASS = 1 << 23  # unless a single buffer is larger

cdef void* cache[SIZE_CLASS_COUNT][SLOTS_PER_CLASS]


cdef inline int get_size_class(size_t size) noexcept nogil:
    """Return the cache's size class for `size` bytes, or -1 if such buffers are not cached."""
    cdef int index = 0
    if SANITIZED or not MIN_CACHED_BYTES // 2 < size <= MAX_CACHED_BYTES:
        return -1
    while <size_t>MIN_CACHED_BYTES << index < size:
        index += 1
    return index


cdef void* allocate(Arena* arena, Py_ssize_t count, Py_ssize_t item_size) except NULL nogil:
    """Allocate uninitialized, aligned memory that is valid until `arena` is released."""
    cdef size_t alignment = 8 if SANITIZED else CACHE_LINE
    if <double>count * item_size > PY_SSIZE_T_MAX / 2.0:
        raise_memory_error(<double>count * item_size)
    cdef size_t size = count * item_size + sizeof(Allocation) + alignment - 8
    cdef int slot, index = get_size_class(size)
    cdef Allocation* allocation = NULL
    if index >= 0:
        for slot in range(SLOTS_PER_CLASS):
            allocation = <Allocation*>swap_pointer(&cache[index][slot], NULL)
            if allocation != NULL:
                break
    if allocation != NULL and allocation.size >= size:
        size = allocation.size
    else:
        PyMem_RawFree(allocation)
        allocation = <Allocation*>PyMem_RawMalloc(size)
    if allocation == NULL:
        raise_memory_error(size)
    allocation[0] = Allocation(arena.head, size)
    arena.head = allocation
    return <char*>(allocation + 1) + (-<size_t>(allocation + 1) % alignment)


cdef int raise_memory_error(double size) except -1 with gil:
    raise MemoryError(
        "cannot allocate %.0f MB of working memory; use shorter series, a narrower window or, "
        "if no path is needed, a call that returns only the distance or score" % (size / 1e6)
    )


cdef void free_allocations(Arena* arena) noexcept nogil:
    cdef void* buffer
    cdef int slot, index
    cdef bint is_large = False
    while arena.head != NULL:
        buffer = arena.head
        index = get_size_class(arena.head.size)
        is_large |= arena.head.size > MAX_CACHED_BYTES
        arena.head = arena.head.previous
        if index >= 0:
            for slot in range(min(SLOTS_PER_CLASS, max(1, BYTES_PER_CLASS // MIN_CACHED_BYTES >> index))):
                if buffer != NULL:
                    buffer = swap_pointer(&cache[index][slot], buffer)
        PyMem_RawFree(buffer)
    if is_large:  # a large call gains little from the cache, and may need the memory
        clear_cache()


cpdef void clear_cache() noexcept nogil:
    """Free the cached buffers, so that tests can distinguish them from a leak."""
    cdef int slot, index
    for index in range(SIZE_CLASS_COUNT):
        for slot in range(SLOTS_PER_CLASS):
            PyMem_RawFree(swap_pointer(&cache[index][slot], NULL))


cdef class BufferOwner:
    cdef Arena arena

    def __dealloc__(self):
        release_arena(&self.arena)


def allocate_working_matrix(Py_ssize_t row_count, Py_ssize_t column_count):
    """Allocate an uninitialized float64 matrix whose buffer returns to the cache when it is freed."""
    cdef BufferOwner owner = BufferOwner.__new__(BufferOwner)
    cdef cnp.npy_intp[2] shape = [row_count, column_count]
    matrix = cnp.PyArray_SimpleNewFromData(2, shape, cnp.NPY_DOUBLE,
                                           allocate(&owner.arena, row_count, column_count * sizeof(double)))
    cnp.set_array_base(matrix, owner)
    return matrix
