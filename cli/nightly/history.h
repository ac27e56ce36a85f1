// The verdicts of a suite's nights: one small file each, which pruning leaves alone.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "cli/nightly/result.h"
#include "formats/archive.h"

namespace warptape::cli::nightly {

struct PastNight {
  std::string name;
  // By Cell::path.
  std::map<std::string, CaseVerdict> verdicts;
};

// The newest first.
[[nodiscard]] std::vector<std::string> NightsOf(const Archive& archive, const Suite& suite);
// The newest first, and no more than `most`.
[[nodiscard]] std::vector<PastNight> ReadHistory(const Archive& archive, const Suite& suite,
                                                 std::size_t most);
struct PastVerdict {
  std::string night;
  CaseVerdict verdict;
};
// By Cell::path: each cell's verdict in the first of `nights` that has one.
[[nodiscard]] std::map<std::string, PastVerdict> LatestVerdicts(
    const Archive& archive, const Suite& suite, const std::vector<std::string>& nights);
void AddToHistory(const Archive& archive, const Suite& suite, const std::string& night,
                  const std::vector<Result>& results);

// Makes the folder of a new night's report. Its name, which is the night's, is the time in UTC.
[[nodiscard]] std::filesystem::path BeginNight(const Archive& archive, const Suite& suite);

}  // namespace warptape::cli::nightly
