#include "inspect/diff/findings.h"

#include <algorithm>

namespace warptape {
namespace {

constexpr std::size_t kMostDivergences = 6;

std::vector<std::string> RecordOptions(const Timeline& run, StepIndex step) {
  const Routine& routine = run.routine(step);
  if (routine.action != Action::kLaunch) return {"--level", "full"};
  std::uint64_t earlier = 0;
  for (StepIndex i = 0; i < step; ++i) {
    if (run.routine(i).signature.short_name == routine.signature.short_name) ++earlier;
  }
  return {"--level",        "full",
          "--kernel-name",  routine.signature.short_name,
          "--launch-skip",  std::to_string(earlier),
          "--launch-count", "1"};
}

// Whether some chunk was the same in both runs before the steps, and is not after them.
bool EqualOnlyBefore(const Pairing& pairing, Steps steps, const PairedRegion& region,
                     const std::vector<ByteRange>& parts) {
  return std::ranges::any_of(parts, [&](const ByteRange& part) {
    const auto equal = [&](Steps moments) {
      const auto chunk = [&](std::size_t side) {
        return pairing.run(side)
            .ContentsAt(region.start[side].buffer, moments[side])
            .fingerprint((region.start[side].offset + part.begin) / kChunkSize);
      };
      return chunk(kA) == chunk(kB);
    };
    return equal(steps) && !equal(After(steps));
  });
}

}  // namespace

double Findings::ShareOf(StepIndex position) const {
  return static_cast<double>(position) / std::max<double>(1, pairing_.run(kA).end());
}

bool Findings::HasRoomAt(StepIndex position) const {
  return report_.divergences.size() < kMostDivergences ||
         ShareOf(position) < report_.divergences.back().position;
}

bool Findings::WantsDivergence(StepIndex step) const {
  return report_.divergences.size() < kMostDivergences &&
         !diverged_kernels_.contains(pairing_.run(kA).routine(step).key);
}

void Findings::AddDivergence(Steps steps, StepIndex position, Explanation explanation,
                             std::vector<BufferDifference> buffers) {
  if (!HasRoomAt(position)) return;
  Divergence divergence{.cause = explanation.cause,
                        .explanation = std::move(explanation.text),
                        .buffers = std::move(buffers),
                        .position = ShareOf(position)};
  for (const std::size_t side : kSides) {
    if (steps[side] == kNoIndex) continue;
    divergence.steps[side] = pairing_.run(side).NameOf(steps[side]);
    diverged_kernels_.insert(pairing_.run(side).routine(steps[side]).key);
  }
  divergence.site =
      SiteOf(pairing_.run(divergence.steps[kA] ? kA : kB), divergence.step().operation);
  // Unpaired steps are judged late, so theirs may belong before others.
  std::vector<Divergence>& all = report_.divergences;
  const auto place = std::ranges::upper_bound(all, divergence.position, {}, &Divergence::position);
  all.insert(place, std::move(divergence));
  if (all.size() > kMostDivergences) all.pop_back();
}

void Findings::AddUnpairedDivergence(const Unsettled& lead, BufferDifference buffer) {
  // Steps of B alone come before the step of A that was next.
  const StepIndex position = std::min(lead.culprits[kA], lead.since[kA]);
  if (!HasRoomAt(position) || !culprits_.insert(lead.culprits).second) return;
  const auto is_upload = [&](std::size_t side) {
    return lead.culprits[side] != kNoIndex &&
           pairing_.run(side).routine(lead.culprits[side]).action == Action::kUpload;
  };
  Explanation explanation{Cause::kSequence,
                          lead.culprits[kB] == kNoIndex ? "only A ran this" : "only B ran this"};
  if (is_upload(kA) && is_upload(kB)) {
    explanation = {Cause::kHostInput, "the host sent other bytes"};
  } else if (lead.culprits[kA] != kNoIndex && lead.culprits[kB] != kNoIndex) {
    explanation.text =
        fmt::format("B ran {} instead", pairing_.run(kB).NameOf(lead.culprits[kB]).what);
  }
  AddDivergence(lead.culprits, position, std::move(explanation), {std::move(buffer)});
}

void Findings::AddInherited(StepIndex step) {
  ++report_.spread.inherited;
  const std::string& kernel = pairing_.run(kA).routine(step).signature.short_name;
  if (inheriting_kernels_.insert(kernel).second) report_.spread.kernels.push_back(kernel);
}

void Findings::AddCandidate(Steps steps, const PairedRegion& region,
                            const std::vector<ByteRange>& parts, const Gap& gap) {
  std::vector<Candidate>& candidates = report_.candidates;
  if (diverged() || (!candidates.empty() && candidates.back().equal_before)) return;
  Candidate candidate{.equal_before = EqualOnlyBefore(pairing_, steps, region, parts)};
  if (!candidates.empty() && !candidate.equal_before) return;
  if (candidates.empty()) report_.doubts.push_back(gap.reason);
  for (const std::size_t side : kSides) {
    candidate.steps[side] = pairing_.run(side).NameOf(steps[side]);
    candidate.record_options[side] = RecordOptions(pairing_.run(side), steps[side]);
  }
  if (!candidates.empty() &&
      candidates.back().steps[kA].operation == candidate.steps[kA].operation) {
    candidates.pop_back();
  }
  candidates.push_back(std::move(candidate));
}

void Findings::AddDoubt(std::string_view topic, std::size_t side, StepIndex step,
                        std::string_view text) {
  if (!topics_.insert(topic).second) return;
  const Timeline& run = pairing_.run(side);
  report_.doubts.push_back(
      fmt::format("in {}, {} {}", run.tape().name(), run.NameOf(step).Brief(), text));
}

}  // namespace warptape
