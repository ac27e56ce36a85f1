#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "recorder/agent/nvtx_ranges.h"

namespace warptape::agent {

// "[domain@]name" matches start/end ranges, and several are joined by commas. With a slash,
// "[domain@]outer/inner/" matches pushed ranges that nest in that order.
[[nodiscard]] inline bool MatchesRanges(std::string_view filter,
                                        std::span<const NvtxRange* const> ranges) {
  const std::size_t at = filter.find('@');
  const std::string_view domain = at == std::string_view::npos ? "" : filter.substr(0, at);
  filter.remove_prefix(at + 1);
  const bool pushed = filter.find('/') != std::string_view::npos;
  while (!filter.empty()) {
    const std::string_view name = filter.substr(0, filter.find(pushed ? '/' : ','));
    filter.remove_prefix(std::min(filter.size(), name.size() + 1));
    if (name.empty()) continue;
    const auto found = std::ranges::find_if(ranges, [&](const NvtxRange* range) {
      return range->pushed == pushed && range->domain == domain && range->name == name;
    });
    if (found == ranges.end()) return false;
    if (pushed) ranges = {found + 1, ranges.end()};
  }
  return true;
}

}  // namespace warptape::agent
