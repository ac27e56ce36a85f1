#include "formats/range_set.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace warptape {
namespace {

TEST(RangeSet, AgreesWithAPlainArrayOfFlags) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 200; ++trial) {
    RangeSet set;
    std::vector<int> flags(120);
    for (int step = 0; step < 20; ++step) {
      const auto begin = static_cast<int>(random() % 100);
      const auto end = begin + static_cast<int>(random() % 12);
      ASSERT_EQ(set.Intersects(begin, end),
                std::count(flags.begin() + begin, flags.begin() + end, 1) > 0);
      set.Add(begin, end);
      std::fill(flags.begin() + begin, flags.begin() + end, 1);
    }
    for (const auto& [begin, end] : set.ranges()) {
      EXPECT_TRUE(begin == 0 || flags[begin - 1] == 0);
      EXPECT_EQ(flags[end], 0);
    }
  }
}

}  // namespace
}  // namespace warptape
