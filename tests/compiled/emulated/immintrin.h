/* In place of the compiler's header: SIMDe's portable versions of the VNNI instructions. */
#define SIMDE_NO_NATIVE
#include <simde/x86/avx512/dpbusd.h>

#define __m256i simde__m256i
#define __m512i simde__m512i
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32
#define _mm512_dpbusd_epi32 simde_mm512_dpbusd_epi32
