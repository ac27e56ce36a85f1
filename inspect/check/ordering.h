// Which operations the program's own streams, events and waits put in order, by vector clocks.
//
// The host counts as one thread. A tape does not show its locks, and assuming that they are there
// can only miss a race, never invent one.
#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "inspect/timeline.h"

namespace warptape {

class Ordering {
 public:
  explicit Ordering(const Timeline& run) : run_(run) {}

  // Takes the tape's events in order.
  void Take(schema::Order::Reader order);
  void Take(StepIndex step, schema::Operation::Reader operation);

  // Whether `earlier` must finish before the newest step starts.
  [[nodiscard]] bool Precedes(StepIndex earlier) const;
  // Whether that holds for all that its stream ran before it too.
  [[nodiscard]] bool Settled(StepIndex earlier) const;

 private:
  // For each stream, the moment before which its steps have finished.
  using Clock = std::map<std::uint32_t, StepIndex>;

  struct Node {
    StepIndex step = 0;
    std::vector<std::uint32_t> after;
  };

  // The stream's clock, once it has waited for all that new work on it implicitly waits for.
  Clock& Enter(std::uint32_t stream);

  const Timeline& run_;
  Clock host_;
  std::map<std::uint32_t, Clock> streams_;
  std::unordered_map<std::uint32_t, Clock> events_;
  StepIndex newest_ = 0;
  // The nodes so far of the graph launch that the newest step is in, and its first step.
  std::pair<std::uint32_t, std::uint64_t> graph_launch_;
  std::map<std::uint32_t, Node> nodes_;
  std::uint32_t newest_node_ = 0;
  StepIndex graph_start_ = 0;
};

}  // namespace warptape
