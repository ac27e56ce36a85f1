#include "formats/chunk_codec.h"

#include <algorithm>
#include <array>
#include <type_traits>

#include "formats/compression.h"
#include "formats/fingerprint.h"
#include "formats/for_each_cpu.h"
#include "formats/nibbles.h"

namespace warptape {
namespace {

constexpr std::size_t kMaxPlanes = 8;
// Below this, the planes' own headers cost more than splitting saves.
constexpr std::size_t kSmallestSplit = 4096;
// Below this, a table of codes saves a few bytes, and takes longer to read than all else.
constexpr std::size_t kSmallestCoded = 512;

// Added to the number of planes where the last is stored as nibbles.
constexpr std::uint8_t kNibbles = 0x10;

struct Layout {
  std::size_t planes = 1;
  std::array<Effort, kMaxPlanes> effort{Effort::kThorough};
};

// Samples which bytes of each 8-byte word are as good as random. Their period is the element size.
Layout ChooseLayout(ByteView chunk, Content content) {
  if (content == Content::kFile) return {};
  if (chunk.size() < kSmallestCoded) return {.effort = {Effort::kRepeatsOnly}};
  if (chunk.size() < kSmallestSplit) return {};
  constexpr std::size_t kSamples = 256;
  // Uniform bytes give kSamples² / 512 equal pairs on average, with a deviation near 11.
  constexpr std::size_t kMostPairsInNoise = 192;
  // A few runs, since scattered samples would each wait for memory.
  constexpr std::size_t kRuns = 4;
  std::array<std::array<std::array<std::uint8_t, kMaxPlanes>, kSamples / kRuns>, kRuns> runs{};
  for (std::size_t run = 0; run < kRuns; ++run) {
    std::memcpy(&runs[run], &chunk[run * (chunk.size() / kRuns / kMaxPlanes) * kMaxPlanes],
                sizeof runs[run]);
  }
  std::array<std::size_t, kMaxPlanes> pairs{};
  std::array<std::array<std::uint8_t, 256>, kMaxPlanes> counts{};
  for (const auto& run : runs) {
    for (const auto& word : run) {
      for (std::size_t i = 0; i < kMaxPlanes; ++i) pairs[i] += counts[i][word[i]]++;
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

WARPTAPE_FOR_EACH_CPU void SplitPlanes(std::size_t planes, ByteView chunk, std::byte* to) {
  // The chunk comes straight from the GPU, and the hardware stops prefetching at each page's end.
  constexpr std::size_t kStep = 1024;
  constexpr std::size_t kAhead = 4096;
  for (std::size_t at = 0; at < chunk.size(); at += kStep) {
    for (std::size_t line = at + kAhead; line < std::min(at + kAhead + kStep, chunk.size());
         line += 64) {
      __builtin_prefetch(&chunk[line]);
    }
    const std::size_t size = std::min(kStep, chunk.size() - at);
    WithConstant(planes, [&](auto n) { Split<n>(&chunk[at], size / n, to + (at / n)); });
  }
}

WARPTAPE_FOR_EACH_CPU void JoinPlanes(std::size_t planes,
                                      const std::array<const std::byte*, kMaxPlanes>& from,
                                      std::span<std::byte> chunk) {
  WithConstant(planes, [&](auto n) { Join<n>(from, chunk.size() / n, chunk.data()); });
}

std::span<std::byte> Scratch() {
  thread_local Bytes scratch(kChunkSize);
  return scratch;
}

std::span<std::byte> RoomForNibbles(std::size_t length) {
  thread_local Bytes room(kChunkSize / 4);
  return std::span(room).first(length / 2);
}

void AppendPlane(ByteView stored, Bytes& out) {
  Append(out, BytesOf(static_cast<std::uint32_t>(stored.size())));
  Append(out, stored);
}

void EncodePlane(ByteView plane, Effort effort, Bytes& out) {
  // Stored as it is, a plane also decodes at no cost, which is worth more than the last per cent.
  const std::size_t limit = plane.size() - (plane.size() / 64);
  AppendPlane(CompressBelow(plane, effort, limit).value_or(plane), out);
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
  const std::size_t planes_at = out.size();
  Append(out, BytesOf(static_cast<std::uint8_t>(layout.planes)));
  if (layout.planes == 1) return EncodePlane(chunk, layout.effort[0], out);

  const std::size_t length = chunk.size() / layout.planes;
  const std::span<std::byte> split = Scratch();
  SplitPlanes(layout.planes, chunk, split.data());
  const auto plane = [&](std::size_t p) {
    return split.subspan(p * (kChunkSize / layout.planes), length);
  };
  // The last plane holds the exponents. Unless they repeat, the noise beside them will not either.
  thread_local Bytes last;
  thread_local Bytes strays;
  last.clear();
  strays.clear();
  ByteView top = plane(layout.planes - 1);
  // Where every byte is noise, or none, these are not dense floats.
  const bool floats = layout.effort[0] != layout.effort[layout.planes - 1];
  if (floats && PackNibbles(top, RoomForNibbles(length), strays)) {
    top = RoomForNibbles(length);
    out[planes_at] |= std::byte{kNibbles};
  }
  EncodePlane(top, layout.effort[layout.planes - 1], last);
  const bool regular = last.size() < length / 4;
  for (std::size_t p = 0; p + 1 < layout.planes; ++p) {
    if (layout.effort[p] == Effort::kRepeatsOnly && !regular) {
      AppendPlane(plane(p), out);
    } else {
      EncodePlane(plane(p), layout.effort[p], out);
    }
  }
  Append(out, last);
  Append(out, strays);
  Append(out, chunk.subspan(length * layout.planes));
}

std::span<std::byte> DecodeChunk(ByteView encoded, std::span<std::byte> out) {
  const auto size = Load<std::uint32_t>(encoded);
  const auto layout = Load<std::uint8_t>(encoded, sizeof size);
  const bool nibbles = (layout & kNibbles) != 0;
  const std::size_t planes = layout & ~kNibbles;
  if (size > std::min(out.size(), kChunkSize) || planes > kMaxPlanes ||
      !std::has_single_bit(planes) || (nibbles && (planes == 1 || size / planes % 2 != 0))) {
    throw Error(ErrorKind::kDamaged, "a chunk's size or layout is wrong");
  }
  encoded = encoded.subspan(sizeof size + sizeof layout);
  out = out.first(size);
  if (planes == 1) {
    const ByteView plane = DecodePlane(encoded, out);
    if (plane.data() != out.data()) std::ranges::copy(plane, out.begin());
    return out;
  }
  const std::size_t length = size / planes;
  std::array<const std::byte*, kMaxPlanes> split{};
  for (std::size_t p = 0; p < planes; ++p) {
    const std::span<std::byte> room = Scratch().subspan(p * length, length);
    if (nibbles && p + 1 == planes) {
      const ByteView packed = DecodePlane(encoded, RoomForNibbles(length));
      UnpackNibbles(packed, encoded, room);
      split[p] = room.data();
    } else {
      split[p] = DecodePlane(encoded, room).data();
    }
  }
  JoinPlanes(planes, split, out);
  std::ranges::copy(Slice(encoded, 0, size % planes), out.last(size % planes).begin());
  return out;
}

}  // namespace warptape
