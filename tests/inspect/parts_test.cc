// The small parts that inspection is built from, each against a plain reference.
#include <gtest/gtest.h>

#include <cmath>

#include "inspect/changed_bytes.h"
#include "inspect/diff/common_subsequence.h"
#include "inspect/diff/index_pattern.h"
#include "inspect/diff/measure.h"
#include "inspect/inference.h"
#include "inspect/signature.h"
#include "tests/support/sample_data.h"

namespace warptape::testing {
namespace {

Signature Parse(const char* name, const std::vector<std::uint64_t>& sizes) {
  Draft<schema::Kernel> kernel;
  kernel->setName(name);
  auto parameters = kernel->initParameters(static_cast<unsigned>(sizes.size()));
  for (unsigned i = 0; i < parameters.size(); ++i) parameters[i].setSize(sizes[i]);
  return Signature(kernel->asReader());
}

TEST(Signature, ReadsTypesThroughTemplatesLambdasAndQualifiers) {
  const Signature signature = Parse(
      "void ns::(anonymous namespace)::step<4, main::{lambda(int, float)#1}>(c10::BFloat16 const* "
      "restrict, thrust::THRUST_200_NS::complex<double>*, Pair<int, float>, float4, char*)",
      {8, 8, 8, 16, 8});
  EXPECT_EQ(signature.short_name, "step");
  std::vector<std::string> types;
  for (const Parameter& parameter : signature.parameters) {
    types.push_back(parameter.type ? parameter.type->name : "none");
  }
  EXPECT_EQ(types, (std::vector<std::string>{"bf16", "c128", "none", "f32", "none"}));
  EXPECT_TRUE(signature.parameters[0].is_const);
  EXPECT_TRUE(signature.parameters[2].is_aggregate());
  EXPECT_EQ(Parse("triton_add_0", {8}).short_name, "triton_add_0");
}

TEST(Inference, TellsTheCommonTypesApart) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    std::mt19937_64 random(seed);
    std::normal_distribution<float> normal;
    const auto half = [&] {
      const auto bits = std::bit_cast<std::uint32_t>(std::abs(normal(random)) + 1e-3F);
      return static_cast<std::uint16_t>((bits >> 13) - (112 << 10));
    };
    const auto guess = [](const Bytes& bytes) { return NameOf(InferScalar(bytes, "")); };
    EXPECT_EQ(guess(Normal<float>(512, seed)), "f32");
    EXPECT_EQ(guess(Normal<double>(512, seed)), "f64");
    EXPECT_EQ(guess(NormalBf16(512, seed)), "bf16");
    EXPECT_EQ(guess(Elements(512, half)), "f16");
    EXPECT_EQ(InferScalar(NormalBf16(512, seed), "add<float>"), Scalar::kF32);
    EXPECT_EQ(InferScalar(NormalBf16(512, seed), "cast<float, BFloat16>"), Scalar::kBf16);
    EXPECT_EQ(guess(Noise(2048, seed)), "i32");
    EXPECT_EQ(guess(Elements(512, [&] { return static_cast<float>(random() % 100); })), "f32");
    EXPECT_EQ(guess(Elements(512, [&] { return random() % 50'000; })), "i64");
    for (const float noise : {0.F, 1e-12F}) {
      EXPECT_EQ(guess(Elements(512, [&] { return 1e-8F + (noise * normal(random)); })), "f32");
    }
    int next = 1 << (seed + 8);
    EXPECT_EQ(guess(Elements(512, [&] { return next++; })), "i32") << next;
  }
}

TEST(Measure, AgreesWithDoubleArithmeticForEveryFloatType) {
  constexpr std::size_t kCount = 5000;
  for (const Scalar scalar :
       {Scalar::kE4M3, Scalar::kE5M2, Scalar::kF16, Scalar::kBf16, Scalar::kF32, Scalar::kF64}) {
    const std::size_t size = SizeOf(scalar);
    const Bytes a = Noise(kCount * size, 1);
    Bytes b = Noise(kCount * size, 2);
    for (std::size_t i = 0; i < kCount / 2 * size; ++i) {
      b[i] = i % size == 0 ? a[i] ^ (b[i] & std::byte{7}) : a[i];
    }
    const Tolerance tolerance{.relative = size == 1 ? 0.25 : 0x1p-6, .ulps = 2};
    std::vector<std::uint8_t> beyond(kCount);
    const Errors errors = Measure(scalar, false, tolerance, a, b, beyond).errors;
    std::uint64_t most_ulps = 0;
    for (std::size_t i = 0; i < kCount; ++i) {
      const ByteView p = ByteView(a).subspan(i * size);
      const ByteView q = ByteView(b).subspan(i * size);
      const double x = LoadFloat(scalar, p);
      const double y = LoadFloat(scalar, q);
      const std::uint64_t sign = std::uint64_t{1} << ((8 * size) - 1);
      const std::uint64_t m = LoadBits(scalar, p) & ~sign;
      const std::uint64_t n = LoadBits(scalar, q) & ~sign;
      const std::uint64_t ulps =
          std::signbit(x) != std::signbit(y) ? m + n : std::max(m, n) - std::min(m, n);
      const bool finite = std::isfinite(x) && std::isfinite(y);
      const bool passes = finite ? std::abs(x - y) <= tolerance.relative * std::abs(x) || ulps <= 2
                                 : x == y || (std::isnan(x) && std::isnan(y));
      ASSERT_EQ(beyond[i], passes ? 0 : 1) << NameOf(scalar) << " " << x << " " << y;
      if (finite) most_ulps = std::max(most_ulps, ulps);
    }
    EXPECT_EQ(errors.ulps, most_ulps) << NameOf(scalar);
  }
}

TEST(IndexPattern, IsTheSameHoweverTheIndicesArrive) {
  const auto describe = [](bool (*holds)(std::size_t), std::size_t piece) {
    IndexPattern pattern;
    for (std::size_t first = 0; first < 1000; first += piece) {
      std::vector<std::uint8_t> marks(piece);
      for (std::size_t i = 0; i < piece; ++i) marks[i] = holds(first + i) ? 1 : 0;
      pattern.Add(first, marks);
    }
    return pattern.Describe();
  };
  for (const std::size_t piece : {1U, 8U, 1000U}) {
    EXPECT_EQ(describe([](auto i) { return i == 0; }, piece), "at 0");
    EXPECT_EQ(describe([](auto i) { return i == 3 || i == 70; }, piece), "at 3 and 70");
    EXPECT_EQ(describe([](auto i) { return i >= 5; }, piece), "all from 5 to 999");
    EXPECT_EQ(describe([](auto i) { return i % 2 == 1; }, piece), "every 2nd from 1 to 999");
    EXPECT_EQ(describe([](auto i) { return i % 32 >= 28; }, piece), "4 in every 32 from 28 to 991");
    EXPECT_EQ(describe([](auto i) { return i % 12 == 0 && i != 48; }, piece),
              "some of every 12th from 0 to 996");
    EXPECT_EQ(describe([](auto i) { return i * i % 17 == 2; }, piece), "scattered from 6 to 997");
  }
}

TEST(DifferingHull, RunsFromTheFirstDifferenceToTheLast) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 500; ++round) {
    const Bytes a = Noise(1 + (random() % 2000), round);
    EXPECT_TRUE(DifferingHull(a, a).empty());
    const auto [first, last] = std::minmax({random() % a.size(), random() % a.size()});
    Bytes b = a;
    for (const std::size_t at : {first, last}) b[at] = ~a[at];
    ASSERT_EQ(DifferingHull(a, b), (ByteRange{first, last + 1}));
  }
}

TEST(CommonSubsequence, IsAsLongAsDynamicProgrammingFinds) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    std::mt19937_64 random(seed);
    std::array<std::vector<std::uint64_t>, 2> keys;
    for (auto& side : keys) {
      side.resize(random() % 30);
      for (std::uint64_t& key : side) key = random() % 5;
    }
    const auto& [a, b] = keys;
    std::vector longest(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
    for (std::size_t i = 0; i < a.size(); ++i) {
      for (std::size_t j = 0; j < b.size(); ++j) {
        longest[i + 1][j + 1] =
            a[i] == b[j] ? longest[i][j] + 1 : std::max(longest[i][j + 1], longest[i + 1][j]);
      }
    }
    const auto matches = CommonSubsequence(a, b);
    ASSERT_EQ(matches.size(), longest.back().back()) << seed;
    for (std::size_t i = 0; i < matches.size(); ++i) {
      ASSERT_EQ(a[matches[i].first], b[matches[i].second]);
      ASSERT_TRUE(i == 0 || (matches[i - 1].first < matches[i].first &&
                             matches[i - 1].second < matches[i].second));
    }
  }
}

TEST(CommonSubsequence, KeepsItsWayThroughThousandsOfInsertions) {
  std::mt19937_64 random(1);
  std::vector<std::uint64_t> a(30'000);
  std::vector<std::uint64_t> b;
  for (std::uint64_t& key : a) {
    b.push_back(key = random() % 1000);
    if (random() % 10 == 0) b.push_back(random() % 1000);
  }
  EXPECT_EQ(CommonSubsequence(a, b).size(), a.size());
}

}  // namespace
}  // namespace warptape::testing
