// libxxhash is packaged for the oldest x86-64, where it runs at half the speed. Only this file is
// compiled for AVX2, and it includes nothing that another file might share.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace warptape {

uint64_t ChecksumWithAvx2(const void* bytes, size_t size) { return XXH3_64bits(bytes, size); }

}  // namespace warptape
