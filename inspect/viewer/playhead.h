// A place on a tape that moves both ways, in time proportional to what changes on the way.
//
// Tape::At for each step was rejected: it rebuilds every buffer from a key frame, which takes a
// tenth of a second and 60 MB where 100,000 are live. So does a jump here, but only a jump.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "inspect/viewer/outline.h"

namespace warptape::viewer {

class Playhead {
 public:
  // The tape must outlive it.
  explicit Playhead(const Tape& tape) : tape_(&tape) {}

  // Where there is a stop, its operation need not be given. Throws kUsage or kDamaged.
  void MoveTo(const Moment& moment);
  [[nodiscard]] bool IsAt(const Moment& moment) const;
  // As Tape::At gives it, but BufferState::written is not kept up. At an operation without a stop,
  // it has an empty stop and the state before the operation.
  [[nodiscard]] const StopView& view() const { return view_; }
  // How often it has had to start from a key frame.
  [[nodiscard]] std::uint64_t jumps() const { return jumps_; }

 private:
  // What takes an event back.
  struct Undo {
    std::vector<ChunkChange> chunks;
    std::vector<BufferState> buffers;
  };
  struct Entry {
    Held<schema::Event> event;
    // With this event.
    Counts counts;
    std::uint64_t bytes = 0;
    Undo undo;
  };
  // The stop or the operation of that number.
  struct Mark {
    std::uint64_t Counts::* field;
    std::uint64_t number;
  };

  // Its place in the window, which grows by about `most_bytes` at most to reach it.
  std::optional<std::size_t> Find(Mark mark, std::uint64_t most_bytes);
  // The same, in a new window that starts a little before the operation.
  std::size_t Jump(Mark mark, OperationId operation);
  void Read();
  void Wind(std::size_t applied);
  [[nodiscard]] Undo UndoOf(schema::Stop::Reader stop) const;
  void Revert(Undo undo);
  void Trim();

  const Tape* tape_;
  StopView view_;
  std::optional<Moment> moment_;
  // Consecutive events, of which the state has taken the first `applied_`, and then perhaps a halt.
  std::deque<Entry> window_;
  std::size_t applied_ = 0;
  Undo halt_;
  std::uint64_t bytes_ = 0;
  // At the window's last event.
  std::optional<EventStream> events_;
  std::uint64_t jumps_ = 0;
};

}  // namespace warptape::viewer
