/* Which of the compiled instruction sets this processor runs. */
#include "routines.h"

#define DEFINE_SET(isa, label)                                \
    extern const Linear linear_##isa##_32, linear_##isa##_64; \
    extern const Descent descent_##isa##_32;                  \
    static const InstructionSet isa = {label, &linear_##isa##_32, &linear_##isa##_64, &descent_##isa##_32}

#if defined(__ARM_NEON)
DEFINE_SET(baseline, "neon");
#else
DEFINE_SET(baseline, "baseline");
#endif
#ifdef HAVE_AVX2
DEFINE_SET(avx2, "avx2");
#endif
#ifdef HAVE_AVX512
DEFINE_SET(avx512, "avx512");
#endif

const InstructionSet *supported_instruction_set(int position) {
#ifdef HAVE_AVX2
    if (position == 1 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return &avx2;
#endif
#ifdef HAVE_AVX512
    if (position == 2 && __builtin_cpu_supports("avx512f")) return &avx512;
#endif
    return position == 0 ? &baseline : NULL;
}
