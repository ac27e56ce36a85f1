#include "formats/archive.h"

#include <fmt/chrono.h>

#include <algorithm>

#include "cli/json.h"
#include "cli/options.h"
#include "cli/print.h"
#include "formats/archive_layout.h"
#include "formats/archive_pruning.h"
#include "formats/whole_file.h"
#include "inspect/diff/jobs.h"
#include "inspect/text.h"
#include "inspect/verify.h"

namespace warptape::cli {
namespace {

namespace fs = std::filesystem;
using std::chrono::nanoseconds;

struct ArchiveRequest {
  std::string folder;
  std::vector<std::string> tapes;
  // For `add` and `extract`, a name; for `list`, a pattern.
  std::optional<std::string> name;
  std::string tape;
  std::string output;
  std::optional<std::uint64_t> keep_last;
  std::optional<std::string> older_than;
  bool dry_run = false;
  bool force = false;
  bool json = false;
};

std::string WithoutExtension(std::string name) {
  if (name.ends_with(kTapeExtension)) name.resize(name.size() - kTapeExtension.size());
  return name;
}

std::string NameFor(const fs::path& path) {
  const fs::path whole = fs::absolute(path).lexically_normal();
  const fs::path last = whole.has_filename() ? whole.filename() : whole.parent_path().filename();
  return AsNameStep(WithoutExtension(last.string()));
}

int Add(const ArchiveRequest& request) {
  if (request.tapes.empty()) throw Error(ErrorKind::kUsage, "name the tapes to add");
  if (request.name && request.tapes.size() > 1) {
    throw Error(ErrorKind::kUsage, "--name is for one tape, or one job's folder");
  }
  ArchiveWriter writer(Archive::OpenOrCreate(PathOf(request.folder)),
                       [] { Note("waiting until the archive has been pruned"); });
  Json report = Json::Array();
  const auto show = [&](const std::string& name, const Added& added) {
    report.Push(Json::Object({{"name", name},
                              {"size", added.size},
                              {"stored", added.stored},
                              {"chunks", added.chunks},
                              {"new_chunks", added.new_chunks}}));
    if (request.json) return;
    Line("Added {}: {}, stored in {}; {} of {} new", name, FormatSize(added.size),
         FormatSize(added.stored), Grouped(added.new_chunks), Counted(added.chunks, "chunk"));
  };
  for (const std::string& given : request.tapes) {
    const fs::path path = LocateTape(PathOf(given));
    const std::string name = request.name ? WithoutExtension(*request.name) : NameFor(path);
    if (!fs::is_directory(path)) {
      show(name, writer.Add(path, name));
      continue;
    }
    const std::vector<JobTape> ranks = TapesOfJob(path);
    std::map<std::string, fs::path> tapes;
    for (const JobTape& rank : ranks) tapes[NameFor(rank.path)] = rank.path;
    const std::map<std::string, Added> added = writer.AddJob(tapes, name, 1);
    for (const JobTape& rank : ranks) {
      show(name + "/" + NameFor(rank.path), added.at(NameFor(rank.path)));
    }
  }
  if (request.json) Json::Object({{"tapes", report}}).Print();
  return 0;
}

std::string FormatTime(std::uint64_t time) {
  const std::chrono::sys_seconds point(std::chrono::floor<std::chrono::seconds>(nanoseconds(time)));
  return fmt::format("{:%FT%TZ}", point);
}

int ListTapes(const ArchiveRequest& request) {
  const Archive archive(PathOf(request.folder));
  std::vector<ArchivedTape> tapes = archive.List();
  const std::size_t count = tapes.size();
  std::uint64_t size = 0;
  std::uint64_t stored = 0;
  for (const ArchivedTape& tape : tapes) {
    size += tape.head.size;
    stored += tape.stored;
  }
  for (const fs::path& pack : PacksOf(archive.root())) {
    std::error_code pruned;
    if (const std::uint64_t more = fs::file_size(pack, pruned); !pruned) stored += more;
  }
  std::erase_if(tapes, [&](const ArchivedTape& tape) {
    return request.name && !MatchesPattern(tape.name, *request.name);
  });
  if (request.json) {
    const auto describe = [](const ArchivedTape& tape) {
      return Json::Object({{"name", tape.name},
                           {"entry", tape.entry},
                           {"recorded", tape.flaw ? Json() : FormatTime(tape.head.time)},
                           {"size", tape.head.size},
                           {"baseline", tape.in_baseline},
                           {"damage", tape.flaw}});
    };
    Json::Object({{"size", size}, {"stored", stored}, {"tapes", Json::ArrayOf(tapes, describe)}})
        .Print();
    return 0;
  }
  for (const ArchivedTape& tape : tapes) {
    Line("{:<20}  {:>10}  {}{}", tape.flaw ? "damaged" : FormatTime(tape.head.time),
         FormatSize(tape.head.size), tape.name, tape.in_baseline ? "  (baseline)" : "");
  }
  Line("{} of {} in all, stored in {}", Counted(count, "tape"), FormatSize(size),
       FormatSize(stored));
  return 0;
}

int Extract(const ArchiveRequest& request) {
  const Archive archive(PathOf(request.folder));
  const std::string name = WithoutExtension(request.tape);
  CheckArchiveName(name);
  const fs::path output = PathOf(request.output);
  if (ArchiveAround(output) == ArchiveAround(archive.root())) {
    throw Error(ErrorKind::kUsage, "{} lies inside the archive", request.output);
  }
  const auto extract = [&](const fs::path& from, const fs::path& to) {
    WriteWhole(to, Overwrite{request.force},
               [&](File file) { ExtractTape(from, std::move(file)); });
  };
  if (fs::exists(archive.TapePath(name))) {
    extract(archive.TapePath(name), output);
    return 0;
  }
  bool found = false;
  for (const ArchivedTape& tape : archive.List(name)) {
    const fs::path to = output / PathOf(tape.name.substr(name.size() + 1)) += kTapeExtension;
    fs::create_directories(to.parent_path());
    extract(archive.TapePath(tape.name), to);
    found = true;
  }
  if (found) return 0;
  throw Error(ErrorKind::kUsage,
              "{} holds nothing named {}. 'warptape archive list' has the names.", request.folder,
              name);
}

int VerifyTapes(const ArchiveRequest& request) {
  const VerifiedArchive verified = VerifyArchive(Archive(PathOf(request.folder)));
  if (request.json) {
    Json::Object({{"tapes", verified.tapes},
                  {"chunks", verified.chunks},
                  {"damage", Json::ArrayOf(verified.flaws)}})
        .Print();
  } else if (verified.flaws.empty()) {
    Line("{} is intact: {} and {}", request.folder, Counted(verified.tapes, "tape"),
         Counted(verified.chunks, "chunk"));
  }
  for (const std::string& flaw : verified.flaws) Note(flaw);
  return verified.flaws.empty() ? 0 : kExitTrouble;
}

// The moment that lies "12h", "30d" or "8w" back.
std::uint64_t TimeAgo(std::string_view age) {
  const std::size_t unit = std::string_view("hdw").find(age.empty() ? ' ' : age.back());
  const std::optional<std::uint64_t> count = ParseNumber(age.substr(0, age.size() - 1));
  if (unit == std::string_view::npos || !count) {
    throw Error(ErrorKind::kUsage, "--older-than needs an age such as 12h, 30d or 8w, not '{}'",
                age);
  }
  const std::uint64_t each = nanoseconds(std::chrono::hours(std::array{1, 24, 168}[unit])).count();
  const std::uint64_t now =
      nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  return *count > now / each ? 0 : now - (*count * each);
}

int PruneArchive(const ArchiveRequest& request) {
  PruningRules rules{.keep_last = request.keep_last, .dry_run = request.dry_run};
  if (request.older_than) rules.keep_since = TimeAgo(*request.older_than);
  const Pruned pruned = Prune(Archive(PathOf(request.folder)), rules,
                              [] { Note("waiting until nothing writes to the archive"); });
  if (request.json) {
    Json::Object({{"dry_run", request.dry_run},
                  {"removed", Json::ArrayOf(pruned.entries)},
                  {"kept_baselines", Json::ArrayOf(pruned.baselines)},
                  {"reports", pruned.reports},
                  {"chunks", pruned.chunks},
                  {"bytes", pruned.bytes}})
        .Print();
    return 0;
  }
  const std::string_view verb = request.dry_run ? "Would remove" : "Removed";
  for (const std::string& entry : pruned.entries) Line("{} {}", verb, entry);
  for (const std::string& entry : pruned.baselines) Line("Kept the baseline {}", entry);
  Line("{} {} {}, {} and {}: {}", verb, Grouped(pruned.entries.size()),
       pruned.entries.size() == 1 ? "entry" : "entries", Counted(pruned.reports, "report"),
       Counted(pruned.chunks, "chunk"), FormatSize(pruned.bytes));
  return 0;
}

}  // namespace

Run ManageArchive(Options options) {
  const auto request = std::make_shared<ArchiveRequest>();
  std::vector<std::pair<Options, int (*)(const ArchiveRequest&)>> verbs;
  const auto verb = [&](const char* name, int (*run)(const ArchiveRequest&), const char* help) {
    Options added = options.Subcommand(name, help);
    added.Required("ARCHIVE", request->folder, "The archive's folder");
    if (run != Extract) added.Json(request->json);
    verbs.emplace_back(added, run);
    return added;
  };

  Options add = verb("add", Add, "Add tapes, and make the archive if there is none");
  add.Add("TAPE", request->tapes, "A .wtape file, or a job's folder of them");
  add.Add("--name NAME", request->name, "Its name there, such as heat/monday [the file's name]");

  verb("list", ListTapes, "List the tapes")
      .Add("PATTERN", request->name, "Only these names; * stands for anything");

  Options extract = verb("extract", Extract, "Write a tape that needs no archive");
  extract.Required("NAME", request->tape, "A tape, or a folder of them");
  extract.Required("-o,--output FILE", request->output, "The file, or the folder, to write");
  extract.Force(request->force);

  verb("verify", VerifyTapes, "Check every tape, chunk and baseline");

  Options prune = verb("prune", PruneArchive, "Remove old tapes and unused chunks; no baseline");
  prune.Add("--keep-last", request->keep_last, "Keep the newest N entries of each folder");
  prune.Add("--older-than AGE", request->older_than, "Remove only what is older: 12h, 30d or 8w");
  prune.Flag("--dry-run", request->dry_run, "Only say what would go");

  return [request, verbs] {
    return std::ranges::find_if(verbs, [](const auto& each) { return each.first.chosen(); })
        ->second(*request);
  };
}

}  // namespace warptape::cli
