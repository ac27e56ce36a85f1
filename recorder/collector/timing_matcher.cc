#include "recorder/collector/timing_matcher.h"

#include "recorder/collector/symbols.h"

namespace warptape::collector {
namespace {

// Past this, one side has stopped reporting, and waiting for it would only take memory.
constexpr std::size_t kMostUnpaired = 500'000;

// Inside a graph, the driver may do a copy or memset with a kernel of its own.
bool IsDriversOwn(std::string_view name, std::uint32_t stream) {
  return stream == 0 && (name.starts_with("memcpy") || name.starts_with("memset"));
}

std::uint64_t BytesMoved(schema::Operation::Reader operation) {
  if (operation.isMemset()) {
    return operation.getMemset().getWidth() * operation.getMemset().getHeight();
  }
  if (!operation.isCopy()) return 0;
  const schema::Copy::Reader copy = operation.getCopy();
  return copy.getWidth() * copy.getHeight() * copy.getDepth();
}

}  // namespace

void TimingMatcher::AddStream(protocol::Stream::Reader stream) {
  cupti_streams_[stream.getDefinition().getId()] = stream.getCuptiId();
}

void TimingMatcher::AddKernel(schema::Kernel::Reader kernel) {
  by_kernel_[kernel.getId()] = &by_name_[kernel.getMangledName().cStr()];
}

void TimingMatcher::AddOperation(OperationId id, schema::Operation::Reader operation) {
  if (operation.getError() != 0) return;
  Counts* kernel =
      operation.isLaunch() ? by_kernel_.at(operation.getLaunch().getKernel()) : nullptr;
  if (kernel != nullptr) ++kernel->agent;
  const std::uint32_t stream = cupti_streams_[operation.getStream()];
  const std::uint64_t bytes = BytesMoved(operation);
  if (stream == 0 || (kernel == nullptr && bytes == 0)) return;
  Pair({.stream = operation.hasGraphNode() ? 0 : stream, .kernel = kernel, .bytes = bytes},
       [&](Unpaired& unpaired) { unpaired.operations.push_back(id); });
}

void TimingMatcher::AddActivities(capnp::List<protocol::Activity>::Reader activities) {
  std::string_view name;
  Counts* named = nullptr;
  for (const protocol::Activity::Reader activity : activities) {
    if (activity.hasName()) {
      name = AsText(activity.getName());
      named = &by_name_[std::string(name)];
    }
    Counts* kernel = activity.getIsKernel() ? named : nullptr;
    if (kernel != nullptr && IsDriversOwn(name, activity.getStream())) continue;
    if (kernel != nullptr) ++kernel->cupti;
    Pair({.stream = activity.getStream(), .kernel = kernel, .bytes = activity.getBytes()},
         [&](Unpaired& unpaired) {
           unpaired.times.emplace_back(activity.getStart(), activity.getEnd());
         });
  }
}

void TimingMatcher::Finish(bool complete) {
  Counts total;
  for (const auto& [name, counts] : by_name_) {
    total.agent += counts.agent;
    total.cupti += counts.cupti;
    if (counts.cupti > counts.agent) {
      keeper_.writer().AddGap(
          schema::Gap::Subject::STATE,
          fmt::format("{} launches of {} ran that CUPTI saw and the recorder did not",
                      counts.cupti - counts.agent, Demangle(name)));
    }
  }
  if (!complete) return;
  if (total.agent > total.cupti) {
    keeper_.writer().AddGap(
        schema::Gap::Subject::TIMING,
        fmt::format("CUPTI reported only {} of {} launches", total.cupti, total.agent));
  }
  Draft<schema::Definition> definition;
  definition->initAudit().setAgentLaunches(total.agent);
  definition->getAudit().setCuptiLaunches(total.cupti);
  keeper_.writer().Define(*definition);
}

void TimingMatcher::Write(OperationId id, std::uint64_t start, std::uint64_t end,
                          schema::Timing::Clock source) {
  // CUPTI leaves the times zero for work that never ended.
  if (start == 0 || end < start) return;
  Draft<schema::Timing> timing;
  timing->setOperation(Number(id));
  timing->setStart(start);
  timing->setDuration(end - start);
  timing->setSource(source);
  keeper_.Add(timing->asReader());
}

template <typename Function>
void TimingMatcher::Pair(const Key& key, Function add) {
  if (unpaired_count_ >= kMostUnpaired) return;
  const auto entry = unpaired_.try_emplace(key).first;
  auto& [operations, times] = entry->second;
  add(entry->second);
  ++unpaired_count_;
  if (operations.empty() || times.empty()) return;
  Write(operations.front(), times.front().first, times.front().second,
        schema::Timing::Clock::CUPTI);
  operations.pop_front();
  times.pop_front();
  unpaired_count_ -= 2;
  if (operations.empty() && times.empty()) unpaired_.erase(entry);
}

}  // namespace warptape::collector
