// Marks a function whose loops are worth compiling again for wider vectors. The loader picks the
// version, which only glibc's can do.
#pragma once

#include <cstdlib>  // Says which C library this is.

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define WARPTAPE_FOR_EACH_CPU [[gnu::target_clones("avx2", "default"), gnu::flatten]]
#else
#define WARPTAPE_FOR_EACH_CPU
#endif
