#include "inspect/diff/judge.h"

#include <algorithm>

namespace warptape {
namespace {

Tolerance Loosest(const Rules& rules) {
  Tolerance loosest;
  const auto widen = [&](const Rule& rule) {
    loosest = {.absolute = std::max(loosest.absolute, rule.atol.value_or(0)),
               .relative = std::max(loosest.relative, rule.rtol.value_or(0)),
               .ulps = std::max(loosest.ulps, rule.ulps.value_or(0))};
  };
  widen(rules.everywhere);
  std::ranges::for_each(rules.list, widen);
  return loosest;
}

}  // namespace

Judgement Judge::operator()(Steps steps, const PairedRegion& region,
                            const std::vector<ByteRange>& parts) const {
  Comparison comparison = ComparisonOf(pairing, region, After(steps), steps);
  comparison.only = parts;
  return (*this)(pairing.run(kA).routine(steps[kA]), region, std::move(comparison));
}

Judgement Judge::operator()(const Routine& routine, const PairedRegion& region,
                            Comparison comparison) const {
  const Settings settings =
      rules.For(routine.signature, region.name, pairing.buffer(kA, region.start[kA].buffer).Name());
  comparison.tolerance = settings.tolerance;
  comparison.past_tolerance = Loosest(rules);
  comparison.hasty = rules.hasty && !settings.ignore;
  comparison.kernel = routine.signature.name;
  if (!comparison.type) comparison.type = rules.undeclared_type;
  if (settings.type) comparison.type = settings.type;
  if (routine.action == Action::kUpload) {
    // A struct that the host sends may hold its own pointers, which no kernel can follow.
    comparison.same_target = [this](std::uint64_t a, std::uint64_t b) {
      return pairing.SameTarget(a, b) || LookLikeHostAddresses(a, b);
    };
  }
  Judgement judgement{.found = {.name = region.name,
                                .label = region.label,
                                .size = region.size,
                                .shape = settings.shape,
                                .difference = Compare(comparison)}};
  Difference& difference = judgement.found.difference;
  const auto as = [&](Judgement::Kind kind) {
    judgement.kind = kind;
    return std::move(judgement);
  };
  if (difference.errors.differing == 0 && !difference.missing) return as(Judgement::Kind::kSame);
  if (settings.ignore) return as(Judgement::Kind::kIgnored);
  if (difference.count == 0) {
    return as(difference.missing ? Judgement::Kind::kUnknown : Judgement::Kind::kTolerated);
  }
  if (const double share = noise.Allowance(routine, region.name); share > 0) {
    comparison.tolerance.absolute += share * difference.errors.scale;
    difference = Compare(comparison);
    if (difference.count == 0 && !difference.missing) return as(Judgement::Kind::kNoise);
  }
  return as(difference.count != 0 ? Judgement::Kind::kDifferent : Judgement::Kind::kUnknown);
}

}  // namespace warptape
