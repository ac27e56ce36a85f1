#include "inspect/scalar.h"

#include <array>
#include <cmath>

#include "formats/ids.h"

namespace warptape {
namespace {

struct Description {
  std::string_view name;
  std::size_t size;
};

// In the order of the enumeration.
constexpr std::array<Description, 16> kScalars{{{"bool", 1},
                                                {"u8", 1},
                                                {"u16", 2},
                                                {"u32", 4},
                                                {"u64", 8},
                                                {"ptr", 8},
                                                {"i8", 1},
                                                {"i16", 2},
                                                {"i32", 4},
                                                {"i64", 8},
                                                {"f8e4m3", 1},
                                                {"f8e5m2", 1},
                                                {"f16", 2},
                                                {"bf16", 2},
                                                {"f32", 4},
                                                {"f64", 8}}};

}  // namespace

std::size_t SizeOf(Scalar scalar) { return kScalars[Number(scalar)].size; }
std::string_view NameOf(Scalar scalar) { return kScalars[Number(scalar)].name; }

std::optional<Scalar> ScalarNamed(std::string_view name) {
  for (std::size_t i = 0; i < kScalars.size(); ++i) {
    if (kScalars[i].name == name) return static_cast<Scalar>(i);
  }
  return {};
}

double Epsilon(Scalar scalar) {
  return WithFloatFormat(scalar, []<typename Format>(Format) {
    return 1 / static_cast<double>(Format::kSmallestNormal);
  });
}

std::uint64_t LoadBits(Scalar scalar, ByteView bytes) {
  const std::size_t size = SizeOf(scalar);
  std::uint64_t bits = 0;
  std::memcpy(&bits, Slice(bytes, 0, size).data(), size);
  if (!IsSignedInteger(scalar)) return bits;
  const std::size_t unused = 64 - (8 * size);
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(bits << unused) >> unused);
}

double LoadFloat(Scalar scalar, ByteView bytes) {
  return WithFloatFormat(scalar, [&]<typename Format>(Format) -> double {
    const typename Format::Wide bits = Load<typename Format::Bits>(bytes);
    if (Format::IsNan(bits)) return std::numeric_limits<double>::quiet_NaN();
    if (Format::Magnitude(bits) < Format::kFirstSpecial) return Format::Finite(bits);
    return (bits & Format::kSign) != 0 ? -HUGE_VAL : HUGE_VAL;
  });
}

std::string FormatScalar(Scalar scalar, ByteView bytes) {
  if (scalar == Scalar::kF64) return fmt::format("{}", LoadFloat(scalar, bytes));
  if (IsFloat(scalar)) return fmt::format("{}", static_cast<float>(LoadFloat(scalar, bytes)));
  const std::uint64_t bits = LoadBits(scalar, bytes);
  if (scalar == Scalar::kPointer) return fmt::format("{:#x}", bits);
  return IsSignedInteger(scalar) ? std::to_string(static_cast<std::int64_t>(bits))
                                 : std::to_string(bits);
}

}  // namespace warptape
