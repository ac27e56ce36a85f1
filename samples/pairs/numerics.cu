// One source, whose results depend on the compiler's flags or on luck.
#include "samples/pairs/pair.cuh"

// Optimised code fuses the multiplication and the addition, and so rounds once.
__global__ void blend(float* out, const float* in, float weight) {
  out[Index()] = in[Index()] * weight + 0.3f;
}

static void Map(void (*kernel)(float*, const float*, float), float first, float parameter) {
  float* in = Upload(Ramp(first, 0.37f));
  float* middle = Allocate<float>();
  float* out = Allocate<float>();
  scale<<<kBlocks, kThreads>>>(middle, in, -1);
  kernel<<<kBlocks, kThreads>>>(out, middle, parameter);
  scale<<<kBlocks, kThreads>>>(in, out, 2);
  ReadBack(in);
}

PAIR(one_ulp) { Map(blend, -200, 0.7f); }

// Fast math takes a logarithm of the base, which turns negative at element 271.
__global__ void power(float* out, const float* in, float exponent) {
  out[Index()] = powf(in[Index()], exponent);
}

PAIR(fast_math_nan) { Map(power, -100, 2); }

__global__ void quantise(float* out, const float* in, float step) {
#if __CUDA_ARCH__ >= 800
  out[Index()] = rintf(in[Index()] * step);
#else
  out[Index()] = truncf(in[Index()] * step);
#endif
}

PAIR(wrong_architecture) { Map(quantise, -200, 1); }

__global__ void tally(float* bins, const float* in) {
  atomicAdd(&bins[threadIdx.x], in[(blockIdx.x * 37 + threadIdx.x) % kCount]);
}

PAIR(float_atomics) {
  float* bins = Upload(Ramp(0.f, 0.f));
  tally<<<2000, kThreads>>>(bins, Upload(Ramp(0.1f, 0.37f)));
  ReadBack(bins);
}

// A small N-body simulation. Only the forces use what fast math approximates.
__global__ void place(float2* position, float2* velocity) {
  position[Index()] = {Index() % 16 * 1.25f, Index() / 16 * 0.75f};
  velocity[Index()] = {Index() % 3 * 0.125f, Index() % 5 * -0.25f};
}

__global__ void advance(float2* value, const float2* rate, float time) {
  value[Index()].x += rate[Index()].x * time;
  value[Index()].y += rate[Index()].y * time;
}

__global__ void attract(float2* force, const float2* position) {
  float2 sum{};
  for (int other = 0; other < kThreads; ++other) {
    const float x = position[other].x - position[Index()].x;
    const float y = position[other].y - position[Index()].y;
    const float distance = sqrtf(x * x + y * y + 0.01f);
    sum.x += x / (distance * distance * distance);
    sum.y += y / (distance * distance * distance);
  }
  force[Index()] = sum;
}

PAIR(n_body) {
  float2* position = Allocate<float2>(kThreads);
  float2* velocity = Allocate<float2>(kThreads);
  float2* force = Allocate<float2>(kThreads);
  place<<<1, kThreads>>>(position, velocity);
  for (int step = 0; step < 4; ++step) {
    advance<<<1, kThreads>>>(position, velocity, 0.01f);
    attract<<<1, kThreads>>>(force, position);
    advance<<<1, kThreads>>>(velocity, force, 0.01f);
  }
  ReadBack(position, kThreads);
}
