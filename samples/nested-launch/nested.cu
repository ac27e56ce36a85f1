// Dynamic parallelism, which takes a program of its own since its device code must be linked.
#include "samples/check.h"

__global__ void grandchild(unsigned* data) { data[2] = data[1] + 1; }

__global__ void child(unsigned* data, bool goes_on) {
  if (blockIdx.x + threadIdx.x != 0) return;
  data[1] = data[0] + 1;
  if (goes_on) grandchild<<<3, 5>>>(data);  // NOLINT(modernize-use-nullptr)
}

__global__ void parent(unsigned* data) {
  data[0] = 1;
  child<<<1, 1>>>(data, false);  // NOLINT(modernize-use-nullptr)
  child<<<2, 64>>>(data, true);  // NOLINT(modernize-use-nullptr)
}

int main() {
  unsigned* data = nullptr;
  CHECK(cudaMalloc(&data, 3 * sizeof *data));
  parent<<<1, 1>>>(data);
  CHECK(cudaDeviceSynchronize());
}
