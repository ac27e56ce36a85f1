#include "formats/fingerprint.h"

#include <xxhash.h>

#include <array>

namespace warptape {

Fingerprint FingerprintOf(std::span<const std::byte> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {.low = hash.low64, .high = hash.high64};
}

std::span<const std::byte> ZeroChunk() {
  static const std::array<std::byte, kChunkSize> kZeros{};
  return kZeros;
}

Fingerprint ZeroChunkFingerprint() {
  static const Fingerprint kPrint = FingerprintOf(ZeroChunk());
  return kPrint;
}

}  // namespace warptape
