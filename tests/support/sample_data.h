// Seeded contents for buffers.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <random>

#include "formats/bytes.h"

namespace warptape::testing {

template <typename Generate>
Bytes Elements(std::size_t count, Generate generate) {
  Bytes bytes(count * sizeof(generate()));
  for (std::size_t i = 0; i < count; ++i) {
    const auto value = generate();
    std::memcpy(&bytes[i * sizeof value], &value, sizeof value);
  }
  return bytes;
}

inline Bytes Noise(std::size_t size, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Bytes bytes = Elements((size / 8) + 1, [&] { return std::uint64_t{random()}; });
  bytes.resize(size);
  return bytes;
}

template <typename Float>
Bytes Normal(std::size_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<Float> normal;
  return Elements(count, [&] { return normal(random); });
}

inline Bytes NormalBf16(std::size_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<float> normal;
  return Elements(count, [&] {
    return static_cast<std::uint16_t>((std::bit_cast<std::uint32_t>(normal(random)) + 0x8000) >>
                                      16);
  });
}

}  // namespace warptape::testing
