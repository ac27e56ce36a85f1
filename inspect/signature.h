// What a kernel's demangled name says about it.
#pragma once

#include <cstdint>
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

  // Whether it can hold padding: bytes that differ between runs and mean nothing.
  [[nodiscard]] bool is_aggregate() const {
    return !is_pointer && !type && (size > 8 || !declared.empty());
  }
};

// Without the parts that change with the build folder, the library version or the architecture.
[[nodiscard]] std::string StableName(std::string_view name);

struct Signature {
  Signature() = default;
  explicit Signature(schema::Kernel::Reader kernel);

  std::string name;
  // Without return type, namespaces, template arguments and parameters.
  std::string short_name;
  std::string stable_name;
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
