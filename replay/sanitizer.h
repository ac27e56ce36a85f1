// Reads what compute-sanitizer has found.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warptape::replay {

struct SanitizerFinding {
  // Its first line, without the place: "Invalid __global__ write of size 4 bytes".
  std::string what;
  struct Place {
    std::string function;
    std::optional<std::uint64_t> offset;  // In its machine code.
    std::string file;
    std::uint32_t line = 0;
    std::string access;  // Only in a race: "Write" or "Read".

    friend bool operator==(const Place&, const Place&) = default;
  };
  // Where it happened, then the callers. For a race, each of the accesses.
  std::vector<Place> places;
  bool is_race = false;
  std::optional<std::array<std::uint32_t, 3>> thread;
  std::optional<std::array<std::uint32_t, 3>> block;
  std::optional<std::uint64_t> address;
  std::uint32_t size = 0;
  bool writes = false;
  // How the address is wrong: "is out of bounds".
  std::string why;
};

struct SanitizerReport {
  std::vector<SanitizerFinding> findings;
  // The count in its summary, which may exceed those printed. Nothing where it never got that far.
  std::optional<std::uint64_t> errors;
};

[[nodiscard]] SanitizerReport ParseSanitizerLog(std::string_view log);

}  // namespace warptape::replay
