#include "cli/print.h"

#include <algorithm>
#include <array>

namespace warptape::cli {

std::string Printable(std::string_view text) {
  const auto plain = [](char c) { return c >= ' ' && c <= '~'; };
  std::string result;
  for (auto at = text.begin(); at != text.end();) {
    const auto odd = std::find_if_not(at, text.end(), plain);
    result.append(at, odd);
    at = std::find_if(odd, text.end(), plain);
    if (odd == at) break;
    // fmt's debug format does the work. It is slow, and would escape quotes and backslashes too.
    const std::string quoted = fmt::format("{:?}", std::string_view(odd, at));
    result.append(quoted, 1, quoted.size() - 2);
  }
  return result;
}

void PrintLine(std::FILE* to, std::string_view line) {
  if (to != stderr) return fmt::print(to, "{}\n", Printable(line));
  // A diagnostic that cannot be written must not end a recording, or change a status.
  std::fputs((Printable(line) + '\n').c_str(), to);
}

void Note(std::string_view text) { PrintLine(stderr, fmt::format("warptape: {}", text)); }

std::string FormatSize(std::uint64_t bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  auto size = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; size >= 1024 && unit + 1 < kUnits.size(); ++unit) size /= 1024;
  return fmt::format("{:.{}f} {}", size, unit == 0 ? 0 : 1, kUnits[unit]);
}

std::string FormatDuration(std::uint64_t nanoseconds) {
  const auto time = static_cast<double>(nanoseconds);
  if (time < 1e6) return fmt::format("{:.1f} µs", time / 1e3);
  if (time < 1e9) return fmt::format("{:.1f} ms", time / 1e6);
  return fmt::format("{:.1f} s", time / 1e9);
}

}  // namespace warptape::cli
