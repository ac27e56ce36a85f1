// Which of the program's files an address lies in.
#pragma once

#include <cstdint>
#include <string>

namespace warptape::agent {

struct FilePlace {
  // As the loader has it: empty for the program itself, and null for memory that no file maps.
  const char* name = nullptr;
  std::uint64_t address = 0;  // As the file has it.

  [[nodiscard]] std::string AbsolutePath() const;
};

// Allocates nothing, so a signal handler may call it.
[[nodiscard]] FilePlace PlaceOf(std::uintptr_t address);

}  // namespace warptape::agent
