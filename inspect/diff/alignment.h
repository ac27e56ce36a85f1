// Pairs the steps of two runs, though kernels were added, removed, renamed or moved.
#pragma once

#include <vector>

#include "inspect/diff/sides.h"

namespace warptape {

// For each step of each run, its partner in the other, or kNoIndex.
using Alignment = Both<std::vector<StepIndex>>;

[[nodiscard]] Alignment Align(const Runs& runs);

[[nodiscard]] bool SameLayout(const Routine& a, const Routine& b);

}  // namespace warptape
