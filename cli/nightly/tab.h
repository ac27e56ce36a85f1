// What a night has running on one target, so that the next night can end and remove what a killed
// one left. It is an empty file beside the night's drafts, whose name starts the ids of its runs.
// A limit on a run's age was rejected: a Slurm job may rightly wait for days.
#pragma once

#include <atomic>
#include <filesystem>
#include <string>
#include <vector>

#include "cli/nightly/suite.h"
#include "formats/file_lock.h"

namespace warptape::cli::nightly {

// Other nights leave a night's runs alone for as long as it holds this. `drafts` is its folder.
[[nodiscard]] FileLock SignOfLife(const std::filesystem::path& drafts);

class Tab {
 public:
  Tab(const std::filesystem::path& drafts, const Site& site);
  Tab(const Tab&) = delete;
  Tab& operator=(const Tab&) = delete;
  ~Tab();

  // These two are for any thread. The first gives a run's id; the second says that one may remain.
  [[nodiscard]] std::string NewRun() const;
  void LeaveOpen() { open_ = true; }

  // How the ids start, of the runs that nights which are over may have left on this target.
  [[nodiscard]] std::vector<std::string> Abandoned();
  // Once the target has been told of those.
  void Settle() const;

 private:
  // NIGHT.SITE.PLACE. Sites of any name and suite can be one place.
  const std::filesystem::path file_;
  std::vector<std::filesystem::path> abandoned_;
  std::atomic<bool> open_ = false;
};

}  // namespace warptape::cli::nightly
