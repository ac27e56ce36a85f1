#include "inspect/debug_types.h"

#include <algorithm>

#include "formats/elf.h"

namespace warptape {
namespace {

using Tag = DwarfEntry::Tag;

// Bounds on a type, which also end a walk through damaged entries that refer to each other.
constexpr int kDeepest = 16;
constexpr std::size_t kMostParts = 1024;
constexpr std::uint64_t kLargestElement = 4096;

std::optional<Scalar> ScalarOf(const DwarfEntry& type) {
  const auto named = [&](char kind) {
    return ScalarNamed(fmt::format("{}{}", kind, 8 * type.size));
  };
  if (type.tag == Tag::kPointer || type.tag == Tag::kReference) return Scalar::kPointer;
  if (type.tag == Tag::kEnumeration) return named('i');
  if (type.tag != Tag::kBase) return {};
  // DWARF's encodings: 2 is boolean, 4 float, 5 and 6 signed, 7 and 8 unsigned.
  if (type.encoding == 2) return Scalar::kBool;
  return named(type.encoding == 4 ? 'f' : type.encoding <= 6 ? 'i' : 'u');
}

class Types {
 public:
  explicit Types(const std::map<std::uint64_t, DwarfEntry>& entries) : entries_(entries) {}

  [[nodiscard]] const DwarfEntry& At(std::uint64_t offset) const {
    static const DwarfEntry kVoid{.name = "void"};
    const auto found = entries_.find(offset);
    return found == entries_.end() ? kVoid : found->second;
  }

  // Without typedefs and qualifiers; with `shape`, without array axes too, which it receives.
  const DwarfEntry& Plain(std::uint64_t offset, bool* is_const, Shape* shape = nullptr) const {
    for (int depth = 0; depth < kDeepest; ++depth, offset = At(offset).type) {
      const Tag tag = At(offset).tag;
      if (tag == Tag::kConst && is_const != nullptr) *is_const = true;
      if (tag == Tag::kArray && shape != nullptr) {
        for (const std::uint64_t axis : At(offset).children) shape->push_back(At(axis).count);
      } else if (tag != Tag::kTypedef && tag != Tag::kConst && tag != Tag::kVolatile &&
                 tag != Tag::kRestrict) {
        break;
      }
    }
    return At(offset);
  }

  // Nothing for unions, bit fields, and types too large to be an element.
  std::optional<ElementType> Element(const DwarfEntry& plain) {
    if (std::optional<ElementType> known = TypeNamed(plain.name)) return known;
    if (const std::optional<Scalar> scalar = ScalarOf(plain)) return ElementType(*scalar);
    ElementType type;
    type.name = plain.name.empty() ? "struct" : plain.name;
    type.size = plain.size;
    type.fields.clear();
    parts_ = 0;
    pointers_.clear();
    if (type.size > kLargestElement || !Flatten(plain, "", 0, 0, type) || type.fields.empty())
      return {};
    return type;
  }

  // `char*` is how programs pass memory of any type.
  std::optional<ElementType> Pointee(const DwarfEntry& pointer, bool* is_const) {
    Shape shape;
    const DwarfEntry& target = Plain(pointer.type, is_const, &shape);
    return target.name == "char" ? std::nullopt : Element(target);
  }

  void Describe(const DwarfEntry& formal, Parameter& parameter) {
    parameter.name = formal.name;
    const DwarfEntry& type = Plain(formal.type, nullptr);
    if (ScalarOf(type) == Scalar::kPointer && parameter.size == 8) {
      parameter.is_pointer = true;
      if (auto pointee = Pointee(type, &parameter.is_const)) parameter.type = std::move(pointee);
      if (parameter.declared.empty()) {
        parameter.declared =
            Plain(type.type, nullptr).name + (parameter.is_const ? " const*" : "*");
      }
      return;
    }
    if (parameter.declared.empty()) parameter.declared = type.name;
    const std::optional<ElementType> element = Element(type);
    if (parameter.type || !element || element->size != parameter.size) return;
    (ScalarOf(type) ? parameter.type : parameter.layout) = element;
    for (const auto& [offset, pointer] : std::exchange(pointers_, {})) {
      if (auto pointee = Pointee(*pointer, nullptr)) parameter.member_types[offset] = *pointee;
    }
  }

 private:
  bool Flatten(const DwarfEntry& plain, const std::string& name, std::uint64_t offset, int depth,
               ElementType& out) {
    if (depth > kDeepest || ++parts_ > kMostParts) return false;
    // Such as __half, which is a struct around an integer.
    const std::optional<ElementType> known = TypeNamed(plain.name);
    const std::optional<Scalar> scalar = known && known->is_scalar() && known->size == plain.size
                                             ? known->scalar()
                                             : ScalarOf(plain);
    if (scalar) {
      if (scalar == Scalar::kPointer) pointers_[offset] = &plain;
      out.fields.push_back({.name = name, .scalar = *scalar, .offset = offset});
      return offset < out.size && SizeOf(*scalar) <= out.size - offset;
    }
    if (plain.tag != Tag::kStruct && plain.tag != Tag::kClass) return false;
    for (const std::uint64_t child : plain.children) {
      const DwarfEntry& member = At(child);
      if (member.bit_field) return false;
      if ((member.tag != Tag::kMember && member.tag != Tag::kInheritance) || !member.offset)
        continue;
      Shape shape;
      const DwarfEntry& type = Plain(member.type, nullptr, &shape);
      const std::uint64_t stride = ScalarOf(type) == Scalar::kPointer ? 8 : type.size;
      const std::string path =
          name + (name.empty() || member.name.empty() ? "" : ".") + member.name;
      for (std::uint64_t i = 0; i < ElementCount(shape); ++i) {
        if (!Flatten(type, shape.empty() ? path : path + FormatIndex(i, shape),
                     offset + *member.offset + (i * stride), depth + 1, out)) {
          return false;
        }
      }
    }
    return true;
  }

  const std::map<std::uint64_t, DwarfEntry>& entries_;
  // Of the struct that was flattened last.
  std::size_t parts_ = 0;
  std::map<std::uint64_t, const DwarfEntry*> pointers_;
};

}  // namespace

const DebugTypes::Module& DebugTypes::Load(std::uint32_t id) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, added] = modules_.try_emplace(id);
  Module& module = entry->second;
  const auto stored = tape_.definitions().modules.find(id);
  Bytes image;
  if (!added || stored == tape_.definitions().modules.end() ||
      tape_.Read(stored->second.getImage(), image) || !Elf::Recognises(image)) {
    return module;
  }
  try {
    const Elf elf(image);
    module.entries = ReadDwarf(elf.Contents(".debug_info"), elf.Contents(".debug_abbrev"));
  } catch (const Error&) {
    // The tape is sound, and another compiler's DWARF costs only these types: they get inferred.
    return module;
  }
  for (const auto& [offset, item] : module.entries) {
    if (!item.symbol.empty()) module.symbols.emplace(item.symbol, &item);
  }
  return module;
}

Signature DebugTypes::SignatureOf(schema::Kernel::Reader kernel) {
  Signature signature(kernel);
  const Module& module = Load(kernel.getModule());
  const auto function = module.symbols.find(AsText(kernel.getMangledName()));
  if (function == module.symbols.end()) return signature;
  Types types(module.entries);
  std::vector<const DwarfEntry*> formals;
  for (const std::uint64_t child : function->second->children) {
    if (types.At(child).tag == Tag::kParameter) formals.push_back(&types.At(child));
  }
  if (formals.size() != signature.parameters.size()) return signature;
  for (std::size_t i = 0; i < formals.size(); ++i)
    types.Describe(*formals[i], signature.parameters[i]);
  return signature;
}

std::optional<ElementType> DebugTypes::TypeOf(schema::Buffer::Reader buffer, Shape& shape) {
  for (const std::uint64_t extent : buffer.getShape()) shape.push_back(extent);
  if (buffer.getElementType().size() != 0)
    return ElementType::Parse(AsText(buffer.getElementType()));
  if (buffer.getModule() == 0) return {};
  const Module& module = Load(buffer.getModule());
  const auto variable = module.symbols.find(AsText(buffer.getName()));
  if (variable == module.symbols.end() || variable->second->tag != Tag::kVariable) return {};
  Types types(module.entries);
  return types.Element(types.Plain(variable->second->type, nullptr, &shape));
}

}  // namespace warptape
