// The inner loop of a comparison: how far two runs of numbers are apart.
#pragma once

#include <cstdint>
#include <span>

#include "inspect/scalar.h"

namespace warptape {

// Floats pass if |a - b| <= absolute + relative * |a|, or if they are within `ulps` steps.
// Integers, and a NaN or an infinity against anything but its like, never do.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
  std::uint64_t ulps = 0;

  // Then only equal bits pass.
  [[nodiscard]] bool exact() const { return absolute == 0 && relative == 0 && ulps == 0; }
};

struct Errors {
  // Numbers whose bits differ, and those of them that no tolerance could pass.
  std::uint64_t differing = 0;
  std::uint64_t integers = 0;
  std::uint64_t not_finite = 0;
  // The largest of each among the other differing numbers. `scale` is their largest magnitude.
  double absolute = 0;
  double relative = 0;
  std::uint64_t ulps = 0;
  double scale = 0;

  [[nodiscard]] bool tolerable() const { return integers == 0 && not_finite == 0; }
  void Add(const Errors& other);
};

struct Measured {
  Errors errors;
  // The number that is furthest beyond the tolerance, and how far. Zero where none is beyond it.
  std::size_t worst = 0;
  double severity = 0;

  // Takes in numbers that start at index `first`.
  void Add(const Measured& other, std::size_t first);
};

// Sets `beyond[i]` where number i fails, and clears none. Where the type is only `guessed`, a
// subnormal counts as an integer, which it very likely is.
[[nodiscard]] Measured Measure(Scalar scalar, bool guessed, const Tolerance& tolerance, ByteView a,
                               ByteView b, std::span<std::uint8_t> beyond);

// Sets each byte of `mask` to whether `a` or `b` differs from its past there.
void MarkChanges(ByteView a, ByteView a_before, ByteView b, ByteView b_before,
                 std::span<std::byte> mask);
// Makes each number of `b` equal to that of `a`, unless `mask` marks one of its bytes.
void KeepMarked(std::size_t size, ByteView mask, ByteView a, std::span<std::byte> b);

}  // namespace warptape
