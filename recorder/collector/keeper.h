// Decides what of a run reaches its tape. Normally that is everything, at once. Otherwise chunks
// wait in a scratch file, and only those that the last launches need are written, at the end:
//
//   keeping the last launches   the events wait too, and the tape starts where the window does
//   past the size limit         the events go on to the tape, so every stop has its fingerprints
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <optional>

#include "recorder/collector/chunk_queue.h"
#include "recorder/collector/window.h"

namespace warptape::collector {

// Shared by the tapes of a recording.
struct SizeBudget {
  std::uint64_t limit = std::numeric_limits<std::uint64_t>::max();
  std::atomic<std::uint64_t> used = 0;
};

struct Keeping {
  schema::Level level = schema::Level::FULL;
  std::uint64_t last = 0;  // 0 to keep all.
  std::filesystem::path folder;
  std::size_t window_memory = std::size_t{128} << 20;
  std::uint64_t spare_disk = std::uint64_t{256} << 20;
  // Events are written after this many bytes of chunks, which might otherwise fill the disk first.
  std::uint64_t flush_bytes = std::uint64_t{16} << 20;
};

class Keeper {
 public:
  Keeper(TapeWriter& writer, SizeBudget& budget, Keeping keeping);

  // `awaits_stop` is for an operation whose stop will come, unless the program ends first.
  void Add(schema::Event::Reader event, bool awaits_stop = false);
  void Add(schema::Timing::Reader timing);
  // Of the whole run so far.
  [[nodiscard]] const Counts& counts() const { return holds_events() ? counts_ : writer_.counts(); }
  [[nodiscard]] const DeviceState& state() const {
    return holds_events() ? state_ : writer_.state();
  }
  // For definitions and their blobs, which are always kept.
  [[nodiscard]] TapeWriter& writer() { return writer_; }

  // Visits the chunks of the sweeps whose stops have not been added.
  using InFlight = std::function<void(const ChunkVisitor&)>;
  // Call before the first chunk, and then often: it steers the chunks, and frees scratch room.
  void Tend(ChunkQueue& chunks, const InFlight& in_flight);
  // Writes what was held back, once no chunk is on its way. Later calls do nothing.
  void Close(WorkerPool& workers);
  // After that: an operation's number on the tape, if it is there.
  [[nodiscard]] std::optional<OperationId> OnTape(OperationId id) const;

  // When keeping the last launches, this sees each launch stop while state() is the one before it.
  // Returning true makes that stop the tape's last.
  std::function<bool(schema::Operation::Reader, schema::Stop::Reader)> is_last;
  [[nodiscard]] bool ended() const { return ended_; }

  // Null while chunks go straight to the tape.
  [[nodiscard]] const ScratchFile* scratch() const { return scratch_ ? &*scratch_ : nullptr; }
  [[nodiscard]] bool past_limit() const { return window_ && !holds_events(); }

 private:
  [[nodiscard]] bool holds_events() const { return keeping_.last != 0; }
  void OpenWindow(std::uint64_t launches);
  void Hold(schema::Event::Reader event, bool awaits_stop);
  bool IsOverBudget();
  void Collect(const InFlight& in_flight);
  void AddGaps();

  TapeWriter& writer_;
  SizeBudget& budget_;
  const Keeping keeping_;
  std::uint64_t charged_ = 0;
  std::uint64_t next_charge_ = 0;
  std::uint64_t next_flush_ = keeping_.flush_bytes;

  std::optional<Window> window_;
  std::optional<ScratchFile> scratch_;
  Counts opened_at_;
  Counts counts_;
  DeviceState state_;
  std::uint64_t live_ = 0;
  std::uint64_t most_live_ = 0;
  std::size_t next_collection_ = 0;
  bool ended_ = false;
  bool closed_ = false;
};

}  // namespace warptape::collector
