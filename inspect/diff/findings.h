// Turns what a walk comes across into the entries of a report, and keeps their number bounded.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "inspect/diff/cause.h"

namespace warptape {

class Findings {
 public:
  Findings(const Pairing& pairing, Report& report) : pairing_(pairing), report_(report) {}

  [[nodiscard]] bool diverged() const { return !report_.divergences.empty(); }
  // Whether a divergence in this step of run A would add anything to those reported.
  [[nodiscard]] bool WantsDivergence(StepIndex step) const;

  // Either step may be kNoIndex. `position` is the step of run A that it came before.
  void AddDivergence(Steps steps, StepIndex position, Explanation explanation,
                     std::vector<BufferDifference> buffers);
  void AddUnpairedDivergence(const Unsettled& lead, BufferDifference buffer);
  void AddInherited(StepIndex step);
  // For paired steps whose fingerprints differ in `region`, and whose bytes are missing.
  void AddCandidate(Steps steps, const PairedRegion& region, const std::vector<ByteRange>& parts,
                    const Gap& gap);
  // Keeps only the first of each topic. The text follows the step's name.
  void AddDoubt(std::string_view topic, std::size_t side, StepIndex step, std::string_view text);

 private:
  [[nodiscard]] double ShareOf(StepIndex position) const;
  // Naming a step takes a pass over its run, so that is done only for what will be kept.
  [[nodiscard]] bool HasRoomAt(StepIndex position) const;

  const Pairing& pairing_;
  Report& report_;
  std::set<std::uint64_t> diverged_kernels_;
  std::set<std::string_view> inheriting_kernels_;
  std::set<std::string_view> topics_;
  std::set<Steps> culprits_;
};

}  // namespace warptape
