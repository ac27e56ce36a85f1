#include "recorder/agent/graph_mirror.h"

#include <algorithm>
#include <array>
#include <queue>

#include "recorder/agent/agent.h"
#include "recorder/agent/session.h"

namespace warptape::agent {
namespace {

// Their sweeps' arguments have to fit one upload.
constexpr std::size_t kMostSteps = 16'000;

struct Node {
  CUgraphNode handle = nullptr;
  std::vector<std::size_t> dependencies;
  std::vector<std::size_t> dependents;
};

std::vector<Node> NodesOf(CUgraph graph) {
  std::size_t count = 0;
  CU_CHECK(cuGraphGetNodes, graph, nullptr, &count);
  std::vector<CUgraphNode> handles(count);
  if (count > 0) CU_CHECK(cuGraphGetNodes, graph, handles.data(), &count);
  std::vector<Node> nodes(count);
  std::unordered_map<CUgraphNode, std::size_t> index;
  for (std::size_t i = 0; i < count; ++i) index[nodes[i].handle = handles[i]] = i;

  CU_CHECK(cuGraphGetEdges, graph, nullptr, nullptr, nullptr, &count);
  std::vector<CUgraphNode> from(count);
  std::vector<CUgraphNode> to(count);
  std::vector<CUgraphEdgeData> data(count);
  if (count > 0) CU_CHECK(cuGraphGetEdges, graph, from.data(), to.data(), data.data(), &count);
  for (std::size_t i = 0; i < count; ++i) {
    nodes[index.at(to[i])].dependencies.push_back(index.at(from[i]));
    nodes[index.at(from[i])].dependents.push_back(index.at(to[i]));
  }
  return nodes;
}

// Ties go to the older node, so that graphs that were built alike run alike.
std::vector<std::size_t> TopologicalOrder(const std::vector<Node>& nodes) {
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  std::vector<std::size_t> waiting;
  for (const Node& node : nodes) {
    if (node.dependencies.empty()) ready.push(waiting.size());
    waiting.push_back(node.dependencies.size());
  }
  std::vector<std::size_t> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const std::size_t dependent : nodes[order.back()].dependents) {
      if (--waiting[dependent] == 0) ready.push(dependent);
    }
  }
  return order;
}

void Merge(std::vector<std::uint32_t>& into, const std::vector<std::uint32_t>& steps) {
  into.insert(into.end(), steps.begin(), steps.end());
  std::ranges::sort(into);
  into.erase(std::ranges::unique(into).begin(), into.end());
}

template <typename T>
T ParametersOf(CUresult (*get)(CUgraphNode, T*), CUgraphNode node) {
  T parameters{};
  CheckDriver(get(node, &parameters), "reading a graph node");
  return parameters;
}

}  // namespace

template <typename Parameters>
void DescribeKernelNode(Context& context, const Parameters& node, GraphStep::Kernel& out) {
  LaunchRequest request{.function = node.func,
                        .grid = {node.gridDimX, node.gridDimY, node.gridDimZ},
                        .block = {node.blockDimX, node.blockDimY, node.blockDimZ},
                        .shared_memory = node.sharedMemBytes,
                        .parameters = node.kernelParams,
                        .extra = node.extra,
                        .attributes = out.attributes};
  bool ours = true;
  if constexpr (requires { node.kern; }) {
    if (node.func == nullptr) request.function = reinterpret_cast<CUfunction>(node.kern);
    ours = node.ctx == nullptr || node.ctx == context.handle();
  }
  out.launch = std::make_shared<Draft<schema::Launch>>();
  if (!ours || !context.session().kernels.Describe(context, request, **out.launch)) {
    throw Error(ErrorKind::kSystem, "a graph has a kernel of another context");
  }
}
template void DescribeKernelNode(Context&, const CUDA_KERNEL_NODE_PARAMS_v1&, GraphStep::Kernel&);
template void DescribeKernelNode(Context&, const CUDA_KERNEL_NODE_PARAMS_v2&, GraphStep::Kernel&);
template void DescribeKernelNode(Context&, const CUDA_KERNEL_NODE_PARAMS_v3&, GraphStep::Kernel&);

GraphReading::GraphReading(const GraphMirror& target, CUgraph graph, std::uint32_t first)
    : target_(target), first_(first) {
  try {
    Read(graph, {});
    succeeded_ = true;
  } catch (const Error&) {  // The graph's launches are then recorded whole, each with a gap.
    RemoveSweepNodes();
  }
}

GraphReading::Steps GraphReading::Read(CUgraph graph, const Steps& before) {
  const std::vector<Node> nodes = NodesOf(graph);
  if (steps.size() + nodes.size() > kMostSteps) throw Error(ErrorKind::kSystem, "too many nodes");
  std::vector<Steps> ends(nodes.size());
  Steps graph_ends = nodes.empty() ? before : Steps{};
  CUgraphNode last = nullptr;
  for (const std::size_t i : TopologicalOrder(nodes)) {
    CUgraphNode node = nodes[i].handle;
    if (nodes[i].dependencies.empty()) ends[i] = before;
    for (const std::size_t dependency : nodes[i].dependencies) Merge(ends[i], ends[dependency]);

    const auto next = static_cast<std::uint32_t>(first_ + steps.size());
    const CUgraphNodeType type = ParametersOf(CU(cuGraphNodeGetType), node);
    GraphStep step{.after = ends[i]};
    const bool is_child = type == CU_GRAPH_NODE_TYPE_GRAPH;
    if (is_child || ReadWork(node, type, step)) {
      ends[i] = is_child ? Read(ParametersOf(CU(cuGraphChildGraphNodeGetGraph), node), step.after)
                         : Steps{next};
      step_of[node] = next;
      Chain(graph, node, /*sweep_first=*/type == CU_GRAPH_NODE_TYPE_MEM_FREE, last);
      steps.push_back(std::move(step));
    }
    if (nodes[i].dependents.empty()) Merge(graph_ends, ends[i]);
  }
  return graph_ends;
}

bool GraphReading::ReadWork(CUgraphNode node, CUgraphNodeType type, GraphStep& step) {
  Context& context = *target_.context;
  switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL: {
      const auto parameters = ParametersOf(CU(cuGraphKernelNodeGetParams), node);
      if (target_.sweeps != 0 && parameters.func == context.sweeper().NodeParameters({}).func) {
        // One of ours that could not be removed. Switch it off; a new chain takes its place.
        CUdeviceptr none = 0;
        std::array<void*, 2> values{&none, &none};
        const CUDA_KERNEL_NODE_PARAMS idle = context.sweeper().NodeParameters(values.data());
        CU_CHECK(cuGraphKernelNodeSetParams, node, &idle);
        return false;
      }
      // The driver made this function itself, so only the kernel's handle leads to its library.
      ModuleImages& images = Agent::Get().images;
      if (images.Find(parameters.kern)) images.Derive(parameters.func, parameters.kern);
      auto& kernel = step.work.emplace<GraphStep::Kernel>();
      for (const auto id :
           {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION}) {
        CUlaunchAttribute& attribute = kernel.attributes.emplace_back(CUlaunchAttribute{.id = id});
        CU(cuGraphKernelNodeGetAttribute)(node, id, &attribute.value);
      }
      DescribeKernelNode(context, parameters, kernel);
      return true;
    }
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      step.work = RequestOf(ParametersOf(CU(cuGraphMemcpyNodeGetParams), node));
      return true;
    case CU_GRAPH_NODE_TYPE_MEMSET:
      step.work = ParametersOf(CU(cuGraphMemsetNodeGetParams), node);
      return true;
    case CU_GRAPH_NODE_TYPE_HOST:
      step.work = GraphStep::HostFunction{};
      return true;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC: {
      const auto parameters = ParametersOf(CU(cuGraphMemAllocNodeGetParams), node);
      const CUmemLocation& place = parameters.poolProps.location;
      if (place.type != CU_MEM_LOCATION_TYPE_DEVICE || place.id != context.device()) {
        throw Error(ErrorKind::kSystem, "a graph allocates where its sweeps cannot read");
      }
      step.work = GraphStep::Allocation{.address = parameters.dptr, .size = parameters.bytesize};
      return true;
    }
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
      step.work = GraphStep::Release{ParametersOf(CU(cuGraphMemFreeNodeGetParams), node)};
      return true;
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
      return false;
    default:
      step.work = GraphStep::Opaque{type == CU_GRAPH_NODE_TYPE_CONDITIONAL
                                        ? "a conditional graph node"
                                        : "a graph's batch of memory operations"};
      return true;
  }
}

void GraphReading::Chain(CUgraph graph, CUgraphNode node, bool sweep_first, CUgraphNode& last) {
  if (target_.sweeps == 0) return;
  CUdeviceptr sweeps = target_.sweeps;
  auto index = static_cast<unsigned>(first_ + steps.size());
  std::array<void*, 2> values{&sweeps, &index};
  const CUDA_KERNEL_NODE_PARAMS parameters =
      target_.context->sweeper().NodeParameters(values.data());
  CUgraphNode sweep = nullptr;
  CUgraphNode* before = sweep_first ? &last : &node;
  CU_CHECK(cuGraphAddKernelNode, &sweep, graph, before, *before != nullptr ? 1 : 0, &parameters);
  sweep_nodes_.push_back(sweep);
  // Every added edge has a sweep at one end, so removing the sweeps removes them all.
  if (sweep_first || last != nullptr) {
    CU_CHECK(cuGraphAddDependencies, graph, sweep_first ? &sweep : &last, &node, nullptr, 1);
  }
  last = sweep;
}

// The driver refuses this in a graph that has memory nodes.
void GraphReading::RemoveSweepNodes() {
  for (CUgraphNode node : std::exchange(sweep_nodes_, {})) CU(cuGraphDestroyNode)(node);
}

}  // namespace warptape::agent
