// Text for people. Every line passes through Printable, so no tape can control a terminal.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

#include "formats/path.h"

namespace warptape::cli {

// Escapes control characters and bytes that are not UTF-8.
[[nodiscard]] std::string Printable(std::string_view text);
void PrintLine(std::FILE* to, std::string_view line);

template <typename... Args>
void Line(fmt::format_string<Args...> format, Args&&... args) {
  PrintLine(stdout, fmt::format(format, std::forward<Args>(args)...));
}

// An indented line under a label.
[[nodiscard]] inline std::string Labelled(std::string_view label, std::string_view text) {
  return fmt::format("  {:<7} {}", label, text);
}

template <typename... Args>
void Item(std::string_view label, fmt::format_string<Args...> format, Args&&... args) {
  PrintLine(stdout, Labelled(label, fmt::format(format, std::forward<Args>(args)...)));
}

// Something to know that is not part of the result.
void Note(std::string_view text);

// "1.5 MiB"
[[nodiscard]] std::string FormatSize(std::uint64_t bytes);
// "12.3 µs"
[[nodiscard]] std::string FormatDuration(std::uint64_t nanoseconds);

}  // namespace warptape::cli
