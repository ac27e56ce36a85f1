#include "recorder/target/runner/relay.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>

#include "recorder/target/runner/slurm.h"
#include "recorder/target/subprocess.h"

namespace warptape::target {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

// After the time limit: for the program to end, and its tape to be finished.
constexpr double kGraceSeconds = 15;

// A pipe holds no more unless root says so, so one read of this size empties it.
constexpr std::size_t kLargestPipe = std::size_t{1} << 20;

// A signal that a process group gets once this object is gone, even if we were killed. The kernel
// sends it, as its notice that one end of a pipe has closed.
class LastSignal {
 public:
  explicit LastSignal(int signal) {
    std::array<int, 2> numbers{};
    if (pipe2(numbers.data(), O_CLOEXEC) != 0) throw SystemError("cannot make a pipe");
    for (std::size_t i = 0; i < ends_.size(); ++i) {
      ends_[i] = Stream(numbers[i], "a pipe");
      fcntl(numbers[i], F_SETSIG, signal);
      fcntl(numbers[i], F_SETFL, O_ASYNC);
    }
  }

  // Also works from a forked child.
  void AimAt(pid_t group) const {
    for (const Stream& end : ends_) fcntl(end.number(), F_SETOWN, -group);
  }
  void Cancel() const { AimAt(0); }

 private:
  std::array<Stream, 2> ends_;
};

class Relay {
 public:
  Relay(const std::vector<std::string>& command, Role role, const Spool& spool, const Job& job)
      : spool_(spool),
        job_(job),
        role_(role),
        child_(command, {.leads_group = true, .in_child = [this] { last_.AimAt(getpid()); }}),
        output_(Stream::OpenToAppend(spool / (role == Role::kBuild ? kErrorsFile : kOutputFile))),
        errors_(Stream::OpenToAppend(spool / kErrorsFile)) {
    fcntl(child_.input.number(), F_SETFL, O_NONBLOCK);
    if (role == Role::kBuild) child_.input.Close();
  }

  Outcome Run() {
    // What the child leaves running may keep the pipes open, so their end is not waited for.
    std::optional<int> status;
    while (!(status = child_.Poll())) {
      ObeyInbox();
      WatchTime();
      Transfer(job_.slurm.used ? kSlurmPollMilliseconds : kSpoolPollMilliseconds);
    }
    Transfer(0);
    // A program that outlived its recorder would hold the GPU, out of anyone's reach.
    if (fate_ != Fate::kTimedOut && child_.signal() == 0) last_.Cancel();
    if (child_.signal() != 0 && !asked_for_end_ && role_ == Role::kProgram) {
      troubles_.push_back(fmt::format("on the target, signal {} ended {}", child_.signal(),
                                      is_srun() ? "srun" : "warptape itself"));
    }
    return {.status = *status, .fate = fate_, .troubles = troubles_};
  }

 private:
  [[nodiscard]] bool is_srun() const { return role_ == Role::kProgram && job_.slurm.ranks > 1; }

  void WatchTime() {
    const double seconds = std::chrono::duration<double>(Clock::now() - began_).count();
    if (job_.time_limit == 0 || seconds < job_.time_limit) return;
    asked_for_end_ = true;
    if (seconds > job_.time_limit + kGraceSeconds) killpg(child_.id(), SIGKILL);
    if (std::exchange(fate_, Fate::kTimedOut) == Fate::kTimedOut) return;
    troubles_.push_back(fmt::format("the {} was stopped at its time limit of {} s",
                                    role_ == Role::kBuild ? "build" : "program", job_.time_limit));
    if (is_srun()) return SignalRanks(SIGTERM);
    killpg(child_.id(), SIGTERM);
  }

  void ObeyInbox() {
    Inbox inbox = spool_.ReadInbox();
    if (job_.ends_with != 0 && kill(job_.ends_with, 0) != 0) inbox.flags.insert(Flag::kKill);
    for (const Flag flag : inbox.flags) {
      if (obeyed_.insert(flag).second) Obey(flag);
    }
    // A new connection sends again what it does not know to have been used.
    for (const std::uint64_t block : inbox.blocks) {
      if (block < next_block_) fs::remove(spool_.BlockPath(block));
    }
    if (!child_.input.is_open() || !pending_.empty()) return;
    if (const fs::path next = spool_.BlockPath(next_block_); fs::exists(next)) {
      pending_ = Stream::OpenToRead(next).ReadToEnd();
      fs::remove(next);
      ++next_block_;
    } else if (obeyed_.contains(Flag::kInputEnded)) {
      child_.input.Close();
    }
  }

  void Obey(Flag flag) {
    asked_for_end_ |= flag != Flag::kInputEnded;
    if (flag == Flag::kOutputClosed) child_.output.Close();
    if (flag == Flag::kErrorsClosed) child_.errors.Close();
    // srun would answer these two by killing the ranks, and their recorders with them.
    if (flag == Flag::kInterrupt && is_srun()) return SignalRanks(SIGINT);
    if (flag == Flag::kTerminate && is_srun()) return SignalRanks(SIGTERM);
    // `record` passes on a signal that a process sent, so with killpg the program would get two.
    if (flag == Flag::kInterrupt) LastSignal(SIGINT).AimAt(child_.id());
    if (flag == Flag::kTerminate) kill(child_.id(), SIGTERM);
    if (flag == Flag::kKill) killpg(child_.id(), SIGKILL);
  }

  void Transfer(int timeout) {
    std::array<pollfd, 3> ends = {{
        {.fd = pending_.empty() ? -1 : child_.input.number(), .events = POLLOUT},
        {.fd = child_.output.number(), .events = POLLIN},
        {.fd = child_.errors.number(), .events = POLLIN},
    }};
    poll(ends.data(), ends.size(), timeout);
    if (ends[0].revents != 0) Feed();
    if (ends[1].revents != 0) Store(child_.output, output_);
    if (ends[2].revents != 0) Store(child_.errors, errors_);
  }

  void Feed() {
    const ssize_t count = write(child_.input.number(), pending_.data(), pending_.size());
    if (count >= 0) pending_.erase(0, count);
    if (count < 0 && errno == EPIPE) child_.input.Close();
  }

  void Store(Stream& pipe, Stream& file) {
    const ByteView bytes = pipe.ReadSome(buffer_);
    if (bytes.empty()) pipe.Close();
    try {
      if (file.is_open()) file.Write(bytes);
    } catch (const Error& error) {
      troubles_.push_back(fmt::format("some output is lost: on the target, {}", error.what()));
      file.Close();
    }
  }

  const Spool& spool_;
  const Job& job_;
  const Role role_;
  const Clock::time_point began_ = Clock::now();
  Fate fate_ = Fate::kRanItsCourse;
  bool asked_for_end_ = false;
  const LastSignal last_{SIGKILL};
  Subprocess child_;
  Stream output_;
  Stream errors_;
  Bytes buffer_ = Bytes(kLargestPipe);
  std::string pending_;
  std::uint64_t next_block_ = 0;
  std::set<Flag> obeyed_;
  std::vector<std::string> troubles_;
};

}  // namespace

Outcome RunSpooled(const std::vector<std::string>& command, Role role, const Spool& spool,
                   const Job& job) {
  return Relay(command, role, spool, job).Run();
}

}  // namespace warptape::target
