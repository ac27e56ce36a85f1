#include "formats/elf_file.h"

namespace warptape {

ElfFile::ElfFile(File file)
    : file_(std::move(file)),
      table_(file_.size(),
             [this](std::uint64_t offset, std::span<std::byte> out) { file_.Read(offset, out); }) {}

const ElfSectionHeader* ElfFile::Find(std::string_view name) const {
  if (sections().empty()) return nullptr;
  const Bytes names = Read(sections()[table_.names], limit::kSectionNames);
  const std::string wanted = std::string(name) + '\0';
  for (const ElfSectionHeader& section : sections()) {
    if (section.name < names.size() && AsText(names).substr(section.name).starts_with(wanted)) {
      return &section;
    }
  }
  return nullptr;
}

Bytes ElfFile::Read(const ElfSectionHeader& section, const InputLimit& limit) const {
  limit.Check(section.size);
  if (const std::uint64_t size = file_.size();
      section.offset > size || section.size > size - section.offset) {
    throw Error(ErrorKind::kDamaged, "a section lies past its end");
  }
  Bytes bytes(section.size);
  file_.Read(section.offset, bytes);
  return bytes;
}

Bytes BuildIdOf(const std::filesystem::path& path) {
  try {
    const ElfFile elf(File::Open(path));
    const ElfSectionHeader* section = elf.Find(".note.gnu.build-id");
    if (section == nullptr) return {};
    // Three words, of which the second is the id's size, then "GNU" and the id.
    const Bytes note = elf.Read(*section, {1024, "bytes in a build id"});
    const ByteView id = Slice(note, 16, Load<std::uint32_t>(note, 4));
    return {id.begin(), id.end()};
  } catch (const Error&) {
    return {};
  }
}

}  // namespace warptape
