// A new folder that only its owner can enter, and that goes with all its contents.
#pragma once

#include <filesystem>

#include "formats/error.h"
#include "formats/random_name.h"

namespace warptape {

class TemporaryFolder {
 public:
  explicit TemporaryFolder(
      const std::filesystem::path& parent = std::filesystem::temp_directory_path())
      : path_(std::filesystem::absolute(parent) / (Prefix() + RandomName())) {
    if (!std::filesystem::create_directory(path_))
      throw Error(ErrorKind::kSystem, "{} exists", path_.string());
    std::filesystem::permissions(path_, std::filesystem::perms::owner_all);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  // How the names of this process's folders start, and those of no other's.
  static const std::string& Prefix() {
    static const std::string kPrefix = "warptape-" + RandomName() + '-';
    return kPrefix;
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace warptape
