#include "formats/file_lock.h"

#include <unistd.h>

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/file.h>
#endif

#include "formats/error.h"
#include "formats/open_privately.h"

namespace warptape {
namespace {

bool Lock(int descriptor, bool exclusive, bool wait) {
#ifdef _WIN32
  OVERLAPPED place{};
  errno = ENOLCK;
  return LockFileEx(
      reinterpret_cast<HANDLE>(_get_osfhandle(descriptor)),
      (exclusive ? LOCKFILE_EXCLUSIVE_LOCK : 0) | (wait ? 0 : LOCKFILE_FAIL_IMMEDIATELY), 0, 1, 0,
      &place);
#else
  return flock(descriptor, (exclusive ? LOCK_EX : LOCK_SH) | (wait ? 0 : LOCK_NB)) == 0;
#endif
}

}  // namespace

FileLock::FileLock(const std::filesystem::path& path, Mode mode,
                   const std::function<void()>& waiting)
    : descriptor_(OpenPrivately(path, O_RDWR)) {
  if (descriptor_ < 0) throw SystemError("cannot lock {}", path.string());
  const bool exclusive = mode == Mode::kExclusive;
  if (Lock(descriptor_, exclusive, /*wait=*/false)) return;
  if (waiting) waiting();
  if (Lock(descriptor_, exclusive, /*wait=*/true)) return;
  close(descriptor_);
  throw SystemError("cannot lock {}", path.string());
}

FileLock::~FileLock() { close(descriptor_); }

bool FileLock::IsHeld(const std::filesystem::path& path) {
  const int descriptor = OpenPrivately(path, O_RDWR);
  if (descriptor < 0) return errno != ENOENT;
  const bool held = !Lock(descriptor, /*exclusive=*/true, /*wait=*/false);
  close(descriptor);
  return held;
}

}  // namespace warptape
