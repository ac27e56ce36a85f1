#include "inspect/viewer/session.h"

#include <algorithm>
#include <chrono>

#include "formats/parallel.h"
#include "formats/portable_errors.h"
#include "inspect/diff/runs.h"

namespace warptape::viewer {
namespace {

// One for the stop that is shown, and one for the state before it or for the next stop.
constexpr std::size_t kPlayheadsKept = 2;

template <typename Future>
const auto& Await(const Future& future, const Budget& budget) {
  while (future.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    budget.ThrowIfAbandoned();
  }
  return *future.get();
}

}  // namespace

Session::Session(const Tape& a, const Tape* b, Rules rules, const Disassembler& disassembler)
    : tapes_{&a, b}, rules_(std::move(rules)) {
  for (std::size_t side = 0; side < size(); ++side) {
    code_[side].emplace(*tapes_[side], disassembler);
    types_[side].emplace(*tapes_[side]);
  }
}

template <typename T, typename Make>
Session::Lazy<T> Session::Start(Lazy<T>& lazy, Make make) {
  const std::scoped_lock lock(mutex_);
  if (!lazy.valid()) {
    lazy = std::async(std::launch::async,
                      [make]() -> std::unique_ptr<const T> { return WithPortableErrors(make); });
  }
  return lazy;
}

Session::Lazy<Outline> Session::StartOutline(std::size_t side) {
  const Tape& source = tape(side);
  return Start(outlines_[side], [&source] { return std::make_unique<Outline>(source); });
}

Session::Lazy<Report> Session::StartReport(bool hasty) {
  return Start(hasty ? hasty_report_ : report_, [this, hasty] {
    Rules rules = rules_;
    rules.hasty = hasty;
    return std::make_unique<Report>(DiffRuns(pairing(), rules));
  });
}

void Session::Prepare() {
  StartOutline(kA);
  if (size() == 2) StartReport(/*hasty=*/true);
}

const Tape& Session::tape(std::size_t side) const {
  if (side >= size()) throw Error(ErrorKind::kUsage, "only one tape is open");
  return *tapes_[side];
}

CodeView& Session::code(std::size_t side) {
  std::ignore = tape(side);
  return *code_[side];
}

Array Session::Select(std::size_t side, const std::shared_ptr<const StopView>& stop,
                      const ArrayRequest& request) {
  const Tape& source = tape(side);
  return SelectArray(source, *stop, request, &*types_[side], stop);
}

std::vector<Argument> Session::Arguments(std::size_t side, const StopView& stop) {
  const Tape& source = tape(side);
  return ArgumentsAt(source, stop, &*types_[side]);
}

const Outline& Session::outline(std::size_t side, const Budget& budget) {
  return Await(StartOutline(side), budget);
}

const Timeline& Session::timeline(std::size_t side, const Budget& budget) {
  const Tape& source = tape(side);
  const auto load = [&source] { return std::make_unique<Timeline>(source); };
  return Await(Start(timelines_[side], load), budget);
}

const Pairing& Session::pairing(const Budget& budget) {
  const auto pair = [this] {
    Runs runs{};
    ParallelFor(2, 1, [&](std::size_t side) { runs[side] = &timeline(side); });
    return std::make_unique<Pairing>(runs);
  };
  return Await(Start(pairing_, pair), budget);
}

const Report& Session::report(const Budget& budget) {
  if (known_) return *known_;
  const Lazy<Report> first = StartReport(/*hasty=*/true);
  const Report& hasty = Await(first, budget);
  if (!hasty.partial || budget.chunks != UINT64_MAX) return hasty;
  return Await(StartReport(/*hasty=*/false), budget);
}

std::shared_ptr<const StopView> Session::View(std::size_t side, const Moment& moment) {
  const Tape& source = tape(side);
  const std::scoped_lock lock(playheads_mutex_[side]);
  std::vector<std::shared_ptr<Shared>>& all = playheads_[side];
  auto found =
      std::ranges::find_if(all, [&](const auto& each) { return each->playhead.IsAt(moment); });
  if (found == all.end()) {
    found = std::ranges::find_if(all, [](const auto& each) { return each->readers == 0; });
    if (found == all.end()) {
      auto more = std::make_shared<Shared>(all.empty() ? Playhead(source) : all.front()->playhead);
      found = all.insert(all.end(), std::move(more));
    }
    (*found)->playhead.MoveTo(moment);
  }
  std::rotate(all.begin(), found, found + 1);
  all.resize(std::min(all.size(), kPlayheadsKept));
  const std::shared_ptr<Shared>& shared = all.front();
  ++shared->readers;
  return {&shared->playhead.view(), [shared](const StopView*) { --shared->readers; }};
}

Moment Session::MomentOf(std::size_t side, StopId stop) {
  return {View(side, {.stop = stop})->operation_id, stop};
}

std::optional<Moment> Session::Partner(std::size_t side, const Moment& moment,
                                       const Budget& budget) {
  const Pairing& pairs = pairing(budget);
  const StepIndex step = pairs.run(side).StepOf(moment.operation);
  const StepIndex partner = step == kNoIndex ? kNoIndex : pairs.StepPartner(side, step);
  if (partner == kNoIndex) return {};
  const Step& theirs = pairs.run(1 - side).steps[partner];
  const OperationId operation{theirs.operation};
  const Outline& ours = outline(side, budget);
  const Outline::Halt* halt = ours.HaltAt(moment);
  if (halt == nullptr && theirs.stop != kNoIndex) return Moment{operation, StopId{theirs.stop}};

  const Outline& other = outline(1 - side, budget);
  if (halt == nullptr) return other.EndOf(operation);
  const std::span<const Outline::Halt> halts = other.HaltsIn(operation);
  const auto place = static_cast<std::size_t>(halt - ours.HaltsIn(moment.operation).data());
  return place < halts.size() ? halts[place].moment : other.EndOf(operation);
}

}  // namespace warptape::viewer
