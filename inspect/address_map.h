// Which buffer holds an address at one step of a timeline.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "inspect/timeline.h"

namespace warptape {

// What cudaMalloc promises, and so the least that an allocator on top of it keeps.
inline constexpr std::uint64_t kAllocatorAlignment = 256;

struct Location {
  BufferIndex buffer = 0;
  std::uint64_t offset = 0;

  friend auto operator<=>(const Location&, const Location&) = default;
};

// A word of a step's arguments that points into a live buffer.
struct Pointer : Location {
  const Parameter* parameter = nullptr;
  std::size_t parameter_index = 0;
  // From the start of the step's arguments.
  std::size_t position = 0;

  [[nodiscard]] const ElementType* type() const {
    return parameter->Pointee(position - parameter->offset);
  }
  // As `show` takes it: "arg2", or inside a struct, "arg2+16".
  [[nodiscard]] std::string Name() const;
};

// The pointer that a place is likeliest reached through, or null where none lies at or below it.
[[nodiscard]] const Pointer* NearestBelow(std::span<const Pointer> pointers, Location place);
// The offset of the next pointer above a place in its buffer, or else the largest number.
[[nodiscard]] std::uint64_t NextAbove(std::span<const Pointer> pointers, Location place);

class AddressMap {
 public:
  explicit AddressMap(const Timeline& timeline) : timeline_(&timeline) {}

  // Takes time in proportion to the allocations and frees passed over, in either direction.
  void MoveTo(StepIndex step);
  [[nodiscard]] std::optional<Location> Find(std::uint64_t address) const;
  // Moves to the step. The result lasts until the next call.
  std::span<const Pointer> PointersOf(StepIndex step);

 private:
  void Update(BufferIndex buffer, StepIndex step);

  const Timeline* timeline_;
  std::size_t allocated_ = 0;
  std::size_t freed_ = 0;
  // Each live buffer by its address, then its index.
  std::map<std::pair<std::uint64_t, BufferIndex>, std::uint64_t> sizes_;
  std::vector<Pointer> pointers_;
};

}  // namespace warptape
