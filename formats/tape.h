// An open tape. Opening reads only the index and the definitions; the timeline and the chunks are
// read when asked for, and damage in them shows then. Safe to use from many threads.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "formats/chunk_reader.h"
#include "formats/definitions.h"
#include "formats/device_state.h"

namespace warptape {

// A stop with all that it refers to.
struct StopView {
  StopId id{};
  Held<schema::Stop> stop;
  OperationId operation_id{};
  Held<schema::Operation> operation;
  DeviceState state;
};

// What a reader does about damage to a part that the rest of the tape can do without.
struct Salvage {
  // Hears of the damage. Such a chunk then reads as a gap, such definitions become one, and such
  // timings are left out. Without this, the damage is thrown.
  std::function<void(std::string_view)> tell;
  // For a reader that needs an unbroken timeline: the tape ends where that breaks, as if cut there.
  bool end_at_damage = false;
};

class EventStream;

class Tape {
 public:
  // Also takes an archived tape's name: see LocateTape.
  explicit Tape(const std::filesystem::path& path, Salvage salvage = {});
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  Tape(Tape&&) = delete;
  Tape& operator=(Tape&&) = delete;
  ~Tape() = default;

  [[nodiscard]] const std::string& name() const { return file_.name(); }
  [[nodiscard]] const File& file() const { return file_; }
  // Its gaps include one for a tape that is cut short.
  [[nodiscard]] const Definitions& definitions() const { return definitions_; }
  [[nodiscard]] const Counts& counts() const { return counts_; }
  // Whether the recording ran to its end, and all of it is here. It may still have gaps.
  [[nodiscard]] bool complete() const { return complete_; }

  // These throw kUsage for a number that is not on the tape.
  [[nodiscard]] StopView At(StopId id) const;
  [[nodiscard]] Held<schema::Operation> operation(OperationId id) const;
  [[nodiscard]] DeviceState StateBefore(OperationId id) const;
  // A stream that stands at that event. It reads one frame, and builds no state.
  [[nodiscard]] EventStream EventsAt(OperationId id) const;
  [[nodiscard]] EventStream EventsAt(StopId id) const;

  // Chunks that this tape lacks are read from there from now on. It must outlive this.
  void BorrowChunksFrom(const Tape& lender) { lender_ = &lender; }

  // Each fills `out`, or returns why the tape lacks those bytes.
  [[nodiscard]] std::optional<Gap> ReadChunk(const Fingerprint& fingerprint,
                                             std::span<std::byte> out) const;
  [[nodiscard]] std::optional<Gap> Read(const BufferState& buffer, std::uint64_t offset,
                                        std::span<std::byte> out) const;
  [[nodiscard]] std::optional<Gap> Read(schema::Blob::Reader blob, Bytes& out) const;
  // From the `size` bytes that `chunks` name. The range must lie within them.
  [[nodiscard]] std::optional<Gap> ReadRange(std::span<const Fingerprint> chunks,
                                             std::uint64_t size, std::uint64_t offset,
                                             std::span<std::byte> out) const;

  // In no particular order. An operation has at most one.
  void ForEachTiming(const std::function<void(schema::Timing::Reader)>& visit) const;

 private:
  friend class EventStream;

  struct Batch {
    std::uint64_t offset = 0;
    Counts before;
    // The offset of the key frame that comes just before it, if one does.
    std::optional<std::uint64_t> key_frame;
  };

  // Gives how many of the index's sections come before the first one that breaks the timeline.
  std::size_t LoadDefinitions();
  // Throws `error`, unless it is damage and someone is there to hear of it.
  void PassOver(const Error& error) const;
  // The batch that holds stop or operation number `number`.
  [[nodiscard]] std::size_t BatchWith(std::uint64_t Counts::* field, std::uint64_t number) const;
  [[nodiscard]] EventStream EventsAt(std::uint64_t Counts::* field, std::uint64_t number) const;
  // Replays from the nearest intact key frame up to that stop or operation, and returns it
  // unapplied.
  struct Found;
  [[nodiscard]] Found Seek(std::uint64_t Counts::* field, std::uint64_t number) const;

  Salvage salvage_;
  mutable std::mutex told_mutex_;
  mutable std::set<std::string> told_;

  File file_;
  TapeIndex index_;
  ChunkReader chunks_{file_, index_};
  const Tape* lender_ = nullptr;
  Definitions definitions_;
  Counts counts_;
  std::vector<Batch> batches_;
  bool complete_ = false;
};

// Walks a tape's timeline in order. Pass each event to a DeviceState to follow the memory.
class EventStream {
 public:
  explicit EventStream(const Tape& tape) : EventStream(tape, 0) {}

  // Moves to the next event, or returns false at the end.
  [[nodiscard]] bool Next() { return Advance(false); }
  // The same, but passes over damaged frames where the tape's Salvage allows.
  [[nodiscard]] bool NextIntact() { return Advance(true); }
  // How many frames that has passed over so far.
  [[nodiscard]] std::size_t frames_lost() const { return frames_lost_; }

  // Lasts until the next move; `held` lasts for good.
  [[nodiscard]] schema::Event::Reader event() const { return event_; }
  [[nodiscard]] Held<schema::Event> held() const { return {records_, event_}; }
  // How many of each have come so far, this event included.
  [[nodiscard]] const Counts& counts() const { return counts_; }
  // At a stop: its number.
  [[nodiscard]] StopId stop_id() const { return StopId{counts_.stops - 1}; }
  // At an operation or a stop: the number of that operation, or of the stop's.
  [[nodiscard]] OperationId operation_id() const;

 private:
  friend class Tape;
  EventStream(const Tape& tape, std::size_t batch);
  [[nodiscard]] bool Advance(bool pass_over_damage);

  const Tape* tape_;
  std::size_t next_batch_;
  std::shared_ptr<const Records> records_;
  std::size_t next_record_ = 0;
  std::size_t frames_lost_ = 0;
  schema::Event::Reader event_;
  Counts counts_;
};

}  // namespace warptape
