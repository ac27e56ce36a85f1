// Compares one region under the user's rules and the learned noise.
#pragma once

#include "inspect/diff/noise.h"
#include "inspect/diff/regions.h"
#include "inspect/diff/report.h"
#include "inspect/diff/rules.h"

namespace warptape {

struct Judgement {
  enum class Kind : std::uint8_t { kSame, kIgnored, kNoise, kTolerated, kUnknown, kDifferent };

  Kind kind = Kind::kSame;
  BufferDifference found;
};

struct Judge {
  // `routine` is what changed the region.
  [[nodiscard]] Judgement operator()(const Routine& routine, const PairedRegion& region,
                                     Comparison comparison) const;
  // What paired steps changed in those parts of the region.
  [[nodiscard]] Judgement operator()(Steps steps, const PairedRegion& region,
                                     const std::vector<ByteRange>& parts) const;

  const Pairing& pairing;
  const Rules& rules;
  const Noise& noise;
};

}  // namespace warptape
