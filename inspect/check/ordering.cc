#include "inspect/check/ordering.h"

#include <algorithm>
#include <set>

namespace warptape {
namespace {

using StreamKind = schema::Stream::Kind;

// A stream that the tape does not define reads as a legacy one, which orders the most.
schema::Stream::Reader Definition(const Timeline& run, std::uint32_t stream) {
  const auto& streams = run.tape().definitions().streams;
  const auto found = streams.find(stream);
  return found == streams.end() ? schema::Stream::Reader() : found->second;
}

}  // namespace

bool Ordering::Covers(const Clock& clock, StepIndex step) const {
  const auto found = clock.find(run_.steps[step].stream);
  return found != clock.end() && step < found->second;
}

void Ordering::Join(Clock& clock, const Clock& other) const {
  for (const auto& [stream, moment] : other) {
    if (!Awaited(moment - 1)) clock[stream] = std::max(clock[stream], moment);
  }
}

Ordering::Clock& Ordering::Enter(std::uint32_t stream) {
  Clock& clock = streams_[stream];
  std::erase_if(
      clock, [&](const auto& entry) { return entry.first != stream && Awaited(entry.second - 1); });
  const schema::Stream::Reader own = Definition(run_, stream);
  if (own.getKind() == StreamKind::NON_BLOCKING) return clock;
  for (const auto& [id, other_clock] : streams_) {
    const schema::Stream::Reader other = Definition(run_, id);
    if (id != stream && other.getContext() == own.getContext() &&
        other.getKind() != StreamKind::NON_BLOCKING &&
        (own.getKind() == StreamKind::LEGACY || other.getKind() == StreamKind::LEGACY)) {
      Join(clock, other_clock);
    }
  }
  return clock;
}

void Ordering::Await(const Clock& clock) {
  Join(host_, clock);
  const auto awaited = [&](const auto& entry) { return Awaited(entry.second - 1); };
  for (const auto& [stream, moment] : clock) {
    const auto idle = streams_.find(stream);
    if (idle != streams_.end() && std::ranges::all_of(idle->second, awaited)) streams_.erase(idle);
  }
}

void Ordering::Take(schema::Order::Reader order) {
  using Kind = schema::Order::Kind;
  const Kind kind = order.getKind();
  if (kind == Kind::RECORD_EVENT) events_[order.getEvent()] = Enter(order.getStream());
  if (kind == Kind::STREAM_WAITS_FOR_EVENT)
    Join(Enter(order.getStream()), events_[order.getEvent()]);
  if (kind == Kind::HOST_WAITS_FOR_EVENT) Await(events_[order.getEvent()]);
  if (kind == Kind::HOST_WAITS_FOR_STREAM) {
    Await(Clock(Enter(order.getStream())));
    streams_.erase(order.getStream());
  }
  if (kind != Kind::HOST_WAITS_FOR_CONTEXT) return;
  std::erase_if(streams_, [&](const auto& entry) {
    if (Definition(run_, entry.first).getContext() != order.getContext()) return false;
    Join(host_, entry.second);
    return true;
  });
}

void Ordering::Take(StepIndex step, schema::Operation::Reader operation) {
  newest_ = step;
  Enter(operation.getStream())[operation.getStream()] = step + 1;
  const schema::GraphNode::Reader node = operation.getGraphNode();
  const std::pair launch(node.getGraph(), node.getGraphLaunch());
  if (!operation.hasGraphNode() || launch != std::exchange(graph_launch_, launch)) nodes_.clear();
  if (!operation.hasGraphNode()) return;
  if (nodes_.empty()) graph_start_ = step;
  newest_node_ = node.getNode();
  Node& added = nodes_[newest_node_] = {.step = step};
  for (const std::uint32_t before : node.getAfter()) added.after.push_back(before);
}

bool Ordering::Settled(StepIndex earlier) const {
  const std::uint32_t stream = run_.steps[earlier].stream;
  const std::uint32_t own = run_.steps[newest_].stream;
  // The nodes of a graph share a stream, but only their dependencies order them.
  if (stream == own) return nodes_.empty() || earlier < graph_start_;
  return Awaited(earlier) || Covers(streams_.at(own), earlier);
}

bool Ordering::Precedes(StepIndex earlier) const {
  if (Settled(earlier)) return true;
  if (run_.steps[earlier].stream != run_.steps[newest_].stream) return false;
  std::vector<std::uint32_t> open{newest_node_};
  std::set<std::uint32_t> seen;
  while (!open.empty()) {
    const auto node = nodes_.find(open.back());
    open.pop_back();
    // A node that is no operation is not on the tape, and could lead anywhere.
    if (node == nodes_.end() || node->second.step == earlier) return true;
    if (node->second.step < earlier) continue;
    for (const std::uint32_t before : node->second.after) {
      if (seen.insert(before).second) open.push_back(before);
    }
  }
  return false;
}

}  // namespace warptape
