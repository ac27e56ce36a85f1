#include "inspect/diff/step_keys.h"

#include <algorithm>

#include "inspect/address_map.h"

namespace warptape {

std::vector<StepKeys> KeysOf(const Timeline& timeline) {
  std::vector<StepKeys> keys(timeline.end());
  AddressMap addresses(timeline);
  for (StepIndex step = 0; step < timeline.end(); ++step) {
    const Routine& routine = timeline.routine(step);
    std::uint64_t call = routine.key;
    std::uint64_t role = 0;
    for (const std::uint32_t extent : timeline.shapes[timeline.steps[step].shape]) {
      call = Mix(call, extent);
    }
    const std::span<const Pointer> pointers = addresses.PointersOf(step);
    for (const Pointer& pointer : pointers) {
      const Allocation& buffer = timeline.buffers[pointer.buffer];
      if (buffer.slab) continue;
      call = Mix(call, buffer.size);
      role = Mix(Mix(role, buffer.role), pointer.offset);
    }
    for (const Parameter& parameter : routine.signature.parameters) {
      if (parameter.is_pointer || parameter.is_aggregate() ||
          std::ranges::count(pointers, &parameter, &Pointer::parameter) != 0) {
        continue;
      }
      call =
          Mix(call,
              std::hash<std::string_view>{}(AsText(ValueOf(parameter, timeline.arguments(step)))));
    }
    keys[step] = {.call = call, .role = Mix(call, role)};
  }
  return keys;
}

}  // namespace warptape
