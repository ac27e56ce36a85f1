#include "formats/demangle.h"

#include <cxxabi.h>

#include <charconv>
#include <cstdlib>
#include <memory>

namespace warptape {
namespace {

// Removes a bracketed group from the end of `text`.
void DropGroup(std::string_view& text, char open, char close) {
  for (int depth = 0; !text.empty() && (depth > 0 || text.back() == close); text.remove_suffix(1)) {
    if (text.back() == close) ++depth;
    if (text.back() == open && --depth == 0) return text.remove_suffix(1);
  }
}

// libstdc++ refuses a symbol of over 1,024 bytes, as CUTLASS has them. Their template arguments
// stay mangled, which still tells them apart, and the function gets its name: "ns::scale<IfEvPT_>".
std::string WithMangledArguments(std::string_view symbol) {
  std::string name;
  std::string_view rest = symbol.substr(symbol.starts_with("_ZN") ? 3 : 2);
  while (!rest.starts_with('I') || name.empty()) {
    if (rest.starts_with('L')) rest.remove_prefix(1);  // It is static.
    std::size_t size = 0;
    const char* const begin = std::to_address(rest.begin());
    rest.remove_prefix(std::from_chars(begin, begin + rest.size(), size).ptr - begin);
    if (size == 0 || size > rest.size()) return std::string(symbol);
    name.append(name.empty() ? "" : "::").append(rest.substr(0, size));
    rest.remove_prefix(size);
  }
  return name.append("<").append(rest).append(">");
}

}  // namespace

std::string Demangle(std::string_view symbol) {
  std::string text(symbol);
  // Anything else would be read as the name of a type: "f" as "float".
  if (!symbol.starts_with("_Z")) return text;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(text.c_str(), nullptr, nullptr, nullptr), std::free);
  return demangled ? demangled.get() : WithMangledArguments(symbol);
}

std::string_view FunctionName(std::string_view demangled) {
  DropGroup(demangled, '(', ')');
  DropGroup(demangled, '<', '>');
  return demangled.substr(demangled.find_last_of(": ") + 1);
}

std::string FrameName(std::string_view symbol) {
  constexpr std::size_t kLongest = 512;
  // A function that ptxas has copied into its caller's section is "$caller$callee".
  if (symbol.starts_with('$')) symbol.remove_prefix(symbol.rfind('$') + 1);
  const std::string demangled = Demangle(symbol);
  std::string_view name = demangled;
  if (name.ends_with(") const")) name.remove_suffix(6);
  DropGroup(name, '(', ')');
  if (name.starts_with("void ")) name.remove_prefix(5);
  // nvcc puts a file's static functions in a namespace of its own making.
  if (const std::size_t end = name.find("::");
      name.starts_with("_INTERNAL_") && end != std::string_view::npos) {
    name.remove_prefix(end + 2);
  }
  return std::string(name.substr(0, kLongest)) + (name.size() > kLongest ? "..." : "");
}

}  // namespace warptape
