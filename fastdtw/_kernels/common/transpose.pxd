# Transposition in registers. For the equivalent loop, compilers emit several times as many shuffles.

cdef extern from *:
    """
    #if defined(__AVX512F__)
    #define VECTOR(name) _mm512_##name
    #define Vector __m512d
    #define load_double(p) _mm512_insertf64x4(_mm512_castpd256_pd512(_mm256_loadu_pd(p)), \
                                              _mm256_loadu_pd((p) + 4 * stride), 1)
    #define load_float(p) _mm512_cvtps_pd(_mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(p)), \
                                                               _mm_loadu_ps((p) + 4 * stride), 1))
    #define merge_low(a, b) _mm512_permutex2var_pd(a, _mm512_set_epi64(13, 12, 5, 4, 9, 8, 1, 0), b)
    #define merge_high(a, b) _mm512_permutex2var_pd(a, _mm512_set_epi64(15, 14, 7, 6, 11, 10, 3, 2), b)
    #elif defined(__AVX2__)
    #define VECTOR(name) _mm256_##name
    #define Vector __m256d
    #define load_double(p) _mm256_loadu_pd(p)
    #define load_float(p) _mm256_cvtps_pd(_mm_loadu_ps(p))
    #define merge_low(a, b) _mm256_insertf128_pd(a, _mm256_castpd256_pd128(b), 1)
    #define merge_high(a, b) _mm256_permute2f128_pd(a, b, 0x31)
    #endif
    #ifdef VECTOR
    #include <immintrin.h>
    #define TRANSPOSE(load) { \
        Vector a = load(rows), b = load(rows + stride), c = load(rows + 2 * stride), d = load(rows + 3 * stride); \
        Vector ab_even = VECTOR(unpacklo_pd)(a, b), ab_odd = VECTOR(unpackhi_pd)(a, b); \
        Vector cd_even = VECTOR(unpacklo_pd)(c, d), cd_odd = VECTOR(unpackhi_pd)(c, d); \
        VECTOR(storeu_pd)(out, merge_low(ab_even, cd_even)); \
        VECTOR(storeu_pd)(out + out_stride, merge_low(ab_odd, cd_odd)); \
        VECTOR(storeu_pd)(out + 2 * out_stride, merge_high(ab_even, cd_even)); \
        VECTOR(storeu_pd)(out + 3 * out_stride, merge_high(ab_odd, cd_odd)); }
    #else
    #define TRANSPOSE(load) { \
        for (int k = 0; k < 4; k++) { out[k * out_stride] = rows[k]; out[k * out_stride + 1] = rows[stride + k]; } }
    #endif
    static inline void transpose_doubles(double *out, Py_ssize_t out_stride, const double *rows, Py_ssize_t stride)
        TRANSPOSE(load_double)
    static inline void transpose_floats(double *out, Py_ssize_t out_stride, const float *rows, Py_ssize_t stride)
        TRANSPOSE(load_float)
    """
    # Set out[k * out_stride + r] = rows[r * stride + k], for r < NATIVE_WIDTH and k < 4.
    void transpose_doubles(double* out, Py_ssize_t out_stride, const double* rows, Py_ssize_t stride) noexcept nogil
    void transpose_floats(double* out, Py_ssize_t out_stride, const float* rows, Py_ssize_t stride) noexcept nogil
