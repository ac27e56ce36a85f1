// The agent's one global: the driver's functions take no argument that could carry it.
//
// One lock guards all its state. It is let go around the program's own call and around anything
// else that can wait for the program's kernels, so what was looked up before may be gone after.
#pragma once

#include <atomic>
#include <exception>
#include <mutex>

#include "recorder/agent/module_images.h"
#include "recorder/agent/nvtx_ranges.h"

namespace warptape::agent {

struct Session;

class Agent {
 public:
  // It is never destroyed, since the program may call the driver from its own destructors.
  static Agent& Get();

  // Runs a handler under the lock, unless the agent is off or this thread is already inside it.
  // An exception turns the agent off.
  template <typename Function>
  void Run(const Function& function) {
    if (!Enter()) return;
    try {
      function();
    } catch (const std::exception& error) {
      Fail(error.what());
    } catch (...) {  // Cap'n Proto's, or a thread's cancellation, which must go on unwinding.
      Fail("an internal error");
      if (!std::current_exception()) {
        Leave();
        throw;
      }
    }
    Leave();
  }

  // Connects to the collector the first time. Until then the agent has no thread and no socket.
  Session& Start();
  // Null before that.
  [[nodiscard]] Session* session() const { return session_; }
  void TurnOff() { off_ = true; }

  std::mutex mutex;
  ModuleImages images;
  NvtxRanges ranges;
  // Under CUPTI each question to the driver adds to a launch, so none is asked before it can
  // matter.
  bool has_captured = false;

 private:
  bool Enter();
  void Leave();
  void Fail(const char* reason);

  std::atomic<bool> off_ = false;
  Session* session_ = nullptr;
};

template <typename Function>
auto Unlocked(const Function& function) {
  struct Relock {
    ~Relock() { Agent::Get().mutex.lock(); }
  };
  Agent::Get().mutex.unlock();
  const Relock relock;
  return function();
}

// Host threads are numbered from 1, by their first call.
[[nodiscard]] std::uint32_t ThreadNumber();

}  // namespace warptape::agent
