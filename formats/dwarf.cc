#include "formats/dwarf.h"

#include <algorithm>
#include <utility>

#include "formats/dwarf_cursor.h"
#include "formats/input_limits.h"

namespace warptape {
namespace {

using Cursor = DwarfCursor;

struct Abbreviation {
  DwarfEntry::Tag tag{};
  bool has_children = false;
  // Each attribute with its form.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> attributes;
};

std::map<std::uint64_t, Abbreviation> ReadAbbreviations(Cursor& cursor) {
  std::map<std::uint64_t, Abbreviation> table;
  while (const std::uint64_t code = cursor.Leb128()) {
    limit::kDebugEntries.Check(table.size() + 1);
    Abbreviation& entry = table[code];
    entry.tag = static_cast<DwarfEntry::Tag>(cursor.Leb128());
    entry.has_children = cursor.Fixed(1) != 0;
    while (const std::uint64_t attribute = cursor.Leb128()) {
      entry.attributes.emplace_back(attribute, cursor.Leb128());
    }
    cursor.Leb128();
  }
  return table;
}

struct Value {
  std::uint64_t number = 0;
  ByteView bytes;
};

Value ReadValue(Cursor& cursor, std::uint64_t form, std::uint64_t unit) {
  switch (form) {
    case 0x01:  // addr
    case 0x07:  // data8
    case 0x10:  // ref_addr
      return {cursor.Fixed(8)};
    case 0x03:  // block2
      return {.bytes = cursor.Take(cursor.Fixed(2))};
    case 0x04:  // block4
      return {.bytes = cursor.Take(cursor.Fixed(4))};
    case 0x05:  // data2
      return {cursor.Fixed(2)};
    case 0x06:  // data4
      return {cursor.Fixed(4)};
    case 0x08:  // string
      return {.bytes = AsBytes(cursor.String())};
    case 0x09:  // block
      return {.bytes = cursor.Take(cursor.Leb128())};
    case 0x0a:  // block1
      return {.bytes = cursor.Take(cursor.Fixed(1))};
    case 0x0b:  // data1
    case 0x0c:  // flag
      return {cursor.Fixed(1)};
    case 0x0d:  // sdata
    case 0x0f:  // udata
      return {cursor.Leb128()};
    case 0x13:  // ref4
      return {unit + cursor.Fixed(4)};
    default:
      throw Error(ErrorKind::kNotOurs, "the debug information uses form {:#x}", form);
  }
}

void SetAttribute(DwarfEntry& entry, std::uint64_t attribute, const Value& value) {
  if (attribute == 0x02 && value.bytes.empty()) entry.places = value.number;
  if (attribute == 0x03) entry.name = AsText(value.bytes);
  if (attribute == 0x0b) entry.size = value.number;
  if (attribute == 0x0d) entry.bit_field = true;
  if (attribute == 0x10) entry.line_table = value.number;
  if (attribute == 0x11) entry.low = value.number;
  if (attribute == 0x12) entry.high = value.number;
  if (attribute == 0x1b) entry.folder = AsText(value.bytes);
  if (attribute == 0x2f) entry.count = value.number + 1;  // The upper bound.
  if (attribute == 0x31) entry.type = value.number;       // The abstract origin.
  if (attribute == 0x37) entry.count = value.number;
  if (attribute == 0x3e) entry.encoding = value.number;
  if (attribute == 0x49) entry.type = value.number;
  if (attribute == 0x58) entry.call_file = value.number;
  if (attribute == 0x59) entry.call_line = value.number;
  if (attribute == 0x2007) entry.symbol = AsText(value.bytes);
  // A member's place is a number, or an expression that adds one.
  if (attribute == 0x38) {
    entry.offset = value.bytes.empty() ? value.number : Cursor{value.bytes, 1}.Leb128();
  }
}

// `make` gives the entry to fill, from its offset.
template <typename Make>
void ReadEntries(ByteView info, ByteView abbreviations, DwarfDepth depth, Make make) {
  std::uint64_t table_bytes = 0;
  for (Cursor cursor{info}; cursor.at < info.size();) {
    const std::uint64_t unit = cursor.at;
    const std::uint64_t end = unit + 4 + cursor.Fixed(4);
    const std::uint64_t version = cursor.Fixed(2);
    const std::uint64_t table_at = cursor.Fixed(4);
    // In a linked cubin, only a relocation says where a later unit's table is.
    if (version > 4 || cursor.Fixed(1) != 8 || (unit != 0 && table_at == 0)) break;
    Cursor table_cursor{abbreviations, table_at};
    const auto table = ReadAbbreviations(table_cursor);
    // Each unit has a table of its own. Sharing one could make a small file take hours.
    table_bytes += table_cursor.at - table_at;
    if (table_bytes > abbreviations.size()) break;
    std::vector<DwarfEntry*> parents;
    while (cursor.at < end) {
      const std::uint64_t offset = cursor.at;
      const std::uint64_t code = cursor.Leb128();
      if (code == 0) {
        if (!parents.empty()) parents.pop_back();
        continue;
      }
      const auto abbreviation = table.find(code);
      if (abbreviation == table.end()) {
        throw Error(ErrorKind::kDamaged, "the debug information has an undefined kind of entry");
      }
      DwarfEntry& entry = make(offset);
      entry.tag = abbreviation->second.tag;
      for (const auto& [attribute, form] : abbreviation->second.attributes) {
        SetAttribute(entry, attribute, ReadValue(cursor, form, unit));
      }
      if (!parents.empty()) parents.back()->children.push_back(offset);
      if (abbreviation->second.has_children) parents.push_back(&entry);
      if (depth == DwarfDepth::kUnitsOnly) cursor.at = std::max(cursor.at, end);
    }
  }
}

}  // namespace

std::map<std::uint64_t, DwarfEntry> ReadDwarf(ByteView info, ByteView abbreviations,
                                              DwarfDepth depth) {
  // They are counted first, since one byte can make an entry of 280.
  DwarfEntry scratch;
  ReadEntries(info, abbreviations, depth,
              [&, count = std::uint64_t{0}](std::uint64_t) mutable -> DwarfEntry& {
                limit::kDebugEntries.Check(++count);
                return scratch;
              });
  std::map<std::uint64_t, DwarfEntry> entries;
  ReadEntries(info, abbreviations, depth, [&](std::uint64_t offset) -> DwarfEntry& {
    return entries.try_emplace(entries.end(), offset)->second;
  });
  return entries;
}

}  // namespace warptape
