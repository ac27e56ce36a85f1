// Connects a child's standard streams and signals to the spool. The child gets pipes and not the
// files themselves, which a plain `> /dev/stderr` would truncate.
#pragma once

#include <string>
#include <vector>

#include "recorder/target/runner/spool.h"

namespace warptape::target {

// A build gets no input, and all that it prints counts as errors: the output is the program's.
enum class Role : bool { kBuild, kProgram };

// Runs a command to its end. Output that the disk refuses is a trouble, and does not stop it.
// If either this process or the command is killed, so is the command's process group.
[[nodiscard]] Outcome RunSpooled(const std::vector<std::string>& command, Role role,
                                 const Spool& spool, const Job& job);

}  // namespace warptape::target
