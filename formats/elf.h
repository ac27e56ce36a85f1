// Reads the sections and symbols of a 64-bit ELF file: a cubin, or a host program. libelf was
// rejected since tapes must open on Windows. Every offset is checked; a bad one throws kDamaged.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/bytes.h"

namespace warptape {

class Elf {
 public:
  struct Section {
    std::string_view name;
    std::uint32_t type = 0;
    std::uint32_t link = 0;
    std::uint32_t info = 0;
    ByteView bytes;  // Empty for a section that takes no room in the file.
  };
  struct Symbol {
    std::string_view name;
    std::uint64_t value = 0;
    std::uint64_t size = 0;
    std::uint32_t section = 0;  // 0 for an undefined symbol.
    bool is_function = false;
  };

  [[nodiscard]] static bool Recognises(ByteView bytes);
  // `bytes` must outlive this and all that it returns.
  explicit Elf(ByteView bytes);

  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  [[nodiscard]] std::uint8_t abi_version() const { return Load<std::uint8_t>(bytes_, 8); }
  [[nodiscard]] std::uint32_t flags() const { return Load<std::uint32_t>(bytes_, 48); }

  // The full table where there is one, or else the dynamic one.
  [[nodiscard]] std::vector<Symbol> Symbols() const;
  // The indices in that table of the symbols that a section's relocations name.
  [[nodiscard]] std::vector<std::uint32_t> SymbolsUsedBy(std::uint32_t section) const;

 private:
  ByteView bytes_;
  std::vector<Section> sections_;
};

}  // namespace warptape
