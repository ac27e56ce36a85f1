// CUB's kernel names hold its version and the architectures built for, of which B has one more.
#include <cub/device/device_reduce.cuh>

#include "samples/pairs/pair.cuh"

PAIR(library_namespace) {
  const int* in = Upload(Ramp(1));
  int* sum = Allocate<int>(1);
  std::size_t size = 0;
  CHECK(cub::DeviceReduce::Sum(nullptr, size, in, sum, kCount));
  CHECK(cub::DeviceReduce::Sum(Allocate<char>(size), size, in, sum, kCount));
  ReadBack(sum, 1);
}
