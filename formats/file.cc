#include "formats/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#ifdef _WIN32
#include <windows.h>
#endif

#include "formats/open_privately.h"

namespace warptape {
namespace {

// Windows counts bytes in an int.
unsigned AtOnce(ByteView bytes) {
  return static_cast<unsigned>(std::min(bytes.size(), std::size_t{1} << 30));
}

#ifdef _WIN32
constexpr int kDoNotWait = 0;

// A file takes its folder's permissions.
void Restrict(int /*descriptor*/) {}

int Flush(int descriptor) { return _commit(descriptor); }

ssize_t ReadAt(int descriptor, std::span<std::byte> out, std::uint64_t offset) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  DWORD count = 0;
  auto* handle = reinterpret_cast<HANDLE>(_get_osfhandle(descriptor));
  if (ReadFile(handle, out.data(), AtOnce(out), &count, &place)) return count;
  if (GetLastError() == ERROR_HANDLE_EOF) return 0;
  errno = EIO;
  return -1;
}
#else
constexpr int kDoNotWait = O_NONBLOCK;

void Restrict(int descriptor) { fchmod(descriptor, kOwnerOnly); }

int Flush(int descriptor) { return fsync(descriptor); }

ssize_t ReadAt(int descriptor, std::span<std::byte> out, std::uint64_t offset) {
  return pread(descriptor, out.data(), AtOnce(out), static_cast<off_t>(offset));
}
#endif

}  // namespace

File File::Open(const std::filesystem::path& path) {
  // Without O_NONBLOCK, a named pipe would block here before it could be refused.
  const int descriptor = OpenPrivately(path, O_RDONLY | kDoNotWait);
  if (descriptor < 0) throw SystemError("cannot open {}", path.string());
  File file(descriptor, path.string());
  if (!std::filesystem::is_regular_file(path)) {
    throw Error(
        ErrorKind::kNotOurs, "{} is {}", file.name(),
        std::filesystem::is_directory(path) ? "a folder, not a file" : "not a regular file");
  }
  return file;
}

File File::Create(const std::filesystem::path& path, Overwrite overwrite) {
  std::error_code ignored;
  const bool device = std::filesystem::is_other(path, ignored);
  const int mode = device ? 0 : O_CREAT | (overwrite == Overwrite::kYes ? O_TRUNC : O_EXCL);
  const int descriptor = OpenPrivately(path, O_WRONLY | mode);
  if (descriptor < 0 && errno == EEXIST) {
    throw Error(ErrorKind::kUsage, "{} exists. Choose another name, or pass --force.",
                path.string());
  }
  if (descriptor < 0) throw SystemError("cannot create {}", path.string());
  // An overwritten file would keep its old, perhaps wider, permissions.
  if (!device) Restrict(descriptor);
  return {descriptor, path.string()};
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

std::uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) throw SystemError("cannot read {}", name_);
  return static_cast<std::uint64_t>(status.st_size);
}

void File::Read(std::uint64_t offset, std::span<std::byte> out) const {
  // The system takes an offset as signed.
  constexpr std::uint64_t kPastEveryFile = std::uint64_t{1} << 62;
  while (!out.empty()) {
    const ssize_t count = offset < kPastEveryFile ? ReadAt(descriptor_, out, offset) : 0;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw SystemError("cannot read {}", name_);
    if (count == 0) throw Error(ErrorKind::kDamaged, "{} is cut short at byte {}", name_, offset);
    offset += static_cast<std::uint64_t>(count);
    out = out.subspan(static_cast<std::size_t>(count));
  }
}

Bytes File::ReadAll() const {
  Bytes bytes(size());
  Read(0, bytes);
  return bytes;
}

Bytes File::ReadEnd(std::uint64_t most) const {
  const std::uint64_t end = size();
  Bytes bytes(std::min(end, most));
  Read(end - bytes.size(), bytes);
  return bytes;
}

void File::Append(ByteView bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), AtOnce(bytes));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw SystemError("cannot write {}", name_);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void File::Sync() const {
  if (Flush(descriptor_) != 0) throw SystemError("cannot write {}", name_);
}

void File::Close() {
  if (close(std::exchange(descriptor_, -1)) != 0) throw SystemError("cannot write {}", name_);
}

}  // namespace warptape
