// One tape or two, with all that has been worked out about them. Each part is loaded when it is
// first wanted, so that the first screen waits for as little as it can. Safe to use from many
// threads.
#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "inspect/arguments.h"
#include "inspect/array.h"
#include "inspect/code_view.h"
#include "inspect/debug_types.h"
#include "inspect/diff/pairing.h"
#include "inspect/diff/report.h"
#include "inspect/diff/rules.h"
#include "inspect/viewer/budget.h"
#include "inspect/viewer/playhead.h"

namespace warptape::viewer {

class Session {
 public:
  // The tapes must outlive it; `b` may be null.
  Session(const Tape& a, const Tape* b, Rules rules, const Disassembler& disassembler = {});

  // Starts to load what the first screen needs.
  void Prepare();
  // A report of the two spares comparing them again. No other thread may be at work yet.
  void UseReport(Report report) { known_ = std::move(report); }

  [[nodiscard]] std::size_t size() const { return tapes_[kB] == nullptr ? 1 : 2; }
  [[nodiscard]] const Rules& rules() const { return rules_; }
  // Throws kUsage for a side that it lacks, as do those below.
  [[nodiscard]] const Tape& tape(std::size_t side) const;

  [[nodiscard]] CodeView& code(std::size_t side);
  // As the functions of inspect/ do, but each module is read only once. An array holds its stop.
  [[nodiscard]] Array Select(std::size_t side, const std::shared_ptr<const StopView>& stop,
                             const ArrayRequest& request);
  [[nodiscard]] std::vector<Argument> Arguments(std::size_t side, const StopView& stop);

  // These wait until it is loaded, or the budget is abandoned.
  [[nodiscard]] const Outline& outline(std::size_t side, const Budget& budget = {});
  [[nodiscard]] const Timeline& timeline(std::size_t side, const Budget& budget = {});
  [[nodiscard]] const Pairing& pairing(const Budget& budget = {});
  // A budget with a limit may get a partial report, which ends at the first divergence.
  [[nodiscard]] const Report& report(const Budget& budget = {});

  // As Playhead gives it. Hold it briefly: while one is held, another moment takes a second state.
  [[nodiscard]] std::shared_ptr<const StopView> View(std::size_t side, const Moment& moment);
  [[nodiscard]] Moment MomentOf(std::size_t side, StopId stop);
  // The same moment in the other run.
  [[nodiscard]] std::optional<Moment> Partner(std::size_t side, const Moment& moment,
                                              const Budget& budget = {});

 private:
  template <typename T>
  using Lazy = std::shared_future<std::unique_ptr<const T>>;
  struct Shared {
    explicit Shared(Playhead from) : playhead(std::move(from)) {}

    Playhead playhead;
    // It moves only while there are none.
    std::atomic<int> readers = 0;
  };

  template <typename T, typename Make>
  Lazy<T> Start(Lazy<T>& lazy, Make make);
  Lazy<Outline> StartOutline(std::size_t side);
  Lazy<Report> StartReport(bool hasty);

  Both<const Tape*> tapes_;
  Both<std::optional<CodeView>> code_;
  Both<std::optional<DebugTypes>> types_;
  Rules rules_;
  std::optional<Report> known_;
  std::mutex mutex_;
  Both<std::mutex> playheads_mutex_;
  // The one that was used last comes first.
  Both<std::vector<std::shared_ptr<Shared>>> playheads_;
  // Each may use those above it, and destroying one waits for its thread.
  Both<Lazy<Outline>> outlines_;
  Both<Lazy<Timeline>> timelines_;
  Lazy<Pairing> pairing_;
  Lazy<Report> hasty_report_;
  Lazy<Report> report_;
};

}  // namespace warptape::viewer
