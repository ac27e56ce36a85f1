// Goes through two runs in step, and compares what each pair of steps changed.
//
// Comparing the whole state at each stop was rejected: it differs wherever streams interleave
// differently, and wherever memory holds bytes that nothing wrote.
#pragma once

#include "inspect/diff/noise.h"
#include "inspect/diff/pairing.h"
#include "inspect/diff/report.h"
#include "inspect/diff/rules.h"

namespace warptape {

// Adds the divergences, their spread, the candidates, the counts and the doubts that arise.
void Walk(Pairing& pairing, const Rules& rules, const Noise& noise, Report& report);

}  // namespace warptape
