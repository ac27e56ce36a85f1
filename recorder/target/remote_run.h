// Runs one job on a target, with our standard streams as its own, and brings back its files.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "formats/file.h"
#include "recorder/target/interruptions.h"
#include "recorder/target/local_files.h"
#include "recorder/target/messages.h"
#include "recorder/target/observer.h"

namespace warptape {
class ChunkStore;
}

namespace warptape::target {

enum class Stage : std::uint8_t {
  kNew,
  kLeft,       // An earlier command started it.
  kSubmitted,  // This command started it, as part of an Array.
};

struct RemoteRequest {
  // Empty for this machine.
  std::string host;
  // Where warptape keeps its files on the target, or empty for the user's cache.
  std::string spool;
  // Only for this machine: it needs no bundle, and the tapes are written where they belong.
  bool in_place = false;

  Stage stage = Stage::kNew;
  // Its id. A new run makes one up, unless this has one.
  std::string run;
  // As in Open.
  std::vector<std::string> abandoned;
  // Its `tape` is filled in from `output`. An uploaded program is named by its path here.
  Job job;
  // In place of the job, unless it is empty.
  Array array;

  // For the work folder, which lasts under the name `workspace` if there is one.
  FileSet work;
  std::string workspace;
  // The part of `work` whose shared libraries are sent too.
  FileSet programs;

  // The first tape, if the job records.
  std::filesystem::path output;
  // One for each of the job's results.
  std::vector<std::filesystem::path> results;
  Overwrite overwrite = Overwrite::kNo;
  // Chunks that need not travel, or null.
  const ChunkStore* chunks = nullptr;

  // For a run that nobody attends: its output is added to this file, it has no input, and ssh
  // never prompts.
  std::filesystem::path log;
  // For how long to try to get a lost connection back.
  std::chrono::seconds patience{};
  // The target has just been reached, so even a first login that fails is tried again.
  bool reached_before = false;
  // Whether ssh writes to our standard error while it logs in.
  bool show_login = false;
};

// How the error starts when a connection did not come back in time.
inline constexpr std::string_view kLostConnection = "lost the connection to";

[[nodiscard]] std::string NewRunId();

// An error after an attended program has started says how to collect the run later. Several threads
// may each have a run.
[[nodiscard]] Outcome RunRemotely(const RemoteRequest& request, const Interruptions& interruptions,
                                  Observer& observer);

}  // namespace warptape::target
