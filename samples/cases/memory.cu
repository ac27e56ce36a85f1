// The kinds of memory that have an address.
#include <sys/wait.h>
#include <unistd.h>

#include <numeric>
#include <vector>

#include "samples/cases/case.h"

constexpr unsigned kCount = 50'001;
constexpr std::size_t kSize = kCount * sizeof(unsigned);

CASE(copies) {
  unsigned* data = NewWords(kCount);
  unsigned* other = NewWords(kCount);
  std::vector<unsigned> host(kCount);
  std::iota(host.begin(), host.end(), 7);
  CHECK(cudaMemcpy(data, host.data(), kSize, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpyAsync(other + 3, data + 20'000, 1001, cudaMemcpyDefault));
  CHECK(cudaMemset(data + 100, 0xab, 33));
  CHECK(cuMemsetD32(reinterpret_cast<CUdeviceptr>(other + 30'000), 0x01020304, 5));
  CHECK(cuStreamWriteValue32(nullptr, reinterpret_cast<CUdeviceptr>(other), 99, 0));
  ReadBack(data, kSize);
  ReadBack(other, kSize);
}

// Frees that race with the sweeps, and addresses that come back.
CASE(churn) {
  unsigned* kept = NewWords(kCount);
  for (unsigned round = 0; round < 60; ++round) {
    const unsigned count = 1 + round * round * 97;
    unsigned* data = NewWords(count);
    Stir(data, count, round);
    CHECK(cudaMemcpyAsync(kept + round, data + count - 1, 4, cudaMemcpyDefault));
    CHECK(cudaFree(data));
  }
  ReadBack(kept, kSize);
}

CASE(pools) {
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams)
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  unsigned* data = nullptr;
  cudaMemPool_t pool;
  CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
  for (unsigned round = 0; round < 10; ++round) {
    if (data != nullptr) CHECK(cudaFreeAsync(data, streams[(round + 1) % 2]));
    if (round % 4 == 3) CHECK(cudaDeviceSynchronize());  // The pool unmaps what is free.
    CHECK(round % 2 == 0 ? cudaMallocAsync(&data, kSize, streams[0])
                         : cudaMallocFromPoolAsync(&data, kSize, pool, streams[1]));
    CHECK(cudaMemsetAsync(data, 1, kSize, streams[round % 2]));
    Stir(data, kCount, round, streams[round % 2]);
  }
  ReadBack(data, kSize);
}

CASE(virtual_memory) {
  CHECK(cudaFree(nullptr));
  constexpr std::size_t kPiece = 2 << 20;
  const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE}};
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr base = 0;
  CHECK(cuMemAddressReserve(&base, 3 * kPiece, 0, 0, 0));
  for (std::size_t offset = 0; offset < 3 * kPiece; offset += kPiece) {
    CUmemGenericAllocationHandle piece = 0;
    CHECK(cuMemCreate(&piece, kPiece, &properties, 0));
    CHECK(cuMemMap(base + offset, kPiece, 0, piece, 0));
    CHECK(cuMemRelease(piece));
  }
  CHECK(cuMemSetAccess(base, 3 * kPiece, &access, 1));
  auto* data = reinterpret_cast<unsigned*>(base);
  CHECK(cudaMemset(data, 2, 3 * kPiece));
  Stir(data, 3 * kPiece / 4, 1);
  CHECK(cudaDeviceSynchronize());
  CHECK(cuMemUnmap(base + 2 * kPiece, kPiece));
  Stir(data, 2 * kPiece / 4, 2);
  ReadBack(data, kPiece);
  ReadBack(data + kPiece / 4, kPiece);
}

CASE(pitched) {
  unsigned* data = nullptr;
  std::size_t pitch = 0;
  CHECK(cudaMallocPitch(&data, &pitch, 100, 300));
  std::vector<char> host(100 * 300, 5);
  CHECK(cudaMemset2D(data, pitch, 9, pitch, 300));
  CHECK(cudaMemcpy2D(data + 2, pitch, host.data(), 100, 60, 290, cudaMemcpyHostToDevice));
  ReadBack(data, pitch * 300);
}

// The host writes between the launches, with no call.
static void ShareWithHost(unsigned* host, unsigned* device) {
  std::iota(host, host + kCount, 0);
  Stir(device, kCount, 1);
  CHECK(cudaDeviceSynchronize());
  host[40'000] = 12345;
  Stir(device, 10, 2);
  ReadBack(device, kSize);
}

CASE(managed) {
  unsigned* data = nullptr;
  CHECK(cudaMallocManaged(&data, kSize));
  ShareWithHost(data, data);
}

CASE(mapped) {
  unsigned* data = nullptr;
  CHECK(cudaHostAlloc(&data, kSize, cudaHostAllocMapped));
  ShareWithHost(data, data);
}

CASE(registered) {
  auto* host = &(new unsigned[kCount + 1])[1];  // Aligned to only four bytes.
  unsigned* device = nullptr;
  CHECK(cudaHostRegister(host, kSize, cudaHostRegisterMapped));
  CHECK(cudaHostGetDevicePointer(&device, host, 0));
  ShareWithHost(host, device);
}

__device__ unsigned counters[5] = {1, 2, 3, 4, 5};
static __device__ unsigned hidden;
__constant__ unsigned weights[5];
__managed__ unsigned total;

__global__ void use_globals(unsigned* out) {
  counters[threadIdx.x] += weights[threadIdx.x];
  atomicAdd(&total, counters[threadIdx.x]);
  if (threadIdx.x == 0) *out = hidden += 11;
}

CASE(globals) {
  unsigned values[5] = {10, 20, 30, 40, 50};
  unsigned* out = NewWords(1);
  CHECK(cudaMemcpyToSymbol(weights, values, sizeof values));
  Report("weights", values, sizeof values);
  total = 1000;
  use_globals<<<1, 5>>>(out);
  use_globals<<<1, 5>>>(out);
  CHECK(cudaMemcpyFromSymbol(values, counters, sizeof values));
  Report("counters", values, sizeof values);
  Report("total", &total, sizeof total);
  CHECK(cudaMemcpy(values, out, 4, cudaMemcpyDeviceToHost));
  Report("hidden", values, 4);
}

// The child imports the parent's buffer and changes it. Each is a CUDA process of its own.
CASE(shared_between_processes) {
  int ends[2];
  cudaIpcMemHandle_t handle;
  CHECK(pipe(ends));
  if (const pid_t child = fork(); child != 0) {
    unsigned* data = NewWords(kCount);
    CHECK(cudaIpcGetMemHandle(&handle, data));
    Stir(data, kCount, 1);
    CHECK(cudaDeviceSynchronize());
    int status = 1;
    CHECK(write(ends[1], &handle, sizeof handle) < 0 || waitpid(child, &status, 0) < 0 || status);
    Stir(data, 10, 3);
    return ReadBack(data, kSize);
  }
  void* data = nullptr;
  CHECK(read(ends[0], &handle, sizeof handle) != sizeof handle);
  CHECK(cudaIpcOpenMemHandle(&data, handle, cudaIpcMemLazyEnablePeerAccess));
  Stir(static_cast<unsigned*>(data), kCount, 2);
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaIpcCloseMemHandle(data));
}

// Leaves next to nothing of the GPU's memory. Its zeros cost the tape nothing.
CASE(full_gpu) {
  unsigned* data = NewWords(kCount);
  Stir(data, kCount, 1);
  void* taken = nullptr;
  for (std::size_t size = std::size_t{64} << 30; size >= 2 << 20;) {
    if (cudaMalloc(&taken, size) != cudaSuccess) size /= 2;
  }
  cudaGetLastError();
  Stir(data, kCount, 2);
  ReadBack(data, kSize);
}
