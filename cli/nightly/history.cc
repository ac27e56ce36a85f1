#include "cli/nightly/history.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <set>

#include "formats/archive_drafts.h"
#include "formats/archive_layout.h"
#include "formats/path.h"
#include "inspect/text.h"

namespace warptape::cli::nightly {
namespace {

namespace fs = std::filesystem;

fs::path FolderOf(const Archive& archive, std::string_view kind, const Suite& suite) {
  return archive.root() / kind / PathOf(AsNameStep(suite.name));
}

PastNight ReadNight(const Archive& archive, const Suite& suite, const std::string& name) {
  PastNight night{.name = name};
  const Bytes text =
      File::Open(FolderOf(archive, kHistoryFolder, suite) / PathOf(name + ".tsv")).ReadAll();
  for (const std::string_view line : Split(AsText(text), '\n')) {
    const std::size_t tab = line.find('\t');
    if (const std::optional<CaseVerdict> verdict = VerdictNamed(line.substr(0, tab))) {
      night.verdicts.emplace(line.substr(tab + 1), *verdict);
    }
  }
  return night;
}

}  // namespace

std::vector<std::string> NightsOf(const Archive& archive, const Suite& suite) {
  const fs::path folder = FolderOf(archive, kHistoryFolder, suite);
  std::vector<std::string> names;
  if (!fs::exists(folder)) return names;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.extension() == ".tsv") names.push_back(path.stem().string());
  }
  std::ranges::sort(names, std::greater());
  return names;
}

std::vector<PastNight> ReadHistory(const Archive& archive, const Suite& suite, std::size_t most) {
  std::vector<PastNight> nights;
  for (const std::string& name : NightsOf(archive, suite)) {
    if (nights.size() < most) nights.push_back(ReadNight(archive, suite, name));
  }
  return nights;
}

std::map<std::string, PastVerdict> LatestVerdicts(const Archive& archive, const Suite& suite,
                                                  const std::vector<std::string>& nights) {
  std::set<std::string> lacking;
  for (const Cell& cell : suite.cells) lacking.insert(cell.path());
  std::map<std::string, PastVerdict> latest;
  for (const std::string& name : nights) {
    if (lacking.empty()) break;
    for (const auto& [path, verdict] : ReadNight(archive, suite, name).verdicts) {
      if (lacking.erase(path) != 0) latest.emplace(path, PastVerdict{name, verdict});
    }
  }
  return latest;
}

void AddToHistory(const Archive& archive, const Suite& suite, const std::string& night,
                  const std::vector<Result>& results) {
  std::string text;
  for (const Result& result : results) {
    text += fmt::format("{}\t{}\n", NameOf(result.verdict), result.cell.path());
  }
  const DraftFolder drafts(archive.root());
  File file = File::Create(drafts.path() / "night", Overwrite::kNo);
  file.Append(AsBytes(std::string_view(text)));
  const fs::path path = FolderOf(archive, kHistoryFolder, suite) / (night + ".tsv");
  if (!Publish(std::move(file), path)) throw Error(ErrorKind::kSystem, "{} exists", path.string());
}

fs::path BeginNight(const Archive& archive, const Suite& suite) {
  const fs::path reports = FolderOf(archive, kReportsFolder, suite);
  fs::create_directories(reports);
  // Of two that begin within a second, one takes the next. Names then still sort by time.
  auto time = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  for (;; time += std::chrono::seconds(1)) {
    const std::string name = fmt::format("{:%Y-%m-%dT%H%M%SZ}", time);
    const bool past = fs::exists(FolderOf(archive, kHistoryFolder, suite) / (name + ".tsv"));
    if (!past && fs::create_directory(reports / name)) return reports / name;
  }
}

}  // namespace warptape::cli::nightly
