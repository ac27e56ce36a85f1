// The end of a timeline: the events of the last launches, and the state that they start from.
// Operations keep the numbers that they have in the whole run until the window is written.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>

#include "formats/tape_writer.h"
#include "recorder/collector/record_copy.h"
#include "recorder/collector/scratch_file.h"

namespace warptape::collector {

class Window {
 public:
  struct Limits {
    std::uint64_t launches = 0;
    // Where launches have stops, only those count: a program runs far ahead of one that fails.
    bool has_stops = true;
    std::size_t memory = 0;
  };
  // It starts after `before`, in the state `base`.
  Window(Limits limits, DeviceState base, Counts before)
      : limits_(limits), base_(std::move(base)), before_(before), operations_(before.operations) {}

  void Add(schema::Event::Reader event, bool awaits_stop);
  void Add(schema::Timing::Reader timing);
  // Drops the older half of the stops. False where there is only one.
  bool Halve();

  // The operation of a stop that is about to be added.
  [[nodiscard]] std::optional<schema::Operation::Reader> OperationOf(
      schema::Stop::Reader stop) const;
  // Every chunk that the base or an event names, some more than once.
  void ForEachChunk(const ChunkVisitor& visit) const;

  // Writes it as a timeline of its own.
  void WriteTo(TapeWriter& writer) const;
  // In that timeline; nothing for an operation that was dropped.
  [[nodiscard]] std::optional<OperationId> Renumbered(OperationId id) const;

  // What came before its first event.
  [[nodiscard]] const Counts& before() const { return before_; }
  [[nodiscard]] bool dropped_any() const { return dropped_any_; }

 private:
  using Event = RecordCopy<schema::Event>;
  struct Entry {
    Event event;
    std::uint64_t operation = 0;  // Its own number, or its stop's operation's.
    bool awaits_stop = false;
    bool counts = false;
  };

  void DropOldest();
  void Remember(Event event);
  void WriteBase(TapeWriter& writer) const;
  void WriteStop(const Entry& entry, TapeWriter& writer) const;

  const Limits limits_;
  DeviceState base_;
  Counts before_;
  bool dropped_any_ = false;
  // What still holds from before the first event: operations whose stops had not come, open NVTX
  // ranges, and two generations of views.
  std::map<std::uint64_t, Event> running_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, Event> ranges_;
  std::map<Bytes, Event> views_;
  std::map<Bytes, Event> older_views_;

  std::deque<Entry> entries_;
  std::map<std::uint64_t, Event> awaiting_;
  std::map<std::uint64_t, RecordCopy<schema::Timing>> timings_;
  std::uint64_t operations_;
  std::uint64_t launches_ = 0;
  std::uint64_t stops_ = 0;
  std::size_t memory_ = 0;
};

}  // namespace warptape::collector
