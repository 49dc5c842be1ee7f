# Conversion of a path to a list of tuples. A naive conversion would take longer than the alignment.

from cpython.exc cimport PyErr_CheckSignals
from cpython.list cimport PyList_GET_ITEM, PyList_New, PyList_SET_ITEM
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM

cdef extern from "Python.h":
    void PyObject_GC_Track(PyObject*)
    void PyObject_GC_UnTrack(PyObject*)

cdef enum:
    MAX_SHARED_INTS = 1 << 15  # about 1 MB

cdef list shared_ints = [[]]  # its one item is replaced, never modified, since other threads may be reading it


cdef list get_index_objects(Py_ssize_t max_index):
    """Return a list of int objects by value. Those below MAX_SHARED_INTS are shared between calls."""
    cdef list ints
    with cython.critical_section(shared_ints):  # the reference is borrowed until it is assigned
        ints = shared_ints[0]
    if len(ints) <= min(max_index, MAX_SHARED_INTS - 1):
        ints = list(range(min(2 * max_index + 1, MAX_SHARED_INTS)))
        with cython.critical_section(shared_ints):
            shared_ints[0] = ints
    return ints if max_index < MAX_SHARED_INTS else ints.copy()


cdef list build_tuple_list(const Py_ssize_t* path, Py_ssize_t length):
    cdef Py_ssize_t step, last
    if length == 0:
        return []
    cdef list ints = get_index_objects(max(path[2 * length - 2], path[2 * length - 1]))
    cdef list tuples = PyList_New(length)
    PyObject_GC_UnTrack(<PyObject*>tuples)  # otherwise the collector would rescan the list while it is filled
    for step in range(length):
        if step % MAX_SHARED_INTS == 0:
            PyErr_CheckSignals()
            last = min(step + MAX_SHARED_INTS, length) - 1
            if len(ints) <= max(path[2 * last], path[2 * last + 1]):
                ints.extend(range(len(ints), max(path[2 * last], path[2 * last + 1]) + 1))
        cell = PyTuple_New(2)
        PyObject_GC_UnTrack(<PyObject*>cell)  # it holds only ints, so it is in no cycle
        set_tuple_item(cell, 0, PyList_GET_ITEM(ints, path[2 * step]))
        set_tuple_item(cell, 1, PyList_GET_ITEM(ints, path[2 * step + 1]))
        Py_INCREF(cell)
        PyList_SET_ITEM(tuples, step, cell)
    PyObject_GC_Track(<PyObject*>tuples)
    return tuples


cdef inline void set_tuple_item(object cell, Py_ssize_t position, PyObject* index) noexcept:
    Py_INCREF(<object>index)
    PyTuple_SET_ITEM(cell, position, <object>index)
