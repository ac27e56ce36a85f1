#include "cli/nightly/recording.h"

#include <algorithm>

#include "cli/print.h"
#include "inspect/arguments.h"
#include "inspect/run_facts.h"
#include "inspect/text.h"

namespace warptape::cli::nightly {
namespace {

// Of `record`: something that was asked for is missing.
constexpr int kExitIncomplete = 125;

std::optional<Mishap> FaultOrHangIn(const Tape& tape) {
  for (EventStream events(tape); events.Next();) {
    if (!events.event().isStop()) continue;
    const schema::Stop::Reader stop = events.event().getStop();
    const bool fault = stop.getKind() == schema::Stop::Kind::FAULT;
    if (!fault && stop.getKind() != schema::Stop::Kind::HANG) continue;
    const std::string kernel = Describe(tape.definitions(), *tape.operation(events.operation_id()));
    const std::uint64_t number = Number(events.stop_id());
    return Mishap{
        .verdict = fault ? CaseVerdict::kCrashed : CaseVerdict::kHung,
        .lines = {fmt::format("A {} at stop {}: {}", fault ? "GPU fault" : "hang", number, kernel),
                  Labelled("next", fmt::format("warptape show {} --stop {}", ShellWord(tape.name()),
                                               number))},
        .kernel = kernel};
  }
  return {};
}

// What a recording's tapes say of its end.
struct Evidence {
  explicit Evidence(const std::vector<JobTape>& tapes) {
    for (const JobTape& each : tapes) {
      const Tape tape(each.path);
      const std::optional<schema::Ending::Reader>& ending = tape.definitions().ending;
      if (!halt) halt = FaultOrHangIn(tape);
      worked |= tape.counts().operations != 0;
      hung |= ending && ending->isHang();
      signalled |= ending && ending->isSignal();
      if (ending &&
          (ending->isSignal() || (ending->isExitStatus() && ending->getExitStatus() != 0))) {
        bad_end = EndingOf(*ending);
      }
      for (const Gap& gap : tape.definitions().gaps) {
        if (lack.empty() && (!tape.complete() || gap.subject == schema::Gap::Subject::STATE ||
                             gap.subject == schema::Gap::Subject::BREAKPOINT)) {
          lack = gap.reason;
        }
      }
    }
  }

  std::optional<Mishap> halt;
  bool worked = false;
  bool hung = false;
  bool signalled = false;
  std::string bad_end;
  std::string lack;
};

Mishap OfTroubles(const target::Outcome& outcome) {
  constexpr std::array kByFate = {CaseVerdict::kUntested, CaseVerdict::kTimedOut,
                                  CaseVerdict::kCancelled, CaseVerdict::kPreempted};
  Mishap mishap{.verdict = kByFate.at(Number(outcome.fate))};
  for (const std::string& trouble : outcome.troubles) {
    for (const std::string_view line : Split(trouble, '\n')) {
      if (line.empty()) continue;
      mishap.lines.push_back(mishap.lines.empty() ? std::string(line) : Labelled("", line));
    }
  }
  return mishap;
}

std::optional<Mishap> Judge(const Recording& recording) {
  const int status = recording.outcome.status;
  if (!recording.outcome.troubles.empty()) return OfTroubles(recording.outcome);
  const Evidence evidence(recording.tapes);
  // A program can overlook its own fault.
  if (evidence.halt) return evidence.halt;
  if (status == 0 && !recording.tapes.empty()) return {};
  if (evidence.hung) return Mishap{CaseVerdict::kHung, {"A GPU operation did not end"}};
  if (recording.tapes.empty() || ((status == 126 || status == 127) && !evidence.worked)) {
    return Mishap{CaseVerdict::kUntested,
                  {fmt::format("The program could not be run: status {}", status)}};
  }
  if (status != kExitIncomplete || !evidence.bad_end.empty()) {
    const std::string end =
        evidence.bad_end.empty() ? fmt::format("status {}", status) : evidence.bad_end;
    // Every CUDA program fails there, which says nothing about this one.
    if (!evidence.worked && !evidence.signalled && Contains(evidence.lack, "this machine has no")) {
      return Mishap{CaseVerdict::kUntested,
                    {fmt::format("The program ended with {}, and {}", end, evidence.lack)}};
    }
    return Mishap{CaseVerdict::kCrashed, {"The program ended with " + end}};
  }
  if (evidence.lack.empty() && evidence.worked) return {};
  return Mishap{.verdict = CaseVerdict::kUntested,
                .lines = {"The recording is incomplete: " + evidence.lack},
                .comparable = evidence.worked};
}

}  // namespace

std::optional<Mishap> MishapOf(const Recording& recording) {
  std::optional<Mishap> mishap = Judge(recording);
  if (mishap) std::ranges::move(TailOf(recording.log), std::back_inserter(mishap->lines));
  return mishap;
}

std::vector<std::string> TailOf(const std::filesystem::path& log) {
  constexpr std::uint64_t kMostBytes = 2000;
  constexpr std::size_t kMostLines = 10;
  if (!std::filesystem::exists(log)) return {};
  const Bytes end = File::Open(log).ReadEnd(kMostBytes);
  std::vector<std::string_view> all = Split(AsText(end), '\n');
  std::erase(all, "");
  std::vector<std::string> lines;
  for (const std::string_view line : std::span(all).last(std::min(all.size(), kMostLines))) {
    lines.push_back(Labelled(lines.empty() ? "log" : "", line));
  }
  return lines;
}

}  // namespace warptape::cli::nightly
