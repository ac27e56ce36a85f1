// Memory that kernels see through textures, surfaces and tensor maps.
#include <numeric>
#include <vector>

#include "samples/cases/case.h"

constexpr int kWidth = 100;
constexpr int kHeight = 170;

__global__ void filter(cudaSurfaceObject_t to, cudaTextureObject_t from) {
  const int x = threadIdx.x;
  const int y = blockIdx.x;
  surf2Dwrite(tex2D<float>(from, x + 1.0f, y + 0.5f), to, x * 4, y);
}

CASE(arrays) {
  std::vector<float> host(kWidth * kHeight);
  std::iota(host.begin(), host.end(), 0.0f);
  constexpr std::size_t kRow = kWidth * sizeof(float);
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaResourceDesc from{.resType = cudaResourceTypeArray};
  cudaResourceDesc to = from;
  CHECK(cudaMallocArray(&from.res.array.array, &format, kWidth, kHeight));
  CHECK(cudaMallocArray(&to.res.array.array, &format, kWidth, kHeight, cudaArraySurfaceLoadStore));
  CHECK(cudaMemcpy2DToArray(from.res.array.array, 0, 0, host.data(), kRow, kRow, kHeight,
                            cudaMemcpyHostToDevice));
  Report("0", host.data(), kRow * kHeight);

  const cudaTextureDesc sampling{.filterMode = cudaFilterModeLinear};
  cudaTextureObject_t texture = 0;
  cudaSurfaceObject_t surface = 0;
  CHECK(cudaCreateTextureObject(&texture, &from, &sampling, nullptr));
  CHECK(cudaCreateSurfaceObject(&surface, &to));
  filter<<<kHeight, kWidth>>>(surface, texture);
  CHECK(cudaMemcpy2DFromArray(host.data(), kRow, to.res.array.array, 0, 0, kRow, kHeight,
                              cudaMemcpyDeviceToHost));
  Report("1", host.data(), kRow * kHeight);
}

// Each block of a cluster stores one tile through the map.
__global__ void store_tiles(const __grid_constant__ CUtensorMap map) {
#if __CUDA_ARCH__ >= 900
  __shared__ alignas(128) unsigned tile[8][32];
  tile[threadIdx.y][threadIdx.x] = blockIdx.x * 1000 + threadIdx.y * 32 + threadIdx.x;
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  if (threadIdx.x != 0 || threadIdx.y != 0) return;
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, %1}], [%2];"
      "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(&map),
      "r"(blockIdx.x * 8), "r"(static_cast<unsigned>(__cvta_generic_to_shared(tile)))
      : "memory");
#endif
}

CASE(cluster_with_tensor_map) {
  unsigned* data = NewWords(32 * 32);
  const cuuint64_t sizes[] = {32, 32};
  const cuuint64_t stride = 32 * sizeof(unsigned);
  const cuuint32_t box[] = {32, 8};
  const cuuint32_t steps[] = {1, 1};
  CUtensorMap map;
  CHECK(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2, data, sizes, &stride, box,
                               steps, {}, {}, {}, {}));
  cudaLaunchAttribute cluster{.id = cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config{
      .gridDim = 4, .blockDim = {32, 8}, .attrs = &cluster, .numAttrs = 1};
  CHECK(cudaLaunchKernelEx(&config, store_tiles, map));
  ReadBack(data, 32 * stride);
}
