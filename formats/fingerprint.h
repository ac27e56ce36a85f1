// A chunk's name: the stock XXH3-128 of its bytes. GPU code includes this file too.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

namespace warptape {

inline constexpr std::size_t kChunkSize = std::size_t{64} * 1024;

constexpr std::uint64_t ChunkCount(std::uint64_t size) {
  return (size / kChunkSize) + (size % kChunkSize != 0 ? 1 : 0);
}

// The length of chunk `index` of something `size` bytes long.
constexpr std::size_t ChunkLength(std::uint64_t size, std::uint64_t index) {
  const std::uint64_t rest = size - (index * kChunkSize);
  return rest < kChunkSize ? rest : kChunkSize;
}

struct Fingerprint {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  friend auto operator<=>(const Fingerprint&, const Fingerprint&) = default;
};

[[nodiscard]] Fingerprint FingerprintOf(std::span<const std::byte> bytes);

// A whole chunk of zeros, which is what most fresh memory holds.
[[nodiscard]] std::span<const std::byte> ZeroChunk();
[[nodiscard]] Fingerprint ZeroChunkFingerprint();

}  // namespace warptape

template <>
struct std::hash<warptape::Fingerprint> {
  std::size_t operator()(const warptape::Fingerprint& print) const noexcept { return print.low; }
};
