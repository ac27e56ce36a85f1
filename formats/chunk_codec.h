// Compresses one chunk so that it can be read alone.
//
// Dense floats barely compress as they are: only the bytes that hold exponents are predictable.
// So a chunk is split into byte planes, and each is coded for what it holds. Plain zstd was
// rejected: it gains half as much, and spends its time seeking matches that are not there.
#pragma once

#include <cstdint>
#include <span>

#include "formats/bytes.h"

namespace warptape {

enum class Content : std::uint8_t {
  kMemory,  // Probably an array of numbers.
  kFile,    // Machine code or text.
};

// Both are safe to call from any thread.
void EncodeChunk(ByteView chunk, Content content, Bytes& out);
// Returns the part of `out` that the chunk filled. Throws kDamaged.
std::span<std::byte> DecodeChunk(ByteView encoded, std::span<std::byte> out);

}  // namespace warptape
