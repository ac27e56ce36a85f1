// Changes a tape beneath its checksums and its compression, which no blind mutation gets past. The
// result is a tape again, so `warptape` itself can be run on whatever a fuzzer finds.
#pragma once

#include <cstdint>

#include "formats/bytes.h"

namespace warptape::testing {

[[nodiscard]] Bytes MutateTape(ByteView tape, unsigned seed);

// Returns from LLVMFuzzerCustomMutator: `data` becomes `mutated`, if that fits.
[[nodiscard]] std::size_t Deliver(ByteView mutated, std::uint8_t* data, std::size_t size,
                                  std::size_t most);

}  // namespace warptape::testing
