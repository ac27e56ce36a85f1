#include "inspect/diff/measure.h"

#include <algorithm>

#include "inspect/diff/vector_loops.h"

namespace warptape {

void Errors::Add(const Errors& other) {
  differing += other.differing;
  integers += other.integers;
  not_finite += other.not_finite;
  absolute = std::max(absolute, other.absolute);
  relative = std::max(relative, other.relative);
  ulps = std::max(ulps, other.ulps);
  scale = std::max(scale, other.scale);
}

void Measured::Add(const Measured& other, std::size_t first) {
  errors.Add(other.errors);
  if (other.severity <= severity) return;
  severity = other.severity;
  worst = first + other.worst;
}

Measured Measure(Scalar scalar, bool guessed, const Tolerance& tolerance, ByteView a, ByteView b,
                 std::span<std::uint8_t> beyond) {
  const std::size_t size = SizeOf(scalar);
  Measured all;
  for (std::size_t at = 0; at < beyond.size(); at += kMeasuredAtOnce) {
    const std::size_t count = std::min(kMeasuredAtOnce, beyond.size() - at);
    if (std::memcmp(&a[at * size], &b[at * size], count * size) == 0) continue;
    all.Add(
        SupportedLoops().front().measure(scalar, guessed, tolerance, &a[at * size], &b[at * size],
                                         beyond.subspan(at, count), all.severity),
        at);
  }
  return all;
}

void MarkChanges(ByteView a, ByteView a_before, ByteView b, ByteView b_before,
                 std::span<std::byte> mask) {
  SupportedLoops().front().mark_changes(a, a_before, b, b_before, mask);
}

void KeepMarked(std::size_t size, ByteView mask, ByteView a, std::span<std::byte> b) {
  SupportedLoops().front().keep_marked(size, mask, a, b);
}

}  // namespace warptape
