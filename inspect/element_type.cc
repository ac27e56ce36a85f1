#include "inspect/element_type.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "inspect/text.h"

namespace warptape {
namespace {

// Keeps an element far smaller than a chunk.
constexpr std::size_t kMostFields = 512;

Scalar ParseScalar(std::string_view name) {
  if (const std::optional<Scalar> scalar = ScalarNamed(name)) return *scalar;
  throw Error(ErrorKind::kUsage,
              "'{}' is not a type. Use f64, f32, f16, bf16, f8e4m3, f8e5m2, i8 to i64, u8 to u64, "
              "bool, ptr, c64, c128, or a struct such as {{x:f32,id:i32}}.",
              name);
}

std::size_t RoundUp(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

ElementType ParseStruct(std::string_view name, std::string_view members) {
  ElementType type;
  type.name = name;
  type.fields.clear();
  type.size = 0;
  std::size_t alignment = 1;
  for (const std::string_view member : Split(members, ',')) {
    const std::size_t colon = member.find(':');
    const Scalar scalar = ParseScalar(Trim(member.substr(colon + 1)));
    const std::size_t offset = RoundUp(type.size, SizeOf(scalar));
    type.fields.push_back({.name = colon == std::string_view::npos
                                       ? std::to_string(type.fields.size())
                                       : std::string(Trim(member.substr(0, colon))),
                           .scalar = scalar,
                           .offset = offset});
    type.size = offset + SizeOf(scalar);
    alignment = std::max(alignment, SizeOf(scalar));
  }
  if (type.fields.size() > kMostFields) {
    throw Error(ErrorKind::kUsage, "a struct can have at most {} fields", kMostFields);
  }
  type.size = RoundUp(type.size, alignment);
  return type;
}

}  // namespace

ElementType ElementType::Parse(std::string_view text) {
  if (text == "c64") return ParseStruct(text, "re:f32,im:f32");
  if (text == "c128") return ParseStruct(text, "re:f64,im:f64");
  if (text.starts_with('{') && text.ends_with('}')) {
    return ParseStruct(text, text.substr(1, text.size() - 2));
  }
  return ElementType(ParseScalar(text));
}

std::string ElementType::Format(ByteView element) const {
  if (is_scalar()) return FormatScalar(scalar(), element);
  std::vector<std::string> parts;
  parts.reserve(fields.size());
  for (const Field& field : fields) {
    parts.push_back(field.name + "=" + FormatScalar(field.scalar, element.subspan(field.offset)));
  }
  return fmt::format("{{{}}}", fmt::join(parts, ", "));
}

std::string FormatIndex(std::uint64_t index, const Shape& shape) {
  if (shape.size() < 2 || index >= ElementCount(shape)) return fmt::format("[{}]", index);
  Shape place(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    place[axis] = index % shape[axis];
  }
  return fmt::format("[{}]", fmt::join(place, ","));
}

std::uint64_t ElementCount(const Shape& shape) {
  std::uint64_t count = 1;
  for (const std::uint64_t extent : shape) {
    if (__builtin_mul_overflow(count, extent, &count)) {
      throw Error(ErrorKind::kUsage, "the shape {} is too large", fmt::join(shape, ","));
    }
  }
  return count;
}

}  // namespace warptape
