#include "formats/checksum.h"

#include <xxhash.h>

namespace warptape {

std::uint64_t ChecksumWithAvx2(const void* bytes, std::size_t size);

std::uint64_t Checksum(std::span<const std::byte> bytes) {
#ifdef WARPTAPE_AVX2
  if (__builtin_cpu_supports("avx2")) return ChecksumWithAvx2(bytes.data(), bytes.size());
#endif
  return XXH3_64bits(bytes.data(), bytes.size());
}

}  // namespace warptape
