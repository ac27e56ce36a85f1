// Names and creates one tape for each CUDA process.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "formats/file.h"
#include "recorder/process.h"

namespace warptape::collector {

// The rank that mpirun, Slurm or torchrun gave a process of a job with more than one.
[[nodiscard]] std::optional<int> RankIn(const Environment& environment);

[[nodiscard]] std::string HostName();

// Beside the tape, unless that is a device or a pipe.
[[nodiscard]] std::filesystem::path ScratchFolder(const std::filesystem::path& tape);
// Half the free room on the tape's disk, or the largest number where it has no disk.
[[nodiscard]] std::uint64_t DefaultSizeLimit(const std::filesystem::path& tape);

class TapeFiles {
 public:
  // Creates the first tape now if its name is known, so that a mistake shows before the run.
  TapeFiles(std::filesystem::path output, Overwrite overwrite);
  TapeFiles(const TapeFiles&) = delete;
  TapeFiles& operator=(const TapeFiles&) = delete;
  // Removes that tape if no process took it.
  ~TapeFiles();

  struct Created {
    std::filesystem::path path;
    File file;
  };
  // `in_job` says that a launcher under warptape gave the rank, so that other ranks will come.
  [[nodiscard]] Created Create(pid_t process, std::optional<int> rank, bool in_job);

 private:
  [[nodiscard]] std::filesystem::path Expand(pid_t process, int rank) const;

  const std::filesystem::path output_;
  const Overwrite overwrite_;
  bool has_patterns_ = false;
  bool is_device_ = false;
  std::optional<Created> reserved_;
  std::set<std::filesystem::path> used_;
};

}  // namespace warptape::collector
