#include <fmt/ranges.h>

#include <algorithm>
#include <deque>

#include "recorder/collector/replays.h"

namespace warptape::collector {
namespace {

using Stage = Unhit::Stage;

// Each replay takes a second or more, so a breakpoint that few launches reach is for --live.
constexpr std::size_t kMostMisses = 16;
// An operation's stop comes before so many later ones, or never.
constexpr std::uint64_t kLongestOverlap = 4096;

struct Candidates {
  std::deque<OperationId> untried;
  std::uint64_t all = 0;
  std::uint64_t misses = 0;
};

// The launches that have a breakpoint's code, are not skipped, and were recorded with their state.
std::vector<Candidates> FindCandidates(const Replays& replays) {
  const HaltBook& book = replays.book();
  const std::vector<Breakpoint>& breakpoints = book.choices.breakpoints;
  std::vector<Candidates> found(breakpoints.size());
  std::map<std::uint32_t, std::uint64_t> launches;
  std::map<OperationId, std::vector<std::size_t>> awaiting_stop;
  const auto take = [&](OperationId id) {
    const auto launch = awaiting_stop.extract(id);
    if (!launch) return;
    for (const std::size_t i : launch.mapped()) {
      ++found[i].all;
      const std::size_t listed = found[i].untried.size();
      if (listed < kMostMisses || listed - kMostMisses < breakpoints[i].launch_count) {
        found[i].untried.push_back(id);
      }
    }
  };
  for (EventStream events(replays.tape()); events.Next();) {
    const schema::Event::Reader event = events.event();
    if (event.isStop() && !IsHalt(event.getStop())) take(events.operation_id());
    if (!event.isOperation() || !event.getOperation().isLaunch() ||
        event.getOperation().getError() != 0) {
      continue;
    }
    const OperationId id = events.operation_id();
    const std::uint32_t kernel = event.getOperation().getLaunch().getKernel();
    const std::uint64_t earlier = launches[kernel]++;
    for (std::size_t i = 0; i < breakpoints.size(); ++i) {
      if (book.sites.of(i).contains(kernel) && earlier >= breakpoints[i].launch_skip) {
        awaiting_stop[id].push_back(i);
      }
    }
    if (book.GpuFailedIn(id)) take(id);
    if (Number(id) >= kLongestOverlap)
      awaiting_stop.erase(OperationId{Number(id) - kLongestOverlap});
  }
  for (Candidates& each : found) std::ranges::sort(each.untried);
  return found;
}

// One launch's replay, as the debugger sees it.
class ReplayedLaunch : public debugger::Recording {
 public:
  // Its stops go to `stops`.
  ReplayedLaunch(Replays& replays, OperationId launch, HeldReplay& replay,
                 std::set<std::size_t> wanted, std::vector<LateStop>& stops)
      : replays_(replays),
        launch_(launch),
        replay_(replay),
        wanted_(std::move(wanted)),
        stops_(stops) {}

  // Returns whether it came out as it was recorded.
  bool Run() {
    HaltBook& book = replays_.book();
    debugger::BreakpointRun run(replay_.gdb(), 0, book.choices.breakpoints, book.progress, *this);
    return run.Run() == debugger::BreakpointRun::End::kFault ? book.GpuFailedIn(launch_)
                                                             : replay_.Matched();
  }

 private:
  std::set<debugger::Site> SitesOf(std::size_t breakpoint) override {
    if (!wanted_.contains(breakpoint)) return {};
    const std::uint32_t kernel = replays_.tape().operation(launch_)->getLaunch().getKernel();
    return replays_.book().sites.of(breakpoint).at(kernel);
  }

  std::optional<std::uint64_t> LaunchFor(std::size_t /*breakpoint*/) override {
    return Number(launch_);
  }

  void Add(debugger::Sighting sighting, debugger::Gdb& gdb) override {
    if (sighting.kind == schema::Stop::Kind::FAULT) return;
    stops_.push_back({.sighting = std::move(sighting),
                      .operation = launch_,
                      .memory = replays_.book().memory.Read(replays_.tape().StateBefore(launch_),
                                                            replay_.access(), &gdb)});
  }

  Replays& replays_;
  const OperationId launch_;
  HeldReplay& replay_;
  const std::set<std::size_t> wanted_;
  std::vector<LateStop>& stops_;
};

class BreakpointReplays {
 public:
  explicit BreakpointReplays(Replays& replays) : replays_(replays) {}

  void Run() {
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      if (candidates_[i].all != 0) continue;
      book_.excuses[i] = {Stage::kNotChosen,
                          book_.choices.selection.empty()
                              ? "no launch of its kernel has its state on the tape. Use --live"
                              : fmt::format("{} left out the launches of its kernel",
                                            fmt::join(book_.choices.selection, " "))};
    }
    for (auto next = NextLaunches(); !next.empty() && !replays_.interrupted();
         next = NextLaunches()) {
      replays_.ForEach(
          next, [this](OperationId launch, HeldReplay& replay) { Use(launch, replay); },
          [this](OperationId launch, const std::string& why) { Fail(launch, why); });
    }
  }

 private:
  [[nodiscard]] std::uint64_t Needed(std::size_t i) const {
    if (candidates_[i].misses >= kMostMisses) return 0;
    return book_.choices.breakpoints[i].launch_count - book_.progress[i].launches;
  }

  // As many as would do if each were to hit, and more once some have not.
  [[nodiscard]] std::vector<OperationId> NextLaunches() const {
    std::set<OperationId> launches;
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      const std::deque<OperationId>& untried = candidates_[i].untried;
      const std::uint64_t count = Needed(i) == 0 ? 0 : std::max(Needed(i), candidates_[i].misses);
      launches.insert(untried.begin(),
                      untried.begin() + std::min<std::uint64_t>(count, untried.size()));
    }
    return {launches.begin(), launches.end()};
  }

  // The breakpoints whose turn it is.
  std::set<std::size_t> Take(OperationId launch) {
    std::set<std::size_t> wanted;
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      std::deque<OperationId>& untried = candidates_[i].untried;
      if (untried.empty() || untried.front() != launch) continue;
      untried.pop_front();
      if (Needed(i) != 0) wanted.insert(i);
    }
    return wanted;
  }

  void Use(OperationId launch, HeldReplay& replay) {
    if (running_.empty()) {
      running_ = Take(launch);
      before_ = book_.progress;
    }
    // A second try starts afresh.
    book_.progress = before_;
    stops_.clear();
    if (running_.empty()) return;
    WriteStops(ReplayedLaunch(replays_, launch, replay, running_, stops_).Run());
    for (const std::size_t i : std::exchange(running_, {})) {
      Candidates& candidates = candidates_[i];
      if (book_.progress[i].launches != before_[i].launches) continue;
      // The next replay would go the same way.
      if (!book_.progress[i].was_set || !book_.progress[i].refusal.empty()) {
        candidates.misses = kMostMisses;
        continue;
      }
      if (++candidates.misses < kMostMisses || candidates.all <= kMostMisses) continue;
      book_.excuses[i] = {
          Stage::kNotReached,
          fmt::format(" in the {} launches that were replayed, of {}. Choose others "
                      "with launch_skip, or use --live",
                      candidates.misses, candidates.all)};
    }
  }

  void WriteStops(bool matched) {
    for (LateStop& stop : std::exchange(stops_, {})) {
      stop.sighting.origin =
          matched ? schema::Halt::Origin::MATCHING_REPLAY : schema::Halt::Origin::DIFFERING_REPLAY;
      replays_.Write(std::move(stop));
    }
  }

  void Fail(OperationId launch, const std::string& why) {
    WriteStops(/*matched=*/false);
    if (running_.empty()) running_ = Take(launch);
    const std::string text =
        fmt::format("the replay of operation {} failed: {}", Number(launch), why);
    for (const std::size_t i : std::exchange(running_, {})) {
      // What stops one replay tends to stop the next, and may take the whole timeout to do so.
      candidates_[i].misses += kMostMisses / 2;
      book_.excuses[i] = {Stage::kFailed, text + ". --live needs no replay"};
      book_.progress[i].stops != 0 ? book_.writer.AddProblem(text) : book_.writer.AddGap(text);
    }
  }

  Replays& replays_;
  HaltBook& book_ = replays_.book();
  std::vector<Candidates> candidates_ = FindCandidates(replays_);
  // Of the launch whose turn it is.
  std::set<std::size_t> running_;
  std::vector<debugger::Progress> before_;
  std::vector<LateStop> stops_;
};

}  // namespace

void ReplayBreakpoints(Replays& replays) { BreakpointReplays(replays).Run(); }

}  // namespace warptape::collector
