// For code_library_test.cc. One build differs from the others, and only in a function that
// `caller` calls.
#include <cstdio>

__device__ int counter = 3;
__constant__ float table[8];

#ifdef PACKING_size
__device__ int callee(int x) { return x * 5; }
#else
__device__ int callee(int x) { return x * 3; }
#endif

__global__ void caller(int* out) { *out = callee(counter); }
extern "C" __global__ void plain(float* out) { printf("%p %f", malloc(4), *out = table[1]); }
