// Named targets, from the user's targets.toml.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace warptape::target {

// An empty field is one that the file leaves out.
struct Target {
  // What ssh is given.
  std::string host;
  // Where warptape keeps its files there.
  std::string spool;
  std::string cuda;
  std::string cwd;
  // NAME=value.
  std::vector<std::string> environment;
};

[[nodiscard]] std::filesystem::path DefaultTargetsFile();

// A name that `file` lacks is a host. A mistake anywhere in the file is thrown with its line.
[[nodiscard]] Target FindTarget(const std::string& name, const std::filesystem::path& file);

}  // namespace warptape::target
