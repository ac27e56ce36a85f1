#include "inspect/inference.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <set>
#include <vector>

#include "inspect/text.h"

namespace warptape {
namespace {

// The values of `scalar` at `offset` in each `stride` bytes, but for zeros, which fit any type.
struct Lane {
  Lane(ByteView sample, Scalar scalar, std::size_t offset, std::size_t stride) {
    const double largest = scalar == Scalar::kF16 ? 0x1p9 : 0x1p36;
    const double smallest = scalar == Scalar::kF16 ? 0x1p-20 : 0x1p-60;
    for (std::size_t at = offset; at + SizeOf(scalar) <= sample.size(); at += stride) {
      if (LoadBits(scalar, sample.subspan(at)) == 0) continue;
      const double value = std::abs(LoadFloat(scalar, sample.subspan(at)));
      // Small negative integers look like NaNs, so those count for nothing.
      if (!std::isfinite(value) || value == 0) {
        ++special;
      } else if (value < smallest || value > largest) {
        ++odd;
      } else {
        exponents.push_back(std::ilogb(value));
      }
    }
  }

  [[nodiscard]] bool empty() const { return exponents.empty() && odd == 0; }
  // Random bits give 3 plausible values in 8.
  [[nodiscard]] bool Plausible(std::size_t least = 1) const {
    return exponents.size() >= least && odd * 10 <= exponents.size();
  }
  // The exponents' interquartile range.
  [[nodiscard]] int Spread() {
    std::ranges::sort(exponents);
    return exponents[exponents.size() * 3 / 4] - exponents[exponents.size() / 4];
  }

  std::vector<int> exponents;
  std::size_t odd = 0;
  std::size_t special = 0;
};

bool MentionsAny(std::string_view kernel, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return Contains(kernel, word); });
}

// Floats that are nearly equal, as when an epsilon is added to tiny values, share their high
// halves, and then their low halves cluster as numbers do. In true 16-bit data both halves vary
// alike.
bool LooksLikeCloseFloats(ByteView sample) {
  std::set<std::uint16_t> lows;
  std::set<std::uint16_t> highs;
  for (std::size_t at = 0; at + 4 <= sample.size(); at += 4) {
    if (Load<std::uint32_t>(sample, at) == 0) continue;
    lows.insert(Load<std::uint16_t>(sample, at));
    highs.insert(Load<std::uint16_t>(sample, at + 2));
  }
  return lows.size() > 2 * highs.size() || (highs.size() == 1 && lows != highs);
}

// In 16-bit floats the low half of each word is a number too; in wider ones it is noise or zero.
std::optional<Scalar> InferHalf(ByteView sample, std::string_view kernel) {
  const bool says_bf16 = MentionsAny(kernel, {"bf16", "BFloat16", "bfloat16"});
  const bool says_f16 = !says_bf16 && MentionsAny(kernel, {"f16", "fp16", "Half", "half", "hgemm"});
  const bool says_half = says_bf16 || says_f16;
  // A template that is instantiated for float alone would have named a 16-bit type too.
  if (!says_half && Contains(kernel, "<float")) return {};
  const std::size_t least = says_half ? 4 : 16;
  Lane low(sample, Scalar::kBf16, 0, 4);
  // An f16 read as a bf16 has three mantissa bits in its exponent, which spreads it eightfold.
  if (!says_f16 && low.Plausible(least) && Lane(sample, Scalar::kBf16, 2, 4).Plausible() &&
      (says_bf16 || low.Spread() <= 6)) {
    return Scalar::kBf16;
  }
  Lane low_f16(sample, Scalar::kF16, 0, 4);
  if (low_f16.Plausible(2 * least) && low_f16.Spread() <= 5 &&
      Lane(sample, Scalar::kF16, 2, 4).Plausible() &&
      // Integers that count upward have such a low half, but hardly a high one.
      Lane(sample, Scalar::kBf16, 2, 4).exponents.size() * 2 > low_f16.exponents.size()) {
    return Scalar::kF16;
  }
  return {};
}

Scalar InferInteger(ByteView sample) {
  if (sample.size() % 4 != 0) return Scalar::kU8;
  std::size_t small_words = 0;
  bool wide = true;
  for (std::size_t at = 0; at + 8 <= sample.size(); at += 8) {
    const auto word = Load<std::int64_t>(sample, at);
    wide = wide && word == static_cast<std::int32_t>(word);
    if (word != 0) ++small_words;
  }
  return wide && small_words > 1 && sample.size() % 8 == 0 ? Scalar::kI64 : Scalar::kI32;
}

}  // namespace

Scalar InferScalar(ByteView sample, std::string_view kernel) {
  const std::optional<Scalar> half = InferHalf(sample, kernel);
  if (half && !LooksLikeCloseFloats(sample)) return *half;
  const Lane low(sample, Scalar::kF32, 0, 8);
  const Lane all(sample, Scalar::kF32, 0, 4);
  const Lane doubles(sample, Scalar::kF64, 0, 8);
  const bool says_f64 = MentionsAny(kernel, {"double", "f64", "dgemm"});
  const bool says_f32 = MentionsAny(kernel, {"float", "f32", "sgemm"});
  // Round doubles and every second float look alike. One such word is likelier a float.
  const bool wide = low.empty() ? says_f64 || (!says_f32 && doubles.exponents.size() >= 4)
                                : !low.Plausible() || (says_f64 && !says_f32);
  if (wide && doubles.Plausible()) return Scalar::kF64;
  if (all.Plausible()) return Scalar::kF32;
  return InferInteger(sample);
}

}  // namespace warptape
