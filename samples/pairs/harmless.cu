// A and B compute the same, in ways that a comparison of raw bytes or names would tell apart.
#include <cstring>
#include <thread>

#include "samples/pairs/pair.cuh"
#include "samples/pairs/tensor_map.cuh"

PAIR(shifted_arguments) {
  float* first = Allocate<float>();
  float* second = Allocate<float>();
  float* out = kIsB ? second : first;
  float* middle = kIsB ? first : second;
  scale<<<kBlocks, kThreads>>>(middle, Upload(Ramp(1.f)), 2);
  scale<<<1, kThreads>>>(out + 8, middle + 40, 3);
  ReadBack(out + 8, kThreads);
}

struct Padded {
  char shift;
  float* out;
  short count;
  const float* in;
};

__global__ void shift(Padded job) {
  if (Index() < job.count) job.out[Index()] = job.in[Index()] + job.shift;
}

static void Shift(int padding) {
  Padded job;
  std::memset(&job, padding, sizeof job);
  job.shift = 3;
  job.out = Allocate<float>();
  job.count = kCount;
  job.in = Upload(Ramp(1.f));
  void* argument = &job;
  CHECK(cudaLaunchKernel(shift, kBlocks, kThreads, &argument));
  ReadBack(job.out);
}

PAIR(shifted_struct) { Shift(0); }
PAIR(argument_padding) { Shift(kIsB ? 0x5a : 0xc3); }

__global__ void add_rows(float* out, float* const* rows) {
  out[Index()] = rows[0][Index()] + rows[1][Index()];
}

PAIR(uploaded_pointers) {
  float* out = Allocate<float>();
  float** rows = Upload(std::vector{Upload(Ramp(1.f)), Upload(Ramp(9.f))});
  add_rows<<<kBlocks, kThreads>>>(out, rows);
  ReadBack(out);
}

struct Node {
  Node* next;
  long value;
};

__global__ void chain(Node* nodes) { nodes[Index()] = {nodes + Index() + 1, Index()}; }

PAIR(written_pointers) {
  Node* nodes = Allocate<Node>();
  chain<<<kBlocks, kThreads>>>(nodes);
  ReadBack(nodes);
}

PAIR(shifted_tensor_map) { StoreTile(64); }

__global__ void fetch(float* out, cudaTextureObject_t texture) {
  out[Index()] = tex1Dfetch<float>(texture, Index());
}

PAIR(other_texture_handle) {
  cudaResourceDesc memory{.resType = cudaResourceTypeLinear};
  memory.res.linear = {Upload(Ramp(1.f)), cudaCreateChannelDesc<float>(), kCount * sizeof(float)};
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture = 0;
  for (int i = 0; i <= kIsB; ++i) CHECK(cudaCreateTextureObject(&texture, &memory, &sampling, {}));
  float* out = Allocate<float>();
  fetch<<<kBlocks, kThreads>>>(out, texture);
  ReadBack(out);
}

// B's output lands on memory that it has used before, and only a quarter of it is written.
PAIR(fresh_garbage) {
  float* in = Upload(Ramp(1.f));
  if (kIsB) {
    float* used = Allocate<float>();
    CHECK(cudaMemset(used, 0x6b, kCount * sizeof(float)));
    CHECK(cudaFree(used));
  }
  float* out = Allocate<float>();
  scale<<<1, kThreads>>>(out, in, 2);
  ReadBack(out);
}

PAIR(moved_in_slab) {
  float* slab = Allocate<float>(1 << 19);
  float* middle = slab + (kIsB ? 5 : 1) * kCount;
  float* out = slab + (kIsB ? 1 : 2) * kCount;
  scale<<<kBlocks, kThreads>>>(middle, Upload(Ramp(1.f)), 2);
  scale<<<kBlocks, kThreads>>>(out, middle, 3);
  ReadBack(out);
}

static void SquareRamp(void (*kernel)(float*)) {
  float* data = Upload(Ramp(1.f));
  kernel<<<kBlocks, kThreads>>>(data);
  ReadBack(data);
}

namespace {
// Its symbol holds a hash of the path that it was built at.
__global__ void hidden_square(float* data) { data[Index()] *= data[Index()]; }
}  // namespace

PAIR(anonymous_namespace) { SquareRamp(hidden_square); }

__global__ void square(float* data) { data[Index()] *= data[Index()]; }
__global__ void second_power(float* data) { data[Index()] *= data[Index()]; }

PAIR(renamed_kernel) { SquareRamp(kIsB ? second_power : square); }

__global__ void scale_and_square(float* out, const float* in, float factor) {
  const float scaled = in[Index()] * factor;
  out[Index()] = scaled * scaled;
}

PAIR(fused_kernels) {
  float* in = Upload(Ramp(1.f));
  float* out = Allocate<float>();
  (kIsB ? scale_and_square : scale)<<<kBlocks, kThreads>>>(out, in, 3);
  if (!kIsB) square<<<kBlocks, kThreads>>>(out);
  ReadBack(out);
}

// B tries block sizes on the real output, clears a cache between tries, and settles on another.
PAIR(autotuning) {
  float* in = Upload(Ramp(1.f));
  float* out = Allocate<float>();
  if (kIsB) {
    char* flush = Allocate<char>();
    for (const int threads : {32, 64, 128, 256}) {
      CHECK(cudaMemset(flush, threads, kCount));
      scale<<<kCount / threads, threads>>>(out, in, 2);
    }
    CHECK(cudaFree(flush));
  }
  const int threads = kIsB ? 64 : kThreads;
  scale<<<kCount / threads, threads>>>(out, in, 2);
  accumulate<<<kBlocks, kThreads>>>(in, out);
  ReadBack(in);
}

// Lanes run the same kernel on buffers of one size, so only their data tells them apart.
struct Lane {
  explicit Lane(float first) : sum(Upload(Ramp(first))), in(Upload(Ramp(first, 2.f))) {}
  void Step() const { accumulate<<<kBlocks, kThreads, 0, stream>>>(sum, in); }

  float* sum;
  float* in;
  cudaStream_t stream = NewStream();
};

PAIR(interleaved_streams) {
  const Lane lanes[] = {Lane(1), Lane(1000)};
  for (int i = 0; i < 6; ++i) lanes[kIsB ? 1 - i % 2 : i / 3].Step();
  for (const Lane& lane : lanes) ReadBack(lane.sum);
}

// Each thread allocates, uploads and reads back by itself. B starts them in the opposite order.
PAIR(interleaved_threads) {
  std::vector<std::jthread> threads;
  for (int i = 0; i < 3; ++i) {
    threads.emplace_back([first = 1000.f * (kIsB ? 3 - i : i + 1)] {
      const Lane lane(first);
      for (int step = 0; step < 4; ++step) lane.Step();
      ReadBack(lane.sum);
    });
  }
}
