#include "recorder/collector/run_watch.h"

namespace warptape::collector {

RunWatch::RunWatch(Setup& setup, ReportRouter& router, Keeper& keeper)
    : setup_(setup), router_(router), keeper_(keeper) {
  if (!setup.options.choices.until_nan) return;
  nan_test_ = setup.options.new_nan_test();
  keeper.is_last = [this](schema::Operation::Reader operation, schema::Stop::Reader stop) {
    return WroteNan(operation, stop);
  };
}

void RunWatch::Look(HangTimer::Time now) {
  if (now - looked_ < std::chrono::milliseconds(5)) return;
  looked_ = now;
  if (setup_.options.choices.hang_after > 0 && !finding_) LookForHang(now);
  if (setup_.options.on_cost && !setup_.told_cost) MeasureCost(now);
  if (keeper_.past_limit() && setup_.options.on_size_limit && !setup_.told_limit.exchange(true)) {
    setup_.options.on_size_limit(setup_.budget.limit);
  }
}

bool RunWatch::WroteNan(schema::Operation::Reader operation, schema::Stop::Reader stop) {
  // A stop that catches up holds the work of launches that were not chosen.
  if (finding_ || (!operation.isLaunch() && stop.getSpan() != 0)) return false;
  const schema::Launch::Reader launch =
      operation.isLaunch() ? operation.getLaunch() : schema::Launch::Reader();
  const std::optional<std::string> place = nan_test_(
      operation.isLaunch() ? router_.kernel(launch.getKernel()) : schema::Kernel::Reader(), launch,
      keeper_.state(), stop,
      [&](const Fingerprint& chunk, Bytes& out) { return keeper_.scratch()->Read(chunk, out); });
  if (!place) return false;
  finding_ = {
      .kind = Finding::Kind::kNan,
      .text = fmt::format("launch {} of the run, {}, wrote a NaN to {}", keeper_.counts().launches,
                          NameOf(launch.getKernel(), operation.which()), *place)};
  return true;
}

void RunWatch::LookForHang(HangTimer::Time now) {
  const std::optional<Timeline::Awaited> awaited = router_.timeline().OldestAwaited();
  // Where operations take turns, a running sweep means that the one before it has ended.
  if (!awaited || router_.halted ||
      (!awaited->overtaken && router_.gpu(awaited->context).sweeping())) {
    return hang_.Reset();
  }
  const double limit = setup_.options.choices.hang_after;
  if (hang_.Sample(now, {awaited->context, awaited->sweep}) < limit) return;
  finding_ = {.kind = Finding::Kind::kHang,
              .text = fmt::format("{} hangs: it has not ended after {} s",
                                  NameOf(awaited->kernel, awaited->which), limit)};
}

void RunWatch::MeasureCost(HangTimer::Time now) {
  if (!cost_.Sample(now, router_.sweeping())) return;
  const std::optional<Cost> cost =
      cost_.EndPeriod({.bytes = keeper_.writer().size() + router_.chunks().diverted_bytes(),
                       .stops = keeper_.counts().stops});
  if (cost && !setup_.told_cost.exchange(true)) setup_.options.on_cost(*cost, setup_.budget.limit);
}

std::string RunWatch::NameOf(std::uint32_t kernel, schema::Operation::Which which) const {
  if (which == schema::Operation::LAUNCH) return router_.kernel(kernel).getName().cStr();
  if (which == schema::Operation::OPAQUE) return "a graph node or driver call";
  return which == schema::Operation::COPY ? "a copy" : "a memset";
}

}  // namespace warptape::collector
