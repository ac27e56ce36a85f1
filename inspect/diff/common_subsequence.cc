#include "inspect/diff/common_subsequence.h"

#include <algorithm>
#include <bit>

namespace warptape {
namespace {

using Keys = std::span<const std::uint64_t>;
using Matches = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

constexpr std::int64_t kMostEdits = 400;

// Myers's greedy search, cut off after kMostEdits. It then commits to the path that got furthest.
class SubsequenceSearch {
 public:
  SubsequenceSearch(Keys a, Keys b)
      : a_(a), b_(b), in_a_(SharedPlaces(a, b)), in_b_(SharedPlaces(b, a)) {}

  Matches Run() && {
    while (x0_ < std::ssize(in_a_) && y0_ < std::ssize(in_b_)) Advance();
    return std::move(matches_);
  }

 private:
  // How far along A a path of `edits` edits gets, of which `skipped_a` skip in A. -1 if none does.
  std::int64_t& Reach(std::int64_t edits, std::int64_t skipped_a) {
    return reach_[(edits * (edits + 1) / 2) + skipped_a];
  }
  [[nodiscard]] std::int64_t Y(std::int64_t x, std::int64_t edits, std::int64_t skipped_a) const {
    return y0_ + (x - x0_) + edits - (2 * skipped_a);
  }

  // Where such a path stands after its last edit, and whether that skipped in A.
  std::pair<std::int64_t, bool> AfterEdit(std::int64_t edits, std::int64_t skipped_a) {
    if (edits == 0) return {x0_, false};
    std::int64_t by_a = skipped_a > 0 ? Reach(edits - 1, skipped_a - 1) : -1;
    by_a = by_a >= 0 && by_a < std::ssize(in_a_) ? by_a + 1 : -1;
    std::int64_t by_b = skipped_a < edits ? Reach(edits - 1, skipped_a) : -1;
    if (Y(by_b, edits, skipped_a) > std::ssize(in_b_)) by_b = -1;
    return {std::max(by_a, by_b), by_a > by_b};
  }

  void Advance() {
    reach_.clear();
    std::int64_t best = -1, best_edits = 0, best_skipped = 0;
    const std::int64_t goal = std::ssize(in_a_) + std::ssize(in_b_);
    for (std::int64_t edits = 0; edits <= kMostEdits && best < goal; ++edits) {
      for (std::int64_t skipped = 0; skipped <= edits; ++skipped) {
        std::int64_t x = AfterEdit(edits, skipped).first;
        std::int64_t y = Y(x, edits, skipped);
        for (; x >= 0 && x < std::ssize(in_a_) && y < std::ssize(in_b_); ++x, ++y) {
          if (a_[in_a_[x]] != b_[in_b_[y]]) break;
        }
        reach_.push_back(x);
        // Between equals, skip on the side that has more left.
        const bool a_longer = std::ssize(in_a_) - x0_ > std::ssize(in_b_) - y0_;
        if (x < 0 || x + y < best || (x + y == best && !a_longer)) continue;
        best = x + y;
        best_edits = edits;
        best_skipped = skipped;
      }
    }
    Commit(best_edits, best_skipped);
  }

  void Commit(std::int64_t edits, std::int64_t skipped) {
    const std::int64_t end_x = Reach(edits, skipped);
    const std::int64_t end_y = Y(end_x, edits, skipped);
    const auto start = std::ssize(matches_);
    for (; edits >= 0; --edits) {
      const auto [from, by_a] = AfterEdit(edits, skipped);
      for (std::int64_t x = Reach(edits, skipped); x-- > from;) {
        matches_.emplace_back(in_a_[x], in_b_[Y(x, edits, skipped)]);
      }
      if (by_a) --skipped;
    }
    std::reverse(matches_.begin() + start, matches_.end());
    x0_ = end_x;
    y0_ = end_y;
  }

  Keys a_;
  Keys b_;
  std::vector<std::uint32_t> in_a_;
  std::vector<std::uint32_t> in_b_;
  std::int64_t x0_ = 0;
  std::int64_t y0_ = 0;
  std::vector<std::int64_t> reach_;
  Matches matches_;
};

}  // namespace

std::vector<std::uint32_t> SharedPlaces(Keys keys, Keys others) {
  // A flat hash table, since the standard one allocates for each of a million keys.
  constexpr std::uint64_t kEmpty = 0;
  std::vector<std::uint64_t> table(std::bit_ceil((2 * others.size()) + 2), kEmpty);
  const auto slot = [&](std::uint64_t key) -> std::uint64_t& {
    std::size_t at = (key * 0x9e3779b97f4a7c15) >> (64 - std::countr_zero(table.size()));
    while (table[at] != kEmpty && table[at] != key) at = (at + 1) & (table.size() - 1);
    return table[at];
  };
  for (const std::uint64_t key : others) slot(key) = key;
  const bool has_empty = std::ranges::find(others, kEmpty) != others.end();
  std::vector<std::uint32_t> places;
  for (std::uint32_t i = 0; i < keys.size(); ++i) {
    if (keys[i] == kEmpty ? has_empty : slot(keys[i]) != kEmpty) places.push_back(i);
  }
  return places;
}

Matches CommonSubsequence(Keys a, Keys b) {
  if (!std::ranges::equal(a, b)) return SubsequenceSearch(a, b).Run();
  Matches matches(a.size());
  for (std::uint32_t i = 0; i < a.size(); ++i) matches[i] = {i, i};
  return matches;
}

}  // namespace warptape
