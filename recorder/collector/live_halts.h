// The halts of a program while it runs: its live breakpoints, and the moment when it fails, crashes
// or is found to hang. The program is held until each has been read.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "recorder/collector/halt_book.h"
#include "recorder/collector/report_router.h"

namespace warptape::collector {

class LiveHalts : private debugger::Recording {
 public:
  // `mutex` guards `book`, `router` and `keeper`, which the debugger's thread uses too.
  LiveHalts(HaltBook& book, pid_t process, std::mutex& mutex, ReportRouter& router, Keeper& keeper)
      : book_(book), process_(process), mutex_(mutex), router_(router), keeper_(keeper) {}

  // Attaches cuda-gdb, and runs the breakpoints on a thread of its own.
  void StartDebugging();
  // Returns once cuda-gdb has let the program go.
  void Join() { thread_ = {}; }

  // With the lock held, after each pump.
  void Tend(AgentConnection& agent);
  // Both without it. A hang leaves the program held until it is killed.
  void TakeHang(const std::string& what);
  void Kill();

 private:
  std::set<debugger::Site> SitesOf(std::size_t breakpoint) override;
  std::optional<std::uint64_t> LaunchFor(std::size_t breakpoint) override;
  void Add(debugger::Sighting sighting, debugger::Gdb& gdb) override;
  void SetHalted(bool halted) override { router_.halted = halted; }
  void MayHaveMissedAHit(const std::string& why) override;
  bool WantsHang() override { return wants_hang_; }

  void Debug(debugger::BreakpointRun& run);
  void LoseDebugger(const std::string& why);
  void EndIfStuck();
  void TakeFault(const ReportRouter::Fault& fault);
  void TakeCrash(CrashNote& note);
  void SeeHang(const std::string& what);
  // On the operation that is running, or else the last.
  LateStop Late(debugger::Sighting sighting, debugger::Gdb* gdb);
  Snapshot ReadMemory(std::uint32_t context, debugger::Gdb* gdb);

  HaltBook& book_;
  const pid_t process_;
  std::mutex& mutex_;
  ReportRouter& router_;
  Keeper& keeper_;
  std::atomic<bool> wants_hang_ = false;
  std::optional<std::chrono::steady_clock::time_point> crashed_;
  debugger::Remains remains_;
  // Only the debugger's thread touches it while that runs.
  std::optional<debugger::Gdb> gdb_;
  std::atomic<bool> debugging_ = false;
  std::jthread thread_;
};

}  // namespace warptape::collector
