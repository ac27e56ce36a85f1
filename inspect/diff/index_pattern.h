// Finds the regularity in a set of indices, which often names the bug: a halo, a tail, a lane.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace warptape {

class IndexPattern {
 public:
  // Takes index `first + i` wherever `marks[i]` is 1. Indices must only rise.
  void Add(std::uint64_t first, std::span<const std::uint8_t> marks);

  // "every 1,024th from 1023", "all from 8 to 15", and so on. Needs at least one index.
  [[nodiscard]] std::string Describe() const;
  [[nodiscard]] std::uint64_t first() const { return first_; }
  [[nodiscard]] std::uint64_t last() const { return end_ - 1; }

 private:
  void AddRun(std::uint64_t begin, std::uint64_t end);

  std::uint64_t first_ = 0;
  // The newest run, which may still grow.
  std::uint64_t begin_ = 0;
  std::uint64_t end_ = 0;
  // Of the first run, and from its start to the second's. Zero until there is a second.
  std::uint64_t length_ = 0;
  std::uint64_t period_ = 0;
  bool regular_ = true;
  // The greatest common divisor of all distances between indices.
  std::uint64_t stride_ = 0;
};

}  // namespace warptape
