#include "recorder/target/runner/locks.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <thread>

namespace warptape::target {

bool TryLock(const Stream& file, int mode) {
  if (flock(file.number(), mode | LOCK_NB) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  throw SystemError("cannot lock files here; choose another folder with --spool");
}

bool LockFile::Take(std::chrono::milliseconds patience) {
  std::filesystem::create_directories(path_.parent_path());
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (true) {
    // Opened anew, since its holder may remove it.
    file_ = Stream::OpenToAppend(path_);
    if (TryLock(file_, LOCK_EX) && held()) return true;
    file_.Close();
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

void LockFile::Seize() {
  while (!Take({})) std::filesystem::remove(path_);
}

bool LockFile::held() const {
  struct stat ours{};
  struct stat named{};
  return fstat(file_.number(), &ours) == 0 && stat(path_.c_str(), &named) == 0 &&
         ours.st_ino == named.st_ino;
}

}  // namespace warptape::target
