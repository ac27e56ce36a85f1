// A tape's Dim3 as a value that can be compared, sorted and formatted.
#pragma once

#include <array>
#include <cstdint>

#include "formats/tape.capnp.h"

namespace warptape {

[[nodiscard]] inline std::array<std::uint32_t, 3> ToArray(schema::Dim3::Reader dim) {
  return {dim.getX(), dim.getY(), dim.getZ()};
}

inline void SetDim3(schema::Dim3::Builder out, const std::array<std::uint32_t, 3>& xyz) {
  out.setX(xyz[0]);
  out.setY(xyz[1]);
  out.setZ(xyz[2]);
}

}  // namespace warptape
