// Reads the sections and symbols of a 64-bit ELF file: a cubin, or a host program. libelf was
// rejected since tapes must open on Windows. Every offset is checked; a bad one throws kDamaged.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "formats/bytes.h"

namespace warptape {

struct ElfSectionHeader {
  std::uint32_t name;
  std::uint32_t type;
  std::uint64_t flags;
  std::uint64_t address;
  std::uint64_t offset;
  std::uint64_t size;
  std::uint32_t link;
  std::uint32_t info;
  std::uint64_t alignment;
  std::uint64_t entry_size;
};

struct ElfSectionTable {
  using Read = std::function<void(std::uint64_t offset, std::span<std::byte> out)>;
  ElfSectionTable(std::uint64_t file_size, const Read& read);

  std::vector<ElfSectionHeader> headers;
  std::uint32_t names = 0;  // The section that holds their names.
};

class Elf {
 public:
  struct Section {
    std::string_view name;
    std::uint32_t type = 0;
    std::uint32_t link = 0;
    std::uint32_t info = 0;
    std::uint64_t size = 0;
    ByteView bytes;  // Empty for a section that takes no room in the file.
  };
  struct Symbol {
    std::string_view name;
    std::uint64_t value = 0;
    std::uint64_t size = 0;
    std::uint32_t section = 0;  // 0 for an undefined symbol.
    bool is_function = false;
  };

  struct Relocation {
    std::uint64_t offset = 0;
    std::uint32_t type = 0;
    std::uint32_t symbol = 0;
    std::optional<std::uint64_t> addend;  // Without one, the section's own bytes hold it.
  };

  [[nodiscard]] static bool Recognises(ByteView bytes);
  // `bytes` must outlive this and all that it returns.
  explicit Elf(ByteView bytes);

  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  [[nodiscard]] std::uint8_t abi_version() const { return Load<std::uint8_t>(bytes_, 8); }
  [[nodiscard]] std::uint32_t flags() const { return Load<std::uint32_t>(bytes_, 48); }

  // Null, and empty, where there is no section of that name.
  [[nodiscard]] const Section* Find(std::string_view name) const;
  [[nodiscard]] ByteView Contents(std::string_view name) const;
  [[nodiscard]] std::vector<Relocation> RelocationsOf(std::uint32_t section) const;

  // The full table where there is one, or else the dynamic one.
  [[nodiscard]] std::vector<Symbol> Symbols() const;
  // The indices in that table of the symbols that a section's relocations name.
  [[nodiscard]] std::vector<std::uint32_t> SymbolsUsedBy(std::uint32_t section) const;

 private:
  ByteView bytes_;
  std::vector<Section> sections_;
  std::multimap<std::uint32_t, std::size_t> relocations_;  // From a section to its tables.
};

}  // namespace warptape
