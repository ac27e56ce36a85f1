// Small pieces of parsing and wording.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warptape {

[[nodiscard]] std::string_view Trim(std::string_view text);
// The parts come back trimmed.
[[nodiscard]] std::vector<std::string_view> Split(std::string_view text, char separator);
// Decimal, or hexadecimal after "0x". Nothing, unless that is all of `text`.
[[nodiscard]] std::optional<std::uint64_t> ParseNumber(std::string_view text);
// In `pattern`, `*` stands for any run of characters.
[[nodiscard]] bool MatchesPattern(std::string_view text, std::string_view pattern);

inline bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// "1,024"
[[nodiscard]] std::string Grouped(std::uint64_t number);
// "1 launch", "1,024 launches"
[[nodiscard]] std::string Counted(std::uint64_t number, std::string_view noun);
// "a, b, c, d, e and 3 more"
[[nodiscard]] std::string Listed(const std::vector<std::string>& names);
// Quoted for a POSIX shell, where it has to be.
[[nodiscard]] std::string ShellWord(std::string_view word);

}  // namespace warptape
