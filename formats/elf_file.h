// An ELF file on disk, of which only the parts that are asked for are read: libraries and core
// dumps run to gigabytes. All of it throws kDamaged for a wrong offset.
#pragma once

#include <filesystem>
#include <string_view>

#include "formats/elf.h"
#include "formats/file.h"
#include "formats/input_limits.h"

namespace warptape {

class ElfFile {
 public:
  explicit ElfFile(File file);

  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] const std::vector<ElfSectionHeader>& sections() const { return table_.headers; }
  [[nodiscard]] std::uint32_t names_section() const { return table_.names; }
  // The first section of that name, or null.
  [[nodiscard]] const ElfSectionHeader* Find(std::string_view name) const;
  [[nodiscard]] Bytes Read(const ElfSectionHeader& section, const InputLimit& limit) const;

 private:
  File file_;
  ElfSectionTable table_;
};

// Empty where the file has none, is not ELF or cannot be read.
[[nodiscard]] Bytes BuildIdOf(const std::filesystem::path& path);

}  // namespace warptape
