// Numbers and names that differ between processes and machines, and that nobody can guess.
#pragma once

#include <cstdint>
#include <string>

namespace warptape {

[[nodiscard]] std::uint64_t RandomNumber();
// Sixteen hexadecimal digits.
[[nodiscard]] std::string RandomName();

}  // namespace warptape
