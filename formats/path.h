#pragma once

#include <filesystem>
#include <string>

namespace warptape {

// Our text is UTF-8 on every system. On Windows, a path made straight from it would not read it so.
[[nodiscard]] inline std::filesystem::path PathOf(const std::string& text) {
  return std::u8string(text.begin(), text.end());
}

}  // namespace warptape
