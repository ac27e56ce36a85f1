#include "inspect/array_export.h"

#include <algorithm>
#include <set>

#include "formats/npy.h"
#include "formats/parallel.h"
#include "formats/whole_file.h"

namespace warptape {
namespace {

// Gives the file's bytes for a run of whole elements, the first of which has that index.
using Encoder = std::function<Bytes(Bytes elements, std::uint64_t first)>;

// Reads and encodes on all cores, a few blocks at a time.
void WriteArray(const Array& array, ByteView header, const Encoder& encode,
                const std::filesystem::path& path, Overwrite overwrite) {
  const std::uint64_t step = std::max<std::uint64_t>(1, 2 * kChunkSize / array.type.size);
  WriteWhole(path, overwrite, [&](File file) {
    file.Append(header);
    std::vector<Bytes> blocks(64);
    for (std::uint64_t done = 0; done < array.count; done += blocks.size() * step) {
      blocks.resize(std::min<std::uint64_t>(blocks.size(), (array.count - done + step - 1) / step));
      ParallelFor(blocks.size(), 1, [&](std::size_t i) {
        const std::uint64_t first = done + (i * step);
        blocks[i].resize(std::min(step, array.count - first) * array.type.size);
        array.contents.MustRead(array.start + (first * array.type.size), blocks[i]);
        if (encode) blocks[i] = encode(std::move(blocks[i]), first);
      });
      for (const Bytes& block : blocks) file.Append(block);
    }
    file.Close();
  });
}

// Debug information can give two fields one name, or none.
std::vector<std::string> DistinctNames(const ElementType& type) {
  std::vector<std::string> names;
  std::set<std::string> taken{""};
  for (const Field& field : type.fields) {
    std::string name = field.name;
    while (!taken.insert(name).second) name += fmt::format("_{}", names.size());
    names.push_back(name);
  }
  return names;
}

Scalar InNpy(Scalar scalar) {
  if (scalar == Scalar::kPointer) return Scalar::kU64;
  return NpyHasType(NameOf(scalar)) ? scalar : Scalar::kF32;
}

// The same, unless a field has to grow, or shares its bytes as in a union. Then it is packed.
ElementType NpyLayout(ElementType type) {
  bool packed = WidenedInNpy(type).has_value();
  std::size_t end = 0;
  for (const Field& field : type.fields) {
    packed |= field.offset < end;
    end = field.offset + SizeOf(field.scalar);
  }
  if (packed) type.size = 0;
  for (Field& field : type.fields) {
    field.scalar = InNpy(field.scalar);
    if (packed) field.offset = std::exchange(type.size, type.size + SizeOf(field.scalar));
  }
  return type;
}

Bytes Repack(const ElementType& from, const ElementType& to, ByteView elements) {
  const std::size_t count = elements.size() / from.size;
  Bytes out(count * to.size);
  for (std::size_t f = 0; f < from.fields.size(); ++f) {
    const Scalar scalar = from.fields[f].scalar;
    const std::size_t size = SizeOf(to.fields[f].scalar);
    const bool widens = size != SizeOf(scalar);
    for (std::size_t i = 0; i < count; ++i) {
      const ByteView value = elements.subspan((i * from.size) + from.fields[f].offset);
      const auto wide = widens ? static_cast<float>(LoadFloat(scalar, value)) : 0;
      std::memcpy(&out[(i * to.size) + to.fields[f].offset],
                  (widens ? BytesOf(wide) : value).data(), size);
    }
  }
  return out;
}

Bytes NpyHeaderOf(const ElementType& layout, const Shape& shape) {
  if (layout.is_scalar()) return EncodeNpyHeader(NameOf(layout.scalar()), shape);
  if (layout.name == "c64" || layout.name == "c128") return EncodeNpyHeader(layout.name, shape);
  const std::vector<std::string> names = DistinctNames(layout);
  std::vector<NpyField> fields;
  for (const Field& field : layout.fields) {
    fields.push_back({names[fields.size()], NameOf(field.scalar), field.offset});
  }
  return EncodeNpyHeader(fields, layout.size, shape);
}

// A spreadsheet would run a cell that starts as a formula does.
std::string CsvCell(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell.find_first_of(",\"\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

}  // namespace

std::optional<Scalar> WidenedInNpy(const ElementType& type) {
  for (const Field& field : type.fields) {
    if (SizeOf(InNpy(field.scalar)) != SizeOf(field.scalar)) return field.scalar;
  }
  return {};
}

void ExportNpy(const Array& array, const std::filesystem::path& path, Overwrite overwrite) {
  const ElementType layout = NpyLayout(array.type);
  Encoder repack;
  if (WidenedInNpy(array.type) || layout.size != array.type.size ||
      !std::ranges::equal(layout.fields, array.type.fields, {}, &Field::offset, &Field::offset)) {
    repack = [&](const Bytes& elements, std::uint64_t) {
      return Repack(array.type, layout, elements);
    };
  }
  const Shape shape = array.shape.empty() ? Shape{array.count} : array.shape;
  WriteArray(array, NpyHeaderOf(layout, shape), repack, path, overwrite);
}

void ExportRaw(const Array& array, const std::filesystem::path& path, Overwrite overwrite) {
  WriteArray(array, {}, {}, path, overwrite);
}

void ExportCsv(const Array& array, const std::filesystem::path& path, Overwrite overwrite) {
  const ElementType& type = array.type;
  std::string header;
  if (!type.is_scalar()) {
    for (const std::string& name : DistinctNames(type)) header += CsvCell(name) + ',';
    header.back() = '\n';
  }
  const std::uint64_t per_line =
      type.is_scalar() && array.shape.size() > 1 ? array.shape.back() : 1;
  const auto encode = [&](const Bytes& elements, std::uint64_t index) {
    Bytes text;
    for (std::size_t at = 0; at < elements.size(); at += type.size) {
      for (const Field& field : type.fields) {
        const ByteView value = ByteView(elements).subspan(at + field.offset);
        Append(text, AsBytes(FormatScalar(field.scalar, value)));
        text.push_back(std::byte{','});
      }
      if (++index % per_line == 0) text.back() = std::byte{'\n'};
    }
    return text;
  };
  WriteArray(array, AsBytes(header), encode, path, overwrite);
}

}  // namespace warptape
