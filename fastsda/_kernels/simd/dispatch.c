/* Which of the compiled instruction sets this processor runs. */
#include "routines.h"

#if defined(HAVE_AVX_VNNI)
#include <cpuid.h>
#elif defined(HAVE_NEON_DOT) && defined(__linux__)
#include <sys/auxv.h>
#endif

#define OFFER(label, floats, integers, is_supported)                                                \
    do {                                                                                            \
        extern const Linear linear_##floats##_32, linear_##floats##_64, linear_unfused_##floats##_32; \
        extern const Descent descent_##floats##_32;                                                 \
        extern const Dual dual_unfused_##floats##_32;                                               \
        extern const Bytes bytes_##integers##_32;                                                   \
        static const InstructionSet set = {                                                         \
            label, &linear_##floats##_32, &linear_##floats##_64, &linear_unfused_##floats##_32,     \
            &descent_##floats##_32, &dual_unfused_##floats##_32, &bytes_##integers##_32};           \
        if ((is_supported) && position-- == 0) return &set;                                         \
    } while (0)

#define HAS __builtin_cpu_supports

#ifdef HAVE_AVX_VNNI
/* Some compilers that can emit these instructions have no name for them in __builtin_cpu_supports. */
static int has_avx_vnni(void) {
    unsigned eax, ebx, ecx, edx;
    return HAS("avx2") && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && eax & bit_AVXVNNI;
}
#endif

const InstructionSet *supported_instruction_set(int position) {
#ifdef __ARM_NEON
    OFFER("neon", baseline, baseline, 1);
#else
    OFFER("baseline", baseline, baseline, 1);
#endif
#if defined(HAVE_NEON_DOT) && defined(__linux__)
    OFFER("neon-dot", baseline, neon_dot, getauxval(AT_HWCAP) & HWCAP_ASIMDDP);
#elif defined(HAVE_NEON_DOT) && defined(__APPLE__)
    OFFER("neon-dot", baseline, neon_dot, 1);
#endif
#ifdef HAVE_AVX2
    OFFER("avx2", avx2, avx2, HAS("avx2") && HAS("fma"));
#endif
#ifdef HAVE_AVX_VNNI
    OFFER("avx-vnni", avx2, avx_vnni, has_avx_vnni());
#endif
#ifdef HAVE_AVX512
    OFFER("avx512", avx512, avx2, HAS("avx512f"));
#endif
#ifdef HAVE_AVX512_VNNI
    OFFER("avx512-vnni", avx512, avx512_vnni, HAS("avx512vnni") && HAS("avx512bw") && HAS("avx512vl"));
#endif
    return NULL;
}
