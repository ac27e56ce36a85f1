#include "inspect/abridged.h"

#include <algorithm>

namespace warptape {
namespace {

constexpr std::string_view kEllipsis = "…";

// Without what lies inside more than `levels` angle brackets. It gives up once it is past `most`.
std::string Outermost(std::string_view text, std::size_t levels, std::size_t most) {
  std::string kept;
  std::size_t depth = 0;
  for (const char c : text) {
    if (c == '>' && depth > 0) --depth;
    if (depth <= levels) kept += c;
    if (c == '<' && depth++ == levels) kept += kEllipsis;
    if (kept.size() > most) break;
  }
  return kept;
}

}  // namespace

std::string Abridged(std::string_view text, std::size_t most) {
  if (text.size() <= most) return std::string(text);
  std::string best = Outermost(text, 0, most);
  for (std::size_t levels = 1; best.size() <= most; ++levels) {
    std::string deeper = Outermost(text, levels, most);
    if (deeper.size() > most) return best;
    best = std::move(deeper);
  }
  std::size_t end = most - std::min(most, kEllipsis.size());
  // Not in the middle of a UTF-8 character.
  while (end > 0 && (best[end] & 0xc0) == 0x80) --end;
  return best.substr(0, end).append(kEllipsis);
}

}  // namespace warptape
