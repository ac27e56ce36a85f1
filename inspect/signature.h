// What a kernel's demangled name says about it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/record.h"
#include "inspect/element_type.h"

namespace warptape {

struct Parameter {
  // Its place in Launch.arguments.
  std::size_t offset = 0;
  std::size_t size = 0;
  // As the signature spells it. Empty where there is none, as for `extern "C"`.
  std::string declared;
  bool is_pointer = false;
  bool is_const = false;
  // Of the value, or of what the pointer points to. A vector such as float4 counts as its parts.
  std::optional<ElementType> type;

  // Only from debug information: its name in the source, a struct's fields, and by their offsets,
  // what the struct's pointers point to.
  std::string name;
  std::optional<ElementType> layout;
  std::map<std::size_t, ElementType> member_types;

  // What the pointer at that offset in it points to, or null.
  [[nodiscard]] const ElementType* Pointee(std::size_t at) const {
    if (is_pointer) return type ? &*type : nullptr;
    const auto member = member_types.find(at);
    return member == member_types.end() ? nullptr : &member->second;
  }

  // Whether it can hold padding: bytes that differ between runs and mean nothing.
  [[nodiscard]] bool is_aggregate() const {
    return !is_pointer && !type && (size > 8 || !declared.empty());
  }
};

// For a C++ type that holds plain numbers, such as "float4" or "c10::Half".
[[nodiscard]] std::optional<ElementType> TypeNamed(std::string_view name);

// Without the parts that change with the build folder, the library version or the architecture.
[[nodiscard]] std::string StableName(std::string_view name);

struct Signature {
  Signature() = default;
  explicit Signature(schema::Kernel::Reader kernel);

  std::string name;
  // Without return type, namespaces, template arguments and parameters.
  std::string short_name;
  std::vector<Parameter> parameters;
};

// The launch's bytes for one parameter. Throws kDamaged.
inline ByteView ValueOf(const Parameter& parameter, ByteView arguments) {
  return Slice(arguments, parameter.offset, parameter.size);
}

// Calls `visit(position, word)` for each aligned 64-bit word of a parameter that could be an
// address. Positions count from the start of the launch's arguments.
template <typename Visit>
void ForEachWord(const Parameter& parameter, ByteView arguments, Visit visit) {
  if (!parameter.is_pointer && parameter.type && IsFloat(parameter.type->scalar())) return;
  for (std::size_t at = (parameter.offset + 7) / 8 * 8; at + 8 <= parameter.offset + parameter.size;
       at += 8) {
    visit(at, Load<std::uint64_t>(arguments, at));
  }
}

}  // namespace warptape
