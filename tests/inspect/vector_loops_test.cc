// Each instruction set's loops, against the rules of measure.h applied to one number at a time.
#include "inspect/diff/vector_loops.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "formats/ids.h"
#include "tests/support/sample_data.h"

namespace warptape::testing {
namespace {

Measured MeasureOneInteger(Scalar scalar, ByteView a, ByteView b) {
  const std::uint64_t flip = IsSignedInteger(scalar) ? std::uint64_t{1} << 63 : 0;
  const auto [low, high] = std::minmax({LoadBits(scalar, a) ^ flip, LoadBits(scalar, b) ^ flip});
  return {.errors = {.differing = 1, .integers = 1}, .severity = static_cast<double>(high - low)};
}

template <typename Real>
Measured MeasureOneFloat(Scalar scalar, bool guessed, const Tolerance& tolerance, ByteView a,
                         ByteView b) {
  const auto x = static_cast<Real>(LoadFloat(scalar, a));
  const auto y = static_cast<Real>(LoadFloat(scalar, b));
  constexpr double kLeast = std::numeric_limits<Real>::denorm_min();
  if (std::isnan(x) && std::isnan(y)) {
    return {.errors = {.differing = 1}, .severity = tolerance.exact() ? HUGE_VAL : 0};
  }
  if (!std::isfinite(x) || !std::isfinite(y)) {
    return {.errors = {.differing = 1, .not_finite = 1}, .severity = HUGE_VAL};
  }
  if (guessed && SizeOf(scalar) >= 4 &&
      (std::fpclassify(x) == FP_SUBNORMAL || std::fpclassify(y) == FP_SUBNORMAL)) {
    return {.errors = {.differing = 1, .integers = 1}, .severity = kLeast};
  }
  const std::uint64_t sign = std::uint64_t{1} << ((8 * SizeOf(scalar)) - 1);
  const auto [low, high] = std::minmax({LoadBits(scalar, a) & ~sign, LoadBits(scalar, b) & ~sign});
  const std::uint64_t ulps = std::signbit(x) == std::signbit(y) ? high - low : high + low;
  const Real error = std::abs(x - y);
  const Real allowed = static_cast<Real>(tolerance.relative) * std::abs(x);
  const bool passes =
      !tolerance.exact() &&
      (error <= static_cast<Real>(tolerance.absolute) + allowed || ulps <= tolerance.ulps);
  return {.errors = {.differing = 1,
                     .absolute = error,
                     .relative = ulps == 0 ? 0 : error / std::abs(x),
                     .ulps = ulps,
                     .scale = std::abs(x)},
          .severity = passes ? 0 : std::max<double>(error, kLeast)};
}

Measured MeasureOne(Scalar scalar, bool guessed, const Tolerance& tolerance, ByteView a,
                    ByteView b) {
  if (LoadBits(scalar, a) == LoadBits(scalar, b)) return {};
  if (!IsFloat(scalar)) return MeasureOneInteger(scalar, a, b);
  return scalar == Scalar::kF64 ? MeasureOneFloat<double>(scalar, guessed, tolerance, a, b)
                                : MeasureOneFloat<float>(scalar, guessed, tolerance, a, b);
}

auto Figures(const Measured& measured) {
  const Errors& errors = measured.errors;
  return std::tuple(errors.differing, errors.integers, errors.not_finite, errors.absolute,
                    errors.relative, errors.ulps, errors.scale, measured.severity, measured.worst);
}

// Rich in the bytes that make zeros, subnormals, infinities and NaNs.
Bytes AwkwardNumbers(std::size_t size, std::size_t count, std::mt19937_64& random) {
  constexpr std::array kTops{0x0000, 0x8000, 0x7f80, 0xff80, 0x7ff0, 0x7c00, 0x7fff, 0x3f80};
  Bytes bytes = Noise(size * count, random());
  for (std::size_t at = 0; at < bytes.size(); at += size) {
    if (random() % 2 == 0) continue;
    const int top = kTops[random() % kTops.size()];
    if (random() % 2 == 0) std::fill_n(&bytes[at], size, std::byte{});
    if (size > 1) bytes[at + size - 2] = static_cast<std::byte>(top);
    bytes[at + size - 1] = static_cast<std::byte>(top >> 8);
  }
  return bytes;
}

TEST(VectorLoops, MeasureAsTheRulesSayForEveryTypeAndLength) {
  const std::array<Tolerance, 4> tolerances{
      {{}, {.absolute = 0.5}, {.relative = 0x1p-6}, {.ulps = 3}}};
  std::mt19937_64 random(1);
  for (int round = 0; round < 4000; ++round) {
    const auto scalar = static_cast<Scalar>(round % (Number(Scalar::kF64) + 1));
    const std::size_t size = SizeOf(scalar);
    const std::size_t count = round < 32 ? kMeasuredAtOnce : 1 + (random() % (round % 3 * 35 + 2));
    const Tolerance tolerance = tolerances[random() % tolerances.size()];
    const bool guessed = random() % 2 == 0;
    const Bytes a = AwkwardNumbers(size, count, random);
    Bytes b = AwkwardNumbers(size, count, random);
    Measured expected;
    std::vector<std::uint8_t> before(count), expected_beyond(count);
    for (std::size_t i = 0; i < count; ++i) {
      if (random() % 3 != 0) {
        std::copy_n(&a[i * size], size, &b[i * size]);
        b[i * size] ^= static_cast<std::byte>(random() % 8);
      }
      const Measured one = MeasureOne(scalar, guessed, tolerance, ByteView(a).subspan(i * size),
                                      ByteView(b).subspan(i * size));
      expected.Add(one, i);
      before[i] = random() % 8 == 0 ? 1 : 0;
      expected_beyond[i] = one.severity != 0 ? 1 : before[i];
    }
    for (const VectorLoops& loops : SupportedLoops()) {
      SCOPED_TRACE(fmt::format("{} {} round {}", loops.instruction_set, NameOf(scalar), round));
      std::vector<std::uint8_t> beyond = before;
      const Measured got = loops.measure(scalar, guessed, tolerance, a.data(), b.data(), beyond, 0);
      ASSERT_EQ(Figures(got), Figures(expected));
      ASSERT_EQ(beyond, expected_beyond);
    }
  }
}

TEST(VectorLoops, KeepOnlyNumbersThatEitherSideChanged) {
  std::mt19937_64 random(2);
  for (std::size_t round = 0; round < 400; ++round) {
    const std::size_t size = std::size_t{1} << (round % 4);
    const auto mostly_zeros = [&] {
      return Elements(size * (round / 4),
                      [&] { return static_cast<std::uint8_t>(random() % 5 / 4); });
    };
    const Bytes a = mostly_zeros(), a_before = mostly_zeros();
    const Bytes b = mostly_zeros(), b_before = mostly_zeros();
    Bytes expected = a;
    for (std::size_t i = 0; i < a.size(); ++i) {
      if (a[i] == a_before[i] && b[i] == b_before[i]) continue;
      std::copy_n(&b[i / size * size], size, &expected[i / size * size]);
    }
    for (const VectorLoops& loops : SupportedLoops()) {
      Bytes mask(a.size()), kept = b;
      loops.mark_changes(a, a_before, b, b_before, mask);
      loops.keep_marked(size, mask, a, kept);
      ASSERT_EQ(kept, expected) << loops.instruction_set << " round " << round;
    }
  }
}

#ifdef __x86_64__
TEST(VectorLoops, UseAvx2WhereTheCpuHasIt) {
  if (!__builtin_cpu_supports("avx2")) GTEST_SKIP() << "this CPU has no AVX2";
  EXPECT_TRUE(std::string_view(SupportedLoops().front().instruction_set).starts_with("N_AVX"));
}
#endif

}  // namespace
}  // namespace warptape::testing
