# Typed allocation and interrupt polling for kernels that run without the GIL.

from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject

from fastdtw._kernels.common.memory cimport Arena, allocate, release_arena
from fastdtw._kernels.common.vectors cimport fill_doubles

cdef enum:
    POLL_INTERVAL_NS = 10_000_000

cdef struct InterruptPoller:
    double estimated_ns  # estimated work since the last poll; -inf in a thread that must never poll
    Py_ssize_t cell_count  # cells filled since the last poll
    PyObject* callback  # None, or called with `cell_count` at each poll; it may raise to cancel the kernel


cdef inline double* allocate_doubles(Arena* arena, Py_ssize_t count) except NULL nogil:
    return <double*>allocate(arena, count, sizeof(double))


cdef inline double* allocate_filled(Arena* arena, Py_ssize_t count, double value) except NULL nogil:
    cdef double* values = allocate_doubles(arena, count)
    fill_doubles(values, count, value)
    return values


cdef inline Py_ssize_t* allocate_indices(Arena* arena, Py_ssize_t count) except NULL nogil:
    return <Py_ssize_t*>allocate(arena, count, sizeof(Py_ssize_t))


cdef inline int record_cells(InterruptPoller* poller, Py_ssize_t cell_count, double ns_per_cell) except -1 nogil:
    """Record progress for the callback, and the work that it took."""
    poller.cell_count += cell_count
    return record_work(poller, cell_count * ns_per_cell)


cdef inline int record_work(InterruptPoller* poller, double estimated_ns) except -1 nogil:
    """Record work, and poll for signals once `POLL_INTERVAL_NS` of it has accumulated."""
    poller.estimated_ns += estimated_ns
    if poller.estimated_ns > POLL_INTERVAL_NS:
        poll_signals(poller)
    return 0


cdef inline int poll_signals(InterruptPoller* poller) except -1 with gil:
    PyErr_CheckSignals()
    if <object>poller.callback is not None:
        (<object>poller.callback)(poller.cell_count)
    poller.estimated_ns = 0
    poller.cell_count = 0
    return 0
