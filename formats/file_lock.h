// An advisory lock on a file, which ends with its holder, however that ends.
#pragma once

#include <filesystem>
#include <functional>

namespace warptape {

class FileLock {
 public:
  enum class Mode : bool { kShared, kExclusive };

  // Waits for the lock. If it has to, it first calls `waiting`.
  FileLock(const std::filesystem::path& path, Mode mode, const std::function<void()>& waiting);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  [[nodiscard]] static bool IsHeld(const std::filesystem::path& path);

 private:
  int descriptor_;
};

}  // namespace warptape
