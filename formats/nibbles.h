// Halves a plane of floats' top bytes before it is entropy coded, which costs by the byte.
//
// Such a byte is a sign and the top of an exponent, and in one chunk nearly all lie within eight
// steps of the largest. So a sign and three bits say the same, bar a few strays that are listed.
#pragma once

#include <span>

#include "formats/bytes.h"

namespace warptape {

// Fills `nibbles`, of half the plane's size, and appends what else it takes to restore the plane.
// Where there are too many strays, appends nothing and returns false.
[[nodiscard]] bool PackNibbles(ByteView plane, std::span<std::byte> nibbles, Bytes& out);
// Takes what PackNibbles appended off the front of `encoded`. Throws kDamaged.
void UnpackNibbles(ByteView nibbles, ByteView& encoded, std::span<std::byte> plane);

}  // namespace warptape
