// What cuda-gdb leaves when it is killed, or its process is: files, and perhaps the helper that the
// driver forks for it. That helper then waits for gdb for ever, and keeps the process's streams
// open.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <vector>

#include "recorder/janitor.h"

namespace warptape::debugger {

struct GdbRun {
  pid_t gdb = 0;
  pid_t debugged = 0;
  std::filesystem::path temporary;

  // For once gdb has ended. A process that still runs keeps its helper.
  void Tidy() const;
  // Does the same if we are killed, after gdb has let its process go.
  [[nodiscard]] Janitor HireJanitor() const;
};

// Tidies again when it is destroyed, which should be after the debugged process has ended: the
// driver may fork its helper after gdb has gone.
class Remains {
 public:
  Remains() = default;
  Remains(const Remains&) = delete;
  Remains& operator=(const Remains&) = delete;
  ~Remains() {
    for (const GdbRun& run : runs_) run.Tidy();
  }

  void Add(const GdbRun& run) { runs_.push_back(run); }

 private:
  std::vector<GdbRun> runs_;
};

}  // namespace warptape::debugger
