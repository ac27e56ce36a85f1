// Each pass pairs what the passes before it left, by a weaker likeness: the same call on buffers of
// the same role, the same call, the same name, and last, a kernel that seems to have been renamed.
#include "inspect/diff/alignment.h"

#include <algorithm>
#include <functional>
#include <unordered_map>

#include "formats/parallel.h"
#include "inspect/diff/common_subsequence.h"
#include "inspect/diff/lanes.h"

namespace warptape {
namespace {

class Aligner {
 public:
  explicit Aligner(const Runs& runs) : runs_(runs) {
    Both<std::vector<Tally>> by_routine;
    ParallelFor(2, 1, [&](std::size_t side) {
      const Timeline& run = *runs[side];
      keys_[side] = KeysOf(run);
      partners_[side].assign(run.end(), kNoIndex);
      by_routine[side].resize(run.routines.size());
      for (StepIndex step = 0; step < run.end(); ++step) {
        by_routine[side][run.steps[step].routine].Add({1, keys_[side][step].role});
      }
    });
    for (const std::size_t side : kSides) {
      for (std::size_t i = 0; const Routine& routine : runs[side]->routines) {
        Both<Tally>& tally = tallies_[routine.key];
        tally[side].Add(by_routine[side][i++]);
        tally_of_[side].push_back(&tally);
      }
    }
  }

  Alignment Run() && {
    const std::vector<Lane> lanes = MatchLanes(runs_, keys_);
    const auto pass = [&](const std::function<void(const Lane&)>& pair) {
      for (const Lane& lane : lanes) ForEachGap(lane, pair);
    };
    pass([&](const Lane& gap) { PairBy(gap, &StepKeys::role); });
    PairMoved();
    pass([&](const Lane& gap) { PairBy(gap, &StepKeys::call); });
    pass([&](const Lane& gap) { PairBy(gap, nullptr); });
    pass([&](const Lane& gap) { PairRenamed(gap, /*by_code=*/true); });
    pass([&](const Lane& gap) { PairRenamed(gap, /*by_code=*/false); });
    return std::move(partners_);
  }

 private:
  struct Tally {
    std::uint64_t count = 0;
    // A sum, so that it does not depend on the order.
    std::uint64_t roles = 0;

    void Add(const Tally& other) { *this = {count + other.count, roles + other.roles}; }
  };

  [[nodiscard]] const Both<Tally>& TallyOf(std::size_t side, StepIndex step) const {
    return *tally_of_[side][runs_[side]->steps[step].routine];
  }

  // A kernel that both runs launch equally often, but with other arguments, goes by its name. By
  // its arguments, a counter that is off by one would pair each launch with its neighbour.
  [[nodiscard]] std::uint64_t Key(std::size_t side, StepIndex step,
                                  std::uint64_t StepKeys::* strength) const {
    const Both<Tally>& tally = TallyOf(side, step);
    const bool by_name = tally[kA].count == tally[kB].count && tally[kA].roles != tally[kB].roles;
    return strength == nullptr || by_name ? runs_[side]->routine(step).key
                                          : keys_[side][step].*strength;
  }

  void Pair(StepIndex a, StepIndex b) {
    partners_[kA][a] = b;
    partners_[kB][b] = a;
  }

  // A gap is the unpaired steps between two pairs that kept their order.
  void ForEachGap(const Lane& lane, const std::function<void(const Lane&)>& visit) {
    Lane gap;
    std::size_t next_b = 0;
    const auto close = [&](StepIndex until_b) {
      for (; next_b < lane[kB].size() && lane[kB][next_b] < until_b; ++next_b) {
        if (partners_[kB][lane[kB][next_b]] == kNoIndex) gap[kB].push_back(lane[kB][next_b]);
      }
      if (!gap[kA].empty() && !gap[kB].empty()) visit(gap);
      for (std::vector<StepIndex>& steps : gap) steps.clear();
    };
    for (const StepIndex a : lane[kA]) {
      if (partners_[kA][a] == kNoIndex) {
        gap[kA].push_back(a);
      } else if (!moved_[a]) {
        close(partners_[kA][a]);
      }
    }
    close(kNoIndex);
  }

  [[nodiscard]] Both<std::vector<std::uint64_t>> Keys(const Lane& steps,
                                                      std::uint64_t StepKeys::* strength) const {
    Both<std::vector<std::uint64_t>> keys;
    for (const std::size_t side : kSides) {
      keys[side].reserve(steps[side].size());
      for (const StepIndex step : steps[side]) keys[side].push_back(Key(side, step, strength));
    }
    return keys;
  }

  void PairBy(const Lane& gap, std::uint64_t StepKeys::* strength) {
    const auto keys = Keys(gap, strength);
    for (const auto& [a, b] : CommonSubsequence(keys[kA], keys[kB])) Pair(gap[kA][a], gap[kB][b]);
  }

  // Steps that went to another lane, or changed places. Only where each run has equally many of
  // them left, since otherwise they may as well be extra ones.
  void PairMoved() {
    Lane unpaired;
    for (const std::size_t side : kSides) {
      for (StepIndex step = 0; step < runs_[side]->end(); ++step) {
        if (partners_[side][step] == kNoIndex) unpaired[side].push_back(step);
      }
    }
    const auto keys = Keys(unpaired, &StepKeys::role);
    std::unordered_map<std::uint64_t, Lane> left;
    for (const std::size_t side : kSides) {
      for (const std::uint32_t i : SharedPlaces(keys[side], keys[1 - side])) {
        left[keys[side][i]][side].push_back(unpaired[side][i]);
      }
    }
    for (const auto& [key, steps] : left) {
      for (std::size_t i = 0; steps[kA].size() == steps[kB].size() && i < steps[kA].size(); ++i) {
        Pair(steps[kA][i], steps[kB][i]);
        moved_[steps[kA][i]] = true;
      }
    }
  }

  // Launches whose names the other run lacks: by their code, or else where the gap holds equally
  // many with the same parameters. Two kernels that were fused into one stay unpaired.
  void PairRenamed(const Lane& gap, bool by_code) {
    Lane lone;
    Both<std::vector<std::uint64_t>> keys;
    for (const std::size_t side : kSides) {
      for (const StepIndex step : gap[side]) {
        const Routine& routine = runs_[side]->routine(step);
        const Both<Tally>& tally = TallyOf(side, step);
        const auto code = AsFingerprints(routine.kernel.getCode());
        if (routine.action != Action::kLaunch || tally[1 - side].count != 0 ||
            (by_code && code.empty())) {
          continue;
        }
        std::uint64_t key = by_code ? Mix(code.front().low, tally[side].count) : 0;
        for (const Parameter& parameter : routine.signature.parameters) {
          key = Mix(key, parameter.size);
        }
        lone[side].push_back(step);
        keys[side].push_back(key);
      }
    }
    if (!by_code && keys[kA] != keys[kB]) return;
    for (const auto& [a, b] : CommonSubsequence(keys[kA], keys[kB])) Pair(lone[kA][a], lone[kB][b]);
  }

  Runs runs_;
  Both<std::vector<StepKeys>> keys_;
  // By name, and for each routine.
  std::unordered_map<std::uint64_t, Both<Tally>> tallies_;
  Both<std::vector<const Both<Tally>*>> tally_of_;
  Alignment partners_;
  std::vector<bool> moved_ = std::vector<bool>(runs_[kA]->end());
};

}  // namespace

Alignment Align(const Runs& runs) { return Aligner(runs).Run(); }

bool SameLayout(const Routine& a, const Routine& b) {
  return std::ranges::equal(a.signature.parameters, b.signature.parameters,
                            [](const Parameter& x, const Parameter& y) {
                              return x.offset == y.offset && x.size == y.size;
                            });
}

}  // namespace warptape
