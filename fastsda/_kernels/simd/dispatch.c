/* Which of the compiled instruction sets this processor runs. */
#include "routines.h"

#if defined(HAVE_AVX2)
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

#ifdef HAVE_AVX2
/* Not __builtin_cpu_supports, which needs a runtime library that some toolchains lack. */
typedef struct {
    int avx2, avx_vnni, avx512, avx512_vnni;
} Features;

static int has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

static Features features(void) {
    enum { AVX_STATE = 0x06, AVX512_STATE = 0xe6, AVX_VNNI_BIT = 1 << 4 };
    Features has = {0};
    unsigned eax, ebx, ecx, edx, saved; /* the registers that the system keeps across a switch of threads */
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !has_all(ecx, bit_OSXSAVE | bit_AVX | bit_FMA)) return has;
    __asm__("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));
    if (!has_all(saved, AVX_STATE) || !__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx)) return has;
    has.avx2 = has_all(ebx, bit_AVX2);
    has.avx512 = has.avx2 && has_all(saved, AVX512_STATE) && has_all(ebx, bit_AVX512F);
    has.avx512_vnni = has.avx512 && has_all(ebx, bit_AVX512BW | bit_AVX512VL) && has_all(ecx, bit_AVX512VNNI);
    has.avx_vnni = has.avx2 && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && has_all(eax, AVX_VNNI_BIT);
    return has;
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
    static Features has; /* found once, on import, since a virtual machine is slow to answer */
    static int is_known;
    if (!is_known) has = features(), is_known = 1;
    OFFER("avx2", avx2, avx2, has.avx2);
#endif
#ifdef HAVE_AVX_VNNI
    OFFER("avx-vnni", avx2, avx_vnni, has.avx_vnni);
#endif
#ifdef HAVE_AVX512
    OFFER("avx512", avx512, avx2, has.avx512);
#endif
#ifdef HAVE_AVX512_VNNI
    OFFER("avx512-vnni", avx512, avx512_vnni, has.avx512_vnni);
#endif
    return NULL;
}
