"""Detect the instruction sets that this CPU supports."""

cdef extern from *:
    """
    #if !FASTDTW_X86 || !(defined(__x86_64__) || defined(_M_X64))
    #define has_avx2() 0
    #define has_avx512() 0
    #elif defined(_MSC_VER)
    #include <intrin.h>
    #include <immintrin.h>
    static int has_bits(int leaf, int word, unsigned bits) {
        int words[4];
        __cpuidex(words, leaf, 0);
        return ((unsigned)words[word] & bits) == bits;
    }
    /* Whether the OS saves these registers. IsProcessorFeaturePresent lacks AVX2 before Windows Server 2022. */
    #define has_os_support(registers) (has_bits(1, 2, 1u << 27) && (_xgetbv(0) & (registers)) == (registers))
    /* /arch:AVX2 also uses AVX, FMA, BMI1 and BMI2; /arch:AVX512 uses F, DQ, CD, BW and VL. */
    #define has_avx2() (has_os_support(0x06) && has_bits(1, 2, 1u << 12 | 1u << 28) \
                        && has_bits(7, 1, 1u << 3 | 1u << 5 | 1u << 8))
    #define has_avx512() (has_avx2() && has_os_support(0xE6) \
                          && has_bits(7, 1, 1u << 16 | 1u << 17 | 1u << 28 | 1u << 30 | 1u << 31))
    #else
    #define has_avx2() __builtin_cpu_supports("avx2")
    #define has_avx512() (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") \
                          && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
    #endif
    """
    bint has_avx2()
    bint has_avx512()


def detect_instruction_sets():
    """Return the names of the supported builds, slowest first."""
    return ["baseline"] + (["avx2"] if has_avx2() else []) + (["avx512"] if has_avx512() else [])
