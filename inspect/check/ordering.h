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
  // Whether the host has waited for it, so that it precedes all steps to come.
  [[nodiscard]] bool Awaited(StepIndex earlier) const { return Covers(host_, earlier); }

 private:
  // For each stream, the moment before which its steps have finished.
  using Clock = std::map<std::uint32_t, StepIndex>;

  struct Node {
    StepIndex step = 0;
    std::vector<std::uint32_t> after;
  };

  // The stream's clock, once it has waited for all that new work on it implicitly waits for.
  Clock& Enter(std::uint32_t stream);
  // The host waits for that, and streams with nothing else to do are forgotten.
  void Await(const Clock& clock);
  void Join(Clock& clock, const Clock& other) const;
  [[nodiscard]] bool Covers(const Clock& clock, StepIndex step) const;

  const Timeline& run_;
  // It holds for all later work, so the other clocks leave out what it has. They stay small so,
  // even where a program makes a stream for each task.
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
