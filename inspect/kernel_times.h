// How often each kernel ran, and for how long.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/tape.h"

namespace warptape {

struct KernelTime {
  // Demangled. Kernels of one name count as one, whichever module they came from.
  std::string name;
  // Those that the driver accepted, and those of them that have a time.
  std::uint64_t launches = 0;
  std::uint64_t timed = 0;
  // In nanoseconds, over the timed launches. Zero where there is none.
  std::uint64_t total = 0;
  std::uint64_t shortest = 0;
  std::uint64_t median = 0;
  std::uint64_t longest = 0;
};

struct KernelTimes {
  // The largest total first.
  std::vector<KernelTime> kernels;
  // Empty where the times are those of a plain run.
  std::vector<std::string> distortions;
};

// Reorders `durations`, which are those of the timed launches.
[[nodiscard]] KernelTime Summarise(const std::string& name, std::uint64_t launches,
                                   std::vector<std::uint64_t>& durations);
[[nodiscard]] KernelTimes TimeKernels(const Tape& tape);

}  // namespace warptape
