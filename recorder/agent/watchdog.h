// The agent's one thread. It makes no CUDA call and takes no lock that a blocked call could hold.
//
// Taking turns would hang two kernels that wait for each other. So when a stream is kept waiting
// and no sweep ends for a while, this lets it go, and the collector marks the stops as overlapped.
// It lets every stream go for good when the collector dies.
#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "recorder/agent/link.h"
#include "recorder/shared_memory.h"
#include "recorder/snapshot/ring.h"

namespace warptape::agent {

class WatchedRing {
 public:
  static constexpr std::chrono::milliseconds kTick{10};

  // A stream is about to wait for that sweep.
  void NoteWait(std::uint64_t sweep);
  // Whether a sweep is running, or has ended since `seen` was last passed here.
  [[nodiscard]] bool IsMoving(std::uint64_t& seen) const;
  // Ticks are counted instead of time, which goes on while a debugger holds the process.
  void Tick();

  SharedMemory<Ring> ring;
  std::atomic<bool> release_all = false;
  // Host threads that wait for their turn, and how often the first has been told to go ahead.
  std::atomic<int> waiting_threads = 0;
  std::atomic<std::uint64_t> stalls = 0;

 private:
  std::mutex mutex_;
  std::deque<std::uint64_t> waits_;
  std::uint64_t seen_ = 0;
  int idle_ticks_ = 0;
  // It shrinks with each release, since a program that needs one tends to need many.
  int patience_ = 200;
};

class Watchdog {
 public:
  explicit Watchdog(const Link& link);

  [[nodiscard]] std::shared_ptr<WatchedRing> NewRing();
  void ReleaseAll();

 private:
  [[noreturn]] void Watch();

  const Link& link_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<WatchedRing>> rings_;
};

}  // namespace warptape::agent
