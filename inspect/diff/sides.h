// A diff has two sides, and most of what it knows comes in twos.
#pragma once

#include <array>
#include <cstddef>

#include "inspect/timeline.h"

namespace warptape {

inline constexpr std::size_t kA = 0;
inline constexpr std::size_t kB = 1;
inline constexpr std::array kSides{kA, kB};

template <typename T>
using Both = std::array<T, 2>;

using Runs = Both<const Timeline*>;
// One step of each run, or the moments just before them.
using Steps = Both<StepIndex>;

inline Steps After(Steps steps) { return {steps[kA] + 1, steps[kB] + 1}; }

}  // namespace warptape
