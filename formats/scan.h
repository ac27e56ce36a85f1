// Takes things off the front of a text. Where one is not there, the text stays as it is.
#pragma once

#include <charconv>
#include <memory>
#include <optional>
#include <string_view>

namespace warptape {

inline bool TakePrefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

// A number that is too large for the type is not there.
template <typename T>
std::optional<T> TakeNumber(std::string_view& text, int base = 10) {
  T number = 0;
  const char* const begin = std::to_address(text.begin());
  const auto [end, error] = std::from_chars(begin, begin + text.size(), number, base);
  if (error != std::errc{}) return {};
  text.remove_prefix(end - begin);
  return number;
}

template <typename T>
std::optional<T> TakeDecimalOrHex(std::string_view& text) {
  std::string_view rest = text;
  const int base = TakePrefix(rest, "0x") ? 16 : 10;
  const std::optional<T> number = TakeNumber<T>(rest, base);
  if (number) text = rest;
  return number;
}

}  // namespace warptape
