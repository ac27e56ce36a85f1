// The type of an array's elements: a scalar, a complex number or a struct.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "inspect/scalar.h"

namespace warptape {

struct Field {
  std::string name;
  Scalar scalar = Scalar::kU8;
  std::size_t offset = 0;
};

struct ElementType {
  ElementType() : ElementType(Scalar::kU8) {}
  explicit ElementType(Scalar scalar)
      : name(NameOf(scalar)), fields{{.scalar = scalar}}, size(SizeOf(scalar)) {}

  // Takes "f32", "c64" or "{x:f32,y:f32,id:i64}", which is padded as C would. Throws kUsage.
  static ElementType Parse(std::string_view text);

  [[nodiscard]] bool is_scalar() const { return fields.size() == 1 && size == SizeOf(scalar()); }
  [[nodiscard]] Scalar scalar() const { return fields.front().scalar; }
  [[nodiscard]] std::string Format(ByteView element) const;

  std::string name;
  std::vector<Field> fields;
  std::size_t size;
};

// Row-major. Empty for a flat array.
using Shape = std::vector<std::uint64_t>;

// "[17]", or with a shape that holds the element, "[2,1]".
[[nodiscard]] std::string FormatIndex(std::uint64_t index, const Shape& shape);
// Throws kUsage where the product overflows.
[[nodiscard]] std::uint64_t ElementCount(const Shape& shape);

}  // namespace warptape
