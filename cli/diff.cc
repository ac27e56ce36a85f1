#include <algorithm>

#include "cli/damage.h"
#include "cli/diff_report.h"
#include "cli/diff_rules.h"
#include "cli/print.h"
#include "cli/view_page.h"
#include "formats/archive_layout.h"
#include "formats/whole_file.h"
#include "inspect/array_files.h"
#include "inspect/diff/arrays.h"
#include "inspect/diff/jobs.h"
#include "inspect/diff/runs.h"
#include "inspect/text.h"

namespace warptape::cli {
namespace {

namespace fs = std::filesystem;

struct DiffRequest {
  std::string a;
  std::optional<std::string> b;
  RuleOptions rules;
  std::optional<std::string> noise;
  Both<std::optional<std::int64_t>> stops;
  std::optional<std::string> buffer;
  ArrayRequest elements;
  std::optional<std::string> junit;
  std::optional<std::string> html;
  bool force = false;
  bool json = false;

  [[nodiscard]] bool selects() const {
    return stops[kA] || stops[kB] || buffer || elements.count || elements.offset != 0 ||
           !elements.shape.empty();
  }
};

Rules RulesOf(const DiffRequest& request) {
  Rules rules = request.rules.Load();
  if (request.elements.type) rules.undeclared_type = ElementType::Parse(*request.elements.type);
  return rules;
}

// A .npy file, a tape imported from one, or a recording.
struct DiffInput {
  DiffInput(const fs::path& file, bool whole_run) : path(file) {
    if (file.extension() != ".npy")
      tape.emplace(file, Salvage{.tell = NoteDamage, .end_at_damage = whole_run});
  }
  [[nodiscard]] bool is_array() const {
    // A core dump's tape is imported too, but has a GPU.
    return !tape || (tape->definitions().run.getImported() && tape->definitions().contexts.empty());
  }

  fs::path path;
  std::optional<Tape> tape;
};

ArraySide WholeArray(const DiffInput& input) {
  if (!input.tape) return {.source = input.path.string(), .array = OpenNpy(input.path)};
  const StopView stop = input.tape->At(StopId{0});
  return {input.tape->name(), SelectArray(*input.tape, stop, {std::string(kImportedBuffer)}),
          NameOfStop(*input.tape, stop)};
}

// Against a `reference`, a buffer is taken to be as long, and where it has no type, of the same.
ArraySide Selected(const DiffRequest& request, const Tape& tape, std::optional<std::int64_t> number,
                   const Array* reference) {
  if (!number || !request.buffer) {
    throw Error(ErrorKind::kUsage, "say what to compare in {} with --stop and --buffer",
                tape.name());
  }
  const StopView stop = tape.At(StopNumbered(tape, *number));
  ArrayRequest elements = request.elements;
  elements.buffer = *request.buffer;
  if (reference != nullptr) {
    if (!elements.type && SelectArray(tape, stop, {elements.buffer}).inferred) {
      elements.type = reference->type.name;
    }
    if (!elements.count && elements.shape.empty()) elements.count = reference->count;
  }
  return {tape.name(), SelectArray(tape, stop, elements), NameOfStop(tape, stop)};
}

Report DiffSelection(const DiffRequest& request, const Both<const DiffInput*>& inputs,
                     const Rules& rules, std::optional<Both<Array>>& arrays) {
  if (request.noise) throw Error(ErrorKind::kUsage, "--noise is for comparing two whole runs");
  const Both<std::optional<std::int64_t>> stops{
      request.stops[kA], request.stops[kB] ? request.stops[kB] : request.stops[kA]};
  if (!request.b && !request.buffer && inputs[kA]->tape) {
    const Tape& tape = *inputs[kA]->tape;
    return DiffStops(tape, {StopNumbered(tape, *stops[kA]), StopNumbered(tape, *stops[kB])}, rules);
  }
  Both<ArraySide> sides;
  Both<bool> whole{};
  for (const std::size_t side : kSides) {
    whole[side] = !inputs[side]->tape || (inputs[side]->is_array() && !request.buffer) ||
                  (inputs[side]->is_array() && !inputs[1 - side]->is_array());
    if (whole[side]) sides[side] = WholeArray(*inputs[side]);
  }
  if (whole[kA] && whole[kB] && (request.selects() || request.elements.type)) {
    throw Error(ErrorKind::kUsage, "to compare part of an array, name a tape's with --buffer");
  }
  for (const std::size_t side : kSides) {
    if (whole[side]) continue;
    sides[side] = Selected(request, *inputs[side]->tape, stops[side],
                           whole[1 - side] ? &sides[1 - side].array : nullptr);
  }
  arrays = {sides[kA].array, sides[kB].array};
  return DiffArrays(sides, rules);
}

// Also fills `page`, unless it is null.
Report DiffFiles(const DiffRequest& request, const Both<fs::path>& paths,
                 const std::optional<fs::path>& noise, const Rules& rules, std::string* page) {
  const DiffInput a(paths[kA], !request.selects());
  const DiffInput b(paths[kB], !request.selects());
  if (request.selects() || a.is_array() || b.is_array()) {
    std::optional<Both<Array>> arrays;
    Report report = DiffSelection(request, {&a, &b}, rules, arrays);
    if (page != nullptr) *page = DiffPage(report, arrays);
    return report;
  }
  std::optional<Tape> again;
  if (noise) again.emplace(*noise);
  const Tape* second = again ? &*again : nullptr;
  if (page == nullptr) return DiffRuns(*a.tape, *b.tape, rules, second);
  Report report;
  *page = DiffPage(*a.tape, *b.tape, rules, second, report);
  return report;
}

// The page is that of the leading rank.
std::vector<Report> DiffJobs(const DiffRequest& request, const Rules& rules, std::string* page) {
  const std::vector<JobTape> a = TapesOfJob(LocateTape(PathOf(request.a)));
  const auto ranks_of = [&](const std::string& folder) {
    std::vector<JobTape> tapes = TapesOfJob(LocateTape(PathOf(folder)));
    if (tapes.size() != a.size()) {
      throw Error(ErrorKind::kUsage, "{} holds {}, but {} holds {}", request.a,
                  Counted(a.size(), "tape"), folder, tapes.size());
    }
    const auto [x, y] = std::ranges::mismatch(a, tapes, {}, &JobTape::rank, &JobTape::rank);
    if (x == a.end()) return tapes;
    throw Error(ErrorKind::kUsage, "{} has no tape to pair with rank {}",
                x->rank < y->rank ? folder : request.a, std::min(x->rank, y->rank));
  };
  const std::vector<JobTape> b = ranks_of(request.b.value_or(request.a));
  const std::vector<JobTape> noise = request.noise ? ranks_of(*request.noise) : b;
  const auto compare = [&](std::size_t i, std::string* its_page) {
    return DiffFiles(request, {a[i].path, b[i].path},
                     request.noise ? std::optional(noise[i].path) : std::nullopt, rules, its_page);
  };
  std::vector<Report> reports;
  for (std::size_t i = 0; i < a.size(); ++i)
    reports.emplace_back(compare(i, nullptr)).rank = a[i].rank;
  if (page != nullptr) compare(&LeadingRank(reports) - reports.data(), page);
  return reports;
}

void Print(const std::vector<Report>& reports, const Report& leading, bool json) {
  if (json) {
    Json result = ReportJson(leading);
    if (leading.rank) result.Set("ranks", Json::ArrayOf(reports, ReportJson));
    return result.Print();
  }
  std::string prefix = leading.rank ? fmt::format("Rank {}: ", *leading.rank) : "";
  for (const std::string& line : ReportLines(leading))
    Line("{}{}", std::exchange(prefix, ""), line);
  for (const Report& report : reports) {
    if (&report != &leading) Line("Rank {}: {}", *report.rank, ReportLines(report).front());
  }
}

int RunDiff(const DiffRequest& request) {
  if (!request.b && (!request.stops[kA] || !request.stops[kB])) {
    throw Error(ErrorKind::kUsage, "give a second tape, or two stops with --stop and --stop-b");
  }
  const Rules rules = RulesOf(request);
  const Both<fs::path> paths{LocateTape(PathOf(request.a)),
                             LocateTape(PathOf(request.b.value_or(request.a)))};
  const bool job = fs::is_directory(paths[kA]) || fs::is_directory(paths[kB]);
  std::vector<Report> reports;
  // The files come first, so that a name that is taken does not cost a long comparison.
  const auto writing = [&](const std::optional<std::string>& path, const auto& make) {
    if (!path) return static_cast<void>(make());
    WriteWhole(PathOf(*path), Overwrite{request.force}, [&](File file) {
      file.Append(AsBytes(std::string_view(make())));
      file.Close();
    });
  };
  writing(request.junit, [&] {
    writing(request.html, [&] {
      std::string html;
      std::string* page = request.html ? &html : nullptr;
      const auto noise = request.noise ? std::optional(PathOf(*request.noise)) : std::nullopt;
      reports = job ? DiffJobs(request, rules, page)
                    : std::vector{DiffFiles(request, paths, noise, rules, page)};
      return html;
    });
    return request.junit ? JunitXml(reports) : std::string();
  });
  const Report& leading = LeadingRank(reports);
  Print(reports, leading, request.json);
  return ExitStatusOf(leading.verdict());
}

}  // namespace

Run Diff(Options options) {
  const auto request = std::make_shared<DiffRequest>();
  options.Required("A", request->a,
                   "The reference: a tape, a .npy file, or a job's folder of tapes");
  options.Add("B", request->b, "What to compare with it");
  request->rules.Declare(options);
  options.Add("--noise TAPE", request->noise, "A second recording of A's build");
  options.Add("--stop", request->stops[kA], "Compare only at this stop; -1 is the last");
  options.Add("--stop-b", request->stops[kB], "B's stop, where it is another");
  options.Add("--buffer BUFFER", request->buffer, kBufferHelp);
  options.Elements(request->elements);
  options.Add("--junit FILE", request->junit, "Also write the result to this JUnit XML file");
  options.Add("--html FILE", request->html, "Also write it as one self-contained web page");
  options.Force(request->force);
  options.Json(request->json);
  return [request] { return RunDiff(*request); };
}

}  // namespace warptape::cli
