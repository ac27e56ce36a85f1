// Watches one process for a reason to end it, and for a cost that the user should hear of.
#pragma once

#include <optional>
#include <string>

#include "recorder/collector/hang_timer.h"
#include "recorder/collector/report_router.h"
#include "recorder/collector/setup.h"

namespace warptape::collector {

class RunWatch {
 public:
  RunWatch(Setup& setup, ReportRouter& router, Keeper& keeper);
  RunWatch(const RunWatch&) = delete;
  RunWatch& operator=(const RunWatch&) = delete;
  ~RunWatch() { keeper_.is_last = nullptr; }

  // Call after each pump. It is cheap, since it looks only every few milliseconds.
  void Look(HangTimer::Time now);
  [[nodiscard]] const std::optional<Finding>& finding() const { return finding_; }

 private:
  bool WroteNan(schema::Operation::Reader operation, schema::Stop::Reader stop);
  void LookForHang(HangTimer::Time now);
  void MeasureCost(HangTimer::Time now);
  [[nodiscard]] std::string NameOf(std::uint32_t kernel, schema::Operation::Which which) const;

  Setup& setup_;
  ReportRouter& router_;
  Keeper& keeper_;
  NanTest nan_test_;
  HangTimer::Time looked_ = std::chrono::steady_clock::now();
  HangTimer hang_;
  CostMeter cost_{looked_};
  std::optional<Finding> finding_;
};

}  // namespace warptape::collector
