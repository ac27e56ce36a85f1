#pragma once

#include <cstdio>
#include <cstdlib>

// Ends the sample when a CUDA call fails. Success is zero in the runtime and the driver alike.
#define CHECK(call)                                                                             \
  do {                                                                                          \
    if (const int failure = static_cast<int>(call); failure != 0) {                             \
      std::fprintf(stderr, "%s:%d: CUDA error %d in %s\n", __FILE__, __LINE__, failure, #call); \
      std::exit(1);                                                                             \
    }                                                                                           \
  } while (false)
