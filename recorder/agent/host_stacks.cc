#include "recorder/agent/host_stacks.h"

#include <vector>

#include "recorder/agent/file_place.h"
#include "recorder/agent/link.h"

namespace warptape::agent {

std::uint32_t HostStacks::Here() {
  return memo_.Here([this](std::span<const std::uintptr_t> stack) { return IdOf(stack); });
}

std::uint32_t HostStacks::IdOf(std::span<const std::uintptr_t> stack) {
  const auto next = static_cast<std::uint32_t>(ids_.size() + 1);
  const auto [entry, is_new] = ids_.try_emplace(FingerprintOf(std::as_bytes(stack)), next);
  if (!is_new) return entry->second;

  const char* agent = PlaceOf(reinterpret_cast<std::uintptr_t>(&PlaceOf)).name;
  std::vector<FilePlace> places;
  for (const std::uintptr_t address : stack) {
    if (const FilePlace place = PlaceOf(address); place.name != agent) places.push_back(place);
  }
  Report report;
  report->initHostStack().setId(next);
  auto frames = report->getHostStack().initFrames(static_cast<unsigned>(places.size()));
  for (unsigned i = 0; i < frames.size(); ++i) {
    frames[i].setFile(places[i].AbsolutePath().c_str());
    frames[i].setAddress(places[i].address);
  }
  link_.Send(report);
  return next;
}

}  // namespace warptape::agent
