// Says when a recording has been costly for a few seconds.
//
// It samples whether a sweep is running. Adding up the sweeps' own times was rejected: the first
// sweep of a large job can take a minute, and that is when the user wants to know.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace warptape::collector {

struct Cost {
  // The share of the time in which the GPU was sweeping, or waiting to hand over what it found.
  double time_share = 0;
  double bytes_per_second = 0;  // To the tape or the scratch file.
  double stops_per_second = 0;

  [[nodiscard]] bool takes_time() const { return time_share >= 0.5; }
  [[nodiscard]] bool takes_disk() const { return bytes_per_second >= 100 << 20; }
};

class CostMeter {
 public:
  using Time = std::chrono::steady_clock::time_point;
  struct Totals {
    std::uint64_t bytes = 0;
    std::uint64_t stops = 0;
  };

  explicit CostMeter(Time now) : start_(now), sampled_(now) {}

  // Returns whether a period is over. Then call EndPeriod.
  bool Sample(Time now, bool sweeping) {
    if (sweeping) sweeping_ += now - sampled_;
    sampled_ = now;
    return now - start_ >= std::chrono::seconds(3);
  }

  // Gives the period's cost where that was high.
  std::optional<Cost> EndPeriod(Totals totals) {
    const Seconds period = sampled_ - start_;
    const auto rate = [&](std::uint64_t count) {
      return static_cast<double>(count) / period.count();
    };
    const Cost cost{.time_share = sweeping_ / period,
                    .bytes_per_second = rate(totals.bytes - totals_.bytes),
                    .stops_per_second = rate(totals.stops - totals_.stops)};
    *this = CostMeter(sampled_);
    totals_ = totals;
    return cost.takes_time() || cost.takes_disk() ? std::optional(cost) : std::nullopt;
  }

 private:
  using Seconds = std::chrono::duration<double>;

  Time start_;
  Time sampled_;
  Seconds sweeping_{};
  Totals totals_;
};

}  // namespace warptape::collector
