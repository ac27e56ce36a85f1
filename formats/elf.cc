#include "formats/elf.h"

#include <algorithm>
#include <array>

#include "formats/input_limits.h"

namespace warptape {
namespace {

constexpr std::uint32_t kSymbolTable = 2;
constexpr std::uint32_t kRelocationsWithAddends = 4;
constexpr std::uint32_t kNoBits = 8;
constexpr std::uint32_t kRelocations = 9;
constexpr std::uint32_t kDynamicSymbols = 11;
constexpr std::uint8_t kFunction = 2;

struct SymbolEntry {
  std::uint32_t name;
  std::uint8_t info;
  std::uint8_t other;
  std::uint16_t section;
  std::uint64_t value;
  std::uint64_t size;
};

// Names may share bytes, but not so many that finding their ends takes quadratic time.
class Names {
 public:
  explicit Names(ByteView table) : table_(AsText(table)), allowance_(64 * (table.size() + 1024)) {}

  std::string_view At(std::size_t offset) {
    std::string_view name = table_.substr(std::min(offset, table_.size()));
    name = name.substr(0, name.find('\0'));
    if (name.size() > allowance_) throw Error(ErrorKind::kDamaged, "an ELF file's names overlap");
    allowance_ -= name.size();
    return name;
  }

 private:
  std::string_view table_;
  std::size_t allowance_;
};

// NVIDIA's own kinds of section may have a size and no bytes, as shared memory does.
ByteView ContentsOf(ByteView file, const ElfSectionHeader& header) {
  const bool fits = header.offset <= file.size() && header.size <= file.size() - header.offset;
  if (header.type == 0 || header.type == kNoBits || (header.type > kDynamicSymbols && !fits)) {
    return {};
  }
  return Slice(file, header.offset, header.size);
}

Error CutShort() {
  return {ErrorKind::kDamaged, "it is cut short: its table of sections lies past its end"};
}

}  // namespace

bool Elf::Recognises(ByteView bytes) { return AsText(bytes).starts_with("\177ELF\2\1"); }

ElfSectionTable::ElfSectionTable(std::uint64_t file_size, const Read& read) {
  const auto read_whole = [&](std::uint64_t offset, std::span<std::byte> out) {
    if (offset > file_size || out.size() > file_size - offset) throw CutShort();
    read(offset, out);
  };
  std::array<std::byte, 64> start{};
  read(0, std::span(start).first(std::min<std::uint64_t>(start.size(), file_size)));
  if (!Elf::Recognises(start)) throw Error(ErrorKind::kNotOurs, "the file is not 64-bit ELF");
  if (file_size < start.size()) throw CutShort();
  const auto table = Load<std::uint64_t>(start, 40);
  if (table == 0) return;
  // Counts that do not fit 16 bits are kept in the first section's header.
  ElfSectionHeader first{};
  read_whole(table, std::as_writable_bytes(std::span(&first, 1)));
  const auto short_count = Load<std::uint16_t>(start, 60);
  const auto short_names = Load<std::uint16_t>(start, 62);
  const std::uint64_t count = short_count != 0 ? short_count : first.size;
  limit::kSections.Check(count);
  if (count > (file_size - table) / sizeof first) throw CutShort();
  names = short_names != 0xffff ? short_names : first.link;
  if (names >= count) throw Error(ErrorKind::kDamaged, "its sections have no names");
  headers.resize(count);
  read_whole(table, std::as_writable_bytes(std::span(headers)));
}

Elf::Elf(ByteView bytes) : bytes_(bytes) {
  const ElfSectionTable table(bytes.size(), [&](std::uint64_t offset, std::span<std::byte> out) {
    std::ranges::copy(Slice(bytes, offset, out.size()), out.begin());
  });
  if (table.headers.empty()) return;
  Names names(ContentsOf(bytes, table.headers[table.names]));
  for (const ElfSectionHeader& entry : table.headers) {
    if (entry.type == kRelocationsWithAddends || entry.type == kRelocations) {
      relocations_.emplace(entry.info, sections_.size());
    }
    sections_.push_back({.name = names.At(entry.name),
                         .type = entry.type,
                         .link = entry.link,
                         .info = entry.info,
                         .size = entry.size,
                         .bytes = ContentsOf(bytes, entry)});
  }
}

const Elf::Section* Elf::Find(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found == sections_.end() ? nullptr : &*found;
}

ByteView Elf::Contents(std::string_view name) const {
  const Section* section = Find(name);
  return section != nullptr ? section->bytes : ByteView();
}

std::vector<Elf::Symbol> Elf::Symbols() const {
  auto table = std::ranges::find(sections_, kSymbolTable, &Section::type);
  if (table == sections_.end())
    table = std::ranges::find(sections_, kDynamicSymbols, &Section::type);
  if (table == sections_.end() || table->link >= sections_.size()) return {};
  limit::kSymbols.Check(table->bytes.size() / sizeof(SymbolEntry));
  std::vector<Symbol> symbols;
  Names names(sections_[table->link].bytes);
  for (std::size_t at = 0; at < table->bytes.size(); at += sizeof(SymbolEntry)) {
    const auto entry = Load<SymbolEntry>(table->bytes, at);
    symbols.push_back({.name = names.At(entry.name),
                       .value = entry.value,
                       .size = entry.size,
                       .section = entry.section < sections_.size() ? entry.section : 0U,
                       .is_function = (entry.info & 0xf) == kFunction});
  }
  return symbols;
}

std::vector<Elf::Relocation> Elf::RelocationsOf(std::uint32_t section) const {
  std::vector<Relocation> relocations;
  // A section has at most one table of each kind.
  auto next = relocations_.lower_bound(section);
  for (int i = 0; i < 2 && next != relocations_.end() && next->first == section; ++i, ++next) {
    const Section& table = sections_[next->second];
    const bool addends = table.type == kRelocationsWithAddends;
    for (std::size_t at = 0; at < table.bytes.size(); at += addends ? 24 : 16) {
      Relocation& relocation = relocations.emplace_back();
      relocation.offset = Load<std::uint64_t>(table.bytes, at);
      relocation.type = Load<std::uint32_t>(table.bytes, at + 8);
      relocation.symbol = Load<std::uint32_t>(table.bytes, at + 12);
      if (addends) relocation.addend = Load<std::uint64_t>(table.bytes, at + 16);
    }
  }
  return relocations;
}

std::vector<std::uint32_t> Elf::SymbolsUsedBy(std::uint32_t section) const {
  std::vector<std::uint32_t> used;
  for (const Relocation& relocation : RelocationsOf(section)) used.push_back(relocation.symbol);
  return used;
}

}  // namespace warptape
