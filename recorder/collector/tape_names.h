// Names one tape for each CUDA process.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "recorder/process.h"

namespace warptape::collector {

// The rank that mpirun, Slurm or torchrun gave a process of a job with more than one.
[[nodiscard]] std::optional<int> RankIn(const Environment& environment);

[[nodiscard]] std::string HostName();

// Beside the tape, unless that is a device or a pipe.
[[nodiscard]] std::filesystem::path ScratchFolder(const std::filesystem::path& tape);
// Half the free room on the tape's disk, or the largest number where it has no disk.
[[nodiscard]] std::uint64_t DefaultSizeLimit(const std::filesystem::path& tape);

class TapeNames {
 public:
  TapeNames(std::filesystem::path output, bool is_pattern);

  // The first tape's name, where that does not depend on the process.
  [[nodiscard]] const std::optional<std::filesystem::path>& plain() const { return plain_; }
  // `in_job` says that a launcher under warptape gave the rank, so that other ranks will come.
  [[nodiscard]] std::filesystem::path Take(pid_t process, std::optional<int> rank, bool in_job);

 private:
  [[nodiscard]] std::filesystem::path Expand(pid_t process, int rank) const;

  const std::filesystem::path output_;
  const bool is_pattern_;
  std::optional<std::filesystem::path> plain_;
  std::set<std::filesystem::path> used_;
};

}  // namespace warptape::collector
