#include "inspect/check/ordering.h"

#include <algorithm>
#include <set>

namespace warptape {
namespace {

using StreamKind = schema::Stream::Kind;

void Join(std::map<std::uint32_t, StepIndex>& clock,
          const std::map<std::uint32_t, StepIndex>& other) {
  for (const auto& [stream, moment] : other) clock[stream] = std::max(clock[stream], moment);
}

// A stream that the tape does not define reads as a legacy one, which orders the most.
schema::Stream::Reader Definition(const Timeline& run, std::uint32_t stream) {
  const auto& streams = run.tape().definitions().streams;
  const auto found = streams.find(stream);
  return found == streams.end() ? schema::Stream::Reader() : found->second;
}

}  // namespace

Ordering::Clock& Ordering::Enter(std::uint32_t stream) {
  Clock& clock = streams_[stream];
  Join(clock, host_);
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

void Ordering::Take(schema::Order::Reader order) {
  using Kind = schema::Order::Kind;
  const Kind kind = order.getKind();
  if (kind == Kind::RECORD_EVENT) events_[order.getEvent()] = Enter(order.getStream());
  if (kind == Kind::STREAM_WAITS_FOR_EVENT)
    Join(Enter(order.getStream()), events_[order.getEvent()]);
  if (kind == Kind::HOST_WAITS_FOR_EVENT) Join(host_, events_[order.getEvent()]);
  if (kind == Kind::HOST_WAITS_FOR_STREAM) Join(host_, Enter(order.getStream()));
  if (kind != Kind::HOST_WAITS_FOR_CONTEXT) return;
  for (const auto& [id, clock] : streams_) {
    if (Definition(run_, id).getContext() == order.getContext()) Join(host_, clock);
  }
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
  const Clock& clock = streams_.at(own);
  const auto found = clock.find(stream);
  return found != clock.end() && earlier < found->second;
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
