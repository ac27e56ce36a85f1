// A job is a folder with one tape for each rank.
#pragma once

#include <filesystem>
#include <vector>

namespace warptape {

// The folder's tapes in natural order, so that rank 2 comes before rank 10. Throws kUsage for none.
[[nodiscard]] std::vector<std::filesystem::path> TapesOfJob(const std::filesystem::path& folder);

}  // namespace warptape
