// open(2) on every system: binary, closed to children, and for a new file readable only by its
// owner.
#pragma once

#include <fcntl.h>

#include <filesystem>

namespace warptape {

inline constexpr int kOwnerOnly = 0600;

inline int OpenPrivately(const std::filesystem::path& path, int flags) {
#ifdef _WIN32
  return _wopen(path.c_str(), flags | O_BINARY | O_NOINHERIT, kOwnerOnly);
#else
  return open(path.c_str(), flags | O_CLOEXEC, kOwnerOnly);
#endif
}

}  // namespace warptape
