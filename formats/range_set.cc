#include "formats/range_set.h"

#include <algorithm>
#include <iterator>

namespace warptape {

void RangeSet::Add(std::uint64_t begin, std::uint64_t end) {
  if (begin >= end) return;
  auto next = ranges_.upper_bound(begin);
  const bool extends = next != ranges_.begin() && std::prev(next)->second >= begin;
  const auto merged = extends ? std::prev(next) : ranges_.emplace_hint(next, begin, end);
  for (; next != ranges_.end() && next->first <= end; next = ranges_.erase(next)) {
    end = std::max(end, next->second);
  }
  merged->second = std::max(merged->second, end);
}

bool RangeSet::Intersects(std::uint64_t begin, std::uint64_t end) const {
  const auto after = ranges_.lower_bound(end);
  return begin < end && after != ranges_.begin() && std::prev(after)->second > begin;
}

}  // namespace warptape
