#include "formats/demangle.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "formats/scan.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" int __gcclibcxx_demangle_callback(const char*, void (*)(const char*, std::size_t, void*),
                                             void*);

namespace warptape {
namespace {

// Empty where the library refuses it.
#ifdef WARPTAPE_GCC_DEMANGLER
std::string Expand(const std::string& symbol) {
  // Each of a symbol's references to its own parts can double its length.
  constexpr std::size_t kLongest = std::size_t{1} << 18;
  struct TooLong : std::exception {};
  const auto append = [](const char* part, std::size_t size, void* name) {
    if (static_cast<std::string*>(name)->append(part, size).size() > kLongest) throw TooLong();
  };
  try {
    std::string name;
    return __gcclibcxx_demangle_callback(symbol.c_str(), append, &name) == 0 ? name : "";
  } catch (const TooLong&) {
    return {};
  }
}
#else
std::string Expand(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : "";
}
#endif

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
    TakePrefix(rest, "L");  // It is static.
    const std::size_t size = TakeNumber<std::size_t>(rest).value_or(0);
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
  const std::string name = Expand(text);
  return name.empty() ? WithMangledArguments(symbol) : name;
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
