// Reads all of a tape and checks each part against the others.
#pragma once

#include <cstdint>
#include <filesystem>

namespace warptape {

struct Verified {
  std::uint64_t frames = 0;
  std::uint64_t chunks = 0;
  std::uint64_t stops = 0;
  // What the chunks decompress to.
  std::uint64_t bytes = 0;
};

// Throws at the first flaw. A tape that is cut short has one; a tape with gaps need not.
[[nodiscard]] Verified VerifyTape(const std::filesystem::path& path);

}  // namespace warptape
