#include "cli/nightly/night.h"

#include <unistd.h>

#include <algorithm>
#include <deque>
#include <future>

#include "cli/nightly/station.h"
#include "cli/print.h"
#include "formats/archive_layout.h"
#include "formats/portable_errors.h"
#include "inspect/text.h"

namespace warptape::cli::nightly {
namespace {

void ShowProgress(std::string_view text) {
  if (isatty(STDERR_FILENO) != 0) Note(text);
}

void RunSite(const Surroundings& around, const Site& site,
             const std::map<const Build*, Recording>& built, std::deque<Trial>& all) {
  const std::vector<Cell>& cells = around.suite.cells;
  Station station(around, site);
  // One after another, since two builds may write to one folder.
  for (const Build& build : around.suite.builds) {
    std::vector<Cell> some;
    std::ranges::copy_if(cells, std::back_inserter(some), [&](const Cell& cell) {
      return cell.site == &site && cell.build == &build;
    });
    const auto here = built.find(&build);
    if (!some.empty()) station.Prepare(some, here != built.end() ? &here->second : nullptr);
  }
  for (const auto& [round, purpose] : {std::pair{Round::kRecord, "to compare"},
                                       {Round::kExplain, "to explain differences"},
                                       {Round::kTime, "for times"},
                                       {Round::kTimeAgain, "to confirm times"}}) {
    std::vector<Task> tasks;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (cells[i].site != &site) continue;
      std::ranges::move(all[i].TasksFor(round), std::back_inserter(tasks));
    }
    if (tasks.empty()) continue;
    ShowProgress(fmt::format("{}: {} {}", site.name, Counted(tasks.size(), "recording"), purpose));
    station.Run(tasks, /*alone=*/round >= Round::kTime);
  }
}

}  // namespace

std::string SeriesOf(const Suite& suite, const Cell& cell) {
  return AsNameStep(suite.name) + "/" + cell.path();
}

std::vector<Result> RunNight(const Suite& suite, Purpose purpose, ArchiveWriter& archive,
                             const std::string& night, const std::filesystem::path& drafts,
                             const target::Interruptions& interruptions) {
  const FileLock alive = SignOfLife(drafts);
  const Surroundings around{suite, drafts, archive.chunks(), interruptions};
  std::map<const Build*, Recording> built;
  for (const Build& build : suite.builds) {
    const bool used = std::ranges::count(suite.cells, &build, &Cell::build) != 0;
    if (!used || build.sync || build.command.empty()) continue;
    ShowProgress("building " + build.name);
    built[&build] = BuildHere(around, build);
  }
  std::deque<Trial> trials;
  for (const Cell& cell : suite.cells) {
    trials.emplace_back(cell, purpose, archive, SeriesOf(suite, cell), night,
                        drafts / std::to_string(trials.size()));
  }
  std::vector<std::future<void>> sites;
  for (const Site& site : suite.sites) {
    sites.push_back(std::async(std::launch::async, [&] {
      WithPortableErrors([&] { RunSite(around, site, built, trials); });
    }));
  }
  for (std::future<void>& site : sites) site.get();
  std::vector<Result> results;
  for (Trial& trial : trials) results.push_back(trial.Finish());
  return results;
}

}  // namespace warptape::cli::nightly
