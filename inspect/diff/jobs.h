// A job is a folder with one tape for each rank.
#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

namespace warptape {

struct JobTape {
  std::size_t rank = 0;
  std::filesystem::path path;
};

// In the order of their ranks. Unless each tape gives its rank, they are numbered in the natural
// order of their names, where 2 comes before 10. Throws kUsage for a folder without tapes.
[[nodiscard]] std::vector<JobTape> TapesOfJob(const std::filesystem::path& folder);

}  // namespace warptape
