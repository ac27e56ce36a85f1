// Hands out runs of a fixed array, best fit first.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace warptape {

class SlotAllocator {
 public:
  explicit SlotAllocator(std::uint32_t capacity) { Insert(0, capacity); }

  [[nodiscard]] std::optional<std::uint32_t> Take(std::uint64_t count) {
    const auto fit = by_count_.lower_bound({count, 0});
    if (fit == by_count_.end()) return {};
    const auto [available, first] = *fit;
    Erase(by_first_.find(first));
    if (available > count) Insert(first + static_cast<std::uint32_t>(count), available - count);
    return first;
  }

  void Give(std::uint32_t first, std::uint64_t count) {
    auto next = by_first_.upper_bound(first);
    if (next != by_first_.end() && next->first == first + count) {
      count += next->second;
      next = Erase(next);
    }
    const auto before = next == by_first_.begin() ? by_first_.end() : std::prev(next);
    if (before != by_first_.end() && before->first + before->second == first) {
      first = before->first;
      count += before->second;
      Erase(before);
    }
    Insert(first, count);
  }

 private:
  using Runs = std::map<std::uint32_t, std::uint64_t>;

  void Insert(std::uint32_t first, std::uint64_t count) {
    by_first_.emplace(first, count);
    by_count_.emplace(count, first);
  }
  Runs::iterator Erase(Runs::iterator run) {
    by_count_.erase({run->second, run->first});
    return by_first_.erase(run);
  }

  Runs by_first_;
  std::set<std::pair<std::uint64_t, std::uint32_t>> by_count_;
};

}  // namespace warptape
