#include "inspect/history.h"

#include <algorithm>
#include <set>

#include "inspect/address_map.h"

namespace warptape {
namespace {

std::string Through(std::span<const Pointer> pointers, Location element) {
  const Pointer* nearest = NearestBelow(pointers, element);
  if (nearest == nullptr) return {};
  return fmt::format("{} + {} bytes", nearest->Name(), element.offset - nearest->offset);
}

}  // namespace

History HistoryOf(const Tape& tape, const Array& element) {
  if (!element.buffer) {
    throw Error(ErrorKind::kUsage, "shared memory has no history: it is recorded only at halts");
  }
  const Timeline timeline(tape);
  const auto found = std::ranges::find(timeline.buffers, *element.buffer, &Allocation::id);
  const auto buffer = static_cast<BufferIndex>(found - timeline.buffers.begin());
  const Allocation& allocation = timeline.buffers.at(buffer);
  std::set<StepIndex> steps;
  for (const std::uint64_t at : {element.start, element.start + element.type.size - 1}) {
    if (allocation.history.empty()) break;
    for (const std::uint32_t change : allocation.history[at / kChunkSize]) {
      steps.insert(timeline.changes[change].step);
    }
  }
  const auto value_at = [&](StepIndex moment) {
    Bytes value(element.type.size);
    timeline.ContentsAt(buffer, moment).MustRead(element.start, value);
    return value;
  };
  History history{.initial = value_at(0)};
  AddressMap addresses(timeline);
  for (const StepIndex index : steps) {
    Bytes value = value_at(index + 1);
    if (value == (history.revisions.empty() ? history.initial : history.revisions.back().value)) {
      continue;
    }
    const Step& step = timeline.steps[index];
    const bool launch = timeline.routine(index).action == Action::kLaunch;
    history.revisions.push_back(
        {.stop = StopId{step.stop},
         .what = timeline.routine(index).signature.name,
         .is_launch = launch,
         .value = std::move(value),
         .through = launch ? Through(addresses.PointersOf(index), {buffer, element.start}) : "",
         .uncertain = step.overlapped || step.spans});
  }
  return history;
}

}  // namespace warptape
