// A night's report, for people and for programs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/nightly/history.h"

namespace warptape::cli::nightly {

struct NightReport {
  const Suite& suite;
  std::string night;
  // The worst first.
  std::vector<Result> results;
  // The newest first, without this one.
  std::vector<PastNight> history;

  // "1 regression, 4 same"
  [[nodiscard]] std::string Tally() const;
};

void PrintSummary(const NightReport& report);
[[nodiscard]] Json ToJson(const NightReport& report);
[[nodiscard]] std::string ToJunit(const NightReport& report);

// Writes each case's diff and logs, junit.xml, and last index.html, which needs no script and no
// network. Only inside the archive can it link to the reports of other nights.
void WriteReport(const NightReport& report, const std::filesystem::path& folder, bool in_archive);
void WriteJunit(const NightReport& report, const std::filesystem::path& file);

}  // namespace warptape::cli::nightly
