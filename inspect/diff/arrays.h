// Diffs that need no alignment, because the user has said what to compare with what.
#pragma once

#include <optional>

#include "inspect/array.h"
#include "inspect/diff/report.h"
#include "inspect/diff/rules.h"

namespace warptape {

// An array, and the stop that it is from, if it is from one.
struct ArraySide {
  std::string source;
  Array array;
  std::optional<StepName> stop;
};

[[nodiscard]] StepName NameOfStop(const Tape& tape, const StopView& stop);

// An array whose type was inferred takes the other's. Throws kUsage where they do not fit.
[[nodiscard]] Report DiffArrays(const Both<ArraySide>& sides, const Rules& rules);
// Of every buffer that is live at both stops.
[[nodiscard]] Report DiffStops(const Tape& tape, Both<StopId> stops, const Rules& rules);

}  // namespace warptape
