// Makes cuda-gdb look at the GPU now and then, while it has nothing to say.
//
// Beside other debuggers, a warp may reach a breakpoint without gdb hearing of it, and the GPU then
// waits for ever. A look or two free it, but lose the hit. Nothing tells that from a long kernel
// but the time that the look takes.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <string_view>
#include <utility>

namespace warptape::debugger {

class Reminder {
 public:
  using Clock = std::chrono::steady_clock;
  // A process ignores it, should it ever get there.
  static constexpr std::string_view kSignal = "SIGWINCH";

  explicit Reminder(Clock::time_point now = Clock::now()) : last_(now) {}

  // Call often while the process runs.
  void Tick(pid_t process, Clock::time_point now = Clock::now()) {
    if (now - last_ < interval_) return;
    kill(process, SIGWINCH);
    last_ = now;
    sent_ = true;
    interval_ = std::min(2 * interval_, kLongestInterval);
  }

  enum class Answer : std::uint8_t { kNotOurs, kInTime, kGpuStuck };
  // For when the process has stopped on that signal.
  Answer Take(Clock::time_point now = Clock::now()) {
    if (!std::exchange(sent_, false)) return Answer::kNotOurs;
    return now - last_ < kLongestLook ? Answer::kInTime : Answer::kGpuStuck;
  }

 private:
  // On an H100 a look takes 40 to 600 ms, and one that frees a stuck GPU 2 to 6 s.
  static constexpr std::chrono::milliseconds kLongestLook{1500};
  static constexpr std::chrono::seconds kLongestInterval{24};

  Clock::time_point last_;
  std::chrono::seconds interval_{3};
  bool sent_ = false;
};

}  // namespace warptape::debugger
