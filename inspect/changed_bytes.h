// Which bytes a step changed. A tape says only which chunks, so this reads them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "inspect/timeline.h"

namespace warptape {

struct ByteRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] bool empty() const { return begin >= end; }
  [[nodiscard]] ByteRange Within(const ByteRange& other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  friend auto operator<=>(const ByteRange&, const ByteRange&) = default;
};

// From the first byte in which they differ to the last. They have one size.
[[nodiscard]] ByteRange DifferingHull(ByteView a, ByteView b);

// Calls `visit(offset, before, after)` for each piece of `range` in a chunk that the step changed,
// until it returns false. Returns why not, where the tape lacks the bytes.
std::optional<Gap> ForEachChangedPiece(
    const Timeline& timeline, StepIndex step, BufferIndex buffer, ByteRange range,
    const std::function<bool(std::uint64_t, ByteView, ByteView)>& visit);

// From the first changed byte in `range` to the last. Without the bytes, from chunk to chunk.
[[nodiscard]] ByteRange ChangedHull(const Timeline& timeline, StepIndex step, BufferIndex buffer,
                                    ByteRange range);

}  // namespace warptape
