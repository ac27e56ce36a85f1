#include "formats/code_map.h"

#include <algorithm>
#include <optional>
#include <set>

#include "formats/callees.h"
#include "formats/demangle.h"
#include "formats/dwarf.h"

namespace warptape {

// As -G records it. Optimised code has its inlined calls in the line table instead.
struct CodeMap::InlinedCall {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  std::string function;
  std::uint32_t file = 0;
  std::uint32_t line = 0;
};

namespace {

using Function = CodeMap::Function;

constexpr std::size_t kDeepestInlining = 64;
constexpr std::size_t kLongestSymbol = std::size_t{64} << 10;
// R_CUDA_64 and R_CUDA_G64.
constexpr std::uint32_t kAddress = 2;
constexpr std::uint32_t kGlobalAddress = 4;

const Function* FunctionAt(std::span<const Function> sorted, std::uint64_t address) {
  auto found = std::ranges::upper_bound(sorted, address, {}, &Function::address);
  if (found == sorted.begin()) return nullptr;
  --found;
  return address - found->address < found->size ? &*found : nullptr;
}

// Damaged debug information costs only what it would have told.
template <typename Read>
void ReadOnce(std::once_flag& flag, const Read& read) {
  std::call_once(flag, [&] {
    try {
      read();
    } catch (const Error&) {
      return;
    }
  });
}

}  // namespace

CodeMap::CodeMap(ByteView cubin) : bytes_(cubin), bases_(elf_.sections().size()) {
  std::vector<Function> all;
  for (std::uint32_t i = 0; i < symbols_.size(); ++i) {
    const Elf::Symbol& symbol = symbols_[i];
    if (!symbol.is_function || symbol.section == 0) continue;
    all.push_back({symbol.name, symbol.value, symbol.size, i, symbol.section});
  }
  // A section's own function comes first: it starts lowest, and spans the rest.
  std::ranges::sort(all, {}, [](const Function& function) {
    return std::tuple(function.section, function.address, ~function.size);
  });
  std::uint64_t code_size = 0;
  for (Function& function : all) {
    const bool own = functions_.empty() || functions_.back().section != function.section;
    if (own) code_size += function.size = elf_.sections()[function.section].bytes.size();
    if (own && function.address == 0) {
      bases_[function.section] = (std::uint64_t{1} << 63) | (std::uint64_t{function.section} << 32);
    }
    function.address += bases_[function.section];
    (own ? functions_ : copies_).push_back(function);
  }
  if (code_size > bytes_.size()) throw Error(ErrorKind::kDamaged, "a cubin's functions overlap");
  for (std::vector<Function>* list : {&functions_, &copies_}) {
    std::ranges::sort(*list, {}, &Function::address);
    for (const Function& function : *list) by_name_.emplace(function.name, &function);
  }
  in_section_.resize(bases_.size());
  for (const Function& function : functions_) in_section_[function.section] = &function;
}

CodeMap::~CodeMap() = default;

const Function* CodeMap::Holding(std::uint64_t address) const {
  return FunctionAt(functions_, address);
}

const Function* CodeMap::Find(std::string_view symbol) const {
  const auto found = by_name_.find(symbol);
  return found == by_name_.end() ? nullptr : found->second;
}

std::vector<const Function*> CodeMap::WithCallees(const Function& function) const {
  std::vector<const Function*> reached{&function};
  for (const std::uint32_t section : SectionsReached(elf_, symbols_, function.section)) {
    if (section != function.section && in_section_[section] != nullptr)
      reached.push_back(in_section_[section]);
  }
  return reached;
}

const LineTable& CodeMap::lines() const {
  ReadOnce(lines_read_, [this] {
    std::once_flag folders_read;
    std::map<std::uint64_t, std::string> folders;
    lines_ = LineTable(Relocated(".debug_line"), [&](std::uint64_t unit) {
      ReadOnce(folders_read, [&] {
        for (auto& [offset, entry] :
             ReadDwarf(elf_.Contents(".debug_info"), elf_.Contents(".debug_abbrev"),
                       DwarfDepth::kUnitsOnly)) {
          folders[entry.line_table] = std::move(entry.folder);
        }
      });
      return folders[unit];
    });
  });
  return lines_;
}

std::vector<SourceFrame> CodeMap::FramesAt(std::uint64_t address) const {
  const Function* own = Holding(address);
  if (own == nullptr) return {};
  const LineTable& table = lines();
  const auto path = [&](std::uint32_t file) { return std::string_view(table.files()[file].path); };
  std::vector<SourceFrame> frames;
  SourceFrame outer;
  if (const LineTable::Row* row = table.At(address)) {
    for (; row->caller != 0 && frames.size() < kDeepestInlining; row = &table.rows()[row->caller]) {
      const std::string_view strings = AsText(elf_.Contents(".debug_str"));
      const std::string_view symbol =
          strings.substr(std::min<std::size_t>(row->function, strings.size()), kLongestSymbol);
      frames.push_back(
          {FrameName(symbol.substr(0, symbol.find('\0'))), path(row->file), row->line, true});
    }
    outer = {.file = path(row->file), .line = row->line};
  }
  if (frames.empty() && outer.line != 0) {
    const std::vector<InlinedCall>& calls = inlined_calls();
    const std::reverse_iterator last(
        std::ranges::upper_bound(calls, address, {}, &InlinedCall::low));
    for (auto call = last; call != calls.rend() && call->low >= own->address; ++call) {
      if (frames.size() == kDeepestInlining) break;
      if (address >= call->high) continue;
      frames.push_back({call->function, outer.file, outer.line, true});
      outer = {.file = path(call->file), .line = call->line};
    }
  }
  const Function* copy = FunctionAt(copies_, address);
  outer.function = FrameName((copy != nullptr ? copy : own)->name);
  frames.push_back(std::move(outer));
  return frames;
}

std::vector<const SourceFile*> CodeMap::FilesOf(const Function& function) const {
  const LineTable& table = lines();
  std::set<std::uint32_t> used;
  for (const LineTable::Span& span :
       table.Between(function.address, function.address + function.size)) {
    std::uint32_t row = span.row;
    for (std::size_t depth = 0; row != 0 && depth <= kDeepestInlining; ++depth) {
      used.insert(table.rows()[row].file);
      row = table.rows()[row].caller;
    }
  }
  used.erase(0);
  std::vector<const SourceFile*> files;
  for (const std::uint32_t file : used) files.push_back(&table.files()[file]);
  return files;
}

std::string CodeMap::PtxOf(const Function& function) const {
  const LineTable& table = ptx_lines();
  const auto spans = table.Between(function.address, function.address + function.size);
  if (spans.empty()) return "";
  // A linked cubin has one section for each unit, which this table names as its file.
  const std::string& section = table.files()[table.rows()[spans.front().row].file].path;
  std::string text(AsText(elf_.Contents(section.empty() ? ".nv_debug_ptx_txt" : section)));
  std::ranges::replace(text, '\0', '\n');
  return text;
}

std::uint32_t CodeMap::PtxLineAt(std::uint64_t address) const {
  const LineTable::Row* row = ptx_lines().At(address);
  return row != nullptr ? row->line : 0;
}

// The driver has already written the addresses of the functions that it placed.
Bytes CodeMap::Relocated(std::string_view section) const {
  const Elf::Section* found = elf_.Find(section);
  if (found == nullptr) return {};
  Bytes bytes(found->bytes.begin(), found->bytes.end());
  const auto index = static_cast<std::uint32_t>(found - elf_.sections().data());
  for (const Elf::Relocation& relocation : elf_.RelocationsOf(index)) {
    if ((relocation.type != kAddress && relocation.type != kGlobalAddress) ||
        relocation.symbol >= symbols_.size()) {
      continue;
    }
    const Elf::Symbol& symbol = symbols_[relocation.symbol];
    if (bases_[symbol.section] == 0) continue;
    const auto in_place = Load<std::uint64_t>(bytes, relocation.offset);
    const std::uint64_t address =
        bases_[symbol.section] + symbol.value + relocation.addend.value_or(in_place);
    std::memcpy(&bytes[relocation.offset], &address, sizeof address);
  }
  return bytes;
}

const LineTable& CodeMap::ptx_lines() const {
  ReadOnce(ptx_lines_read_, [this] {
    ptx_lines_ = LineTable(Relocated(".nv_debug_line_sass"), [](std::uint64_t) { return ""; });
  });
  return ptx_lines_;
}

const std::vector<CodeMap::InlinedCall>& CodeMap::inlined_calls() const {
  ReadOnce(inlined_calls_read_, [this] {
    const auto entries = ReadDwarf(Relocated(".debug_info"), elf_.Contents(".debug_abbrev"));
    std::map<std::uint64_t, std::string> names;
    std::uint64_t unit = 0;
    for (const auto& [offset, entry] : entries) {
      if (entry.tag == DwarfEntry::Tag::kUnit) unit = entry.line_table;
      const auto function = entries.find(entry.type);
      if (entry.tag != DwarfEntry::Tag::kInlinedCall || function == entries.end()) continue;
      const auto [name, added] = names.try_emplace(entry.type);
      const DwarfEntry& callee = function->second;
      if (added) name->second = FrameName(callee.symbol.empty() ? callee.name : callee.symbol);
      inlined_calls_.push_back({.low = entry.low,
                                .high = entry.high,
                                .function = name->second,
                                .file = lines().FileOf(unit, entry.call_file),
                                .line = static_cast<std::uint32_t>(entry.call_line)});
    }
    // An outer call stays ahead of an inner one that starts at the same address.
    std::ranges::stable_sort(inlined_calls_, {}, &InlinedCall::low);
  });
  return inlined_calls_;
}

}  // namespace warptape
