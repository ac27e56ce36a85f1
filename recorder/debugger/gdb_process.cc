#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>

#include "formats/error.h"
#include "recorder/debugger/gdb.h"
#include "recorder/descriptor.h"
#include "recorder/process.h"

namespace warptape::debugger {
namespace {

// Reading the symbols of a large framework can take most of a minute.
constexpr std::chrono::milliseconds kLongestSilence = std::chrono::minutes(2);
constexpr std::chrono::milliseconds kTimeToQuit = std::chrono::seconds(5);

class GdbProcess : public Transport {
 public:
  explicit GdbProcess(const std::filesystem::path& program) {
    std::array<int, 2> ends{-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    socket_ = Descriptor(ends[0], "connect to cuda-gdb");
    const Descriptor theirs(ends[1], "connect to cuda-gdb");
    process_ = Spawn{.program = program,
                     .arguments = {program, "--nx", "--quiet", "--interpreter=mi3"},
                     .environment = Environment::Ours(),
                     .streams = theirs.get()}
                   .Start();
  }

  // At the end of its input, gdb lets the program go and quits.
  ~GdbProcess() override {
    shutdown(socket_.get(), SHUT_WR);
    while (Fill(kTimeToQuit) == Filled::kMore) unread_.clear();
    kill(process_, SIGKILL);
    waitpid(process_, nullptr, 0);
  }

  void WriteLine(const std::string& line) override {
    const std::string text = line + '\n';
    if (send(socket_.get(), text.data(), text.size(), MSG_NOSIGNAL) != std::ssize(text)) {
      throw Error(ErrorKind::kSystem, "cuda-gdb ended unexpectedly");
    }
  }

  std::string ReadLine(bool patient) override {
    std::size_t end = unread_.find('\n');
    while (end == std::string::npos) {
      const std::size_t searched = unread_.size();
      const Filled filled = Fill(patient ? std::chrono::milliseconds(-1) : kLongestSilence);
      if (filled != Filled::kMore) {
        throw Error(ErrorKind::kSystem, "cuda-gdb {}",
                    filled == Filled::kEnd ? "ended unexpectedly" : "stopped answering");
      }
      end = unread_.find('\n', searched);
    }
    std::string line = unread_.substr(0, end);
    unread_.erase(0, end + 1);
    return line;
  }

 private:
  enum class Filled { kMore, kEnd, kSilence };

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

  Descriptor socket_;
  pid_t process_ = 0;
  std::string unread_;
};

}  // namespace

std::unique_ptr<Transport> StartGdb(const std::filesystem::path& program) {
  return std::make_unique<GdbProcess>(program);
}

}  // namespace warptape::debugger
