// Says why two paired steps gave different results.
#pragma once

#include <string>
#include <vector>

#include "inspect/diff/leads.h"
#include "inspect/diff/report.h"

namespace warptape {

struct Explanation {
  Cause cause = Cause::kNondeterminism;
  std::string text;
};

// Reads the whole pairing, so it is for the few steps that get reported. The pairing must be at
// `steps`. `first_relocation` is the first step of run A whose buffers an allocator had moved.
[[nodiscard]] Explanation Explain(const Pairing& pairing, const Leads& leads, Steps steps,
                                  const std::vector<Link>& links, StepIndex first_relocation);

// Nothing, where a tape does not identify the code.
[[nodiscard]] std::optional<bool> SameCode(const Routine& a, const Routine& b);

}  // namespace warptape
