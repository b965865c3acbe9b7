#include "base/cpu.h"
#include <stdatomic.h>
#include <stdlib.h>

enum { UNDECIDED, PORTABLE, AVX2 };
static atomic_int chosen;

static bool processor_has_avx2(void) {
#if NH_X86
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("pclmul");
#else
    return false;
#endif
}

void nh_cpu_allow_avx2(bool allowed) { atomic_store(&chosen, allowed && processor_has_avx2() ? AVX2 : PORTABLE); }

bool nh_cpu_has_avx2(void) {
    if (NH_UNLIKELY(atomic_load_explicit(&chosen, memory_order_relaxed) == UNDECIDED)) {
        const char *setting = getenv("NH_SIMD");
        nh_cpu_allow_avx2(!setting || strcmp(setting, "off") != 0);
    }
    return atomic_load_explicit(&chosen, memory_order_relaxed) == AVX2;
}
