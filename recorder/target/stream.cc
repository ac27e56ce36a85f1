#include "recorder/target/stream.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "formats/open_privately.h"

namespace warptape::target {
namespace {

#ifdef _WIN32
int Duplicate(int number) {
  const int copy = dup(number);
  if (copy >= 0) setmode(copy, O_BINARY);
  return copy;
}
int Flush(int number) { return _commit(number); }
// The C library has no other word for a pipe that is being closed.
bool IsBrokenPipe() { return errno == EPIPE || errno == EINVAL; }
#else
int Duplicate(int number) { return fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1); }
int Flush(int number) { return fsync(number); }
bool IsBrokenPipe() { return errno == EPIPE; }
#endif

}  // namespace

Stream Stream::Open(const std::filesystem::path& path, int flags) {
  const int number = OpenPrivately(path, flags);
  if (number < 0) throw SystemError("cannot open {}", path.string());
  return {number, path.string()};
}

Stream Stream::OpenToRead(const std::filesystem::path& path, std::uint64_t offset) {
  Stream file = Open(path, O_RDONLY);
  if (lseek(file.number_, static_cast<off_t>(offset), SEEK_SET) < 0) {
    throw SystemError("cannot read {}", file.name_);
  }
  return file;
}

Stream Stream::OpenToAppend(const std::filesystem::path& path) {
  return Open(path, O_WRONLY | O_CREAT | O_APPEND);
}

Stream Stream::Standard(int number) {
  constexpr std::array kNames = {"standard input", "standard output", "standard error"};
  return {Duplicate(number), kNames.at(number)};
}

Stream& Stream::operator=(Stream&& other) noexcept {
  std::swap(number_, other.number_);
  std::swap(name_, other.name_);
  return *this;
}

ByteView Stream::ReadSome(std::span<std::byte> buffer) const {
  const auto size = static_cast<unsigned>(buffer.size());
  while (true) {
    if (const ssize_t count = read(number_, buffer.data(), size); count >= 0) {
      return buffer.first(count);
    }
    // sshd may connect a command through sockets, which end this way when data is left unread.
    if (errno == ECONNRESET) return {};
    if (errno != EINTR) throw SystemError("cannot read {}", name_);
  }
}

bool Stream::Fill(std::span<std::byte> buffer) const {
  while (!buffer.empty()) {
    const std::size_t count = ReadSome(buffer).size();
    if (count == 0) return false;
    buffer = buffer.subspan(count);
  }
  return true;
}

std::string Stream::ReadToEnd() const {
  std::string text;
  Bytes buffer(kBlockSize);
  for (ByteView part; !(part = ReadSome(buffer)).empty();) text += AsText(part);
  return text;
}

bool Stream::Write(ByteView bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = write(number_, bytes.data(), static_cast<unsigned>(bytes.size()));
    if (count >= 0) {
      bytes = bytes.subspan(count);
    } else if (IsBrokenPipe()) {
      return false;
    } else if (errno != EINTR) {
      throw SystemError("cannot write {}", name_);
    }
  }
  return true;
}

void Stream::Sync() const {
  if (Flush(number_) != 0) throw SystemError("cannot write {}", name_);
}

void Stream::Close() {
  if (is_open()) close(std::exchange(number_, -1));
}

void SurviveBrokenPipes() {
#ifndef _WIN32
  // An ignored signal would stay ignored across exec; a handler does not.
  std::signal(SIGPIPE, [](int) {});
#endif
}

}  // namespace warptape::target
