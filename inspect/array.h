// Typed elements of a buffer at a stop, chosen as a user names them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "inspect/contents.h"
#include "inspect/element_type.h"

namespace warptape {

class DebugTypes;

struct ArrayRequest {
  // `argN`, a name, a buffer's number, a device address, `shared` or `local`.
  std::string buffer;
  std::optional<std::string> type;
  // In elements.
  std::uint64_t offset = 0;
  std::optional<std::uint64_t> count;
  Shape shape;
  // Whose shared or local memory, as BLOCK:THREAD. Otherwise that of the thread that stopped.
  std::optional<std::string> thread;
};

struct Array {
  std::string name;
  // Absent for shared memory and files.
  std::optional<BufferId> buffer;
  Contents contents;
  // Where its first element lies in `contents`, and the index that the user knows it by.
  std::uint64_t start = 0;
  std::uint64_t first_index = 0;
  std::uint64_t count = 0;
  ElementType type;
  // Nothing declared the type, so it is a guess from the bytes.
  bool inferred = false;
  Shape shape;

  // Calls `visit` with each run of whole elements, in order. Throws where the tape lacks them.
  void ForEachPiece(const std::function<void(ByteView)>& visit) const;
};

// A negative number counts from the end. Throws kUsage.
[[nodiscard]] StopId StopNumbered(const Tape& tape, std::int64_t number);

// Whether the stop knows what the buffer held.
[[nodiscard]] bool WasRead(const StopView& stop, const BufferState& buffer);

// Throws kUsage, naming what there is to choose from. `known` is as for ArgumentsAt, and
// `owner`, of the stop, as for Contents.
[[nodiscard]] Array SelectArray(const Tape& tape, const StopView& stop, const ArrayRequest& request,
                                DebugTypes* known = nullptr,
                                std::shared_ptr<const void> owner = nullptr);
[[nodiscard]] Array OpenNpy(const std::filesystem::path& path);

}  // namespace warptape
