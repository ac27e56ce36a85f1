// Runs `record` on an SSH host, with our standard streams as its own, and brings back its files.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "formats/file.h"
#include "recorder/target/messages.h"
#include "recorder/target/observer.h"

namespace warptape::target {

struct RemoteRequest {
  std::string host;
  // Where warptape keeps its files on the target, or empty for the user's cache.
  std::string spool;
  // Its `tape` is filled in from `output`. An uploaded program is named by its path here.
  Job job;
  std::filesystem::path output;
  Overwrite overwrite = Overwrite::kNo;
  // Files and folders for the work folder.
  std::vector<std::filesystem::path> data;
  // The folder to mirror as the work folder, or empty.
  std::filesystem::path sources;
  // The id of an earlier run to collect instead of starting one, or empty.
  std::string resume;
  // For how long to try to get a lost connection back.
  std::chrono::seconds patience{};
  // Whether ssh writes to our standard error while it logs in.
  bool show_login = false;
};

// An error after the program has started says how to collect the run later.
[[nodiscard]] Outcome RunRemotely(const RemoteRequest& request, Observer& observer);

}  // namespace warptape::target
