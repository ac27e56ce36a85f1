// Runs a night's work on one target. This machine is a target like any other, so time limits, logs
// and interrupts work alike everywhere.
#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <set>
#include <vector>

#include "cli/nightly/recording.h"
#include "cli/nightly/tab.h"

namespace warptape {
class ChunkStore;
}

namespace warptape::cli::nightly {

// What all stations share.
struct Surroundings {
  const Suite& suite;
  // For logs, and for this machine's spool.
  std::filesystem::path drafts;
  const ChunkStore& chunks;
  const target::Interruptions& interruptions;
};

// Runs a build's command on this machine. The result has troubles if it failed.
[[nodiscard]] Recording BuildHere(const Surroundings& around, const Build& build);

class Station {
 public:
  Station(const Surroundings& around, const Site& site)
      : around_(around), site_(site), tab_(around.drafts, site) {}

  // Gets the target ready for these cells, which are all of one build. Those that it fails for
  // end at once when they are run. `built` is what BuildHere gave, if that applies.
  void Prepare(const std::vector<Cell>& cells, const Recording* built);

  // Returns when each has been done. With `alone`, none shares the GPU with another of them.
  void Run(const std::vector<Task>& tasks, bool alone = false);

 private:
  struct Workspace {
    std::string name;
    std::string filled_by;
  };

  [[nodiscard]] Recording Visit(target::RemoteRequest request);
  void AddFilesOf(const Cell& cell, std::set<std::string>& added,
                  target::RemoteRequest& request) const;
  [[nodiscard]] target::RemoteRequest RequestFor(const Task& task) const;
  void Submit(const std::vector<Task>& tasks, std::vector<std::string>& runs);
  [[nodiscard]] Recording Record(const Task& task, const std::string& submitted);

  const Surroundings& around_;
  const Site& site_;
  Tab tab_;
  std::map<const Build*, Workspace> workspaces_;
  std::map<std::pair<const Case*, const Build*>, Recording> failed_;
  // Once one run has waited in vain for the connection to come back, the others do not.
  std::atomic<bool> lost_ = false;
};

}  // namespace warptape::cli::nightly
