// One stop or a range, run once and compared with the tape.
#include "cli/diff_report.h"
#include "cli/print.h"
#include "cli/replay/job.h"
#include "inspect/diff/cause.h"
#include "replay/survey.h"

namespace warptape::cli {
namespace {

using Kind = ReplayerEnding::Kind;

// Judges how the replay ended at `step`, which it did not get past or the recording did not.
// Returns the answer's first line where that is the only agreement.
std::optional<std::string> JudgeEnding(const ReplayJob& job, StepIndex step,
                                       const ReplayerEnding& ending, Report& report) {
  const std::optional<schema::Stop::Kind> failure = job.FailureOf(step);
  const std::string replayed = ending.kind == Kind::kFaulted ? "faults with " + ending.text
                               : ending.kind == Kind::kHung
                                   ? fmt::format("is still running after {} s", job.timeout)
                                   : "ends well";
  if (ending.kind == Kind::kDone && !failure) {
    report.doubts.emplace_back(
        "the recording ended before this launch did, so it has no result to compare with");
    return {};
  }
  if (ending.kind == Kind::kRefused) throw job.Refusal(ending.text);
  if (ending.kind != Kind::kDone &&
      failure ==
          (ending.kind == Kind::kHung ? schema::Stop::Kind::HANG : schema::Stop::Kind::FAULT)) {
    report.notes.push_back(fmt::format("{} {} again", job.run.NameOf(step).Brief(), replayed));
    return fmt::format("Same: as in the recording, {} {}", job.run.NameOf(step).Brief(), replayed);
  }
  if (!report.divergences.empty()) {
    report.notes.push_back(fmt::format("later, {} {}", job.run.NameOf(step).Brief(), replayed));
    return {};
  }
  if (!failure && !job.request.code_from) throw job.Refusal(job.WhyNot(step, ending));
  const std::string_view recorded = !failure                              ? "ended well"
                                    : failure == schema::Stop::Kind::HANG ? "hung"
                                                                          : "faulted";
  report.divergences.push_back(
      {.steps = {job.run.NameOf(step), std::nullopt},
       .cause = job.request.code_from ? Cause::kCode : Cause::kNondeterminism,
       .explanation =
           fmt::format("the replay {}, and the recorded launch {}", replayed, recorded)});
  return {};
}

}  // namespace

int ReplayPlainly(const ReplayJob& job) {
  const replay::Script script = job.Range(job.steps);
  try {
    // The replayer would refuse too, but only after a start that needs the driver.
    const replay::Survey survey(job.tape, script);
  } catch (const Error& error) {
    throw job.Refusal(error.what());
  }
  const std::unique_ptr<RecordedReplay> replay = job.Record(script, job.steps);
  if (replay->ending.kind == Kind::kUnable) throw job.Refusal(replay->ending.text);
  ShowOutput(replay->ending);

  // What has no stop in the recording has no result there either.
  std::span<const StepIndex> compared(job.steps.data(), replay->comparison->pairs().size());
  if (!compared.empty() && job.run.steps[compared.back()].stop == kNoIndex)
    compared = compared.first(compared.size() - 1);
  Report report =
      ReplayComparison({&job.run, &*replay->timeline}, compared, /*copies=*/true, job.rules).Diff();
  std::optional<std::string> headline;
  if (compared.size() < job.steps.size())
    headline = JudgeEnding(job, job.steps[compared.size()], replay->ending, report);
  for (const auto option : job.tape.definitions().run.getSelection()) {
    if (report.divergences.empty() || !AsText(option).starts_with("--scope")) continue;
    report.notes.emplace_back(
        "with --scope reachable, the tape may show a change through a pointer in memory at a later "
        "stop");
  }

  if (job.request.json) {
    ReportJson(report).Print();
  } else if (headline && report.verdict() == Verdict::kSame) {
    Line("{}", *headline);
  } else {
    for (const std::string& line : ReportLines(report)) Line("{}", line);
  }
  return ExitStatusOf(report.verdict());
}

}  // namespace warptape::cli
