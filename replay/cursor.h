// Walks a tape from one operation to the next, with all that the GPU held just before it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "formats/tape.h"
#include "replay/stage/plain.h"

namespace warptape::replay {

class Cursor {
 public:
  explicit Cursor(const Tape& tape) : tape_(&tape), events_(tape) {}

  // Moves forward to the next operation, or to that one. False at the end of the tape.
  [[nodiscard]] bool Next();
  void MoveTo(OperationId id);

  [[nodiscard]] const Tape& tape() const { return *tape_; }
  [[nodiscard]] OperationId id() const { return events_.operation_id(); }
  [[nodiscard]] schema::Operation::Reader operation() const {
    return events_.event().getOperation();
  }
  [[nodiscard]] std::uint32_t context() const;
  [[nodiscard]] const DeviceState& state() const { return state_; }
  // The buffers that have come, gone or gained a view since `seen` was last passed here, in order
  // of their numbers. It starts at 0.
  [[nodiscard]] std::vector<BufferId> TouchedSince(std::size_t& seen) const;
  // The textures and surfaces whose memory is live, by their handles.
  [[nodiscard]] std::vector<ViewObject> Views() const;
  // Whether memory was swept after the last operation that could have changed it.
  [[nodiscard]] bool swept() const { return swept_; }

  struct OwnStop {
    StopId id{};
    Held<schema::Stop> stop;
  };
  // The operation's ordinary stop, if it has one.
  [[nodiscard]] std::optional<OwnStop> FindStop() const;
  // Whether its stop comes only after another operation. It may read the rest of the tape.
  [[nodiscard]] bool HasLateStop() const;

 private:
  void AddView(schema::View::Reader view);

  const Tape* tape_;
  EventStream events_;
  bool at_operation_ = false;
  DeviceState state_;
  std::vector<BufferId> touched_;
  bool swept_ = true;
  // Each with the buffer that it was made for.
  std::map<std::uint64_t, std::pair<BufferId, ViewObject>> views_;
};

// Whether kernels of that module, in that context, know the buffer by its name.
[[nodiscard]] bool IsGlobalOf(schema::Buffer::Reader buffer, std::uint32_t module,
                              std::uint32_t context);

// Parts of a tape as plain values.
[[nodiscard]] Settings SettingsOf(capnp::List<schema::View::Setting>::Reader settings);
[[nodiscard]] KernelCall CallOf(const Definitions& definitions, schema::Launch::Reader launch);
[[nodiscard]] Gpu GpuOf(const Definitions& definitions, std::uint32_t context);

}  // namespace warptape::replay
