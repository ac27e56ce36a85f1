// Takes one stop from a program that is already running, and lets it go on. There is no agent in
// it, so the tape has only what cuda-gdb can tell.
#pragma once

#include <sys/types.h>

#include "recorder/collector/options.h"

namespace warptape::collector {

// Whether it has mapped a file with that in its path. Nothing where that cannot be read.
[[nodiscard]] std::optional<bool> HasLoaded(pid_t process, std::string_view library);

// Throws, and leaves no tape, where cuda-gdb cannot attach.
[[nodiscard]] Outcome Attach(const Options& options, pid_t process);

}  // namespace warptape::collector
