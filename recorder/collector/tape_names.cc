#include "recorder/collector/tape_names.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <limits>
#include <utility>

#include "formats/error.h"
#include "formats/scan.h"

namespace warptape::collector {
namespace {

namespace fs = std::filesystem;

int NumberIn(const Environment& environment, const char* name) {
  const std::string text = environment.Get(name).value_or("");
  std::string_view digits = text;
  return TakeNumber<int>(digits).value_or(-1);
}

// "run.wtape" becomes "run.TAG.wtape".
fs::path Tagged(const fs::path& path, const std::string& tag) {
  return fs::path(path).replace_extension(tag + path.extension().string());
}

}  // namespace

std::optional<int> RankIn(const Environment& environment) {
  // The innermost launcher first: torchrun and mpirun often run inside a Slurm job.
  for (const auto& [rank, size] : {std::pair{"RANK", "WORLD_SIZE"},
                                   {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                   {"PMI_RANK", "PMI_SIZE"},
                                   {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}) {
    if (NumberIn(environment, rank) >= 0 && NumberIn(environment, size) > 1) {
      return NumberIn(environment, rank);
    }
  }
  return {};
}

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

fs::path ScratchFolder(const fs::path& tape) {
  std::error_code ignored;
  return fs::is_other(tape, ignored) ? fs::temp_directory_path(ignored)
                                     : fs::absolute(tape).parent_path();
}

std::uint64_t DefaultSizeLimit(const fs::path& tape) {
  std::error_code error;
  const fs::space_info disk = fs::space(ScratchFolder(tape), error);
  // Some network file systems report no size at all.
  const bool unknown = error || disk.capacity == 0 || fs::is_other(tape, error);
  return unknown ? std::numeric_limits<std::uint64_t>::max() : disk.available / 2;
}

TapeNames::TapeNames(fs::path output, bool is_pattern)
    : output_(std::move(output)), is_pattern_(is_pattern) {
  if (Expand(1, 0) == Expand(2, 1)) {
    plain_ = Expand(1, 0);
  } else if (access(fs::absolute(output_).parent_path().c_str(), W_OK) != 0) {
    throw SystemError("cannot create {}", output_.string());
  }
}

fs::path TapeNames::Take(pid_t process, std::optional<int> rank, bool in_job) {
  fs::path path = Expand(process, rank.value_or(0));
  if (std::error_code ignored; fs::is_other(path, ignored)) return path;  // Such as /dev/null.
  if (plain_ && in_job) path = Tagged(path, fmt::format("rank{}", *rank));
  if (used_.contains(path)) path = Tagged(path, std::to_string(process));
  // A process that replaces itself keeps its id.
  if (used_.contains(path)) path = Tagged(path, std::to_string(used_.size()));
  used_.insert(path);
  return path;
}

fs::path TapeNames::Expand(pid_t process, int rank) const {
  if (!is_pattern_) return output_;
  const std::string pattern = output_.filename();
  std::string name;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char code = pattern[i] == '%' ? pattern.c_str()[i + 1] : '\0';
    if (code == 'r' || code == 'p') {
      name += std::to_string(code == 'r' ? rank : process);
    } else if (code == 'h') {
      name += HostName();
    } else {
      name += pattern[i];
    }
    if (code == 'r' || code == 'p' || code == 'h' || code == '%') ++i;
  }
  return output_.parent_path() / name;
}

}  // namespace warptape::collector
