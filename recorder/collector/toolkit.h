// Finds the target's CUDA toolkit, which a non-interactive login seldom has on its PATH.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "recorder/process.h"

namespace warptape::collector {

// Throws, with the remedy, where there is none.
[[nodiscard]] std::filesystem::path FindCudaGdb(const Environment& environment);
[[nodiscard]] std::vector<std::string> CuptiFolders(const Environment& environment);
// For a program that gave no GPU any work: whether this machine is the reason.
[[nodiscard]] std::string WhyNoGpuWork();

}  // namespace warptape::collector
