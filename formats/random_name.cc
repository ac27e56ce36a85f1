#include "formats/random_name.h"

#include <fmt/format.h>

#include <random>

namespace warptape {

std::uint64_t RandomNumber() {
  std::random_device random;
  return (std::uint64_t{random()} << 32) | random();
}

std::string RandomName() { return fmt::format("{:016x}", RandomNumber()); }

}  // namespace warptape
