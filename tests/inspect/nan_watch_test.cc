#include "inspect/check/nan_watch.h"

#include <gtest/gtest.h>

#include "tests/support/sample_data.h"

namespace warptape {
namespace {

constexpr std::size_t kSize = 4096;
constexpr std::uint32_t kIntMax = 0x7fffffff;  // Also the NaN that a GPU makes.

template <typename T>
Bytes With(Bytes bytes, std::size_t element, T value) {
  std::memcpy(&bytes[element * sizeof value], &value, sizeof value);
  return bytes;
}

Bytes Filled(std::uint32_t word) {
  return testing::Elements(kSize / 4, [&] { return word; });
}

Bytes Floats(std::uint64_t seed) { return testing::Normal<float>(kSize / 4, seed); }

class NanWatchTest : public ::testing::Test {
 protected:
  // Each name is a kernel, whose one argument points at a buffer that goes from `before` to
  // `after`.
  std::string Launch(const std::string& name, const Bytes& before, const Bytes& after) {
    constexpr std::uint64_t kAddress = 0x7f0000000000;
    Draft<schema::Kernel> kernel;
    kernel->setId(ids_.try_emplace(name, ids_.size() + 1).first->second);
    kernel->setName(name.c_str());
    kernel->initParameters(1)[0].setSize(8);
    Draft<schema::Launch> launch;
    launch->setArguments(AsData(BytesOf(kAddress)));
    const std::vector baseline{FingerprintOf(before)};
    Draft<schema::Event> event;
    event->initAllocate().setAddress(kAddress);
    event->getAllocate().setSize(kSize);
    event->getAllocate().setBaseline(AsData(baseline));
    DeviceState state;
    state.Apply(event->asReader());
    std::vector<ChunkChange> changes{{.fingerprint = FingerprintOf(after)}};
    WriteChanges(changes, event->initStop());
    const auto read = [&](const Fingerprint& chunk, Bytes& out) {
      out = chunk == baseline[0] ? before : after;
      return true;
    };
    return watch_(*kernel, *launch, state, event->getStop(), read).value_or("");
  }

 private:
  std::map<std::string, std::uint32_t> ids_;
  NanWatch watch_;
};

TEST_F(NanWatchTest, TheSignatureGivesTheType) {
  EXPECT_EQ(Launch("k(float*)", Filled(0), With(Filled(0), 9, kIntMax)),
            "element 9 of arg0, as f32");
  EXPECT_EQ(Launch("k(int*)", Floats(1), With(Floats(2), 9, kIntMax)), "");
}

TEST_F(NanWatchTest, AnInfinityOrANanThatWasThereIsNoFinding) {
  EXPECT_EQ(Launch("k(float*)", Floats(1), With(Floats(2), 9, 0x7f800000)), "");
  EXPECT_EQ(Launch("k(float*)", With(Floats(1), 9, kIntMax), With(Floats(2), 9, kIntMax)), "");
}

TEST_F(NanWatchTest, WithoutASignatureTheOtherValuesGiveIt) {
  EXPECT_EQ(Launch("a", Filled(0), With(Floats(1), 9, kIntMax)),
            "element 9 of arg0, as f32 (inferred)");
  EXPECT_EQ(
      Launch("b", Filled(0), With(testing::NormalBf16(kSize / 2, 1), 9, std::uint16_t{0x7fff})),
      "element 9 of arg0, as bf16 (inferred)");
  EXPECT_EQ(Launch("c", Filled(0), With(testing::Normal<double>(kSize / 8, 1), 9, 0xfff8ULL << 48)),
            "element 9 of arg0, as f64 (inferred)");
}

TEST_F(NanWatchTest, NothingButNansIsJudgedByTheKernelsEarlierLaunches) {
  EXPECT_EQ(Launch("scale", Filled(0), Floats(1)), "");
  EXPECT_EQ(Launch("fill", Floats(1), Filled(kIntMax)), "");
  EXPECT_EQ(Launch("scale", Filled(3), Filled(kIntMax)), "");
  EXPECT_EQ(Launch("scale", Floats(1), Filled(kIntMax)), "element 0 of arg0, as f32 (inferred)");
}

TEST_F(NanWatchTest, IntegersAreNeverAFinding) {
  for (std::uint32_t seed = 0; seed < 200; ++seed) {
    const Bytes noise = testing::Noise(kSize, seed);
    std::uint32_t next = seed * 1000;
    const Bytes counting = testing::Elements(kSize / 4, [&] { return next++; });
    EXPECT_EQ(Launch("k", Filled(0), With(noise, seed, kIntMax)), "");
    EXPECT_EQ(Launch("k", noise, With(With(noise, 0, kIntMax), 1, seed * 2654435761U)), "");
    EXPECT_EQ(Launch("k", noise, With(With(counting, seed, kIntMax), 300, -1)), "");
    EXPECT_EQ(Launch("k", counting, Filled(kIntMax)), "");
    EXPECT_EQ(Launch("k", Floats(seed), Filled(~0U)), "");
    EXPECT_EQ(Launch("k", Floats(seed), Filled(kIntMax)), "");
  }
}

}  // namespace
}  // namespace warptape
