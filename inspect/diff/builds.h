// What differs between two runs apart from their results. None of it decides the verdict.
#pragma once

#include "inspect/diff/pairing.h"
#include "inspect/diff/report.h"

namespace warptape {

// The commands, machines, drivers and code; and the steps that were renamed or stayed unpaired.
void CompareBuilds(const Pairing& pairing, Report& report);

}  // namespace warptape
