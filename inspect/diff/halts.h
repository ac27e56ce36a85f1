// Compares what the debugger saw at matching breakpoint stops. It never decides the verdict: in
// the middle of a kernel, values depend on how the warps were scheduled.
#pragma once

#include <vector>

#include "inspect/diff/pairing.h"
#include "inspect/diff/report.h"

namespace warptape {

[[nodiscard]] std::vector<HaltDifference> CompareHalts(const Pairing& pairing);

}  // namespace warptape
