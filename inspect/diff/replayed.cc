#include "inspect/diff/replayed.h"

#include <algorithm>

#include "inspect/diff/builds.h"
#include "inspect/diff/cause.h"
#include "inspect/diff/judge.h"
#include "inspect/diff/walk.h"

namespace warptape {
namespace {

// More results than these would widen the spread little, and each has to be read.
constexpr std::size_t kMostResultsCompared = 64;

std::vector<Steps> PairsOf(const Runs& runs, std::span<const StepIndex> wanted, bool copies) {
  std::vector<Steps> pairs;
  const Timeline& replay = *runs[kB];
  for (StepIndex b = 0; b < replay.end() && pairs.size() < wanted.size(); ++b) {
    const StepIndex a = wanted[pairs.size()];
    const bool is_launch = replay.routine(b).action == Action::kLaunch;
    if (!is_launch && (!copies || runs[kA]->routine(a).action == Action::kLaunch)) continue;
    if (replay.steps[b].stop == kNoIndex) break;
    pairs.push_back({a, b});
  }
  return pairs;
}

// Names what a step changed, and to what.
Fingerprint ResultOf(const Timeline& run, StepIndex step) {
  std::vector<std::uint64_t> words;
  run.ForEachChange(step, [&](const StepChange& change) {
    words.insert(words.end(),
                 {change.buffer, change.chunk, change.fingerprint.low, change.fingerprint.high});
  });
  return FingerprintOf(std::as_bytes(std::span(words)));
}

auto Distance(const BufferDifference& buffer) {
  const Difference& difference = buffer.difference;
  return std::tuple(!WithinRounding(difference), difference.errors.absolute, difference.count);
}

bool IsWithin(const BufferDifference& recorded, const std::vector<BufferDifference>& spread) {
  const auto varying = std::ranges::find(spread, recorded.name, &BufferDifference::name);
  if (varying == spread.end()) return false;
  // Between results that no tolerance could relate, there is no distance.
  if (!varying->difference.errors.tolerable()) return true;
  const Errors& errors = recorded.difference.errors;
  return errors.tolerable() &&
         errors.absolute <= kNoiseMargin * varying->difference.errors.absolute;
}

}  // namespace

ReplayComparison::ReplayComparison(const Runs& runs, std::span<const StepIndex> wanted, bool copies,
                                   const Rules& rules)
    : runs_(runs), rules_(rules), pairs_(PairsOf(runs, wanted, copies)), pairing_(runs, pairs_) {}

Report ReplayComparison::Diff() {
  Report report{.names = {runs_[kA]->tape().name(), "the replay"}, .of_replay = true};
  if (pairs_.empty()) return report;
  if (auto doubt = OtherInputs(pairs_.front())) report.doubts.push_back(*std::move(doubt));
  Walk(pairing_, rules_, Noise(), report);
  report.candidates.clear();  // They would say to record at a level that the tape has.
  CompareKernels(pairing_, report);
  CompareMachines(pairing_, report);
  return report;
}

Variation ReplayComparison::Vary(std::span<const Steps> runs) {
  std::map<Fingerprint, Steps> seen;
  std::vector<Steps> distinct;
  for (const Steps& run : runs) {
    if (seen.emplace(ResultOf(*runs_[kB], run[kB]), run).second) distinct.push_back(run);
  }
  Variation variation{.runs = runs.size(), .results = distinct.size()};
  const auto doubt = [&](std::optional<std::string> text) {
    if (!variation.doubt) variation.doubt = std::move(text);
  };
  const bool identical = std::ranges::any_of(
      distinct, [&](Steps steps) { return SameChanges(pairing_, steps, pairing_.Visit(steps)); });
  distinct.resize(std::min(distinct.size(), kMostResultsCompared));
  for (const Steps& steps : distinct) doubt(OtherInputs(steps));
  for (const Steps& steps : std::span(distinct).subspan(1)) {
    if (!mirror_) mirror_.emplace(Runs{runs_[kB], runs_[kB]}, std::span<const Steps>());
    Result result = Results(*mirror_, {distinct.front()[kB], steps[kB]});
    doubt(result.doubt);
    for (BufferDifference& buffer : result.differences) {
      variation.kind =
          std::max(variation.kind, WithinRounding(buffer.difference) ? Variation::Kind::kRounding
                                                                     : Variation::Kind::kWide);
      const auto widest = std::ranges::find(variation.spread, buffer.name, &BufferDifference::name);
      if (widest == variation.spread.end()) {
        variation.spread.push_back(std::move(buffer));
      } else if (Distance(buffer) > Distance(*widest)) {
        *widest = std::move(buffer);
      }
    }
  }
  if (identical) return variation;
  const Result recorded = Results(distinct.front());
  doubt(recorded.doubt);
  if (recorded.differences.empty()) return variation;
  const bool within = std::ranges::all_of(
      recorded.differences,
      [&](const BufferDifference& buffer) { return IsWithin(buffer, variation.spread); });
  variation.recorded = within ? Variation::Recorded::kWithin : Variation::Recorded::kOutside;
  return variation;
}

ReplayComparison::Result ReplayComparison::Results(Pairing& pairing, Steps steps) const {
  const std::vector<Link>& links = pairing.Visit(steps);
  Result result;
  if (SameChanges(pairing, steps, links)) return result;
  const Noise none;
  const StepRegions regions = RegionsOf(pairing, steps, links);
  if (!regions.uncovered.empty())
    result.doubt = "it changed memory that has no counterpart in the other run";
  for (const auto& [region, parts] : regions.changed) {
    Judgement judgement = Judge{pairing, rules_, none}(steps, region, parts);
    if (const std::optional<Gap>& missing = judgement.found.difference.missing)
      result.doubt = missing->reason;
    if (judgement.kind == Judgement::Kind::kDifferent)
      result.differences.push_back(std::move(judgement.found));
  }
  return result;
}

std::optional<std::string> ReplayComparison::OtherInputs(Steps steps) {
  pairing_.MoveTo(steps);
  const bool same_code =
      SameCode(runs_[kA]->routine(steps[kA]), runs_[kB]->routine(steps[kB])) != false;
  for (BufferIndex b = 0; b < runs_[kB]->buffers.size(); ++b) {
    const BufferIndex a = pairing_.BufferPartner(kB, b);
    const Allocation& buffer = runs_[kB]->buffers[b];
    // Other code brings the first values of its own globals.
    if (a == kNoIndex || !buffer.LiveAt(steps[kB]) || (!same_code && !buffer.name.empty()))
      continue;
    bool equal = true;
    for (std::uint64_t i = 0; equal && i < buffer.baseline.size(); ++i) {
      equal = runs_[kA]->ChunkAt(a, i, steps[kA]) == runs_[kB]->ChunkAt(b, i, steps[kB]);
    }
    if (equal) continue;
    // Pointers to globals, code and literals are moved on purpose.
    Comparison comparison = ComparisonOf(pairing_, WholeRegion(pairing_, {a, b}), steps, {});
    comparison.type = ElementType(Scalar::kU64);
    comparison.same_target = [](std::uint64_t x, std::uint64_t y) {
      return (x | y) >> 47 == 0 && std::min(x, y) >> 32 != 0;
    };
    if (Compare(comparison).count != 0) {
      return fmt::format("{} was not restored to what it held", buffer.Label());
    }
  }
  return {};
}

}  // namespace warptape
