// A set of byte offsets, kept as disjoint ranges.
#pragma once

#include <cstdint>
#include <map>

namespace warptape {

class RangeSet {
 public:
  void Add(std::uint64_t begin, std::uint64_t end);
  [[nodiscard]] bool Intersects(std::uint64_t begin, std::uint64_t end) const;

  // Each range's end, by its beginning. No two touch.
  [[nodiscard]] const std::map<std::uint64_t, std::uint64_t>& ranges() const { return ranges_; }

  friend bool operator==(const RangeSet&, const RangeSet&) = default;

 private:
  std::map<std::uint64_t, std::uint64_t> ranges_;
};

}  // namespace warptape
