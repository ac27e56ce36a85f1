// Where in the program a call came from. The collector turns the addresses into names.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "formats/fingerprint.h"

namespace warptape::agent {

class Link;

struct FilePlace {
  std::string file;  // Empty for memory that no program or library maps.
  std::uint64_t address = 0;
};
[[nodiscard]] FilePlace PlaceOf(const void* address);

class HostStacks {
 public:
  explicit HostStacks(Link& link) : link_(link) {}

  // The id of the calling thread's stack, which is reported the first time it is seen.
  [[nodiscard]] std::uint32_t Here();

 private:
  Link& link_;
  std::unordered_map<Fingerprint, std::uint32_t> ids_;
};

}  // namespace warptape::agent
