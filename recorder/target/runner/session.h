// The target's end of one connection. A run can see any number of sessions.
#pragma once

#include <filesystem>

namespace warptape::target {

// Answers the host on the standard streams until it hangs up. Errors go to the host too; the result
// says whether there was none. `root` is where warptape keeps its files on this machine.
[[nodiscard]] bool ServeHost(const std::filesystem::path& root);

}  // namespace warptape::target
