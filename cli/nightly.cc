#include <algorithm>

#include "cli/nightly/night.h"
#include "cli/nightly/report.h"
#include "cli/options.h"
#include "cli/print.h"
#include "formats/archive_drafts.h"
#include "inspect/text.h"

namespace warptape::cli {
namespace {

namespace fs = std::filesystem;
using nightly::Cell;
using nightly::Purpose;
using nightly::Suite;

constexpr std::size_t kNightsShown = 29;

struct NightlyRequest {
  std::string suite;
  std::vector<std::string> cases;
  std::vector<std::string> builds;
  std::vector<std::string> targets;
  std::optional<std::string> archive;
  std::optional<std::string> root;
  std::optional<std::uint64_t> jobs;
  bool approve = false;
  std::optional<std::string> night;
  bool bisect = false;
  std::optional<std::string> report;
  std::optional<std::string> junit;
  bool force = false;
  bool json = false;
};

template <typename NameOf>
void Narrow(Suite& suite, std::string_view option, const std::vector<std::string>& patterns,
            NameOf name_of) {
  for (const std::string& pattern : patterns) {
    if (std::ranges::none_of(suite.cells, [&](const Cell& cell) {
          return MatchesPattern(name_of(cell), pattern);
        })) {
      throw Error(ErrorKind::kUsage, "{} {:?} leaves nothing to run", option, pattern);
    }
  }
  std::erase_if(suite.cells, [&](const Cell& cell) {
    return !patterns.empty() && std::ranges::none_of(patterns, [&](const std::string& pattern) {
      return MatchesPattern(name_of(cell), pattern);
    });
  });
}

void Apply(const NightlyRequest& request, Suite& suite) {
  if (request.night && !request.approve) throw Error(ErrorKind::kUsage, "--night needs --approve");
  if (request.bisect && request.approve) {
    throw Error(ErrorKind::kUsage, "--bisect keeps nothing, so it cannot --approve");
  }
  if (request.night && (request.report || request.junit)) {
    throw Error(ErrorKind::kUsage, "--night runs nothing, so it makes no report");
  }
  if (request.archive) suite.archive = fs::absolute(PathOf(*request.archive)).lexically_normal();
  if (request.root) {
    if (!fs::is_directory(PathOf(*request.root))) {
      throw Error(ErrorKind::kUsage, "there is no folder {}", *request.root);
    }
    suite.root = fs::canonical(PathOf(*request.root));
  }
  if (request.jobs == 0U) throw Error(ErrorKind::kUsage, "--jobs needs a number from 1 up");
  for (nightly::Site& site : suite.sites) site.jobs = request.jobs.value_or(site.jobs);
  Narrow(suite, "--case", request.cases, [](const Cell& cell) { return cell.test->name; });
  Narrow(suite, "--build", request.builds, [](const Cell& cell) { return cell.build->name; });
  Narrow(suite, "--target", request.targets, [](const Cell& cell) { return cell.site->name; });
}

// Before the night, which would be lost to a name that is taken.
void CheckOutputs(const NightlyRequest& request) {
  if (request.report) {
    const fs::path folder = PathOf(*request.report);
    if (!request.force && fs::exists(folder) && !fs::is_empty(folder)) {
      throw Error(ErrorKind::kUsage, "{} is not empty. Choose another folder, or pass --force.",
                  *request.report);
    }
    fs::create_directories(folder);
  }
  if (!request.junit) return;
  const fs::path file = PathOf(*request.junit);
  if (!request.force && fs::is_regular_file(file)) {
    throw Error(ErrorKind::kUsage, "{} exists. Choose another name, or pass --force.",
                *request.junit);
  }
  if (!fs::is_directory(fs::absolute(file).parent_path())) {
    throw Error(ErrorKind::kUsage, "cannot create {}: there is no such folder", *request.junit);
  }
}

// Moves baselines to a night that has been recorded already.
std::vector<nightly::Result> ApproveNight(const Suite& suite, const ArchiveWriter& writer,
                                          const std::string& wanted) {
  std::vector<std::string> nights = NightsOf(writer.archive(), suite);
  std::erase_if(nights, [&](const auto& night) { return wanted != "last" && night != wanted; });
  if (nights.empty()) {
    throw Error(ErrorKind::kUsage, "{} has no night {:?} of {}", suite.archive.string(), wanted,
                suite.name);
  }
  const auto latest = LatestVerdicts(writer.archive(), suite, nights);
  std::vector<nightly::Result> results;
  for (const Cell& cell : suite.cells) {
    nightly::Result& result = results.emplace_back(nightly::Result{.cell = cell});
    try {
      if (!latest.contains(cell.path())) throw Error(ErrorKind::kUsage, "it was not run");
      const auto& [night, verdict] = latest.at(cell.path());
      if (!RanWell(verdict)) {
        throw Error(ErrorKind::kUsage, "its verdict in {} is '{}'", night, NameOf(verdict));
      }
      const std::string series = SeriesOf(suite, cell);
      result.baseline = writer.archive().BaselineOf(series);
      result.entry = fmt::format("{}/{}", series, night);
      writer.Approve(*result.entry);
      result.verdict = nightly::CaseVerdict::kApproved;
      result.lines = {"The baseline is now " + *result.entry};
    } catch (const Error& error) {
      result.lines = {fmt::format("Not approved: {}", error.what())};
    }
  }
  return results;
}

int StatusOf(const nightly::NightReport& report, bool bisect) {
  constexpr std::array kUsual = {kExitFound, kExitTrouble, kExitUnsettled, 0};
  constexpr std::array kForBisect = {kExitFound, kExitUntestable, kExitUntestable, 0};
  return (bisect ? kForBisect : kUsual)[Number(SeverityOf(report.results.front().verdict))];
}

// A full disk must keep nothing from the others, nor the verdicts from being printed.
bool TryToWrite(const std::function<void()>& write) try {
  write();
  return true;
} catch (const std::exception& error) {
  Note(error.what());
  return false;
}

int RunNightly(const NightlyRequest& request) {
  Suite suite(PathOf(request.suite));
  Apply(request, suite);
  CheckOutputs(request);
  const bool records = !request.night;
  const bool keeps = records && !request.bisect;
  ArchiveWriter writer(keeps ? Archive::OpenOrCreate(suite.archive) : Archive(suite.archive),
                       [] { Note("waiting until the archive has been pruned"); });
  const Archive& archive = writer.archive();
  const DraftFolder drafts(archive.root());
  nightly::NightReport report{.suite = suite, .history = ReadHistory(archive, suite, kNightsShown)};
  const fs::path folder = keeps ? BeginNight(archive, suite) : fs::path();
  report.night = folder.filename().string();

  const target::Interruptions interruptions;
  const Purpose purpose = request.bisect    ? Purpose::kBisect
                          : request.approve ? Purpose::kApprove
                                            : Purpose::kCompare;
  report.results =
      records ? RunNight(suite, purpose, writer, report.night, drafts.path(), interruptions)
              : ApproveNight(suite, writer, *request.night);
  std::ranges::stable_sort(report.results, {}, &nightly::Result::verdict);

  bool written = true;
  bool reported = false;
  if (keeps) {
    written = TryToWrite([&] { AddToHistory(archive, suite, report.night, report.results); });
    reported = TryToWrite([&] { WriteReport(report, folder, /*in_archive=*/true); });
    written &= reported;
  }
  if (request.report) {
    written &=
        TryToWrite([&] { WriteReport(report, PathOf(*request.report), /*in_archive=*/false); });
  }
  if (request.junit) written &= TryToWrite([&] { WriteJunit(report, PathOf(*request.junit)); });

  if (request.json) {
    Json json = ToJson(report);
    json.Set("report", reported ? (folder / "index.html").string() : Json());
    json.Print();
  } else {
    PrintSummary(report);
    if (reported) Line("Report: {}", (folder / "index.html").string());
  }
  // That also ends a bisection.
  if (interruptions.signal() != 0) return 128 + interruptions.signal();
  if (!written) return request.bisect ? kExitUntestable : kExitTrouble;
  return StatusOf(report, request.bisect);
}

}  // namespace

Run Nightly(Options options) {
  const auto request = std::make_shared<NightlyRequest>();
  options.Required("SUITE", request->suite, "A TOML file of cases, builds and targets");
  options.Flag("--approve", request->approve, "Make each run that ends well its case's baseline");
  options.Add("--night NIGHT", request->night,
              "With --approve: run nothing, and take this night, or 'last'");
  options.Flag("--bisect", request->bisect, "For 'git bisect run': exit 1 if bad, 125 if untested");
  options.Add("--case NAME", request->cases, "Only these cases; * stands for anything");
  options.Add("--build NAME", request->builds, "Only these builds");
  options.Add("--target NAME", request->targets, "Only these of the suite's targets");
  options.Add("--jobs", request->jobs, "How many cases run at once on each target");
  options.Add("--archive FOLDER", request->archive, "The archive, in place of the suite's");
  options.Add("--root FOLDER", request->root,
              "The folder to build and run in, in place of the suite's");
  options.Add("--report FOLDER", request->report, "Also write the report to this folder");
  options.Add("--junit FILE", request->junit, "Also write the verdicts to this JUnit XML file");
  options.Force(request->force);
  options.Json(request->json);
  return [request] { return RunNightly(*request); };
}

}  // namespace warptape::cli
