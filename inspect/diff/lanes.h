// Splits two runs into lanes that keep their order: the work of one host thread on one stream.
// Lanes interleave differently in every run, and their numbers depend on which thread came first.
#pragma once

#include <vector>

#include "inspect/diff/sides.h"
#include "inspect/diff/step_keys.h"

namespace warptape {

// The steps of one lane in each run.
using Lane = Both<std::vector<StepIndex>>;

// Leaves out lanes that only one run has. Where the runs spread the same work over different
// numbers of lanes, it gives one lane with everything.
[[nodiscard]] std::vector<Lane> MatchLanes(const Runs& runs,
                                           const Both<std::vector<StepKeys>>& keys);

}  // namespace warptape
