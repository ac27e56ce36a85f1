// Turns a ring's entries into sweep results. A result appears only once its chunks are on the
// tape, and the GPU gets a slot back only then, so a slow disk slows the program and drops nothing.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "formats/device_state.h"
#include "recorder/collector/chunk_queue.h"
#include "recorder/snapshot/ring.h"

namespace warptape::collector {

struct SweepResult {
  std::uint64_t number = 0;
  std::vector<ChunkChange> changes;
  std::uint64_t start_time = 0;
  std::uint64_t end_time = 0;
  std::uint64_t released = 0;  // Ring::released, when it ended.
};

class RingReader {
 public:
  RingReader(Ring& ring, ChunkQueue& chunks, bool keep_bytes)
      : ring_(ring), chunks_(chunks), wants_zeros_(keep_bytes) {}

  // Appends the results that have become ready. Returns whether anything at all happened.
  bool Poll(std::vector<SweepResult>& results);
  // Whether all that was read has been handed on.
  [[nodiscard]] bool idle() const { return waiting_.empty(); }
  // Visits the chunks of the sweeps that have not been.
  void ForEachChunk(const ChunkVisitor& visit) const;

 private:
  struct Waiting {
    std::uint64_t mark;
    Ticket through;
    std::optional<SweepResult> result;
  };

  void Take(const RingEntry& entry);

  Ring& ring_;
  ChunkQueue& chunks_;
  bool wants_zeros_;
  Ticket next_ = 0;
  std::map<std::uint64_t, std::vector<ChunkChange>> open_sweeps_;
  std::deque<Waiting> waiting_;
};

}  // namespace warptape::collector
