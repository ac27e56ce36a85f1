// The entries of a cubin's DWARF, with the few attributes that describe types and inlined calls.
// libdwarf was rejected because tapes must open on Windows, and nvcc writes only the plainest forms
// of version 2.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/bytes.h"

namespace warptape {

struct DwarfEntry {
  enum class Tag : std::uint32_t {
    kArray = 0x01,
    kClass = 0x02,
    kEnumeration = 0x04,
    kParameter = 0x05,
    kMember = 0x0d,
    kPointer = 0x0f,
    kReference = 0x10,
    kUnit = 0x11,
    kStruct = 0x13,
    kTypedef = 0x16,
    kInheritance = 0x1c,
    kInlinedCall = 0x1d,
    kBase = 0x24,
    kConst = 0x26,
    kFunction = 0x2e,
    kVariable = 0x34,
    kVolatile = 0x35,
    kRestrict = 0x37,
  };

  Tag tag{};
  std::string name;
  std::string symbol;
  // Entries are named by their offsets in the section. Zero is none. For an inlined call, this is
  // the function.
  std::uint64_t type = 0;
  std::vector<std::uint64_t> children;
  std::uint64_t size = 0;
  std::uint64_t encoding = 0;
  // Of one axis of an array.
  std::uint64_t count = 0;
  // Of a member. Absent for a static one.
  std::optional<std::uint64_t> offset;
  bool bit_field = false;
  // Of a variable that moves: where its list of places starts in .debug_loc.
  std::optional<std::uint64_t> places;
  // Of a unit: where its line table starts, and where it was compiled.
  std::uint64_t line_table = 0;
  std::string folder;
  // Of an inlined call: its addresses, and its place by the numbers of the unit's line table.
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  std::uint64_t call_file = 0;
  std::uint64_t call_line = 0;
};

enum class DwarfDepth : bool { kAll, kUnitsOnly };

// Throws kDamaged, or kNotOurs for a form that nvcc does not write.
[[nodiscard]] std::map<std::uint64_t, DwarfEntry> ReadDwarf(ByteView info, ByteView abbreviations,
                                                            DwarfDepth depth = DwarfDepth::kAll);

}  // namespace warptape
