#include "inspect/history.h"

#include <algorithm>

#include "formats/parallel.h"
#include "inspect/address_map.h"

namespace warptape {
namespace {

std::string Through(std::span<const Pointer> pointers, Location element) {
  const Pointer* nearest = NearestBelow(pointers, element);
  if (nearest == nullptr) return {};
  return fmt::format("{} + {} bytes", nearest->Name(), element.offset - nearest->offset);
}

}  // namespace

BufferIndex IndexOf(const Timeline& timeline, BufferId buffer) {
  const auto found = std::ranges::find(timeline.buffers, buffer, &Allocation::id);
  return static_cast<BufferIndex>(found - timeline.buffers.begin());
}

History HistoryOf(const Tape& tape, const Array& element) {
  return HistoryNear(Timeline(tape), element, {}, kNoIndex);
}

History HistoryNear(const Timeline& timeline, const Array& element, OperationId operation,
                    std::size_t reach) {
  if (!element.buffer) {
    throw Error(ErrorKind::kUsage, "shared memory has no history: it is recorded only at halts");
  }
  const BufferIndex buffer = IndexOf(timeline, *element.buffer);
  const Allocation& allocation = timeline.buffers.at(buffer);
  std::vector<StepIndex> all;
  for (std::uint64_t chunk = element.start / kChunkSize;
       chunk * kChunkSize < element.start + element.type.size && !allocation.history.empty();
       ++chunk) {
    const auto sorted = std::ssize(all);
    for (const std::uint32_t change : allocation.history[chunk]) {
      all.push_back(timeline.changes[change].step);
    }
    std::ranges::inplace_merge(all, all.begin() + sorted);
  }
  const auto middle = static_cast<std::size_t>(
      std::ranges::lower_bound(all, Number(operation), {},
                               [&](StepIndex step) { return timeline.steps[step].operation; }) -
      all.begin());
  const std::size_t begin = middle - std::min(middle, reach);
  const std::size_t end = std::min(all.size(), middle + reach);
  // Before the first of those steps, and after each.
  const std::size_t size = element.type.size;
  Bytes values((end - begin + 1) * size);
  const auto value = [&](std::size_t i) { return std::span(values).subspan(i * size, size); };
  ParallelFor(end - begin + 1, 256, [&](std::size_t i) {
    const StepIndex moment = begin + i == 0 ? 0 : all[begin + i - 1] + 1;
    timeline.ContentsAt(buffer, moment).MustRead(element.start, value(i));
  });
  History history{.initial = {value(0).begin(), value(0).end()},
                  .earlier = begin != 0,
                  .later = end != all.size()};
  AddressMap addresses(timeline);
  for (std::size_t i = 1; i <= end - begin; ++i) {
    if (std::ranges::equal(value(i), value(i - 1))) continue;
    const StepIndex index = all[begin + i - 1];
    const Step& step = timeline.steps[index];
    const bool launch = timeline.routine(index).action == Action::kLaunch;
    history.revisions.push_back(
        {.stop = StopId{step.stop},
         .step = index,
         .what = timeline.routine(index).signature.name,
         .is_launch = launch,
         .value = {value(i).begin(), value(i).end()},
         .through = launch ? Through(addresses.PointersOf(index), {buffer, element.start}) : "",
         .uncertain = step.overlapped || step.spans});
  }
  return history;
}

}  // namespace warptape
