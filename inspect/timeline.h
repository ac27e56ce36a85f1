// A tape's whole timeline in memory, so that any buffer can be read as it was at any moment.
//
// Following a DeviceState was rejected: two runs order their work differently, so a diff has to
// look back and ahead. This costs about 50 bytes a step and 36 a changed chunk, plus arguments.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "inspect/contents.h"
#include "inspect/signature.h"
#include "inspect/step_name.h"

namespace warptape {

// A place in Timeline::steps. As a moment, it is just before that step.
using StepIndex = std::uint32_t;
// A place in Timeline::buffers.
using BufferIndex = std::uint32_t;
inline constexpr std::uint32_t kNoIndex = UINT32_MAX;

enum class Action : std::uint8_t { kLaunch, kUpload, kDownload, kCopy, kMemset, kOpaque };

// What a step runs. A copy or a memset is treated as a kernel whose arguments are a Transfer.
struct Routine {
  Action action = Action::kLaunch;
  Signature signature;
  // Equal for routines of one stable name, in any tape.
  std::uint64_t key = 0;
  schema::Kernel::Reader kernel;

  [[nodiscard]] bool is_transfer() const {
    return action != Action::kLaunch && action != Action::kOpaque;
  }
};

struct Transfer {
  struct End {
    // Zero on the host and in an array.
    std::uint64_t address = 0;
    std::uint64_t row_pitch = 0;
    std::uint64_t slice_pitch = 0;
  };
  End to;
  End from;
  std::uint64_t width = 0;
  std::uint64_t height = 0;
  std::uint64_t depth = 0;
  std::uint64_t value = 0;

  // From the first byte to the last, with any padding between rows.
  [[nodiscard]] std::uint64_t Extent(const End& end) const {
    if (height == 0 || depth == 0) return 0;
    return width + ((height - 1) * end.row_pitch) + ((depth - 1) * end.slice_pitch);
  }
};

// Grid, block and cluster, three numbers each, then the dynamic shared memory.
using LaunchShape = std::array<std::uint32_t, 10>;

// An operation that the driver accepted.
struct Step {
  std::uint64_t arguments_at = 0;
  std::uint32_t arguments_size = 0;
  std::uint32_t operation = 0;
  std::uint32_t stop = kNoIndex;
  std::uint32_t routine = 0;
  std::uint32_t shape = 0;
  std::uint32_t stream = 0;
  std::uint32_t thread = 0;
  std::uint32_t first_change = 0;
  std::uint32_t change_count = 0;
  // Work that ran at the same time may have made its changes.
  bool overlapped = false;
  // Earlier steps that have no stop may have.
  bool spans = false;
  // Its stop lacks the contents of a buffer that it was given.
  bool unread = false;
  bool in_graph = false;
};

struct StepChange {
  Fingerprint fingerprint;
  BufferIndex buffer = 0;
  std::uint32_t chunk = 0;
  StepIndex step = 0;
};

struct Allocation {
  BufferId id{};
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  // It is live for the steps from `born` up to `freed`.
  StepIndex born = 0;
  StepIndex freed = kNoIndex;
  std::string name;
  schema::Buffer::Kind kind{};
  std::uint32_t host_stack = 0;
  bool initialised = false;
  // Empty where its contents are not recorded.
  std::vector<Fingerprint> baseline;
  // For each chunk, its places in Timeline::changes. Empty until the first change.
  std::vector<std::vector<std::uint32_t>> history;

  // What everything that declares a type for it agrees on.
  const ElementType* type = nullptr;
  // One bit for each routine and parameter that was given it. Zero where none was.
  std::uint64_t role = 0;
  bool kernel_argument = false;
  // A caching allocator seems to hand out its parts, so an offset into it means little.
  bool slab = false;

  [[nodiscard]] bool LiveAt(StepIndex step) const { return born <= step && step < freed; }
  // As `show` takes it, and as a sentence does.
  [[nodiscard]] std::string Name() const {
    return name.empty() ? std::to_string(Number(id)) : name;
  }
  [[nodiscard]] std::string Label() const { return name.empty() ? "buffer " + Name() : name; }
};

struct HaltAt {
  StepIndex step = 0;
  StopId id{};
  Held<schema::Stop> stop;
};

// An NVTX range, which holds the operations from `begin` up to `end`.
struct MarkedRange {
  std::uint32_t begin = 0;
  std::uint32_t end = kNoIndex;
  // Zero for one that covers every thread.
  std::uint32_t thread = 0;
  std::string name;
};

class Timeline {
 public:
  // The tape must outlive it. Throws kDamaged.
  explicit Timeline(const Tape& tape);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;

  [[nodiscard]] const Tape& tape() const { return *tape_; }
  [[nodiscard]] StepIndex end() const { return static_cast<StepIndex>(steps.size()); }
  [[nodiscard]] const Routine& routine(StepIndex step) const {
    return routines[steps[step].routine];
  }
  [[nodiscard]] ByteView arguments(StepIndex step) const {
    return ByteView(argument_bytes).subspan(steps[step].arguments_at, steps[step].arguments_size);
  }
  [[nodiscard]] Transfer transfer(StepIndex step) const { return Load<Transfer>(arguments(step)); }

  // By buffer, then chunk.
  template <typename Visit>
  void ForEachChange(StepIndex step, Visit visit) const {
    for (std::uint32_t i = 0; i < steps[step].change_count; ++i) {
      visit(changes[steps[step].first_change + i]);
    }
  }

  // The buffer's contents must have been recorded.
  [[nodiscard]] Fingerprint ChunkAt(BufferIndex buffer, std::uint64_t chunk,
                                    StepIndex moment) const;
  // It must not outlive this timeline.
  [[nodiscard]] Contents ContentsAt(BufferIndex buffer, StepIndex moment) const;
  // kNoIndex for an operation that the driver refused.
  [[nodiscard]] StepIndex StepOf(OperationId operation) const;
  // Takes time in proportion to the tape.
  [[nodiscard]] StepName NameOf(StepIndex step) const;

  std::vector<Step> steps;
  std::deque<Routine> routines;
  std::vector<LaunchShape> shapes;
  Bytes argument_bytes;
  std::deque<StepChange> changes;
  // In the order of their allocation.
  std::deque<Allocation> buffers;
  // In the order of their freeing.
  std::vector<BufferIndex> frees;
  std::vector<HaltAt> halts;
  // In the order of their beginning.
  std::deque<MarkedRange> ranges;
  // By their opaque bytes, then by the moment from which they hold.
  std::map<std::string, std::map<StepIndex, Held<schema::View>>, std::less<>> views;
  // Those of globals, which their Allocations point to.
  std::deque<ElementType> declared_types;

 private:
  const Tape* tape_;
};

}  // namespace warptape
