#include "formats/npy.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "formats/input_limits.h"
#include "formats/scan.h"

namespace warptape {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

struct NpyType {
  std::string_view ours;
  std::string_view numpy;
  std::uint64_t size;
};

constexpr std::array<NpyType, 14> kTypes{{{"bool", "b1", 1},
                                          {"i8", "i1", 1},
                                          {"u8", "u1", 1},
                                          {"i16", "i2", 2},
                                          {"u16", "u2", 2},
                                          {"i32", "i4", 4},
                                          {"u32", "u4", 4},
                                          {"i64", "i8", 8},
                                          {"u64", "u8", 8},
                                          {"f16", "f2", 2},
                                          {"f32", "f4", 4},
                                          {"f64", "f8", 8},
                                          {"c64", "c8", 8},
                                          {"c128", "c16", 16}}};

Error BadHeader(const File& file) {
  return {ErrorKind::kDamaged, "{} is damaged: its .npy header cannot be read", file.name()};
}

// What follows `key` and its colon in the header's dictionary.
std::string_view ValueOf(const File& file, std::string_view header, std::string_view key) {
  const std::size_t value = header.find_first_not_of(": ", header.find(':', header.find(key)));
  if (value == std::string_view::npos) throw BadHeader(file);
  return header.substr(value);
}

const NpyType& ParseType(const File& file, std::string_view value) {
  if (value.starts_with('[')) {
    throw Error(ErrorKind::kUsage, "{} holds records. Save each field as an array of its own.",
                file.name());
  }
  const std::string_view text = value.substr(1, value.find(value.front(), 1) - 1);
  if (text.empty()) throw BadHeader(file);
  const auto* type = std::ranges::find(kTypes, text.substr(1), &NpyType::numpy);
  if (type == kTypes.data() + kTypes.size()) {
    throw Error(ErrorKind::kUsage, "{} holds '{}', which is not a GPU's number type", file.name(),
                text);
  }
  if (text.starts_with('>') && type->size > 1) {
    throw Error(ErrorKind::kUsage, "{} is big-endian. Save array.astype('<{}') instead.",
                file.name(), type->numpy);
  }
  return *type;
}

std::vector<std::uint64_t> ParseShape(const File& file, std::string_view value) {
  if (!TakePrefix(value, "(")) throw BadHeader(file);
  for (std::vector<std::uint64_t> shape;;) {
    value.remove_prefix(std::min(value.find_first_not_of(", L"), value.size()));
    if (value.starts_with(')')) return shape;
    const std::optional<std::uint64_t> length = TakeNumber<std::uint64_t>(value);
    if (!length) throw BadHeader(file);
    shape.push_back(*length);
  }
}

const NpyType& TypeNamed(std::string_view name) {
  if (NpyHasType(name)) return *std::ranges::find(kTypes, name, &NpyType::ours);
  throw Error(ErrorKind::kUsage, ".npy has no type for {}. Export it raw, or pass --as.", name);
}

std::string TypeLiteral(std::string_view name) {
  const NpyType& type = TypeNamed(name);
  return fmt::format("'{}{}'", type.size == 1 ? '|' : '<', type.numpy);
}

// fmt escapes as Python does. What it leaves is UTF-8, which takes the format's third version.
std::string NameLiteral(std::string_view name) { return fmt::format("{:?}", name); }

Bytes EncodeHeader(std::string_view type, const std::vector<std::uint64_t>& shape) {
  std::string text = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({}{}), }}", type,
                                 fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  const bool ascii = std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
  const std::size_t begin = ascii ? 10 : 12;
  // The elements start at a multiple of 64.
  text.append(63 - ((begin + text.size()) % 64), ' ');
  text += '\n';
  if (text.size() > limit::kNpyHeader.most) {
    throw Error(ErrorKind::kUsage, "the type and the shape are too long for a .npy header");
  }
  Bytes bytes(begin + text.size());
  const std::array<std::uint16_t, 2> version_and_length{static_cast<std::uint16_t>(ascii ? 1 : 3),
                                                        static_cast<std::uint16_t>(text.size())};
  std::memcpy(bytes.data(), kMagic.data(), kMagic.size());
  std::memcpy(&bytes[kMagic.size()], version_and_length.data(), sizeof version_and_length);
  std::memcpy(&bytes[begin], text.data(), text.size());
  return bytes;
}

}  // namespace

bool NpyHasType(std::string_view type) {
  return std::ranges::count(kTypes, type, &NpyType::ours) != 0;
}

NpyHeader ReadNpyHeader(const File& file) {
  Bytes start(std::min<std::uint64_t>(file.size(), 12 + limit::kNpyHeader.most));
  file.Read(0, start);
  if (!AsText(start).starts_with(kMagic)) {
    throw Error(ErrorKind::kNotOurs, "{} is not a .npy file", file.name());
  }
  if (start.size() < 12) throw BadHeader(file);
  const bool first_version = Load<std::uint8_t>(start, kMagic.size()) == 1;
  const std::size_t begin = first_version ? 10 : 12;
  const std::size_t length =
      first_version ? Load<std::uint16_t>(start, 8) : Load<std::uint32_t>(start, 8);
  limit::kNpyHeader.Check(length, file.name());
  if (length > start.size() - begin) throw BadHeader(file);
  const std::string_view text = AsText(start).substr(begin, length);

  const NpyType& type = ParseType(file, ValueOf(file, text, "descr"));
  NpyHeader header{.type = std::string(type.ours),
                   .shape = ParseShape(file, ValueOf(file, text, "shape")),
                   .data_offset = begin + length,
                   .data_size = type.size};
  if (ValueOf(file, text, "fortran_order").starts_with("True") &&
      std::ranges::count_if(header.shape, [](std::uint64_t n) { return n > 1; }) > 1) {
    throw Error(ErrorKind::kUsage,
                "{} is in Fortran order. Save numpy.ascontiguousarray(array) instead.",
                file.name());
  }
  limit::kAxes.Check(header.shape.size(), file.name());
  for (const std::uint64_t extent : header.shape) {
    if (__builtin_mul_overflow(header.data_size, extent, &header.data_size)) throw BadHeader(file);
  }
  limit::kImportedMemory.Check(header.data_size, file.name());
  if (header.data_size > file.size() - header.data_offset) {
    throw Error(ErrorKind::kDamaged, "{} is cut short: it has {} of its {} bytes of elements",
                file.name(), file.size() - header.data_offset, header.data_size);
  }
  return header;
}

Bytes EncodeNpyHeader(std::string_view type, const std::vector<std::uint64_t>& shape) {
  return EncodeHeader(TypeLiteral(type), shape);
}

Bytes EncodeNpyHeader(const std::vector<NpyField>& fields, std::uint64_t size,
                      const std::vector<std::uint64_t>& shape) {
  std::vector<std::string> parts;
  std::uint64_t end = 0;
  const auto pad_to = [&](std::uint64_t offset) {
    if (offset > end) parts.push_back(fmt::format("('', '|V{}')", offset - end));
  };
  for (const NpyField& field : fields) {
    pad_to(field.offset);
    parts.push_back(fmt::format("({}, {})", NameLiteral(field.name), TypeLiteral(field.type)));
    end = field.offset + TypeNamed(field.type).size;
  }
  pad_to(size);
  return EncodeHeader(fmt::format("[{}]", fmt::join(parts, ", ")), shape);
}

}  // namespace warptape
