#include "cli/nightly/suite.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "cli/record_choices.h"
#include "formats/archive_layout.h"
#include "formats/path.h"
#include "inspect/text.h"

namespace warptape::cli::nightly {
namespace {

namespace fs = std::filesystem;
using Strings = std::vector<std::string>;

constexpr std::size_t kLongestName = 80;
constexpr std::uint64_t kMostJobs = 256;

Strings Files(const TomlTable& table) {
  Strings files = table.Strings("files").value_or(Strings());
  for (const std::string& file : files) table.CheckName("files", file);
  return files;
}

std::string Folded(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

// A path on this machine, which starts from the suite's folder.
fs::path PathIn(const TomlTable& table, std::string_view key, const std::string& otherwise,
                const fs::path& folder) {
  const fs::path path = PathOf(table.Name(key).value_or(otherwise));
  if (*path.begin() == "~") {
    throw table.Problem(key, fmt::format("no shell reads '{}', so ~ is not the home folder. Write "
                                         "the whole path.",
                                         key));
  }
  return fs::absolute(folder / path);
}

double Positive(const TomlTable& table, std::string_view key, double otherwise) {
  const double value = table.Real(key).value_or(otherwise);
  if (value > 0 && value < 1e9) return value;
  throw table.Problem(key, fmt::format("'{}' must be a number above 0", key));
}

// They become folders, which on some systems do not differ by case.
class Names {
 public:
  explicit Names(std::string_view kind) : kind_(kind) {}

  std::string Take(const TomlTable& table, const std::string& otherwise = {}) {
    const std::string name = table.Name("name").value_or(otherwise);
    if (name.empty()) throw table.Problem("name", fmt::format("a {} needs a 'name'", kind_));
    if (name.size() > kLongestName) {
      throw table.Problem("name", fmt::format("a name has at most {} bytes", kLongestName));
    }
    if (taken_.insert(Folded(name)).second) return name;
    throw table.Problem("name", fmt::format("another {} is named {:?}", kind_, name));
  }

 private:
  std::string_view kind_;
  std::set<std::string> taken_;
};

Build ReadBuild(const TomlTable& table, Names& names) {
  table.AllowOnly({"name", "command", "folder", "sync", "env", "files", "timeout"});
  if (table.String("command") == "") throw table.Problem("command", "'command' is empty");
  const Build usual;
  return {.name = names.Take(table),
          .command = table.String("command").value_or(""),
          .folder = table.Name("folder").value_or(usual.folder),
          .sync = table.Bool("sync").value_or(false),
          .environment = target::EnvironmentIn(table),
          .files = Files(table),
          .timeout = Positive(table, "timeout", usual.timeout)};
}

Site ReadSite(const TomlTable& table, Names& names) {
  table.AllowOnly({"name", "host", "jobs", "spool", "cuda", "cwd", "env", "sbatch", "srun"});
  Site site{.name = names.Take(table, table.Name("host").value_or(""))};
  if (const std::string host = table.Name("host").value_or(site.name); Folded(host) != "local") {
    site.target = target::FindTarget(host, target::DefaultTargetsFile());
  }
  site.target.Read(table);
  site.jobs = table.Count("jobs").value_or(site.jobs);
  if (site.jobs == 0 || site.jobs > kMostJobs) {
    throw table.Problem("jobs", fmt::format("'jobs' must be from 1 to {}", kMostJobs));
  }
  return site;
}

// The keys that the top of the file gives to every case, and that a case can give itself.
// `plans` gains those that say what to record and how to compare, the strongest first.
void ReadSettings(const TomlTable& table, const fs::path& folder, Case& test,
                  std::vector<TomlTable>& plans) {
  Extend(test.files, Files(table));
  Extend(test.environment, target::EnvironmentIn(table));
  test.timeout = Positive(table, "timeout", test.timeout);
  test.slower_by = Positive(table, "slower_by", test.slower_by);
  test.gpus = table.Count("gpus").value_or(test.gpus);
  if (const std::optional<std::string> timing = table.String("timing")) {
    constexpr std::array<std::string_view, 3> kWords = {"off", "report", "fail"};
    const auto* found = std::ranges::find(kWords, Folded(*timing));
    if (found == kWords.end()) {
      throw table.Problem("timing", R"('timing' must be "off", "report" or "fail")");
    }
    test.timing = static_cast<Timing>(found - kWords.begin());
  }
  if (const std::optional<std::string> plan = table.Name("plan")) {
    const fs::path path = folder / PathOf(*plan);
    if (!fs::is_regular_file(path))
      throw table.Problem("plan", "there is no file " + path.string());
    plans.insert(plans.begin(), TomlTable::Load(path));
    plans.front().AllowOnly({"record", "break", "compare"});
    test.rules.Add(plans.front());
  }
  plans.insert(plans.begin(), table);
  test.rules.Add(table);
  test.options = RecordingOptionsOf(plans);
}

void ReadCase(const TomlTable& table, const fs::path& folder, Names& names, Case& test,
              std::vector<TomlTable> plans) {
  table.AllowOnly({"name", "run", "builds", "targets", "ranks", "sbatch", "files", "env", "timeout",
                   "timing", "slower_by", "gpus", "plan", "record", "break", "compare"});
  test.name = names.Take(table);
  test.run = table.Strings("run").value_or(Strings());
  if (test.run.empty() || test.run.front().empty()) {
    throw table.Problem("run", R"(a case needs a program, as in run = ["./heat", "512"])");
  }
  table.CheckName("run", test.run.front());
  test.ranks = table.Count("ranks").value_or(1);
  if (test.ranks == 0) throw table.Problem("ranks", "'ranks' must be 1 or more");
  target::Target cluster = target::Target::At("slurm:");
  cluster.Read(table);
  test.sbatch = cluster.slurm.sbatch;
  ReadSettings(table, folder, test, plans);
  if (std::ranges::count(test.options, "--level=trace") != 0) {
    throw table.Problem("record", R"(level "trace" holds no memory to compare: use "fingerprint")");
  }
}

// Those of `all` that the case's `key` names, or all if it names none.
template <typename Named>
std::vector<const Named*> Chosen(const TomlTable& table, std::string_view key,
                                 const std::vector<Named>& all) {
  const std::optional<Strings> patterns = table.Strings(key);
  if (patterns && patterns->empty()) throw table.Problem(key, fmt::format("'{}' is empty", key));
  std::set<const Named*> chosen;
  for (const std::string& pattern : patterns.value_or(Strings{"*"})) {
    bool found = false;
    for (const Named& each : all) {
      if (!MatchesPattern(each.name, pattern)) continue;
      chosen.insert(&each);
      found = true;
    }
    if (!found) throw table.Problem(key, fmt::format("none of the {} is named {:?}", key, pattern));
  }
  return {chosen.begin(), chosen.end()};
}

void CheckCell(const TomlTable& table, const Cell& cell) {
  if (cell.test->ranks > 1 && !cell.site->target.slurm.used) {
    throw table.Problem("ranks", fmt::format("'ranks' needs Slurm, which {:?} is not. Limit the "
                                             "case with 'targets', or put a launcher in 'run'.",
                                             cell.site->name));
  }
  for (const std::string& file : cell.files()) {
    if (target::StaysBelow(PathOf(file))) continue;
    throw table.Problem("files", fmt::format("{:?} does not lie below the root. Set 'root' to a "
                                             "folder that holds it.",
                                             file));
  }
  const std::string program = cell.command().front();
  if (!cell.site->here() && !program.starts_with('/') && !target::StaysBelow(PathOf(program))) {
    throw table.Problem("run",
                        fmt::format("{:?} cannot be sent to {:?}, since it does not lie below "
                                    "the root. Set 'root' to a folder that holds it.",
                                    program, cell.site->name));
  }
}

Strings WithFolder(Strings words, const Build& build) {
  for (std::string& word : words) {
    for (std::size_t at = 0; (at = word.find(kBuildFolder, at)) != std::string::npos;) {
      word.replace(at, kBuildFolder.size(), build.folder);
      at += build.folder.size();
    }
  }
  return words;
}

}  // namespace

Strings Cell::command() const {
  Strings words = WithFolder(test->run, *build);
  // A script's interpreter would take its path for an option.
  if (words[0].starts_with('-') && Contains(words[0], "/")) words[0].insert(0, "./");
  return words;
}

Strings Cell::files() const {
  Strings files = build->files;
  Extend(files, test->files);
  return WithFolder(files, *build);
}

std::string Cell::path() const {
  return fmt::format("{}/{}/{}", AsNameStep(test->name), AsNameStep(build->name),
                     AsNameStep(site->name));
}

Suite::Suite(const fs::path& file) {
  const TomlTable top = TomlTable::Load(file);
  top.AllowOnly({"name", "root", "archive", "build", "target", "case", "files", "env", "timeout",
                 "timing", "slower_by", "gpus", "plan", "record", "break", "compare"});
  const fs::path folder = file.parent_path();
  name = Names("suite").Take(top, file.stem().string());
  root = fs::weakly_canonical(PathIn(top, "root", ".", folder));
  if (!fs::is_directory(root)) throw top.Problem("root", "there is no folder " + root.string());
  archive = PathIn(top, "archive", "warptape-archive", folder).lexically_normal();

  for (Names names("build"); const TomlTable& table : top.Tables("build")) {
    builds.push_back(ReadBuild(table, names));
  }
  if (builds.empty()) builds.push_back({.name = "default"});
  for (Names names("target"); const TomlTable& table : top.Tables("target")) {
    sites.push_back(ReadSite(table, names));
  }
  if (sites.empty()) sites.push_back({.name = "local"});

  Case usual;
  std::vector<TomlTable> plans;
  ReadSettings(top, folder, usual, plans);
  const std::vector<TomlTable> tables = top.Tables("case");
  if (tables.empty()) throw top.Problem("case", "the suite has no [[case]]");
  cases.assign(tables.size(), usual);
  Names names("case");
  for (std::size_t i = 0; i < cases.size(); ++i) {
    ReadCase(tables[i], folder, names, cases[i], plans);
    for (const Build* build : Chosen(tables[i], "builds", builds)) {
      for (const Site* site : Chosen(tables[i], "targets", sites)) {
        CheckCell(tables[i], cells.emplace_back(Cell{&cases[i], build, site}));
      }
    }
  }
}

}  // namespace warptape::cli::nightly
