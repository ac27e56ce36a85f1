// Runs breakpoints on a program that is being recorded.
//
// It attaches when the program first uses a GPU. Starting the program under cuda-gdb was rejected:
// its arguments, streams, environment and exit status would then pass through gdb and a shell.
//
// A breakpoint is hit by every warp. So after one hit it is switched off until the boundary kernel
// runs, which the agent puts before each launch.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "formats/record.h"
#include "recorder/debugger/gdb.h"

namespace warptape::debugger {

inline constexpr int kLaunchesPerBreakpoint = 3;

struct RunningKernel {
  std::uint32_t registers = 0;
  std::uint64_t shared_address = 0;
  std::uint64_t shared_size = 0;
};

// The recording, as the debugger sees it while the program is halted.
class Recording {
 public:
  virtual ~Recording() = default;
  // Nothing where the running launch is not one that gets stops.
  virtual std::optional<RunningKernel> Running() = 0;
  // Adds global memory, and writes the stop.
  virtual void AddHalt(schema::Stop::Kind kind, schema::Halt::Builder halt,
                       const std::optional<Bytes>& shared_memory) = 0;
};

struct Breakpoint {
  std::string location;  // FILE:LINE, or a function.
  std::string number;
  int hits = 0;
  bool armed = true;
  bool found = false;
  bool hit_on_host = false;

  [[nodiscard]] std::string WhyUnhit() const;
};

class LiveDebugger {
 public:
  LiveDebugger(std::unique_ptr<Transport> transport, const std::vector<std::string>& locations);

  // Leaves the process halted, with the breakpoints set.
  void Attach(pid_t process);
  // Returns when the process has ended, or has been let go because there is no more to take.
  void Run(Recording& recording);

  [[nodiscard]] const std::vector<Breakpoint>& breakpoints() const { return breakpoints_; }
  // What the GPU did wrong, if it did.
  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  void Note(const MiValue& breakpoint);
  void OnBreakpoint(const MiValue& stop, Recording& recording);
  bool TakeHalt(schema::Stop::Kind kind, const std::string& location, const MiValue& stop,
                Recording& recording);
  void Enable(const std::string& number, bool enabled);

  Gdb gdb_;
  std::vector<Breakpoint> breakpoints_;
  std::string boundary_;
  std::string fault_;
};

}  // namespace warptape::debugger
