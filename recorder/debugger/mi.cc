#include "recorder/debugger/mi.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace warptape::debugger {
namespace {

constexpr int kDeepestNesting = 64;

bool Take(std::string_view& rest, char expected) {
  if (!rest.starts_with(expected)) return false;
  rest.remove_prefix(1);
  return true;
}

std::string_view TakeUntil(std::string_view& rest, std::string_view stops) {
  const std::string_view taken = rest.substr(0, rest.find_first_of(stops));
  rest.remove_prefix(taken.size());
  return taken;
}

char TakeEscape(std::string_view& rest) {
  unsigned code = 0;
  const char* end = std::from_chars(rest.data(), rest.substr(0, 3).end(), code, 8).ptr;
  if (end != rest.data()) {
    rest.remove_prefix(end - rest.data());
    return static_cast<char>(code);
  }
  constexpr std::string_view kLetters = "abefnrtv";
  const std::size_t letter = kLetters.find(rest.front());
  const char meant = letter == std::string_view::npos ? rest.front() : "\a\b\033\f\n\r\t\v"[letter];
  rest.remove_prefix(1);
  return meant;
}

// After the opening quote.
bool TakeString(std::string_view& rest, std::string& out) {
  for (;;) {
    out += TakeUntil(rest, "\"\\");
    if (Take(rest, '"')) return true;
    if (!Take(rest, '\\') || rest.empty()) return false;
    out += TakeEscape(rest);
  }
}

bool TakeValue(std::string_view& rest, MiValue& out, int depth) {
  out.name = TakeUntil(rest, "=\"{[");
  if (!out.name.empty() && !Take(rest, '=')) return false;
  if (Take(rest, '"')) return TakeString(rest, out.text);
  const char close = rest.starts_with('{') ? '}' : ']';
  if (depth > kDeepestNesting || !(Take(rest, '{') || Take(rest, '['))) return false;
  if (Take(rest, close)) return true;
  do {
    if (!TakeValue(rest, out.parts.emplace_back(), depth + 1)) return false;
  } while (Take(rest, ','));
  return Take(rest, close);
}

}  // namespace

const MiValue& MiValue::operator[](std::string_view part) const {
  static const MiValue kNone;
  const auto found = std::ranges::find(parts, part, &MiValue::name);
  return found == parts.end() ? kNone : *found;
}

std::uint64_t MiValue::number() const {
  const bool hexadecimal = text.starts_with("0x");
  std::uint64_t value = 0;
  std::from_chars(text.data() + (hexadecimal ? 2 : 0), text.data() + text.size(), value,
                  hexadecimal ? 16 : 10);
  return value;
}

std::optional<MiRecord> ParseMiLine(std::string_view line) {
  MiRecord record;
  std::uint64_t token = 0;
  const char* after = std::from_chars(line.data(), line.end(), token).ptr;
  if (after != line.data()) record.token = token;
  line.remove_prefix(after - line.data());
  if (line.empty()) return {};
  record.kind = line.front();
  line.remove_prefix(1);
  if (std::string_view("~@&").find(record.kind) != std::string_view::npos) {
    if (!Take(line, '"') || !TakeString(line, record.value.text)) return {};
    return record;
  }
  if (std::string_view("^*+=").find(record.kind) == std::string_view::npos) return {};
  record.value.name = TakeUntil(line, ",");
  while (Take(line, ',')) {
    // What came before a malformed part still says that a command has ended, or the program.
    if (!TakeValue(line, record.value.parts.emplace_back(), 0)) {
      record.value.parts.pop_back();
      break;
    }
  }
  return record;
}

std::string MiQuote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    if (code < ' ') {
      quoted += fmt::format("\\{:03o}", code);
      continue;
    }
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '"';
}

std::vector<std::uint32_t> NumbersIn(std::string_view text) {
  std::vector<std::uint32_t> numbers;
  for (TakeUntil(text, "0123456789"); !text.empty(); TakeUntil(text, "0123456789")) {
    text.remove_prefix(std::from_chars(text.data(), text.end(), numbers.emplace_back()).ptr -
                       text.data());
  }
  return numbers;
}

}  // namespace warptape::debugger
