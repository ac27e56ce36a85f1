#include "formats/ptx.h"

#include <algorithm>

#include "formats/scan.h"

namespace warptape {
namespace {

void SkipAny(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

void SkipPast(std::string_view& text, char character) {
  const std::size_t at = text.find(character);
  text.remove_prefix(at == std::string_view::npos ? text.size() : at + 1);
}

// Zero where none comes next.
template <typename Number>
Number TakeField(std::string_view& text) {
  SkipAny(text, " \t,");
  return TakeNumber<Number>(text).value_or(0);
}

// From `.visible .entry name(` or `.func (.param .b32 result) name(`.
std::string_view DeclaredFunction(std::string_view line) {
  const std::size_t at = std::min(line.find(".entry "), line.find(".func "));
  if (at == std::string_view::npos) return {};
  line.remove_prefix(at);
  SkipPast(line, ' ');
  SkipAny(line, " \t");
  if (line.starts_with('(')) SkipPast(line, ')');
  SkipAny(line, " \t");
  return line.substr(0, line.find_first_of("( \t;"));
}

// From ` 1 "path", modified, size`, whose last two are optional.
std::pair<std::uint32_t, SourceFile> ParseFile(std::string_view rest) {
  const auto number = TakeField<std::uint32_t>(rest);
  SkipPast(rest, '"');
  const std::string_view path = rest.substr(0, rest.find('"'));
  SkipPast(rest, '"');
  return {number,
          {.path = NormalPath(path),
           .modified = TakeField<std::uint64_t>(rest),
           .size = TakeField<std::uint64_t>(rest)}};
}

}  // namespace

std::vector<std::string_view> LinesOf(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    std::string_view& line = lines.emplace_back(text.substr(0, text.find('\n')));
    if (line.ends_with('\r')) line.remove_suffix(1);
    SkipPast(text, '\n');
  }
  return lines;
}

PtxOutline::PtxOutline(std::string_view text) {
  Function open;
  Line place;
  std::int64_t depth = 0;
  for (std::string_view code : LinesOf(text.substr(0, text.find('\0')))) {
    place.text = code;
    SkipAny(code, " \t");
    if (code.starts_with(".file")) {
      files.insert(ParseFile(code.substr(5)));
      code = {};
    } else if (code.starts_with(".loc ") || code.starts_with(".loc\t")) {
      code.remove_prefix(4);
      place.file = TakeField<std::uint32_t>(code);
      place.line = TakeField<std::uint32_t>(code);
    }
    lines.push_back(place);
    const auto number = static_cast<std::uint32_t>(lines.size());
    code = code.substr(0, code.find("//"));
    if (const std::string_view name = depth == 0 ? DeclaredFunction(code) : ""; !name.empty()) {
      open = {.name = name, .first = number};
    }
    const auto closed = std::ranges::count(code, '}');
    depth = std::max<std::int64_t>(0, depth + std::ranges::count(code, '{') - closed);
    if (depth != 0 || (closed == 0 && code.find(';') == std::string_view::npos)) continue;
    open.last = number;
    if (closed != 0 && open.first != 0) functions.push_back(open);
    open = {};
    place = {};
  }
}

}  // namespace warptape
