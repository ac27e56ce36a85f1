#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>

#include "formats/error.h"
#include "recorder/debugger/gdb.h"
#include "recorder/descriptor.h"
#include "recorder/process.h"

namespace warptape::debugger {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds kTick(100);
constexpr std::chrono::milliseconds kTimeToQuit = std::chrono::seconds(5);
// With its process gone, cuda-gdb may wait for ever for an answer from the driver's helper.
constexpr std::chrono::milliseconds kTimeToNoticeAnEnd = std::chrono::seconds(10);

// Whether each thread of the process is in one of those states, as /proc spells them.
bool IsIn(pid_t process, std::string_view states) {
  std::error_code gone;
  for (fs::directory_iterator thread(fmt::format("/proc/{}/task", process), gone);
       thread != fs::directory_iterator(); thread.increment(gone)) {
    std::string status;
    std::getline(std::ifstream(thread->path() / "stat"), status);
    const std::size_t name_end = status.rfind(") ");
    if (name_end != std::string::npos && states.find(status[name_end + 2]) == std::string::npos) {
      return false;
    }
  }
  return true;
}

bool HasEnded(pid_t process) { return IsIn(process, "ZX"); }
// One that has ended should have been reported too.
bool IsHeld(pid_t process) { return IsIn(process, "tZX"); }

// The driver looks for gdb's pipes in its own process's temporary folder, so gdb must use that.
std::string TemporaryFolderOf(pid_t process) {
  const Environment theirs = Environment::Of(process);
  return (theirs.entries.empty() ? Environment::Ours() : theirs).Get("TMPDIR").value_or("/tmp");
}

GdbRun Start(const fs::path& gdb, pid_t debugged, Descriptor& socket) {
  auto [ours, theirs] = SocketPair();
  socket = std::move(ours);
  const std::string temporary = TemporaryFolderOf(debugged);
  Spawn spawn{.program = gdb,
              .arguments = {gdb, "--nx", "--quiet", "--interpreter=mi3"},
              .environment = Environment::Ours(),
              .streams = theirs.get()};
  spawn.environment.Set("TMPDIR", temporary);
  // If we are killed, gdb must live to take its breakpoints out.
  sigaddset(&spawn.blocked_signals, SIGPIPE);
  return {.gdb = spawn.Start(), .debugged = debugged, .temporary = temporary};
}

class GdbProcess : public Transport {
 public:
  GdbProcess(GdbProgram program, pid_t debugged, Remains* remains)
      : program_(std::move(program)), run_(Start(program_.path, debugged, socket_)) {
    if (remains != nullptr) remains->Add(run_);
  }

  // At the end of its input, gdb lets the program go and quits.
  ~GdbProcess() override {
    shutdown(socket_.get(), SHUT_WR);
    while (!stalled_ && Fill(kTimeToQuit) == Filled::kMore) unread_.clear();
    kill(-run_.gdb, SIGKILL);  // Its group, since cuda-gdb may be a script.
    waitpid(run_.gdb, nullptr, 0);
    run_.Tidy();
  }

  void WriteLine(const std::string& line) override {
    const std::string text = line + '\n';
    if (stalled_ ||
        send(socket_.get(), text.data(), text.size(), MSG_NOSIGNAL) != std::ssize(text)) {
      throw Error(ErrorKind::kSystem, "cuda-gdb ended unexpectedly");
    }
  }

  std::string ReadLine(const Wait& wait) override {
    std::size_t end = unread_.find('\n');
    for (std::chrono::milliseconds silence{}; end == std::string::npos;) {
      const std::size_t searched = unread_.size();
      const Filled filled = Fill(kTick);
      // A child of gdb's may keep the socket open.
      stalled_ = filled == Filled::kEnd || (filled == Filled::kSilence && HasEnded(run_.gdb));
      if (stalled_) throw Error(ErrorKind::kSystem, "cuda-gdb ended unexpectedly");
      const bool runs = filled == Filled::kSilence && (wait.endless || wait.while_running) &&
                        !IsHeld(run_.debugged);
      if (runs && wait.while_running) wait.while_running(run_.debugged);
      const bool excused = filled == Filled::kMore || (runs && wait.endless);
      silence = excused ? std::chrono::milliseconds() : silence + kTick;
      stalled_ = silence >= program_.timeout;
      if (stalled_) {
        throw Error(ErrorKind::kSystem, "cuda-gdb did not answer for {} s (--debugger-timeout)",
                    program_.timeout.count());
      }
      stalled_ = silence >= kTimeToNoticeAnEnd && run_.debugged != 0 && HasEnded(run_.debugged);
      if (stalled_) throw Error(ErrorKind::kSystem, "the process ended while cuda-gdb held it");
      stalled_ = program_.interrupted && program_.interrupted();
      if (stalled_) throw Error(ErrorKind::kSystem, "warptape was interrupted");
      end = unread_.find('\n', searched);
    }
    std::string line = unread_.substr(0, end);
    unread_.erase(0, end + 1);
    return line;
  }

 private:
  enum class Filled : std::uint8_t { kMore, kEnd, kSilence };

  Filled Fill(std::chrono::milliseconds timeout) {
    pollfd readable{.fd = socket_.get(), .events = POLLIN};
    if (TEMP_FAILURE_RETRY(poll(&readable, 1, static_cast<int>(timeout.count()))) == 0) {
      return Filled::kSilence;
    }
    std::array<char, 16384> bytes{};
    const ssize_t count = TEMP_FAILURE_RETRY(read(socket_.get(), bytes.data(), bytes.size()));
    if (count <= 0) return Filled::kEnd;
    unread_.append(bytes.data(), count);
    return Filled::kMore;
  }

  const GdbProgram program_;
  Descriptor socket_;
  const GdbRun run_;
  const Janitor janitor_ = run_.HireJanitor();
  bool stalled_ = false;
  std::string unread_;
};

}  // namespace

std::unique_ptr<Transport> StartGdb(const GdbProgram& program, pid_t debugged, Remains* remains) {
  return std::make_unique<GdbProcess>(program, debugged, remains);
}

}  // namespace warptape::debugger
