// Every operation, stop and NVTX range of a tape, in the order in which a person steps through
// them.
//
// A Timeline was rejected for this: it keeps arguments and changes too, which takes several times
// as long to load, and it has no timings or ranges. This costs 36 bytes an operation.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/tape.h"

namespace warptape::viewer {

// A stop, or an operation that has none.
struct Moment {
  OperationId operation{};
  std::optional<StopId> stop;

  friend bool operator==(const Moment&, const Moment&) = default;
};

enum class Direction : bool { kBack, kForward };

class Outline {
 public:
  static constexpr std::uint32_t kNone = UINT32_MAX;

  // A kernel, or a kind of copy.
  struct Activity {
    std::string name;
    std::string short_name;
    bool is_launch = false;
    OperationId first{};
    std::uint64_t count = 0;
  };
  struct Entry {
    // From the first start. An operation without a time stands at the end of the one before it.
    std::uint64_t start = 0;
    std::uint64_t duration : 63 = 0;
    std::uint64_t timed : 1 = 0;
    // Places in `activities` and `streams`.
    std::uint32_t activity = 0;
    std::uint32_t stream = 0;
    // The stop after it.
    std::uint32_t stop = kNone;
    // Among those of its activity, from 1.
    std::uint32_t ordinal = 0;
  };
  struct Halt {
    Moment moment;
    schema::Stop::Kind kind{};
    std::string location;
    // Where the thread that stopped was.
    std::string function;
    std::string file;
    std::uint32_t line = 0;
  };
  struct Range {
    // A place in `range_names`.
    std::uint32_t name = 0;
    std::uint32_t thread = 0;
    // The operations issued inside it. There is at least one.
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
    // Ranges that are open at once have different rows.
    std::uint32_t row = 0;
  };

  // Throws kDamaged.
  explicit Outline(const Tape& tape);

  // The operation's own stop, or where it never finished, its last halt.
  [[nodiscard]] Moment EndOf(OperationId operation) const;
  [[nodiscard]] std::span<const Halt> HaltsIn(OperationId operation) const;
  // Null for any moment but a halt.
  [[nodiscard]] const Halt* HaltAt(const Moment& moment) const;
  // Its halts and its stop, in the order of stepping.
  [[nodiscard]] std::vector<Moment> MomentsIn(OperationId operation) const;
  // Outermost first. Ranges that a program never closes pile up, so only the innermost are given.
  [[nodiscard]] std::vector<std::string> RangesAround(OperationId operation,
                                                      std::uint32_t thread) const;

  // Halts come before their launch's own stop, wherever the tape has them. Operations without a
  // stop are passed over, unless the tape has no stop but halts.
  [[nodiscard]] std::optional<Moment> Step(const Moment& from, Direction direction) const;
  // Where stepping in that direction ends.
  [[nodiscard]] std::optional<Moment> Last(Direction direction) const;
  [[nodiscard]] std::optional<Moment> NextHalt(const Moment& from, Direction direction) const;
  // The next operation of the same activity.
  [[nodiscard]] std::optional<Moment> NextAlike(const Moment& from, Direction direction) const;

  // By operation.
  std::vector<Entry> entries;
  std::vector<Activity> activities;
  std::vector<std::uint32_t> streams;
  // By operation, then stop.
  std::vector<Halt> halts;
  // By their beginning.
  std::vector<Range> ranges;
  std::vector<std::string> range_names;
  // The end of the operation that ends last.
  std::uint64_t duration = 0;
  // As OperationTimes gives them.
  std::vector<std::string> distortions;

 private:
  // The first moment in that direction, from this operation on. It may lie outside the tape.
  [[nodiscard]] std::optional<Moment> Seek(std::uint64_t operation, Direction direction) const;

  bool has_ordinary_stops_ = false;
  // The operations that stepping does not pass over.
  std::vector<std::uint32_t> visited_;
};

}  // namespace warptape::viewer
