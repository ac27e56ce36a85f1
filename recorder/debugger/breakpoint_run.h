// Runs breakpoints on a process that cuda-gdb has attached to: the program, or a replay.
//
// Starting the program under cuda-gdb was rejected: its arguments, streams, environment and exit
// status would then pass through gdb and a shell.
//
// A GPU breakpoint is set only once a kernel with its code is loaded. Before that, gdb binds it to
// host stubs and refuses conditions on the kernel's variables. It is hit by every warp, so it is
// deleted after its hits. In the program, the boundary kernel gives the moment to set it again:
// the agent puts that before each launch of a kernel that has a breakpoint.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "formats/error.h"
#include "recorder/breakpoint.h"
#include "recorder/debugger/gdb.h"
#include "recorder/debugger/sighting.h"

namespace warptape::debugger {

// Where to ask gdb for a breakpoint: at a line, or else in a function.
struct Site {
  std::string name;
  std::uint64_t line = 0;
  std::optional<std::uint32_t> offset;  // Otherwise past the function's prologue.

  friend auto operator<=>(const Site&, const Site&) = default;
};

// For -break-insert. It is never read as an expression, so the user's text stays text.
[[nodiscard]] std::string ExplicitLocation(const Site& site);

// How one breakpoint has fared, in any number of runs.
struct Progress {
  std::uint64_t launches = 0;
  std::uint64_t stops = 0;
  bool was_set = false;
  std::string refusal;  // Why gdb would not set it, or test its condition.
};

// The recording, as the debugger sees it while the process is halted.
class Recording {
 public:
  virtual ~Recording() = default;
  // In the kernels that are loaded.
  virtual std::set<Site> SitesOf(std::size_t breakpoint) = 0;
  // The running launch's operation, if that breakpoint may stop in it.
  virtual std::optional<std::uint64_t> LaunchFor(std::size_t breakpoint) = 0;
  // Adds global memory, for which it may use `gdb`.
  virtual void Add(Sighting sighting, Gdb& gdb) = 0;
  // Called with true when the process stops, and with false before it goes on.
  virtual void SetHalted(bool /*halted*/) {}
  // The GPU was stuck, and going on takes it past its breakpoint. A replay is better made again.
  virtual void MayHaveMissedAHit(const std::string& why) {
    throw Error(ErrorKind::kSystem, "{}", why);
  }
  // Whether the recorder has stopped the process to see where it hangs.
  virtual bool WantsHang() { return false; }
};

class BreakpointRun {
 public:
  enum class End : std::uint8_t { kExited, kDetached, kFault, kHang };

  // `program` is the recorded process, or 0 for a replay, whose one kernel is loaded already.
  BreakpointRun(Gdb& gdb, pid_t program, std::span<const Breakpoint> breakpoints,
                std::span<Progress> progress, Recording& recording);

  // Lets the process go once there are no more hits to take. With no breakpoints at all, it stays
  // for a fault. After a fault or at a hang, the process is left halted.
  End Run();

 private:
  struct State {
    std::vector<std::string> numbers;  // gdb's.
    std::set<std::uint64_t> addresses;
    std::optional<std::uint64_t> launch;
    std::uint64_t hits = 0;
    bool done = false;
  };

  void SetAll();
  void Set(std::size_t index, const Site& site);
  std::vector<std::uint64_t> Insert(std::size_t index, const std::string& arguments);
  void Delete(std::size_t index);
  MiValue Continue();
  MiValue Step(const std::string& command);
  // Each returns the stop that ended its steps, if one did.
  std::optional<MiValue> OnBreakpoint(const MiValue& stop);
  std::optional<MiValue> TakeHit(std::size_t index, const MiValue& stop);
  bool Counts(std::size_t index);

  Gdb& gdb_;
  const pid_t program_;
  const std::span<const Breakpoint> breakpoints_;
  const std::span<Progress> progress_;
  Recording& recording_;
  std::vector<State> states_;
  std::string boundary_;
};

}  // namespace warptape::debugger
