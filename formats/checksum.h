// XXH3-64, which guards every frame.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace warptape {

[[nodiscard]] std::uint64_t Checksum(std::span<const std::byte> bytes);

}  // namespace warptape
