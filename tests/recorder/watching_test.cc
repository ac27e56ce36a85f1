// These are given their times, so nothing here depends on a clock.
#include <gtest/gtest.h>

#include "recorder/collector/cost_meter.h"
#include "recorder/collector/hang_timer.h"

namespace warptape::collector {
namespace {

HangTimer::Time At(int milliseconds) {
  return HangTimer::Time(std::chrono::milliseconds(milliseconds));
}

// Three seconds, in which a sweep is running at `sweeping` samples in ten.
std::optional<Cost> Period(CostMeter& meter, int start, int sweeping, std::uint64_t total_bytes) {
  for (int i = 1; i <= 300; ++i) {
    EXPECT_EQ(meter.Sample(At(start + (10 * i)), i % 10 < sweeping), i == 300);
  }
  return meter.EndPeriod({.bytes = total_bytes});
}

TEST(CostMeter, SpeaksOnlyOfACostlyPeriod) {
  CostMeter meter(At(0));
  EXPECT_FALSE(Period(meter, 0, 2, 30 << 20));
  EXPECT_NEAR(Period(meter, 3000, 8, 30 << 20).value().time_share, 0.8, 1e-9);
  EXPECT_NEAR(Period(meter, 6000, 1, 630 << 20).value().bytes_per_second, 200 << 20, 1);
  EXPECT_FALSE(Period(meter, 9000, 1, 630 << 20));
}

TEST(HangTimer, TimesOneOperationAndNotASuspension) {
  HangTimer timer;
  EXPECT_EQ(timer.Sample(At(100), {1, 5}), 0);
  EXPECT_NEAR(timer.Sample(At(300), {1, 5}), 0.2, 1e-9);
  EXPECT_LT(timer.Sample(At(900'000), {1, 5}), 1);
  EXPECT_EQ(timer.Sample(At(900'100), {1, 6}), 0);
  timer.Reset();
  EXPECT_EQ(timer.Sample(At(900'200), {1, 6}), 0);
}

}  // namespace
}  // namespace warptape::collector
