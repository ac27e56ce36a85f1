#include "recorder/debugger/mi.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/scan.h"

namespace warptape::debugger {
namespace {

constexpr int kDeepestNesting = 64;

std::string_view TakeUntil(std::string_view& rest, std::string_view stops) {
  const std::string_view taken = rest.substr(0, rest.find_first_of(stops));
  rest.remove_prefix(taken.size());
  return taken;
}

char TakeEscape(std::string_view& rest) {
  std::string_view octal = rest.substr(0, 3);
  if (const auto code = TakeNumber<unsigned>(octal, 8)) {
    rest.remove_prefix(std::min<std::size_t>(rest.size(), 3) - octal.size());
    return static_cast<char>(*code);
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
    if (TakePrefix(rest, "\"")) return true;
    if (!TakePrefix(rest, "\\") || rest.empty()) return false;
    out += TakeEscape(rest);
  }
}

bool TakeValue(std::string_view& rest, MiValue& out, int depth) {
  out.name = TakeUntil(rest, "=\"{[");
  if (!out.name.empty() && !TakePrefix(rest, "=")) return false;
  if (TakePrefix(rest, "\"")) return TakeString(rest, out.text);
  const char close = rest.starts_with('{') ? '}' : ']';
  if (depth > kDeepestNesting || !(TakePrefix(rest, "{") || TakePrefix(rest, "["))) return false;
  if (TakePrefix(rest, {&close, 1})) return true;
  do {
    if (!TakeValue(rest, out.parts.emplace_back(), depth + 1)) return false;
  } while (TakePrefix(rest, ","));
  return TakePrefix(rest, {&close, 1});
}

}  // namespace

const MiValue& MiValue::operator[](std::string_view part) const {
  static const MiValue kNone;
  const auto found = std::ranges::find(parts, part, &MiValue::name);
  return found == parts.end() ? kNone : *found;
}

std::uint64_t MiValue::number() const {
  std::string_view digits = text;
  return TakeDecimalOrHex<std::uint64_t>(digits).value_or(0);
}

std::optional<MiRecord> ParseMiLine(std::string_view line) {
  MiRecord record{.token = TakeNumber<std::uint64_t>(line)};
  if (line.empty()) return {};
  record.kind = line.front();
  line.remove_prefix(1);
  if (std::string_view("~@&").find(record.kind) != std::string_view::npos) {
    if (!TakePrefix(line, "\"") || !TakeString(line, record.value.text)) return {};
    return record;
  }
  if (std::string_view("^*+=").find(record.kind) == std::string_view::npos) return {};
  record.value.name = TakeUntil(line, ",");
  while (TakePrefix(line, ",")) {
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
    std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    numbers.push_back(TakeNumber<std::uint32_t>(digits).value_or(0));
  }
  return numbers;
}

}  // namespace warptape::debugger
