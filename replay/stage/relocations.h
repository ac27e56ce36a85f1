// The driver chooses where a module's globals and code go, so pointers to them have to be moved.
#pragma once

#include <algorithm>
#include <cstring>
#include <map>
#include <span>

#include "replay/stage/plain.h"

namespace warptape::replay {

class Relocations {
 public:
  struct Move {
    std::uint64_t size = 0;
    std::uint64_t to = 0;
  };

  void Add(const Span& recorded, std::uint64_t address) {
    moves_[recorded.address] = {.size = recorded.size, .to = address};
  }
  void Remove(std::uint64_t recorded) { moves_.erase(recorded); }

  // Takes a global as it was loaded in the program and here. The loader has filled in addresses of
  // functions and literals wherever the two differ. `is_data` tells the program's own pointers.
  template <typename Test>
  void Learn(std::span<const std::byte> recorded, std::span<const std::byte> loaded, Test is_data) {
    for (std::size_t at = 0; at + 8 <= std::min(recorded.size(), loaded.size()); at += 8) {
      const std::uint64_t from = WordAt(recorded, at);
      const std::uint64_t to = WordAt(loaded, at);
      if (from != to && CouldBeAddress(from) && CouldBeAddress(to) && !is_data(from) &&
          Moved(from) == from) {
        Add({.address = from}, to);
      }
    }
  }

  // By their recorded addresses.
  [[nodiscard]] const std::map<std::uint64_t, Move>& moves() const { return moves_; }

  [[nodiscard]] std::uint64_t Moved(std::uint64_t address) const {
    const auto after = moves_.upper_bound(address);
    if (after == moves_.begin()) return address;
    const auto& [from, move] = *std::prev(after);
    // A pointer may lie just past the end.
    return address - from <= move.size ? move.to + (address - from) : address;
  }

  // Moves the pointers among bytes that lie at `address`.
  void Apply(std::span<std::byte> bytes, std::uint64_t address) const {
    if (moves_.empty()) return;
    const std::uint64_t lowest = moves_.begin()->first;
    const std::uint64_t width = moves_.rbegin()->first + moves_.rbegin()->second.size - lowest;
    for (std::size_t at = (8 - (address % 8)) % 8; at + 8 <= bytes.size(); at += 8) {
      const std::uint64_t word = WordAt(bytes, at);
      if (word - lowest > width) continue;
      const std::uint64_t moved = Moved(word);
      std::memcpy(&bytes[at], &moved, sizeof moved);
    }
  }

  // Linux and the driver hand out no address outside these bounds.
  static bool CouldBeAddress(std::uint64_t word) { return word >> 32 != 0 && word >> 47 == 0; }

 private:
  static std::uint64_t WordAt(std::span<const std::byte> bytes, std::size_t at) {
    std::uint64_t word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    return word;
  }

  std::map<std::uint64_t, Move> moves_;
};

}  // namespace warptape::replay
