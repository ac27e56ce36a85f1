// The programs that bench.py times. Each prints "NAME VALUE" lines.
#include <cuda_bf16.h>
#include <cupti_checkpoint.h>
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "samples/check.h"

#define FUNCTION(library, name) reinterpret_cast<decltype(&(name))>(dlsym(library, #name))

static double Now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

template <typename Work>
static double Seconds(Work work) {
  CHECK(cudaDeviceSynchronize());
  const double start = Now();
  work();
  CHECK(cudaDeviceSynchronize());
  return Now() - start;
}

template <typename Work>
static double Median(int repeats, Work work) {
  std::vector<double> times;
  for (int i = 0; i < repeats; ++i) times.push_back(Seconds(work));
  std::sort(times.begin(), times.end());
  return times[repeats / 2];
}

template <typename T>
__global__ void fill_normal(T* data, std::size_t count) {
  for (std::size_t i = blockIdx.x * 256 + threadIdx.x; i < count; i += gridDim.x * 256) {
    unsigned long long bits = (i + 1) * 0x9e3779b97f4a7c15;
    for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 31)) * 0xd6e8feb86659fd93;
    const float radius = sqrtf(-2 * logf(((bits >> 32) + 1) * 0x1p-32f));
    data[i] = T(radius * cospif(static_cast<unsigned>(bits ^ (bits >> 29)) * 0x1p-31f));
  }
}

__global__ void touch(float* data, std::size_t stride, float amount) {
  data[blockIdx.x * stride] += amount;
}

__global__ void trap() { __trap(); }

template <typename T>
static T* Filled(std::size_t size) {
  T* data = nullptr;
  CHECK(cudaMalloc(&data, size));
  fill_normal<<<1, 256>>>(data, 0);
  CHECK(cudaDeviceSynchronize());
  std::printf("start %.6f\n", Now());
  std::printf("fill %.6f\n", Seconds([&] { fill_normal<<<2048, 256>>>(data, size / sizeof(T)); }));
  std::fflush(stdout);
  return data;
}

static void CuptiCheckpoint(std::size_t size) {
  using namespace NV::Cupti::Checkpoint;  // NOLINT(google-build-using-namespace): its macros ask.
  // It has to be there before the driver starts.
  CHECK(dlopen("libcupti.so.13", RTLD_NOW | RTLD_GLOBAL) == nullptr);
  void* library = dlopen("libcheckpoint.so", RTLD_NOW | RTLD_GLOBAL);
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL);
  CHECK(library == nullptr || driver == nullptr);
  Filled<float>(size);
  // To the host, as a snapshot that outlives the program must go.
  std::size_t spare = 0;
  std::size_t total = 0;
  CHECK(cudaMemGetInfo(&spare, &total));
  CUpti_Checkpoint checkpoint{.structSize = CUpti_Checkpoint_STRUCT_SIZE,
                              .reserveDeviceMB = (spare >> 20) - 256};
  CHECK(FUNCTION(driver, cuCtxGetCurrent)(&checkpoint.ctx));
  std::printf("peer %.6f\n",
              Seconds([&] { CHECK(FUNCTION(library, cuptiCheckpointSave)(&checkpoint)); }));
}

// Buffers that stay almost wholly unwritten.
static void Shaped(std::size_t count, std::size_t size) {
  std::vector<float*> buffers(count);
  CHECK(cudaFree(nullptr));
  std::printf("allocate %.6f\n", Seconds([&] {
                for (float*& buffer : buffers) CHECK(cudaMalloc(&buffer, size));
              }));
  std::size_t next = 0;
  std::printf("stop %.9f\n", Median(21, [&] { touch<<<1, 1>>>(buffers[next++ % count], 0, 1); }));
  std::printf("free %.6f\n", Seconds([&] {
                for (float* buffer : buffers) CHECK(cudaFree(buffer));
              }));
}

int main(int argc, char** argv) {
  CHECK(argc < 3);
  const std::string mode = argv[1];
  const std::size_t size = std::stoull(argv[2]) << 20;
  const int launches = argc > 3 ? std::stoi(argv[3]) : 0;
  if (mode == "bf16") {
    Filled<__nv_bfloat16>(size);
    return 0;
  }
  if (mode == "cupti-checkpoint") {
    CuptiCheckpoint(size);
    return 0;
  }
  if (mode == "empty" || mode == "buffers") {
    Shaped(mode == "empty" ? 1 : size >> 20, mode == "empty" ? size : 256);
    return 0;
  }
  float* data = Filled<float>(size);
  if (mode == "repeated") {
    std::printf("repeated %.6f\n", Seconds([&] { CHECK(cudaMemset(data, 1, size)); }));
  } else if (mode == "wait") {
    std::getchar();
  } else if (mode == "trap") {
    trap<<<1, 1>>>();
    cudaDeviceSynchronize();
  } else if (mode == "sparse") {
    constexpr std::size_t kStride = 1000 * 65536 / sizeof(float);
    const auto blocks = static_cast<unsigned>(size / sizeof(float) / kStride);
    std::printf("stop %.9f\n", Median(21, [&] { touch<<<blocks, 1>>>(data, kStride, 1); }));
  } else if (mode == "tiny" || mode == "idle") {
    constexpr int kBatches = 15;
    const double batch = Median(kBatches, [&] {
      for (int i = 0; i < launches / kBatches; ++i)
        touch<<<1, 1>>>(data, 0, mode == "tiny" ? 1 : 0);
    });
    std::printf("launch %.9f\n", batch / (launches / kBatches));
    std::size_t free = 0;
    std::size_t total = 0;
    CHECK(cudaMemGetInfo(&free, &total));
    std::printf("used %zu\n", total - free);
  }
}
