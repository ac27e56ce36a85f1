#include "formats/nibbles.h"

#include <algorithm>
#include <cstdint>

#include "formats/for_each_cpu.h"

namespace warptape {
namespace {

using Byte = std::uint8_t;

constexpr Byte kSign = 0x80;
constexpr Byte kMagnitude = 0x7f;
constexpr Byte kSteps = 7;
// A stray is its index in 2 bytes, then its value.
constexpr std::size_t kStraySize = 3;

// The nibble of a stray is that of the smallest magnitude, and means nothing.
Byte Pack(Byte value, Byte least) {
  return static_cast<Byte>(((value & kSign) >> 4) |
                           (std::max(static_cast<Byte>(value & kMagnitude), least) - least));
}

Byte Unpack(Byte nibble, Byte least) {
  return static_cast<Byte>(((nibble << 4) & kSign) | (least + (nibble & kSteps)));
}

template <typename Choose>
Byte Extreme(std::span<const Byte> values, Byte extreme, Choose choose) {
  for (const Byte value : values) extreme = choose(extreme, static_cast<Byte>(value & kMagnitude));
  return extreme;
}

}  // namespace

WARPTAPE_FOR_EACH_CPU bool PackNibbles(ByteView plane, std::span<std::byte> nibbles, Bytes& out) {
  constexpr std::size_t kBlock = 256;
  if (plane.size() % kBlock != 0) return false;
  const std::span values(reinterpret_cast<const Byte*>(plane.data()), plane.size());
  const auto least = static_cast<Byte>(
      Extreme(values, kSteps, [](Byte a, Byte b) { return std::max(a, b); }) - kSteps);

  const std::size_t start = out.size();
  std::uint16_t strays = 0;
  out.resize(start + sizeof least + sizeof strays);
  for (std::size_t block = 0; block < values.size(); block += kBlock) {
    const auto smaller = [](Byte a, Byte b) { return std::min(a, b); };
    if (Extreme(values.subspan(block, kBlock), least, smaller) == least) continue;
    for (std::size_t i = block; i < block + kBlock; ++i) {
      if ((values[i] & kMagnitude) >= least) continue;
      // Past this they cost more than coding bytes in pairs saves.
      if (++strays > values.size() / 512) {
        out.resize(start);
        return false;
      }
      Append(out, BytesOf(static_cast<std::uint16_t>(i)));
      out.push_back(plane[i]);
    }
  }
  out[start] = std::byte{least};
  std::memcpy(&out[start + sizeof least], &strays, sizeof strays);

  const std::size_t half = values.size() / 2;
  auto* __restrict to = reinterpret_cast<Byte*>(nibbles.data());
  for (std::size_t i = 0; i < half; ++i) {
    to[i] = static_cast<Byte>(Pack(values[i], least) | (Pack(values[half + i], least) << 4));
  }
  return true;
}

WARPTAPE_FOR_EACH_CPU void UnpackNibbles(ByteView nibbles, ByteView& encoded,
                                         std::span<std::byte> plane) {
  const auto least = Load<Byte>(encoded);
  constexpr std::size_t kHeader = sizeof least + sizeof(std::uint16_t);
  const ByteView strays =
      Slice(encoded, kHeader, kStraySize * Load<std::uint16_t>(encoded, sizeof least));
  encoded = encoded.subspan(kHeader + strays.size());

  const std::size_t half = nibbles.size();
  const auto* __restrict from = reinterpret_cast<const Byte*>(nibbles.data());
  auto* __restrict to = reinterpret_cast<Byte*>(plane.data());
  for (std::size_t i = 0; i < half; ++i) {
    to[i] = Unpack(from[i], least);
    to[half + i] = Unpack(from[i] >> 4, least);
  }
  for (std::size_t at = 0; at < strays.size(); at += kStraySize) {
    const auto index = Load<std::uint16_t>(strays, at);
    if (index >= plane.size()) throw Error(ErrorKind::kDamaged, "a chunk's layout is wrong");
    to[index] = Load<Byte>(strays, at + sizeof index);
  }
}

}  // namespace warptape
