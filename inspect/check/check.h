// Faults that one run shows by itself, with nothing to compare it with.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "inspect/timeline.h"

namespace warptape {

struct Finding {
  enum class Kind : std::uint8_t { kNan, kInfinity, kUnordered, kFreed };

  Kind kind = Kind::kNan;
  StepName step;
  // For kUnordered: the earlier of the two.
  std::optional<StepName> other;
  // As `show` takes it at `step`.
  std::string buffer;
  // Of the element; for kUnordered, of the first byte.
  std::optional<std::uint64_t> index;
  std::string text;
};

struct CheckReport {
  // In the order of the tape.
  std::vector<Finding> findings;
  // Why the run cannot be called clean, even without findings.
  std::vector<std::string> doubts;
};

[[nodiscard]] CheckReport CheckRun(const Tape& tape, bool allow_infinity);

// The parts of CheckRun. Each reports a kernel, or a pair of them, only once.
void FindNonFinite(const Timeline& run, bool allow_infinity, CheckReport& report);
void FindUnordered(const Timeline& run, CheckReport& report);
void FindFreed(const Timeline& run, CheckReport& report);

}  // namespace warptape
