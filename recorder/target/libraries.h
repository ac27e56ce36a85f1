// The shared libraries that a program needs, as this machine's `ldd` sees them.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace warptape::target {

// From each library's name to its path, which is empty for one that this machine lacks.
// `environment` is added to ours. A script or a static program needs none.
[[nodiscard]] std::map<std::string, std::filesystem::path> LibrariesOf(
    const std::filesystem::path& program, const std::vector<std::string>& environment = {});

// The start of a command line that runs the rest with those NAME=value settings added.
[[nodiscard]] std::vector<std::string> WithEnvironment(const std::vector<std::string>& environment);

}  // namespace warptape::target
