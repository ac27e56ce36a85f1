// Learning how a job ended.
#include <algorithm>
#include <array>

#include "recorder/target/runner/slurm.h"
#include "recorder/target/subprocess.h"

namespace warptape::target {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace): only literals.

// A cluster has one controller for all its users.
constexpr auto kShortestPause = 100ms;
constexpr auto kLongestPause = 15s;
// For a controller that restarts.
constexpr auto kLongestSilence = 15min;
// Some mounts of NFS hide another node's writes for up to a minute.
constexpr auto kLongestLag = 70s;
// One empty answer is too little to give a job up for.
constexpr auto kSecondLook = 500ms;

struct End {
  std::string_view state;
  Fate fate;
  // Empty where the program's own status says it all.
  std::string_view words;
  // What Slurm leaves in the job's log, which outlasts its memory of the job.
  std::string_view logged;
};

constexpr std::array<End, 9> kEnds = {{
    {"COMPLETED", Fate::kRanItsCourse, "", ""},
    {"FAILED", Fate::kRanItsCourse, "", ""},
    {"TIMEOUT", Fate::kTimedOut, "reached its time limit", "DUE TO TIME LIMIT"},
    {"PREEMPTED", Fate::kPreempted, "was pre-empted", "DUE TO PREEMPTION"},
    {"NODE_FAIL", Fate::kRanItsCourse, "lost its node", "DUE TO NODE FAILURE"},
    {"CANCELLED", Fate::kCancelled, "was cancelled", "CANCELLED AT"},
    {"DEADLINE", Fate::kCancelled, "was cancelled at its deadline", ""},
    {"OUT_OF_MEMORY", Fate::kRanItsCourse, "ran out of memory", ""},
    {"BOOT_FAIL", Fate::kRanItsCourse, "got a node that did not boot", ""},
}};

const End* EndFor(std::string_view state) {
  const auto* end = std::ranges::find(kEnds, state, &End::state);
  return end != kEnds.end() ? end : nullptr;
}

// sacct says "CANCELLED by 1000".
std::string FirstWord(const std::string& text) { return text.substr(0, text.find_first_of(" \n")); }

}  // namespace

bool SlurmWatch::Follows() {
  if (!id_.empty()) return true;
  const std::string text = TextIn(spool_ / "slurm-id");
  id_ = text.substr(0, text.find(';'));
  if (id_.size() < text.size()) cluster_ = text.substr(id_.size() + 1);
  return !id_.empty();
}

std::optional<Outcome> SlurmWatch::Poll() {
  const Clock::time_point now = Clock::now();
  std::optional<Outcome> ended = ParseOutcome(TextIn(spool_ / "ended"));
  // Only a failure can be Slurm's doing.
  if (ended && ended->status == 0 && ended->troubles.empty()) return ended;
  if (ended && !std::exchange(has_ended_, true)) {
    next_question_ = now;
    pause_ = {};
  }
  if (now < next_question_) return {};
  pause_ = std::clamp<Clock::duration>(pause_ * 3 / 2, kShortestPause, kLongestPause);
  next_question_ = now + pause_;

  const std::optional<std::string> state = State();
  if (!state) {
    if (now - last_answer_ < kLongestSilence) return {};
    throw Error(ErrorKind::kSystem, "Slurm does not answer about job {}: {}", id_, complaint_);
  }
  last_answer_ = now;
  if (!state->empty() && EndFor(*state) == nullptr) {
    over_since_.reset();
    return {};
  }
  if (!ended) ended = ParseOutcome(TextIn(spool_ / "ended"));
  if (!over_since_) over_since_ = now;
  if (!ended && *state == "COMPLETED" && now - *over_since_ < kLongestLag) return {};
  if (!ended && state->empty() && now - *over_since_ < kSecondLook) return {};
  return Conclude(*state, ended);
}

Outcome SlurmWatch::Conclude(std::string state, const std::optional<Outcome>& ended) const {
  const std::string log = TextIn(Log());
  for (const End& end : kEnds) {
    const bool logged = !end.logged.empty() && log.find(end.logged) != std::string::npos;
    if (state.empty() && logged) state = end.state;
  }
  // An element of an array that is cancelled while it waits leaves no record.
  if (state.empty() && !fs::exists(Log())) state = "CANCELLED";
  Stream::OpenToAppend(spool_ / kErrorsFile).Write(AsBytes(log));

  Outcome outcome = ended.value_or(Outcome{});
  const End* end = EndFor(state);
  if (end != nullptr && !end->words.empty()) {
    if (outcome.fate == Fate::kRanItsCourse) outcome.fate = end->fate;
    outcome.troubles.push_back(fmt::format("Slurm job {} {}", id_, end->words));
  } else if (!ended) {
    outcome.troubles.push_back(
        fs::exists(spool_ / "running")
            ? fmt::format("Slurm job {} was killed, and has no exit status", id_)
            : fmt::format("Slurm job {} could not start. Every node must see {}; --spool moves it",
                          id_, spool_.root().string()));
  }
  return outcome;
}

void SlurmWatch::Raise(Flag flag) {
  const bool stops = flag == Flag::kInterrupt || flag == Flag::kTerminate;
  if (flag != Flag::kKill && (!stops || fs::exists(spool_ / "running"))) return;
  std::ignore = RunToEnd(Command({"scancel", id_}));
  next_question_ = Clock::now();
  pause_ = {};
}

void SlurmWatch::RemoveLog() const { fs::remove(Log()); }

std::optional<std::string> SlurmWatch::State() {
  const Finished queue = RunToEnd(Command(
      {"squeue", "--noheader", "--array", "--states=all", "--format==%T", "--jobs=" + id_}));
  // With --clusters, a heading comes first.
  if (const std::size_t mark = queue.output.find('='); mark != std::string::npos) {
    return FirstWord(queue.output.substr(mark + 1));
  }
  if (queue.status != 0 && queue.errors.find("Invalid job id") == std::string::npos) {
    complaint_ = queue.errors;
    return {};
  }
  // The controller forgets a job after minutes. Not every cluster keeps accounts, and they can lag.
  try {
    const std::string state =
        FirstWord(OutputOf(Command({"sacct", "--noheader", "--allocations", "--parsable2",
                                    "--format=State", "--jobs=" + id_}))
                      .value_or(""));
    return EndFor(state) != nullptr ? state : "";
  } catch (const Error&) {
    return "";
  }
}

std::vector<std::string> SlurmWatch::Command(std::vector<std::string> command) const {
  if (!cluster_.empty()) command.insert(command.begin() + 1, "--clusters=" + cluster_);
  return command;
}

fs::path SlurmWatch::Log() const { return spool_.root() / "slurm" / (id_ + ".log"); }

}  // namespace warptape::target
