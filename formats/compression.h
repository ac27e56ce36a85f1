// zstd, with one context for each thread and effort. Every effort gives a standard zstd frame.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "formats/bytes.h"

namespace warptape {

enum class Effort : std::uint8_t {
  kRepeatsOnly,        // A sparse search for long repeats, for bytes that look random.
  kRepeatsAndEntropy,  // The same search, and Huffman codes for the rest.
  kThorough,           // zstd's own level 1.
};

// The result lasts until this thread's next call.
[[nodiscard]] ByteView Compress(ByteView bytes, Effort effort);
// The same, but gives up as soon as the result cannot be shorter than `limit`.
[[nodiscard]] std::optional<ByteView> CompressBelow(ByteView bytes, Effort effort,
                                                    std::size_t limit);

// Both throw kDamaged. The frame must fill `out` exactly.
[[nodiscard]] std::uint64_t DecompressedSize(ByteView frame);
void Decompress(ByteView frame, std::span<std::byte> out);

}  // namespace warptape
