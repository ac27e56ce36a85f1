// Runs a program on this machine and records it. The calling process is the collector: it is the
// program's parent, shares its standard streams, and outlives its crash.
#pragma once

#include "recorder/collector/options.h"

namespace warptape::collector {

// Throws only before the program has started; anything later is one of the outcome's problems.
// Until it returns, it takes the signals that end a process, and passes them on to the program.
[[nodiscard]] Outcome Record(const Options& options);

}  // namespace warptape::collector
