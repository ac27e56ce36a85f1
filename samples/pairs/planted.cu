// B has one fault in each pair, between launches that are right.
#include <algorithm>

#include "samples/pairs/pair.cuh"
#include "samples/pairs/tensor_map.cuh"

// Runs `work(out, in)` between a launch that feeds it and one that inherits from it.
template <typename Work>
static void InPipeline(Work work) {
  float* input = Upload(Ramp(1.f));
  float* in = Allocate<float>();
  float* out = Upload(Ramp(0.f, 0.f));
  scale<<<kBlocks, kThreads>>>(in, input, 0.5f);
  nvtxRangePushA("middle");
  work(out, in);
  nvtxRangePop();
  accumulate<<<kBlocks, kThreads>>>(input, out);
  ReadBack(input);
}

__global__ void bucket(int* out, const float* in) {
  out[Index()] = 1'000'000 + static_cast<int>(in[Index()]) + (kIsB && Index() % 100 == 99);
}

PAIR(integers_off_by_one) {
  int* out = Allocate<int>();
  bucket<<<kBlocks, kThreads>>>(out, Upload(Ramp(1.f)));
  ReadBack(out);
}

__global__ void widen(double* out, const float* in) {
  out[Index()] = kIsB && Index() % 2 == 1 ? 0 : in[Index()];
}

PAIR(every_second_double) {
  double* out = Allocate<double>();
  widen<<<kBlocks, kThreads>>>(out, Upload(Ramp(1.f)));
  ReadBack(out);
}

PAIR(other_value) {
  InPipeline([](float* out, float* in) { scale<<<kBlocks, kThreads>>>(out, in, kIsB ? 3 : 2); });
}

struct Clamp {
  float* out;
  const float* in;
  float low, high;
};

__global__ void clamp(Clamp job) {
  job.out[Index()] = min(max(job.in[Index()], job.low), job.high);
}

PAIR(other_member) {
  InPipeline([](float* out, float* in) {
    clamp<<<kBlocks, kThreads>>>({out, in, 0, kIsB ? 255.f : 256.f});
  });
}

PAIR(other_offset) {
  InPipeline([](float* out, float* in) { scale<<<1, kThreads>>>(out, in + (kIsB ? 1 : 0), 2); });
}

PAIR(short_grid) {
  InPipeline([](float* out, float* in) { scale<<<kBlocks - kIsB, kThreads>>>(out, in, 2); });
}

__global__ void negate(float* data) { data[Index()] = -data[Index()]; }

PAIR(extra_kernel) {
  InPipeline([](float* out, float* in) {
    if (kIsB) negate<<<kBlocks, kThreads>>>(in);
    accumulate<<<kBlocks, kThreads>>>(out, in);
  });
}

__global__ void nudge(float* data) { data[Index()] += kIsB ? 1.0001f : 1.f; }
__global__ void fraction(float* out, const float* in) { out[Index()] = fmodf(in[Index()], 0.5f); }

PAIR(cancellation) {
  InPipeline([](float* out, float* in) {
    nudge<<<kBlocks, kThreads>>>(in);
    fraction<<<kBlocks, kThreads>>>(out, in);
  });
}

__constant__ float weights[4] = {1, 2, kIsB ? 5.f : 3.f, 4};

__global__ void weigh(float* out, const float* in) {
  out[Index()] = in[Index()] * weights[Index() % 4];
}

PAIR(other_constant) {
  InPipeline([](float* out, float* in) { weigh<<<kBlocks, kThreads>>>(out, in); });
}

PAIR(other_tensor_map) { StoreTile(kIsB ? 128 : 64); }

static std::vector<float> Input() {
  std::vector<float> values = Ramp(1.f);
  if (kIsB) values[77] = -1;
  return values;
}

static void Consume(const float* in) {
  float* out = Allocate<float>();
  scale<<<kBlocks, kThreads>>>(out, in, 2);
  ReadBack(out);
}

PAIR(other_upload) { Consume(Upload(Input())); }

PAIR(other_managed_input) {
  float* in = nullptr;
  CHECK(cudaMallocManaged(&in, kCount * sizeof(float)));
  std::ranges::copy(Input(), in);
  Consume(in);
}

PAIR(other_mapped_input) {
  float* in = nullptr;
  CHECK(cudaHostAlloc(&in, kCount * sizeof(float), cudaHostAllocMapped));
  std::ranges::copy(Input(), in);
  Consume(in);
}

__global__ void fill(float* out, int count, float value) {
  if (kIsB ? Index() <= count : Index() < count) out[Index()] = value;
}

// Three tensors lie side by side in one allocation, as a caching allocator has them.
PAIR(slab_overrun) {
  float* first = Allocate<float>(1 << 19);
  float* second = first + kCount;
  float* third = second + kCount;
  scale<<<kBlocks, kThreads>>>(second, Upload(Ramp(1.f)), 2);
  fill<<<kBlocks + 1, kThreads>>>(first, kCount, 7);
  scale<<<kBlocks, kThreads>>>(third, second, 3);
  ReadBack(third);
}

// B's consumer does not wait for the producer. Recording makes them take turns, which hides that.
PAIR(missing_wait) {
  float* in = Upload(Ramp(1.f));
  float* middle = Allocate<float>();
  float* sum = Upload(Ramp(0.f));
  const cudaStream_t producer = NewStream();
  const cudaStream_t consumer = NewStream();
  cudaEvent_t ready;
  CHECK(cudaEventCreate(&ready));
  scale<<<kBlocks, kThreads, 0, producer>>>(middle, in, 2);
  CHECK(cudaEventRecord(ready, producer));
  if (!kIsB) CHECK(cudaStreamWaitEvent(consumer, ready));
  accumulate<<<kBlocks, kThreads, 0, consumer>>>(sum, middle);
  ReadBack(sum);
}

// B's upload is asynchronous, and nothing makes the kernel's stream wait for it.
PAIR(early_launch) {
  float* in = Allocate<float>();
  float* sum = Upload(Ramp(0.f));
  float* pinned = nullptr;
  CHECK(cudaMallocHost(&pinned, kCount * sizeof(float)));
  std::ranges::copy(Ramp(1.f), pinned);
  const cudaStream_t stream = NewStream();
  CHECK(kIsB ? cudaMemcpyAsync(in, pinned, kCount * sizeof(float), cudaMemcpyHostToDevice)
             : cudaMemcpy(in, pinned, kCount * sizeof(float), cudaMemcpyHostToDevice));
  accumulate<<<kBlocks, kThreads, 0, stream>>>(sum, in);
  ReadBack(sum);
}

__noinline__ static float* MakeBias() { return Upload(Ramp(1.f)); }

// B frees a buffer between two launches of a graph that uses it.
static void OutliveBias(bool reuse) {
  float* sum = Upload(Ramp(0.f));
  float* bias = MakeBias();
  const cudaStream_t stream = NewStream();
  cudaGraph_t graph;
  cudaGraphExec_t step;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  accumulate<<<kBlocks, kThreads, 0, stream>>>(sum, bias);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&step, graph));
  CHECK(cudaGraphLaunch(step, stream));
  CHECK(cudaStreamSynchronize(stream));
  if (kIsB) CHECK(cudaFree(bias));
  if (reuse) Upload(Ramp(-5.f));
  CHECK(cudaGraphLaunch(step, stream));
  ReadBack(sum);
}

PAIR(graph_keeps_freed) { OutliveBias(false); }
PAIR(graph_keeps_reused) { OutliveBias(true); }
