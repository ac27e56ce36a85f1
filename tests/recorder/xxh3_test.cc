#include "recorder/snapshot/xxh3.h"

#define XXH_STATIC_LINKING_ONLY
#include <gtest/gtest.h>
#include <xxhash.h>

#include <array>
#include <random>
#include <vector>

#include "recorder/snapshot/slot_allocator.h"
#include "tests/support/sample_data.h"

namespace warptape::xxh3 {
namespace {

// The steps in the order that the kernel takes them, without its threads.
Fingerprint Hash(Pointer input, unsigned length) {
  std::array<unsigned char, kSecretSize> secret{};
  XXH3_generateSecret_fromSeed(secret.data(), 0);
  if (length <= kLongestShort) return HashShort(input, length, secret.data());

  const unsigned last = (length - 1) / kStripeSize;
  const unsigned rows = (last / kStripesPerRow) + 1;
  std::vector<U64> sums(std::size_t{rows} * kLanes);
  for (unsigned stripe = 0; stripe <= last; ++stripe) {
    const Pointer bytes = input + (stripe == last ? length - kStripeSize : stripe * kStripeSize);
    const Pointer key = &secret.at(stripe == last ? kLastStripeKey : stripe % kStripesPerRow * 8);
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      sums[(stripe / kStripesPerRow * kLanes) + lane] += LaneTerm(
          Read(bytes + (8 * lane)), Read(bytes + (8 * (lane ^ 1))), Read(key + (8 * lane)));
    }
  }
  std::array<U64, kLanes> lanes{};
  std::array<U64, 2> halves{};
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    lanes[lane] = FinishLane(lane, sums.data(), rows, Read(&secret.at(kScrambleKey + (8 * lane))));
  }
  for (unsigned i = 0; i < kLanes; ++i) halves[i / 4] += MergeTerm(i, lanes.data(), secret.data());
  return Merge(halves[0], halves[1], length);
}

TEST(Xxh3, OurStepsEqualLibxxhashAtEveryLengthClass) {
  const Bytes noise = testing::Noise(kChunkSize + 16, 3);
  for (unsigned length = 1; length <= kChunkSize; length += length < 1100 ? 1 : 5 * 1024 + 1) {
    for (const unsigned tried : {length, static_cast<unsigned>(kChunkSize) + 1 - length}) {
      if (tried > 1100 && length % 97 != 1) continue;
      const ByteView input = ByteView(noise).subspan(length % 16, tried);
      ASSERT_EQ(Hash(reinterpret_cast<Pointer>(input.data()), tried), FingerprintOf(input))
          << tried;
    }
  }
}

TEST(SlotAllocator, RunsNeverOverlapAndAllComesBack) {
  constexpr std::uint32_t kCapacity = 200;
  std::mt19937 random(1);
  SlotAllocator allocator(kCapacity);
  std::vector<bool> taken(kCapacity);
  std::vector<std::pair<std::uint32_t, std::uint32_t>> runs;
  const auto give_one = [&] {
    std::swap(runs[random() % runs.size()], runs.back());
    allocator.Give(runs.back().first, runs.back().second);
    std::fill_n(taken.begin() + runs.back().first, runs.back().second, false);
    runs.pop_back();
  };
  for (int step = 0; step < 2000; ++step) {
    const auto count = static_cast<std::uint32_t>(1 + (random() % 30));
    const std::optional<std::uint32_t> first = allocator.Take(count);
    for (std::uint32_t i = 0; first && i < count; ++i) {
      ASSERT_FALSE(taken.at(*first + i));
      taken[*first + i] = true;
    }
    if (first) runs.emplace_back(*first, count);
    if (!first || random() % 3 == 0) give_one();
  }
  while (!runs.empty()) give_one();
  EXPECT_EQ(allocator.Take(kCapacity), 0);
}

}  // namespace
}  // namespace warptape::xxh3
