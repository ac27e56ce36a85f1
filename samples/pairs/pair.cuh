// Each .cu file here is a program that runs one pair's side:  PROGRAM NAME
// Without a name, it lists its pairs. record.sh says how the sides are built.
#pragma once

#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

#include <cstddef>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "samples/check.h"

#ifdef BUILD_B
constexpr bool kIsB = true;
#else
constexpr bool kIsB = false;
#endif

constexpr int kBlocks = 4;
constexpr int kThreads = 128;
constexpr int kCount = kBlocks * kThreads;

inline std::map<std::string, void (*)()> pairs;

#define PAIR(name)                                                      \
  static void name();                                                   \
  static const bool kListed_##name = pairs.emplace(#name, name).second; \
  static void name()

__device__ inline int Index() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <typename T>
T* Allocate(std::size_t count = kCount) {
  T* data = nullptr;
  CHECK(cudaMalloc(&data, count * sizeof(T)));
  return data;
}

template <typename T>
T* Upload(const std::vector<T>& values) {
  T* data = Allocate<T>(values.size());
  CHECK(cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  CHECK(cudaDeviceSynchronize());
  return data;
}

template <typename T>
std::vector<T> Ramp(T first = 1, T step = 1) {
  std::vector<T> values(kCount);
  for (int i = 0; i < kCount; ++i) values[i] = first + step * i;
  return values;
}

template <typename T>
void ReadBack(const T* data, std::size_t count = kCount) {
  std::vector<T> values(count);
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaMemcpy(values.data(), data, count * sizeof(T), cudaMemcpyDefault));
}

inline cudaStream_t NewStream() {
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

__global__ void scale(float* out, const float* in, float factor) {
  out[Index()] = in[Index()] * factor;
}

__global__ void accumulate(float* sum, const float* in) { sum[Index()] += in[Index()]; }

int main(int argc, char** argv) {
  if (argc != 2 || !pairs.contains(argv[1])) {
    for (const auto& [name, run] : pairs) std::puts(name.c_str());
    return argc == 1 ? 0 : 2;
  }
  // So every buffer of B has another number and address. It also keeps freed neighbours mapped.
  Allocate<char>(kIsB ? 5000 : 1);
  if (kIsB) Allocate<char>(300);
  nvtxRangePushA(argv[1]);
  pairs[argv[1]]();
  nvtxRangePop();
  CHECK(cudaGetLastError());
}
