#include "cli/nightly/trial.h"

#include <algorithm>

#include "cli/diff_report.h"
#include "cli/print.h"
#include "cli/view_page.h"
#include "inspect/text.h"

namespace warptape::cli::nightly {
namespace {

namespace fs = std::filesystem;

// The names of a night's tapes inside its entry.
constexpr const char* kRun = "run";
constexpr const char* kBuild = "build";
constexpr const char* kAgain = "again";
constexpr const char* kCapture = "capture";
constexpr const char* kBaselineCapture = "baseline-capture";
constexpr const char* kTiming = "timing";
constexpr const char* kTimingAgain = "timing-again";

constexpr std::size_t kMostSlowdowns = 6;

}  // namespace

Trial::Trial(const Cell& cell, Purpose purpose, ArchiveWriter& archive, std::string series,
             const std::string& night, fs::path folder)
    : purpose_(purpose),
      archive_(archive),
      series_(std::move(series)),
      entry_(series_ + "/" + night),
      folder_(std::move(folder)),
      result_{.cell = cell} {}

std::vector<Task> Trial::TasksFor(Round round) {
  std::vector<Task> tasks;
  Guard([&] { tasks = Plan(round); });
  return tasks;
}

Result Trial::Finish() {
  Guard([&] {
    const std::vector<Slowdown>& slower = result_.slower;
    if (!slower.empty() && result_.cell.test->timing == Timing::kFail &&
        result_.verdict == CaseVerdict::kSame) {
      result_.verdict = CaseVerdict::kSlower;
      result_.kernel = slower.front().kernel;
      result_.lines.front() =
          fmt::format("The results are the same, but {} slower: {}",
                      Counted(slower.size(), "kernel") + " got", result_.kernel);
    }
    for (const Slowdown& each : std::span(slower).first(std::min(slower.size(), kMostSlowdowns))) {
      AddLine("slower", fmt::format("{}: {} → {} a launch", each.kernel,
                                    FormatDuration(each.before), FormatDuration(each.now)));
    }
    if (purpose_ != Purpose::kApprove || result_.verdict != CaseVerdict::kApproved) return;
    archive_.Approve(entry_);
  });
  return result_;
}

void Trial::Guard(const std::function<void()>& step) {
  const std::scoped_lock lock(mutex_);
  try {
    if (!broken_) step();
  } catch (const std::exception& error) {
    broken_ = true;
    // What has been found stands.
    if (SeverityOf(result_.verdict) == Severity::kFound) return AddLine("trouble", error.what());
    result_.verdict = CaseVerdict::kUntested;
    result_.lines = {error.what()};
  }
}

std::vector<Task> Trial::Plan(Round round) {
  const Case& test = *result_.cell.test;
  if (round == Round::kRecord) {
    result_.baseline = archive_.archive().BaselineOf(series_);
    Task task = NewTask(kRun, test.options);
    task.keeps_build = purpose_ != Purpose::kBisect &&
                       std::ranges::count(test.options, "--level=fingerprint") != 0;
    return {task};
  }
  if (round == Round::kExplain) return Explanations();
  if (round == Round::kTimeAgain) {
    // One slow run may be a busy machine.
    if (result_.slower.empty()) return {};
    return {NewTask(kTimingAgain, {"--level=trace"})};
  }
  Explain();
  // Any night that ran well may be approved later, and then needs its times.
  const bool wanted = purpose_ == Purpose::kBisect
                          ? test.timing == Timing::kFail && result_.verdict == CaseVerdict::kSame
                          : test.timing != Timing::kOff && RanWell(result_.verdict);
  if (!wanted) return {};
  return {NewTask(kTiming, {"--level=trace"})};
}

Task Trial::NewTask(const std::string& label, std::vector<std::string> options) {
  return {.cell = result_.cell,
          .folder = folder_ / label,
          .options = std::move(options),
          .done = [this, label](Recording recording) {
            Guard([&] { Take(label, std::move(recording)); });
            // What did not reach the archive would keep a full disk from the other cases.
            std::error_code ignored;
            if (purpose_ != Purpose::kBisect) fs::remove_all(folder_ / label, ignored);
          }};
}

void Trial::Store(const std::string& label, Recording& recording) {
  // From here on the tape is read in the archive.
  const auto moved = [&](fs::path& tape, const std::string& name, const Added& added) {
    result_.size += added.size;
    result_.stored += added.stored;
    result_.entry = entry_;
    fs::remove(std::exchange(tape, archive_.archive().TapePath(name)));
  };
  const auto add = [&](fs::path& tape, const std::string& name) {
    moved(tape, name, archive_.Add(tape, name, 1));
  };
  if (recording.kept_build) add(*recording.kept_build, entry_ + "/" + kBuild);
  const std::string name = entry_ + "/" + label;
  std::vector<JobTape>& tapes = recording.tapes;
  if (tapes.size() == 1) add(tapes[0].path, name);
  if (tapes.size() <= 1) return;
  const auto step = [](std::size_t rank) { return fmt::format("rank{}", rank); };
  std::map<std::string, fs::path> ranks;
  for (std::size_t i = 0; i < tapes.size(); ++i) ranks[step(i)] = tapes[i].path;
  const std::map<std::string, Added> added = archive_.AddJob(ranks, name, 2);
  for (std::size_t i = 0; i < tapes.size(); ++i) {
    moved(tapes[i].path, name + "/" + step(i), added.at(step(i)));
  }
}

void Trial::Take(const std::string& label, Recording recording) {
  result_.seconds += recording.seconds;
  result_.fetched += recording.fetched;
  if (!recording.log.empty()) result_.logs.push_back(recording.log);
  if (purpose_ != Purpose::kBisect) Store(label, recording);
  recordings_[label] = std::move(recording);
  if (label == kRun) JudgeFirst();
  if (label == kTiming || label == kTimingAgain) JudgeTimes(label);
}

void Trial::JudgeFirst() {
  const Recording& run = recordings_.at(kRun);
  const std::optional<Mishap> mishap = MishapOf(run);
  if (mishap) {
    result_.verdict = mishap->verdict;
    result_.lines = mishap->lines;
    result_.kernel = mishap->kernel;
    if (!mishap->comparable || !result_.baseline || purpose_ == Purpose::kApprove) return;
  }
  if (purpose_ == Purpose::kApprove) {
    result_.verdict = CaseVerdict::kApproved;
    result_.lines = {fmt::format("The baseline is now {}", entry_)};
    // A baseline that has been lost can still be replaced.
    try {
      if (!result_.baseline) return;
      const Compared change(InBaseline(kRun), run.tapes, result_.cell.test->rules);
      AddLine("change", change.Lines().front());
    } catch (const Error& error) {
      AddLine("change", error.what());
    }
    return;
  }
  if (!result_.baseline) {
    result_.verdict = CaseVerdict::kNoBaseline;
    result_.lines = {
        "There is no baseline yet. '--approve --night last' makes this run the first."};
    if (purpose_ == Purpose::kBisect) result_.lines = {"There is no baseline to compare with"};
    return;
  }
  Compared compared(InBaseline(kRun), run.tapes, result_.cell.test->rules);
  if (mishap && compared.verdict() != Verdict::kDifferent) return;
  constexpr std::array kVerdicts = {CaseVerdict::kSame, CaseVerdict::kDifferent,
                                    CaseVerdict::kUnsettled};
  Show(kVerdicts[Number(compared.verdict())], compared);
  first_ = std::move(compared);
}

std::vector<Task> Trial::Explanations() {
  std::vector<Task> tasks;
  const bool suspect =
      first_ && first_->verdict() == Verdict::kInconclusive && !first_->report.candidates.empty();
  if (!suspect && result_.verdict != CaseVerdict::kDifferent) return tasks;
  if (purpose_ != Purpose::kBisect) tasks.push_back(NewTask(kAgain, result_.cell.test->options));
  if (!suspect) return tasks;
  const fs::path kept = archive_.archive().TapePath(*result_.baseline + "/" + kBuild);
  if (!fs::exists(kept)) {
    AddLine("capture", "the baseline's build was not kept, as only level fingerprint does that");
    return tasks;
  }
  const Candidate& candidate = first_->report.candidates.back();
  tasks.push_back(NewTask(kBaselineCapture, candidate.record_options[kA]));
  tasks.back().kept_build = kept;
  tasks.push_back(NewTask(kCapture, candidate.record_options[kB]));
  return tasks;
}

void Trial::Explain() {
  if (!first_) return;
  const std::optional<Compared> captured = CompareCaptures();
  if (captured) {
    Show(CaseVerdict::kDifferent, *captured);
    AddLine("capture", "fingerprints pointed to this launch, so both builds were recorded there");
  }
  if (recordings_.contains(kAgain)) TellFlakyFromRegression(captured ? *captured : *first_);
}

std::optional<Compared> Trial::CompareCaptures() {
  if (!recordings_.contains(kCapture)) return {};
  for (const auto& [label, whose] :
       {std::pair{kBaselineCapture, "the baseline's"}, {kCapture, "tonight's"}}) {
    if (const std::optional<Mishap> mishap = MishapOf(recordings_.at(label))) {
      AddLine("capture", fmt::format("of {} build failed: {}", whose, mishap->lines.front()));
      result_.lines.insert(result_.lines.end(), mishap->lines.begin() + 1, mishap->lines.end());
      return {};
    }
  }
  const std::vector<JobTape>& before = recordings_.at(kBaselineCapture).tapes;
  if (CodeDiffers(InBaseline(kRun), before)) {
    AddLine("capture",
            "the kept build ran other code than the baseline did. Add what holds its kernels to "
            "'files', and approve again.");
    return {};
  }
  Compared captured(before, recordings_.at(kCapture).tapes, result_.cell.test->rules);
  if (captured.verdict() == Verdict::kDifferent) return captured;
  AddLine("capture",
          "in full, that launch shows no difference, but a later one may. Fingerprints cannot "
          "settle a case with stored pointers or a tolerance: use level \"full\".");
  return {};
}

void Trial::TellFlakyFromRegression(const Compared& shown) {
  const Recording& again = recordings_.at(kAgain);
  const bool differs = result_.verdict == CaseVerdict::kDifferent;
  if (const std::optional<Mishap> mishap = MishapOf(again)) {
    if (SeverityOf(mishap->verdict) == Severity::kFound) result_.verdict = CaseVerdict::kFlaky;
    return AddLine("again", "a second recording failed: " + mishap->lines.front());
  }
  const Compared repeat(recordings_.at(kRun).tapes, again.tapes, result_.cell.test->rules);
  const std::optional<StepName> varies = repeat.FirstStep(kA);
  if (!varies && repeat.verdict() != Verdict::kDifferent) {
    if (differs) result_.verdict = CaseVerdict::kRegression;
    return AddLine("again", "a second recording shows no difference from tonight's first");
  }
  // Fingerprints also differ for harmless reasons, so there only the captures can tell.
  const bool proved = repeat.verdict() == Verdict::kDifferent;
  const bool blames_chance = !shown.report.divergences.empty() &&
                             shown.report.divergences[0].cause == Cause::kNondeterminism;
  const std::optional<StepName> parts = first_->FirstStep(kB);
  const bool later = varies && parts && repeat.report.rank == first_->report.rank &&
                     varies->operation > parts->operation;
  if (differs) {
    result_.verdict =
        !later && (proved || blames_chance) ? CaseVerdict::kFlaky : CaseVerdict::kRegression;
  }
  if (result_.verdict == CaseVerdict::kFlaky && varies) result_.kernel = varies->what;
  AddLine("again", fmt::format("two recordings of tonight's build {} {}",
                               proved ? "differ" : "have other fingerprints",
                               varies ? fmt::format("{}at {}: {}", later ? "only later, " : "",
                                                    varies->Place(), varies->Headline())
                                      : "in what they run"));
}

void Trial::JudgeTimes(const std::string& label) {
  const Recording& timed = recordings_.at(label);
  const std::vector<Slowdown> earlier = std::exchange(result_.slower, {});
  if (result_.verdict != CaseVerdict::kSame && result_.verdict != CaseVerdict::kUnsettled) return;
  const Case& test = *result_.cell.test;
  const std::vector<JobTape> before = InBaseline(kTiming);
  TimeComparison times;
  if (const std::optional<Mishap> mishap = MishapOf(timed)) {
    // A fault that the snapshots' pauses hide is still the program's.
    if (SeverityOf(mishap->verdict) == Severity::kFound) {
      result_.verdict = mishap->verdict;
      result_.lines = mishap->lines;
      return AddLine("note", "that was the run at level trace; the one with snapshots ended well");
    }
    times.obstacle = mishap->lines.front();
  } else if (before.empty()) {
    times.obstacle = "the baseline has none. Approve again to get them";
  } else {
    times = CompareTimes(before, timed.tapes, test.slower_by);
  }
  if (!times.obstacle.empty()) {
    if (test.timing == Timing::kFail) result_.verdict = CaseVerdict::kUnsettled;
    return AddLine("times", "not compared: " + times.obstacle);
  }
  for (Slowdown& slowdown : times.slower) {
    const auto first = std::ranges::find(earlier, slowdown.kernel, &Slowdown::kernel);
    if (label == kTimingAgain && first == earlier.end()) continue;
    if (first != earlier.end()) slowdown.now = std::min(slowdown.now, first->now);
    result_.slower.push_back(slowdown);
  }
}

void Trial::Show(CaseVerdict verdict, const Compared& compared) {
  result_.verdict = verdict;
  result_.lines = compared.Lines();
  if (!compared.mismatch.empty()) return;
  result_.diff = ReportJson(compared.report);
  const std::optional<StepName> step = compared.FirstStep(compared.FirstStep(kB) ? kB : kA);
  if (step) result_.kernel = step->what;
  if (verdict == CaseVerdict::kSame) return;
  const std::string page = DiffPage(compared.report, Tape(compared.tapes[kA]),
                                    Tape(compared.tapes[kB]), result_.cell.test->rules);
  File file = File::Create(folder_ / "diff.html", Overwrite::kYes);
  file.Append(AsBytes(std::string_view(page)));
  file.Close();
  result_.page = folder_ / "diff.html";
}

void Trial::AddLine(std::string_view label, std::string_view text) {
  result_.lines.push_back(Labelled(label, text));
}

std::vector<JobTape> Trial::InBaseline(const std::string& label) const {
  const std::string name = *result_.baseline + "/" + label;
  const fs::path tape = archive_.archive().TapePath(name);
  if (fs::exists(tape)) return {{.path = tape}};
  const fs::path job = archive_.archive().root() / PathOf(name);
  if (fs::exists(job)) return TapesOfJob(job);
  if (label != kRun) return {};
  throw Error(ErrorKind::kDamaged, "the baseline {} is missing from the archive",
              *result_.baseline);
}

}  // namespace warptape::cli::nightly
