#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string>

#include "formats/ids.h"

namespace warptape {

// An operation as a report names it.
struct StepName {
  std::optional<StopId> stop;
  OperationId operation{};
  std::string what;
  // Only for a launch: the kernel's short name, and which launch of that kernel it is, from 1.
  std::string kernel;
  std::uint64_t launch = 0;

  // "stop 12", or where it has none, "operation 12".
  [[nodiscard]] std::string Place() const {
    return stop ? fmt::format("stop {}", Number(*stop))
                : fmt::format("operation {}", Number(operation));
  }
  // "stop 12 (relax)"
  [[nodiscard]] std::string Brief() const {
    return fmt::format("{} ({})", Place(), launch != 0 ? kernel : what);
  }
  // "relax(float*), launch 38 of that kernel"
  [[nodiscard]] std::string Headline() const {
    return launch == 0 ? what : fmt::format("{}, launch {} of that kernel", what, launch);
  }
};

}  // namespace warptape
