#include "inspect/kernel_times.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "inspect/arguments.h"
#include "inspect/operation_times.h"

namespace warptape {
namespace {

struct Tally {
  std::uint64_t launches = 0;
  std::vector<std::uint64_t> durations;
};

}  // namespace

KernelTime Summarise(const std::string& name, std::uint64_t launches,
                     std::vector<std::uint64_t>& durations) {
  KernelTime time{.name = name, .launches = launches, .timed = durations.size()};
  if (durations.empty()) return time;
  const auto middle = durations.begin() + static_cast<std::ptrdiff_t>(durations.size() / 2);
  std::ranges::nth_element(durations, middle);
  time.median = durations.size() % 2 != 0
                    ? *middle
                    : std::midpoint(*std::max_element(durations.begin(), middle), *middle);
  time.total = std::reduce(durations.begin(), durations.end());
  time.shortest = std::ranges::min(durations);
  time.longest = std::ranges::max(durations);
  return time;
}

KernelTimes TimeKernels(const Tape& tape) {
  const OperationTimes times(tape);
  std::map<std::string, Tally> by_name;
  std::unordered_map<std::uint32_t, Tally*> by_id;
  for (EventStream events(tape); events.Next();) {
    if (!events.event().isOperation()) continue;
    const schema::Operation::Reader operation = events.event().getOperation();
    if (!operation.isLaunch() || operation.getError() != 0) continue;
    Tally*& tally = by_id[operation.getLaunch().getKernel()];
    if (tally == nullptr) tally = &by_name[Describe(tape.definitions(), operation)];
    ++tally->launches;
    if (const OperationTime* time = times.Find(events.operation_id())) {
      tally->durations.push_back(time->duration);
    }
  }
  KernelTimes result{.distortions = times.distortions()};
  for (auto& [name, tally] : by_name) {
    result.kernels.push_back(Summarise(name, tally.launches, tally.durations));
  }
  std::ranges::stable_sort(result.kernels, std::greater{}, &KernelTime::total);
  return result;
}

}  // namespace warptape
