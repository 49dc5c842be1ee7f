# Thread creation and atomic operations, which Cython cannot express.

cdef extern from *:
    """
    #ifdef _MSC_VER
    #include <windows.h>
    #define swap_pointer(address, value) InterlockedExchangePointer(address, value)
    /* Py_ssize_t is as wide as a pointer, on 32-bit and 64-bit builds alike. */
    #define load_acquire(address) ((Py_ssize_t)ReadPointerAcquire((PVOID*)(address)))
    #define store_release(address, value) WritePointerRelease((PVOID*)(address), (PVOID)(Py_ssize_t)(value))
    #define yield_thread() SwitchToThread()
    #else
    #include <sched.h>
    #define swap_pointer(address, value) __atomic_exchange_n(address, value, __ATOMIC_ACQ_REL)
    #define load_acquire(address) __atomic_load_n(address, __ATOMIC_ACQUIRE)
    #define store_release(address, value) __atomic_store_n(address, value, __ATOMIC_RELEASE)
    #define yield_thread() sched_yield()
    #endif
    """
    void* swap_pointer(void** address, void* value) noexcept nogil
    Py_ssize_t load_acquire(Py_ssize_t* address) noexcept nogil
    void store_release(Py_ssize_t* address, Py_ssize_t value) noexcept nogil
    void yield_thread() noexcept nogil

cdef extern from "pythread.h":
    # CPython's portable wrapper. It returns (unsigned long)-1 on failure.
    unsigned long start_thread "PyThread_start_new_thread"(void (*function)(void*) noexcept nogil, void* argument)
