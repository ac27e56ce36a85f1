// Compares two stretches of memory as arrays, streaming and on all cores. Chunks with equal
// fingerprints are never read.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "inspect/changed_bytes.h"
#include "inspect/diff/index_pattern.h"
#include "inspect/diff/measure.h"

namespace warptape {

struct Operand {
  Contents now;
  std::uint64_t start = 0;
  // Where both operands have one, numbers that changed in neither since then are left out.
  std::optional<Contents> before;
};

struct Comparison {
  Operand a;
  Operand b;
  std::uint64_t size = 0;
  // From the operands' starts. Only elements that touch one of these count; without it, all do.
  std::optional<std::vector<ByteRange>> only;
  // Without it, one is inferred from the bytes and `kernel`.
  std::optional<ElementType> type;
  std::string_view kernel;
  Tolerance tolerance;
  // An inferred number may be part data and part leftovers, so only its changed bytes count. All
  // of it does where its two pasts were this close, which leftovers are not.
  Tolerance past_tolerance;
  // It ends soon after the first element beyond the tolerance.
  bool hasty = false;
  // Whether two unequal 64-bit words point to the same thing. Called from many threads.
  std::function<bool(std::uint64_t, std::uint64_t)> same_target;
};

struct ElementPair {
  std::uint64_t index = 0;
  Bytes a;
  Bytes b;
};

struct Difference {
  ElementType type;
  bool inferred = false;
  // Elements beyond the tolerance. Where there are none, the next three mean nothing.
  std::uint64_t count = 0;
  ElementPair first;
  ElementPair worst;
  IndexPattern pattern;
  // Of all that differ, beyond the tolerance or not; and from the starts, where those lie.
  Errors errors;
  ByteRange extent;
  std::uint64_t bytes_read = 0;
  // Haste left some bytes unread, so only `first` is final.
  bool partial = false;
  // Why some bytes whose fingerprints differ could not be compared.
  std::optional<Gap> missing;
};

[[nodiscard]] Difference Compare(const Comparison& comparison);

}  // namespace warptape
