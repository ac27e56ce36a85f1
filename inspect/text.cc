#include "inspect/text.h"

#include <algorithm>
#include <cctype>

#include "formats/scan.h"

namespace warptape {

std::string_view Trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.push_back(Trim(text.substr(0, end)));
  }
  return parts;
}

std::optional<std::uint64_t> ParseNumber(std::string_view text) {
  const std::optional<std::uint64_t> number = TakeDecimalOrHex<std::uint64_t>(text);
  return text.empty() ? number : std::nullopt;
}

bool MatchesPattern(std::string_view text, std::string_view pattern) {
  std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return text == pattern;
  if (!text.starts_with(pattern.substr(0, star))) return false;
  text.remove_prefix(star);
  pattern.remove_prefix(star + 1);
  for (; (star = pattern.find('*')) != std::string_view::npos; pattern.remove_prefix(star + 1)) {
    const std::size_t found = text.find(pattern.substr(0, star));
    if (found == std::string_view::npos) return false;
    text.remove_prefix(found + star);
  }
  return text.ends_with(pattern);
}

std::string Grouped(std::uint64_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

std::string Counted(std::uint64_t number, std::string_view noun) {
  std::string text = Grouped(number) + " " + std::string(noun);
  if (number != 1) text += noun.ends_with("ch") ? "es" : "s";
  return text;
}

std::string Listed(const std::vector<std::string>& names) {
  constexpr std::size_t kMost = 5;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), kMost); ++i)
    text += (i == 0 ? "" : ", ") + names[i];
  return names.size() > kMost ? text + " and " + Grouped(names.size() - kMost) + " more" : text;
}

std::string ShellWord(std::string_view word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || Contains("_-+=:,./@%", std::string(1, static_cast<char>(c)));
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace warptape
