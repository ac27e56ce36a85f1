// A suite file: cases, builds and targets. Every mistake in it is thrown with its line.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "inspect/diff/rules.h"
#include "recorder/target/targets_file.h"

namespace warptape::cli::nightly {

// In a case's `run` and `files`, it stands for the build's folder.
inline constexpr std::string_view kBuildFolder = "{build}";

struct Build {
  std::string name;
  // A shell command, which runs in the root. May be empty.
  std::string command;
  std::string folder = ".";
  // The root is mirrored to each target, and the command runs there instead of here.
  bool sync = false;
  std::vector<std::string> environment;
  std::vector<std::string> files;
  double timeout = 3600;
};

struct Site {
  std::string name;
  target::Target target;
  std::uint64_t jobs = 4;

  // Whether its cases run in the root itself.
  [[nodiscard]] bool here() const { return target.host.empty() && !target.slurm.used; }
};

enum class Timing : std::uint8_t { kOff, kReport, kFail };

struct Case {
  std::string name;
  std::vector<std::string> run;
  std::vector<std::string> files;
  std::vector<std::string> environment;
  // For `record`.
  std::vector<std::string> options;
  Rules rules;
  double timeout = 1800;
  Timing timing = Timing::kReport;
  double slower_by = 0.2;
  std::uint64_t ranks = 1;
  std::uint64_t gpus = 1;
  std::vector<std::string> sbatch;
};

// One case, of one build, on one target.
struct Cell {
  const Case* test;
  const Build* build;
  const Site* site;

  // With the build's folder filled in.
  [[nodiscard]] std::vector<std::string> command() const;
  [[nodiscard]] std::vector<std::string> files() const;
  // "heat/release/lab", as steps of a name in an archive.
  [[nodiscard]] std::string path() const;
};

class Suite {
 public:
  explicit Suite(const std::filesystem::path& file);
  Suite(const Suite&) = delete;
  Suite& operator=(const Suite&) = delete;

  std::string name;
  // Both are absolute.
  std::filesystem::path root;
  std::filesystem::path archive;
  std::vector<Build> builds;
  std::vector<Site> sites;
  std::vector<Case> cases;
  std::vector<Cell> cells;
};

inline void Extend(std::vector<std::string>& list, const std::vector<std::string>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

}  // namespace warptape::cli::nightly
