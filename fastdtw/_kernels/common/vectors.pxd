# Idioms that let compilers vectorize scalar loops: restrict pointers, forced inlining and branch-free arithmetic.

from cython cimport floating
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

cdef extern from *:
    """
    /* A constant argument then selects a variant of an inline function index compile time. */
    #undef CYTHON_INLINE
    #ifdef _MSC_VER
    #define CYTHON_INLINE __forceinline
    #pragma fp_contract(off)  /* before Visual Studio 2022, /fp:precise may fuse multiply-adds */
    #else
    #define CYTHON_INLINE inline __attribute__((always_inline))
    #endif
    #ifdef _MSC_VER
    #define prefetch(address)
    #else
    #define prefetch(address) __builtin_prefetch(address, 0, 2)  /* into the L2 cache */
    #endif
    #ifdef __clang__
    #define vectorize_inner_loop() __asm__ volatile("")
    #else
    #define vectorize_inner_loop()
    #endif
    #if defined(__AVX512F__)
    #define NATIVE_WIDTH 8
    #elif defined(__AVX2__)
    #define NATIVE_WIDTH 4
    #else
    #define NATIVE_WIDTH 2
    #endif
    """
    const int NATIVE_WIDTH  # doubles in this build's vectors
    # In the body of an outer loop, keeps Clang from vectorizing that loop, with gathers, instead of the inner one.
    void vectorize_inner_loop() noexcept nogil
    void prefetch(const void* address) noexcept nogil
    ctypedef double* WritePointer "double *__restrict"
    ctypedef const double* ReadPointer "const double *__restrict"

cdef enum:
    WIDTH = 8  # doubles in the widest vector


cdef inline floating min_floating(floating a, floating b) noexcept nogil:
    """Return the minimum, or `b` if `a` is NaN. Unlike fmin, this is one instruction."""
    return a if a < b else b


cdef inline double min_double(double a, double b) noexcept nogil:
    return min_floating(a, b)


cdef inline double max_double(double a, double b) noexcept nogil:
    """Return the maximum, or `b` if `a` is NaN. Unlike fmax, this is one instruction."""
    return a if a > b else b


cdef inline void fill_doubles(WritePointer values, Py_ssize_t count, double value) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        values[k] = value


cdef inline void copy_doubles(WritePointer target, ReadPointer source, Py_ssize_t count) noexcept nogil:
    memcpy(target, source, count * sizeof(double))


cdef inline Py_ssize_t round_up(Py_ssize_t value, Py_ssize_t multiple) noexcept nogil:
    return (value + multiple - 1) // multiple * multiple


cdef inline uint64_t to_bits(double value) noexcept nogil:
    cdef uint64_t bits = 0
    memcpy(&bits, &value, 8)
    return bits


cdef inline double from_bits(uint64_t bits) noexcept nogil:
    cdef double value = 0
    memcpy(&value, &bits, 8)
    return value


cdef inline double zero_if(bint condition, double value) noexcept nogil:
    """Mask `value` to 0 under `condition`. A conditional expression would make compilers duplicate the arithmetic."""
    return from_bits(to_bits(value) & to_bits(0.0 if condition else from_bits(~<uint64_t>0)))


cdef inline void interleave_four_rows(WritePointer out, const floating* rows, Py_ssize_t stride,
                                      Py_ssize_t count) noexcept nogil:
    """Transpose four rows of `count` values, a multiple of WIDTH. Compilers emit shuffles for this loop."""
    cdef Py_ssize_t k, r
    for k in range(count // WIDTH * WIDTH):
        for r in range(4):
            out[4 * k + r] = rows[r * stride + k]
