// The number types that device memory holds.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "formats/bytes.h"

namespace warptape {

enum class Scalar : std::uint8_t {
  kBool,
  kU8,
  kU16,
  kU32,
  kU64,
  kPointer,
  kI8,
  kI16,
  kI32,
  kI64,
  kE4M3,
  kE5M2,
  kF16,
  kBf16,
  kF32,
  kF64,
};

constexpr bool IsFloat(Scalar scalar) { return scalar >= Scalar::kE4M3; }
constexpr bool IsSignedInteger(Scalar scalar) { return scalar >= Scalar::kI8 && !IsFloat(scalar); }
[[nodiscard]] std::size_t SizeOf(Scalar scalar);
[[nodiscard]] std::string_view NameOf(Scalar scalar);
[[nodiscard]] std::optional<Scalar> ScalarNamed(std::string_view name);
// The distance from 1 to the next value of a float type.
[[nodiscard]] double Epsilon(Scalar scalar);

// A sign, an exponent and `kMantissa` bits. All of it is free of branches, so that loops vectorise.
template <typename Unsigned, int kMantissa, bool kHasInfinity = true>
struct FloatFormat {
  using Bits = Unsigned;
  using Real = std::conditional_t<sizeof(Bits) == 8, double, float>;
  using Wide = std::conditional_t<sizeof(Bits) == 8, std::uint64_t, std::uint32_t>;

  static constexpr int kWidth = 8 * sizeof(Bits);
  static constexpr Wide kSign = Wide{1} << (kWidth - 1);
  static constexpr Wide kSmallestNormal = Wide{1} << kMantissa;
  // Magnitudes from here up are infinite or NaN.
  static constexpr Wide kFirstSpecial = kSign - (kHasInfinity ? kSmallestNormal : 1);

  static Wide Magnitude(Wide bits) { return bits & (kSign - 1); }
  static bool IsNan(Wide bits) { return Magnitude(bits) >= kFirstSpecial + (kHasInfinity ? 1 : 0); }

  // Exact, for a finite value.
  static Real Finite(Wide bits) {
    constexpr int kExponent = kWidth - 1 - kMantissa;
    constexpr int kShift = std::numeric_limits<Real>::digits - 1 - kMantissa;
    if constexpr (kExponent >= 8) {
      return std::bit_cast<Real>(bits << kShift);
    } else {
      // Moves the bits into a float's places, then multiplies to correct the exponent's bias.
      constexpr auto kRebias = std::bit_cast<float>(Wide{255 - (1 << (kExponent - 1))} << 23);
      return std::bit_cast<float>(((bits & kSign) << (32 - kWidth)) | (Magnitude(bits) << kShift)) *
             kRebias;
    }
  }
};

// Calls `visit` with the FloatFormat of a float type.
template <typename Visit>
auto WithFloatFormat(Scalar scalar, Visit visit) {
  switch (scalar) {
    case Scalar::kE4M3:
      return visit(FloatFormat<std::uint8_t, 3, false>{});
    case Scalar::kE5M2:
      return visit(FloatFormat<std::uint8_t, 2>{});
    case Scalar::kF16:
      return visit(FloatFormat<std::uint16_t, 10>{});
    case Scalar::kBf16:
      return visit(FloatFormat<std::uint16_t, 7>{});
    case Scalar::kF32:
      return visit(FloatFormat<std::uint32_t, 23>{});
    default:
      return visit(FloatFormat<std::uint64_t, 52>{});
  }
}

// These read the value at the start of `bytes`. LoadBits extends a signed integer's sign.
[[nodiscard]] std::uint64_t LoadBits(Scalar scalar, ByteView bytes);
[[nodiscard]] double LoadFloat(Scalar scalar, ByteView bytes);
// A float gets the fewest digits that read back as the same f64, or for narrower types, f32.
[[nodiscard]] std::string FormatScalar(Scalar scalar, ByteView bytes);

}  // namespace warptape
