#include "recorder/agent/stack_memo.h"

#include <alloca.h>
#include <gtest/gtest.h>

#include <map>
#include <random>
#include <thread>
#include <vector>

namespace warptape::agent {
namespace {

// Reaches the memo by the way that `route` spells out, two bits for each call.
class Walker {
 public:
  std::uint32_t Walk(unsigned route, bool remember) {
    remember_ = remember;
    return Step(route);
  }

  int unwindings = 0;

 private:
  [[gnu::noinline]] std::uint32_t Step(unsigned route) {
    StackMemo fresh;
    volatile std::uint32_t name = 0;  // Rules out tail calls.
    if (route <= 1) {
      name = (remember_ ? memo_ : fresh).Here([this](std::span<const std::uintptr_t> stack) {
        unwindings += static_cast<int>(remember_);
        const auto next = static_cast<std::uint32_t>(names_.size() + 1);
        return names_.try_emplace({stack.begin(), stack.end()}, next).first->second;
      });
    } else if (route % 4 == 0) {
      name = Through<0>(route / 4);
    } else if (route % 4 == 1) {
      name = Through<1>(route / 4);
    } else {
      name = ThroughFrameOf(route % 4 * 64, route / 4);
    }
    return name;
  }

  template <int kWhich>
  [[gnu::noinline]] std::uint32_t Through(unsigned route) {
    volatile std::uint32_t name = Step(route) + kWhich;
    return name - kWhich;
  }

  [[gnu::noinline]] std::uint32_t ThroughFrameOf(std::size_t size, unsigned route) {
    auto* room = static_cast<volatile std::uint32_t*>(alloca(size));
    *room = Step(route);
    return *room;
  }

  StackMemo memo_;
  bool remember_ = false;
  std::map<std::vector<std::uintptr_t>, std::uint32_t> names_;
};

TEST(StackMemo, NamesEveryStackAsUnwindingDoes) {
  Walker walker;
  const auto walk = [&walker](unsigned seed) {
    std::mt19937 random(seed);
    std::map<std::uint32_t, int> seen;
    for (int i = 0; i < 2000; ++i) {
      const auto calls = static_cast<unsigned>(random() % 5);
      const unsigned first = 1U << (2 * calls);
      const unsigned route = first + static_cast<unsigned>(random() % first);
      std::vector<std::uint32_t> names;
      // One call site serves both, and the bound keeps the compiler from making two.
      for (volatile std::size_t both = 2; names.size() < both;) {
        names.push_back(walker.Walk(route, /*remember=*/names.size() == 1));
      }
      ASSERT_EQ(names[0], names[1]) << route;
      ++seen[names[0]];
    }
    EXPECT_GT(seen.size(), 50);
  };
  walk(1);
  std::thread(walk, 2).join();
}

#ifdef __x86_64__
TEST(StackMemo, UnwindsAStackOnlyOnce) {
  Walker walker;
  const volatile int times = 100;  // Keeps the loop to one call site.
  for (int i = 0; i < times; ++i) walker.Walk(0b10100, true);
  EXPECT_EQ(walker.unwindings, 1);
}
#endif

}  // namespace
}  // namespace warptape::agent
