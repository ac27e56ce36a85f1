#include "recorder/agent/graph_launch.h"

#include <algorithm>
#include <unordered_set>

#include "recorder/agent/operation.h"
#include "recorder/agent/reach.h"

namespace warptape::agent {
namespace {

template <typename T>
bool Is(const GraphStep& step) {
  return step.enabled && std::holds_alternative<T>(step.work);
}

bool IsOperation(const GraphStep& step) {
  return Is<GraphStep::Kernel>(step) || Is<CopyRequest>(step) ||
         Is<CUDA_MEMSET_NODE_PARAMS>(step) || Is<GraphStep::Opaque>(step);
}

bool IsMemoryNode(const GraphStep& step) {
  return Is<GraphStep::Allocation>(step) || Is<GraphStep::Release>(step);
}

class GraphLaunch {
 public:
  GraphLaunch(GraphMirror& graph, Stream& stream)
      : graph_(graph), stream_(stream), context_(*graph.context), session_(context_.session()) {
    for (const GraphStep& step : graph.steps) {
      bool chosen = IsOperation(step) && session_.selection.takes_all();
      if (Is<GraphStep::Kernel>(step)) {
        const std::uint32_t kernel = (*std::get<GraphStep::Kernel>(step.work).launch)->getKernel();
        chosen =
            session_.selection.Takes(session_.kernels.IsChosenByName(kernel), Agent::Get().ranges);
        watched_ |= session_.kernels.IsWatched(kernel);
      }
      chosen_.push_back(chosen);
    }
    if (session_.level != schema::Level::TRACE) host_stack_ = session_.host_stacks.Here();
  }

  [[nodiscard]] bool NeedsSweeps() const {
    return graph_.sweeps != 0 && context_.takes_turns() &&
           (std::ranges::count(chosen_, true) != 0 ||
            std::ranges::any_of(graph_.steps, IsMemoryNode));
  }

  void WithoutSweeps(Call& call) {
    SkipSweep(stream_);
    if (!call.Succeeds()) return;
    for (std::uint32_t i = 0; i < graph_.steps.size(); ++i) {
      if (IsMemoryNode(graph_.steps[i])) std::ignore = PlanMemoryNode(graph_.steps[i]);
      if (!IsOperation(graph_.steps[i])) continue;
      Report report;
      Describe(i, report);
      session_.link.Send(report);
      if (context_.takes_turns() && i > 0) ++context_.unswept;
    }
  }

  void WithSweeps(Call& call) {
    Turn turn(stream_);
    const bool writes_arrays = std::ranges::any_of(
        Prepare(turn), [](const Buffer* buffer) { return buffer->shadow.has_value(); });
    std::vector<SweepArguments> sweeps;
    for (std::uint32_t i = 0; i < graph_.steps.size(); ++i) {
      sweeps.push_back(PlanStep(i).value_or(SweepArguments{}));
    }
    // Arrays are copied out by the host, so their changes wait for the next catching up.
    if (writes_arrays) context_.unswept += static_cast<std::uint32_t>(graph_.steps.size());
    const CUdeviceptr uploaded = context_.sweeper().Upload(std::as_bytes(std::span(sweeps)));
    CU_CHECK(cuStreamWriteValue64, stream_.handle, graph_.sweeps, uploaded, 0);
    const CUdeviceptr word = graph_.sweeps;
    call();
    // Idle again, so that a launch that is not recorded cannot sweep memory that has since gone.
    CU(cuStreamWriteValue64)(stream_.handle, word, 0, 0);
    for (const SweepArguments& sweep : sweeps) {
      if (call.Succeeds() || sweep.state == nullptr) continue;
      ReportRefusal(context_, sweep.number, call());
      turn.Launch(sweep);
    }
    // The turn must outlast that write, or it could undo the next launch's on another stream.
    if (context_.takes_turns()) turn.Launch(context_.sweeper().Plan(SweepMode::kChanges));
  }

 private:
  // Returns what the graph can reach.
  std::vector<Buffer*> Prepare(Turn& turn) {
    for (const GraphStep& step : graph_.steps) {
      // The driver frees what an earlier launch left, where the program has asked it to.
      const auto* allocation = std::get_if<GraphStep::Allocation>(&step.work);
      Buffer* left = allocation != nullptr ? session_.buffers.At(allocation->address) : nullptr;
      if (left == nullptr) continue;
      if (const auto sweep = session_.buffers.PlanRemoval(*left)) turn.Launch(*sweep);
    }
    return SweepBefore(turn, [this] { return ReachOfAll(); }, watched_);
  }

  std::vector<Buffer*> ReachOfAll() {
    std::vector<Buffer*> reach;
    std::unordered_set<Buffer*> seen;
    for (std::uint32_t i = 0; ReachMatters(session_) && i < graph_.steps.size(); ++i) {
      if (!IsOperation(graph_.steps[i])) continue;
      Report report;
      for (Buffer* buffer : ReachOf(session_, Describe(i, report, /*memory_exists=*/false))) {
        if (seen.insert(buffer).second) reach.push_back(buffer);
      }
    }
    return reach;
  }

  std::optional<SweepArguments> PlanStep(std::uint32_t index) {
    const GraphStep& step = graph_.steps[index];
    if (IsMemoryNode(step)) return PlanMemoryNode(step);
    if (Is<GraphStep::HostFunction>(step)) return PlanHostWrites(stream_, ReachOfAll());
    if (!IsOperation(step)) return {};
    Report report;
    const schema::Operation::Reader operation = Describe(index, report);
    const std::vector<Buffer*> reach = ReachOf(session_, operation);
    std::optional<SweepArguments> sweep;
    // The state before a chosen launch is that after the operation before it.
    const auto next =
        std::find_if(graph_.steps.begin() + index + 1, graph_.steps.end(), IsOperation);
    if (chosen_[index] || (next != graph_.steps.end() && chosen_[next - graph_.steps.begin()])) {
      const std::uint32_t span = std::exchange(context_.unswept, 0);
      sweep = PlanStop(context_, operation, reach, /*everything=*/span > 0);
      report->getStep().setSweep(sweep->number);
      report->getStep().setSpan(span);
    } else {
      ++context_.unswept;
    }
    session_.link.Send(report);
    return sweep;
  }

  std::optional<SweepArguments> PlanMemoryNode(const GraphStep& step) {
    if (const auto* release = std::get_if<GraphStep::Release>(&step.work)) {
      Buffer* buffer = session_.buffers.At(release->address);
      return buffer != nullptr ? session_.buffers.PlanRemoval(*buffer) : std::nullopt;
    }
    const auto [address, size] = std::get<GraphStep::Allocation>(step.work);
    Buffer buffer{.kind = schema::Buffer::Kind::POOL,
                  .address = address,
                  .size = size,
                  .context = &context_,
                  .host_stack = host_stack_};
    if (!context_.records_memory()) {
      session_.buffers.Add(std::move(buffer));
      return {};
    }
    Buffer* const added = &session_.buffers.Insert(std::move(buffer));
    return session_.buffers.PlanJoin(context_, {&added, 1});
  }

  schema::Operation::Reader Describe(std::uint32_t index, Report& report,
                                     bool memory_exists = true) {
    const GraphStep& step = graph_.steps[index];
    schema::Operation::Builder operation = BeginOperation(report, stream_);
    if (const auto* kernel = std::get_if<GraphStep::Kernel>(&step.work)) {
      operation.setLaunch(**kernel->launch);
    } else if (const auto* copy = std::get_if<CopyRequest>(&step.work)) {
      DescribeCopy(session_, *copy, operation);
    } else if (const auto* memset = std::get_if<CUDA_MEMSET_NODE_PARAMS>(&step.work)) {
      DescribeMemset(session_, *memset, operation);
    } else {
      DescribeOpaque(session_, std::get<GraphStep::Opaque>(step.work).what, operation);
    }
    if (memory_exists) CheckPlaces(session_, operation);
    operation.setHostStack(host_stack_);
    schema::GraphNode::Builder node = operation.initGraphNode();
    node.setGraph(graph_.id);
    node.setGraphLaunch(number_);
    node.setNode(index);
    node.setBuiltAt(graph_.built_at);
    node.setAfter(kj::arrayPtr(step.after.data(), step.after.size()));
    return operation;
  }

  GraphMirror& graph_;
  Stream& stream_;
  Context& context_;
  Session& session_;
  const std::uint64_t number_ = graph_.launches++;
  std::vector<bool> chosen_;
  bool watched_ = false;
  std::uint32_t host_stack_ = 0;
};

}  // namespace

void LaunchGraph(Call& call, GraphMirror& graph, Stream& stream) {
  GraphLaunch launch(graph, stream);
  if (launch.NeedsSweeps()) {
    launch.WithSweeps(call);
  } else {
    launch.WithoutSweeps(call);
  }
  stream.context->NoteResult(call());
}

}  // namespace warptape::agent
