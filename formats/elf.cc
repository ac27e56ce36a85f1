#include "formats/elf.h"

#include <algorithm>

namespace warptape {
namespace {

constexpr std::uint32_t kSymbolTable = 2;
constexpr std::uint32_t kRelocationsWithAddends = 4;
constexpr std::uint32_t kNoBits = 8;
constexpr std::uint32_t kRelocations = 9;
constexpr std::uint32_t kDynamicSymbols = 11;
constexpr std::uint8_t kFunction = 2;

struct SectionHeader {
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

struct SymbolEntry {
  std::uint32_t name;
  std::uint8_t info;
  std::uint8_t other;
  std::uint16_t section;
  std::uint64_t value;
  std::uint64_t size;
};

std::string_view StringAt(ByteView table, std::size_t offset) {
  const std::string_view rest = AsText(table).substr(std::min(offset, table.size()));
  return rest.substr(0, rest.find('\0'));
}

// NVIDIA's own kinds of section may have a size and no bytes, as shared memory does.
ByteView ContentsOf(ByteView file, const SectionHeader& header) {
  const bool fits = header.offset <= file.size() && header.size <= file.size() - header.offset;
  if (header.type == 0 || header.type == kNoBits || (header.type > kDynamicSymbols && !fits)) {
    return {};
  }
  return Slice(file, header.offset, header.size);
}

}  // namespace

bool Elf::Recognises(ByteView bytes) { return AsText(bytes).starts_with("\177ELF\2\1"); }

Elf::Elf(ByteView bytes) : bytes_(bytes) {
  if (!Recognises(bytes)) throw Error(ErrorKind::kNotOurs, "the file is not 64-bit ELF");
  const auto table = Load<std::uint64_t>(bytes, 40);
  if (table == 0) return;
  const auto header = [&](std::uint64_t index) {
    return Load<SectionHeader>(Slice(bytes, table, bytes.size() - table),
                               index * sizeof(SectionHeader));
  };
  // Counts that do not fit 16 bits are kept in the first section's header.
  const auto short_count = Load<std::uint16_t>(bytes, 60);
  const auto short_names = Load<std::uint16_t>(bytes, 62);
  const std::uint64_t count = short_count != 0 ? short_count : header(0).size;
  const ByteView names =
      ContentsOf(bytes, header(short_names != 0xffff ? short_names : header(0).link));
  for (std::uint64_t i = 0; i < count; ++i) {
    const SectionHeader entry = header(i);
    sections_.push_back({.name = StringAt(names, entry.name),
                         .type = entry.type,
                         .link = entry.link,
                         .info = entry.info,
                         .bytes = ContentsOf(bytes, entry)});
  }
}

std::vector<Elf::Symbol> Elf::Symbols() const {
  auto table = std::ranges::find(sections_, kSymbolTable, &Section::type);
  if (table == sections_.end())
    table = std::ranges::find(sections_, kDynamicSymbols, &Section::type);
  if (table == sections_.end() || table->link >= sections_.size()) return {};
  std::vector<Symbol> symbols;
  for (std::size_t at = 0; at < table->bytes.size(); at += sizeof(SymbolEntry)) {
    const auto entry = Load<SymbolEntry>(table->bytes, at);
    symbols.push_back({.name = StringAt(sections_[table->link].bytes, entry.name),
                       .value = entry.value,
                       .size = entry.size,
                       .section = entry.section < sections_.size() ? entry.section : 0U,
                       .is_function = (entry.info & 0xf) == kFunction});
  }
  return symbols;
}

std::vector<std::uint32_t> Elf::SymbolsUsedBy(std::uint32_t section) const {
  std::vector<std::uint32_t> used;
  for (const Section& table : sections_) {
    const bool addends = table.type == kRelocationsWithAddends;
    if ((!addends && table.type != kRelocations) || table.info != section) continue;
    for (std::size_t at = 0; at < table.bytes.size(); at += addends ? 24 : 16) {
      used.push_back(Load<std::uint32_t>(table.bytes, at + 12));
    }
  }
  return used;
}

}  // namespace warptape
