#include "formats/line_table.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "formats/dwarf_cursor.h"
#include "formats/input_limits.h"

namespace warptape {
namespace {

enum Opcode : std::uint8_t {
  kExtended = 0,
  kCopy = 1,
  kAdvanceAddress = 2,
  kAdvanceLine = 3,
  kSetFile = 4,
  kAdvanceAddressByConstant = 8,
  kAdvanceAddressByFixed = 9,
};

enum ExtendedOpcode : std::uint8_t {
  kEndSequence = 1,
  kSetAddress = 2,
  kInlinedCall = 0x90,
  kSetFunctionName = 0x91,
};

// nvcc on Windows writes its own kind of path.
bool IsAbsolute(std::string_view path) {
  return path.starts_with('/') || (path.size() > 1 && path[1] == ':');
}

std::string Join(std::string_view folder, std::string_view path) {
  return folder.empty() || IsAbsolute(path) ? std::string(path)
                                            : fmt::format("{}/{}", folder, path);
}

}  // namespace

std::string NormalPath(std::string_view path) {
  std::string normal = path.starts_with('/') ? "/" : "";
  std::vector<std::string_view> parts;
  while (!path.empty()) {
    const std::string_view part = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), part.size() + 1));
    if (part == ".." && !parts.empty() && parts.back() != "..") {
      parts.pop_back();
    } else if (!part.empty() && part != ".") {
      parts.push_back(part);
    }
  }
  for (const std::string_view& part : parts) {
    normal.append(&part == parts.data() ? "" : "/").append(part);
  }
  return normal;
}

class LineTable::Parser {
 public:
  Parser(LineTable& table, const FolderOf& folder_of) : table_(table), folder_of_(folder_of) {}

  void ReadUnit(std::uint64_t unit, DwarfCursor cursor) {
    const std::uint64_t version = cursor.Fixed(2);
    if (version < 2 || version > 4) return;
    unit_ = unit;
    ReadHeader({cursor.Take(cursor.Fixed(4))}, version);
    BeginSequence();
    while (!cursor.done()) Step(cursor);
  }

 private:
  void ReadHeader(DwarfCursor cursor, std::uint64_t version) {
    address_step_ = cursor.Fixed(1);
    cursor.Take(version == 4 ? 2 : 1);
    line_base_ = static_cast<std::uint32_t>(cursor.Fixed(1) ^ 0x80) - 0x80;  // A signed byte.
    line_range_ = cursor.Fixed(1);
    if (line_range_ == 0) throw Error(ErrorKind::kDamaged, "a line table's header is wrong");
    first_special_ = cursor.Fixed(1);
    operand_counts_ = cursor.Take(first_special_ - 1);
    std::vector<std::string_view> folders{""};
    for (std::string_view folder; !(folder = cursor.String()).empty();) folders.push_back(folder);
    std::optional<std::string> compiled_in;
    for (std::string_view name; !(name = cursor.String()).empty();) {
      const std::uint64_t folder = cursor.Leb128();
      SourceFile file{.path = Join(folder < folders.size() ? folders[folder] : "", name),
                      .modified = cursor.Leb128(),
                      .size = cursor.Leb128()};
      if (!IsAbsolute(file.path)) {
        if (!compiled_in) compiled_in = folder_of_(unit_);
        file.path = Join(*compiled_in, file.path);
      }
      AddFile(std::move(file));
    }
    // Only with inlined calls: where this unit's symbols start in .debug_str.
    strings_ = cursor.done() ? 0 : cursor.Fixed(4);
  }

  void AddFile(SourceFile file) {
    path_bytes_ += file.path.size() + sizeof file;
    limit::kPath.Check(file.path.size());
    limit::kPaths.Check(path_bytes_);
    file.path = NormalPath(file.path);
    const auto [entry, added] = file_numbers_.try_emplace(file.path, table_.files_.size());
    if (added) table_.files_.push_back(std::move(file));
    table_.unit_files_[unit_].push_back(entry->second);
  }

  void Step(DwarfCursor& cursor) {
    const std::uint64_t opcode = cursor.Fixed(1);
    if (opcode >= first_special_) {
      Advance((opcode - first_special_) / line_range_);
      row_.line += line_base_ + static_cast<std::uint32_t>((opcode - first_special_) % line_range_);
      return AddRow();
    }
    switch (opcode) {
      case kExtended:
        return StepExtended({cursor.Take(cursor.Leb128())});
      case kCopy:
        return AddRow();
      case kAdvanceAddress:
        return Advance(cursor.Leb128());
      case kAdvanceLine:
        row_.line += static_cast<std::uint32_t>(cursor.Leb128(/*is_signed=*/true));
        return;
      case kSetFile:
        row_.file = table_.FileOf(unit_, cursor.Leb128());
        return;
      case kAdvanceAddressByConstant:
        return Advance((255 - first_special_) / line_range_);
      case kAdvanceAddressByFixed:
        row_.address += cursor.Fixed(2);
        return;
      default:
        for (int i = Load<std::uint8_t>(operand_counts_, opcode - 1); i > 0; --i) cursor.Leb128();
    }
  }

  void StepExtended(DwarfCursor operands) {
    const std::uint64_t opcode = operands.Fixed(1);
    if (opcode == kEndSequence) {
      EndSpan();
      BeginSequence();
    }
    if (opcode == kSetAddress) row_.address = operands.Fixed(8);
    if (opcode == kInlinedCall) {
      // It counts rows from 1 within the sequence. A caller always comes first, so none can loop.
      const std::uint64_t number = operands.Leb128();
      const bool valid = number != 0 && number <= table_.rows_.size() - first_row_;
      row_.caller = valid ? static_cast<std::uint32_t>(first_row_ + number - 1) : 0;
    }
    if (opcode == kInlinedCall || opcode == kSetFunctionName) {
      row_.function = static_cast<std::uint32_t>(strings_ + operands.Leb128());
    }
  }

  void Advance(std::uint64_t steps) { row_.address += steps * address_step_; }

  void BeginSequence() {
    row_ = {.file = table_.FileOf(unit_, 1), .line = 1};
    first_row_ = table_.rows_.size();
  }

  void AddRow() {
    limit::kLineRows.Check(table_.rows_.size());
    EndSpan();
    table_.rows_.push_back(row_);
  }

  // Of several rows at one address, the last is the innermost, and only it covers any code.
  void EndSpan() {
    const std::vector<Row>& rows = table_.rows_;
    if (rows.size() == first_row_ || rows.back().address >= row_.address) return;
    table_.spans_.push_back({.begin = rows.back().address,
                             .end = row_.address,
                             .row = static_cast<std::uint32_t>(rows.size() - 1)});
  }

  LineTable& table_;
  const FolderOf& folder_of_;
  std::unordered_map<std::string, std::uint32_t> file_numbers_;
  std::size_t path_bytes_ = 0;

  std::uint64_t unit_ = 0;
  std::uint64_t address_step_ = 0;
  std::uint32_t line_base_ = 0;
  std::uint64_t line_range_ = 0;
  std::uint64_t first_special_ = 0;
  ByteView operand_counts_;
  std::uint64_t strings_ = 0;

  Row row_;
  std::size_t first_row_ = 0;
};

LineTable::LineTable(ByteView section, const FolderOf& folder_of) {
  Parser parser(*this, folder_of);
  for (DwarfCursor cursor{section}; !cursor.done();) {
    const std::uint64_t unit = cursor.at;
    const ByteView body = cursor.Take(cursor.Fixed(4));
    if (!body.empty()) parser.ReadUnit(unit, {body});
  }
  std::ranges::stable_sort(spans_, {}, &Span::begin);
}

std::span<const LineTable::Span> LineTable::Between(std::uint64_t begin, std::uint64_t end) const {
  const auto first = std::ranges::lower_bound(spans_, begin, {}, &Span::begin);
  return {first, std::ranges::lower_bound(first, spans_.end(), end, {}, &Span::begin)};
}

const LineTable::Row* LineTable::At(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(spans_, address, {}, &Span::begin);
  if (after == spans_.begin() || address >= after[-1].end) return nullptr;
  return &rows_[after[-1].row];
}

std::uint32_t LineTable::FileOf(std::uint64_t unit, std::uint64_t number) const {
  const auto files = unit_files_.find(unit);
  if (files == unit_files_.end() || number == 0 || number > files->second.size()) return 0;
  return files->second[number - 1];
}

}  // namespace warptape
