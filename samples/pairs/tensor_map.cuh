#pragma once

#include <cuda.h>

#include "samples/pairs/pair.cuh"

// Stores one tile of 8 rows. Before sm_90 there are no tensor maps, and it does nothing.
__global__ void store_tile(const __grid_constant__ CUtensorMap map) {
#if __CUDA_ARCH__ >= 900
  __shared__ alignas(128) int tile[kThreads];
  tile[threadIdx.x] = threadIdx.x + 1;
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  if (threadIdx.x != 0) return;
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, 0}], [%1];"
      "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(&map),
      "r"(static_cast<unsigned>(__cvta_generic_to_shared(tile)))
      : "memory");
#endif
}

inline void StoreTile(cuuint64_t row_bytes) {
  int* data = Upload(Ramp(0, 0));
  const cuuint64_t extents[] = {16, 8};
  const cuuint32_t tile[] = {16, 8};
  const cuuint32_t dense[] = {1, 1};
  CUtensorMap map;
  CHECK(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, data, extents, &row_bytes,
                               tile, dense, {}, {}, {}, {}));
  store_tile<<<1, kThreads>>>(map);
  ReadBack(data);
}
