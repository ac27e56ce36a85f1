#include "inspect/compiler_note.h"

#include <algorithm>
#include <array>

#include "formats/elf.h"
#include "formats/error.h"
#include "inspect/text.h"

namespace warptape {
namespace {

// An ELF note, which strings follow. The last five members are offsets into those.
struct Header {
  std::uint32_t owner_size, size, type;
  std::array<char, 12> owner;
  std::uint32_t layout;
  std::uint32_t output, tool, version, branch, options;
};
constexpr std::uint32_t kKnownLayout = 2;

std::optional<CompilerNote> Parse(ByteView section) {
  const auto header = Load<Header>(section);
  if (header.layout != kKnownLayout) return {};
  const auto text = [strings = AsText(section.subspan(sizeof header))](std::size_t offset) {
    const std::string_view rest = strings.substr(std::min(offset, strings.size()));
    return rest.substr(0, rest.find('\0'));
  };
  const std::string_view version = text(header.version);
  CompilerNote note{.version = std::string(version.substr(version.rfind(' ') + 1))};
  for (const std::string_view word : Split(text(header.options), ' ')) {
    if (word.starts_with('-')) {
      note.options.emplace_back(word);
    } else if (!note.options.empty() && !word.empty() && !Contains(word, ".")) {
      note.options.back().append(" ").append(word);
    }
  }
  std::erase_if(note.options, [](const std::string& o) { return Split(o, ' ').front() == "-o"; });
  return note;
}

}  // namespace

std::optional<CompilerNote> CompilerNoteOf(ByteView image) {
  if (!Elf::Recognises(image)) return {};
  try {
    const Elf elf(image);
    const auto found = std::ranges::find(elf.sections(), ".note.nv.tkinfo", &Elf::Section::name);
    return found == elf.sections().end() ? std::nullopt : Parse(found->bytes);
  } catch (const Error&) {
    // The tape is sound, and a strange image costs only this remark.
    return {};
  }
}

}  // namespace warptape
