// Dynamic parallelism, which takes a program of its own since its device code must be linked.
#include "samples/check.h"

__global__ void child(unsigned* data) { data[1] = data[0] + 1; }

__global__ void parent(unsigned* data) {
  data[0] = 1;
  child<<<1, 1>>>(data);
}

int main() {
  unsigned* data = nullptr;
  CHECK(cudaMalloc(&data, 2 * sizeof *data));
  parent<<<1, 1>>>(data);
  CHECK(cudaDeviceSynchronize());
}
