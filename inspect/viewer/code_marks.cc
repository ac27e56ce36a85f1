#include "inspect/viewer/code_marks.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <set>

#include "inspect/text.h"

namespace warptape::viewer {
namespace {

using Line = std::pair<std::string_view, std::uint32_t>;

// "@P0 STG.E [R2], R3" gives "STG.E". A label, a directive or a comment gives nothing.
std::string_view OpcodeOf(std::string_view text) {
  text = Trim(text);
  if (text.starts_with('@'))
    text = Trim(text.substr(std::min(text.find_first_of(" \t"), text.size())));
  text = text.substr(0, text.find_first_of(" \t;"));
  const bool word = !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0;
  return word && !text.ends_with(':') ? text : std::string_view();
}

bool IsStore(std::string_view opcode) {
  constexpr std::array kStores{"STG", "ST", "ATOMG", "ATOM", "RED", "REDG", "st", "atom", "red"};
  return std::ranges::count(kStores, opcode.substr(0, opcode.find('.'))) != 0 &&
         !Contains(opcode, ".shared") && !Contains(opcode, ".local") && !Contains(opcode, ".param");
}

std::vector<std::string_view> RegistersIn(std::string_view ptx) {
  std::vector<std::string_view> registers;
  for (std::size_t at = 0; (at = ptx.find('%', at)) != std::string_view::npos; ++at) {
    if (at == 0 || ptx[at - 1] != '@')
      registers.push_back(ptx.substr(at, ptx.find_first_of(" ,;+]}", at) - at));
  }
  return registers;
}

// The numbers of the lines of PTX that store. A debug build reaches every kind of memory with one
// instruction, so this follows the addresses that came from shared or local memory.
std::set<std::uint32_t> PtxThatStores(const FunctionCode& code) {
  std::set<std::uint32_t> stores;
  std::set<std::string_view> not_global{"%SP"};
  for (const FunctionCode::PtxLine& line : code.ptx) {
    const std::string_view opcode = OpcodeOf(line.text);
    const auto known = [&](std::string_view name) { return not_global.contains(name); };
    if (Contains(line.text, ".entry") || Contains(line.text, ".func")) not_global = {"%SP"};
    if (IsStore(opcode)) {
      const auto address = RegistersIn(std::string_view(line.text).substr(line.text.find('[') + 1));
      if (address.empty() || !known(address.front())) stores.insert(line.number);
      continue;
    }
    const std::vector<std::string_view> registers = RegistersIn(line.text);
    if (registers.empty() || opcode.empty()) continue;
    const bool derived = (opcode.starts_with("add") || opcode.starts_with("mov")) &&
                         std::any_of(registers.begin() + 1, registers.end(), known);
    if (derived || opcode.starts_with("cvta.shared") || opcode.starts_with("cvta.local")) {
      not_global.insert(registers.front());
    }
  }
  return stores;
}

std::map<Line, std::multiset<std::string_view>> OpcodesByLine(const FunctionCode& code, bool ptx) {
  std::map<Line, std::multiset<std::string_view>> lines;
  const auto add = [&](const auto& all) {
    for (const auto& one : all) {
      const std::string_view opcode = OpcodeOf(one.text);
      // Moves come and go with the registers, and take the line of whatever is near.
      const bool move = opcode.starts_with("mov") || opcode.starts_with("MOV");
      if (one.source.line == 0 || opcode.empty() || move) continue;
      lines[{one.source.file, one.source.line}].insert(opcode);
    }
  };
  ptx ? add(code.ptx) : add(code.instructions);
  return lines;
}

std::vector<SourcePlace> Places(const std::set<Line>& lines) {
  std::vector<SourcePlace> places;
  for (const auto& [file, line] : lines) places.push_back({file, line});
  return places;
}

// Builds lie in different folders, and an edit moves every line below it.
std::string KeyOfLine(CodeView& view, const Line& line, bool by_text) {
  const SourceText* text = by_text ? view.Source(line.first) : nullptr;
  return fmt::format(
      "{}:{}", line.first.substr(line.first.find_last_of("/\\") + 1),
      text != nullptr ? std::string(Trim(text->Line(line.second))) : std::to_string(line.second));
}

}  // namespace

std::vector<SourcePlace> LinesThatStore(const FunctionCode& code) {
  std::set<Line> lines;
  const auto add = [&](const SourcePlace& place) {
    if (place.line != 0) lines.emplace(place.file, place.line);
  };
  const std::set<std::uint32_t> stores = PtxThatStores(code);
  for (const FunctionCode::Instruction& one : code.instructions) {
    const bool has_ptx = code.PtxAt(one.ptx_line) != nullptr;
    if (has_ptx ? !stores.contains(one.ptx_line) : !IsStore(OpcodeOf(one.text))) continue;
    add(one.source);
    std::ranges::for_each(one.inlined_at, add);
  }
  for (const std::uint32_t number : stores) add(code.PtxAt(number)->source);
  return Places(lines);
}

std::vector<SourcePlace> LinesThatDiffer(CodeView& view, const FunctionCode& code,
                                         CodeView& other_view, const FunctionCode& other) {
  const bool by_text = code.why_no_source.empty() && other.why_no_source.empty();
  // PTX comes first, since scheduling and register allocation blur the lines of SASS.
  for (const bool ptx : {true, false}) {
    const auto theirs = OpcodesByLine(other, ptx);
    if (theirs.empty()) continue;
    std::set<std::pair<std::string, std::multiset<std::string_view>>> known;
    for (const auto& [line, opcodes] : theirs) {
      known.emplace(KeyOfLine(other_view, line, by_text), opcodes);
    }
    std::set<Line> lines;
    for (const auto& [line, opcodes] : OpcodesByLine(code, ptx)) {
      if (!known.contains({KeyOfLine(view, line, by_text), opcodes})) lines.insert(line);
    }
    if (!lines.empty()) return Places(lines);
  }
  return {};
}

}  // namespace warptape::viewer
