// Matches up two sequences, as a text diff matches lines.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace warptape {

// The places of `keys` whose key is in `others` too. No other can match.
[[nodiscard]] std::vector<std::uint32_t> SharedPlaces(std::span<const std::uint64_t> keys,
                                                      std::span<const std::uint64_t> others);

// Pairs of places that hold equal keys, rising in both. Where there is a choice, earlier places are
// taken. It is a longest such list if a few hundred edits suffice; beyond that it is a good one,
// which keeps the time linear.
[[nodiscard]] std::vector<std::pair<std::uint32_t, std::uint32_t>> CommonSubsequence(
    std::span<const std::uint64_t> a, std::span<const std::uint64_t> b);

}  // namespace warptape
