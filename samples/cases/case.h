// Each case uses one feature of CUDA:  run-case NAME [FOLDER]
// With a folder, it also saves what it reads back there, for a test to compare with the tape.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <cstddef>

#include "samples/check.h"

struct Case {
  Case(const char* name, void (*run)());
};

#define CASE(name)                                   \
  static void Run_##name();                          \
  static const Case kCase_##name(#name, Run_##name); \
  static void Run_##name()

// Prints a checksum of the bytes, and saves them under their address.
void ReadBack(const void* device, std::size_t size);
// The same for bytes that are on the host already. `name` is the buffer as `show` takes it.
void Report(const char* name, const void* bytes, std::size_t size);

// Runs `data[i] = data[i] * 3 + i + seed` on the stream.
void Stir(unsigned* data, unsigned count, unsigned seed, cudaStream_t stream = nullptr);
// Zeroed device memory.
unsigned* NewWords(unsigned count);
