// Compiled with -G, for its debug information.
#include <cuda_fp16.h>

using Real = float;

struct Particle {
  float3 at;
  char tag;
  double mass;
  int ids[2];
};

struct Settings {
  char mode;
  double* out;
  int count;
};

__device__ float table[4][8];

extern "C" __global__ void advance(Real* __restrict__ out, const __half* in, Particle* particles,
                                   Settings settings, int index) {
  out[index] = static_cast<float>(in[0]) + table[1][index];
  particles[index].mass = settings.out[settings.count + settings.mode];
}
