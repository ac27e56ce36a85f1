// Times the oldest operation that the GPU has not finished.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>

namespace warptape::collector {

class HangTimer {
 public:
  using Time = std::chrono::steady_clock::time_point;
  using Sweep = std::pair<std::uint32_t, std::uint64_t>;  // A context and a number.

  // Returns the seconds for which that sweep's operation has been running.
  double Sample(Time now, Sweep awaited) {
    // A long pause means that the whole job was suspended, or that the disk held us up.
    constexpr std::chrono::duration<double> kLongestStep = std::chrono::milliseconds(250);
    const std::chrono::duration<double> step = now - std::exchange(sampled_, now);
    seconds_ = std::exchange(awaited_, awaited) == awaited
                   ? seconds_ + std::min(step, kLongestStep).count()
                   : 0;
    return seconds_;
  }

  void Reset() { awaited_ = {}; }

 private:
  Time sampled_;
  Sweep awaited_;
  double seconds_ = 0;
};

}  // namespace warptape::collector
