#pragma once

// Include this before Highway. Each file is then compiled for AVX-512, AVX2 and plain C++ alone.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4)

// Before a loop whose output may be the very array that it reads, but never overlaps it otherwise.
#ifdef __clang__
#define TEGULA_INDEPENDENT_LANES _Pragma("clang loop vectorize(assume_safety)")
#else
#define TEGULA_INDEPENDENT_LANES _Pragma("GCC ivdep")
#endif
