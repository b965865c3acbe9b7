/* cpu.h: the instruction set, chosen at run time. Every AVX2 kernel stands beside a portable one. */
#pragma once
#include "base/compiler.h"

#if defined(__x86_64__)
#define NH_X86 1
#define NH_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt,pclmul")))
#else
#define NH_X86 0
#endif

/* Whether NH_AVX2 functions may run. Ask once a task or batch. NH_SIMD=off in the environment says no. */
bool nh_cpu_has_avx2(void);
/* For tests, to run both paths in one process. */
void nh_cpu_allow_avx2(bool allowed);
