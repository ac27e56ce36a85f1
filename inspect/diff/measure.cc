// These loops are written for the compiler to vectorise: no branches, and maxima taken over the
// bits of non-negative floats, which order as integers do. Highway was rejected because choosing
// an instruction set at run time needs its shared library.
#include "inspect/diff/measure.h"

#include <algorithm>
#include <cmath>

#include "formats/for_each_cpu.h"

namespace warptape {
namespace {

// Numbers are measured this many at a time, so that their severities stay in the first cache.
constexpr std::size_t kBatch = 2048;

template <typename T>
T At(const std::byte* bytes, std::size_t index) {
  T value;
  std::memcpy(&value, bytes + (index * sizeof value), sizeof value);
  return value;
}

// All ones, or zero.
template <typename T>
T MaskIf(bool condition) {
  return T{0} - T{condition};
}

template <typename Format>
Measured MeasureFloats(bool guessed, const Tolerance& tolerance, const std::byte* __restrict a,
                       const std::byte* __restrict b, std::size_t count,
                       std::uint8_t* __restrict beyond) {
  using Wide = typename Format::Wide;
  using Real = typename Format::Real;
  const auto real = [](double value) {
    return static_cast<Real>(std::min<double>(value, std::numeric_limits<Real>::max()));
  };
  const Real atol = real(tolerance.absolute);
  const Real rtol = real(tolerance.relative);
  const auto most_ulps = static_cast<Wide>(std::min<std::uint64_t>(tolerance.ulps, ~Wide{0}));
  const Wide lenient = MaskIf<Wide>(!tolerance.exact());
  // In 16 bits and fewer, subnormals are everyday values.
  const Wide integer_below = guessed && Format::kWidth >= 32 ? Format::kSmallestNormal - 1 : 0;
  constexpr Wide kInfinite = std::bit_cast<Wide>(std::numeric_limits<Real>::infinity());

  Wide differing = 0, integers = 0, not_finite = 0;
  Wide absolute = 0, relative = 0, ulps = 0, scale = 0, worst = 0;
  Wide severities[kBatch];
  for (std::size_t i = 0; i < count; ++i) {
    const Wide x = At<typename Format::Bits>(a, i);
    const Wide y = At<typename Format::Bits>(b, i);
    const Wide mx = Format::Magnitude(x);
    const Wide my = Format::Magnitude(y);
    const Wide differs = MaskIf<Wide>(x != y);
    const Wide special = MaskIf<Wide>(std::max(mx, my) >= Format::kFirstSpecial);
    const Wide both_nan = MaskIf<Wide>(Format::IsNan(std::min(mx, my)));
    const Wide integer = MaskIf<Wide>(std::min<Wide>(mx - 1, my - 1) < integer_below) & ~special;
    const Wide plain = differs & ~special & ~integer;

    const Real size = std::abs(Format::Finite(x));
    const Real error = std::abs(Format::Finite(x) - Format::Finite(y));
    const Wide opposite = MaskIf<Wide>(((x ^ y) & Format::kSign) != 0);
    const Wide steps = std::max(mx, my) + ((std::min(mx, my) ^ ~opposite) - ~opposite);
    const Wide close =
        MaskIf<Wide>(error <= atol + (rtol * size)) | MaskIf<Wide>(steps <= most_ulps);
    const Wide fails = differs & ~(lenient & ((plain & close) | both_nan));

    const Wide error_bits = std::bit_cast<Wide>(error) & plain;
    differing -= differs;
    integers -= differs & integer;
    not_finite -= differs & special & ~both_nan;
    absolute = std::max(absolute, error_bits);
    relative = std::max<Wide>(relative,
                              std::bit_cast<Wide>(error / size) & plain & MaskIf<Wide>(steps != 0));
    ulps = std::max<Wide>(ulps, steps & plain);
    scale = std::max<Wide>(scale, std::bit_cast<Wide>(size) & plain);
    severities[i] = std::max<Wide>(error_bits | (special & kInfinite), 1) & fails;
    worst = std::max(worst, severities[i]);
  }
  const auto value = [](Wide bits) -> double { return std::bit_cast<Real>(bits); };
  Measured measured{.errors = {differing, integers, not_finite, value(absolute), value(relative),
                               ulps, value(scale)},
                    .severity = value(worst)};
  if (worst == 0) return measured;
  auto first = static_cast<Wide>(count);
  for (Wide i = 0; i < static_cast<Wide>(count); ++i) {
    beyond[i] |= severities[i] != 0;
    first = std::min<Wide>(first, i | MaskIf<Wide>(severities[i] != worst));
  }
  measured.worst = first;
  return measured;
}

// `flip` turns signed order into unsigned order.
template <typename Bits>
Measured MeasureIntegers(Bits flip, const std::byte* __restrict a, const std::byte* __restrict b,
                         std::size_t count, std::uint8_t* __restrict beyond) {
  const auto distance = [&](std::size_t i) {
    const auto x = static_cast<Bits>(At<Bits>(a, i) ^ flip);
    const auto y = static_cast<Bits>(At<Bits>(b, i) ^ flip);
    return static_cast<Bits>(std::max(x, y) - std::min(x, y));
  };
  std::uint32_t differing = 0;
  Bits worst = 0;
  for (std::size_t i = 0; i < count; ++i) {
    differing += distance(i) != 0;
    beyond[i] |= distance(i) != 0;
    worst = std::max(worst, distance(i));
  }
  Measured measured{.errors = {.differing = differing, .integers = differing},
                    .severity = static_cast<double>(worst)};
  while (distance(measured.worst) != worst) ++measured.worst;
  return measured;
}

template <typename Visit>
auto WithUnsigned(std::size_t size, Visit visit) {
  if (size == 1) return visit(std::uint8_t{});
  if (size == 2) return visit(std::uint16_t{});
  return size == 4 ? visit(std::uint32_t{}) : visit(std::uint64_t{});
}

WARPTAPE_FOR_EACH_CPU
Measured MeasureBatch(Scalar scalar, bool guessed, const Tolerance& tolerance, const std::byte* a,
                      const std::byte* b, std::size_t count, std::uint8_t* beyond) {
  if (IsFloat(scalar)) {
    return WithFloatFormat(scalar, [&]<typename Format>(Format) {
      return MeasureFloats<Format>(guessed, tolerance, a, b, count, beyond);
    });
  }
  return WithUnsigned(SizeOf(scalar), [&]<typename Bits>(Bits) {
    const auto flip = static_cast<Bits>(Bits{IsSignedInteger(scalar)} << ((8 * sizeof(Bits)) - 1));
    return MeasureIntegers(flip, a, b, count, beyond);
  });
}

}  // namespace

void Errors::Add(const Errors& other) {
  differing += other.differing;
  integers += other.integers;
  not_finite += other.not_finite;
  absolute = std::max(absolute, other.absolute);
  relative = std::max(relative, other.relative);
  ulps = std::max(ulps, other.ulps);
  scale = std::max(scale, other.scale);
}

void Measured::Add(const Measured& other, std::size_t first) {
  errors.Add(other.errors);
  if (other.severity <= severity) return;
  severity = other.severity;
  worst = first + other.worst;
}

Measured Measure(Scalar scalar, bool guessed, const Tolerance& tolerance, ByteView a, ByteView b,
                 std::span<std::uint8_t> beyond) {
  const std::size_t size = SizeOf(scalar);
  Measured all;
  for (std::size_t at = 0; at < beyond.size(); at += kBatch) {
    const std::size_t count = std::min(kBatch, beyond.size() - at);
    if (std::memcmp(&a[at * size], &b[at * size], count * size) == 0) continue;
    all.Add(
        MeasureBatch(scalar, guessed, tolerance, &a[at * size], &b[at * size], count, &beyond[at]),
        at);
  }
  return all;
}

void MarkFreshDifferences(ByteView a, ByteView a_before, ByteView b, ByteView b_before,
                          std::span<std::byte> mask) {
  for (std::size_t i = 0; i < mask.size(); ++i) {
    const bool changed = ((a[i] ^ a_before[i]) | (b[i] ^ b_before[i])) != std::byte{};
    mask[i] = (a[i] ^ b[i]) & (changed ? std::byte{0xff} : std::byte{});
  }
}

void KeepMarked(std::size_t size, ByteView mask, ByteView a, std::span<std::byte> b) {
  WithUnsigned(size, [&]<typename Bits>(Bits) {
    const std::byte* const marks = mask.data();
    const std::byte* const from = a.data();
    std::byte* const to = b.data();
    for (std::size_t i = 0, count = b.size() / sizeof(Bits); i < count; ++i) {
      const Bits x = At<Bits>(from, i);
      const Bits y = At<Bits>(to, i);
      const Bits kept = At<Bits>(marks, i) != 0 ? y : x;
      std::memcpy(to + (i * sizeof kept), &kept, sizeof kept);
    }
  });
}

}  // namespace warptape
