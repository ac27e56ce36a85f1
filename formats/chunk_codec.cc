#include "formats/chunk_codec.h"

#include <algorithm>
#include <array>
#include <type_traits>

#include "formats/compression.h"
#include "formats/fingerprint.h"

namespace warptape {
namespace {

constexpr std::size_t kMaxPlanes = 8;
// Below this, the planes' own headers cost more than splitting saves.
constexpr std::size_t kSmallestSplit = 4096;

struct Layout {
  std::size_t planes = 1;
  std::array<Effort, kMaxPlanes> effort{Effort::kThorough};
};

// Samples which bytes of each 8-byte word are as good as random. Their period is the element size.
Layout ChooseLayout(ByteView chunk, Content content) {
  if (content == Content::kFile || chunk.size() < kSmallestSplit) return {};
  constexpr std::size_t kSamples = 256;
  // Uniform bytes give kSamples² / 512 equal pairs on average, with a deviation near 11.
  constexpr std::size_t kMostPairsInNoise = 192;
  const std::size_t step = (((chunk.size() / kMaxPlanes / kSamples) - 1) | 1) * kMaxPlanes;
  std::array<std::array<std::uint8_t, 256>, kMaxPlanes> counts{};
  std::array<std::size_t, kMaxPlanes> pairs{};
  for (std::size_t sample = 0; sample < kSamples; ++sample) {
    for (std::size_t i = 0; i < kMaxPlanes; ++i) {
      pairs[i] += counts[i][std::to_integer<std::size_t>(chunk[(sample * step) + i])]++;
    }
  }
  Layout layout;
  std::ranges::transform(pairs, layout.effort.begin(), [](std::size_t count) {
    return count <= kMostPairsInNoise ? Effort::kRepeatsOnly : Effort::kRepeatsAndEntropy;
  });
  // With no noise to go by, guess the commonest element size.
  if (std::ranges::count(layout.effort, Effort::kRepeatsOnly) == 0) layout.planes = 4;
  while (!std::equal(layout.effort.begin() + layout.planes, layout.effort.end(),
                     layout.effort.begin())) {
    layout.planes *= 2;
  }
  return layout;
}

// A plane count known at compile time lets the compiler vectorise the transposes.
template <typename Function>
void WithConstant(std::size_t planes, Function function) {
  if (planes == 2) return function(std::integral_constant<std::size_t, 2>{});
  if (planes == 4) return function(std::integral_constant<std::size_t, 4>{});
  return function(std::integral_constant<std::size_t, kMaxPlanes>{});
}

template <std::size_t kPlanes>
void Split(const std::byte* __restrict from, std::size_t length, std::byte* __restrict to) {
  for (std::size_t i = 0; i < length; ++i) {
    for (std::size_t p = 0; p < kPlanes; ++p) {
      to[(p * (kChunkSize / kPlanes)) + i] = from[(i * kPlanes) + p];
    }
  }
}

template <std::size_t kPlanes>
void Join(std::array<const std::byte*, kMaxPlanes> from, std::size_t length,
          std::byte* __restrict to) {
  for (std::size_t i = 0; i < length; ++i) {
    for (std::size_t p = 0; p < kPlanes; ++p) to[(i * kPlanes) + p] = from[p][i];
  }
}

std::span<std::byte> Scratch() {
  thread_local Bytes scratch(kChunkSize);
  return scratch;
}

void EncodePlane(ByteView plane, Effort effort, Bytes& out) {
  ByteView stored = Compress(plane, effort);
  if (stored.size() >= plane.size()) stored = plane;
  Append(out, BytesOf(static_cast<std::uint32_t>(stored.size())));
  Append(out, stored);
}

// Takes one plane off the front of `encoded`. It is decompressed into `room` if it has to be.
ByteView DecodePlane(ByteView& encoded, std::span<std::byte> room) {
  const ByteView stored = Slice(encoded, sizeof(std::uint32_t), Load<std::uint32_t>(encoded));
  encoded = encoded.subspan(sizeof(std::uint32_t) + stored.size());
  if (stored.size() == room.size()) return stored;
  Decompress(stored, room);
  return room;
}

}  // namespace

void EncodeChunk(ByteView chunk, Content content, Bytes& out) {
  const Layout layout = ChooseLayout(chunk, content);
  Append(out, BytesOf(static_cast<std::uint32_t>(chunk.size())));
  Append(out, BytesOf(static_cast<std::uint8_t>(layout.planes)));
  if (layout.planes == 1) return EncodePlane(chunk, layout.effort[0], out);

  const std::size_t length = chunk.size() / layout.planes;
  const std::span<std::byte> split = Scratch();
  WithConstant(layout.planes, [&](auto n) { Split<n>(chunk.data(), length, split.data()); });
  for (std::size_t p = 0; p < layout.planes; ++p) {
    EncodePlane(split.subspan(p * (kChunkSize / layout.planes), length), layout.effort[p], out);
  }
  Append(out, chunk.subspan(length * layout.planes));
}

std::span<std::byte> DecodeChunk(ByteView encoded, std::span<std::byte> out) {
  const auto size = Load<std::uint32_t>(encoded);
  const auto planes = Load<std::uint8_t>(encoded, sizeof size);
  if (size > std::min(out.size(), kChunkSize) || planes > kMaxPlanes ||
      !std::has_single_bit(planes)) {
    throw Error(ErrorKind::kDamaged, "a chunk's size or layout is wrong");
  }
  encoded = encoded.subspan(sizeof size + sizeof planes);
  out = out.first(size);
  if (planes == 1) {
    const ByteView plane = DecodePlane(encoded, out);
    if (plane.data() != out.data()) std::ranges::copy(plane, out.begin());
    return out;
  }
  const std::size_t length = size / planes;
  std::array<const std::byte*, kMaxPlanes> split{};
  for (std::size_t p = 0; p < planes; ++p) {
    split[p] = DecodePlane(encoded, Scratch().subspan(p * length, length)).data();
  }
  WithConstant(planes, [&](auto n) { Join<n>(split, length, out.data()); });
  std::ranges::copy(Slice(encoded, 0, size % planes), out.last(size % planes).begin());
  return out;
}

}  // namespace warptape
