#include "inspect/diff/lanes.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_set>

#include "inspect/changed_bytes.h"

namespace warptape {
namespace {

// A lane is recognised by its first steps.
constexpr std::size_t kStepsSampled = 64;
constexpr std::size_t kResultsSampled = 8;
constexpr std::size_t kWordsSampled = 8;
// With more lanes than this, they are matched in order.
constexpr std::size_t kMostLanesScored = 256;

using StepList = std::vector<StepIndex>;

using Hashes = std::vector<std::uint64_t>;

std::uint64_t CodeOf(const Routine& routine) {
  const auto code = AsFingerprints(routine.kernel.getCode());
  return code.empty() ? routine.key : code.front().low;
}

// For each routine, whether the other run has one of that name or code.
std::vector<bool> SharedRoutines(const Timeline& run, const Timeline& other) {
  std::unordered_set<std::uint64_t> known;
  for (const Routine& routine : other.routines) known.insert({routine.key, CodeOf(routine)});
  std::vector<bool> shared;
  for (const Routine& routine : run.routines) {
    shared.push_back(known.contains(routine.key) || known.contains(CodeOf(routine)));
  }
  return shared;
}

// Those that run anything that the other run does.
std::vector<StepList> SharedLanes(const Timeline& run, const std::vector<bool>& shared) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, StepList> all;
  for (StepIndex step = 0; step < run.end(); ++step) {
    all[{run.steps[step].stream, run.steps[step].thread}].push_back(step);
  }
  std::vector<StepList> lanes;
  for (auto& [id, steps] : all) {
    const auto is_shared = [&](StepIndex step) { return shared[run.steps[step].routine]; };
    if (std::ranges::any_of(steps, is_shared)) lanes.push_back(std::move(steps));
  }
  return lanes;
}

// The first words that a step changed. A fingerprint would also cover bytes that nothing wrote.
void SampleResults(const Timeline& run, StepIndex step, Hashes& results) {
  const StepChange& change = run.changes[run.steps[step].first_change];
  const std::size_t enough = results.size() + kWordsSampled;
  const auto sample = [&](std::uint64_t, ByteView before, ByteView after) {
    for (std::size_t at = 0; at + 4 <= after.size() && results.size() < enough; at += 4) {
      const auto word = Load<std::uint32_t>(after, at);
      if (word != Load<std::uint32_t>(before, at))
        results.push_back(Mix(enough - results.size(), word));
    }
    return false;
  };
  if (ForEachChangedPiece(run, step, change.buffer, {0, UINT64_MAX}, sample)) {
    results.push_back(change.fingerprint.low);
  }
}

struct Traits {
  Traits(const Timeline& run, const std::vector<StepKeys>& keys, const std::vector<bool>& shared,
         const StepList& lane) {
    std::size_t sampled = 0;
    for (const StepIndex step : lane) {
      if (!shared[run.steps[step].routine]) continue;
      calls.insert(calls.end(), {run.routine(step).key, keys[step].call, keys[step].role});
      if (run.steps[step].change_count != 0 && results.size() < kResultsSampled * kWordsSampled) {
        SampleResults(run, step, results);
      }
      if (++sampled == kStepsSampled) break;
    }
    std::ranges::sort(calls);
    std::ranges::sort(results);
  }

  Hashes calls;
  // These tell apart lanes that do the same to other data.
  Hashes results;
};

double Likeness(const Hashes& a, const Hashes& b) {
  std::vector<std::uint64_t> common;
  std::ranges::set_intersection(a, b, std::back_inserter(common));
  return static_cast<double>(common.size()) / static_cast<double>(a.size() + b.size() + 1);
}

}  // namespace

std::vector<Lane> MatchLanes(const Runs& runs, const Both<std::vector<StepKeys>>& keys) {
  const Both<std::vector<bool>> shared{SharedRoutines(*runs[kA], *runs[kB]),
                                       SharedRoutines(*runs[kB], *runs[kA])};
  Both<std::vector<StepList>> lanes{SharedLanes(*runs[kA], shared[kA]),
                                    SharedLanes(*runs[kB], shared[kB])};
  const std::size_t count = lanes[kA].size();
  if (count != lanes[kB].size() || count <= 1) {
    std::vector<Lane> one(1);
    for (const std::size_t side : kSides) {
      one[0][side].resize(runs[side]->end());
      std::iota(one[0][side].begin(), one[0][side].end(), 0);
    }
    return one;
  }
  Both<std::vector<Traits>> traits;
  for (const std::size_t side : kSides) {
    for (const StepList& lane : lanes[side]) {
      traits[side].emplace_back(*runs[side], keys[side], shared[side], lane);
    }
  }
  std::vector<std::tuple<double, std::size_t, std::size_t>> choices;
  for (std::size_t a = 0; a < count; ++a) {
    const bool scored = count <= kMostLanesScored;
    for (std::size_t b = scored ? 0 : a; b < (scored ? count : a + 1); ++b) {
      const Traits& x = traits[kA][a];
      const Traits& y = traits[kB][b];
      choices.emplace_back(-Likeness(x.calls, y.calls) - Likeness(x.results, y.results), a, b);
    }
  }
  std::ranges::sort(choices);
  std::vector<Lane> matched;
  for (const auto& [unlikeness, a, b] : choices) {
    if (lanes[kA][a].empty() || lanes[kB][b].empty()) continue;
    matched.push_back({std::exchange(lanes[kA][a], {}), std::exchange(lanes[kB][b], {})});
  }
  return matched;
}

}  // namespace warptape
