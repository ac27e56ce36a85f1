// Heat spreading over a square plate:  heat SIZE [STEPS]
// Built with PLANT_BUG, the plate's right edge leaks: it should be insulated like the others.
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

#include "samples/check.h"

constexpr int kTile = 16;
#ifdef PLANT_BUG
constexpr bool kLeaks = true;
#else
constexpr bool kLeaks = false;
#endif

// A cold plate with a warm band along its upper edge.
__global__ void prepare(float* plate, int size) {
  const int x = blockIdx.x * kTile + threadIdx.x;
  const int y = blockIdx.y * kTile + threadIdx.y;
  plate[y * size + x] = y < 8 ? 1.0f + x / 64 : 0.0f;
}

// One explicit step of the heat equation. Each block keeps its tile in shared memory.
__global__ void relax(float* next, const float* plate, int size) {
  __shared__ float tile[kTile + 2][kTile + 2];
  const int x = blockIdx.x * kTile + threadIdx.x;
  const int y = blockIdx.y * kTile + threadIdx.y;
  const int column = threadIdx.x + 1;
  const int row = threadIdx.y + 1;
  const int cell = y * size + x;
  const float here = plate[cell];
  const bool leaks = kLeaks && x + 1 == size;
  tile[row][column] = here;
  if (column == 1) tile[row][0] = plate[x > 0 ? cell - 1 : cell];
  if (column == kTile) tile[row][kTile + 1] = leaks ? 0.0f : plate[x + 1 < size ? cell + 1 : cell];
  if (row == 1) tile[0][column] = plate[y > 0 ? cell - size : cell];
  if (row == kTile) tile[kTile + 1][column] = plate[y + 1 < size ? cell + size : cell];
  __syncthreads();
  const float around =
      tile[row][column - 1] + tile[row][column + 1] + tile[row - 1][column] + tile[row + 1][column];
  next[cell] = 0.5f * here + 0.125f * around;
}

__global__ void sum_rows(float* sums, const float* plate, int size) {
  const int y = blockIdx.x * kTile + threadIdx.x;
  for (int x = 0; x < size; ++x) sums[y] += plate[y * size + x];
}

int main(int argc, char** argv) {
  const int size = argc > 1 ? static_cast<int>(std::strtol(argv[1], nullptr, 10)) : 0;
  const int steps = argc > 2 ? static_cast<int>(std::strtol(argv[2], nullptr, 10)) : 8;
  if (size <= 0 || size % kTile != 0) {
    std::fprintf(stderr, "usage: %s SIZE [STEPS], with SIZE a multiple of %d\n", argv[0], kTile);
    return 2;
  }
  float* plate = nullptr;
  float* next = nullptr;
  float* sums = nullptr;
  CHECK(cudaMalloc(&plate, sizeof(float) * size * size));
  CHECK(cudaMalloc(&next, sizeof(float) * size * size));
  CHECK(cudaMalloc(&sums, sizeof(float) * size));

  const dim3 block(kTile, kTile);
  const dim3 grid(size / kTile, size / kTile);
  prepare<<<grid, block>>>(plate, size);
  for (int step = 0; step < steps; ++step) {
    relax<<<grid, block>>>(next, plate, size);
    std::swap(plate, next);
  }
  CHECK(cudaMemset(sums, 0, sizeof(float) * size));
  sum_rows<<<size / kTile, kTile>>>(sums, plate, size);

  std::vector<float> rows(size);
  CHECK(cudaMemcpy(rows.data(), sums, sizeof(float) * size, cudaMemcpyDeviceToHost));
  double total = 0;
  for (const float row : rows) total += row;
  std::printf("total heat after %d steps: %.3f\n", steps, total);
  CHECK(cudaFree(sums));
  CHECK(cudaFree(next));
  CHECK(cudaFree(plate));
}
