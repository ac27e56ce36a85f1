#include "recorder/collector/record.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <list>

#include "formats/random_name.h"
#include "recorder/collector/kernel_filter.h"
#include "recorder/collector/output_tail.h"
#include "recorder/collector/process_recording.h"
#include "recorder/collector/tape_names.h"
#include "recorder/collector/toolkit.h"
#include "recorder/janitor.h"
#include "recorder/report_pipe.h"

namespace warptape::collector {
namespace {

// Turns signals into something to poll. It must exist before any thread does.
class Signals {
 public:
  Signals() {
    sigemptyset(&taken_);
    for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
      sigaddset(&taken_, number);
    }
    descriptor_ = Descriptor(signalfd(-1, &taken_, SFD_CLOEXEC | SFD_NONBLOCK), "receive signals");
    // A write then fails with its reason instead.
    sigaddset(&taken_, SIGPIPE);
    sigaddset(&taken_, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &taken_, &blocked_before_);
    signal(SIGCHLD, SIG_DFL);  // Ignoring it would throw the program's status away.
  }
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  // Those that are still pending were meant for the program.
  ~Signals() {
    for (const timespec at_once{}; sigtimedwait(&taken_, nullptr, &at_once) > 0;) {
    }
    pthread_sigmask(SIG_SETMASK, &blocked_before_, nullptr);
  }

  [[nodiscard]] const sigset_t& blocked_before() const { return blocked_before_; }
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

  // The terminal signals the program itself, so only what another process sent is passed on.
  // Returns how many of them asked for an end.
  [[nodiscard]] int PassOn(const std::vector<pid_t>& processes) const {
    int endings = 0;
    for (signalfd_siginfo info{}; read(descriptor_.get(), &info, sizeof info) > 0;) {
      if (info.ssi_signo != SIGCHLD && info.ssi_signo != SIGUSR1 && info.ssi_signo != SIGUSR2)
        ++endings;
      if (info.ssi_signo == SIGCHLD || info.ssi_code > 0) continue;
      for (const pid_t process : processes) {
        if (static_cast<pid_t>(info.ssi_pid) != process)
          kill(process, static_cast<int>(info.ssi_signo));
      }
    }
    return endings;
  }

 private:
  Descriptor descriptor_;
  sigset_t taken_{};
  sigset_t blocked_before_{};
};

debugger::GdbProgram FindGdb(const Options& options) {
  const Environment environment = ProgramEnvironment(options);
  const bool needed = options.choices.live || !options.choices.breakpoints.empty();
  return GdbFor(options.choices,
                needed ? FindCudaGdb(environment) : FindTool("cuda-gdb", environment).value_or(""));
}

// How the paths of this process's temporary folders start.
std::string TemporaryFolders() {
  std::error_code ignored;
  return std::filesystem::temp_directory_path(ignored) / TemporaryFolder::Prefix();
}

class Supervisor {
 public:
  explicit Supervisor(const Options& options)
      : options_(options),
        setup_{.options = options,
               .environment = ProgramEnvironment(options),
               .gdb = FindGdb(options)},
        program_(FindProgram(options.program.front(), setup_.environment)),
        agent_(open(options.agent.c_str(), O_RDONLY | O_CLOEXEC),
               fmt::format("open warptape's own {}", options.agent.string()).c_str()) {
    std::ignore = KernelFilter(options.choices.kernel_name);
  }

  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor() {
    for (const ProcessRecording& unused : reserved_) {
      std::error_code ignored;
      if (std::filesystem::is_regular_file(unused.path(), ignored)) {
        std::filesystem::remove(unused.path(), ignored);
      }
    }
  }

  Outcome Run() {
    // Now, so that a mistake shows before the run, and a recorder killed early leaves a tape.
    if (names_.plain()) reserved_.emplace_back(setup_, *names_.plain(), RankIn(setup_.environment));
    const std::uint64_t max_size = options_.choices.max_size;
    setup_.budget.limit = max_size != 0 ? max_size : DefaultSizeLimit(options_.output);
    Start();
    while (!status_ || std::ranges::any_of(recordings_, &ProcessRecording::following)) {
      std::array<pollfd, 2> sources{{{.fd = signals_.descriptor(), .events = POLLIN},
                                     {.fd = listener_.get(), .events = POLLIN}}};
      poll(sources.data(), sources.size(), status_ ? 1 : 200);
      setup_.interruptions += signals_.PassOn(Recipients());
      if (int status = 0; !status_ && waitpid(child_, &status, WNOHANG) == child_) {
        status_ = {status, std::chrono::system_clock::now(), output_.Read()};
      }
      EndLauncher();
      while (Accept()) seen_ = true;
      FinishHelpers();
    }
    if (!seen_) {
      if (ProcessRecording* empty = Add(child_)) {
        empty->AddProblem(fmt::format("the program gave no GPU any work: {}", WhyNoGpuWork()),
                          schema::Gap::Subject::STATE);
      }
    }
    for (const ProcessRecording& recording : recordings_) NoteBreakpoints(recording);
    ReportUnhitBreakpoints();
    for (ProcessRecording& recording : recordings_) recording.Finish(status_, outcome_);
    ReportEmptySelection();
    const int status = status_->wait_status;
    outcome_.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    return std::move(outcome_);
  }

 private:
  void Start() {
    const std::string socket = "warptape-" + RandomName();
    listener_ = Listen(socket);
    // LD_PRELOAD has no way to quote its separators.
    std::string agent = options_.agent;
    if (agent.find_first_of(" :") != std::string::npos) {
      agent = fmt::format("/proc/{}/fd/{}", getpid(), agent_.get());
    }
    Environment environment = setup_.environment;
    const std::string theirs = environment.Get("LD_PRELOAD").value_or("");
    environment.Set("LD_PRELOAD", theirs.empty() ? agent : theirs + ':' + agent);
    environment.Set(kCollectorVariable, socket);
    if (!environment.Get("NVTX_INJECTION64_PATH")) environment.Set("NVTX_INJECTION64_PATH", agent);
    child_ = Spawn{.program = program_,
                   .arguments = options_.program,
                   .environment = environment,
                   .blocked_signals = signals_.blocked_before()}
                 .Start();
  }

  // Each CUDA process is killed by its own recording. This is for a script or launcher above them,
  // which first gets the chance to tidy up.
  void EndLauncher() {
    if (!setup_.ending || setup_.unseen != 0 || status_) return;
    const auto now = std::chrono::steady_clock::now();
    if (!asked_to_end_) {
      asked_to_end_ = now;
      kill(child_, SIGTERM);
    } else if (now - *asked_to_end_ > std::chrono::seconds(10)) {
      kill(child_, SIGKILL);
    }
  }

  // The program, or once that has ended, the processes that keep us waiting.
  [[nodiscard]] std::vector<pid_t> Recipients() const {
    if (!status_) return {child_};
    std::vector<pid_t> processes;
    for (const ProcessRecording& recording : recordings_) {
      if (recording.running()) processes.push_back(recording.process());
    }
    return processes;
  }

  bool Accept() {
    Peer agent = warptape::Accept(listener_);
    if (!agent.socket) return false;
    if (ProcessRecording* recording = Add(agent.process)) recording->Follow(std::move(agent));
    return true;
  }

  ProcessRecording* Add(pid_t process) {
    const std::optional<int> ours = RankIn(setup_.environment);
    const std::optional<int> theirs = RankIn(Environment::Of(process));
    const std::optional<int> rank = theirs ? theirs : ours;
    const std::filesystem::path path = names_.Take(process, rank, rank != ours);
    if (!reserved_.empty() && reserved_.front().path() == path) {
      recordings_.splice(recordings_.end(), reserved_);
      return &recordings_.back();
    }
    try {
      return &recordings_.emplace_back(setup_, path, rank);
    } catch (const Error& error) {
      outcome_.problems.emplace_back(error.what());
      return nullptr;
    }
  }

  // The program's status belongs to the first tape and to its own. A test suite may start
  // thousands of other processes, so those are not kept open until it ends.
  void FinishHelpers() {
    if (recordings_.empty()) return;
    for (auto next = std::next(recordings_.begin()); next != recordings_.end();) {
      if (next->following() || next->process() == child_) {
        ++next;
        continue;
      }
      NoteBreakpoints(*next);
      next->Finish(std::nullopt, outcome_);
      next = recordings_.erase(next);
    }
  }

  void NoteBreakpoints(const ProcessRecording& recording) {
    const std::vector<std::optional<Unhit>>& reasons = recording.unhit();
    if (unhit_.empty()) unhit_ = reasons;
    for (std::size_t i = 0; i < reasons.size(); ++i) {
      if (unhit_[i] && (!reasons[i] || reasons[i]->stage > unhit_[i]->stage))
        unhit_[i] = reasons[i];
    }
  }

  void ReportUnhitBreakpoints() {
    for (std::size_t i = 0; i < unhit_.size(); ++i) {
      if (!unhit_[i]) continue;
      recordings_.front().AddProblem(
          fmt::format("{} was never hit: {}", options_.choices.breakpoints[i].Subject(),
                      unhit_[i]->why),
          schema::Gap::Subject::BREAKPOINT);
    }
  }

  void ReportEmptySelection() {
    const auto has_stops = [](const TapeOutcome& tape) { return tape.counts.stops > 0; };
    if (options_.choices.level == schema::Level::TRACE || options_.choices.selection.empty() ||
        !outcome_.problems.empty() || std::ranges::any_of(outcome_.tapes, has_stops)) {
      return;
    }
    outcome_.problems.push_back(
        fmt::format("there are no stops: no launch matched {}. 'warptape list --operations' shows "
                    "what ran",
                    fmt::join(options_.choices.selection, " ")));
  }

  const Options& options_;
  const Signals signals_;
  const Janitor janitor_{R"(rm -rf -- "$1"*)", {TemporaryFolders()}};
  Setup setup_;
  const std::filesystem::path program_;
  const Descriptor agent_;
  Descriptor listener_;
  pid_t child_ = 0;
  const OutputTail output_{options_.relayed_to};
  std::optional<ProgramEnding> status_;
  std::optional<std::chrono::steady_clock::time_point> asked_to_end_;
  bool seen_ = false;
  TapeNames names_{options_.output, options_.output_is_pattern};
  std::list<ProcessRecording> reserved_;  // The first tape, until a process takes it.
  std::list<ProcessRecording> recordings_;
  std::vector<std::optional<Unhit>> unhit_;
  Outcome outcome_;
};

}  // namespace

Outcome Record(const Options& options) { return Supervisor(options).Run(); }

}  // namespace warptape::collector
