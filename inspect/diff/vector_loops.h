// The comparison's loops, written once with Highway and compiled for each instruction set.
//
// Highway's own dispatch was rejected: it lives in a library that is packaged only as a shared one,
// and warptape has to run on targets that lack it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "inspect/diff/measure.h"

namespace warptape {

// Numbers are measured this many at a time, so that their severities stay in the first cache.
inline constexpr std::size_t kMeasuredAtOnce = 2048;

// Each does the job of its namesake in measure.h. `measure` takes at most kMeasuredAtOnce numbers,
// and looks for the worst one's place only if it is more severe than `to_beat`.
struct VectorLoops {
  const char* instruction_set;
  Measured (*measure)(Scalar scalar, bool guessed, const Tolerance& tolerance, const std::byte* a,
                      const std::byte* b, std::span<std::uint8_t> beyond, double to_beat);
  decltype(&MarkChanges) mark_changes;
  decltype(&KeepMarked) keep_marked;
};

// Those that this CPU can run, the fastest first. All give the same results.
[[nodiscard]] std::span<const VectorLoops> SupportedLoops();

}  // namespace warptape
