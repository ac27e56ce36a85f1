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

std::optional<std::uint64_t> TakeNumber(std::string_view& rest, int base = 10,
                                        std::size_t most_digits = std::string_view::npos) {
  const std::string_view digits = rest.substr(0, most_digits);
  std::uint64_t value = 0;
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), value, base).ptr;
  if (end == digits.data()) return {};
  rest.remove_prefix(end - digits.data());
  return value;
}

char TakeEscape(std::string_view& rest) {
  if (const auto code = TakeNumber(rest, 8, 3)) return static_cast<char>(*code);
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
  std::string_view digits = std::string_view(text).substr(hexadecimal ? 2 : 0);
  return TakeNumber(digits, hexadecimal ? 16 : 10).value_or(0);
}

std::optional<MiRecord> ParseMiLine(std::string_view line) {
  MiRecord record{.token = TakeNumber(line)};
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
    numbers.push_back(static_cast<std::uint32_t>(TakeNumber(text).value_or(0)));
  }
  return numbers;
}

}  // namespace warptape::debugger
