#pragma once

#include <cstdio>
#include <cstdlib>

// Ends the sample when a CUDA call fails. Success is zero in the runtime and the driver alike.
#define CHECK(call)                                                                            \
  do {                                                                                         \
    if (const int status = static_cast<int>(call); status != 0) {                              \
      std::fprintf(stderr, "%s:%d: CUDA error %d in %s\n", __FILE__, __LINE__, status, #call); \
      std::exit(1);                                                                            \
    }                                                                                          \
  } while (false)
