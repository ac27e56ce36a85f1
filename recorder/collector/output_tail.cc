#include "recorder/collector/output_tail.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

namespace warptape::collector {
namespace {

constexpr std::uint64_t kMostOfEach = 4096;

// It empties the pipes at once, unless the disk holds it up.
void AwaitRelay() {
  for (int tries = 0, waiting = 1; tries < 200 && waiting != 0; ++tries) {
    std::array<int, 2> unread{};
    ioctl(STDOUT_FILENO, FIONREAD, unread.data());
    ioctl(STDERR_FILENO, FIONREAD, &unread[1]);
    waiting = unread[0] | unread[1];
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace

OutputTail::OutputTail(const std::vector<std::string>& relayed_to) : relayed_(!relayed_to.empty()) {
  namespace fs = std::filesystem;
  std::vector<fs::path> streams{"/proc/self/fd/1", "/proc/self/fd/2"};
  if (relayed_) streams.assign(relayed_to.begin(), relayed_to.end());
  const fs::path& output = streams.front();
  for (const fs::path& stream : streams) {
    std::error_code ignored;
    if (!fs::is_regular_file(stream, ignored) || access(stream.c_str(), R_OK) != 0) continue;
    if (stream != output && fs::equivalent(stream, output, ignored)) continue;
    File file = File::Open(stream);
    const std::uint64_t size = file.size();
    starts_.emplace_back(std::move(file), size);
  }
}

Bytes OutputTail::Read() const {
  if (relayed_) AwaitRelay();
  Bytes tail;
  for (const auto& [file, start] : starts_) {
    try {
      const std::uint64_t end = file.size();
      Append(tail, file.ReadEnd(std::min(end - std::min(start, end), kMostOfEach)));
    } catch (const Error&) {
      continue;  // Somebody has cut the file short meanwhile.
    }
  }
  return tail;
}

}  // namespace warptape::collector
