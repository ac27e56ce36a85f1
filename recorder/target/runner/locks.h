// Locks between the target's processes. They end with their holder, however that ends.
#pragma once

#include <chrono>
#include <filesystem>

#include "recorder/target/stream.h"

namespace warptape::target {

// Takes flock(2)'s `mode` on a file, unless another process stands in the way.
[[nodiscard]] bool TryLock(const Stream& file, int mode);

// A file that is only there to be locked. It can be taken from its holder, because a session
// whose connection died silently holds its locks for hours.
class LockFile {
 public:
  explicit LockFile(std::filesystem::path path) : path_(std::move(path)) {}

  // False if another process holds it for all of that time.
  [[nodiscard]] bool Take(std::chrono::milliseconds patience);
  // Replaces the file, so that its holder is left with one that has no name.
  void Seize();
  // Whether we took it, and nobody has seized it since.
  [[nodiscard]] bool held() const;
  // A child that was forked meanwhile keeps the lock.
  void Release() { file_.Close(); }

 private:
  std::filesystem::path path_;
  Stream file_;
};

}  // namespace warptape::target
