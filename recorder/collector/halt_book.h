// What the halts of one process share, from its run to the replays after it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "recorder/collector/code_sites.h"
#include "recorder/collector/halt_writer.h"
#include "recorder/collector/setup.h"

namespace warptape::collector {

// A halt that is written once the run has ended: the state that it builds on has passed, or a
// replay has more to add to it.
struct LateStop {
  debugger::Sighting sighting;
  OperationId operation{};
  Snapshot memory;
  bool gpu_failed = false;
};

struct HaltBook {
  HaltBook(Setup& shared, TapeWriter& tape, CodeWriter& code_writer)
      : setup(shared),
        code(code_writer),
        writer(tape, code),
        memory(tape, shared.workers, choices.level) {}

  // Returns whether a breakpoint is in it.
  bool AddKernel(schema::Kernel::Reader kernel);
  [[nodiscard]] bool GpuFailedIn(OperationId launch) const {
    return fatal && fatal->gpu_failed && fatal->operation == launch;
  }
  // Nothing for each breakpoint that gave a stop.
  [[nodiscard]] std::vector<std::optional<Unhit>> WhyUnhit() const;

  Setup& setup;
  const Choices& choices = setup.options.choices;
  CodeWriter& code;
  HaltWriter writer;
  HaltMemory memory;

  CodeSites sites{choices.breakpoints};
  std::vector<debugger::Progress> progress =
      std::vector<debugger::Progress>(choices.breakpoints.size());
  // For each breakpoint, what the run or its replays can add to the reason why it has no stop.
  std::vector<std::optional<Unhit>> excuses = std::vector<std::optional<Unhit>>(progress.size());
  std::map<std::uint32_t, std::uint64_t> launches;  // Of each kernel.
  std::set<std::uint32_t> parents;                  // Kernels that launch others on the GPU.

  std::vector<LateStop> host_stops;
  std::optional<LateStop> fatal;
};

}  // namespace warptape::collector
