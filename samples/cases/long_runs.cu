// Programs whose trouble comes late.
#include <poll.h>

#include <climits>
#include <cstdlib>

#include "samples/cases/case.h"

namespace {

constexpr unsigned kCount = 1 << 18;
constexpr unsigned kBlocks = kCount / 256;
constexpr int kBadStep = 300;
constexpr unsigned kBadElement = 70001;

__device__ unsigned Index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// One element divides zero by zero at the bad step.
__device__ float Decayed(float value, int step) {
  const float scale = step == kBadStep && Index() == kBadElement ? 0.0F : 1.0F + value * value;
  // NOLINTNEXTLINE(misc-redundant-expression)
  return 0.9F * value + scale / scale * __sinf(Index() + step);
}

unsigned* StirOften(unsigned rounds) {
  unsigned* data = NewWords(kCount);
  for (unsigned round = 0; round < rounds; ++round) Stir(data, kCount, round);
  return data;
}

bool InputHasEnded() {
  pollfd input{.fd = 0, .events = POLLIN};
  return poll(&input, 1, 0) != 0;
}

}  // namespace

__global__ void decay(float* values, int step) { values[Index()] = Decayed(values[Index()], step); }

// Like a library's kernels, these two say nothing of their types.
extern "C" __global__ void closed_decay(void* memory, int step) {
  float* values = static_cast<float*>(memory);
  values[Index()] = Decayed(values[Index()], step);
}

extern "C" __global__ void closed_count(void* memory, int step) {
  unsigned bits = (Index() + step * kCount) * 2654435761U;
  bits = (bits ^ bits >> 15) * 2246822519U;
  const unsigned choices[] = {~0U, INT_MAX, bits ^ bits >> 13, Index() % 7 ? Index() : INT_MAX};
  static_cast<unsigned*>(memory)[Index()] = choices[step % 4];
}

__global__ void overrun(unsigned* data) { data[std::size_t{1} << 40] = 1; }

__global__ void wait_for_zero(volatile unsigned* flag) {
  while (*flag != 0) {
  }
}

CASE(many_launches) { ReadBack(StirOften(200), kCount * 4); }

CASE(late_nan) {
  auto* values = reinterpret_cast<float*>(NewWords(kCount));
  for (int step = 0; step < 2 * kBadStep; ++step) decay<<<kBlocks, 256>>>(values, step);
  CHECK(cudaDeviceSynchronize());
}

CASE(late_nan_in_a_library) {
  unsigned* values = NewWords(kCount);
  unsigned* counts = NewWords(kCount);
  for (int step = 0; step < 2 * kBadStep; ++step) {
    closed_count<<<kBlocks, 256>>>(counts, step);
    closed_decay<<<kBlocks, 256>>>(values, step);
  }
  CHECK(cudaDeviceSynchronize());
}

CASE(late_fault) {
  unsigned* data = StirOften(200);
  ReadBack(data, kCount * 4);
  overrun<<<1, 1>>>(data);
  std::exit(cudaDeviceSynchronize() == cudaErrorIllegalAddress ? 3 : 1);
}

CASE(late_hang) {
  unsigned* data = StirOften(20);
  ReadBack(data, kCount * 4);
  wait_for_zero<<<1, 1>>>(data);
  for (unsigned round = 0; round < 20; ++round) Stir(data, kCount, round);
  CHECK(cudaDeviceSynchronize());
}

// Rewrites 256 MiB at every launch, until its input ends.
CASE(costly) {
  constexpr unsigned kMany = 64 << 20;
  unsigned* data = NewWords(kMany);
  for (unsigned round = 0; !InputHasEnded(); ++round) {
    Stir(data, kMany, round);
    CHECK(cudaDeviceSynchronize());
  }
}
