// What one cubin, or one text of PTX, defines.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formats/elf.h"
#include "formats/fingerprint.h"

namespace warptape {

struct ModuleGlobal {
  std::string name;
  bool constant = false;

  friend bool operator==(const ModuleGlobal&, const ModuleGlobal&) = default;
};

class CodeImage {
 public:
  // Throws kDamaged.
  explicit CodeImage(Bytes bytes);
  CodeImage(const CodeImage&) = delete;
  CodeImage& operator=(const CodeImage&) = delete;

  [[nodiscard]] ByteView bytes() const { return bytes_; }
  // Names a kernel's instructions and those of all that it calls. Nothing, where it is not here.
  [[nodiscard]] std::optional<Fingerprint> CodeOf(std::string_view kernel) const;
  // The program's variables, without what the compiler keeps for itself.
  [[nodiscard]] std::vector<ModuleGlobal> Globals() const;
  // Whether it holds or refers to that function of the CUDA runtime, such as "malloc".
  [[nodiscard]] bool Uses(std::string_view function) const;

 private:
  Bytes bytes_;
  std::optional<Elf> elf_;
  std::vector<Elf::Symbol> symbols_;
  std::unordered_map<std::string_view, std::uint32_t> section_of_function_;
};

}  // namespace warptape
