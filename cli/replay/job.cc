#include "cli/replay/job.h"

#include <algorithm>

#include "cli/diff_report.h"
#include "cli/print.h"
#include "cli/record_breakpoints.h"
#include "cli/record_local.h"
#include "cli/wording.h"
#include "inspect/array.h"
#include "inspect/text.h"
#include "recorder/collector/record.h"
#include "replay/obstacles.h"

namespace warptape::cli {
namespace {

constexpr std::uint64_t kDefaultTimeout = 60;

StopId ParseStop(const Tape& tape, std::string_view text) {
  const bool negative = text.starts_with('-');
  const std::optional<std::uint64_t> number = ParseNumber(text.substr(negative ? 1 : 0));
  if (!number || *number > INT64_MAX) {
    throw Error(ErrorKind::kUsage, "'{}' is not a stop. Give --stop as N or N..M", text);
  }
  return tape.At(StopNumbered(tape, static_cast<std::int64_t>(*number) * (negative ? -1 : 1))).id;
}

std::vector<StepIndex> ChosenSteps(const Timeline& run, const ReplayRequest& request) {
  const std::string_view text = request.stops;
  const std::size_t dots = text.find("..");
  const StopId first = ParseStop(run.tape(), Trim(text.substr(0, dots)));
  const StopId last =
      request.is_range() ? ParseStop(run.tape(), Trim(text.substr(dots + 2))) : first;
  if (last < first) throw Error(ErrorKind::kUsage, "the range {} ends before it starts", text);
  StepIndex begin = kNoIndex;
  StepIndex end = 0;
  const auto take = [&](StepIndex step, StopId stop) {
    if (stop < first || stop > last) return;
    begin = std::min(begin, step);
    end = std::max(end, step + 1);
  };
  for (StepIndex step = 0; step < run.end(); ++step) {
    if (run.steps[step].stop != kNoIndex) take(step, StopId{run.steps[step].stop});
  }
  // A breakpoint's stop may stand far from its launch's, so it does not stretch a range.
  for (const HaltAt& halt : run.halts) {
    if (!request.is_range() || halt.stop->getKind() != schema::Stop::Kind::BREAKPOINT)
      take(halt.step, halt.id);
  }
  if (begin >= end)
    throw Error(ErrorKind::kUsage, "nothing ran at stop {} that could be replayed", text);
  std::vector<StepIndex> steps;
  while (begin < end) steps.push_back(begin++);
  return steps;
}

// All that a faithful replay of those steps would store.
std::vector<Fingerprint> ChunksOf(const Timeline& run, std::span<const StepIndex> steps) {
  std::vector<Fingerprint> chunks;
  for (BufferIndex index = 0; index < run.buffers.size(); ++index) {
    const Allocation& buffer = run.buffers[index];
    if (buffer.born > steps.back() || buffer.freed <= steps.front()) continue;
    for (std::uint64_t i = 0; i < buffer.baseline.size(); ++i)
      chunks.push_back(run.ChunkAt(index, i, steps.front()));
  }
  for (StepIndex step = steps.front(); step <= steps.back(); ++step) {
    run.ForEachChange(step,
                      [&](const StepChange& change) { chunks.push_back(change.fingerprint); });
  }
  for (const auto& [id, module] : run.tape().definitions().modules) {
    std::ranges::copy(AsFingerprints(module.getImage().getChunks()), std::back_inserter(chunks));
  }
  return chunks;
}

}  // namespace

ReplayJob::ReplayJob(const ReplayRequest& asked)
    : request(asked),
      tape(PathOf(asked.tape)),
      run(tape),
      rules{.everywhere = asked.tolerance},
      steps(ChosenSteps(run, asked)),
      timeout(asked.timeout.value_or(kDefaultTimeout)) {}

replay::Script ReplayJob::Range(std::span<const StepIndex> some) const {
  replay::Script script =
      replay::Script::Range(OperationOf(some.front()), OperationOf(some.back()));
  script.code_from = request.code_from.value_or("");
  return script;
}

replay::Script ReplayJob::Alone(std::span<const StepIndex> some, std::uint64_t repeat) const {
  replay::Script script = Range(some);
  for (const StepIndex step : some) script.launches.push_back(OperationOf(step));
  script.repeat = repeat;
  return script;
}

std::unique_ptr<RecordedReplay> ReplayJob::Record(const replay::Script& script,
                                                  std::span<const StepIndex> some) const {
  auto replay = std::make_unique<RecordedReplay>();
  const std::filesystem::path path = request.output.value_or(replay->folder / "replay.wtape");
  std::error_code ignored;
  if (std::filesystem::equivalent(path, tape.name(), ignored) ||
      std::filesystem::equivalent(path, script.code_from, ignored)) {
    throw Error(ErrorKind::kUsage, "{} is being replayed, so it cannot take the replay's tape",
                path.string());
  }
  collector::Options options{
      .output = path,
      .overwrite = Overwrite{request.force},
      .program = ReplayerCommand(tape.name(), script, timeout, replay->folder.path()),
      .agent = AgentLibrary()};
  if (request.breakpoint) {
    options.choices.live = true;
    options.choices.breakpoints.emplace_back(BreakpointAt(*request.breakpoint)).launch_count = 1;
  }
  if (!request.output) options.known_chunks = ChunksOf(run, some);
  const collector::Outcome outcome = collector::Record(options);

  replay->ending = ReadReplayerEnding(replay->folder.path());
  if (replay->ending.kind == ReplayerEnding::Kind::kUnable) {
    if (request.output && std::filesystem::is_regular_file(path)) std::filesystem::remove(path);
    return replay;
  }
  if (replay->ending.kind == ReplayerEnding::Kind::kDone && !outcome.problems.empty()) {
    throw Error(
        ErrorKind::kSystem, "{}{}",
        request.breakpoint ? "" : "the replay could not be recorded: ", outcome.problems.front());
  }
  replay->tape.emplace(path).BorrowChunksFrom(tape);
  std::vector<StepIndex> wanted;
  for (const StepIndex step : some) wanted.insert(wanted.end(), script.repeat, step);
  replay->comparison.emplace(Runs{&run, &replay->timeline.emplace(*replay->tape)}, wanted,
                             !script.alone(), rules);
  // It must have got just as far as it says.
  if ((replay->ending.kind == ReplayerEnding::Kind::kDone) !=
      (replay->comparison->pairs().size() == wanted.size())) {
    throw Error(ErrorKind::kSystem, "the replay's tape does not hold what the replayer did. {}",
                replay->ending.text);
  }
  return replay;
}

replay::Cursor ReplayJob::CursorAt(StepIndex step) const {
  replay::Cursor cursor(tape);
  cursor.MoveTo(OperationOf(step));
  return cursor;
}

std::optional<schema::Stop::Kind> ReplayJob::FailureOf(StepIndex step) const {
  // A launch with a stop of its own has ended well, whatever became of the host's code after it.
  if (run.steps[step].stop != kNoIndex) return {};
  for (const HaltAt& halt : run.halts) {
    if (halt.step == step && halt.stop->getKind() != schema::Stop::Kind::BREAKPOINT)
      return halt.stop->getKind();
  }
  return {};
}

std::string ReplayJob::WhyNot(StepIndex step, const ReplayerEnding& ending) const {
  if (ending.kind == ReplayerEnding::Kind::kHung) {
    return fmt::format(
        "it had not ended after {} s. It may wait for the host or another kernel; or raise "
        "--timeout",
        timeout);
  }
  if (ending.kind != ReplayerEnding::Kind::kFaulted) return ending.text;
  if (FailureOf(step) || request.code_from || run.routine(step).action != Action::kLaunch) {
    return "it faults with " + ending.text;
  }
  return fmt::format("only the replay faults, with {}, so {}", ending.text,
                     replay::WhyOnlyTheReplayFaults(CursorAt(step)));
}

Error ReplayJob::Refusal(std::string_view reason) const {
  return {ErrorKind::kUsage,
          "stop{} {} of {} cannot be replayed: {}",
          request.is_range() ? "s" : "",
          request.stops,
          tape.name(),
          reason};
}

StepIndex ReplayJob::OnlyLaunch() const {
  if (const auto reason = replay::Obstacles().Find(CursorAt(steps.front()))) throw Refusal(*reason);
  if (run.routine(steps.front()).action != Action::kLaunch) {
    throw Error(ErrorKind::kUsage, "stop {} is a {}, and that option needs a launch", request.stops,
                run.routine(steps.front()).signature.name);
  }
  return steps.front();
}

std::string ReplayJob::Title(StepIndex step) const {
  const StepName name = run.NameOf(step);
  return fmt::format("{}: {}", name.Place(), name.Headline());
}

int ReplayJob::Answer(StepIndex step, Verdict verdict, const std::vector<std::string>& lines,
                      Json json) const {
  if (request.json) {
    const StepName name = run.NameOf(step);
    json.Set("verdict", NameOf(verdict));
    json.Set("stop", StopJson(name));
    json.Set("kernel", name.what);
    json.Print();
  } else {
    for (const std::string& line : lines) Line("{}", line);
  }
  return ExitStatusOf(verdict);
}

void ShowOutput(const ReplayerEnding& ending) {
  if (ending.output.empty()) return;
  for (const std::string_view line : Split(Trim(ending.output), '\n')) PrintLine(stderr, line);
}

int ReplayHere(const ReplayRequest& request) {
  const ReplayJob job(request);
  if (request.poison) return ReplayPoisoned(job);
  if (request.memcheck || request.racecheck) return ReplaySanitized(job);
  if (request.breakpoint) return ReplayToBreakpoint(job);
  if (request.debug) return ReplayInDebugger(job);
  if (request.each || (request.repeat && request.is_range())) return ReplayEach(job);
  return request.repeat ? ReplayRepeatedly(job) : ReplayPlainly(job);
}

}  // namespace warptape::cli
