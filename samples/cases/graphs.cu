#include "samples/cases/case.h"

constexpr unsigned kCount = 40'000;
constexpr std::size_t kSize = kCount * sizeof(unsigned);

static cudaStream_t NewStream() {
  cudaStream_t stream;
  CHECK(cudaStreamCreate(&stream));
  return stream;
}

template <typename Work>
static cudaGraph_t Capture(cudaStream_t stream, Work work) {
  cudaGraph_t graph;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work();
  CHECK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

static cudaGraphExec_t Instantiate(cudaGraph_t graph) {
  cudaGraphExec_t executable;
  CHECK(cudaGraphInstantiate(&executable, graph));
  return executable;
}

CASE(captured_graph) {
  unsigned* left = NewWords(kCount);
  unsigned* right = NewWords(kCount);
  const cudaStream_t stream = NewStream();
  const cudaStream_t branch = NewStream();
  cudaEvent_t event;
  CHECK(cudaEventCreate(&event));
  const auto capture = [&](unsigned seed) {
    return Capture(stream, [&] {
      CHECK(cudaMemsetAsync(left, 1, 400, stream));
      CHECK(cudaEventRecord(event, stream));
      CHECK(cudaStreamWaitEvent(branch, event));
      Stir(left, kCount, seed, stream);
      Stir(right, kCount, seed + 1, branch);
      CHECK(cudaEventRecord(event, branch));
      CHECK(cudaStreamWaitEvent(stream, event));
      CHECK(cudaMemcpyAsync(left + 200, right, 800, cudaMemcpyDefault, stream));
    });
  };
  const cudaGraph_t graph = capture(10);
  const cudaGraphExec_t executable = Instantiate(graph);
  CHECK(cudaGraphLaunch(executable, stream));
  CHECK(cudaGraphLaunch(executable, branch));
  cudaGraphExecUpdateResultInfo result;
  CHECK(cudaGraphExecUpdate(executable, capture(20), &result));
  CHECK(cudaGraphLaunch(executable, stream));
  std::size_t nodes = 0;
  CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
  std::printf("%zu nodes\n", nodes);
  ReadBack(left, kSize);
  ReadBack(right, kSize);
}

__global__ void append(unsigned* log, unsigned value) { log[++log[0]] = value; }

CASE(built_graph) {
  unsigned* log = NewWords(32);
  unsigned value = 1;
  void* arguments[] = {&log, &value};
  const cudaKernelNodeParams kernel{reinterpret_cast<void*>(append), 1, 1, 0, arguments};
  const cudaStream_t stream = NewStream();
  const auto child = [&](unsigned own) {
    return Capture(stream, [&] { append<<<1, 1, 0, stream>>>(log, own); });
  };
  cudaGraph_t graph;
  cudaGraphNode_t nodes[3];
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphAddKernelNode(&nodes[0], graph, nullptr, 0, &kernel));
  CHECK(cudaGraphAddChildGraphNode(&nodes[1], graph, &nodes[0], 1, child(2)));
  value = 3;
  CHECK(cudaGraphAddKernelNode(&nodes[2], graph, &nodes[1], 1, &kernel));
  const cudaGraphExec_t executable = Instantiate(graph);
  CHECK(cudaGraphLaunch(executable, stream));

  value = 4;
  CHECK(cudaGraphExecKernelNodeSetParams(executable, nodes[0], &kernel));
  CHECK(cudaGraphExecChildGraphNodeSetParams(executable, nodes[1], child(5)));
  CHECK(cudaGraphNodeSetEnabled(executable, nodes[2], 0));
  CHECK(cudaGraphLaunch(executable, stream));
  ReadBack(log, 128);
}

CASE(graph_memory) {
  unsigned* out = NewWords(kCount);
  const cudaStream_t stream = NewStream();
  const cudaGraphExec_t executable = Instantiate(Capture(stream, [&] {
    unsigned* scratch = nullptr;
    CHECK(cudaMallocAsync(&scratch, kSize, stream));
    CHECK(cudaMemcpyAsync(scratch, out, kSize, cudaMemcpyDefault, stream));
    Stir(scratch, kCount, 1, stream);
    CHECK(cudaMemcpyAsync(out, scratch, kSize, cudaMemcpyDefault, stream));
    CHECK(cudaFreeAsync(scratch, stream));
  }));
  for (int i = 0; i < 3; ++i) CHECK(cudaGraphLaunch(executable, stream));
  ReadBack(out, kSize);
}

__global__ void count_to(unsigned* counter, unsigned limit, cudaGraphConditionalHandle again) {
  cudaGraphSetConditional(again, ++*counter < limit);
}

CASE(conditional_graph) {
  unsigned* counter = NewWords(1);
  unsigned limit = 5;
  cudaGraph_t graph;
  cudaGraphConditionalHandle again;
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphConditionalHandleCreate(&again, graph));
  void* arguments[] = {&counter, &limit, &again};
  const cudaKernelNodeParams kernel{reinterpret_cast<void*>(count_to), 1, 1, 0, arguments};
  cudaGraphNodeParams loop{.type = cudaGraphNodeTypeConditional};
  loop.conditional.handle = again;
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  cudaGraphNode_t nodes[3];
  CHECK(cudaGraphAddKernelNode(&nodes[0], graph, nullptr, 0, &kernel));
  CHECK(cudaGraphAddNode(&nodes[1], graph, &nodes[0], nullptr, 1, &loop));
  CHECK(cudaGraphAddKernelNode(&nodes[2], loop.conditional.phGraph_out[0], nullptr, 0, &kernel));
  CHECK(cudaGraphLaunch(Instantiate(graph), nullptr));
  ReadBack(counter, 4);
}
