#include "inspect/diff/vector_loops.h"

#include <algorithm>
#include <array>

// Highway's assertions, too, need its library.
#define HWY_IS_DEBUG_BUILD 0
#if defined(__x86_64__) && !defined(__AVX2__)
// AVX2, and whatever the compiler may assume. Wider vectors gain nothing beside decompression.
#define HWY_ATTAINABLE_TARGETS_X86 (HWY_AVX2 | HWY_STATIC_TARGET)
#else
#define HWY_COMPILE_ONLY_STATIC
#endif

// foreach_target.h includes this file once more for each further instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "inspect/diff/vector_loops.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// These must follow it.
#include <hwy/contrib/algo/find-inl.h>

HWY_BEFORE_NAMESPACE();
namespace warptape::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Vector `at / lanes` of an array of `count` numbers, filled up with zeros past the array's end.
// Zeros on both sides are no difference, so a loop needs no second version for its last turn.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> LoadAt(Tag tag, const void* array, std::size_t at, std::size_t count) {
  constexpr std::size_t kSize = sizeof(hn::TFromD<Tag>);
  const hn::Repartition<std::uint8_t, Tag> bytes;
  const auto* from = static_cast<const std::uint8_t*>(array);
  if (HWY_LIKELY(at + hn::Lanes(tag) <= count)) {
    return hn::BitCast(tag, hn::LoadU(bytes, from + (at * kSize)));
  }
  if (at >= count) return hn::Zero(tag);
  return hn::BitCast(tag, hn::LoadN(bytes, from + (at * kSize), (count - at) * kSize));
}

template <typename Tag>
HWY_INLINE void StoreAt(Tag tag, hn::Vec<Tag> values, void* array, std::size_t at,
                        std::size_t count) {
  constexpr std::size_t kSize = sizeof(hn::TFromD<Tag>);
  const hn::Repartition<std::uint8_t, Tag> bytes;
  std::uint8_t* to = static_cast<std::uint8_t*>(array) + (at * kSize);
  if (HWY_LIKELY(at + hn::Lanes(tag) <= count)) {
    hn::StoreU(hn::BitCast(bytes, values), bytes, to);
  } else {
    hn::StoreN(hn::BitCast(bytes, values), bytes, to, (count - at) * kSize);
  }
}

// Packs the masks that `test(at)` and its next calls give for `Wide` lanes into one of `Narrow`.
template <typename Narrow, typename Wide, typename Test>
HWY_INLINE hn::Vec<hn::ScalableTag<Narrow>> Packed(Test& test, std::size_t at) {
  const hn::ScalableTag<Narrow> tag;
  if constexpr (sizeof(Narrow) == sizeof(Wide)) {
    return hn::BitCast(tag, hn::VecFromMask(hn::ScalableTag<Wide>(), test(at)));
  } else {
    const auto low = Packed<hwy::MakeWide<Narrow>, Wide>(test, at);
    const auto high = Packed<hwy::MakeWide<Narrow>, Wide>(test, at + (hn::Lanes(tag) / 2));
    return hn::OrderedDemote2To(tag, low, high);
  }
}

// Marks and counts the numbers for which `passes(at)` is false, a whole vector of marks at a time.
template <typename Wide, typename Test>
HWY_INLINE std::size_t MarkBeyond(Test passes, std::span<std::uint8_t> beyond) {
  const hn::ScalableTag<std::int8_t> tag;
  std::size_t marked = 0;
  const auto mark = [&](std::size_t i) HWY_ATTR {
    const auto fails = hn::Not(hn::MaskFromVec(Packed<std::int8_t, Wide>(passes, i)));
    marked += hn::CountTrue(tag, fails);
    const auto marks =
        hn::IfThenElse(fails, hn::Set(tag, 1), LoadAt(tag, beyond.data(), i, beyond.size()));
    StoreAt(tag, marks, beyond.data(), i, beyond.size());
  };
  // The first loop's bound lets the compiler drop the tests for the array's end.
  std::size_t i = 0;
  for (; i + hn::Lanes(tag) <= beyond.size(); i += hn::Lanes(tag)) mark(i);
  if (i < beyond.size()) mark(i);
  return marked;
}

// FloatFormat's operations on vectors. Every format's bits sit in lanes as wide as its Real.
template <typename Format>
struct FloatLanes {
  using Wide = typename Format::Wide;
  using Real = typename Format::Real;
  using Tag = hn::ScalableTag<Wide>;
  using RealTag = hn::RebindToFloat<Tag>;
  using Bits = hn::Vec<Tag>;

  static HWY_INLINE Bits All(Wide value) { return hn::Set(Tag(), value); }

  static HWY_INLINE Bits Read(const std::byte* array, std::size_t at, std::size_t count) {
    const auto bits = LoadAt(hn::Rebind<typename Format::Bits, Tag>(), array, at, count);
    if constexpr (sizeof(typename Format::Bits) == sizeof(Wide)) {
      return bits;
    } else {
      return hn::PromoteTo(Tag(), bits);
    }
  }

  // For magnitudes, whose top bit is clear. x86 has only signed comparisons.
  static HWY_INLINE hn::Mask<Tag> Below(Bits a, Bits b) {
    const hn::RebindToSigned<Tag> tag;
    return hn::RebindMask(Tag(), hn::Lt(hn::BitCast(tag, a), hn::BitCast(tag, b)));
  }

  static HWY_INLINE hn::Vec<RealTag> Finite(Bits bits) {
    constexpr int kShift = std::countl_zero(Format::kSmallestNormal) - (sizeof(Real) == 8 ? 11 : 8);
    if constexpr (kShift + Format::kWidth == 8 * sizeof(Real)) {
      return hn::BitCast(RealTag(), hn::ShiftLeft<kShift>(bits));
    } else {
      const Bits sign = hn::ShiftLeft<32 - Format::kWidth>(hn::And(bits, All(Format::kSign)));
      const Bits rest = hn::ShiftLeft<kShift>(hn::And(bits, All(Format::kSign - 1)));
      // In a float's places, the smallest normal number reads as a float's smallest.
      const Real rebias =
          Format::Finite(Format::kSmallestNormal) / std::numeric_limits<Real>::min();
      return hn::Mul(hn::BitCast(RealTag(), hn::Or(sign, rest)), hn::Set(RealTag(), rebias));
    }
  }
};

// A true lane is -1.
template <typename Vector, typename Mask>
HWY_INLINE Vector Counting(Vector counts, Mask more) {
  return hn::Sub(counts, hn::VecFromMask(hn::DFromV<Vector>(), more));
}

template <typename Real>
Real Clamped(double value) {
  return static_cast<Real>(std::min<double>(value, std::numeric_limits<Real>::max()));
}

template <typename Format>
HWY_FLATTEN Measured MeasureFloats(bool guessed, const Tolerance& tolerance, const std::byte* a,
                                   const std::byte* b, std::span<std::uint8_t> beyond,
                                   double to_beat) {
  using Lanes = FloatLanes<Format>;
  using Wide = typename Format::Wide;
  using Real = typename Format::Real;
  const typename Lanes::Tag tag;
  const typename Lanes::RealTag reals;
  const std::size_t count = beyond.size();
  const auto atol = hn::Set(reals, Clamped<Real>(tolerance.absolute));
  const auto rtol = hn::Set(reals, Clamped<Real>(tolerance.relative));
  const auto most_ulps =
      Lanes::All(static_cast<Wide>(std::min<std::uint64_t>(tolerance.ulps, ~Wide{0})));
  const auto lenient = hn::SetMask(tag, !tolerance.exact());
  // In 16 bits and fewer, subnormals are everyday values.
  const auto integer_below =
      Lanes::All(guessed && Format::kWidth >= 32 ? Format::kSmallestNormal : 0);
  const Wide last_not_nan = Format::kFirstSpecial - (Format::IsNan(Format::kFirstSpecial) ? 1 : 0);
  const auto zero = hn::Zero(tag);

  auto differing = zero, integers = zero, not_finite = zero, ulps = zero;
  auto absolute = hn::Zero(reals), relative = absolute, scale = absolute, worst = absolute;
  HWY_ALIGN Real severities[kMeasuredAtOnce];
  // What fails is never of severity zero, even where its values are equal, as 0 and -0 are.
  const auto least = hn::Set(reals, std::numeric_limits<Real>::denorm_min());
  for (std::size_t i = 0; i < count; i += hn::Lanes(tag)) {
    const auto x = Lanes::Read(a, i, count);
    const auto y = Lanes::Read(b, i, count);
    const auto mx = hn::And(x, Lanes::All(Format::kSign - 1));
    const auto my = hn::And(y, Lanes::All(Format::kSign - 1));
    const auto high = hn::Max(mx, my);
    const auto low = hn::Min(mx, my);
    const auto same = hn::Eq(x, y);
    const auto same_sign = hn::Eq(hn::Xor(x, y), hn::Xor(mx, my));
    const auto special = Lanes::Below(Lanes::All(Format::kFirstSpecial - 1), high);
    const auto size = Lanes::Finite(mx);
    auto steps = hn::IfThenElse(same_sign, hn::Sub(high, low), hn::Add(high, low));
    auto error = hn::AbsDiff(Lanes::Finite(x), Lanes::Finite(y));
    auto ratio = hn::Div(error, size);
    auto excess = hn::Max(error, least);
    auto tolerable = hn::Or(hn::RebindMask(tag, hn::Le(error, hn::Add(atol, hn::Mul(rtol, size)))),
                            hn::Le(steps, most_ulps));
    auto unmeasured = same;
    // Zeros, subnormals, infinities and NaNs.
    const auto unusual = hn::Or(special, Lanes::Below(low, Lanes::All(Format::kSmallestNormal)));
    if (!hn::AllFalse(tag, unusual)) {
      const auto both_nan = Lanes::Below(Lanes::All(last_not_nan), low);
      const auto both_zero = hn::Eq(high, zero);
      const auto least_nonzero = hn::IfThenElse(hn::Eq(low, zero), high, low);
      const auto integer =
          hn::AndNot(hn::Or(both_zero, special), Lanes::Below(least_nonzero, integer_below));
      integers = Counting(integers, hn::AndNot(same, integer));
      not_finite = Counting(not_finite, hn::AndNot(hn::Or(same, both_nan), special));
      unmeasured = hn::Or(same, hn::Or(special, integer));
      tolerable = hn::Or(hn::AndNot(unmeasured, tolerable), both_nan);
      steps = hn::IfThenZeroElse(unmeasured, steps);
      error = hn::IfThenZeroElse(hn::RebindMask(reals, unmeasured), error);
      ratio = hn::IfThenZeroElse(hn::RebindMask(reals, hn::Or(unmeasured, both_zero)), ratio);
      excess =
          hn::IfThenElse(hn::RebindMask(reals, special), hn::Inf(reals), hn::Max(error, least));
    }
    differing = Counting(differing, hn::Not(same));
    absolute = hn::Max(absolute, error);
    relative = hn::Max(relative, ratio);
    scale = hn::Max(scale, hn::IfThenZeroElse(hn::RebindMask(reals, unmeasured), size));
    ulps = hn::Max(ulps, steps);
    const auto passes = hn::Or(same, hn::And(lenient, tolerable));
    const auto severity = hn::IfThenZeroElse(hn::RebindMask(reals, passes), excess);
    hn::Store(severity, reals, severities + i);
    worst = hn::Max(worst, severity);
  }
  const Real most_severe = hn::ReduceMax(reals, worst);
  Measured measured{.errors = {hn::ReduceSum(tag, differing), hn::ReduceSum(tag, integers),
                               hn::ReduceSum(tag, not_finite), hn::ReduceMax(reals, absolute),
                               hn::ReduceMax(reals, relative), hn::ReduceMax(tag, ulps),
                               hn::ReduceMax(reals, scale)},
                    .severity = most_severe};
  if (most_severe == 0) return measured;
  const auto passes = [&](std::size_t at)
                          HWY_ATTR { return hn::Eq(LoadAt(tag, severities, at, count), zero); };
  MarkBeyond<Wide>(passes, beyond);
  if (most_severe > to_beat) measured.worst = hn::Find(reals, most_severe, severities, count);
  return measured;
}

template <typename Bits>
HWY_FLATTEN Measured MeasureIntegers(bool is_signed, const std::byte* a, const std::byte* b,
                                     std::span<std::uint8_t> beyond, double to_beat) {
  const hn::ScalableTag<Bits> tag;
  const std::size_t count = beyond.size();
  // It turns signed order into unsigned order.
  const auto flip = hn::Set(tag, static_cast<Bits>(Bits{is_signed} << ((8 * sizeof(Bits)) - 1)));
  const auto distance = [&](std::size_t at) HWY_ATTR {
    return hn::AbsDiff(hn::Xor(LoadAt(tag, a, at, count), flip),
                       hn::Xor(LoadAt(tag, b, at, count), flip));
  };
  auto worst = hn::Zero(tag);
  const auto passes = [&](std::size_t at) HWY_ATTR {
    const auto apart = distance(at);
    worst = hn::Max(worst, apart);
    return hn::Eq(apart, hn::Zero(tag));
  };
  const std::uint64_t differing = MarkBeyond<Bits>(passes, beyond);
  const Bits furthest = hn::ReduceMax(tag, worst);
  Measured measured{.errors = {.differing = differing, .integers = differing},
                    .severity = static_cast<double>(furthest)};
  if (measured.severity <= to_beat) return measured;
  const auto is_worst = [&](std::size_t at)
                            HWY_ATTR { return hn::Eq(distance(at), hn::Set(tag, furthest)); };
  std::size_t at = 0;
  while (hn::AllFalse(tag, is_worst(at))) at += hn::Lanes(tag);
  measured.worst = at + hn::FindKnownFirstTrue(tag, is_worst(at));
  return measured;
}

template <typename Bits>
void KeepMarkedNumbers(ByteView mask, ByteView a, std::span<std::byte> b) {
  const hn::ScalableTag<Bits> tag;
  const std::size_t count = b.size() / sizeof(Bits);
  for (std::size_t i = 0; i < count; i += hn::Lanes(tag)) {
    const auto unmarked = hn::Eq(LoadAt(tag, mask.data(), i, count), hn::Zero(tag));
    const auto kept =
        hn::IfThenElse(unmarked, LoadAt(tag, a.data(), i, count), LoadAt(tag, b.data(), i, count));
    StoreAt(tag, kept, b.data(), i, count);
  }
}

template <typename Visit>
auto WithUnsigned(std::size_t size, Visit visit) {
  if (size == 1) return visit(std::uint8_t{});
  if (size == 2) return visit(std::uint16_t{});
  return size == 4 ? visit(std::uint32_t{}) : visit(std::uint64_t{});
}

Measured MeasureLoop(Scalar scalar, bool guessed, const Tolerance& tolerance, const std::byte* a,
                     const std::byte* b, std::span<std::uint8_t> beyond, double to_beat) {
  if (IsFloat(scalar)) {
    return WithFloatFormat(scalar, [&]<typename Format>(Format) {
      return MeasureFloats<Format>(guessed, tolerance, a, b, beyond, to_beat);
    });
  }
  return WithUnsigned(SizeOf(scalar), [&]<typename Bits>(Bits) {
    return MeasureIntegers<Bits>(IsSignedInteger(scalar), a, b, beyond, to_beat);
  });
}

void MarkChangesLoop(ByteView a, ByteView a_before, ByteView b, ByteView b_before,
                     std::span<std::byte> mask) {
  const hn::ScalableTag<std::uint8_t> tag;
  const std::size_t count = mask.size();
  for (std::size_t i = 0; i < count; i += hn::Lanes(tag)) {
    const auto x = hn::Xor(LoadAt(tag, a.data(), i, count), LoadAt(tag, a_before.data(), i, count));
    const auto y = hn::Xor(LoadAt(tag, b.data(), i, count), LoadAt(tag, b_before.data(), i, count));
    StoreAt(tag, hn::Or(x, y), mask.data(), i, count);
  }
}

void KeepMarkedLoop(std::size_t size, ByteView mask, ByteView a, std::span<std::byte> b) {
  WithUnsigned(size, [&]<typename Bits>(Bits) { KeepMarkedNumbers<Bits>(mask, a, b); });
}

constexpr VectorLoops kLoops{HWY_STR(HWY_NAMESPACE), MeasureLoop, MarkChangesLoop, KeepMarkedLoop};

}  // namespace
}  // namespace warptape::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warptape {

std::span<const VectorLoops> SupportedLoops() {
#ifdef HWY_COMPILE_ONLY_STATIC
  return {&HWY_STATIC_DISPATCH(kLoops), 1};
#else
  static constexpr std::array kAll{N_AVX2::kLoops, HWY_STATIC_DISPATCH(kLoops)};
  // Highway's AVX2 target takes in the other extensions of that generation.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
                    __builtin_cpu_supports("fma");
  return std::span(kAll).subspan(avx2 ? 0 : 1);
#endif
}

}  // namespace warptape
#endif
