#include "inspect/address_map.h"

namespace warptape {

std::string Pointer::Name() const {
  return parameter->size == 8
             ? fmt::format("arg{}", parameter_index)
             : fmt::format("arg{}+{}", parameter_index, position - parameter->offset);
}

const Pointer* NearestBelow(std::span<const Pointer> pointers, Location place) {
  const auto rank = [](const Pointer& pointer) {
    return std::pair(pointer.offset, !pointer.parameter->is_const);
  };
  const Pointer* nearest = nullptr;
  for (const Pointer& pointer : pointers) {
    if (pointer.buffer != place.buffer || pointer.offset > place.offset) continue;
    if (nearest == nullptr || rank(pointer) > rank(*nearest)) nearest = &pointer;
  }
  return nearest;
}

std::uint64_t NextAbove(std::span<const Pointer> pointers, Location place) {
  std::uint64_t next = UINT64_MAX;
  for (const Pointer& pointer : pointers) {
    if (pointer.buffer == place.buffer && pointer.offset > place.offset)
      next = std::min(next, pointer.offset);
  }
  return next;
}

void AddressMap::MoveTo(StepIndex step) {
  const auto& buffers = timeline_->buffers;
  const auto& frees = timeline_->frees;
  while (allocated_ < buffers.size() && buffers[allocated_].born <= step) {
    Update(static_cast<BufferIndex>(allocated_++), step);
  }
  while (allocated_ > 0 && buffers[allocated_ - 1].born > step) {
    Update(static_cast<BufferIndex>(--allocated_), step);
  }
  while (freed_ < frees.size() && buffers[frees[freed_]].freed <= step) {
    Update(frees[freed_++], step);
  }
  while (freed_ > 0 && buffers[frees[freed_ - 1]].freed > step) Update(frees[--freed_], step);
}

void AddressMap::Update(BufferIndex buffer, StepIndex step) {
  const Allocation& allocation = timeline_->buffers[buffer];
  // Arrays have no address.
  if (allocation.LiveAt(step) && allocation.address != 0) {
    sizes_[{allocation.address, buffer}] = allocation.size;
  } else {
    sizes_.erase({allocation.address, buffer});
  }
}

std::optional<Location> AddressMap::Find(std::uint64_t address) const {
  auto entry = sizes_.upper_bound({address, kNoIndex});
  if (entry == sizes_.begin()) return {};
  const auto [start, buffer] = (--entry)->first;
  if (address - start >= entry->second) return {};
  return Location{.buffer = buffer, .offset = address - start};
}

std::span<const Pointer> AddressMap::PointersOf(StepIndex step) {
  MoveTo(step);
  pointers_.clear();
  const std::vector<Parameter>& parameters = timeline_->routine(step).signature.parameters;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    ForEachWord(parameters[i], timeline_->arguments(step), [&](std::size_t at, std::uint64_t word) {
      if (const auto location = Find(word)) pointers_.push_back({*location, &parameters[i], i, at});
    });
  }
  return pointers_;
}

}  // namespace warptape
